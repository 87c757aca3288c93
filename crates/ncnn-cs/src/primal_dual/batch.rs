//! The iteration on a batch. Each image leaves when it has converged.

use rayon::prelude::*;

use super::gradient::SHIFT;
use super::iterate::{Iterate, Rules};
use super::prior::Prior;
use super::schedule::Schedule;
use crate::decoder::in_host_batches;
use crate::operator::{Brightness, Scale};
use crate::penalised::Settings;
use crate::rows::retain;
use crate::{Bounds, ConjugateGradients, Error, Operator, Recovery, SmoothSolve, Stop, Target};

/// Small problems are solved to rounding, which costs nothing: for about so many pixel steps.
const FREE_WORK: usize = 200_000;

/// The `lambda` for one image's readings.
type Weigh<'a> = &'a (dyn Fn(&[f32]) -> f32 + Sync);

pub(crate) struct PrimalDual<'a> {
    settings: Settings,
    rules: Rules,
    operator: &'a dyn Operator,
    smooth: Option<&'a dyn SmoothSolve>,
    scale: &'a Scale,
    /// Of conjugate gradients in each solve.
    steps: usize,
}

impl<'a> PrimalDual<'a> {
    pub(crate) fn new(
        settings: Settings,
        operator: &'a dyn Operator,
        scale: &'a Scale,
        steps: usize,
    ) -> Self {
        let shape = operator.shape();
        let smooth = operator.smooth_solve().filter(|_| settings.bounds.is_none());
        let prior = Prior::new(settings.penalty, shape, smooth.is_some());
        let smooth = smooth.filter(|_| matches!(prior, Prior::SmoothGradient(_)));
        let rules = Rules {
            schedule: Schedule::new(&prior, steps, scale.reach()),
            prior,
            tolerance: settings.tolerance,
        };
        Self { settings, rules, operator, smooth, scale, steps }
    }

    pub(crate) fn recover(&self, measured: &[f32], weigh: Weigh) -> Result<Recovery, Error> {
        let mut recovery =
            in_host_batches(self.operator, measured, |batch| self.solve(batch, weigh))?;
        if self.settings.bounds.is_some() {
            let [low, high] = Bounds::range(self.settings.bounds);
            recovery.images.iter_mut().for_each(|level| *level = level.clamp(low, high));
        }
        Ok(recovery.clipped(self.settings.clip))
    }

    fn solve(&self, measured: &[f32], weigh: Weigh) -> Recovery {
        let Settings { max_iterations, bounds, .. } = self.settings;
        let (length, pixels) = (self.operator.measurements(), self.operator.shape().pixels());
        let mut readings = measured.to_vec();
        let mut images = vec![0.0; measured.len() / length * pixels];
        let start = |(readings, image): (&mut [f32], &mut [f32])| {
            let Brightness { level, contrast } = self.scale.brightness(readings);
            let unit = if contrast.is_normal() { contrast } else { 1.0 };
            let lambda = weigh(readings);
            readings.iter_mut().for_each(|reading| *reading /= unit);
            image.fill(level / unit);
            let bounds = bounds.is_some().then(|| Bounds::range(bounds));
            Iterate::new(&self.rules, image.to_vec(), unit, lambda, bounds)
        };
        let rows = readings.chunks_mut(length).zip(images.chunks_mut(pixels));
        let mut active = Vec::from_iter(rows.map(start).enumerate());
        let mut recovery = None;
        let mut search = ConjugateGradients::new(self.steps);
        let least = (FREE_WORK / pixels).clamp(10, 200);
        for done in 1..=max_iterations {
            let rhos = Vec::from_iter(active.iter().map(|(_, iterate)| iterate.rho()));
            let target = Target { readings: &readings, rhos: &rhos };
            match self.smooth {
                // The first image's size sets the steps, and so it comes from the plain solve.
                Some(smooth) if done > 1 => smooth.solve(&mut images, target, SHIFT),
                _ => self.operator.regularised_solve(&mut images, target, &mut search),
            }
            let rows = active.par_iter_mut().zip(images.par_chunks_mut(pixels));
            let stops: Vec<_> = rows
                .map(|((_, iterate), image)| {
                    let stop = match iterate.has_converged && done >= least.min(max_iterations) {
                        true => Some(Stop::Converged),
                        false => (done == max_iterations).then_some(Stop::NotConverged),
                    };
                    match stop {
                        Some(_) => iterate.finish(&self.rules, image),
                        None => iterate.advance(&self.rules, image),
                    }
                    stop
                })
                .collect();
            // A large image comes alone, and is not copied.
            if measured.len() == length
                && let [Some(stop)] = stops[..]
            {
                return Recovery { images, stops: vec![stop], iterations: vec![done] };
            }
            for (((index, _), image), stop) in active.iter().zip(images.chunks(pixels)).zip(&stops)
            {
                if let Some(stop) = *stop {
                    let blank = || Recovery::blank(measured.len() / length, pixels);
                    recovery.get_or_insert_with(blank).settle(*index, image, stop, done);
                }
            }
            let keep = Vec::from_iter(stops.iter().map(Option::is_none));
            let mut kept = keep.iter();
            active.retain(|_| kept.next() == Some(&true));
            if active.is_empty() {
                break;
            }
            retain(&mut images, &keep);
            retain(&mut readings, &keep);
            search.retain(&keep);
        }
        recovery.expect("every image stops")
    }
}
