//! Finding the gain of readings: the one at which the recovered images explain them best.
//!
//! At too low a gain the images are cut off at white. At too high a one the decoder takes their
//! detail for noise. Both leave a larger residual, in the readings' own units.

use ncnn_kernels::Kernels;

use super::trained::Model;
use crate::learning::guard::{Guard, Scores};
use crate::recipe::Consistency;
use crate::sensing::root_mean_square;
use crate::{Decoder, Error, error};

/// A gain of 1 is doubted if it leaves this many times the validation images' residual. An exact
/// decoder's comes from clipping alone, and so varies more from scene to scene.
const EXCESS: f32 = 3.0;
const EXACT_EXCESS: f32 = 8.0;
/// The search's first step, in octaves, and the most octaves above the readings' mean level, for a
/// small object on a dark field.
const STEP: f32 = 0.5;
const MOST_OCTAVES: f32 = 8.0;

/// Whether this brightness, over the training images', is that of an ordinary scene.
pub(super) fn is_usual_level(level: f32) -> bool {
    (1.0 / 3.0..=3.0).contains(&level)
}

/// A gain, as a power of two, and its cost.
#[derive(Clone, Copy)]
struct Trial {
    octave: f32,
    cost: f32,
}

/// The octave, to a hundredth, at which the `cost` stops falling steeply, and the least cost near it.
fn search(cost: impl Fn(f32) -> f32) -> Trial {
    let mut best = Trial { octave: 0.0, cost: cost(0.0) };
    // Moves to an octave whose cost is below so many times the best one's.
    let try_at = |octave: f32, times: f32, best: &mut Trial| {
        let trial = Trial { octave, cost: cost(octave) };
        let is_taken = trial.cost < times * best.cost;
        if is_taken {
            *best = trial;
        }
        is_taken
    };
    for step in [STEP, -STEP] {
        let mut octave = step;
        while (octave - best.octave).abs() <= 2.0 * STEP && octave.abs() <= MOST_OCTAVES {
            try_at(octave, 0.99, &mut best);
            octave += step;
        }
    }
    // Without noise, the cost goes on falling gently above the right gain.
    while best.octave > -1.0 && try_at(best.octave - STEP, 1.4, &mut best) {}

    // Where many pixels are white, the least cost lies in a narrow dip.
    let centre = best.octave;
    for eighth in [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0] {
        try_at(centre + eighth / 8.0, 0.99, &mut best);
    }
    for step in [16.0, 32.0, 64.0, 128.0].map(f32::recip) {
        let centre = best.octave;
        try_at(centre - step, 0.99, &mut best);
        try_at(centre + step, 0.99, &mut best);
    }

    // Elsewhere it leaves room for highlights: cutting off a few adds little to the residual and
    // much to the error.
    let least = best;
    while best.octave < least.octave + 0.3 && try_at(best.octave + 1.0 / 8.0, 1.19, &mut best) {}
    Trial { octave: best.octave, cost: least.cost }
}

impl<B: Kernels> Model<B> {
    fn scores_at(&self, guard: &Guard, measured: &[f32], gain: f32) -> Result<Vec<Scores>, Error> {
        let measured = Vec::from_iter(measured.iter().map(|reading| reading / gain));
        let explained = self.sensing.noiseless(&self.recover(&measured)?.images)?;
        Ok(guard.scores(&measured, &explained))
    }

    /// The gain at which to [screen](Self::screen) a file, from some dozens of its rows. It is 1
    /// unless the readings are far brighter or darker than the training readings, or leave a large
    /// residual, and another gain explains them better.
    pub fn gain(&self, measured: &[f32]) -> Result<f32, Error> {
        error::rows("measurements", measured, self.sensing.measurements())?;
        let Some(guard) = &self.guard else { return Ok(1.0) };
        let level = if measured.is_empty() { 0.0 } else { guard.level(measured) };
        if !level.is_normal() {
            return Ok(1.0);
        }
        // A few bright rows count in a dark scene, but a few faulty ones must not raise the gain of all.
        let plain = self.scores_at(guard, measured, 1.0)?;
        let lower = (level.abs() < 1.0)
            .then(|| self.better_gain(guard, measured, level, &plain, 0))
            .flatten();
        let gain = lower.filter(|gain| gain.abs() < 1.0);
        Ok(gain
            .or_else(|| self.better_gain(guard, measured, level, &plain, plain.len() / 10))
            .unwrap_or(1.0))
    }

    /// A gain that is clearly better than 1, which gives the `plain` scores. So many rows with the
    /// largest residuals are `left_out`.
    fn better_gain(
        &self,
        guard: &Guard,
        measured: &[f32],
        level: f32,
        plain: &[Scores],
        left_out: usize,
    ) -> Option<f32> {
        let mean = |mut rows: Vec<Scores>| {
            rows.sort_by(|one, other| one.residual.total_cmp(&other.residual));
            Scores::mean(&rows[..rows.len() - left_out])
        };
        let plain = mean(plain.to_vec());
        let noise = self.sensing.noise_std().powi(2);
        let excess =
            if self.weights.consistency() == Consistency::Exact { EXACT_EXCESS } else { EXCESS };
        let is_excessive = guard.limits.usual.is_some_and(|usual| {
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
            let scores = self.scores_at(guard, measured, gain);
            scores.map_or(f32::INFINITY, |rows| mean(rows).residual * gain * gain + floor)
        };
        let Trial { octave, cost: least } = search(|octave| cost(level * octave.exp2()));
        let gain = level * octave.exp2();
        // A residual the size of the noise speaks for a dark scene, if training had such scenes.
        let is_dark_scene = (0.2..1.0).contains(&gain)
            && guard.deviations(level) < 3.0
            && (0.4 * noise..2.0 * noise).contains(&plain.residual);
        let needs_proof = is_usual_level(level) || is_usual_level(gain) || is_dark_scene;
        (least.is_finite() && (!needs_proof || is_excessive && least < 0.5 * plain.residual))
            .then_some(gain)
    }
}

#[cfg(test)]
mod tests {
    use super::search;

    #[test]
    fn the_search_stops_just_above_the_knee_of_a_cost_that_goes_on_falling() {
        for knee in [-0.7, 0.0, 0.4, 1.3] {
            let cost = |octave: f32| (8.0 * (knee - octave).max(0.0) - 0.4 * octave).exp2();
            let found = search(cost).octave;
            assert!((knee..knee + 1.4).contains(&found), "{found} for {knee}");
        }
    }

    #[test]
    fn the_search_stays_in_a_narrow_dip() {
        for dip in [-0.3, 0.07, 0.9] {
            let cost =
                |octave: f32| 1.0 + (20.0 * (dip - octave)).max((8.0 * (octave - dip)).min(1.0));
            let found = search(cost).octave;
            assert!((found - dip).abs() < 0.01, "{found} for {dip}");
        }
    }
}
