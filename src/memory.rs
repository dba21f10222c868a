//! Refuses work that the host's memory cannot hold, before the system would end the process for it.

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::{Error, Result};

/// Less than this is not worth asking the system about.
const SMALL: u64 = 128 << 20;

/// Fails if `what` needs more bytes than there are.
pub(crate) fn require(bytes: u64, what: &str) -> Result<()> {
    // An eighth is left for frames, kernels' buffers and the allocator.
    match (bytes > SMALL).then(room).flatten().map(|room| room - room / 8) {
        Some(room) if bytes > room => {
            let [needed, room] = [bytes, room].map(|bytes| bytes >> 20);
            Err(Error::TooLarge(format!(
                "{what} needs {needed} MiB of memory, and there is room for {room} MiB"
            )))
        }
        _ => Ok(()),
    }
}

/// The bytes for a cache: `wanted`, or else half of what is left beside `planned` more.
pub(crate) fn spare(planned: u64, wanted: usize) -> usize {
    room().map_or(wanted, |room| (room.saturating_sub(planned) / 2).min(wanted as u64) as usize)
}

/// What this process can still take, under the machine's, its container's and its own limits.
fn room() -> Option<u64> {
    let mut system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()),
    )
    .ok()?;
    let own = sysinfo::get_current_pid().ok()?;
    let memory = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
    let (resident, mapped) = system.process(own).map(|it| (it.memory(), it.virtual_memory()))?;
    let machine = system.available_memory() + system.free_swap();
    let container = system.cgroup_limits().map(|it| it.total_memory.saturating_sub(resident));
    let process = address_space().map(|limit| limit.saturating_sub(mapped));
    [Some(machine), container, process].into_iter().flatten().min()
}

#[cfg(unix)]
fn address_space() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok()
}

#[cfg(not(unix))]
fn address_space() -> Option<u64> {
    None
}
