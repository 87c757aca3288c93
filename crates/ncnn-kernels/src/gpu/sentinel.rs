//! Noticing that CubeCL has dropped a kernel.

use crate::DeviceError;

/// Travels with work to CubeCL's thread. If a tensor's memory could not be had, CubeCL panics there
/// and catches the panic, and all that shows of it is that the work is dropped while unwinding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sentinel;

impl Drop for Sentinel {
    fn drop(&mut self) {
        if std::thread::panicking() {
            DeviceError::record("a kernel could not be launched");
        }
    }
}
