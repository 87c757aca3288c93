//! A block in a burn model of your own, trained by burn's optimiser. It times the training beside
//! that of the same block in burn's tensor operations.
//!
//! ```sh
//! cargo run --release --example own_model
//! ```

use std::time::Instant;

use burn::Tensor;
use burn::backend::Autodiff;
use burn::module::Module;
use burn::nn::loss::{MseLoss, Reduction};
use burn::nn::{Linear, LinearConfig};
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn::tensor::Distribution;
use burn::tensor::activation::sigmoid;
use burn::tensor::backend::Backend;
use burn_flex::Flex;
use ncnn_core::{Block, BlockShape, Error};
use rand::SeedableRng;

type Training = Autodiff<Flex>;
type Matrix = Tensor<Training, 2>;

const BATCH: usize = 500;
const INPUTS: usize = 400;
const PATCHES: usize = INPUTS / 2;
const STEPS: u32 = 20;

#[derive(Module, Debug)]
struct Model<B: Backend> {
    block: Block<B>,
    head: Linear<B>,
}

fn in_tensor_operations(block: &Block<Training>, input: Matrix) -> Matrix {
    let patches = input.reshape([BATCH * PATCHES, 2]);
    let hidden = sigmoid(patches.matmul(block.filters.val()) + block.bias.val());
    hidden.matmul(block.mix.val()).reshape([BATCH, PATCHES])
}

fn main() -> Result<(), Error> {
    let device = Default::default();
    let shape = BlockShape { kernel: 2, stride: 2, width: 256, channels: 1 };
    let passes: [(_, fn(&_, _) -> _); 2] =
        [("fused", Block::forward), ("tensor operations", in_tensor_operations)];
    for (name, forward) in passes {
        Training::seed(&device, 0);
        let input = Matrix::random([BATCH, INPUTS], Distribution::Normal(0.0, 1.0), &device);
        let target = input.clone().mean_dim(1);
        let mut model = Model {
            block: shape.init(1, &mut rand_pcg::Pcg64::seed_from_u64(0), &device)?,
            head: LinearConfig::new(PATCHES, 1).init(&device),
        };
        let mut optimiser = AdamConfig::new().init();

        let start = Instant::now();
        let mut losses = Vec::new();
        for _ in 0..STEPS {
            let output = model.head.forward(forward(&model.block, input.clone()));
            let loss = MseLoss.forward(output, target.clone(), Reduction::Mean);
            let gradients = GradientsParams::from_grads(loss.backward(), &model);
            model = optimiser.step(1e-3, model, gradients);
            losses.push(loss.into_scalar());
        }
        println!(
            "{name}: {:.1?} a step; the loss went from {:.5} to {:.5}",
            start.elapsed() / STEPS,
            losses[0],
            losses[losses.len() - 1]
        );
    }
    Ok(())
}
