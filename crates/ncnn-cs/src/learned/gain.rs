//! Finding the gain of readings: the one at which the recovered images explain them best.
//!
//! At too low a gain the images are cut off at white. At too high a one the decoder takes their
//! detail for noise. Both leave a larger residual, in the readings' own units.

use ncnn_kernels::Kernels;

use super::Model;
use super::guard::Scores;
use super::model::Weights;
use crate::sensing::root_mean_square;
use crate::{Decoder, Error, error};

/// A gain of 1 is doubted if it leaves this many times the validation images' residual. The linear
/// decoder's comes from clipping alone, and so varies more from scene to scene.
const EXCESS: f32 = 3.0;
const LINEAR_EXCESS: f32 = 8.0;
/// The search's first step, in octaves, and the most octaves above the readings' mean level, for a
/// small object on a dark field.
const STEP: f32 = 0.5;
const MOST_OCTAVES: f32 = 8.0;

/// Whether this brightness, over the training images', is that of an ordinary scene.
pub(super) fn is_usual_level(level: f32) -> bool {
    (1.0 / 3.0..=3.0).contains(&level)
}

/// The octave that has the least `cost`, to a hundredth, and that cost. Of two that are much
/// alike, the one nearer to 0 wins.
fn search(mut cost: impl FnMut(f32) -> f32) -> (f32, f32) {
    let mut best = (0.0, cost(0.0));
    let mut try_at = |octave: f32, best: &mut (f32, f32)| {
        let found = cost(octave);
        if found < 0.99 * best.1 {
            *best = (octave, found);
        }
    };
    for step in [STEP, -STEP] {
        let mut octave = step;
        while (octave - best.0).abs() <= 2.0 * STEP && octave.abs() <= MOST_OCTAVES {
            try_at(octave, &mut best);
            octave += step;
        }
    }
    // Where many pixels are white, the least cost lies in a narrow dip.
    let centre = best.0;
    for eighth in [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0] {
        try_at(centre + eighth / 8.0, &mut best);
    }
    for step in [16.0, 32.0, 64.0, 128.0].map(f32::recip) {
        let centre = best.0;
        try_at(centre - step, &mut best);
        try_at(centre + step, &mut best);
    }
    best
}

impl<B: Kernels> Model<B> {
    fn scores_at(&self, measured: &[f32], gain: f32) -> Result<Vec<Scores>, Error> {
        let measured = Vec::from_iter(measured.iter().map(|reading| reading / gain));
        self.scores(&measured, &self.recover(&measured)?.images)
    }

    /// The gain at which to [screen](Self::screen) a file, from some dozens of its rows. It is 1
    /// unless the readings are far brighter or darker than the training readings, or leave a large
    /// residual, and another gain explains them better.
    pub fn gain(&self, measured: &[f32]) -> Result<f32, Error> {
        error::rows("measurements", measured, self.sensing.measurements())?;
        let level = if measured.is_empty() { 0.0 } else { self.guard.level(measured) };
        if !level.is_normal() {
            return Ok(1.0);
        }
        // A few bright rows count in a dark scene, but a few faulty ones must not raise the gain of all.
        let plain = self.scores_at(measured, 1.0)?;
        let lower =
            (level.abs() < 1.0).then(|| self.better_gain(measured, level, &plain, 0)).flatten();
        let gain = lower.filter(|gain| gain.abs() < 1.0);
        Ok(gain
            .or_else(|| self.better_gain(measured, level, &plain, plain.len() / 10))
            .unwrap_or(1.0))
    }

    /// A gain that is clearly better than 1, which gives the `plain` scores. So many rows with the
    /// largest residuals are `left_out`.
    fn better_gain(
        &self,
        measured: &[f32],
        level: f32,
        plain: &[Scores],
        left_out: usize,
    ) -> Option<f32> {
        let mean = |mut rows: Vec<Scores>| {
            rows.sort_by(|one, other| one.residual.total_cmp(&other.residual));
            Scores::mean(&rows[..rows.len() - left_out])
        };
        let (plain, noise) = (mean(plain.to_vec()), self.sensing.noise_std().powi(2));
        let excess = if let Weights::Linear(_) = self.weights { LINEAR_EXCESS } else { EXCESS };
        let is_excessive = self.guard.limits.usual.is_some_and(|usual| {
            // A busy scene leaves a larger residual.
            let expected = usual.residual * (plain.distance / usual.distance).clamp(1.0, 4.0);
            // No gain mends readings that are out of order.
            plain.residual > excess * expected.max(noise)
                && (usual.is_as_shuffled() || !plain.is_as_shuffled())
        });
        let size = root_mean_square(measured) as f32;
        let is_black = (0.5 * noise..2.0 * noise).contains(&size.powi(2)) && plain.is_as_shuffled();
        if !is_excessive && (is_usual_level(level) || is_black) {
            return None;
        }

        // Below this, residuals are rounding.
        let floor = (1e-3 * size).powi(2);
        let cost = |gain: f32| {
            let scores = self.scores_at(measured, gain);
            scores.map_or(f32::INFINITY, |rows| mean(rows).residual * gain * gain + floor)
        };
        let (octave, least) = search(|octave| cost(level * octave.exp2()));
        let gain = level * octave.exp2();
        // A residual the size of the noise speaks for a dark scene, if training had such scenes.
        let is_dark_scene = (0.2..1.0).contains(&gain)
            && self.guard.deviations(level) < 3.0
            && (0.4 * noise..2.0 * noise).contains(&plain.residual);
        let is_better = match is_usual_level(level) || is_usual_level(gain) || is_dark_scene {
            true => is_excessive && least < 0.5 * plain.residual,
            false => least < 1.1 * (plain.residual + floor),
        };
        is_better.then_some(gain)
    }
}
