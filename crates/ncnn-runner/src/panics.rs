//! What the command does about panics in the libraries below it.

use crate::interrupt;

/// Keeps quiet about the panics that the Parquet reader turns into errors, and ends the process when
/// one of CubeCL's threads panics.
///
/// CubeCL does that when memory runs out, and then carries on without that kernel. The libraries find
/// that out when they read a result, but a user's own task may not, so no result is kept after it.
pub(crate) fn install_hook() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let thread = std::thread::current();
        if thread.name().is_some_and(|name| name.starts_with("DSD-") || name.starts_with("DSU-")) {
            let cause =
                panic.payload_as_str().and_then(|text| text.lines().next()).unwrap_or_default();
            let error = format!(
                "the GPU failed, most likely for want of memory: {cause}\n  \
                 help: free it, or lower `batch_size` or `--jobs`; the same command resumes"
            );
            interrupt::end(error, 1);
        }
        if !ncnn_workflows::tables::is_caught(panic) {
            usual(panic);
        }
    }));
}
