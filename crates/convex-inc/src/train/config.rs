//! The settings of the growth loop.

use serde::{Deserialize, Serialize};

use crate::Activation;

/// How the next neuron is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Search {
    /// The best of `trials` random neurons: the paper's Algorithm 2.
    #[default]
    Random,
    /// One random neuron, trained on the absolute error: the paper's Algorithm 1.
    Backprop,
    /// The best of `trials`, then trained on the squared error.
    Refined,
}

/// How a new neuron `g` joins the network `f`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// `(1 − s) f + s g` with the paper's `s = (p + 1) / (n + p)`.
    #[default]
    Schedule,
    /// The same with the best `s`, which as in CI-ELM may leave [0, 1].
    Convex,
    /// `f + s g` with the best `s`: I-ELM, or EI-ELM with several trials.
    Free,
    /// All output weights and a bias are fitted again, by ridge regression.
    Refit,
}

/// The growth loop. The defaults are the paper's. Inputs are scaled to [−1, 1] and targets to
/// [0, 1], by the training rows' ranges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConvexConfig {
    /// The most neurons.
    pub neurons: usize,
    /// The kind of neuron.
    pub activation: Activation,
    /// How each is found.
    pub search: Search,
    /// Random neurons to choose among.
    pub trials: usize,
    /// How each joins the network.
    pub step: Step,
    /// The schedule's parameter, above −1.
    pub p: f64,
    /// Growth stops once the training RMSE of the scaled target is this low.
    pub epsilon: f64,
    /// Full-batch Adam steps for a neuron that is trained.
    pub search_steps: usize,
    /// Their learning rate.
    pub learning_rate: f64,
    /// [`Step::Refit`]'s weight on the squared output weights, beside the mean squared error.
    pub ridge: f64,
    /// Mini-batch Adam steps on all weights after each new neuron. They are kept if they lower the
    /// training error.
    pub joint_steps: usize,
}

impl Default for ConvexConfig {
    fn default() -> Self {
        Self {
            neurons: 1000,
            activation: Activation::Sigmoid,
            search: Search::Random,
            trials: 10,
            step: Step::Schedule,
            p: 0.0,
            epsilon: 1e-3,
            search_steps: 100,
            learning_rate: 0.05,
            ridge: 1e-6,
            joint_steps: 0,
        }
    }
}

impl ConvexConfig {
    /// The paper's settings, with at most this many neurons.
    pub fn new(neurons: usize) -> Self {
        Self { neurons, ..Self::default() }
    }

    /// Sets `p`.
    pub fn with_p(self, p: f64) -> Self {
        Self { p, ..self }
    }

    /// Sets the search.
    pub fn with_search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Sets the step.
    pub fn with_step(self, step: Step) -> Self {
        Self { step, ..self }
    }
}
