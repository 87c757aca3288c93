//! The regularised solve of an operator that has no exact one.

use ncnn_kernels::linalg::dot;
use rayon::prelude::*;

use crate::rows::retain;
use crate::transform::passes::{add_multiple, energy};

type Map<'a> = &'a dyn Fn(&[f32]) -> Vec<f32>;

/// What a [regularised solve](crate::Operator::regularised_solve) draws images towards.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// `[images, measurements]`.
    pub readings: &'a [f32],
    /// How firmly each image is held where it is. They are above 0.
    pub rhos: &'a [f32],
}

/// Conjugate gradients on `(A Aᵀ + rho) m = x − A c`, where the image becomes `c + Aᵀ m`.
///
/// Each solve starts from the last one's `m`. A few steps are then enough inside an iteration, whose
/// solves differ less and less.
#[derive(Clone, Debug)]
pub struct ConjugateGradients {
    steps: usize,
    /// Of the last solve: its `rhos`, `m` and `Aᵀ m`.
    rhos: Vec<f32>,
    multipliers: Vec<f32>,
    corrections: Vec<f32>,
}

impl ConjugateGradients {
    /// So many steps in each solve, from zero in the first.
    pub fn new(steps: usize) -> Self {
        Self { steps, rhos: Vec::new(), multipliers: Vec::new(), corrections: Vec::new() }
    }

    /// Goes on with the images that `keep` marks.
    pub(crate) fn retain(&mut self, keep: &[bool]) {
        for values in [&mut self.rhos, &mut self.multipliers, &mut self.corrections] {
            retain(values, keep);
        }
    }

    pub(super) fn advance(&mut self, images: &mut [f32], target: Target, apply: Map, adjoint: Map) {
        let Target { readings, rhos } = target;
        let (pixels, measurements) = (images.len() / rhos.len(), readings.len() / rhos.len());
        if self.rhos.len() != rhos.len() {
            self.rhos = rhos.to_vec();
            self.multipliers = vec![0.0; readings.len()];
            self.corrections = vec![0.0; images.len()];
        }
        let mut searches = Vec::from_iter(
            (self.multipliers.chunks_mut(measurements).zip(self.corrections.chunks_mut(pixels)))
                .zip(images.chunks_mut(pixels).zip(rhos))
                .map(|((multipliers, correction), (image, &rho))| Search {
                    image,
                    multipliers,
                    correction,
                    rho,
                    square: 0.0,
                    step: 0.0,
                }),
        );
        searches.par_iter_mut().zip(&self.rhos).for_each(|(search, &old)| search.resume(old));
        self.rhos.copy_from_slice(rhos);

        let started = Vec::from_iter(searches.iter().map(|search| &*search.image)).concat();
        let mut residuals = apply(&started);
        drop(started);
        let rows = residuals.par_chunks_mut(measurements).zip(readings.par_chunks(measurements));
        searches.par_iter_mut().zip(rows).for_each(|(search, (residual, readings))| {
            for ((residual, reading), own) in
                residual.iter_mut().zip(readings).zip(&*search.multipliers)
            {
                *residual = reading - *residual - search.rho * own;
            }
            search.square = energy(residual);
        });
        let mut directions = residuals.clone();
        for left in (0..self.steps).rev() {
            let moves = adjoint(&directions);
            let rows = directions.par_chunks(measurements).zip(moves.par_chunks(pixels));
            searches.par_iter_mut().zip(rows).for_each(|(search, (direction, moved))| {
                search.take_step(direction, moved);
            });
            if left > 0 {
                let rows = (&mut residuals, &mut directions);
                let rows =
                    rows.0.par_chunks_mut(measurements).zip(rows.1.par_chunks_mut(measurements));
                let mapped = apply(&moves);
                (searches.par_iter_mut(), rows, mapped.par_chunks(measurements))
                    .into_par_iter()
                    .for_each(|(search, (residual, direction), mapped)| {
                        search.turn(residual, direction, mapped);
                    });
            }
        }
    }
}

/// One image's part of a solve.
struct Search<'a> {
    image: &'a mut [f32],
    multipliers: &'a mut [f32],
    correction: &'a mut [f32],
    rho: f32,
    /// Of the residual.
    square: f64,
    /// The length of the last step.
    step: f32,
}

impl Search<'_> {
    /// Takes the last solve's result. What settles is `rho m`, so `m` follows a change of `rho`.
    fn resume(&mut self, old_rho: f32) {
        if old_rho != self.rho {
            let values = self.multipliers.iter_mut().chain(&mut *self.correction);
            values.for_each(|value| *value *= old_rho / self.rho);
        }
        add_multiple(self.image, 1.0, self.correction);
    }

    /// `moved` is `Aᵀ direction`.
    fn take_step(&mut self, direction: &[f32], moved: &[f32]) {
        let curvature = energy(moved) + f64::from(self.rho * dot(direction, direction));
        self.step = if curvature > 0.0 { (self.square / curvature) as f32 } else { 0.0 };
        add_multiple(self.multipliers, self.step, direction);
        add_multiple(self.correction, self.step, moved);
        add_multiple(self.image, self.step, moved);
    }

    /// `mapped` is `A Aᵀ direction`.
    fn turn(&mut self, residual: &mut [f32], direction: &mut [f32], mapped: &[f32]) {
        add_multiple(residual, -self.step, mapped);
        add_multiple(residual, -self.step * self.rho, direction);
        let before = std::mem::replace(&mut self.square, energy(residual));
        let kept = if before > 0.0 { (self.square / before) as f32 } else { 0.0 };
        direction.iter_mut().zip(&*residual).for_each(|(old, new)| *old = new + kept * *old);
    }
}
