//! What every operator offers, and the solve that follows from that alone.

use burn::Tensor;
use ncnn_kernels::{Linalg, to_vec};
use rand::{RngExt, SeedableRng};

use super::conjugate_gradients;
use super::least_squares::{LeastSquares, Metric, Solution, Solve};
use crate::decoder::upload;
use crate::{Error, Shape};

/// Random vectors that estimate an operator's mean eigenvalue.
const PROBES: usize = 8;

/// A linear map `A` from an image to its readings, on a device.
///
/// [`Sensing::operator`](crate::Sensing::operator) gives the built-in kinds, and
/// [`Method::decoder_for`](crate::Method::decoder_for) takes any.
pub trait Operator<B: Linalg>: Send + Sync + 'static {
    /// The size of the images.
    fn shape(&self) -> Shape;

    /// The number of readings of each image.
    fn measurements(&self) -> usize;

    /// Where its tensors are.
    fn device(&self) -> B::Device;

    /// `A y`, from `[images, pixels]` to `[images, measurements]`.
    fn apply(&self, images: Tensor<B, 2>) -> Tensor<B, 2>;

    /// `Aᵀ x`, the other way.
    fn adjoint(&self, readings: Tensor<B, 2>) -> Tensor<B, 2>;

    /// The row-major `[measurements, pixels]` matrix, if it has one. Only a method that cannot work
    /// without it asks.
    fn rows(&self) -> Option<&[f32]> {
        None
    }

    /// Prepares the regularised solve. By default each solve is by conjugate gradients.
    fn least_squares(
        self: Box<Self>,
        metric: Metric<B>,
    ) -> Result<Box<dyn LeastSquares<B>>, Error> {
        Ok(Box::new(Iterative::new(self, metric)?))
    }
}

/// The operator's rows, or the refusal of the `method` that needs them.
pub(crate) fn require_rows<'a, B: Linalg>(
    operator: &'a dyn Operator<B>,
    method: &str,
) -> Result<&'a [f32], Error> {
    operator.rows().ok_or_else(|| {
        Error::Unusable(format!("{method} needs the rows of a matrix, which this operator lacks"))
    })
}

struct Iterative<B: Linalg, A: ?Sized> {
    operator: Box<A>,
    metric: Metric<B>,
    mean_eigenvalue: f32,
}

impl<B: Linalg, A: Operator<B> + ?Sized> Iterative<B, A> {
    fn new(operator: Box<A>, metric: Metric<B>) -> Result<Self, Error> {
        let mut solver = Self { operator, metric, mean_eigenvalue: 0.0 };
        // Hutchinson's estimate of the trace.
        let measurements = solver.operator.measurements();
        let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
        let signs = (0..PROBES * measurements).map(|_| if rng.random() { 1.0 } else { -1.0 });
        let probes = upload(Vec::from_iter(signs), measurements, &solver.operator.device());
        let mapped = solver.apply(solver.back_project(probes.clone()));
        let traces = to_vec(B::row_dots(probes, mapped));
        solver.mean_eigenvalue = traces.iter().sum::<f32>() / (PROBES * measurements) as f32;
        if !(f32::MIN_POSITIVE..f32::INFINITY).contains(&solver.mean_eigenvalue) {
            return Err(Error::Unusable(
                "the operator's readings are all zero, or not finite".into(),
            ));
        }
        Ok(solver)
    }

    /// `H⁻¹ Mᵀ multipliers`.
    fn back_project(&self, multipliers: Tensor<B, 2>) -> Tensor<B, 2> {
        self.metric.apply_inverse(self.metric.unknowns(self.operator.adjoint(multipliers)))
    }
}

impl<B: Linalg, A: Operator<B> + ?Sized> LeastSquares<B> for Iterative<B, A> {
    fn readings(&self, measured: Tensor<B, 2>) -> Tensor<B, 2> {
        measured
    }

    fn apply(&self, unknowns: Tensor<B, 2>) -> Tensor<B, 2> {
        self.operator.apply(self.metric.images(unknowns))
    }

    fn typical_eigenvalue(&self) -> f32 {
        self.mean_eigenvalue
    }

    fn for_readings(&self, readings: Tensor<B, 2>, rhos: &[f32]) -> Solve<'_, B> {
        let rhos = upload(rhos, 1, &readings.device());
        Box::new(move |centre| {
            let system = |multipliers: Tensor<B, 2>| {
                self.apply(self.back_project(multipliers.clone())) + multipliers * rhos.clone()
            };
            let residual = readings.clone() - self.apply(centre.clone());
            let multipliers = conjugate_gradients::solve(system, residual);
            Solution { unknowns: centre + self.back_project(multipliers.clone()), multipliers }
        })
    }
}
