//! A 3x3 convolution with a bias and a clamp, defined in tensor operations.

use burn::Tensor;
use burn::tensor::TensorPrimitive;
use burn::tensor::backend::Backend;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;

use crate::Linalg;

/// `clamp(conv3x3(planes) + bias)`, padded with zeros so that the planes keep their size.
///
/// Planes are `[images, channels, pixels]`, row-major, and may come in several tensors whose
/// channels count on from one to the next. Weights are `[outputs, 9 channels + 1]`: each channel's
/// taps row by row, and then the bias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convolution {
    /// Pixels in a row of a plane.
    pub width: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// The least and the greatest output. `[0, inf]` is a ReLU.
    pub bounds: [f32; 2],
}

/// Convolutions of a few channels.
pub trait ConvOps: Linalg {
    /// The output planes of a [`Convolution`]. It is one step of burn's autodiff.
    fn convolve(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Tensor<Self, 2>,
    ) -> Tensor<Self, 3> {
        layer.forward(planes, weights)
    }

    /// The gradients of a [`Convolution`]'s weights and of each of its `planes`, from its `output`
    /// and that output's `gradient`.
    fn convolve_backward(
        layer: Convolution,
        planes: &[Tensor<Self, 3>],
        weights: &Tensor<Self, 2>,
        output: Tensor<Self, 3>,
        gradient: Tensor<Self, 3>,
    ) -> (Tensor<Self, 2>, Vec<Tensor<Self, 3>>) {
        layer.backward(planes, weights, output, gradient)
    }
}

impl Convolution {
    fn options(self) -> ConvOptions<2> {
        ConvOptions::new([1, 1], [self.dilation; 2], [self.dilation; 2], 1)
    }

    fn unflatten<B: Backend>(self, planes: Tensor<B, 3>) -> Tensor<B, 4> {
        let [images, channels, pixels] = planes.dims();
        planes.reshape([images, channels, pixels / self.width, self.width])
    }

    pub(crate) fn forward<B: Backend>(
        self,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
    ) -> Tensor<B, 3> {
        let (taps, bias) = taps_and_bias(weights);
        let planes = self.unflatten(Tensor::cat(planes.to_vec(), 1));
        let [low, high] = finite(self.bounds);
        conv2d(planes, taps, Some(bias), self.options()).clamp(low, high).flatten(2, 3)
    }

    fn backward<B: Backend>(
        self,
        planes: &[Tensor<B, 3>],
        weights: &Tensor<B, 2>,
        output: Tensor<B, 3>,
        gradient: Tensor<B, 3>,
    ) -> (Tensor<B, 2>, Vec<Tensor<B, 3>>) {
        let [low, high] = finite(self.bounds);
        let inside = output.clone().greater_elem(low).float() * output.lower_elem(high).float();
        let gradient = gradient * inside;
        let of_bias = gradient.clone().sum_dim(2).sum_dim(0).reshape([weights.dims()[0], 1]);
        let joined = self.unflatten(Tensor::cat(planes.to_vec(), 1));
        let arguments = [joined, taps_and_bias(weights).0, self.unflatten(gradient)];
        let [of_taps, of_planes] = [B::conv2d_weight_backward, B::conv2d_x_backward].map(|pass| {
            let [planes, taps, gradient] = arguments.clone().map(|t| t.into_primitive().tensor());
            let found = pass(planes, taps, gradient, self.options());
            Tensor::<B, 4>::from_primitive(TensorPrimitive::Float(found))
        });
        let channels = planes.iter().map(|tensor| tensor.dims()[1]).collect();
        (
            Tensor::cat(vec![of_taps.flatten(1, 3), of_bias], 1),
            of_planes.flatten(2, 3).split_with_sizes(channels, 1),
        )
    }
}

/// Shader languages have no literal for infinity.
pub(crate) fn finite(bounds: [f32; 2]) -> [f32; 2] {
    bounds.map(|bound| bound.clamp(f32::MIN, f32::MAX))
}

fn taps_and_bias<B: Backend>(weights: &Tensor<B, 2>) -> (Tensor<B, 4>, Tensor<B, 1>) {
    let [outputs, columns] = weights.dims();
    (
        weights.clone().narrow(1, 0, columns - 1).reshape([outputs, columns / 9, 3, 3]),
        weights.clone().narrow(1, columns - 1, 1).reshape([outputs]),
    )
}
