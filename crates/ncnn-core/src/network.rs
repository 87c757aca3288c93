//! A network's weights, and its forward and backward passes.

use burn::Tensor;
use burn::module::{Module, Param};
use burn::tensor::backend::Backend;
use burn::tensor::{IndexingUpdateOp, Int, TensorData};
use ncnn_kernels::{BlockWeights, Kernels, to_tensor};
use rand::{Rng, RngExt};

use crate::architecture::Layer;
use crate::{Architecture, BlockShape, Error};

/// A chain of sigmoid blocks. It is a burn module, so under `Autodiff` it can be part of a larger
/// model; [`Trainer`](crate::Trainer) trains it alone, on the faster fused operations.
#[derive(Module, Debug)]
pub struct Network<B: Backend> {
    /// Each block's filters, bias and mix in turn.
    weights: Vec<Param<Tensor<B, 2>>>,
    #[module(skip)]
    architecture: Architecture,
}

impl Architecture {
    /// A new network. Weights are Glorot-uniform with a convolution's fans, channels times kernel;
    /// biases are uniform within one over the root of a patch's size, as in PyTorch.
    pub fn init<B: Backend>(&self, rng: &mut impl Rng, device: &B::Device) -> Network<B> {
        let glorot = |fans: usize| (6.0 / fans as f32).sqrt();
        let mut weights = Vec::new();
        for layer in &self.layers {
            let BlockShape { kernel, width, channels, .. } = layer.shape;
            let bounds = [
                glorot(layer.values() + width * kernel),
                (layer.values() as f32).sqrt().recip(),
                glorot(width + channels),
            ];
            for (shape, bound) in layer.weight_shapes().into_iter().zip(bounds) {
                let values = (0..shape[0] * shape[1]).map(|_| rng.random_range(-bound..bound));
                weights.push(to_tensor(values.collect(), shape, device));
            }
        }
        Network::assemble(self.clone(), weights)
    }

    /// A network with these `weights`: each block's filters, bias and mix in turn, shaped as in
    /// [`BlockWeights`]. A patch lists each of its positions' channels in turn.
    pub fn with_weights<B: Backend>(
        &self,
        weights: Vec<Tensor<B, 2>>,
    ) -> Result<Network<B>, Error> {
        let shapes = self.layers.iter().flat_map(|layer| layer.weight_shapes());
        Error::require_shapes("the blocks' weights", shapes, &weights)?;
        Ok(Network::assemble(self.clone(), weights))
    }

    /// The outputs, and what the backward pass needs from each block.
    pub(crate) fn forward<B: Kernels>(
        &self,
        weights: &[Tensor<B, 2>],
        inputs: Tensor<B, 2>,
    ) -> (Tensor<B, 2>, Vec<Trace<B>>) {
        let batch = inputs.dims()[0];
        let (mut signal, mut traces) = (inputs, Vec::new());
        for (layer, weights) in self.layers.iter().zip(blocks(weights)) {
            let patches = layer.cut(signal);
            let (output, kept) = B::block(patches.clone(), &weights);
            signal = output.reshape([batch, layer.patches * layer.shape.channels]);
            traces.push(Trace { patches, kept });
        }
        (signal, traces)
    }

    /// The gradient of each of `weights`, from the `gradient` of the outputs.
    pub(crate) fn backward<B: Kernels>(
        &self,
        weights: &[Tensor<B, 2>],
        traces: Vec<Trace<B>>,
        mut gradient: Tensor<B, 2>,
    ) -> Vec<Tensor<B, 2>> {
        let batch = gradient.dims()[0];
        let mut gradients = Vec::new();
        let blocks = self.layers.iter().zip(blocks(weights)).zip(traces).enumerate();
        for (index, ((layer, weights), Trace { patches, kept })) in blocks.rev() {
            let of_output = gradient.clone().reshape([batch * layer.patches, layer.shape.channels]);
            let (found, of_patches) =
                B::block_backward(patches, &weights, kept, of_output, index > 0);
            gradients.extend([found.mix, found.bias, found.filters]);
            if let Some(of_patches) = of_patches {
                gradient = layer.join(of_patches);
            }
        }
        gradients.reverse();
        gradients
    }
}

/// What a block's forward pass leaves for its backward pass.
pub(crate) struct Trace<B: Backend> {
    patches: Tensor<B, 2>,
    kept: Option<Tensor<B, 2>>,
}

fn blocks<B: Backend>(weights: &[Tensor<B, 2>]) -> Vec<BlockWeights<B>> {
    let triples = weights.as_chunks::<3>().0.iter().cloned();
    triples.map(|[filters, bias, mix]| BlockWeights { filters, bias, mix }).collect()
}

impl Layer {
    /// Where each value of each patch is in the input, if patches overlap.
    fn overlap<B: Backend>(self, device: &B::Device) -> Option<Tensor<B, 1, Int>> {
        (self.patches * self.shape.kernel > self.positions).then(|| {
            let starts = (0..self.patches).map(|patch| patch * self.shape.stride * self.depth);
            let places: Vec<i64> =
                starts.flat_map(|start| start..start + self.values()).map(|at| at as i64).collect();
            Tensor::from_data(TensorData::from(places.as_slice()), device)
        })
    }

    /// `[batch, positions * depth]` to `[batch * patches, values]`.
    fn cut<B: Backend>(self, signal: Tensor<B, 2>) -> Tensor<B, 2> {
        let rows = signal.dims()[0] * self.patches;
        let spread = match self.overlap(&signal.device()) {
            Some(places) => signal.select(1, places),
            None => signal,
        };
        spread.reshape([rows, self.values()])
    }

    /// The transpose of [`cut`](Self::cut).
    fn join<B: Backend>(self, patches: Tensor<B, 2>) -> Tensor<B, 2> {
        let (batch, device) = (patches.dims()[0] / self.patches, patches.device());
        let spread = patches.reshape([batch, self.patches * self.values()]);
        match self.overlap(&device) {
            Some(places) => Tensor::zeros([batch, self.positions * self.depth], &device)
                .select_assign(1, places, spread, IndexingUpdateOp::Add),
            None => spread,
        }
    }
}

impl<B: Backend> Network<B> {
    pub(crate) fn assemble(architecture: Architecture, weights: Vec<Tensor<B, 2>>) -> Self {
        Self { weights: weights.into_iter().map(Param::from_tensor).collect(), architecture }
    }

    /// The blocks' sizes.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The weights, as [`Architecture::with_weights`] takes them.
    pub fn weights(&self) -> Vec<Tensor<B, 2>> {
        self.weights.iter().map(Param::val).collect()
    }

    /// The weights, block by block.
    pub fn blocks(&self) -> Vec<BlockWeights<B>> {
        blocks(&self.weights())
    }
}

impl<B: Kernels> Network<B> {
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
        self.architecture.forward(&self.weights(), inputs).0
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
    use ncnn_kernels::to_vec;
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;
    use crate::NetworkConfig;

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
            let [inputs, slope] = [architecture.inputs(), architecture.outputs()]
                .map(|columns| to_tensor::<Flex, 2>(wave(columns), [batch, columns], &device));

            let reference = architecture.init::<Reference>(&mut Pcg64::seed_from_u64(1), &device);
            let expected = convolve(&reference, Tensor::from_inner(inputs.clone()));
            let derived = (expected.clone() * Tensor::from_inner(slope.clone())).sum().backward();

            let weights =
                architecture.init::<Flex>(&mut Pcg64::seed_from_u64(1), &device).weights();
            let (outputs, traces) = architecture.forward(&weights, inputs);
            outputs
                .into_data()
                .assert_approx_eq::<f32>(&expected.into_data(), Tolerance::absolute(1e-5));
            for (found, leaf) in
                architecture.backward(&weights, traces, slope).into_iter().zip(reference.weights())
            {
                let expected = leaf.grad(&derived).unwrap();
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
