//! The recipe that needs no tuning.

use std::collections::HashMap;
use std::ops::Range;

use ncnn_kernels::neurons::NeuronKernels;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grow::Growth;
use super::joint::{Examples, Refinement};
use super::local::{self, Residuals};
use super::{ConvexConfig, Fit, Method, Point, Step, mean_square, transposed};
use crate::bump::Bump;
use crate::error::require;
use crate::regressor::Network;
use crate::scaling::{Output, Scaling};
use crate::{Activation, Error, Regressor, Rows, Value};

/// Rows on which new neurons are chosen, and the most that validate one network.
const SEARCH_ROWS: usize = 1024;
const VALIDATION_ROWS: usize = 10_000;
/// Each network's neurons at each stage. Below `MANY_ROWS` they stop at 64.
const STAGES: [usize; 7] = [8, 12, 18, 27, 40, 64, 128];
const MANY_ROWS: usize = 50_000;
/// Growth ends after this many stages that do not help.
const PATIENCE: usize = 2;
/// A neuron that never moves the standardised target by this much is dropped.
const NEGLIGIBLE: f32 = 2e-3;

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

#[derive(Clone)]
struct Member {
    network: Network,
    held: Range<usize>,
    rng: Pcg64Mcg,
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
        let bumps = local_neurons(&members, &mut examples, width, rng);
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

impl Member {
    /// Grows to this many neurons, and gives the mean squared error on its own rows and on those held out.
    fn grow<B: NeuronKernels>(
        &mut self,
        neurons: usize,
        refinement: Refinement,
        examples: &Examples,
        device: &B::Device,
    ) -> Result<[f64; 2], Error> {
        let (width, count) = (self.network.width(), examples.targets.len());
        let part = |rows: Range<usize>| {
            (
                transposed(&examples.features[rows.start * width..rows.end * width], width),
                &examples.targets[rows],
            )
        };
        let own = [0..self.held.start, self.held.end..count]
            .into_iter()
            .max_by_key(Range::len)
            .expect("there are two");
        let (features, targets) = part(own.start..own.end.min(own.start + SEARCH_ROWS));
        let config = ConvexConfig { step: Step::Free, ..ConvexConfig::default() };
        let mut growth = Growth::<B>::new(
            &config,
            self.network.clone(),
            features.clone(),
            targets.to_vec(),
            device,
        );
        while growth.network.mix.len() <= neurons {
            growth.add_neuron(&mut self.rng)?;
        }
        self.network = growth.network;
        refinement.run(&mut self.network, examples, self.held.clone(), &mut self.rng);
        let [low, high] = examples.limits;
        Ok([(features, targets), part(self.held.clone())].map(|(features, targets)| {
            mean_square(
                self.network
                    .outputs(&features)
                    .into_iter()
                    .zip(targets)
                    .map(|(output, target)| output.clamp(low, high) - target),
            )
        }))
    }
}

/// Grows local neurons on the members' held-out errors, which no fit has flattered, and sets their
/// values as the examples' offsets.
fn local_neurons(
    members: &[Member],
    examples: &mut Examples,
    width: usize,
    rng: &mut impl Rng,
) -> Vec<Bump> {
    let [low, high] = examples.limits;
    let features = |rows: Range<usize>| {
        transposed(&examples.features[rows.start * width..rows.end * width], width)
    };
    let mut errors = Vec::new();
    for Member { network, held, .. } in members {
        let outputs = network.outputs(&features(held.clone()));
        errors.extend(
            outputs
                .iter()
                .zip(&examples.targets[held.clone()])
                .map(|(output, target)| target - output.clamp(low, high)),
        );
    }
    let first = members[0].held.len();
    if first < 50 || errors.len() < 2 * first || width < 2 {
        return Vec::new();
    }
    let part = |rows: Range<usize>| Residuals {
        features: features(rows.clone()),
        values: errors[rows].to_vec(),
    };
    let bumps = local::grow(part(first..errors.len()), part(0..first), part(0..errors.len()), rng);
    let network = Network { bumps, ..Network::empty(Activation::Silu, width) };
    examples.offsets = examples
        .features
        .par_chunks(256 * width)
        .flat_map_iter(|rows| network.outputs(&transposed(rows, width)))
        .collect();
    network.bumps
}

/// A random order of the rows, and a run of it for each fold. No group is in two folds.
fn folds(
    count: usize,
    groups: Option<&[usize]>,
    folds: usize,
    rng: &mut impl Rng,
) -> (Vec<usize>, Vec<Range<usize>>) {
    let mut order = Vec::from_iter(0..count);
    order.shuffle(rng);
    let (mut parts, mut places) = (vec![Vec::new(); folds + 1], HashMap::new());
    for row in order {
        let smallest = (0..folds)
            .min_by_key(|&fold| parts[fold].len())
            .filter(|&fold| parts[fold].len() < VALIDATION_ROWS)
            .unwrap_or(folds);
        parts[groups.map_or(smallest, |groups| *places.entry(groups[row]).or_insert(smallest))]
            .push(row);
    }
    let ranges = parts[..folds]
        .iter()
        .scan(0, |end, part| Some(std::mem::replace(end, *end + part.len())..*end));
    // A fold of every row would leave nothing to train on.
    let ranges = ranges.map(|range| if range.len() == count { 0..0 } else { range }).collect();
    (parts.concat(), ranges)
}

fn arrange<T: Value>(
    scaling: &Scaling,
    rows: Rows<T>,
    targets: &[f32],
    order: &[usize],
) -> Examples {
    let (columns, mut features) = (rows.columns(), vec![0.0; order.len() * scaling.width()]);
    features.par_chunks_mut(256 * scaling.width()).zip(order.par_chunks(256)).for_each(
        |(out, order)| {
            let chosen: Vec<_> = order
                .iter()
                .flat_map(|row| &rows.values()[row * columns..][..columns])
                .copied()
                .collect();
            out.copy_from_slice(&transposed(&scaling.features(&chosen), order.len()));
        },
    );
    let limits = scaling.output.scaled(&scaling.output.limits);
    Examples {
        features,
        targets: order.iter().map(|&row| targets[row]).collect(),
        offsets: vec![0.0; order.len()],
        limits: [limits[0], limits[1]],
    }
}

/// The members' mean as one network. A neuron that the penalty has flattened becomes part of the bias.
fn average(members: &[Member], examples: &Examples) -> Network {
    let (width, share) = (members[0].network.width(), (members.len() as f32).recip());
    let reach = examples.features.chunks(width).fold(vec![0.0_f32; width], |mut reach, row| {
        reach.iter_mut().zip(row).for_each(|(reach, value)| *reach = reach.max(value.abs()));
        reach
    });
    let mut mean = Network::empty(Activation::Silu, width);
    for Member { network, .. } in members {
        let (linear, weights) = network.weights.split_at(width);
        mean.weights
            .iter_mut()
            .zip(linear)
            .for_each(|(sum, weight)| *sum += share * network.mix[0] * weight);
        for (weights, mix) in weights.chunks(width).zip(&network.mix[1..]) {
            let swing: f32 = weights[..width - 1]
                .iter()
                .zip(&reach)
                .map(|(weight, reach)| weight.abs() * reach)
                .sum();
            if (mix * swing).abs() < NEGLIGIBLE {
                let bias = weights[width - 1];
                mean.weights[width - 1] += share * mix * bias / (1.0 + (-bias).exp());
            } else {
                mean.weights.extend(weights);
                mean.mix.push(share * mix);
            }
        }
    }
    mean
}
