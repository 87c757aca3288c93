//! Borrowing the memory of the CPU backends' tensors.

use std::ops::Deref;

use burn::Tensor;
use burn::tensor::backend::Backend;
use burn::tensor::{FloatDType, Shape};
use faer::MatRef;

use crate::linalg::rows_of;

/// A backend whose tensors are in main memory.
pub trait Host: Backend {
    /// The same values, row-major and without gaps.
    fn pack(tensor: Self::FloatTensorPrimitive) -> Self::FloatTensorPrimitive;

    /// The values of a packed `f32` tensor.
    fn values(tensor: &Self::FloatTensorPrimitive) -> &[f32];
}

/// A tensor's values as a row-major slice. They are copied only if they were stored otherwise.
pub struct Lent<B: Host> {
    tensor: B::FloatTensorPrimitive,
    shape: Shape,
}

impl<B: Host> Lent<B> {
    pub fn new<const D: usize>(tensor: &Tensor<B, D>) -> Self {
        let primitive = tensor.clone().cast(FloatDType::F32).into_primitive().tensor();
        Self { tensor: B::pack(primitive), shape: tensor.shape() }
    }

    /// With the last dimension as columns.
    pub fn matrix(&self) -> MatRef<'_, f32> {
        rows_of(self, self.shape[self.shape.len() - 1])
    }
}

impl<B: Host> Deref for Lent<B> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        B::values(&self.tensor)
    }
}

#[cfg(feature = "flex")]
impl Host for burn_flex::Flex {
    fn pack(tensor: burn_flex::FlexTensor) -> burn_flex::FlexTensor {
        if tensor.as_slice::<f32>().is_some() { tensor } else { tensor.to_contiguous() }
    }

    fn values(tensor: &burn_flex::FlexTensor) -> &[f32] {
        tensor.as_slice().expect("the tensor is packed")
    }
}

#[cfg(feature = "ndarray")]
impl Host for burn_ndarray::NdArray {
    fn pack(tensor: burn_ndarray::NdArrayTensor) -> burn_ndarray::NdArrayTensor {
        match tensor {
            burn_ndarray::NdArrayTensor::F32(storage) if !storage.view().is_standard_layout() => {
                storage.view().as_standard_layout().into_owned().into_shared().into()
            }
            packed => packed,
        }
    }

    fn values(tensor: &burn_ndarray::NdArrayTensor) -> &[f32] {
        let burn_ndarray::NdArrayTensor::F32(storage) = tensor else {
            unreachable!("the tensor was cast to f32")
        };
        storage.view().to_slice().expect("the tensor is packed")
    }
}
