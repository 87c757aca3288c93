//! Finding out whether a GPU backend can run, before burn tries it.

/// What a GPU backend lacks on this machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unavailable {
    /// The CUDA driver's library cannot be loaded.
    #[error(
        "the cuda backend found no NVIDIA driver (libcuda); install it, or use another backend"
    )]
    Driver,
    /// The driver gives no device, for this reason.
    #[error("the NVIDIA driver offers no GPU ({0}); check nvidia-smi and CUDA_VISIBLE_DEVICES")]
    Device(String),
    /// The library that compiles the kernels cannot be loaded.
    #[error(
        "the cuda backend found no NVRTC (libnvrtc); install the CUDA toolkit and put its lib64 folder on LD_LIBRARY_PATH"
    )]
    Nvrtc,
    /// The headers that the kernels include are missing.
    #[error(
        "the cuda backend found no CUDA toolkit; set CUDA_PATH to the folder that holds include/cuda_runtime.h"
    )]
    Toolkit,
    /// The toolkit's kernels do not compile, load or run, for this reason.
    #[error(
        "the cuda backend cannot run a kernel ({0}); if the CUDA toolkit is newer than the CUDA version that nvidia-smi shows, update the driver or use an older toolkit"
    )]
    Kernel(String),
    /// wgpu finds nothing to run on.
    #[error(
        "the wgpu backend found no {0} adapter; install your GPU's driver for it, or use another backend"
    )]
    Adapter(String),
}

/// The name of the GPU that [`Cuda`](super::Cuda) uses by default, if it runs a kernel.
#[cfg(feature = "cuda")]
pub fn probe_cuda() -> Result<String, Unavailable> {
    use cudarc::driver::{result, sys};

    // SAFETY: loading a library runs its initialisers, which must be sound. This one is looked for
    // only under the names of NVIDIA's driver, which any use of CUDA loads.
    if !unsafe { sys::is_culib_present() } {
        return Err(Unavailable::Driver);
    }
    let name = result::init()
        .and_then(|()| result::device::get(0))
        .and_then(result::device::get_name)
        .map_err(|error| Unavailable::Device(format!("{:?}", error.0)))?;
    // SAFETY: loading a library runs its initialisers, which must be sound. This one is looked for
    // only under the names of NVIDIA's NVRTC, which CubeCL loads too.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err(Unavailable::Nvrtc);
    }
    let header = cubecl::cuda::install::cuda_path().map(|root| root.join("include/cuda_runtime.h"));
    header.filter(|header| header.is_file()).ok_or(Unavailable::Toolkit)?;
    static RAN: std::sync::OnceLock<Result<(), String>> = std::sync::OnceLock::new();
    let ran = RAN.get_or_init(|| run_a_kernel().map_err(|cause| cause.to_string()));
    ran.clone().map(|()| name).map_err(Unavailable::Kernel)
}

/// Goes the way of CubeCL's kernels: NVRTC makes PTX for this GPU, and the driver compiles that. A
/// driver refuses the PTX of a newer toolkit.
#[cfg(feature = "cuda")]
fn run_a_kernel() -> Result<(), Box<dyn std::error::Error>> {
    use cudarc::driver::{CudaContext, DriverError, LaunchConfig};
    use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};

    const SOURCE: &str = r#"extern "C" __global__ void probe() {}"#;
    let named = |error: DriverError| format!("{:?}", error.0);
    let context = CudaContext::new(0).map_err(named)?;
    let (major, minor) = context.compute_capability().map_err(named)?;
    let options = vec![format!("--gpu-architecture=sm_{major}{minor}")];
    let ptx = compile_ptx_with_opts(SOURCE, CompileOptions { options, ..Default::default() })
        .map_err(|_| format!("NVRTC does not compile for sm_{major}{minor}"))?;
    let kernel =
        context.load_module(ptx).and_then(|it| it.load_function("probe")).map_err(named)?;
    let stream = context.default_stream();
    // SAFETY: the arguments must match the kernel's, and its accesses be in bounds. `SOURCE` takes no
    // argument, is given none, and touches no memory.
    unsafe { stream.launch_builder(&kernel).launch(LaunchConfig::for_num_elems(1)) }
        .map_err(named)?;
    stream.synchronize().map_err(named)?;
    // CubeCL uses the same primary context, and would have to start it again.
    std::mem::forget(context);
    Ok(())
}

/// Whether large products on [`Cuda`](super::Cuda) go to cuBLAS, which needs a driver for CUDA 12.5
/// or later. Without it they are slower, and take longer to compile.
#[cfg(feature = "cuda")]
pub fn has_cublas() -> bool {
    probe_cuda().is_ok() && super::cublas::is_present()
}

/// The name of the adapter that [`Wgpu`](super::Wgpu) prefers, if there is one.
#[cfg(feature = "wgpu")]
pub fn probe_wgpu() -> Result<String, Unavailable> {
    use burn_wgpu::graphics::{AutoGraphicsApi, GraphicsApi};

    let api = AutoGraphicsApi::backend();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: api.into(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let request = instance.request_adapter(&wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    });
    let adapter = cubecl::future::block_on(request);
    adapter.map(|found| found.get_info().name).map_err(|_| Unavailable::Adapter(format!("{api:?}")))
}
