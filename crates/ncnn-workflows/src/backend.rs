//! The burn backends that are built in, and the choice among them.

use std::fmt;
use std::str::FromStr;

use ncnn_kernels::Kernels;

use crate::Error;

#[cfg(not(any(feature = "flex", feature = "ndarray")))]
compile_error!("turn on at least one of the features `flex` and `ndarray`");

/// The CPU backend that runs by default.
#[cfg(feature = "flex")]
pub type Cpu = burn_flex::Flex;
/// The CPU backend that runs by default.
#[cfg(not(feature = "flex"))]
pub type Cpu = burn_ndarray::NdArray;

/// A backend that is built in. Each is a cargo feature of the same name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, through burn-flex.
    #[cfg(feature = "flex")]
    #[default]
    Flex,
    /// The CPU, through burn-ndarray.
    #[cfg(feature = "ndarray")]
    #[cfg_attr(not(feature = "flex"), default)]
    Ndarray,
    /// An NVIDIA GPU.
    #[cfg(feature = "cuda")]
    Cuda,
    /// An AMD, Intel, Apple or NVIDIA GPU, through Vulkan or Metal.
    #[cfg(feature = "wgpu")]
    Wgpu,
}

/// Work that can run on any backend.
pub trait OnBackend {
    /// What it gives.
    type Output;

    /// Runs it on this device.
    fn run<B: Kernels>(self, device: &B::Device) -> Self::Output;
}

/// `on_device!(backend, work, arguments..)` is `work::<B>(arguments.., &device)`, with the backend's
/// type and its default device.
macro_rules! on_device {
    ($backend:expr, $($work:ident)::+ $(, $argument:expr)*) => {
        match $backend {
            #[cfg(feature = "flex")]
            Backend::Flex => $($work)::+::<burn_flex::Flex>($($argument,)* &Default::default()),
            #[cfg(feature = "ndarray")]
            Backend::Ndarray => $($work)::+::<burn_ndarray::NdArray>($($argument,)* &Default::default()),
            #[cfg(feature = "cuda")]
            Backend::Cuda => $($work)::+::<ncnn_kernels::gpu::Cuda>($($argument,)* &Default::default()),
            #[cfg(feature = "wgpu")]
            Backend::Wgpu => $($work)::+::<ncnn_kernels::gpu::Wgpu>($($argument,)* &Default::default()),
        }
    };
}

pub(crate) use on_device;

impl Backend {
    /// Every one that is built in.
    pub const ALL: &[Self] = &[
        #[cfg(feature = "flex")]
        Self::Flex,
        #[cfg(feature = "ndarray")]
        Self::Ndarray,
        #[cfg(feature = "cuda")]
        Self::Cuda,
        #[cfg(feature = "wgpu")]
        Self::Wgpu,
    ];

    /// Its name, which is that of its feature.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(feature = "flex")]
            Self::Flex => "flex",
            #[cfg(feature = "ndarray")]
            Self::Ndarray => "ndarray",
            #[cfg(feature = "cuda")]
            Self::Cuda => "cuda",
            #[cfg(feature = "wgpu")]
            Self::Wgpu => "wgpu",
        }
    }

    /// Runs `work` on its default device. [`probe`](Self::probe) first.
    pub fn run<W: OnBackend>(self, work: W) -> W::Output {
        on_device!(self, W::run, work)
    }

    /// Whether it computes on a GPU.
    pub fn is_gpu(self) -> bool {
        matches!(self.name(), "cuda" | "wgpu")
    }

    /// Checks that this machine can run it, and gives the GPU's name if it uses one.
    pub fn probe(self) -> Result<Option<String>, Error> {
        Ok(match self {
            #[cfg(feature = "flex")]
            Self::Flex => None,
            #[cfg(feature = "ndarray")]
            Self::Ndarray => None,
            #[cfg(feature = "cuda")]
            Self::Cuda => {
                let name = ncnn_kernels::gpu::probe_cuda().map_err(Error::foreign)?;
                if !ncnn_kernels::gpu::has_cublas() {
                    tracing::warn!(
                        "products will be slower without cuBLAS and a driver for CUDA 12.5"
                    );
                }
                Some(name)
            }
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Some(ncnn_kernels::gpu::probe_wgpu().map_err(Error::foreign)?),
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let names = Vec::from_iter(Self::ALL.iter().map(|backend| backend.name()));
        Self::ALL.iter().copied().find(|backend| backend.name() == name).ok_or_else(|| {
            Error::Refused(format!(
                "this build has {}\n  help: flex, ndarray, cuda and wgpu are cargo features of those names",
                names.join(" and ")
            ))
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
