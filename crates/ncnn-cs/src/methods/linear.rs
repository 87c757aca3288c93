//! The linear estimate with the least mean squared error.

use ncnn_kernels::Linalg;
use serde::{Deserialize, Serialize};

use crate::archive::Archive;
use crate::learning::{Curve, Driver, Estimator, LinearFit, Stationary, TrainingData};
use crate::recipe::{Consistency, Learned, Learner, Problem, Recipe, Weights};
use crate::{CurveOf, Error, Sensing};

/// `mean + C Aᵀ (A C Aᵀ + noise)⁻¹ (x − A mean)`. With few images, their covariance `C` is drawn
/// towards a smooth one, as far as the validation images call for.
///
/// For blocks, and for an operator that is too large to be made into a matrix, `C` depends on
/// frequency alone. That estimate takes any gain, and so is not clipped.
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
        if problem.has_matrix() { problem.matrix_bytes(8.0) } else { problem.plane_bytes(64.0) }
    }
}

impl<B: Linalg> Learner<B> for Linear {
    fn train(
        &self,
        data: &TrainingData,
        _: &mut dyn Driver<B>,
        device: &B::Device,
    ) -> Result<Learned, Error> {
        let curve = Curve { of: CurveOf::ValidationPsnr, points: Vec::new() };
        if !data.has_matrix() {
            let (stationary, yardstick) = data.fit_stationary()?;
            return Ok(Learned {
                weights: Box::new(stationary),
                curve,
                yardstick: Some(yardstick),
            });
        }
        let fit = LinearFit::<B>::new(data, device)?;
        let yardstick = Some(fit.yardstick(data)?);
        let mut estimator = fit.estimator;
        if !self.clip {
            estimator.range = [f32::MIN, f32::MAX];
        }
        Ok(Learned { weights: Box::new(estimator), curve, yardstick })
    }

    fn load(
        &self,
        archive: &mut Archive,
        sensing: &Sensing,
        device: &B::Device,
    ) -> Result<Box<dyn Weights>, Error> {
        Ok(match Stationary::load(archive, sensing.measurement())? {
            Some(stationary) => Box::new(stationary),
            None => Box::new(Estimator::<B>::load(archive, sensing, device)?),
        })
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

impl Weights for Stationary {
    fn save(&self, archive: &mut Archive) {
        Stationary::save(self, archive);
    }

    fn consistency(&self) -> Consistency {
        Consistency::Exact
    }
}
