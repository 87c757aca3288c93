//! Telling readings that are like the training images' from those that are not. A small residual
//! cannot, since any readings can be fitted.

use burn::Tensor;
use ncnn_kernels::linalg::{dot, product, rows_of};
use ncnn_kernels::{Kernels, to_vec};
use serde::{Deserialize, Serialize};

use super::Lesson;
use super::linear::LinearFit;
use crate::archive::Archive;
use crate::{Error, error};

/// From this many rows on, a file is judged by the validation images' usual range, not their whole one.
const MANY: u64 = 16;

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
    distances: [f32; 4],
    /// The 95th percentile and the greatest.
    offsets: [f32; 2],
}

/// What [`Model::screen`](crate::Model::screen) has seen so far.
#[derive(Clone, Debug, Default)]
pub struct Screening {
    rows: u64,
    /// Rows that are too far, too near or offset: by the wide limits, and by the narrow ones.
    strays: [[u64; 3]; 2],
    /// The first row that is wrong on its own, from 1.
    wild: Option<u64>,
}

impl Screening {
    /// Why the readings are unlike those that the model was trained on, if they are.
    pub fn objection(&self) -> Option<String> {
        let strays = self.strays[usize::from(self.rows >= MANY)];
        let faults = [
            "are far from the training readings, as when the patterns are in another order, or the gain or the noise is higher",
            "vary much less than the training readings, as when the gain is lower",
            "have an offset that the training readings lack",
        ];
        let most = strays.into_iter().zip(faults).rev().find(|(count, _)| 2 * count > self.rows);
        match (most, self.wild) {
            (Some((count, fault)), _) => Some(format!("{count} of {} rows {fault}", self.rows)),
            (None, Some(row)) => Some(format!("row {row} is far from any training reading")),
            (None, None) => None,
        }
    }
}

impl Guard {
    pub(super) fn new<B: Kernels>(fit: &LinearFit<B>, lesson: &Lesson) -> Self {
        let turn =
            |rows: &Tensor<B, 2>| to_vec(B::product_transposed(rows.clone(), fit.root.clone()));
        let (transform, centre) = (turn(&fit.estimator.whitening), turn(&fit.estimator.centre));
        let guard = Self { transform, centre, limits: Limits::default() };
        let (mut distances, mut offsets): (Vec<_>, Vec<_>) =
            guard.scores(&lesson.measured).into_iter().unzip();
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
        Self { limits: Limits { distances, offsets }, ..guard }
    }

    /// Each row's squared distance, and its size along the direction that an offset would move it in.
    fn scores(&self, measured: &[f32]) -> Vec<(f32, f32)> {
        let transform = rows_of(&self.transform, self.centre.len());
        let ones = vec![1.0; transform.nrows()];
        let direction = product(rows_of(&ones, ones.len()), transform);
        let length = dot(&direction, &direction).sqrt().max(f32::MIN_POSITIVE);
        let mut rows = product(rows_of(measured, ones.len()), transform);
        let score = |row: &mut [f32]| {
            row.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
            (dot(row, row), (dot(row, &direction) / length).abs())
        };
        rows.chunks_mut(self.centre.len()).map(score).collect()
    }

    pub(super) fn screen(&self, measured: &[f32], screening: &mut Screening) -> Result<(), Error> {
        error::rows("measurements", measured, self.transform.len() / self.centre.len())?;
        let Limits { distances: [least, low, high, most], offsets } = self.limits;
        let limits = [
            [1.5 * most, least / 2.0, 1.25 * offsets[1]],
            [1.25 * high, low / 1.5, 1.5 * offsets[0]],
        ];
        for (distance, offset) in self.scores(measured) {
            screening.rows += 1;
            for (strays, [far, near, shifted]) in screening.strays.iter_mut().zip(limits) {
                // An offset counts as the cause only where it stands out from the other directions.
                let stands_out = offset * offset > 4.0 * distance / self.centre.len() as f32;
                let faults = [distance > far, distance < near, offset > shifted && stands_out];
                strays.iter_mut().zip(faults).for_each(|(count, fault)| *count += u64::from(fault));
            }
            if !(..10.0 * most).contains(&distance) {
                screening.wild.get_or_insert(screening.rows);
            }
        }
        Ok(())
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
