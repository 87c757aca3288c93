//! Judging readings by what the decoder makes of them.
//!
//! A smooth, dark or busy scene is unlike the training images and still recovers well, so being
//! unusual is no fault. A large residual is one. A small residual proves nothing, since any readings
//! can be fitted, so readings are also tested for the order and the offset of the training readings.

use ncnn_kernels::Kernels;

use super::gain::is_usual_level;
use super::trained::Model;
use crate::learning::guard::{Guard, Limits, Scores};
use crate::recipe::Consistency;
use crate::sensing::root_mean_square;
use crate::{Decoder, Error, Recovery, error};

/// From this many rows on, a file is judged by the validation images' usual range, not their whole one.
const MANY: u64 = 16;
/// A row's residual is a failure if it is this many times the noise's and the validation images',
/// and this share of the row's distance from the mean.
const EXCESS: f32 = 9.0;
const UNEXPLAINED: f32 = 0.4;
/// Readings are out of order if they have this share of the size that they would have if shuffled,
/// while the validation images' have less than half of that.
const DISORDER: f64 = 0.7;

/// What [`Model::screen`] has seen so far.
#[derive(Clone, Debug, Default)]
pub struct Screening {
    /// With none the gain is 1, and readings that suggest another are objected to.
    gain: Option<f32>,
    rows: u64,
    /// Sums over the rows. Loudness is the mean square over the noise's.
    level: f64,
    loudness: f64,
    size: f64,
    size_if_shuffled: f64,
    /// Rows that are far and as if shuffled, and rows that are offset: by the wide limits, and by
    /// the narrow ones.
    disordered: [u64; 2],
    offset: [u64; 2],
    /// The rows that their images do not explain, and the first of them, from 1.
    unexplained: u64,
    first_unexplained: Option<u64>,
    /// The first row that is wrong on its own, from 1.
    wild: Option<u64>,
    /// The rows that are far from any validation row, and the first that is ten times as far again.
    /// A few are faults, and many are another kind of scene.
    far: u64,
    first_outlier: Option<u64>,
}

impl Screening {
    /// For readings that are to be recovered at this [gain](Model::gain).
    pub fn at_gain(gain: f32) -> Self {
        Self { gain: Some(gain), ..Self::default() }
    }

    /// Why the recovered images cannot be trusted, if they cannot.
    pub fn objection(&self) -> Option<String> {
        let (rows, limits) = (self.rows, usize::from(self.rows >= MANY));
        let level = (self.level / rows as f64) as f32;
        // Noise alone has no order, and is what a black scene gives.
        let is_black = self.loudness < 4.0 * rows as f64 || self.level == 0.0;
        let is_shuffled = !is_black && self.size > DISORDER * self.size_if_shuffled;
        let faults = [
            (self.offset[limits], "have an offset that the training readings lack"),
            (
                if is_shuffled { rows } else { self.disordered[limits] },
                "are no more like the training readings than shuffled ones, as when the patterns are in another order or the noise is far higher",
            ),
            (
                self.unexplained,
                "differ from their recovered images' readings by far more than the noise, as when the gain or the matrix is wrong",
            ),
        ];
        if let Some((count, fault)) = faults.into_iter().find(|(count, _)| 2 * count > rows) {
            Some(format!("{count} of {rows} rows {fault}"))
        } else if let Some(row) = self.wild.or(self.first_outlier.filter(|_| 10 * self.far <= rows))
        {
            Some(format!("row {row} is far from any training reading"))
        } else if rows > 0 && self.gain.is_none() && !is_usual_level(level) {
            Some(format!(
                "the readings are {level:.2e} times the training readings, as when the gain is another"
            ))
        } else {
            None
        }
    }

    /// Names the images that have failed, where they are too few for an [objection](Self::objection).
    pub fn warning(&self) -> Option<String> {
        Some(format!(
            "{} of {} images do not explain their readings, and are likely wrong; the first is row {}",
            self.unexplained, self.rows, self.first_unexplained?
        ))
    }
}

impl<B: Kernels> Model<B> {
    /// Whether [`screen`](Self::screen) knows what the training readings were like. A model that
    /// was learned without a matrix does not, and objects to nothing.
    pub fn judges_readings(&self) -> bool {
        self.guard.is_some()
    }

    /// Recovers more rows of readings at the screening's gain, and judges them.
    /// [`Decoder::recover`] does neither.
    pub fn screen(&self, measured: &[f32], screening: &mut Screening) -> Result<Recovery, Error> {
        let count = error::rows("measurements", measured, self.sensing.measurements())? as f64;
        if measured.is_empty() {
            return Ok(Recovery::default());
        }
        let gain = screening.gain.unwrap_or(1.0);
        let measured = Vec::from_iter(measured.iter().map(|reading| reading / gain));
        let mut recovery = self.recover(&measured)?;
        if let Some(guard) = &self.guard {
            let loudness = root_mean_square(&measured) / f64::from(self.sensing.noise_std());
            screening.level += count * f64::from(guard.level(&measured));
            screening.loudness += count * loudness.powi(2);
            for scores in guard.scores(&measured, &self.sensing.noiseless(&recovery.images)?) {
                self.judge(guard, scores, screening);
            }
        }
        recovery.images.iter_mut().for_each(|pixel| *pixel *= gain);
        Ok(recovery)
    }

    fn judge(&self, guard: &Guard, row: Scores, screening: &mut Screening) {
        let Limits { distances: [_, _, high, most], offsets, usual } = guard.limits;
        screening.rows += 1;
        if usual
            .is_some_and(|it| f64::from(2.0 * it.size) < DISORDER * f64::from(it.size_if_shuffled))
        {
            screening.size += f64::from(row.size);
            screening.size_if_shuffled += f64::from(row.size_if_shuffled);
        }
        let is_as_shuffled = row.is_as_shuffled();
        // An offset counts only where it stands out from the other directions, by these deviations.
        let stands_out =
            |deviations: f32| row.offset > deviations * (row.distance / guard.rank() as f32).sqrt();
        let limits = [[1.5 * most, 1.25 * offsets[1], 4.5], [1.25 * high, 1.5 * offsets[0], 2.0]];
        for (at, [far, shifted, deviations]) in limits.into_iter().enumerate() {
            screening.disordered[at] += u64::from(is_as_shuffled && row.distance > far);
            screening.offset[at] += u64::from(stands_out(deviations) && row.offset > shifted);
        }
        // Without the validation images' residual, one that is as large as a usual row is a failure,
        // except for a decoder that does not fit its readings.
        let residual_size = if self.weights.consistency() == Consistency::Unenforced {
            f32::INFINITY
        } else {
            high / EXCESS
        };
        let usual = usual.unwrap_or(Scores { residual_size, ..Scores::default() });
        let is_unexplained = row.residual
            > EXCESS * usual.residual.max(self.sensing.noise_std().powi(2))
            && row.residual_size > (EXCESS * usual.residual_size).max(UNEXPLAINED * row.distance);
        if is_unexplained {
            screening.unexplained += 1;
            screening.first_unexplained.get_or_insert(screening.rows);
        }
        if !(..10.0 * most).contains(&row.distance) && (is_as_shuffled || is_unexplained) {
            screening.wild.get_or_insert(screening.rows);
        }
        screening.far += u64::from(row.distance > 10.0 * most);
        if row.distance > 100.0 * most {
            screening.first_outlier.get_or_insert(screening.rows);
        }
    }
}
