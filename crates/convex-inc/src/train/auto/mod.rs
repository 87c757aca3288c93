//! The recipe that needs no tuning.

mod folds;
mod local;
mod member;

use ncnn_kernels::NeuronOps;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::examples::Examples;
use super::joint::Refinement;
use super::trainer::{Trainer, fit_on_cpu};
use crate::error::require;
use crate::regressor::Network;
use crate::scaling::{Output, Scaling};
use crate::{Activation, Error, Extras, Fit, Point, Regressor, Rows, Value};
use folds::{Folds, arrange};
use member::{Errors, Member, average};

/// Each network's neurons at each stage. Below `MANY_ROWS` they stop at 64.
const STAGES: [usize; 7] = [8, 12, 18, 27, 40, 64, 128];
const MANY_ROWS: usize = 50_000;
/// Growth ends after this many stages that do not help.
const PATIENCE: usize = 2;
/// A stage helps if its held-out error is at most this many times the least so far. Averaging and
/// more rows both favour the freer of two networks that do about as well.
const TOLERANCE: f64 = 1.01;
/// The variance of the standardised target that is taken for noise before the first stage.
const FIRST_NOISE: f64 = 0.5;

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
    /// Fits on the CPU. [`Method::fit`](crate::Method::fit) takes any backend and groups of rows, and gives the learning curve.
    pub fn fit<T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Regressor, Error> {
        fit_on_cpu(self, rows, targets, rng)
    }

    /// Takes the `members` through the stages while that helps. `scale` brings the curve's errors
    /// to the target's units.
    fn grow_in_stages<B: NeuronOps>(
        &self,
        mut members: Vec<Member>,
        examples: &Examples,
        scale: f64,
        device: &B::Device,
    ) -> Result<(BestStage, Vec<Point>), Error> {
        let rows = examples.targets.len();
        let mut curve = Vec::new();
        let mut noise = FIRST_NOISE;
        let mut best: Option<BestStage> = None;
        for (stage, neurons) in STAGES.into_iter().enumerate() {
            let neurons = neurons.min(most_neurons(rows));
            let refinement = self.refinement(stage, rows, noise);
            let errors: Vec<Errors> = members
                .par_iter_mut()
                .map(|member| member.grow::<B>(neurons, refinement, examples, device))
                .collect::<Result<_, _>>()?;
            let Errors { train, held_out } = Errors::mean(&errors);
            if !held_out.is_finite() {
                return Err(Error::Diverged { neuron: neurons });
            }
            curve.push(Point {
                neurons: neurons * members.len(),
                train_rmse: scale * train.sqrt(),
                held_out_rmse: Some(scale * held_out.sqrt()),
            });
            noise = noise.min(held_out);

            let least_error = best.as_ref().map_or(f64::INFINITY, |best| best.least_error);
            if held_out <= least_error * TOLERANCE {
                let least_error = least_error.min(held_out);
                best = Some(BestStage { least_error, stage, members: members.clone(), refinement });
            }
            if best.as_ref().is_some_and(|best| stage >= best.stage + PATIENCE) {
                break;
            }
        }
        Ok((best.expect("the first stage has none to beat"), curve))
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

impl Trainer for AutoConfig {
    const VERSION: u32 = 1;

    fn name(&self) -> &'static str {
        "auto"
    }

    fn uses_device(&self) -> bool {
        false
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn has_curve_by_neuron(&self) -> bool {
        false
    }

    fn check(&self) -> Result<(), Error> {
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

    fn train<B: NeuronOps, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        extras: Extras<T>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error> {
        let (output, targets) = Output::robust(targets);
        let scaling = Scaling::robust(rows, output);
        let width = scaling.width();
        let folds = Folds::draw(rows.count(), extras.groups, self.networks.max(4), rng);
        let mut examples = arrange(&scaling, rows, &targets, &folds.order);
        let member = |held| Member {
            network: Network::empty(Activation::Silu, width),
            held,
            rng: Pcg64Mcg::from_rng(rng),
        };
        let members = folds.ranges.into_iter().take(self.networks).map(member).collect();

        let (best, curve) = self.grow_in_stages::<B>(members, &examples, output.scale, device)?;
        let bumps = local::neurons(&best.members, &mut examples, width, rng);
        let members = best.refine_on_all_rows(&examples);
        let network = Network { bumps, ..average(&members, &examples) };
        Ok(Fit { regressor: Regressor { network, scaling }, curve })
    }
}

/// The last stage that helped.
struct BestStage {
    /// The least held-out error of this stage and those before it.
    least_error: f64,
    stage: usize,
    members: Vec<Member>,
    refinement: Refinement,
}

impl BestStage {
    fn refine_on_all_rows(mut self, examples: &Examples) -> Vec<Member> {
        // All rows, and the average, bear a lighter penalty.
        let refinement = Refinement {
            steps: 2 * self.refinement.steps,
            decay: 0.6 * self.refinement.decay,
            sparsity: 0.6 * self.refinement.sparsity,
            ..self.refinement
        };
        self.members.par_iter_mut().for_each(|member| {
            refinement.run(&mut member.network, examples, 0..0, &mut member.rng)
        });
        self.members
    }
}

/// The most neurons in one network.
fn most_neurons(rows: usize) -> usize {
    let by_rows = (rows / 4).max(4);
    if rows > MANY_ROWS { by_rows } else { by_rows.min(64) }
}
