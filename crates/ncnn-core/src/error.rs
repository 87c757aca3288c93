//! What can go wrong in building or training a network.

use burn::Tensor;
use burn::tensor::backend::Backend;

/// A refused setting, or training that failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or disagrees with another.
    #[error("`{key}` {problem}")]
    Setting {
        /// The setting's name.
        key: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A tensor does not have the shape that the network needs.
    #[error("{what}: expected shape {expected:?}, got {found:?}")]
    Shape {
        /// Which tensor.
        what: &'static str,
        /// The shape that it needs.
        expected: Vec<usize>,
        /// The shape that it has.
        found: Vec<usize>,
    },
    /// The loss stopped being finite, or grew without bound.
    #[error("training diverged in epoch {epoch} (loss {loss:.3e}); lower `learning_rate`")]
    Diverged {
        /// Counting from 1.
        epoch: usize,
        /// That epoch's mean loss.
        loss: f32,
    },
    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] ncnn_kernels::DeviceError),
}

impl Error {
    /// `Ok` if `holds`, else a [`Setting`](Self::Setting) error.
    pub fn require(
        holds: bool,
        key: &'static str,
        problem: impl std::fmt::Display,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Setting { key, problem: problem.to_string() }) }
    }

    /// [`require_shape`](Self::require_shape) for two lists of matrices.
    pub fn require_shapes<B: Backend>(
        what: &'static str,
        expected: impl IntoIterator<Item = [usize; 2]>,
        found: &[Tensor<B, 2>],
    ) -> Result<(), Self> {
        let found: Vec<_> = found.iter().flat_map(Tensor::dims).collect();
        Self::require_shape(what, Vec::from_iter(expected).as_flattened(), &found)
    }

    /// `Ok` if the shapes are equal, else a [`Shape`](Self::Shape) error.
    pub fn require_shape(
        what: &'static str,
        expected: &[usize],
        found: &[usize],
    ) -> Result<(), Self> {
        if expected == found {
            Ok(())
        } else {
            Err(Self::Shape { what, expected: expected.into(), found: found.into() })
        }
    }
}
