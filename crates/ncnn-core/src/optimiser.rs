//! AdamW on the fused update.

use burn::Tensor;
use burn::backend::Autodiff;
use burn::backend::autodiff::grads::Gradients;
use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::TensorPrimitive;
use burn::tensor::backend::Backend;
use ncnn_kernels::adam::AdamStep;
use ncnn_kernels::{AdamOps, Moments};

/// AdamW for a module whose parameters are matrices. It gives what burn's own does with an epsilon
/// of 1e-8, in one pass over the weights that a CPU makes in place.
#[derive(Debug)]
pub struct AdamW<B: Backend> {
    /// For each parameter, in the module's order.
    pub(crate) moments: Vec<Moments<B>>,
    pub(crate) steps: usize,
}

impl<B: AdamOps> AdamW<B> {
    /// The state before the first step, for parameters like these, in the module's order.
    pub fn new(parameters: &[Tensor<B, 2>]) -> Self {
        Self { moments: parameters.iter().map(Moments::zeros_like).collect(), steps: 0 }
    }

    /// Steps taken.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The module after one step. A parameter that has no gradient stays as it is.
    pub fn step<M: Module<Autodiff<B>>>(
        &mut self,
        module: M,
        gradients: Gradients,
        learning_rate: f64,
        weight_decay: f64,
    ) -> M {
        self.steps += 1;
        let mut update = Update {
            before: std::mem::take(&mut self.moments).into_iter(),
            after: &mut self.moments,
            gradients,
            step: AdamStep::adamw(self.steps, learning_rate, weight_decay),
        };
        module.map(&mut update)
    }
}

struct Update<'a, B: Backend> {
    before: std::vec::IntoIter<Moments<B>>,
    after: &'a mut Vec<Moments<B>>,
    gradients: Gradients,
    step: AdamStep,
}

fn tensor<B: Backend, const D: usize>(primitive: B::FloatTensorPrimitive) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

impl<B: AdamOps> ModuleMapper<Autodiff<B>> for Update<'_, B> {
    fn map_float<const D: usize>(
        &mut self,
        parameter: Param<Tensor<Autodiff<B>, D>>,
    ) -> Param<Tensor<Autodiff<B>, D>> {
        assert_eq!(D, 2, "this optimiser takes only matrices");
        let moments = self.before.next().expect("the module has more parameters than it had");
        parameter.map(|tracked| {
            let mut tracked = tracked.into_primitive().tensor();
            match self.gradients.remove::<B>(&tracked) {
                // Only the values change. A new leaf of the graph for each step would cost more than
                // the whole update of a small network.
                Some(gradient) => {
                    let (weights, moments) =
                        B::adam(tensor(tracked.primitive), tensor(gradient), moments, self.step);
                    tracked.primitive = weights.into_primitive().tensor();
                    self.after.push(moments);
                }
                None => self.after.push(moments),
            }
            tensor(tracked)
        })
    }
}
