//! Matrix products, defined in tensor operations.

use burn::Tensor;
use burn::tensor::backend::Backend;

use crate::transfer::through_host;

/// Matrix products, and what a caller must know of the device to size them.
pub trait Linalg: Backend {
    /// Whether tensors are in main memory, where batches should fit a core's cache and reading a
    /// value back is free.
    const ON_HOST: bool = false;

    /// Whether it is one of this crate's GPU backends, whose work must be [checked](crate::checked).
    const IS_GPU: bool = false;

    /// The most bytes that one tensor can have on this device.
    fn largest_tensor(_device: &Self::Device) -> u64 {
        u64::MAX
    }

    /// The matrix product. On the GPU backends it keeps the precision that TF32 would lose.
    fn product(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        left.matmul(right)
    }

    /// `left * right^T`.
    fn product_transposed(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        Self::product(left, right.transpose())
    }

    /// `sum + left * right`.
    fn product_add(
        sum: Tensor<Self, 2>,
        left: Tensor<Self, 2>,
        right: Tensor<Self, 2>,
    ) -> Tensor<Self, 2> {
        sum + Self::product(left, right)
    }

    /// `left * matrix`, for each of the `[count, rows, columns]` `matrices`.
    fn product_each(left: Tensor<Self, 2>, matrices: Tensor<Self, 3>) -> Tensor<Self, 3> {
        let [count, inner, columns] = matrices.dims();
        let stacked = matrices.swap_dims(1, 2).reshape([count * columns, inner]);
        let rows = left.dims()[0];
        Self::product_transposed(stacked, left).reshape([count, columns, rows]).swap_dims(1, 2)
    }

    /// A map of the values that runs on the host, and keeps their shape. Under autodiff, `backward`
    /// maps the result's gradient to theirs.
    fn map_on_host(
        values: Tensor<Self, 2>,
        forward: impl FnOnce(&[f32]) -> Vec<f32>,
        _backward: impl FnOnce(&[f32]) -> Vec<f32> + Send + 'static,
    ) -> Tensor<Self, 2> {
        through_host(values, forward)
    }

    /// `[rows, 1]`: the dot product of each row of `left` with the same row of `right`.
    fn row_dots(left: Tensor<Self, 2>, right: Tensor<Self, 2>) -> Tensor<Self, 2> {
        (left * right).sum_dim(1)
    }
}
