//! The recipe that needs no tuning.

mod folds;
mod local;
mod member;

use ncnn_kernels::neurons::NeuronKernels;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::joint::Refinement;
use super::{Fit, Method, Point};
use crate::error::require;
use crate::regressor::Network;
use crate::scaling::{Output, Scaling};
use crate::{Activation, Error, Regressor, Rows, Value};
use folds::{arrange, folds};
use member::{Member, average};

/// Each network's neurons at each stage. Below `MANY_ROWS` they stop at 64.
const STAGES: [usize; 7] = [8, 12, 18, 27, 40, 64, 128];
const MANY_ROWS: usize = 50_000;
/// Growth ends after this many stages that do not help.
const PATIENCE: usize = 2;

/// A few networks grow side by side, each with its own fold of the rows held out. At each stage
/// they gain neurons, their penalty is relaxed and all their weights are refined. They go back to
/// the stage with the least held-out error. Local neurons are grown on what they still miss, if that
/// helps on held-out rows. Last, the networks are refined on all rows, and averaged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutoConfig {
    /// How many networks are averaged; 4 by default.
    pub networks: usize,
    /// Multiplies the training steps; 1 by default.
    pub effort: f64,
}

impl Default for AutoConfig {
    fn default() -> Self {
        Self { networks: 4, effort: 1.0 }
    }
}

impl AutoConfig {
    /// Fits on the CPU. [`Method::fit`] takes any backend and groups of rows, and gives the learning curve.
    pub fn fit<T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Regressor, Error> {
        Method::Auto(self.clone()).fit_here(rows, targets, rng)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        require(
            (1..=64).contains(&self.networks),
            "networks",
            "from 1 to 64",
            self.networks as f64,
        )?;
        require(
            self.effort > 0.0 && self.effort <= 1000.0,
            "effort",
            "above 0 and at most 1,000",
            self.effort,
        )
    }

    pub(super) fn train<B: NeuronKernels, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        groups: Option<&[usize]>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error> {
        let (output, targets) = Output::robust(targets);
        let scaling = Scaling::robust(rows, output);
        let (count, width) = (rows.count(), scaling.width());
        let (order, folds) = folds(count, groups, self.networks.max(4), rng);
        let mut examples = arrange(&scaling, rows, &targets, &order);
        let member = |held| Member {
            network: Network::empty(Activation::Silu, width),
            held,
            rng: Pcg64Mcg::from_rng(rng),
        };
        let mut members: Vec<_> = folds.into_iter().take(self.networks).map(member).collect();

        let (mut curve, mut noise, mut best) =
            (Vec::new(), 0.5, None::<(f64, usize, Vec<Member>, Refinement)>);
        for (stage, neurons) in STAGES.into_iter().enumerate() {
            let neurons = neurons.min((count / 4).max(4)).min(if count > MANY_ROWS {
                usize::MAX
            } else {
                64
            });
            let refinement = self.refinement(stage, count, noise);
            let errors = members
                .par_iter_mut()
                .map(|member| member.grow::<B>(neurons, refinement, &examples, device));
            let errors = errors.collect::<Result<Vec<_>, _>>()?;
            let [train, held_out] = [0, 1]
                .map(|at| errors.iter().map(|both| both[at]).sum::<f64>() / errors.len() as f64);
            if !held_out.is_finite() {
                return Err(Error::Diverged { neuron: neurons });
            }
            curve.push(Point {
                neurons: neurons * members.len(),
                train_rmse: output.scale * train.sqrt(),
                held_out_rmse: Some(output.scale * held_out.sqrt()),
            });
            noise = noise.min(held_out);
            match &best {
                // Averaging and more rows both favour the freer of two networks that do about as well.
                Some((least, ..)) if held_out > least * 1.01 => {}
                _ => {
                    best = Some((
                        held_out.min(best.as_ref().map_or(f64::MAX, |it| it.0)),
                        stage,
                        members.clone(),
                        refinement,
                    ))
                }
            }
            if best.as_ref().is_some_and(|best| stage >= best.1 + PATIENCE) {
                break;
            }
        }
        let (_, _, mut members, last) = best.expect("there is a stage");
        let bumps = local::neurons(&members, &mut examples, width, rng);
        // All rows, and the average, bear a lighter penalty.
        let refinement = Refinement {
            steps: 2 * last.steps,
            decay: 0.6 * last.decay,
            sparsity: 0.6 * last.sparsity,
            ..last
        };
        members.par_iter_mut().for_each(|member| {
            refinement.run(&mut member.network, &examples, 0..0, &mut member.rng)
        });
        Ok(Fit {
            regressor: Regressor {
                network: Network { bumps, ..average(&members, &examples) },
                scaling,
            },
            curve,
        })
    }

    /// The penalty is that of a Gaussian prior under the `noise` left so far, and the prior widens
    /// from stage to stage.
    fn refinement(&self, stage: usize, rows: usize, noise: f64) -> Refinement {
        let batch = if rows > MANY_ROWS { 256 } else { 128 };
        let visits = (3000.0 * (rows.max(200) as f64).sqrt()).max(1.5 * rows as f64);
        let penalty = 20.0 * 0.4_f32.powi(stage as i32) * (noise.max(1e-6) / rows as f64) as f32;
        Refinement {
            steps: (self.effort * visits / batch as f64) as usize + 1,
            batch,
            rate: 0.025,
            decay: penalty,
            sparsity: 0.5 * penalty,
        }
    }
}
