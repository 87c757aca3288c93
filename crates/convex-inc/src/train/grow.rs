//! The growth loop: find a neuron, let it join, and perhaps refine all weights.

use burn::Tensor;
use ncnn_kernels::linalg::dot;
use ncnn_kernels::neurons::{Loss, NeuronKernels, Unit};
use ncnn_kernels::{to_tensor, to_vec, vector_loop};
use rand::Rng;

use super::adam::Adam;
use super::joint::{Examples, Refinement};
use super::refit::Ridge;
use super::{ConvexConfig, Extras, Fit, Point, Search, Step, transposed};
use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::schedule::Schedule;
use crate::{Activation, Error, Regressor, Rows, Value};

/// Rows on the device, and what the network gives and misses on them.
struct Sample<B: NeuronKernels> {
    features: Tensor<B, 2>,
    targets: Vec<f32>,
    fitted: Vec<f32>,
    residual: Vec<f32>,
}

impl<B: NeuronKernels> Sample<B> {
    fn new(features: Vec<f32>, targets: Vec<f32>, network: &Network, device: &B::Device) -> Self {
        let features = to_tensor(features, [network.width(), targets.len()], device);
        let mut sample = Self { features, fitted: targets.clone(), residual: targets.clone(), targets };
        sample.evaluate(network);
        sample
    }

    fn upload(&self, values: &[f32], columns: usize) -> Tensor<B, 2> {
        to_tensor(values.to_vec(), [values.len() / columns, columns], &self.features.device())
    }

    fn mix(&self, unit: Unit, weights: &[f32], mix: &[f32]) -> Vec<f32> {
        let weights = self.upload(weights, weights.len() / mix.len());
        to_vec(B::neuron_mix(unit, weights, self.features.clone(), self.upload(mix, mix.len())))
    }

    /// Each neuron's `[g g, g first, g second]`, as means.
    fn moments(&self, activation: Activation, weights: &[f32], with: [&[f32]; 2]) -> Vec<[f32; 3]> {
        let with = with.map(|values| self.upload(values, values.len()));
        let weights = self.upload(weights, self.features.dims()[0]);
        to_vec(B::neuron_moments(activation.unit(), weights, self.features.clone(), with)).as_chunks().0.to_vec()
    }

    /// `fitted = keep * fitted + added`.
    fn advance(&mut self, keep: f32, added: &[f32]) {
        vector_loop!(added.len(), |lanes| {
            let fitted = lanes.load(&self.fitted) * keep + lanes.load(added);
            fitted.store_at(lanes, &mut self.fitted);
            (lanes.load(&self.targets) - fitted).store_at(lanes, &mut self.residual);
        });
    }

    fn evaluate(&mut self, network: &Network) {
        let (linear, weights) = network.weights.split_at(network.width());
        self.advance(0.0, &self.mix(Unit::Identity, linear, &network.mix[..1]));
        if !weights.is_empty() {
            self.advance(1.0, &self.mix(network.activation.unit(), weights, &network.mix[1..]));
        }
    }

    fn mean(&self, left: &[f32], right: &[f32]) -> f32 {
        dot(left, right) / self.targets.len() as f32
    }

    fn rmse(&self) -> f64 {
        self.mean(&self.residual, &self.residual).sqrt().into()
    }
}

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
}

impl<'a, B: NeuronKernels> Growth<'a, B> {
    /// Goes on from `network`, on `[width, rows]` features.
    pub(super) fn new(config: &'a ConvexConfig, network: Network, features: Vec<f32>, targets: Vec<f32>, device: &B::Device) -> Self {
        Self { config, samples: vec![Sample::new(features, targets, &network, device)], network, ridge: Ridge::default() }
    }

    /// The best of the candidates, and how it would join.
    fn choose(&self, candidates: &[f32]) -> Result<(Vec<f32>, Move), Error> {
        let (sample, step) = (&self.samples[0], self.config.step);
        let share = Schedule::new(self.config.p)?.share(self.network.mix.len()) as f32;
        let ones = if step == Step::Refit { vec![1.0; sample.fitted.len()] } else { Vec::new() };
        let second = if step == Step::Refit { &ones } else { &sample.fitted };
        let (ff, fr) = (sample.mean(second, second), sample.mean(second, &sample.residual));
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
            let keep = if matches!(step, Step::Schedule | Step::Convex) { 1.0 - weight } else { 1.0 };
            Move { keep, weight, change: weight * (weight * square - 2.0 * along) }
        };
        let moves = sample.moments(self.network.activation, candidates, [&sample.residual, second]).into_iter().map(judge);
        let best = candidates.chunks(self.network.width()).zip(moves).min_by(|a, b| a.1.change.total_cmp(&b.1.change));
        Ok(best.map(|(weights, best)| (weights.to_vec(), best)).expect("there is a candidate"))
    }

    /// Trains one neuron, with the rest frozen, for the place that `joining` gives it.
    fn descend(&self, weights: &mut [f32], joining: Move, loss: Loss) {
        let (sample, activation, width) = (&self.samples[0], self.network.activation, weights.len());
        let mut wanted: Vec<_> = sample.targets.iter().zip(&sample.fitted).map(|(y, f)| y - joining.keep * f).collect();
        if self.config.step == Step::Refit {
            // The bias will take the neuron's mean.
            let mean = joining.weight * sample.moments(activation, weights, [&vec![1.0; wanted.len()][..]; 2])[0][1];
            wanted.iter_mut().for_each(|value| *value += mean);
        }
        let (wanted, mut adam) = (sample.upload(&wanted, wanted.len()), Adam::new(width));
        for _ in 0..self.config.search_steps {
            let own = sample.upload(weights, width);
            let gradient = B::neuron_gradient(activation.unit(), own, sample.features.clone(), wanted.clone(), joining.weight, loss);
            activation.descend(&mut adam, weights, &mut to_vec(gradient), width, self.config.learning_rate as f32);
        }
    }

    pub(super) fn add_neuron(&mut self, rng: &mut impl Rng) -> Result<(), Error> {
        let (ConvexConfig { search, trials, step, .. }, activation) = (*self.config, self.network.activation);
        let mut candidates = Vec::new();
        for _ in 0..if search == Search::Backprop { 1 } else { trials } {
            activation.draw(self.network.width(), rng, &mut candidates);
        }
        let (mut weights, mut joining) = self.choose(&candidates)?;
        if search != Search::Random {
            // Refining may not help; Algorithm 1 keeps its neuron either way.
            let fallback = if search == Search::Refined { weights.clone() } else { Vec::new() };
            self.descend(&mut weights, joining, if search == Search::Refined { Loss::Squared } else { Loss::Absolute });
            (weights, joining) = self.choose(&[weights, fallback].concat())?;
        }
        self.network.mix.iter_mut().for_each(|old| *old *= joining.keep);
        self.network.mix.push(joining.weight);
        self.network.weights.extend(&weights);
        if step == Step::Refit {
            self.refit();
        } else {
            for sample in &mut self.samples {
                sample.advance(joining.keep, &sample.mix(activation.unit(), &weights, &[joining.weight]));
            }
        }
        Ok(())
    }

    fn refit(&mut self) {
        let (sample, width, activation) = (&self.samples[0], self.network.width(), self.network.activation);
        let average = |values: &[f32]| values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
        let (linear, weights) = self.network.weights.split_at_mut(width);
        for known in self.ridge.means.len()..weights.len() / width {
            let mut values = sample.mix(activation.unit(), &weights[known * width..][..width], &[1.0]);
            let mean = average(&values);
            values.iter_mut().for_each(|value| *value -= mean as f32);
            // What rounding leaves of the mean would pass as covariance.
            let (left, means) = (average(&values), self.ridge.means.iter().chain([&mean]));
            let moments = sample.moments(activation, &weights[..(known + 1) * width], [&values, &values]);
            let row = moments.iter().zip(means).map(|(moments, mean)| f64::from(moments[1]) - left * mean).collect();
            let with_target = f64::from(sample.mean(&values, &sample.targets)) - left * average(&sample.targets);
            self.ridge.push(row, mean, with_target, self.config.ridge);
        }
        let mix = self.ridge.solve();
        linear.fill(0.0);
        linear[width - 1] = (average(&sample.targets) - mix.iter().zip(&self.ridge.means).map(|(mix, mean)| mix * mean).sum::<f64>()) as f32;
        self.network.mix = [1.0].into_iter().chain(mix.iter().map(|&weight| weight as f32)).collect();
        self.samples.iter_mut().for_each(|sample| sample.evaluate(&self.network));
    }
}

pub(super) fn train<B: NeuronKernels, T: Value>(config: &ConvexConfig, rows: Rows<T>, targets: &[f64], extras: Extras<T>, rng: &mut impl Rng, device: &B::Device) -> Result<Fit, Error> {
    let radial = config.activation == Activation::Gaussian;
    let scaling = if extras.scaled { Scaling::identity(rows.columns(), radial) } else { Scaling::by_range(rows, targets, radial) };
    let (features, scaled) = (scaling.features(rows.values()), scaling.output.scaled(targets));
    let examples = (config.joint_steps > 0).then(|| Examples::shuffled(&transposed(&features, rows.count()), &scaled, rng));
    let network = Network::empty(config.activation, scaling.width());
    let mut growth = Growth::<B>::new(config, network, features, scaled, device);
    if let Some((rows, targets)) = extras.watched {
        growth.samples.push(Sample::new(scaling.features(rows.values()), scaling.output.scaled(targets), &growth.network, device));
    }
    let mut curve = Vec::new();
    for neurons in 1..=config.neurons {
        growth.add_neuron(rng)?;
        if let Some(examples) = &examples {
            Refinement::plain(config.joint_steps).run(&mut growth.network, examples, 0..0, rng);
            growth.samples.iter_mut().for_each(|sample| sample.evaluate(&growth.network));
            growth.ridge = Ridge::default();
        }
        let (error, scale) = (growth.samples[0].rmse(), scaling.output.scale);
        if !error.is_finite() {
            return Err(Error::Diverged { neuron: neurons });
        }
        curve.push(Point { neurons, train_rmse: scale * error, held_out_rmse: growth.samples.get(1).map(|watched| scale * watched.rmse()) });
        if error <= config.epsilon {
            break;
        }
    }
    Ok(Fit { regressor: Regressor { scaling, network: growth.network }, curve })
}

impl Network {
    pub(super) fn empty(activation: Activation, width: usize) -> Self {
        Self { activation, weights: vec![0.0; width], mix: vec![1.0] }
    }
}
