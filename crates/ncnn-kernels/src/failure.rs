//! Turning a GPU's failure into an error.
//!
//! When memory runs out, CubeCL panics on its own thread, and carries on without that kernel. What
//! is read back later is whatever the memory held, so no result may be used after a failure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use crate::Linalg;

/// The first failure. Any tensor on a GPU may depend on it, so it stays for the life of the process.
static FAILURE: OnceLock<DeviceError> = OnceLock::new();

/// A GPU has failed, for this reason.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the GPU failed, most likely for want of memory: {0}")]
pub struct DeviceError(String);

impl DeviceError {
    /// Makes all further [`checked`] work on a GPU an error.
    pub fn record(cause: &str) -> Self {
        FAILURE.get_or_init(|| Self(cause.lines().next().unwrap_or_default().to_owned())).clone()
    }
}

/// The result of `work`, once the device has finished it, unless a GPU has failed during it or before.
pub fn checked<B: Linalg, T>(
    device: &B::Device,
    work: impl FnOnce() -> T,
) -> Result<T, DeviceError> {
    if !B::IS_GPU {
        return Ok(work());
    }
    let earlier = || FAILURE.get().cloned().map_or(Ok(()), Err);
    earlier()?;
    match catch_unwind(AssertUnwindSafe(|| (work(), B::sync(device)))) {
        Ok((result, Ok(()))) => earlier().map(|()| result),
        Ok((_, Err(error))) => Err(DeviceError::record(&error.to_string())),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            Err(DeviceError::record(text.unwrap_or("burn panicked")))
        }
    }
}
