//! The linear maps inside the objective's penalties.

use burn::Tensor;
use ncnn_kernels::Linalg;

use super::gap::Rule;
use crate::image_map::ImageMap;

/// One `g(K y)`. The first term's `K` is the identity, and the last one carries the penalty.
pub(super) struct Term<B: Linalg> {
    pub(super) parts: Vec<ImageMap<B>>,
    pub(super) rule: Rule,
}

impl<B: Linalg> Term<B> {
    /// `K y`, as `[images, parts, pixels]`.
    pub(super) fn apply(&self, images: &Tensor<B, 2>) -> Tensor<B, 3> {
        match &self.parts[..] {
            [only] => only.apply(images.clone()).unsqueeze_dim(1),
            parts => {
                Tensor::stack(parts.iter().map(|part| part.apply(images.clone())).collect(), 1)
            }
        }
    }

    pub(super) fn adjoint(&self, values: Tensor<B, 3>) -> Tensor<B, 2> {
        let [count, _, pixels] = values.dims();
        let part = |(index, part): (usize, &ImageMap<B>)| {
            part.adjoint(values.clone().narrow(1, index, 1).reshape([count, pixels]))
        };
        self.parts.iter().enumerate().map(part).reduce(Tensor::add).expect("a term has a part")
    }
}
