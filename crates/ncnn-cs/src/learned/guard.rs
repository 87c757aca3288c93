//! The distribution of a model's training readings, and how other readings stand to it.

use burn::Tensor;
use ncnn_kernels::linalg::{dot, product, rows_of};
use ncnn_kernels::{Kernels, to_vec};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Lesson;
use super::linear::LinearFit;
use crate::Error;
use crate::archive::Archive;

/// The distribution of the training readings. Rows are judged on the host.
pub(super) struct Guard {
    /// `[measurements, rank]`. Readings times this, less `centre`, have unit covariance.
    transform: Vec<f32>,
    centre: Vec<f32>,
    pub(super) limits: Limits,
}

/// Of the validation images' squared Mahalanobis distances and offsets.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Limits {
    /// The least, the 5th and the 95th percentile, and the greatest.
    pub(super) distances: [f32; 4],
    /// The 95th percentile and the greatest.
    pub(super) offsets: [f32; 2],
    /// What the decoder leaves of their readings. Format version 1 does not hold it.
    pub(super) residual: Option<Residual>,
}

/// The part of some readings that their recovered images would not give.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Residual {
    /// Its mean square, in the readings' units.
    pub(super) square: f32,
    /// Its squared Mahalanobis length.
    pub(super) distance: f32,
}

/// How one row stands to the training readings.
#[derive(Clone, Copy)]
pub(super) struct Score {
    /// The squared Mahalanobis distance.
    pub(super) distance: f32,
    /// Its size along the direction that an offset would move it in.
    pub(super) offset: f32,
}

impl Guard {
    pub(super) fn new<B: Kernels>(fit: &LinearFit<B>, lesson: &Lesson) -> Self {
        let turn =
            |rows: &Tensor<B, 2>| to_vec(B::product_transposed(rows.clone(), fit.root.clone()));
        let (transform, centre) = (turn(&fit.estimator.whitening), turn(&fit.estimator.centre));
        let guard = Self { transform, centre, limits: Limits::default() };
        let (mut distances, mut offsets): (Vec<_>, Vec<_>) =
            guard.scores(&lesson.measured).into_iter().map(|it| (it.distance, it.offset)).unzip();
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
        Self { limits: Limits { distances, offsets, residual: None }, ..guard }
    }

    pub(super) fn rank(&self) -> usize {
        self.centre.len()
    }

    fn measurements(&self) -> usize {
        self.transform.len() / self.rank()
    }

    fn whiten(&self, measured: &[f32]) -> Vec<f32> {
        product(rows_of(measured, self.measurements()), rows_of(&self.transform, self.rank()))
    }

    pub(super) fn scores(&self, measured: &[f32]) -> Vec<Score> {
        let direction = self.whiten(&vec![1.0; self.measurements()]);
        let length = dot(&direction, &direction).sqrt().max(f32::MIN_POSITIVE);
        let score = |row: &mut [f32]| {
            row.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
            Score { distance: dot(row, row), offset: (dot(row, &direction) / length).abs() }
        };
        self.whiten(measured).chunks_mut(self.rank()).map(score).collect()
    }

    /// The distance that one row would have if its readings were in a random order.
    pub(super) fn distance_if_shuffled(&self, row: &[f32]) -> f32 {
        let mut shuffled = row.to_vec();
        shuffled.shuffle(&mut rand_pcg::Pcg64::seed_from_u64(0));
        self.scores(&shuffled)[0].distance
    }

    pub(super) fn residuals(&self, differences: &[f32]) -> Vec<Residual> {
        let residual = |(row, whitened): (&[f32], &[f32])| Residual {
            square: dot(row, row) / row.len() as f32,
            distance: dot(whitened, whitened),
        };
        let whitened = self.whiten(differences);
        differences
            .chunks(self.measurements())
            .zip(whitened.chunks(self.rank()))
            .map(residual)
            .collect()
    }

    /// The rows' brightness over the training images'. Where those have no mean to speak of, as
    /// signed images may not, it is the ratio of their contrasts.
    pub(super) fn level(&self, measured: &[f32]) -> f32 {
        let whitened = self.whiten(measured);
        let (rows, mean_square) = (whitened.chunks(self.rank()), dot(&self.centre, &self.centre));
        let count = rows.len() as f32;
        if mean_square >= 1.0 {
            return rows.map(|row| dot(row, &self.centre) / mean_square / count).sum();
        }
        let [_, low, high, _] = self.limits.distances;
        (rows.map(|row| dot(row, row) / count).sum::<f32>() / (low * high).sqrt()).sqrt()
    }

    pub(super) fn save(&self, archive: &mut Archive) {
        archive.put_values("guard.transform", self.transform.clone(), self.centre.len());
        archive.put_values("guard.centre", self.centre.clone(), self.centre.len());
    }

    pub(super) fn load(
        archive: &mut Archive,
        limits: Limits,
        measurements: usize,
    ) -> Result<Self, Error> {
        let rank = archive.shape("guard.centre")?[1];
        let transform = archive.take_values("guard.transform", [measurements, rank])?;
        Ok(Self { transform, centre: archive.take_values("guard.centre", [1, rank])?, limits })
    }
}
