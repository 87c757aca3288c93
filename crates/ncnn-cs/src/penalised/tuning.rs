//! Choosing `lambda` on training images.

use std::collections::BTreeMap;

use ncnn_kernels::SplitOps;
use rand::Rng;

use super::basis_choice::BasisChoice;
use super::settings::{Lambda, Penalty, Settings};
use super::solver::Penalised;
use crate::error::require;
use crate::recipe::Tuned;
use crate::{Basis, Decoder, Error, ImageSet, Levels, Sensing};

/// How many training images choose `lambda`.
const TRIAL_IMAGES: usize = 64;
/// Without a dense matrix, they are as many as have about this many pixels.
const TRIAL_PIXELS: usize = 1 << 20;

/// The search climbs in steps of 4, and then of 2.
pub(crate) fn tune<B: SplitOps>(
    mut settings: Settings,
    sensing: &Sensing,
    images: &dyn ImageSet,
    mut rng: &mut dyn Rng,
    device: &B::Device,
) -> Result<Tuned, Error> {
    require(images.count() > 0, "lambda", "can be \"auto\" only with training images")?;
    let most = if sensing.is_dense() { usize::MAX } else { TRIAL_PIXELS.div_ceil(images.pixels()) };
    let count = TRIAL_IMAGES.min(most).min(images.count());
    let chosen = rand::seq::index::sample(rng, images.count(), count);
    let truth = images.gather(&chosen.into_vec());
    let measured = sensing.measure(&truth, &mut rng)?;
    let measurement = sensing.measurement();
    if settings.penalty == Penalty::Sparse(Basis::Auto) {
        settings = settings.in_basis(BasisChoice::new(&measurement)?.commonest(&measured)?);
    }
    let mut solver = Penalised::<B>::new(settings, &measurement, device)?;
    let start = solver.typical_lambda(&measured)?;
    let levels = Levels::of(images);
    let mut scores = BTreeMap::new();
    let mut score = |power: i32| -> Result<f64, Error> {
        if let Some(&known) = scores.get(&power) {
            return Ok(known);
        }
        solver.settings.lambda = Lambda::Value(start * 2f32.powi(power));
        let found = levels.psnr(&truth, &solver.recover(&measured)?.images, images.pixels());
        scores.insert(power, found);
        Ok(found)
    };
    let mut best = 0_i32;
    for step in [2, -2, 1, -1] {
        // A smaller weight takes more iterations, so it has to earn them.
        let margin = if step < 0 { 0.05 } else { 0.0 };
        while best.abs() < 16 && score(best + step)? > score(best)? + margin {
            best += step;
        }
    }
    let lambda = start * 2f32.powi(best);
    solver.settings.lambda = Lambda::Value(lambda);
    Ok(Tuned { decoder: Box::new(solver), lambda: Some(lambda) })
}
