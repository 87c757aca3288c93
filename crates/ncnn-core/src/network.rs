//! A chain of blocks, as a burn module.

use burn::Tensor;
use burn::module::Module;
use burn::tensor::backend::Backend;
use ncnn_kernels::{BlockOps, BlockWeights};
use rand::Rng;

use crate::{Architecture, Block, Error};

/// A chain of sigmoid blocks. It can be part of a larger burn model, or [`Trainer`](crate::Trainer)
/// can train it alone.
#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    pub(crate) blocks: Vec<Block<B>>,
    #[module(skip)]
    architecture: Architecture,
}

impl Architecture {
    /// A new network, whose blocks start as [`BlockShape::init`](crate::BlockShape::init) says.
    pub fn init<B: Backend>(&self, rng: &mut impl Rng, device: &B::Device) -> Network<B> {
        let blocks = self.layers.iter().map(|layer| {
            layer.shape.init(layer.depth, rng, device).expect("the architecture has been checked")
        });
        Network { blocks: blocks.collect(), architecture: self.clone() }
    }

    /// A network with these `weights`: each block's filters, bias and mix in turn, shaped as in
    /// [`Block`].
    pub fn with_weights<B: Backend>(
        &self,
        weights: Vec<Tensor<B, 2>>,
    ) -> Result<Network<B>, Error> {
        let shapes = self.layers.iter().flat_map(|layer| layer.shape.weight_shapes(layer.depth));
        Error::require_shapes("the blocks' weights", shapes, &weights)?;
        let blocks = self.blocks().zip(weights.as_chunks().0.iter().cloned()).map(
            |(shape, [filters, bias, mix])| Block::new(shape, BlockWeights { filters, bias, mix }),
        );
        Ok(Network { blocks: blocks.collect(), architecture: self.clone() })
    }
}

impl<B: Backend> Network<B> {
    /// The blocks' sizes.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The weights, as [`Architecture::with_weights`] takes them.
    pub fn weights(&self) -> Vec<Tensor<B, 2>> {
        let in_turn = |block: BlockWeights<B>| [block.filters, block.bias, block.mix];
        self.blocks().into_iter().flat_map(in_turn).collect()
    }

    /// The weights, block by block.
    pub fn blocks(&self) -> Vec<BlockWeights<B>> {
        self.blocks.iter().map(Block::weights).collect()
    }

    /// Where its weights are.
    pub fn device(&self) -> B::Device {
        self.blocks[0].bias.device()
    }
}

impl<B: BlockOps> Network<B> {
    /// `[batch, inputs]` to `[batch, outputs]`.
    ///
    /// # Panics
    /// If `inputs` has another number of columns than the [architecture](Self::architecture).
    pub fn forward(&self, inputs: Tensor<B, 2>) -> Tensor<B, 2> {
        assert_eq!(
            inputs.dims()[1],
            self.architecture.inputs(),
            "the network takes another number of inputs"
        );
        self.blocks.iter().fold(inputs, |signal, block| block.forward(signal))
    }
}

#[cfg(test)]
mod tests {
    use burn::backend::Autodiff;
    use burn::tensor::Tolerance;
    use burn::tensor::activation::sigmoid;
    use burn::tensor::module::conv1d;
    use burn::tensor::ops::ConvOptions;
    use burn_flex::Flex;
    use ncnn_kernels::{to_tensor, to_vec};
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;
    use crate::{BlockShape, NetworkConfig};

    type Reference = Autodiff<Flex>;

    /// The paper's network, written with burn's convolution.
    fn convolve(
        network: &Network<Reference>,
        inputs: Tensor<Reference, 2>,
    ) -> Tensor<Reference, 2> {
        let mut signal = inputs.unsqueeze_dim::<3>(1);
        for (layer, BlockWeights { filters, bias, mix }) in
            network.architecture.layers.iter().zip(network.blocks())
        {
            let BlockShape { kernel, stride, width, .. } = layer.shape;
            let filters = filters.reshape([kernel, layer.depth, width]).swap_dims(0, 2);
            let options = |stride| ConvOptions::new([stride], [0], [1], 1);
            let hidden =
                sigmoid(conv1d(signal, filters, Some(bias.reshape([width])), options(stride)));
            signal = conv1d(hidden, mix.transpose().unsqueeze_dim(2), None, options(1));
        }
        signal.swap_dims(1, 2).flatten(1, 2)
    }

    #[test]
    fn values_and_gradients_match_burns_convolution() {
        let device = Default::default();
        for (batch, config) in [
            (3, NetworkConfig::new(7, 2, [], [5])),
            (41, NetworkConfig::new(130, 9, [2], [37, 19])),
            (41, NetworkConfig::new(61, 9, [1], [37, 19]).with_channels([2])),
            (5, NetworkConfig::new(30, 4, [3, 5], [7, 9, 11]).with_channels([2, 3])),
            (
                5,
                NetworkConfig::new(23, 4, [3, 5], [7, 9, 11])
                    .with_strides([2, 3])
                    .with_channels([3, 2]),
            ),
        ] {
            let architecture = config.check().unwrap();
            let wave = |columns| {
                (0..batch * columns).map(|at| (at as f32 * 0.7).sin() * 3.0).collect::<Vec<_>>()
            };
            let [inputs, of_outputs] = [architecture.inputs(), architecture.outputs()]
                .map(|columns| to_tensor::<Reference, 2>(wave(columns), [batch, columns], &device));
            let network = architecture.init::<Reference>(&mut Pcg64::seed_from_u64(1), &device);
            let pass = |forward: fn(&Network<Reference>, _) -> Tensor<Reference, 2>| {
                let outputs = forward(&network, inputs.clone());
                let gradients = (outputs.clone() * of_outputs.clone()).sum().backward();
                let of_weights = network.weights().into_iter().map(|it| it.grad(&gradients));
                (outputs.into_data(), Vec::from_iter(of_weights.map(Option::unwrap)))
            };

            let (expected, expected_gradients) = pass(convolve);
            let (found, gradients) = pass(Network::forward);
            found.assert_approx_eq::<f32>(&expected, Tolerance::absolute(1e-5));
            for (found, expected) in gradients.into_iter().zip(expected_gradients) {
                let scale = expected.clone().abs().max().into_scalar();
                assert!((found - expected).abs().max().into_scalar() < 1e-3 * scale, "{config:?}");
            }
        }
    }

    #[test]
    fn initial_weights_fill_glorots_bounds() {
        let architecture = NetworkConfig::new(400, 784, [2], [256, 768]).check().unwrap();
        let network = architecture.init::<Flex>(&mut Pcg64::seed_from_u64(0), &Default::default());
        // sqrt(6 / (fan in + fan out)) for filters and mix, 1 / sqrt(kernel) for biases.
        let bounds = [0.10804, 0.5f32.sqrt(), 0.15280, 0.006246, 0.07071, 0.06218];
        for (tensor, bound) in network.weights().into_iter().zip(bounds) {
            let largest = to_vec(tensor).iter().fold(0.0, |most, value| value.abs().max(most));
            assert!((0.97..1.001).contains(&(largest / bound)), "{largest} for {bound}");
        }
    }
}
