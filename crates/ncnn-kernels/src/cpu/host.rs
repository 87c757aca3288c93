//! Reaching the memory of the CPU backends' tensors.
//!
//! It goes past burn's `TensorData`, whose conversions would take a fifth of a small network's step.

use std::ops::{Deref, DerefMut};

use burn::Tensor;
use burn::tensor::backend::Backend;
use burn::tensor::{FloatDType, TensorData, TensorPrimitive};
use faer::MatRef;

use crate::linalg::rows_of;

/// A backend whose tensors are in main memory.
pub trait Host: Backend {
    /// A tensor that owns these values.
    fn from_data(data: TensorData) -> Self::FloatTensorPrimitive;

    /// The same values, row-major and without gaps.
    fn pack(tensor: Self::FloatTensorPrimitive) -> Self::FloatTensorPrimitive;

    /// The values of a packed `f32` tensor.
    fn values(tensor: &Self::FloatTensorPrimitive) -> &[f32];

    /// The same, for writing. They are copied first if another tensor shares them.
    fn values_mut(tensor: &mut Self::FloatTensorPrimitive) -> &mut [f32];
}

/// Row-major `values` as a tensor.
pub fn tensor<B: Host, const D: usize>(values: Vec<f32>, shape: [usize; D]) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(B::from_data(TensorData::new(values, shape))))
}

/// A tensor's values as a row-major slice. They are copied only if they were stored otherwise, or are
/// written while another tensor shares them.
pub struct Packed<B: Host> {
    tensor: B::FloatTensorPrimitive,
    columns: usize,
}

impl<B: Host> Packed<B> {
    #[inline]
    pub fn new<const D: usize>(tensor: Tensor<B, D>) -> Self {
        let columns = tensor.dims()[D - 1];
        Self { tensor: B::pack(tensor.cast(FloatDType::F32).into_primitive().tensor()), columns }
    }

    #[inline]
    pub fn of<const D: usize>(tensor: &Tensor<B, D>) -> Self {
        Self::new(tensor.clone())
    }

    /// With the last dimension as columns.
    pub fn matrix(&self) -> MatRef<'_, f32> {
        rows_of(self, self.columns)
    }

    #[inline]
    pub fn into_tensor<const D: usize>(self) -> Tensor<B, D> {
        Tensor::from_primitive(TensorPrimitive::Float(self.tensor))
    }
}

impl<B: Host> Deref for Packed<B> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        B::values(&self.tensor)
    }
}

impl<B: Host> DerefMut for Packed<B> {
    fn deref_mut(&mut self) -> &mut [f32] {
        B::values_mut(&mut self.tensor)
    }
}

#[cfg(feature = "flex")]
impl Host for burn_flex::Flex {
    fn from_data(data: TensorData) -> burn_flex::FlexTensor {
        burn_flex::FlexTensor::from_data(data)
    }

    #[inline]
    fn pack(tensor: burn_flex::FlexTensor) -> burn_flex::FlexTensor {
        if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }
    }

    fn values(tensor: &burn_flex::FlexTensor) -> &[f32] {
        tensor.as_slice().expect("the tensor is packed")
    }

    fn values_mut(tensor: &mut burn_flex::FlexTensor) -> &mut [f32] {
        // A part of a larger tensor gets memory of its own.
        if tensor.storage::<f32>().len() != tensor.layout().num_elements() {
            let values = Self::values(tensor).to_vec();
            *tensor = Self::from_data(TensorData::new(values, tensor.layout().shape().clone()));
        }
        tensor.storage_mut()
    }
}

#[cfg(feature = "ndarray")]
impl Host for burn_ndarray::NdArray {
    fn from_data(data: TensorData) -> burn_ndarray::NdArrayTensor {
        burn_ndarray::NdArrayTensor::from_data(data)
    }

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

    fn values_mut(tensor: &mut burn_ndarray::NdArrayTensor) -> &mut [f32] {
        let burn_ndarray::NdArrayTensor::F32(storage) = tensor else {
            unreachable!("the tensor was cast to f32")
        };
        storage.ensure_owned().as_slice_mut().expect("the tensor is packed")
    }
}
