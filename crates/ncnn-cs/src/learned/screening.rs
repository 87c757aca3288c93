//! Judging readings by what the decoder makes of them.
//!
//! A smooth, dark or busy scene is unlike the training images and still recovers well, so being
//! unusual is no fault. A large residual is one. A small residual proves nothing, since any readings
//! can be fitted, so readings are also tested for the order and the offset of the training readings.

use ncnn_kernels::Kernels;

use super::Model;
use super::guard::{Limits, Residual, Score};
use crate::{Decoder, Error, Recovery, error};

/// From this many rows on, a file is judged by the validation images' usual range, not their whole one.
const MANY: u64 = 16;
/// Scenes differ in brightness by this factor. Beyond it, readings are taken to have another gain.
const USUAL_LEVELS: f32 = 3.0;
/// A residual is a failure if its square is this many times the noise's and the validation
/// images', and if it is this share of the row's distance from the mean.
const EXCESS: f32 = 9.0;
const UNEXPLAINED: f32 = 0.1;

/// What [`Model::screen`] has seen so far.
#[derive(Clone, Debug)]
pub struct Screening {
    gain: f32,
    rows: u64,
    /// The sum of the rows' levels, and of their mean squares over the noise's.
    levels: f64,
    loudness: f64,
    /// Rows that are as unlike the training readings as shuffled ones, and rows that are offset:
    /// by the wide limits, and by the narrow ones.
    disordered: [u64; 2],
    offset: [u64; 2],
    /// The rows that their images do not explain, and the first of them, from 1.
    unexplained: u64,
    first_unexplained: Option<u64>,
    /// The sum of the residuals' mean squares.
    residual: f64,
    /// The first row that is wrong on its own, from 1.
    wild: Option<u64>,
}

impl Default for Screening {
    fn default() -> Self {
        Self::at_gain(1.0)
    }
}

impl Screening {
    /// For readings that are `gain` times those that the model's matrix would give.
    pub fn at_gain(gain: f32) -> Self {
        Self {
            gain,
            rows: 0,
            levels: 0.0,
            loudness: 0.0,
            disordered: [0; 2],
            offset: [0; 2],
            unexplained: 0,
            first_unexplained: None,
            residual: 0.0,
            wild: None,
        }
    }

    fn level(&self) -> f32 {
        (self.levels / self.rows as f64) as f32
    }

    /// Why the recovered images cannot be trusted, if they cannot.
    pub fn objection(&self) -> Option<String> {
        let (rows, limits, level) = (self.rows, usize::from(self.rows >= MANY), self.level());
        let faults = [
            (self.offset[limits], "have an offset that the training readings lack"),
            (
                self.disordered[limits],
                "are no more like the training readings than shuffled ones, as when the patterns are in another order or the noise is far higher",
            ),
            (
                self.unexplained,
                "differ from their recovered images' readings by far more than the noise, as when the gain or the matrix is wrong",
            ),
        ];
        // Noise alone is a black scene, and so are readings of zero.
        let is_black = (0.5..4.0).contains(&(self.loudness / rows as f64)) || self.levels == 0.0;
        if let Some((count, fault)) = faults.into_iter().find(|(count, _)| 2 * count > rows) {
            Some(format!("{count} of {rows} rows {fault}"))
        } else if let Some(row) = self.wild {
            Some(format!("row {row} is far from any training reading"))
        } else if !is_usual(level) && !is_black {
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

fn is_usual(level: f32) -> bool {
    (USUAL_LEVELS.recip()..=USUAL_LEVELS).contains(&level)
}

impl<B: Kernels> Model<B> {
    fn residuals(&self, measured: &[f32], images: &[f32]) -> Result<Vec<Residual>, Error> {
        let mut differences = self.sensing.noiseless(images)?;
        differences.iter_mut().zip(measured).for_each(|(value, reading)| *value -= reading);
        Ok(self.guard.residuals(&differences))
    }

    pub(super) fn usual_residual(
        &self,
        measured: &[f32],
        images: &[f32],
    ) -> Result<Residual, Error> {
        let each = self.residuals(measured, images)?;
        let mean = |of: fn(&Residual) -> f32| each.iter().map(of).sum::<f32>() / each.len() as f32;
        Ok(Residual { square: mean(|it| it.square), distance: mean(|it| it.distance) })
    }

    /// Recovers more rows of readings at the screening's gain, and judges them.
    /// [`Decoder::recover`] does not judge.
    pub fn screen(&self, measured: &[f32], screening: &mut Screening) -> Result<Recovery, Error> {
        let (measurements, gain) = (self.sensing.measurements(), screening.gain);
        let count = error::rows("measurements", measured, measurements)?;
        let measured = Vec::from_iter(measured.iter().map(|reading| reading / gain));
        let mut recovery = self.recover(&measured)?;
        let residuals = self.residuals(&measured, &recovery.images)?;
        recovery.images.iter_mut().for_each(|pixel| *pixel *= gain);

        let noise = f64::from(self.sensing.noise_std()).powi(2);
        screening.levels += count as f64 * f64::from(self.guard.level(&measured));
        screening.loudness +=
            count as f64 * crate::sensing::root_mean_square(&measured).powi(2) / noise;
        let rows = measured.chunks(measurements).zip(self.guard.scores(&measured));
        for ((row, score), residual) in rows.zip(residuals) {
            self.judge(row, score, residual, screening);
        }
        Ok(recovery)
    }

    fn judge(
        &self,
        row: &[f32],
        Score { distance, offset }: Score,
        residual: Residual,
        screening: &mut Screening,
    ) {
        let Limits { distances: [_, _, high, most], offsets, residual: usual } = self.guard.limits;
        screening.rows += 1;
        screening.residual += f64::from(residual.square);
        let is_like_noise =
            distance > 1.25 * high && 2.0 * distance > self.guard.distance_if_shuffled(row);
        // An offset counts as the cause only where it stands out from the other directions.
        let stands_out = offset * offset > 4.0 * distance / self.guard.rank() as f32;
        for (limits, [far, shifted]) in
            [[1.5 * most, 1.25 * offsets[1]], [1.25 * high, 1.5 * offsets[0]]]
                .into_iter()
                .enumerate()
        {
            screening.disordered[limits] += u64::from(is_like_noise && distance > far);
            screening.offset[limits] += u64::from(stands_out && offset > shifted);
        }
        // Without the validation images' residual, one that is as large as a usual row is a failure.
        let usual = usual.unwrap_or(Residual { square: 0.0, distance: high / EXCESS });
        let is_unexplained = residual.square
            > EXCESS * usual.square.max(self.sensing.noise_std().powi(2))
            && residual.distance > (EXCESS * usual.distance).max(UNEXPLAINED * distance);
        if is_unexplained {
            screening.unexplained += 1;
            screening.first_unexplained.get_or_insert(screening.rows);
        }
        if !(..10.0 * most).contains(&distance) && (is_like_noise || is_unexplained) {
            screening.wild.get_or_insert(screening.rows);
        }
    }

    /// The gain at which to [screen](Self::screen) a file, from some rows that stand for all of it.
    /// It is 1 unless the decoder does clearly better at the gain that the rows' level suggests.
    pub fn gain(&self, measured: &[f32]) -> Result<f32, Error> {
        let trial = |gain: f32| {
            let mut screening = Screening::at_gain(gain);
            self.screen(measured, &mut screening).map(|_| screening)
        };
        let plain = trial(1.0)?;
        let level = plain.level();
        if !level.is_normal() {
            return Ok(1.0);
        }
        let Ok(scaled) = trial(level) else { return Ok(1.0) };
        let ratio = scaled.residual * f64::from(level).powi(2) / plain.residual;
        tracing::debug!("{plain:?} {scaled:?} ratio {ratio}");
        let is_needed = plain.objection().is_some() || ratio < 0.25;
        Ok(if is_needed && scaled.objection().is_none() { level } else { 1.0 })
    }
}
