//! Seeded inputs of odd shapes, which are the same on every backend.

use std::cell::RefCell;

use burn::Tensor;
use burn::tensor::backend::Backend;
use ncnn_kernels::{BlockWeights, Convolution, LossWeights, to_tensor};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub(super) const LOSS: LossWeights = LossWeights { squared: 0.85, absolute: 0.15 };

pub(super) struct Draws<'a, B: Backend> {
    rng: RefCell<Pcg64>,
    device: &'a B::Device,
}

impl<'a, B: Backend> Draws<'a, B> {
    pub(super) fn new(device: &'a B::Device) -> Self {
        Self { rng: RefCell::new(Pcg64::seed_from_u64(0)), device }
    }

    /// Values that are uniform within `bound` of zero.
    pub(super) fn within<const D: usize>(&self, bound: f32, shape: [usize; D]) -> Tensor<B, D> {
        let rng = &mut *self.rng.borrow_mut();
        let values = (0..shape.iter().product()).map(|_| rng.random_range(-bound..bound)).collect();
        to_tensor(values, shape, self.device)
    }

    pub(super) fn matrix(&self, rows: usize, columns: usize) -> Tensor<B, 2> {
        self.within(1.0, [rows, columns])
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BlockCase {
    pub(super) rows: usize,
    pub(super) patch: usize,
    width: usize,
    pub(super) outputs: usize,
    /// The filters' largest value.
    steepness: f32,
}

impl BlockCase {
    /// They cover the CPU's interpolated, tiled and dense paths, filters too steep to interpolate,
    /// and a GPU's narrow and wide kernels.
    pub(super) const ALL: [Self; 13] = [
        Self::new([1, 1, 1, 1], 1.0),
        Self::new([7, 3, 5, 2], 1.0),
        Self::new([5003, 1, 37, 1], 0.5),
        Self::new([5003, 1, 130, 3], 7.0),
        Self::new([9001, 2, 100, 1], 0.05),
        Self::new([9001, 2, 257, 2], 2.0),
        Self::new([9001, 2, 257, 1], 4.0),
        Self::new([9001, 2, 67, 1], 40.0),
        Self::new([4099, 5, 301, 3], 1.0),
        Self::new([33, 61, 19, 7], 0.3),
        Self::new([401, 77, 411, 397], 0.3),
        Self::new([3001, 50, 40, 30], 1.0),
        Self::new([3001, 203, 170, 165], 0.3),
    ];

    const fn new([rows, patch, width, outputs]: [usize; 4], steepness: f32) -> Self {
        Self { rows, patch, width, outputs, steepness }
    }

    pub(super) fn weights<B: Backend>(self, draws: &Draws<B>) -> BlockWeights<B> {
        BlockWeights {
            filters: draws.within(self.steepness, [self.patch, self.width]),
            bias: draws.matrix(1, self.width),
            mix: draws.matrix(self.width, self.outputs),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ConvolutionCase {
    images: usize,
    size: [usize; 2],
    dilation: usize,
    /// Of each tensor of planes.
    channels: &'static [usize],
    outputs: usize,
}

impl ConvolutionCase {
    pub(super) const ALL: [Self; 6] = [
        Self { images: 1, size: [1, 1], dilation: 1, channels: &[1], outputs: 1 },
        Self { images: 5, size: [7, 5], dilation: 1, channels: &[1, 1], outputs: 11 },
        Self { images: 6, size: [3, 4], dilation: 4, channels: &[3, 1], outputs: 2 },
        Self { images: 2, size: [31, 33], dilation: 2, channels: &[9, 1, 1], outputs: 16 },
        Self { images: 9, size: [2, 50], dilation: 3, channels: &[12, 2], outputs: 7 },
        Self { images: 41, size: [7, 9], dilation: 2, channels: &[1, 2, 1, 1], outputs: 6 },
    ];

    pub(super) fn layer(self) -> Convolution {
        let upper = if self.images > 9 { f32::INFINITY } else { 0.6 };
        Convolution { width: self.size[1], dilation: self.dilation, bounds: [-0.4, upper] }
    }

    pub(super) fn planes<B: Backend>(self, draws: &Draws<B>) -> Vec<Tensor<B, 3>> {
        self.channels.iter().map(|&channels| self.planes_of(channels, draws)).collect()
    }

    pub(super) fn weights<B: Backend>(self, draws: &Draws<B>) -> Tensor<B, 2> {
        draws.within(0.2, [self.outputs, 9 * self.channels.iter().sum::<usize>() + 1])
    }

    pub(super) fn output_gradient<B: Backend>(self, draws: &Draws<B>) -> Tensor<B, 3> {
        self.planes_of(self.outputs, draws)
    }

    fn planes_of<B: Backend>(self, channels: usize, draws: &Draws<B>) -> Tensor<B, 3> {
        draws.within(1.0, [self.images, channels, self.size[0] * self.size[1]])
    }
}
