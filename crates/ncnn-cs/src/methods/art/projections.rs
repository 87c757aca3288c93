//! ART with no dense matrix: row by row on a sparse one, and else all rows at once.

use std::sync::Arc;

use ncnn_kernels::linalg::dot;

use super::settings::{Art, RowOrder};
use crate::decoder::in_host_batches;
use crate::operator::Scale;
use crate::transform::passes::{add_multiple, energy};
use crate::{
    Bounds, ConjugateGradients, Decoder, Error, Operator, Recovery, Stop, Structure, Target,
};

/// Directions whose eigenvalue is below this share of the mean are approached over many sweeps, as
/// they are row by row.
const DAMPING: f32 = 1e-3;

pub(super) struct Projections {
    art: Art,
    operator: Arc<dyn Operator>,
    /// A sparse matrix's rows that are not zero, in the order of a sweep, with their squared lengths.
    visits: Vec<(usize, f32)>,
    rho: f32,
}

impl Projections {
    pub(super) fn new(art: &Art, operator: Arc<dyn Operator>) -> Result<Self, Error> {
        let mut visits = Vec::new();
        if let Structure::Sparse(matrix) = operator.structure() {
            let squares = (0..matrix.rows()).map(|row| dot(matrix.row(row).1, matrix.row(row).1));
            visits.extend(squares.enumerate().filter(|(_, square)| square.is_normal()));
            art.order.arrange(&mut visits);
            if art.order == RowOrder::Symmetric {
                visits.extend(visits.clone().into_iter().rev());
            }
        }
        let rho = DAMPING * Scale::new(&*operator)?.eigenvalue;
        Ok(Self { art: art.clone(), operator, visits, rho })
    }

    fn sweep(&self, image: &mut [f32], readings: &[f32]) {
        let Art { relaxation, order, .. } = self.art;
        if let Structure::Sparse(matrix) = self.operator.structure() {
            for &(row, square) in &self.visits {
                let step = relaxation * (readings[row] - matrix.dot(row, image)) / square;
                let (columns, values) = matrix.row(row);
                columns
                    .iter()
                    .zip(values)
                    .for_each(|(&at, value)| image[at as usize] += step * value);
            }
            return;
        }
        for _ in 0..if order == RowOrder::Symmetric { 2 } else { 1 } {
            let mut change = image.to_vec();
            let target = Target { readings, rhos: &[self.rho] };
            self.operator.regularised_solve(&mut change, target, &mut ConjugateGradients::new(0));
            add_multiple(&mut change, -1.0, image);
            add_multiple(image, relaxation, &change);
        }
    }

    fn solve(&self, readings: &[f32]) -> Recovery {
        let [low, high] = Bounds::range(self.art.bounds);
        let mut recovery = Recovery::blank(1, self.operator.shape().pixels());
        let image = &mut recovery.images;
        while recovery.stops[0] != Stop::Converged && recovery.iterations[0] < self.art.sweeps {
            let mut change = image.clone();
            self.sweep(image, readings);
            image.iter_mut().for_each(|level| *level = level.clamp(low, high));
            add_multiple(&mut change, -1.0, image);
            recovery.stops[0] = self.art.stop(energy(&change), energy(image));
            recovery.iterations[0] += 1;
        }
        recovery.clipped(self.art.clip)
    }
}

impl Decoder for Projections {
    fn recover(&self, measured: &[f32]) -> Result<Recovery, Error> {
        in_host_batches(&*self.operator, measured, |batch| {
            batch
                .chunks(self.operator.measurements())
                .map(|readings| self.solve(readings))
                .collect()
        })
    }
}
