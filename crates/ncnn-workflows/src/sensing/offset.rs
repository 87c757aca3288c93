//! Noticing an offset that all the readings share, such as a detector's dark level.
//!
//! A solver can fit any readings, so an offset leaves no residual. It shows in the readings
//! themselves: patterns of both signs give readings of both signs, and the mean of `m` of them
//! holds about `1 / m` of their energy.

use ncnn_cs::{Error, Sensing};

/// Readings are refused if their mean holds this share of their energy.
const MOST_SHARE: f64 = 0.5;
/// A smaller share is worth a warning from here on, if it is also this many times what chance gives.
const LEAST_SHARE: f64 = 0.02;
const TIMES_CHANCE: f64 = 36.0;
/// Fewer readings than this can reach [`MOST_SHARE`] by chance.
const FEWEST_READINGS: usize = 32;
/// Patterns are of both signs if the mean of a flat image's readings holds less than this share.
const MOST_SHARE_OF_FLAT: f64 = 0.1;

/// Sums over the images or blocks so far. What their brightness explains is left out.
pub(super) struct Offset {
    /// The readings of a flat image or block, scaled to a norm of 1.
    flat: Vec<f64>,
    flat_sum: f64,
    energy: f64,
    energy_of_mean: f64,
}

impl Offset {
    /// There is none for patterns that cannot tell an offset from the scene, as those of 0 and 1.
    pub(super) fn new(sensing: &Sensing) -> Result<Option<Self>, Error> {
        let block = sensing.of_block();
        let sensing = block.as_ref().unwrap_or(sensing);
        if sensing.is_complex() || sensing.measurements() < FEWEST_READINGS {
            return Ok(None);
        }
        let flat = sensing.noiseless(&vec![1.0; sensing.shape().pixels()])?;
        let norm = flat.iter().map(|&it| f64::from(it).powi(2)).sum::<f64>().sqrt();
        let flat =
            Vec::from_iter(flat.iter().map(|&it| f64::from(it) / norm.max(f64::MIN_POSITIVE)));
        let flat_sum = flat.iter().sum::<f64>();
        let has_both_signs = flat_sum.powi(2) < MOST_SHARE_OF_FLAT * flat.len() as f64;
        Ok(has_both_signs.then_some(Self { flat, flat_sum, energy: 0.0, energy_of_mean: 0.0 }))
    }

    /// Counts the readings of more images.
    pub(super) fn add(&mut self, measured: &[f32]) {
        for readings in measured.chunks(self.flat.len()) {
            let pairs = || readings.iter().map(|&it| f64::from(it)).zip(&self.flat);
            let brightness = pairs().map(|(reading, flat)| reading * flat).sum::<f64>();
            let mut sum = 0.0;
            for detail in pairs().map(|(reading, flat)| reading - brightness * flat) {
                sum += detail;
                self.energy += detail.powi(2);
            }
            self.energy_of_mean += sum.powi(2) / (readings.len() as f64 - self.flat_sum.powi(2));
            // A flat image has no detail but rounding, which says nothing.
            self.energy += (f64::from(f32::EPSILON) * brightness).powi(2);
        }
    }

    /// Why the readings cannot be trusted, if they cannot.
    pub(super) fn objection(&self) -> Option<String> {
        self.holds_more_than(MOST_SHARE)
    }

    /// Names an offset that is too small for an objection.
    pub(super) fn warning(&self) -> Option<String> {
        self.holds_more_than(LEAST_SHARE.max(TIMES_CHANCE / self.flat.len() as f64))
    }

    fn holds_more_than(&self, share: f64) -> Option<String> {
        (self.energy_of_mean > share * self.energy).then(|| {
            format!(
                "an offset that the readings share holds {:.0}% of their detail's energy, as when a dark level was not subtracted, or mirrors showed 0 and 1 for -1 and 1",
                100.0 * self.energy_of_mean / self.energy
            )
        })
    }
}
