//! The measurement: an operator and a noise level.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::archive::{Archive, digest, digest_of};
use crate::error::{require, rows};
use crate::operator::{
    Blocks, Fourier, Hadamard, Kind, Matrix, Measurement, Scrambled, Sparse, Stored, is_derivable,
    matrix_of, rows_at,
};
use crate::transform::passes::wide_energy;
use crate::{Error, Operator, Shape, SparseMatrix};

/// `x = A y + noise`, with independent Gaussian noise. Clones share the operator.
///
/// | Operator | Readings of an image |
/// |---|---|
/// | [`from_matrix`](Self::from_matrix), [`gaussian`](Self::gaussian), [`bernoulli`](Self::bernoulli), [`from_sparse`](Self::from_sparse) | `A @ image.ravel()` |
/// | [`hadamard`](Self::hadamard) | some of `H @ image @ H.T` |
/// | [`fourier`](Self::fourier) | some of `fft2(image, norm="ortho")` |
/// | [`scrambled`](Self::scrambled) | some of the DCT of the shuffled pixels |
/// | [`in_blocks`](Self::in_blocks) | those of each block in turn |
#[derive(Clone)]
pub struct Sensing {
    kind: Kind,
    noise_std: f32,
    is_complex: bool,
    /// The matrix of an operator that is none, once it has been asked for.
    derived: Arc<OnceLock<Vec<f32>>>,
}

impl Sensing {
    pub(crate) fn new(kind: Kind) -> Self {
        let is_complex = matches!(kind, Kind::Fourier(_));
        Self { kind, noise_std: 0.0, is_complex, derived: Arc::default() }
    }

    /// Gaussian entries of variance `1 / measurements`, and no noise.
    pub fn gaussian(measurements: usize, shape: Shape, rng: &mut impl Rng) -> Result<Self, Error> {
        Self::drawn(measurements, shape, || rng.sample(StandardNormal))
    }

    /// Entries of `±1 / sqrt(measurements)`, and no noise.
    pub fn bernoulli(measurements: usize, shape: Shape, rng: &mut impl Rng) -> Result<Self, Error> {
        Self::drawn(measurements, shape, || if rng.random() { 1.0 } else { -1.0 })
    }

    fn drawn(count: usize, shape: Shape, mut draw: impl FnMut() -> f32) -> Result<Self, Error> {
        Self::check_size(count, shape)?;
        let scale = (count as f32).sqrt().recip();
        Self::from_matrix((0..count * shape.pixels()).map(|_| scale * draw()).collect(), shape)
    }

    /// A row-major `[measurements, pixels]` matrix, and no noise. It may have any scale or mean,
    /// and repeated or zero rows.
    pub fn from_matrix(matrix: Vec<f32>, shape: Shape) -> Result<Self, Error> {
        Ok(Self::new(Kind::Dense(Matrix::new(matrix, shape)?.into())))
    }

    /// As [`from_matrix`](Self::from_matrix), for one that stays sparse.
    pub fn from_sparse(matrix: SparseMatrix, shape: Shape) -> Result<Self, Error> {
        Ok(Self::new(Kind::Sparse(Sparse::new(matrix, shape)?.into())))
    }

    /// Patterns of ±1, for sides that are powers of two. Pattern `i * width + j` changes sign `i`
    /// times down and `j` times across. [`HadamardOrder`](crate::HadamardOrder) has the usual lists.
    pub fn hadamard(indices: Vec<u32>, shape: Shape) -> Result<Self, Error> {
        Ok(Self::new(Kind::Hadamard(Hadamard::new(indices, shape)?.into())))
    }

    /// [Complex](Self::is_complex) coefficients of the orthonormal Fourier transform, each at
    /// `row * width + column`, with zero frequency at 0. The images are real.
    pub fn fourier(indices: Vec<u32>, shape: Shape) -> Result<Self, Error> {
        Ok(Self::new(Kind::Fourier(Fourier::new(indices, shape)?.into())))
    }

    /// Random patterns with orthonormal rows, for any size. A `seed` gives the same ones in every release.
    pub fn scrambled(measurements: usize, shape: Shape, seed: u64) -> Result<Self, Error> {
        Ok(Self::new(Kind::Scrambled(Scrambled::new(measurements, shape, seed)?.into())))
    }

    /// This operator on each block of an image of that `shape`, which is padded with zeros on the
    /// right and below. The readings are the blocks' in turn, row by row. An operator that is on
    /// blocks already keeps its blocks.
    pub fn in_blocks(&self, shape: Shape) -> Result<Self, Error> {
        let matrix = match &self.kind {
            Kind::Blocks(blocks) => blocks.matrix.clone(),
            Kind::Dense(matrix) => matrix.clone(),
            _ if self.has_matrix() => Matrix::new(self.matrix().to_vec(), self.shape())?.into(),
            _ => {
                return Err(Error::Unusable(format!(
                    "{} readings of a block of {} are too many to make its matrix\n  help: take smaller blocks, or none",
                    self.measurements(),
                    self.shape()
                )));
            }
        };
        let kind = Kind::Blocks(Blocks::new(matrix, shape)?.into());
        Ok(Self { kind, derived: Arc::default(), ..*self })
    }

    /// The same patterns for images of this `shape`. Only blocks take another than their own.
    pub fn for_shape(&self, shape: Shape) -> Result<Self, Error> {
        match self.kind {
            _ if shape == self.shape() => Ok(self.clone()),
            Kind::Blocks(_) => self.in_blocks(shape),
            _ => Err(Error::Unusable(format!(
                "the patterns are for images of {}, not {shape}",
                self.shape()
            ))),
        }
    }

    /// Takes each pair of rows as the real and the imaginary part of one complex reading.
    pub fn with_complex_readings(self) -> Result<Self, Error> {
        let holds = self.of_block().as_ref().unwrap_or(&self).measurements().is_multiple_of(2);
        require(holds, "measurements", "must be even, for complex readings")?;
        Ok(Self { is_complex: true, ..self })
    }

    /// Refuses a dense matrix that is empty, or beyond 65,536 rows or 2³² entries.
    pub fn check_size(measurements: usize, shape: Shape) -> Result<(), Error> {
        Matrix::check_size(measurements, shape)
    }

    /// Sets the noise's standard deviation, in the measurements' units. Each part of a complex
    /// reading has that much.
    pub fn with_noise_std(self, noise_std: f32) -> Result<Self, Error> {
        require((0.0..1e18).contains(&noise_std), "noise_std", "must be a number, 0 or more")?;
        Ok(Self { noise_std, ..self })
    }

    /// The size of the images.
    pub fn shape(&self) -> Shape {
        self.operator().shape()
    }

    /// The number of readings of each image. A complex one counts as two.
    pub fn measurements(&self) -> usize {
        self.operator().measurements()
    }

    /// The noise's standard deviation.
    pub fn noise_std(&self) -> f32 {
        self.noise_std
    }

    /// Whether readings come in pairs: a real part, and then an imaginary one.
    pub fn is_complex(&self) -> bool {
        self.is_complex
    }

    /// The values in one reading: 2 if it is [complex](Self::is_complex), and else 1.
    pub fn parts(&self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// Whether the operator is a dense matrix.
    pub fn is_dense(&self) -> bool {
        matches!(self.kind, Kind::Dense(_))
    }

    /// Whether it is a dense matrix, or one of at most 2²⁵ entries can stand for it.
    pub fn has_matrix(&self) -> bool {
        self.is_dense() || is_derivable(self.measurements(), self.shape())
    }

    /// The operator of one block, if this one is [on blocks](Self::in_blocks).
    pub fn of_block(&self) -> Option<Self> {
        let Kind::Blocks(blocks) = &self.kind else { return None };
        Some(Self { kind: Kind::Dense(blocks.matrix.clone()), derived: Arc::default(), ..*self })
    }

    /// The row-major `[measurements, pixels]` matrix.
    ///
    /// # Panics
    ///
    /// Unless it [has one](Self::has_matrix).
    pub fn matrix(&self) -> &[f32] {
        assert!(self.has_matrix(), "the operator is too large to be made into a matrix");
        match (&self.kind, self.derived.get()) {
            (Kind::Dense(matrix), _) => &matrix.entries,
            (_, Some(entries)) => entries,
            (_, None) => {
                let entries = matrix_of(&*self.operator()).into();
                self.derived.get_or_init(|| entries)
            }
        }
    }

    /// Some rows of the matrix, whatever its size: the patterns that give those readings.
    pub fn patterns(&self, readings: Range<usize>) -> Vec<f32> {
        let pixels = self.shape().pixels();
        match &self.kind {
            Kind::Dense(matrix) => {
                matrix.entries[readings.start * pixels..readings.end * pixels].to_vec()
            }
            _ => rows_at(&*self.operator(), readings),
        }
    }

    /// `A`.
    pub fn operator(&self) -> Arc<dyn Operator> {
        self.kind.operator()
    }

    pub(crate) fn measurement(&self) -> Measurement {
        Measurement { operator: self.operator(), noise_std: self.noise_std }
    }

    /// The noisy readings of `images`. Noise is drawn image by image, whatever the batch.
    pub fn measure(&self, images: &[f32], rng: &mut impl Rng) -> Result<Vec<f32>, Error> {
        let mut readings = self.noiseless(images)?;
        for reading in &mut readings {
            *reading += self.noise_std * rng.sample::<f32, _>(StandardNormal);
        }
        Ok(readings)
    }

    /// The mean square of the readings of `images` over that of the noise, in decibels.
    pub fn signal_to_noise(&self, images: &[f32]) -> Result<f64, Error> {
        let signal = root_mean_square(&self.noiseless(images)?);
        Ok(20.0 * (signal / f64::from(self.noise_std)).log10())
    }

    /// The readings of `images`, without noise.
    pub fn noiseless(&self, images: &[f32]) -> Result<Vec<f32>, Error> {
        rows("pixels", images, self.shape().pixels())?;
        Ok(self.operator().apply(images))
    }

    /// What tells this operator from another.
    pub(crate) fn digest(&self) -> u64 {
        if let Kind::Dense(matrix) = &self.kind {
            return digest_of(&matrix.entries);
        }
        let mut archive = Archive::default();
        let header = serde_json::json!([self.save(&mut archive)]).to_string();
        digest(header.bytes().map(u32::from)) ^ archive.digest()
    }

    pub(crate) fn save(&self, archive: &mut Archive) -> Stored {
        self.kind.save(archive)
    }
}

impl fmt::Debug for Sensing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Sensing")
            .field("shape", &self.shape())
            .field("measurements", &self.measurements())
            .field("noise_std", &self.noise_std)
            .finish_non_exhaustive()
    }
}

pub(crate) fn root_mean_square(values: &[f32]) -> f64 {
    (wide_energy(values) / values.len() as f64).sqrt()
}
