//! The algebraic reconstruction technique.

mod products;
mod projections;
mod settings;

use ncnn_kernels::{Linalg, checked};

use crate::error::{require, require_iterations, require_tolerance};
use crate::operator::{Measurement, require_matrix};
use crate::recipe::{Problem, Recipe, Solver};
use crate::{Bounds, Decoder, Error, Sensing, Structure};
use products::Sweeps;
use projections::Projections;
pub use settings::{Art, RowOrder};

impl Recipe for Art {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        require_iterations("sweeps", self.sweeps)?;
        let holds = self.relaxation > 0.0 && self.relaxation < 2.0;
        require(holds, "relaxation", "must be above 0 and below 2")?;
        require_tolerance(self.tolerance)?;
        Bounds::check(self.bounds)
    }

    fn memory(&self, problem: Problem) -> f64 {
        if problem.is_dense { problem.matrix_bytes(3.0) } else { problem.plane_bytes(8.0) }
    }

    fn lift_limits(&mut self) -> [f32; 2] {
        Bounds::lift(&mut self.bounds, &mut self.clip)
    }
}

impl<B: Linalg> Solver<B> for Art {
    fn prepare(
        &self,
        measurement: &Measurement,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        self.check(None)?;
        let operator = &measurement.operator;
        if let Structure::Sparse(_) | Structure::Solved = operator.structure() {
            return Ok(Box::new(Projections::new(self, operator.clone())?));
        }
        let matrix = require_matrix(&**operator, "ART")?;
        Ok(Box::new(Sweeps::<B>::new(self, &matrix, operator.shape().pixels(), device)))
    }
}

impl Art {
    /// Prepares the sweeps over this operator.
    pub fn decoder<B: Linalg>(
        &self,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Decoder>, Error> {
        checked::<B, _>(device, || Solver::<B>::prepare(self, &sensing.measurement(), device))?
    }
}
