//! Computes the memory limit of a run.

use funge_core::vm::DEFAULT_MAX_MEMORY;

const MIB: u64 = 1 << 20;
/// Memory reserved for the process itself: its code, its threads and the compiler.
const RESERVED_BYTES: u64 = 64 * MIB;

/// Returns `requested` bytes, or 1 GiB by default, reduced to fit the `ulimit` and cgroup limits.
pub fn compute_max_memory(requested: Option<usize>) -> usize {
    // The default is half the system limit, because a reallocation may hold both buffers at once.
    let (max_bytes, divisor) = requested.map_or((DEFAULT_MAX_MEMORY, 2), |bytes| (bytes, 1));
    let budgets =
        get_system_limits().into_iter().flatten().map(|limit| compute_budget(limit, divisor));
    budgets.fold(max_bytes, usize::min)
}

fn compute_budget(limit: u64, divisor: u64) -> usize {
    let mebibytes = (limit.saturating_sub(RESERVED_BYTES).max(limit / 4) / divisor / MIB).max(1);
    usize::try_from(mebibytes * MIB).unwrap_or(usize::MAX)
}

#[cfg(target_os = "linux")]
fn get_system_limits() -> [Option<u64>; 3] {
    use rustix::process::{Resource, getrlimit};
    [getrlimit(Resource::As).current, getrlimit(Resource::Data).current, read_cgroup_limit()]
}

#[cfg(not(target_os = "linux"))]
fn get_system_limits() -> [Option<u64>; 0] {
    []
}

/// The minimum memory limit of this process's cgroup and its ancestors.
#[cfg(target_os = "linux")]
fn read_cgroup_limit() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = list_limit_files(&groups).filter_map(|file| std::fs::read_to_string(file).ok());
    limits.filter_map(|limit| limit.trim().parse().ok()).min()
}

/// Each line of `groups` is `ID:CONTROLLERS:PATH`, with no controllers in version 2.
#[cfg(target_os = "linux")]
fn list_limit_files(groups: &str) -> impl Iterator<Item = std::path::PathBuf> {
    use std::path::Path;
    let memory_groups =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
            ("", path) => Some(("/sys/fs/cgroup", path, "memory.max")),
            ("memory", path) => Some(("/sys/fs/cgroup/memory", path, "memory.limit_in_bytes")),
            _ => None,
        });
    memory_groups.flat_map(|(root, path, file)| {
        Path::new(path).ancestors().map(move |group| Path::new(root).join(group).join(file))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budget_excludes_reserved_bytes() {
        let budgets = [1024, 128, 32].map(|limit| compute_budget(limit * MIB, 2) as u64 / MIB);
        assert_eq!(budgets, [480, 32, 4]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn lists_limit_files_of_all_ancestor_cgroups() {
        let files: Vec<_> = list_limit_files("3:cpu:/x\n2:memory:/\n0::/a\n").collect();
        let expected = ["memory/memory.limit_in_bytes", "a/memory.max", "memory.max"];
        assert_eq!(files, expected.map(|file| std::path::Path::new("/sys/fs/cgroup").join(file)));
    }
}
