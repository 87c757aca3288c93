//! What made a result.

use std::path::PathBuf;
use std::sync::LazyLock;

use sysinfo::{CpuRefreshKind, System};

use crate::Inputs;

/// The running program. On Linux that stays so after a rebuild has replaced its file.
pub(super) fn own_binary() -> std::io::Result<PathBuf> {
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() { Ok(running) } else { std::env::current_exe() }
}

/// The start of the binary's checksum.
pub(super) fn build_checksum() -> Option<&'static str> {
    static CHECKSUM: LazyLock<Option<String>> =
        LazyLock::new(|| ncnn_datasets::file_checksum(&own_binary().ok()?).ok());
    CHECKSUM.as_deref().map(|sum| &sum[..8])
}

/// The version, and the start of the binary's checksum.
pub(crate) fn build() -> &'static str {
    static BUILD: LazyLock<String> = LazyLock::new(|| {
        format!("{} ({})", env!("CARGO_PKG_VERSION"), build_checksum().unwrap_or("unknown"))
    });
    &BUILD
}

pub(super) fn of_job(inputs: &Inputs, gpu: Option<&str>) -> Vec<(String, String)> {
    static MACHINE: LazyLock<String> = LazyLock::new(|| {
        let processor = System::new().ok().and_then(|mut system| {
            system.refresh_cpu_list(CpuRefreshKind::nothing());
            system.cpus().first().map(|cpu| cpu.brand().trim().to_owned())
        });
        format!(
            "{}, {} {}",
            processor.unwrap_or_default(),
            std::env::consts::OS,
            std::env::consts::ARCH
        )
    });
    let threads = rayon::current_num_threads().to_string();
    let own = [
        ("build", build()),
        ("machine", &MACHINE),
        ("ran on", gpu.unwrap_or("the CPU")),
        ("threads", &threads),
    ];
    let data =
        inputs.iter().map(|(name, checksum)| (format!("checksum of {name}"), checksum.clone()));
    own.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).chain(data).collect()
}
