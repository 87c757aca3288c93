//! The growth loop: find a neuron, let it join, and perhaps refine all weights.

use ncnn_kernels::linalg::dot;
use ncnn_kernels::neurons::{Loss, NeuronKernels};
use ncnn_kernels::to_vec;
use rand::Rng;

use super::adam::Adam;
use super::joint::{Examples, Refinement};
use super::refit::Ridge;
use super::sample::{Moments, Sample};
use super::{ConvexConfig, Extras, Fit, Point, Search, Step, transposed};
use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::schedule::Schedule;
use crate::{Activation, Error, Regressor, Rows, Value};

const JOINT_RATE: f32 = 0.05;

/// A way for a neuron `g` to join, `keep f + weight g`, and the change in the mean squared error.
#[derive(Clone, Copy)]
struct Move {
    keep: f32,
    weight: f32,
    change: f32,
}

pub(super) struct Growth<'a, B: NeuronKernels> {
    config: &'a ConvexConfig,
    pub(super) network: Network,
    /// The training rows, and then any that are only watched.
    samples: Vec<Sample<B>>,
    ridge: Ridge,
    /// The next candidates and their moments, which come with the pass in which a neuron joins.
    ahead: Option<(Vec<f32>, Moments)>,
}

impl<'a, B: NeuronKernels> Growth<'a, B> {
    /// Goes on from `network`, on `[width, rows]` features.
    pub(super) fn new(
        config: &'a ConvexConfig,
        network: Network,
        features: Vec<f32>,
        targets: Vec<f32>,
        device: &B::Device,
    ) -> Self {
        Self {
            config,
            samples: vec![Sample::new(features, targets, &network, device)],
            network,
            ridge: Ridge::default(),
            ahead: None,
        }
    }

    fn draw(&self, rng: &mut impl Rng) -> Vec<f32> {
        let mut candidates = Vec::new();
        for _ in 0..if self.config.search == Search::Backprop { 1 } else { self.config.trials } {
            self.network.activation.draw(self.network.width(), rng, &mut candidates);
        }
        candidates
    }

    /// The moments of the residual and of each candidate, as [`Sample::advance`] gives them. A refit
    /// has a free bias, so there a constant 1 stands in for the fitted values.
    fn score(&mut self, candidates: &[f32]) -> Moments {
        let sample = &mut self.samples[0];
        if self.config.step != Step::Refit {
            return sample
                .advance(&[&candidates[..self.network.width()], candidates].concat(), [1.0, 0.0]);
        }
        let (residual, ones) = (sample.residual(), sample.targets.ones_like());
        let own = [sample.mean_squared_error(), average(&to_vec(residual.clone())) as f32, 1.0];
        [vec![own], sample.moments(candidates, [residual, ones])].concat()
    }

    /// The best of the candidates, and how it would join.
    fn choose(&self, candidates: &[f32], moments: &[[f32; 3]]) -> Result<(Vec<f32>, Move), Error> {
        let (step, [_, fr, ff]) = (self.config.step, moments[0]);
        let share = Schedule::new(self.config.p)?.share(self.network.mix.len()) as f32;
        let judge = |[gg, gr, gf]: [f32; 3]| {
            // The step's direction: its product with the residual, and with itself.
            let (along, square) = match step {
                Step::Schedule | Step::Convex => (gr - fr, gg - 2.0 * gf + ff),
                Step::Free => (gr, gg),
                Step::Refit => (gr - gf * fr, gg - gf * gf),
            };
            let weight = match step {
                Step::Schedule => share,
                _ if square > 1e-6 * gg.max(1e-12) => along / square,
                _ => 0.0,
            };
            let keep =
                if matches!(step, Step::Schedule | Step::Convex) { 1.0 - weight } else { 1.0 };
            Move { keep, weight, change: weight * (weight * square - 2.0 * along) }
        };
        let moves = moments[1..].iter().copied().map(judge);
        let best = candidates
            .chunks(self.network.width())
            .zip(moves)
            .min_by(|a, b| a.1.change.total_cmp(&b.1.change));
        Ok(best.map(|(weights, best)| (weights.to_vec(), best)).expect("there is a candidate"))
    }

    /// Trains one neuron, with the rest frozen, for the place that `joining` gives it.
    fn descend(&self, weights: &mut [f32], joining: Move, loss: Loss) {
        let (sample, activation, width) =
            (&self.samples[0], self.network.activation, weights.len());
        let mut wanted = sample.targets.clone() - sample.fitted.clone() * joining.keep;
        if self.config.step == Step::Refit {
            // The bias will take the neuron's mean.
            wanted = wanted + average(&to_vec(sample.values(weights, joining.weight))) as f32;
        }
        let mut adam = Adam::new(width);
        for _ in 0..self.config.search_steps {
            let own = sample.upload(weights, width);
            let gradient = B::neuron_gradient(
                activation.unit(),
                own,
                sample.features.clone(),
                wanted.clone(),
                joining.weight,
                loss,
            );
            activation.descend(
                &mut adam,
                weights,
                &mut to_vec(gradient),
                width,
                self.config.learning_rate as f32,
            );
        }
    }

    pub(super) fn add_neuron(&mut self, rng: &mut impl Rng) -> Result<(), Error> {
        let ConvexConfig { search, step, .. } = *self.config;
        let (candidates, moments) = self.ahead.take().unwrap_or_else(|| {
            let candidates = self.draw(rng);
            let moments = self.score(&candidates);
            (candidates, moments)
        });
        let (mut weights, mut joining) = self.choose(&candidates, &moments)?;
        if search != Search::Random {
            // Refining may not help; Algorithm 1 keeps its neuron either way.
            let fallback = if search == Search::Refined { weights.clone() } else { Vec::new() };
            self.descend(
                &mut weights,
                joining,
                if search == Search::Refined { Loss::Squared } else { Loss::Absolute },
            );
            let finalists = [weights, fallback].concat();
            let moments = self.score(&finalists);
            (weights, joining) = self.choose(&finalists, &moments)?;
        }
        self.network.mix.iter_mut().for_each(|old| *old *= joining.keep);
        self.network.mix.push(joining.weight);
        self.network.weights.extend(&weights);
        if step == Step::Refit {
            self.refit();
            return Ok(());
        }
        let next = self.draw(rng);
        let moments = self.samples[0]
            .advance(&[&weights[..], &next].concat(), [joining.keep, joining.weight]);
        self.ahead = Some((next, moments));
        for watched in &mut self.samples[1..] {
            watched.fitted =
                watched.fitted.clone() * joining.keep + watched.values(&weights, joining.weight);
        }
        Ok(())
    }

    /// Refines all weights, and keeps the result if it lowers the training error.
    fn refine(&mut self, examples: &Examples, rng: &mut impl Rng) {
        let (before, error) = (self.network.clone(), self.samples[0].mean_squared_error());
        // Large output weights that cancel each other, as a refit leaves, bear only small steps.
        let rate = JOINT_RATE / dot(&before.mix, &before.mix).sqrt().max(1.0);
        let refinement = Refinement {
            steps: self.config.joint_steps,
            batch: 128,
            rate,
            decay: 0.0,
            sparsity: 0.0,
        };
        refinement.run(&mut self.network, examples, 0..0, rng);
        self.samples[0].evaluate(&self.network);
        if self.samples[0].mean_squared_error() < error {
            (self.ridge, self.ahead) = Default::default();
            self.samples[1..].iter_mut().for_each(|watched| watched.evaluate(&self.network));
        } else {
            self.network = before;
            self.samples[0].evaluate(&self.network);
        }
    }

    fn refit(&mut self) {
        let (sample, width) = (&self.samples[0], self.network.width());
        let targets = to_vec(sample.targets.clone());
        let (linear, weights) = self.network.weights.split_at_mut(width);
        for known in self.ridge.means.len()..weights.len() / width {
            let mut values = to_vec(sample.values(&weights[known * width..][..width], 1.0));
            let mean = average(&values);
            values.iter_mut().for_each(|value| *value -= mean as f32);
            // What rounding leaves of the mean would pass as covariance.
            let (left, means) = (average(&values), self.ridge.means.iter().chain([&mean]));
            let moments = sample.moments(
                &weights[..(known + 1) * width],
                [(); 2].map(|()| sample.upload(&values, values.len())),
            );
            let row = moments
                .iter()
                .zip(means)
                .map(|(moments, mean)| f64::from(moments[1]) - left * mean)
                .collect();
            let with_target =
                f64::from(dot(&values, &targets)) / targets.len() as f64 - left * average(&targets);
            self.ridge.push(row, mean, with_target, self.config.ridge);
        }
        let mix = self.ridge.solve();
        linear.fill(0.0);
        linear[width - 1] = (average(&targets)
            - mix.iter().zip(&self.ridge.means).map(|(mix, mean)| mix * mean).sum::<f64>())
            as f32;
        self.network.mix =
            [1.0].into_iter().chain(mix.iter().map(|&weight| weight as f32)).collect();
        self.samples.iter_mut().for_each(|sample| sample.evaluate(&self.network));
    }
}

pub(super) fn train<B: NeuronKernels, T: Value>(
    config: &ConvexConfig,
    rows: Rows<T>,
    targets: &[f64],
    extras: Extras<T>,
    rng: &mut impl Rng,
    device: &B::Device,
) -> Result<Fit, Error> {
    let radial = config.activation == Activation::Gaussian;
    let scaling = if extras.scaled {
        Scaling::identity(rows.columns(), radial)
    } else {
        Scaling::by_range(rows, targets, radial)
    };
    let (features, scaled) = (scaling.features(rows.values()), scaling.output.scaled(targets));
    let examples = (config.joint_steps > 0)
        .then(|| Examples::shuffled(&transposed(&features, rows.count()), &scaled, rng));
    let network = Network::empty(config.activation, scaling.width());
    let mut growth = Growth::<B>::new(config, network, features, scaled, device);
    if let Some((rows, targets)) = extras.watched {
        growth.samples.push(Sample::new(
            scaling.features(rows.values()),
            scaling.output.scaled(targets),
            &growth.network,
            device,
        ));
    }
    let mut curve = Vec::new();
    for neurons in 1..=config.neurons {
        growth.add_neuron(rng)?;
        if let Some(examples) = &examples {
            growth.refine(examples, rng);
        }
        let squared = growth
            .ahead
            .as_ref()
            .map_or_else(|| growth.samples[0].mean_squared_error(), |(_, moments)| moments[0][0]);
        let (error, scale) = (f64::from(squared).sqrt(), scaling.output.scale);
        if !error.is_finite() {
            return Err(Error::Diverged { neuron: neurons });
        }
        curve.push(Point {
            neurons,
            train_rmse: scale * error,
            held_out_rmse: growth
                .samples
                .get(1)
                .map(|watched| scale * f64::from(watched.mean_squared_error()).sqrt()),
        });
        if error <= config.epsilon {
            break;
        }
    }
    Ok(Fit { regressor: Regressor { scaling, network: growth.network }, curve })
}

fn average(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}

impl Network {
    pub(super) fn empty(activation: Activation, width: usize) -> Self {
        Self { activation, weights: vec![0.0; width], mix: vec![1.0], bumps: Vec::new() }
    }
}
