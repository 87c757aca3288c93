//! Matrix products by NVIDIA's cuBLAS, which needs no compiling or tuning when a new shape comes.
//!
//! CubeCL keeps its streams to itself. So cuBLAS gets one of its own, and events on the whole
//! context order the two: a product waits for all that was launched before it, and all that is
//! launched later waits for the product. The host waits for neither.

use std::any::Any;
use std::cell::OnceCell;
use std::error::Error;
use std::ffi::c_void;
use std::sync::LazyLock;

use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::Runtime;
use cubecl::cuda::CudaRuntime;
use cubecl::device::Device;
use cubecl::device_handle::DeviceHandle;
use cubecl::server::{Binding, ComputeServer};
use cubecl::stream_id::StreamId;
use cudarc::cublas::sys::{
    cublasComputeType_t, cublasGemmAlgo_t, cublasHandle_t, cublasOperation_t, cudaDataType,
};
use cudarc::driver::result::{ctx, event, memset_d8_sync, stream};
use cudarc::driver::sys::{
    CUcontext, CUevent, CUevent_flags, CUevent_wait_flags, CUresult, CUstream,
};
use cudarc::{cublas, driver};

use super::launch::dims;
use super::precision::Precision;
use super::sentinel::Sentinel;
use crate::DeviceError;

type Server = <CudaRuntime as Runtime>::Server;
type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type OnContext = unsafe extern "C" fn(CUcontext, CUevent) -> CUresult;

/// `cuCtxRecordEvent` and `cuCtxWaitEvent`, if cuBLAS is here and the driver has them (CUDA 12.5
/// on). They are looked up by name, since cudarc leaves them out when it is built for an older one.
static BARRIERS: LazyLock<Option<[OnContext; 2]>> = LazyLock::new(|| {
    // SAFETY: a symbol must be given its true type, and its library must stay loaded. `OnContext` is
    // the signature of both functions in `cuda.h`, and cudarc keeps the library in a static. Only
    // NVIDIA's driver and cuBLAS are loaded, whose initialisers are sound.
    unsafe {
        let find = |name: &str| driver::sys::culib().get(name.as_bytes()).ok().map(|found| *found);
        let both = [find("cuCtxRecordEvent")?, find("cuCtxWaitEvent")?];
        cublas::sys::is_culib_present().then_some(both)
    }
});

/// Whether cuBLAS can be used. CUDA's driver must be here.
pub(super) fn is_present() -> bool {
    BARRIERS.is_some()
}

/// Fills the row-major `result`, unless this is not CUDA or cuBLAS is missing. A product that fails
/// is all NaN, and is recorded as a [`DeviceError`].
pub(super) fn multiply<R: CubeRuntime>(
    factors: [&CubeTensor<R>; 2],
    result: &CubeTensor<R>,
    precision: Precision,
) -> bool {
    let on_cuda = (result as &dyn Any).downcast_ref::<CubeTensor<CudaRuntime>>();
    let Some(result) = on_cuda.filter(|_| is_present()) else { return false };
    let ([rows, inner], [_, columns]) = (dims(factors[0]), dims(result));
    let product = Product {
        factors: factors.map(Factor::new),
        result: result.handle.clone().binding(),
        sizes: [rows, columns, inner],
        precision,
    };
    let stream = StreamId::current();
    DeviceHandle::<Server>::new(result.device.to_id()).submit(move |server| {
        let _sentinel = Sentinel;
        if let Err(cause) = product.launch(server, stream) {
            DeviceError::record(&format!("a matrix product failed in cuBLAS: {cause}"));
        }
    });
    true
}

/// cuBLAS reads columns, and so sees the transpose of a row-major matrix.
struct Factor {
    memory: Binding,
    operation: cublasOperation_t,
    stride: usize,
}

impl Factor {
    fn new<R: CubeRuntime>(tensor: &CubeTensor<R>) -> Self {
        let ([rows, columns], strides) = (dims(tensor), tensor.meta.strides());
        // The distance between `count` lines of `length` values that have no gaps within them.
        let between = |count: usize, length: usize, apart: usize, step: usize| {
            let apart = if count == 1 { length } else { apart };
            ((length == 1 || step == 1) && apart >= length).then_some(apart)
        };
        let by_rows = between(rows, columns, strides[0], strides[1]);
        let (operation, stride) = match (by_rows, between(columns, rows, strides[1], strides[0])) {
            (Some(stride), _) => (cublasOperation_t::CUBLAS_OP_N, stride),
            (_, Some(stride)) => (cublasOperation_t::CUBLAS_OP_T, stride),
            _ => return Self::new(&into_contiguous(tensor.clone())),
        };
        Self { memory: tensor.handle.clone().binding(), operation, stride }
    }
}

struct Product {
    factors: [Factor; 2],
    result: Binding,
    /// The result's rows and columns, and the length of its sums.
    sizes: [usize; 3],
    precision: Precision,
}

impl Product {
    /// Runs on the device's own thread, after the launches that were queued before it.
    fn launch(self, server: &mut Server, stream: StreamId) -> Outcome {
        thread_local!(static BLAS: OnceCell<Outcome<Blas>> = const { OnceCell::new() });
        // This also makes the device's context current.
        let mut address = |memory: &Binding| {
            server.get_resource(memory.clone(), stream).map(|found| found.resource().ptr)
        };
        let [left, right] = &self.factors;
        let addresses = [address(&left.memory)?, address(&right.memory)?, address(&self.result)?];
        // SAFETY: `Factor::new` and `multiply` took the sizes and strides from the tensors that these
        // addresses belong to, and `self` holds their bindings. Whatever reuses their memory is
        // launched later, and `in_turn` makes it wait.
        let launched = BLAS.with(|blas| match blas.get_or_init(Blas::new) {
            Ok(blas) => blas.in_turn(|| unsafe { self.call(blas, addresses) }),
            Err(cause) => Err(cause.to_string().into()),
        });
        if launched.is_err() {
            let bytes = self.sizes[0] * self.sizes[1] * size_of::<f32>();
            ctx::synchronize()?;
            // SAFETY: the bytes must lie within one allocation. The result is row-major with no gaps, has
            // exactly this many, and is kept by `self.result`. Bytes of 0xff make NaNs.
            unsafe { memset_d8_sync(addresses[2], 0xff, bytes)? };
            ctx::synchronize()?;
        }
        launched
    }

    /// `resultᵀ = rightᵀ leftᵀ`.
    ///
    /// # Safety
    /// Each address must be that of device memory with this product's size and stride for it, which
    /// nothing else writes or frees until the product has run.
    unsafe fn call(&self, blas: &Blas, [at_left, at_right, at_result]: [u64; 3]) -> Outcome {
        let ([left, right], [rows, columns, inner]) = (&self.factors, self.sizes);
        let (float, [one, zero]) =
            (cudaDataType::CUDA_R_32F, [&1.0_f32, &0.0].map(std::ptr::from_ref));
        let arithmetic = match self.precision {
            Precision::Exact => cublasComputeType_t::CUBLAS_COMPUTE_32F,
            Precision::Rounded => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32,
        };
        // SAFETY: cuBLAS stays within the sizes and strides that it is given, for which this function
        // requires valid memory. It reads `one` and `zero`, which are static `f32`s, on the host.
        unsafe {
            cublas::result::gemm_ex(
                blas.handle,
                right.operation,
                left.operation,
                columns.try_into()?,
                rows.try_into()?,
                inner.try_into()?,
                one.cast(),
                at_right as *const c_void,
                float,
                right.stride.try_into()?,
                at_left as *const c_void,
                float,
                left.stride.try_into()?,
                zero.cast(),
                at_result as *mut c_void,
                float,
                columns.try_into()?,
                arithmetic,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )?;
        }
        Ok(())
    }
}

/// One device's cuBLAS. It lasts as long as the device's thread, which never ends.
struct Blas {
    context: CUcontext,
    stream: CUstream,
    event: CUevent,
    handle: cublasHandle_t,
}

impl Blas {
    fn new() -> Outcome<Self> {
        let blas = Self {
            context: ctx::get_current()?.ok_or("there is no CUDA context")?,
            stream: stream::create(stream::StreamKind::NonBlocking)?,
            event: event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?,
            handle: cublas::result::create_handle()?,
        };
        // SAFETY: the handle and the stream must be live. Both were made above, and are never destroyed.
        unsafe { cublas::result::set_stream(blas.handle, blas.stream.cast())? };
        Ok(blas)
    }

    /// Puts what `launch` adds to our stream between all earlier and all later work.
    fn in_turn(&self, launch: impl FnOnce() -> Outcome) -> Outcome {
        let [record, wait] = BARRIERS.ok_or("cuBLAS is missing")?;
        // SAFETY: each call needs a live context, stream and event. `Blas::new` made or fetched them on
        // this thread, and `Blas` has no `Drop` that would destroy them.
        unsafe {
            record(self.context, self.event).result()?;
            stream::wait_event(self.stream, self.event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)?;
            launch()?;
            event::record(self.event, self.stream)?;
            Ok(wait(self.context, self.event).result()?)
        }
    }
}
