//! The built-in operators, and how each is saved.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::blocks::Blocks;
use super::dense::Matrix;
use super::fourier::Fourier;
use super::hadamard::Hadamard;
use super::interface::Operator;
use super::scrambled::Scrambled;
use super::sparse::Sparse;
use super::sparse_matrix::SparseMatrix;
use crate::archive::Archive;
use crate::{Error, Shape};

/// Clones share the operator.
#[derive(Clone)]
pub(crate) enum Kind {
    Dense(Arc<Matrix>),
    Sparse(Arc<Sparse>),
    Blocks(Arc<Blocks>),
    Hadamard(Arc<Hadamard>),
    Fourier(Arc<Fourier>),
    Scrambled(Arc<Scrambled>),
}

/// What a file's header says of its operator. Before format version 4, every one was dense.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Stored {
    #[default]
    Dense,
    Sparse,
    Blocks {
        block: Shape,
    },
    Hadamard,
    Fourier,
    Scrambled {
        measurements: usize,
        seed: u64,
    },
}

impl Kind {
    pub(crate) fn operator(&self) -> Arc<dyn Operator> {
        match self.clone() {
            Self::Dense(operator) => operator,
            Self::Sparse(operator) => operator,
            Self::Blocks(operator) => operator,
            Self::Hadamard(operator) => operator,
            Self::Fourier(operator) => operator,
            Self::Scrambled(operator) => operator,
        }
    }

    pub(crate) fn save(&self, archive: &mut Archive) -> Stored {
        let mut put_matrix = |matrix: &Matrix| {
            archive.put_values("matrix", matrix.entries.clone(), matrix.shape().pixels());
        };
        match self {
            Self::Dense(matrix) => {
                put_matrix(matrix);
                Stored::Dense
            }
            Self::Blocks(blocks) => {
                put_matrix(&blocks.matrix);
                Stored::Blocks { block: blocks.matrix.shape() }
            }
            Self::Sparse(sparse) => {
                let SparseMatrix { offsets, indices, values } = &sparse.matrix;
                let lengths = offsets.windows(2).map(|pair| (pair[1] - pair[0]) as u32);
                archive.put_indices("matrix.lengths", lengths.collect());
                archive.put_indices("matrix.indices", indices.clone());
                archive.put_values("matrix.values", values.clone(), 1);
                Stored::Sparse
            }
            Self::Hadamard(hadamard) => {
                archive.put_indices("coefficients", hadamard.indices.clone());
                Stored::Hadamard
            }
            Self::Fourier(fourier) => {
                archive.put_indices("coefficients", fourier.indices.clone());
                Stored::Fourier
            }
            Self::Scrambled(it) => {
                Stored::Scrambled { measurements: it.measurements(), seed: it.seed }
            }
        }
    }

    pub(crate) fn load(stored: Stored, archive: &mut Archive, shape: Shape) -> Result<Self, Error> {
        let mut matrix = |shape: Shape| {
            let [measurements, _] = archive.shape("matrix")?;
            Matrix::check_size(measurements, shape)?;
            let entries = archive.take_values("matrix", [measurements, shape.pixels()])?;
            Matrix::new(entries, shape).map(Arc::new)
        };
        Ok(match stored {
            Stored::Dense => Self::Dense(matrix(shape)?),
            Stored::Blocks { block } => Self::Blocks(Blocks::new(matrix(block)?, shape)?.into()),
            Stored::Sparse => {
                let mut offsets = vec![0];
                for length in archive.take_indices("matrix.lengths")? {
                    offsets.push(offsets[offsets.len() - 1] + length as usize);
                }
                let indices = archive.take_indices("matrix.indices")?;
                let values = archive.take_values("matrix.values", [indices.len(), 1])?;
                Self::Sparse(Sparse::new(SparseMatrix { offsets, indices, values }, shape)?.into())
            }
            Stored::Hadamard => {
                Self::Hadamard(Hadamard::new(archive.take_indices("coefficients")?, shape)?.into())
            }
            Stored::Fourier => {
                Self::Fourier(Fourier::new(archive.take_indices("coefficients")?, shape)?.into())
            }
            Stored::Scrambled { measurements, seed } => {
                Self::Scrambled(Scrambled::new(measurements, shape, seed)?.into())
            }
        })
    }
}
