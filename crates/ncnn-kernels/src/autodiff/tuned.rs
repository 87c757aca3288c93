//! The tuned operations of each built-in backend, found by its type.
//!
//! A bound such as `Autodiff<B: BlockOps>` would find them too, but would shut out every other
//! backend: a user may not implement this crate's traits for another crate's type.

use std::any::Any;

use burn::Tensor;
use burn::tensor::backend::Backend;

use crate::{BlockOps, BlockWeights, ConvOps, Convolution, Linalg, LossWeights};

type Matrix<B> = Tensor<B, 2>;
type Planes<B> = Tensor<B, 3>;

/// Each field but `scale` is the traits' method of that name.
#[expect(clippy::type_complexity, reason = "they are the methods' own signatures")]
pub(super) struct Tuned<B: Backend> {
    pub product: fn(Matrix<B>, Matrix<B>) -> Matrix<B>,
    pub product_transposed: fn(Matrix<B>, Matrix<B>) -> Matrix<B>,
    pub row_dots: fn(Matrix<B>, Matrix<B>) -> Matrix<B>,
    pub block_forward: fn(Matrix<B>, &BlockWeights<B>) -> (Matrix<B>, Option<Matrix<B>>),
    pub block_backward: fn(
        Matrix<B>,
        &BlockWeights<B>,
        Option<Matrix<B>>,
        Matrix<B>,
        bool,
    ) -> (BlockWeights<B>, Option<Matrix<B>>),
    pub mixed_loss_and_gradient: fn(Matrix<B>, Matrix<B>, LossWeights) -> (Tensor<B, 1>, Matrix<B>),
    pub convolve: fn(Convolution, &[Planes<B>], &Matrix<B>) -> Planes<B>,
    pub convolve_backward: fn(
        Convolution,
        &[Planes<B>],
        &Matrix<B>,
        Planes<B>,
        Planes<B>,
    ) -> (Matrix<B>, Vec<Planes<B>>),
    /// A matrix times one value.
    pub scale: fn(Matrix<B>, Tensor<B, 1>) -> Matrix<B>,
}

static BUILT_IN: &[&(dyn Any + Sync)] = &[
    #[cfg(feature = "flex")]
    &Tuned::<burn_flex::Flex>::OWN,
    #[cfg(feature = "ndarray")]
    &Tuned::<burn_ndarray::NdArray>::OWN,
    #[cfg(feature = "cuda")]
    &Tuned::<crate::gpu::Cuda>::OWN,
    #[cfg(feature = "wgpu")]
    &Tuned::<crate::gpu::Wgpu>::OWN,
];

impl<B: Backend> Tuned<B> {
    pub(super) fn find() -> Option<&'static Self> {
        BUILT_IN.iter().find_map(|&tuned| (tuned as &dyn Any).downcast_ref())
    }
}

#[allow(dead_code, reason = "with the feature `burn` alone, no backend is built in")]
impl<B: BlockOps + ConvOps> Tuned<B> {
    const OWN: Self = Self {
        product: B::product,
        product_transposed: B::product_transposed,
        row_dots: B::row_dots,
        block_forward: B::block_forward,
        block_backward: B::block_backward,
        mixed_loss_and_gradient: B::mixed_loss_and_gradient,
        convolve: B::convolve,
        convolve_backward: B::convolve_backward,
        scale,
    };
}

/// A loss is usually the root of its graph, and then its factor is 1.
fn scale<B: Linalg>(matrix: Matrix<B>, factor: Tensor<B, 1>) -> Matrix<B> {
    if B::ON_HOST && crate::to_vec(factor.clone()) == [1.0] {
        return matrix;
    }
    matrix * factor.unsqueeze()
}
