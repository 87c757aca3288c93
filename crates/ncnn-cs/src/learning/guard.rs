//! The distribution of a model's training readings, and how other readings stand to it.

use ncnn_kernels::linalg::{dot, product, rows_of};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::archive::Archive;

/// The distribution of the training readings. Rows are judged on the host.
pub(crate) struct Guard {
    /// `[measurements, rank]`. Readings times this, less `centre`, have unit covariance.
    transform: Vec<f32>,
    centre: Vec<f32>,
    pub(crate) limits: Limits,
}

/// Of the validation images' squared Mahalanobis distances and offsets.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// The least, the 5th and the 95th percentile, and the greatest.
    pub(crate) distances: [f32; 4],
    /// The 95th percentile and the greatest.
    pub(crate) offsets: [f32; 2],
    /// Their means. Format version 1 does not hold them.
    pub(crate) usual: Option<Scores>,
}

/// Figures of one row of readings, or their means over rows. Distances are squared Mahalanobis ones.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scores {
    /// From the mean, and along the direction that an offset would move the row in.
    pub(crate) distance: f32,
    pub(crate) offset: f32,
    /// From zero: of the row, and of its readings in a random order.
    pub(crate) size: f32,
    pub(crate) size_if_shuffled: f32,
    /// Of the part that the recovered image would not give: its mean square in the readings' units,
    /// and its distance from zero.
    pub(crate) residual: f32,
    pub(crate) residual_size: f32,
}

impl Scores {
    /// Whether the readings have little of the structure that their order gives training readings.
    pub(crate) fn is_as_shuffled(self) -> bool {
        3.0 * self.size > self.size_if_shuffled
    }

    pub(crate) fn mean(rows: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f32| rows.iter().map(|row| of(row) / rows.len() as f32).sum();
        Self {
            distance: mean(|row| row.distance),
            offset: mean(|row| row.offset),
            size: mean(|row| row.size),
            size_if_shuffled: mean(|row| row.size_if_shuffled),
            residual: mean(|row| row.residual),
            residual_size: mean(|row| row.residual_size),
        }
    }
}

impl Guard {
    /// `measured` holds the validation images' readings.
    pub(super) fn new(transform: Vec<f32>, centre: Vec<f32>, measured: &[f32]) -> Self {
        let guard = Self { transform, centre, limits: Limits::default() };
        let (mut distances, mut offsets): (Vec<_>, Vec<_>) =
            guard.scores(measured, measured).into_iter().map(|it| (it.distance, it.offset)).unzip();
        distances.sort_by(f32::total_cmp);
        offsets.sort_by(f32::total_cmp);
        let at = |sorted: &[f32], share: f32| {
            sorted[(share * (sorted.len() - 1) as f32).round() as usize]
        };
        // A handful of images shows little of the range.
        let slack = 1.0 + 4.0 / distances.len() as f32;
        let distances = [(0.0, 1.0 / slack), (0.05, 1.0 / slack), (0.95, slack), (1.0, slack)]
            .map(|(share, slack)| slack * at(&distances, share));
        let offsets =
            [(0.95, 2.0), (1.0, 4.0)].map(|(share, least)| at(&offsets, share).max(least));
        Self { limits: Limits { distances, offsets, usual: None }, ..guard }
    }

    /// Takes the validation images' readings, and those that their recovered images would give.
    pub(crate) fn set_usual(&mut self, measured: &[f32], explained: &[f32]) {
        self.limits.usual = Some(Scores::mean(&self.scores(measured, explained)));
    }

    pub(crate) fn rank(&self) -> usize {
        self.centre.len()
    }

    fn measurements(&self) -> usize {
        self.transform.len() / self.rank()
    }

    fn whiten(&self, measured: &[f32]) -> Vec<f32> {
        product(rows_of(measured, self.measurements()), rows_of(&self.transform, self.rank()))
    }

    /// The figures of each row of `measured`, whose recovered images would give `explained`.
    pub(crate) fn scores(&self, measured: &[f32], explained: &[f32]) -> Vec<Scores> {
        let (length, rank) = (self.measurements(), self.rank());
        let direction = self.whiten(&vec![1.0; length]);
        let norm = dot(&direction, &direction).sqrt().max(f32::MIN_POSITIVE);
        let mut order = Vec::from_iter(0..length);
        order.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(0));
        let shuffled =
            Vec::from_iter(measured.chunks(length).flat_map(|row| order.iter().map(|&at| row[at])));
        let residuals =
            Vec::from_iter(measured.iter().zip(explained).map(|(reading, own)| reading - own));
        let [mut whitened, shuffled, left] =
            [measured, &shuffled, &residuals].map(|rows| self.whiten(rows));
        let square = |rows: &[f32], at: usize, length: usize| {
            dot(&rows[at * length..][..length], &rows[at * length..][..length])
        };
        let scores = |(at, row): (usize, &mut [f32])| {
            let size = dot(row, row);
            row.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
            Scores {
                distance: dot(row, row),
                offset: (dot(row, &direction) / norm).abs(),
                size,
                size_if_shuffled: square(&shuffled, at, rank),
                residual: square(&residuals, at, length) / length as f32,
                residual_size: square(&left, at, rank),
            }
        };
        whitened.chunks_mut(rank).enumerate().map(scores).collect()
    }

    /// The rows' brightness over the training images'. Where those have no mean to speak of, as
    /// signed images may not, it is the ratio of their contrasts.
    pub(crate) fn level(&self, measured: &[f32]) -> f32 {
        let whitened = self.whiten(measured);
        let (rows, mean_square) = (whitened.chunks(self.rank()), dot(&self.centre, &self.centre));
        let count = rows.len() as f32;
        if mean_square >= 1.0 {
            return rows.map(|row| dot(row, &self.centre) / mean_square / count).sum();
        }
        let [_, low, high, _] = self.limits.distances;
        (rows.map(|row| dot(row, row) / count).sum::<f32>() / (low * high).sqrt()).sqrt()
    }

    /// How many of the training images' standard deviations a [`level`](Self::level) is from theirs.
    pub(crate) fn deviations(&self, level: f32) -> f32 {
        (level - 1.0).abs() * dot(&self.centre, &self.centre).sqrt()
    }

    pub(crate) fn save(&self, archive: &mut Archive) {
        archive.put_values("guard.transform", self.transform.clone(), self.centre.len());
        archive.put_values("guard.centre", self.centre.clone(), self.centre.len());
    }

    pub(crate) fn load(
        archive: &mut Archive,
        limits: Limits,
        measurements: usize,
    ) -> Result<Self, Error> {
        let rank = archive.shape("guard.centre")?[1];
        let transform = archive.take_values("guard.transform", [measurements, rank])?;
        Ok(Self { transform, centre: archive.take_values("guard.centre", [1, rank])?, limits })
    }
}
