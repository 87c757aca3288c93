//! How much memory there is to work with.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes that this process can still use, within its cgroup's limit. No limit if it is unknown.
pub(crate) fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let own = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(own, false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    // A cgroup's own count of free memory takes cached files as used, though they give way.
    let allowed = group.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(allowed)
}

/// Refuses work that needs more memory than there is.
pub(crate) fn require(needed: u64) -> anyhow::Result<()> {
    // Asking takes a millisecond, which small work can do without.
    let available = if needed > 1 << 26 { available() } else { u64::MAX };
    let [needed_gb, available_gb] = [needed, available].map(|bytes| bytes as f64 / 1e9);
    anyhow::ensure!(
        needed <= available,
        "this needs about {needed_gb:.1} GB of memory, and {available_gb:.1} GB are free"
    );
    Ok(())
}
