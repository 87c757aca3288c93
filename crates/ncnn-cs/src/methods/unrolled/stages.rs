//! The unrolled network, as a burn module.

use burn::Tensor;
use burn::module::{Module, Param};
use burn::tensor::backend::Backend;
use ncnn_kernels::{ConvOps, Convolution};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::physics::Inputs;
use crate::decoder::upload;

const TAPS: usize = 9;
const CENTRE: usize = 4;

/// The constants of the network, which a model file holds beside its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Architecture {
    /// Of each stage's body.
    pub(super) dilations: Vec<usize>,
    /// The linear decoder's gain gets close quickly, but it amplifies the noise in what it converges
    /// to. So after this many stages, the corrections follow the readings' own likelihood.
    pub(super) early_stages: usize,
    /// Corrections are small, so they are this many times as large where the convolutions see them.
    pub(super) magnification: f32,
}

/// Two convolutions, each of the features, the image and the correction.
#[derive(Module, Debug)]
pub(super) struct Stage<B: Backend> {
    /// To the new features.
    pub(super) body: Param<Tensor<B, 2>>,
    /// From those to the new image.
    pub(super) head: Param<Tensor<B, 2>>,
}

impl<B: ConvOps> Stage<B> {
    /// Of the body and the head of stage `index`. The first stage gets no features.
    pub(super) fn shapes(index: usize, channels: usize) -> [[usize; 2]; 2] {
        let carried = if index == 0 { 0 } else { channels };
        [[channels, TAPS * (carried + 2) + 1], [1, TAPS * (channels + 2) + 1]]
    }

    pub(super) fn new(body: Tensor<B, 2>, head: Tensor<B, 2>) -> Self {
        Self { body: Param::from_tensor(body), head: Param::from_tensor(head) }
    }

    /// A stage that only passes its features on and adds the correction.
    pub(super) fn init(
        index: usize,
        channels: usize,
        magnification: f32,
        rng: &mut impl Rng,
        device: &B::Device,
    ) -> Self {
        let [[_, columns], [_, head_columns]] = Self::shapes(index, channels);
        let carried = columns / TAPS - 2;
        let mut body = vec![0.0; channels * columns];
        for (output, row) in body.chunks_mut(columns).enumerate() {
            for (at, weight) in row[..columns - 1].iter_mut().enumerate() {
                let deviation = match (at / TAPS < carried, index) {
                    (true, _) => 0.3 / (columns as f32).sqrt(),
                    (false, 0) => 0.3,
                    (false, _) => 0.1,
                };
                let passes = output < carried && at == TAPS * output + CENTRE;
                *weight =
                    deviation * rng.sample::<f32, _>(StandardNormal) + 0.8 * f32::from(passes);
            }
        }
        let mut head = vec![0.0; head_columns];
        head[TAPS * channels + CENTRE] = 1.0;
        head[TAPS * (channels + 1) + CENTRE] = magnification.recip();
        Self::new(upload(body, columns, device), upload(head, head_columns, device))
    }
}

/// It works on levels of about unit size.
#[derive(Module, Debug)]
pub(super) struct Stages<B: Backend> {
    pub(super) stages: Vec<Stage<B>>,
    #[module(skip)]
    pub(super) architecture: Architecture,
    /// Pixels in a row of an image.
    pub(super) width: usize,
}

impl<B: ConvOps> Stages<B> {
    /// From the first estimates to better ones, as `[images, pixels]`.
    pub(super) fn forward(&self, inputs: &Inputs<B>) -> Tensor<B, 2> {
        let Architecture { early_stages, magnification, .. } = self.architecture;
        let head = Convolution { width: self.width, dilation: 1, bounds: inputs.bounds };
        let mut images = inputs.estimate.clone();
        let weights = |weights: &Param<Tensor<B, 2>>| {
            let columns = weights.dims()[1];
            let is_tap = || Vec::from_iter((1..=columns).map(|at| f32::from(at < columns)));
            if inputs.has_biases() {
                weights.val()
            } else {
                weights.val() * upload(is_tap(), columns, &weights.device())
            }
        };
        let mut features = None;
        for (index, stage) in self.stages.iter().enumerate() {
            let dilation = self.architecture.dilations[index];
            let body = Convolution { width: self.width, dilation, bounds: [0.0, f32::INFINITY] };
            let correction = inputs.correction(images.clone(), index < early_stages, magnification);
            let own = [images, correction].map(|planes| planes.unsqueeze_dim::<3>(1));
            let beside_own =
                |features: Option<_>| Vec::from_iter(features.into_iter().chain(own.clone()));
            features = Some(B::convolve(body, &beside_own(features), &weights(&stage.body)));
            images = B::convolve(head, &beside_own(features.clone()), &weights(&stage.head))
                .squeeze_dim(1);
        }
        images
    }
}
