//! The paper's method: the growth loop on all rows, with the settings that the user gives.

use ncnn_kernels::NeuronOps;
use rand::Rng;

use super::examples::{Examples, transposed};
use super::grow::Growth;
use super::trainer::{Trainer, fit_on_cpu};
use crate::error::require;
use crate::regressor::Network;
use crate::scaling::Scaling;
use crate::schedule::Schedule;
use crate::{Activation, ConvexConfig, Error, Extras, Fit, Point, Regressor, Rows, Step, Value};

impl ConvexConfig {
    /// Fits on the CPU. [`Method::fit`](crate::Method::fit) takes any backend, and gives the learning curve.
    pub fn fit<T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        rng: &mut impl Rng,
    ) -> Result<Regressor, Error> {
        fit_on_cpu(self, rows, targets, rng)
    }
}

impl Trainer for ConvexConfig {
    const VERSION: u32 = 1;

    fn name(&self) -> &'static str {
        "convex"
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn is_parallel(&self) -> bool {
        false
    }

    fn has_curve_by_neuron(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), Error> {
        Schedule::new(self.p)?;
        for (name, count) in [
            ("neurons", self.neurons),
            ("trials", self.trials),
            ("search_steps", self.search_steps),
        ] {
            require((1..=1_000_000).contains(&count), name, "from 1 to 1,000,000", count as f64)?;
        }
        let fits = self.step != Step::Refit || self.neurons <= 10_000;
        require(fits, "neurons", "at most 10,000 with `step = \"refit\"`", self.neurons as f64)?;
        require(
            self.joint_steps <= 1_000_000,
            "joint_steps",
            "at most 1,000,000",
            self.joint_steps as f64,
        )?;
        require(
            (0.0..f64::INFINITY).contains(&self.epsilon),
            "epsilon",
            "at least 0",
            self.epsilon,
        )?;
        for (name, value) in [("learning_rate", self.learning_rate), ("ridge", self.ridge)] {
            require(value > 0.0 && value.is_finite(), name, "above 0", value)?;
        }
        Ok(())
    }

    fn train<B: NeuronOps, T: Value>(
        &self,
        rows: Rows<T>,
        targets: &[f64],
        extras: Extras<T>,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Fit, Error> {
        let radial = self.activation == Activation::Gaussian;
        let scaling = if extras.scaled {
            Scaling::identity(rows.columns(), radial)
        } else {
            Scaling::by_range(rows, targets, radial)
        };
        let features = scaling.features(rows.values());
        let targets = scaling.output.scaled(targets);
        let examples = (self.joint_steps > 0)
            .then(|| Examples::shuffled(&transposed(&features, rows.count()), &targets, rng));
        let network = Network::empty(self.activation, scaling.width());
        let mut growth = Growth::<B>::new(self, network, features, targets, device);
        if let Some((rows, targets)) = extras.watched {
            growth.watch(scaling.features(rows.values()), scaling.output.scaled(targets), device);
        }

        let scale = scaling.output.scale;
        let mut curve = Vec::new();
        for neurons in 1..=self.neurons {
            growth.add_neuron(rng)?;
            if let Some(examples) = &examples {
                growth.refine(examples, rng);
            }
            let rmse = growth.training_rmse();
            if !rmse.is_finite() {
                return Err(Error::Diverged { neuron: neurons });
            }
            curve.push(Point {
                neurons,
                train_rmse: scale * rmse,
                held_out_rmse: growth.watched_rmse().map(|rmse| scale * rmse),
            });
            if rmse <= self.epsilon {
                break;
            }
        }
        Ok(Fit { regressor: Regressor { scaling, network: growth.network }, curve })
    }
}
