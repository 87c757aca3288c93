//! The growth loop: find a neuron, let it join, and perhaps refine all weights.

use ncnn_kernels::linalg::dot;
use ncnn_kernels::neurons::Loss;
use ncnn_kernels::{NeuronOps, to_vec};
use rand::Rng;

use super::adam::Adam;
use super::examples::Examples;
use super::joint::Refinement;
use super::refit::Ridge;
use super::sample::{Moments, Sample, Scores};
use crate::regressor::Network;
use crate::schedule::Schedule;
use crate::{ConvexConfig, Error, Search, Step};

const JOINT_RATE: f32 = 0.05;

/// A way for a neuron `g` to join the network `f`, as `keep f + weight g`.
#[derive(Clone, Copy)]
struct Move {
    keep: f32,
    weight: f32,
    /// The change in the mean squared error.
    change: f32,
}

impl Move {
    /// How `step` lets a `neuron` join. `share` is the weight that the schedule gives it.
    fn new(step: Step, share: f32, neuron: Moments, scores: &Scores) -> Self {
        // The mean product of the step's direction with the residual, and with itself. The
        // direction is `g − f`, or `g`, or `g` less its mean.
        let (correlation, square) = match step {
            Step::Schedule | Step::Convex => (
                neuron.with_residual - scores.residual_with_fitted,
                neuron.square - 2.0 * neuron.with_fitted + scores.fitted_square,
            ),
            Step::Free => (neuron.with_residual, neuron.square),
            Step::Refit => (
                neuron.with_residual - neuron.with_fitted * scores.residual_with_fitted,
                neuron.square - neuron.with_fitted * neuron.with_fitted,
            ),
        };
        let weight = match step {
            Step::Schedule => share,
            _ if square > 1e-6 * neuron.square.max(1e-12) => correlation / square,
            _ => 0.0,
        };
        let keep = if matches!(step, Step::Schedule | Step::Convex) { 1.0 - weight } else { 1.0 };
        Self { keep, weight, change: weight * (weight * square - 2.0 * correlation) }
    }
}

/// Neurons to choose among.
struct Candidates {
    /// `[neurons, width]`.
    weights: Vec<f32>,
    scores: Scores,
}

/// A neuron, and how it would join.
struct Choice {
    weights: Vec<f32>,
    joining: Move,
}

pub(super) struct Growth<'a, B: NeuronOps> {
    config: &'a ConvexConfig,
    pub(super) network: Network,
    training: Sample<B>,
    /// Rows whose error is only recorded.
    watched: Option<Sample<B>>,
    ridge: Ridge,
    /// They are scored by the pass in which the neuron before them joins.
    next_candidates: Option<Candidates>,
}

impl<'a, B: NeuronOps> Growth<'a, B> {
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
            training: Sample::new(features, targets, &network, device),
            watched: None,
            network,
            ridge: Ridge::default(),
            next_candidates: None,
        }
    }

    /// Follows the error on these rows too.
    pub(super) fn watch(&mut self, features: Vec<f32>, targets: Vec<f32>, device: &B::Device) {
        self.watched = Some(Sample::new(features, targets, &self.network, device));
    }

    pub(super) fn training_rmse(&self) -> f64 {
        let squared = match &self.next_candidates {
            Some(candidates) => candidates.scores.residual_square,
            None => self.training.mean_squared_error(),
        };
        f64::from(squared).sqrt()
    }

    pub(super) fn watched_rmse(&self) -> Option<f64> {
        self.watched.as_ref().map(|watched| f64::from(watched.mean_squared_error()).sqrt())
    }

    pub(super) fn add_neuron(&mut self, rng: &mut impl Rng) -> Result<(), Error> {
        let Choice { weights, joining } = self.search(rng)?;
        self.network.mix.iter_mut().for_each(|old| *old *= joining.keep);
        self.network.mix.push(joining.weight);
        self.network.weights.extend(&weights);
        if self.config.step == Step::Refit {
            self.refit();
            return Ok(());
        }
        let next = self.draw(rng);
        let scores = self.training.advance(&weights, joining.keep, joining.weight, &next);
        self.next_candidates = Some(Candidates { weights: next, scores });
        if let Some(watched) = &mut self.watched {
            watched.fitted =
                watched.fitted.clone() * joining.keep + watched.values(&weights, joining.weight);
        }
        Ok(())
    }

    /// Finds the next neuron.
    fn search(&mut self, rng: &mut impl Rng) -> Result<Choice, Error> {
        let candidates = match self.next_candidates.take() {
            Some(candidates) => candidates,
            None => self.score(self.draw(rng)),
        };
        let drawn = self.choose(&candidates)?;
        let finalists = match self.config.search {
            Search::Random => return Ok(drawn),
            // Training may not help, but Algorithm 1 keeps its neuron either way.
            Search::Backprop => self.descend(&drawn, Loss::Absolute),
            Search::Refined => [self.descend(&drawn, Loss::Squared), drawn.weights].concat(),
        };
        let finalists = self.score(finalists);
        self.choose(&finalists)
    }

    /// The weights of random neurons.
    fn draw(&self, rng: &mut impl Rng) -> Vec<f32> {
        let count = if self.config.search == Search::Backprop { 1 } else { self.config.trials };
        let mut weights = Vec::new();
        for _ in 0..count {
            self.network.activation.draw(self.network.width(), rng, &mut weights);
        }
        weights
    }

    /// A refit has a free bias, so there a constant 1 stands in for the fitted values.
    fn score(&mut self, weights: Vec<f32>) -> Candidates {
        let sample = &mut self.training;
        let scores = if self.config.step == Step::Refit {
            let residual = sample.residual();
            Scores {
                residual_square: sample.mean_squared_error(),
                residual_with_fitted: mean(&to_vec(residual.clone())) as f32,
                fitted_square: 1.0,
                candidates: sample.moments(&weights, residual, sample.targets.ones_like()),
            }
        } else {
            // A neuron that joins with no weight leaves the fitted values as they are.
            sample.advance(&weights[..self.network.width()], 1.0, 0.0, &weights)
        };
        Candidates { weights, scores }
    }

    /// The candidate that lowers the error most.
    fn choose(&self, Candidates { weights, scores }: &Candidates) -> Result<Choice, Error> {
        let share = Schedule::new(self.config.p)?.share(self.network.mix.len()) as f32;
        let moves = scores
            .candidates
            .iter()
            .map(|&neuron| Move::new(self.config.step, share, neuron, scores));
        let (weights, joining) = weights
            .chunks(self.network.width())
            .zip(moves)
            .min_by(|(_, one), (_, other)| one.change.total_cmp(&other.change))
            .expect("there is a candidate");
        Ok(Choice { weights: weights.to_vec(), joining })
    }

    /// A neuron's weights after it is trained for its place in the network, with the rest frozen.
    fn descend(&self, start: &Choice, loss: Loss) -> Vec<f32> {
        let sample = &self.training;
        let activation = self.network.activation;
        let width = self.network.width();
        let rate = self.config.learning_rate as f32;
        let Move { keep, weight, .. } = start.joining;
        let mut weights = start.weights.clone();

        let mut wanted = sample.targets.clone() - sample.fitted.clone() * keep;
        if self.config.step == Step::Refit {
            // The bias will take the neuron's mean.
            wanted = wanted + mean(&to_vec(sample.values(&weights, weight))) as f32;
        }
        let mut adam = Adam::new(width);
        for _ in 0..self.config.search_steps {
            let gradient = B::neuron_gradient(
                activation.unit(),
                sample.upload(&weights, width),
                sample.features.clone(),
                wanted.clone(),
                weight,
                loss,
            );
            activation.descend(&mut adam, &mut weights, &mut to_vec(gradient), width, rate);
        }
        weights
    }

    /// Refines all weights, and keeps the result if it lowers the training error.
    pub(super) fn refine(&mut self, examples: &Examples, rng: &mut impl Rng) {
        let before = self.network.clone();
        let error_before = self.training.mean_squared_error();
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
        self.training.evaluate(&self.network);
        if self.training.mean_squared_error() < error_before {
            self.ridge = Ridge::default();
            self.next_candidates = None;
            self.evaluate_watched();
        } else {
            self.network = before;
            self.training.evaluate(&self.network);
        }
    }

    fn evaluate_watched(&mut self) {
        if let Some(watched) = &mut self.watched {
            watched.evaluate(&self.network);
        }
    }

    /// Fits all output weights and the bias again.
    fn refit(&mut self) {
        let width = self.network.width();
        let targets = to_vec(self.training.targets.clone());
        for neuron in self.ridge.means.len()..self.network.mix.len() - 1 {
            self.extend_ridge(neuron, &targets);
        }
        let mix = self.ridge.solve();
        let mean_output: f64 =
            mix.iter().zip(&self.ridge.means).map(|(mix, mean)| mix * mean).sum();
        let linear = &mut self.network.weights[..width];
        linear.fill(0.0);
        linear[width - 1] = (mean(&targets) - mean_output) as f32;
        self.network.mix =
            [1.0].into_iter().chain(mix.iter().map(|&weight| weight as f32)).collect();
        self.training.evaluate(&self.network);
        self.evaluate_watched();
    }

    /// Adds a neuron to the ridge regression, which has all those before it.
    fn extend_ridge(&mut self, neuron: usize, targets: &[f32]) {
        let sample = &self.training;
        let width = self.network.width();
        let weights = &self.network.weights[width..][..(neuron + 1) * width];
        let mut centred = to_vec(sample.values(&weights[neuron * width..], 1.0));
        let own_mean = mean(&centred);
        centred.iter_mut().for_each(|value| *value -= own_mean as f32);
        // What rounding leaves of the mean would pass as covariance.
        let leftover = mean(&centred);

        let upload = || sample.upload(&centred, centred.len());
        let covariances = sample
            .moments(weights, upload(), upload())
            .iter()
            .zip(self.ridge.means.iter().chain([&own_mean]))
            .map(|(moments, mean)| f64::from(moments.with_residual) - leftover * mean)
            .collect();
        let with_target =
            f64::from(dot(&centred, targets)) / targets.len() as f64 - leftover * mean(targets);
        self.ridge.push(covariances, own_mean, with_target, self.config.ridge);
    }
}

fn mean(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64
}
