//! Moving values between vectors and tensors. On the CPU backends nothing is copied.

use burn::Tensor;
use burn::tensor::TensorData;
use burn::tensor::backend::Backend;

/// Row-major `values` as a tensor.
pub fn to_tensor<B: Backend, const D: usize>(
    values: Vec<f32>,
    shape: [usize; D],
    device: &B::Device,
) -> Tensor<B, D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A tensor's values, row-major.
pub fn to_vec<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Vec<f32> {
    tensor.into_data().convert::<f32>().into_vec().expect("the data was just converted to f32")
}

/// A tensor of the same shape, with what `map` makes of the values.
pub(crate) fn through_host<B: Backend>(
    tensor: Tensor<B, 2>,
    map: impl FnOnce(&[f32]) -> Vec<f32>,
) -> Tensor<B, 2> {
    let (shape, device) = (tensor.dims(), tensor.device());
    to_tensor(map(&to_vec(tensor)), shape, &device)
}
