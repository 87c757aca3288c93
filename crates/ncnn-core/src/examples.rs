//! What a network is trained on.

use burn::Tensor;
use burn::tensor::TensorData;
use burn::tensor::backend::Backend;

/// Pairs of an input and the output that it should give.
pub trait Examples<B: Backend> {
    /// How many there are.
    fn count(&self) -> usize;

    /// Those at `indices`, as `[batch, inputs]` and `[batch, outputs]`.
    fn batch(&self, indices: &[usize]) -> (Tensor<B, 2>, Tensor<B, 2>);
}

/// Inputs and targets, one example a row.
impl<B: Backend> Examples<B> for (Tensor<B, 2>, Tensor<B, 2>) {
    fn count(&self) -> usize {
        self.0.dims()[0].min(self.1.dims()[0])
    }

    fn batch(&self, indices: &[usize]) -> (Tensor<B, 2>, Tensor<B, 2>) {
        let indices: Vec<i64> = indices.iter().map(|&index| index as i64).collect();
        let rows = Tensor::from_data(TensorData::from(indices.as_slice()), &self.0.device());
        (self.0.clone().select(0, rows.clone()), self.1.clone().select(0, rows))
    }
}
