//! One block, as a burn module.

use burn::Tensor;
use burn::module::{Module, Param};
use burn::tensor::TensorData;
use burn::tensor::backend::Backend;
use ncnn_kernels::{BlockOps, BlockWeights, to_tensor};
use rand::{Rng, RngExt};

use crate::Error;

/// The sizes of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BlockShape {
    /// Positions in a patch, the paper's `k`.
    pub kernel: usize,
    /// Positions from one patch to the next, `s`. Patches overlap if it is below `kernel`.
    pub stride: usize,
    /// Sigmoid filters, `c`.
    pub width: usize,
    /// Values that the block emits for each patch.
    pub channels: usize,
}

impl BlockShape {
    /// How many patches tile `positions`.
    pub(crate) fn patches(self, positions: usize) -> Result<usize, Error> {
        let Self { kernel, stride, width, channels } = self;
        for (key, size) in
            [("kernels", kernel), ("strides", stride), ("widths", width), ("channels", channels)]
        {
            Error::require(size > 0, key, "must all be at least 1")?;
        }
        Error::require(
            stride <= kernel,
            "strides",
            format_args!("has {stride} for a kernel of {kernel}, which would skip inputs"),
        )?;
        Error::require(
            kernel <= positions && (positions - kernel).is_multiple_of(stride),
            "kernels",
            format_args!(
                "has {kernel}, which at stride {stride} does not tile the {positions} positions that reach it"
            ),
        )?;
        Ok((positions - kernel) / stride + 1)
    }

    /// Of the filters, the bias and the mix, for an input of `depth` channels.
    pub(crate) fn weight_shapes(self, depth: usize) -> [[usize; 2]; 3] {
        [[self.kernel * depth, self.width], [1, self.width], [self.width, self.channels]]
    }

    /// A new block for an input of `depth` channels. Weights are Glorot-uniform with a convolution's
    /// fans, channels times kernel; biases are uniform within one over the root of a patch's size, as
    /// in PyTorch.
    pub fn init<B: Backend>(
        self,
        depth: usize,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Result<Block<B>, Error> {
        self.patches(self.kernel)?;
        Error::require(depth > 0, "depth", "must be at least 1")?;
        let values = self.kernel * depth;
        let glorot = |fans: usize| (6.0 / fans as f32).sqrt();
        let mut uniform = |shape: [usize; 2], bound: f32| {
            let values = (0..shape[0] * shape[1]).map(|_| rng.random_range(-bound..bound));
            to_tensor(values.collect(), shape, device)
        };
        let [filters, bias, mix] = self.weight_shapes(depth);
        let weights = BlockWeights {
            filters: uniform(filters, glorot(values + self.width * self.kernel)),
            bias: uniform(bias, (values as f32).sqrt().recip()),
            mix: uniform(mix, glorot(self.width + self.channels)),
        };
        Ok(Block::new(self, weights))
    }
}

/// A one-dimensional convolution with a bias, a sigmoid, and a convolution of length one.
///
/// It can be part of any burn model, and train under any optimiser: under `Autodiff` its forward
/// and backward passes are each one fused operation. `examples/own_model.rs` shows how.
#[derive(Module, Debug)]
pub struct Block<B: Backend> {
    /// `[kernel * depth, width]`. A patch lists each of its positions' channels in turn.
    pub filters: Param<Tensor<B, 2>>,
    /// `[1, width]`.
    pub bias: Param<Tensor<B, 2>>,
    /// `[width, channels]`.
    pub mix: Param<Tensor<B, 2>>,
    #[module(skip)]
    shape: BlockShape,
}

impl<B: Backend> Block<B> {
    pub(crate) fn new(shape: BlockShape, weights: BlockWeights<B>) -> Self {
        Self {
            filters: Param::from_tensor(weights.filters),
            bias: Param::from_tensor(weights.bias),
            mix: Param::from_tensor(weights.mix),
            shape,
        }
    }

    /// The parameters' values.
    pub fn weights(&self) -> BlockWeights<B> {
        BlockWeights { filters: self.filters.val(), bias: self.bias.val(), mix: self.mix.val() }
    }
}

impl<B: BlockOps> Block<B> {
    /// `[batch, positions * depth]` to `[batch, patches * channels]`.
    ///
    /// # Panics
    /// If the patches do not tile the input.
    pub fn forward(&self, input: Tensor<B, 2>) -> Tensor<B, 2> {
        let weights = self.weights();
        let BlockShape { kernel, stride, .. } = self.shape;
        if stride == kernel {
            return B::apply_block(input, &weights);
        }
        let patch_length = weights.filters.dims()[0];
        let patch_distance = patch_length / kernel * stride;
        let last_start = input.dims()[1]
            .checked_sub(patch_length)
            .filter(|start| start.is_multiple_of(patch_distance))
            .expect("the patches do not tile the input");
        let starts = (0..=last_start).step_by(patch_distance);
        let places = starts.flat_map(|start| start..start + patch_length).map(|at| at as i64);
        let places = TensorData::from(Vec::from_iter(places).as_slice());
        let places = Tensor::from_data(places, &input.device());
        B::apply_block(input.select(1, places), &weights)
    }
}
