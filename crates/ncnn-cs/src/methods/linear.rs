//! The linear estimate with the least mean squared error.

use ncnn_kernels::Linalg;
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::learning::{Curve, Driver, Estimator, LinearFit, TrainingData};
use crate::recipe::{Consistency, Learned, Learner, Problem, Recipe, Weights};
use crate::{CurveOf, Error, Operator};

/// `mean + C Aᵀ (A C Aᵀ + noise)⁻¹ (x − A mean)`. With few images, their covariance `C` is drawn
/// towards a smooth one, as far as the validation images call for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Linear {
    /// Clips the result to the levels that images of the training images' type can have; on by default.
    pub clip: bool,
}

impl Default for Linear {
    fn default() -> Self {
        Self { clip: true }
    }
}

impl Recipe for Linear {
    fn version(&self) -> u32 {
        1
    }

    fn check(&self, _: Option<usize>) -> Result<(), Error> {
        Ok(())
    }

    fn memory(&self, problem: Problem) -> f64 {
        problem.matrix_bytes(8.0)
    }
}

impl<B: Linalg> Learner<B> for Linear {
    fn train(
        &self,
        data: &TrainingData,
        _: &mut dyn Driver<B>,
        device: &B::Device,
    ) -> Result<Learned, Error> {
        let fit = LinearFit::<B>::new(data, device)?;
        let yardstick = Some(fit.yardstick(data)?);
        let mut estimator = fit.estimator;
        if !self.clip {
            estimator.range = [f32::MIN, f32::MAX];
        }
        let curve = Curve { of: CurveOf::ValidationPsnr, points: Vec::new() };
        Ok(Learned { weights: Box::new(estimator), curve, yardstick })
    }

    fn load(
        &self,
        archive: &mut Archive,
        operator: &dyn Operator<B>,
    ) -> Result<Box<dyn Weights>, Error> {
        Ok(Box::new(Estimator::load(archive, operator)?))
    }
}

impl<B: Linalg> Weights for Estimator<B> {
    fn save(&self, archive: &mut Archive) {
        Estimator::save(self, archive);
    }

    fn consistency(&self) -> Consistency {
        Consistency::Exact
    }
}
