//! How much memory there is to work with.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Address space that code, stacks and the allocator's reserve take without using memory.
const UNTOUCHED: u64 = 1 << 29;

/// The bytes that this process can still use, within its cgroup's limit and its own. No limit if it is unknown.
pub fn available() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let free = system.available_memory();
    let process = sysinfo::get_current_pid().ok().and_then(|pid| {
        let own = ProcessesToUpdate::Some(&[pid]);
        system.refresh_processes_specifics(own, false, ProcessRefreshKind::nothing().with_memory());
        system.process(pid)
    });
    // A cgroup's own count of free memory takes cached files as used, though they give way.
    let group = process.and_then(|process| process.cgroup_limits());
    let in_group = group.map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let used = process.map_or(0, |process| process.memory()) + UNTOUCHED;
    free.min(in_group).min(address_space().saturating_sub(used))
}

/// What `ulimit -v` and `ulimit -d` allow.
#[cfg(unix)]
fn address_space() -> u64 {
    let limit = |resource| {
        let mut limits =
            libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the pointer must be valid for writing one `rlimit`. It comes from a `&mut` to a local one.
        unsafe { libc::getrlimit(resource, &mut limits) };
        #[allow(clippy::unnecessary_cast, reason = "it has 32 bits on some systems")]
        let bytes = limits.rlim_cur as u64;
        bytes
    };
    limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA))
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    u64::MAX
}

/// Work needs more memory than there is.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("this needs about {:.1} GB of memory, and {:.1} GB are free", *.needed as f64 / 1e9, *.available as f64 / 1e9)]
pub struct Shortage {
    /// In bytes.
    pub needed: u64,
    /// In bytes.
    pub available: u64,
}

/// Refuses work that needs more bytes than there are.
pub fn require(needed: u64) -> Result<(), Shortage> {
    // Asking takes a millisecond, which small work can do without.
    let available = if needed > 1 << 26 { available() } else { u64::MAX };
    if needed <= available { Ok(()) } else { Err(Shortage { needed, available }) }
}
