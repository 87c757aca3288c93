//! The burn backends that are built in, and the choice among them.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[cfg(not(any(feature = "flex", feature = "ndarray")))]
compile_error!("turn on at least one of the features `flex` and `ndarray`");

/// The CPU backend that runs by default.
#[cfg(feature = "flex")]
pub(crate) type Cpu = burn_flex::Flex;
#[cfg(not(feature = "flex"))]
pub(crate) type Cpu = burn_ndarray::NdArray;

/// The value of `--backend`. Each is a cargo feature of the same name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BackendChoice {
    /// The CPU, through burn-flex
    #[cfg(feature = "flex")]
    #[default]
    Flex,
    /// The CPU, through burn-ndarray
    #[cfg(feature = "ndarray")]
    #[cfg_attr(not(feature = "flex"), default)]
    Ndarray,
    /// An NVIDIA GPU
    #[cfg(feature = "cuda")]
    Cuda,
    /// An AMD, Intel, Apple or NVIDIA GPU, through Vulkan or Metal
    #[cfg(feature = "wgpu")]
    Wgpu,
}

impl BackendChoice {
    pub(crate) fn is_gpu(self) -> bool {
        !matches!(self.to_string().as_str(), "flex" | "ndarray")
    }

    /// Checks that this machine can run the backend, and gives the GPU's name if it uses one.
    pub(crate) fn probe(self) -> anyhow::Result<Option<String>> {
        if self.is_gpu() {
            end_when_the_gpu_fails();
        }
        Ok(match self {
            #[cfg(feature = "flex")]
            Self::Flex => None,
            #[cfg(feature = "ndarray")]
            Self::Ndarray => None,
            #[cfg(feature = "cuda")]
            Self::Cuda => {
                let name = ncnn_kernels::gpu::probe_cuda()?;
                if !ncnn_kernels::gpu::has_cublas() {
                    tracing::warn!(
                        "products will be slower without cuBLAS and a driver for CUDA 12.5"
                    );
                }
                Some(name)
            }
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Some(ncnn_kernels::gpu::probe_wgpu()?),
        })
    }
}

/// When memory runs out, CubeCL panics on its own thread and then carries on without that kernel.
/// What is read back later would be whatever the memory held, so no result may be kept after it.
fn end_when_the_gpu_fails() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        if !thread.name().is_some_and(|name| name.starts_with("DSD-") || name.starts_with("DSU-")) {
            return usual(panic);
        }
        let cause = panic.payload_as_str().and_then(|text| text.lines().next()).unwrap_or_default();
        let error = format!(
            "the GPU failed, most likely for want of memory: {cause}\n  \
             help: free it, or lower `batch_size` or `--jobs`; the same command resumes"
        );
        crate::interrupt::end(error, 1);
    }));
}

impl fmt::Display for BackendChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no variant is skipped").get_name())
    }
}

/// `with_backend!(choice, |B, device| expression)` evaluates the expression with `B` as the chosen
/// backend's type and `device` as its default device.
macro_rules! with_backend {
    ($choice:expr, |$backend:ident, $device:ident| $body:expr) => {{
        use $crate::backend::{BackendChoice, with_backend};
        match $choice {
            #[cfg(feature = "flex")]
            BackendChoice::Flex => with_backend!(@on burn_flex::Flex, $backend, $device, $body),
            #[cfg(feature = "ndarray")]
            BackendChoice::Ndarray => {
                with_backend!(@on burn_ndarray::NdArray, $backend, $device, $body)
            }
            #[cfg(feature = "cuda")]
            BackendChoice::Cuda => with_backend!(@on ncnn_kernels::gpu::Cuda, $backend, $device, $body),
            #[cfg(feature = "wgpu")]
            BackendChoice::Wgpu => with_backend!(@on ncnn_kernels::gpu::Wgpu, $backend, $device, $body),
        }
    }};
    (@on $type:ty, $backend:ident, $device:ident, $body:expr) => {{
        type $backend = $type;
        let $device = burn::tensor::Device::<$backend>::default();
        $body
    }};
}

pub(crate) use with_backend;
