//! Memory usage of a running subprocess, in bytes. Available only on Linux.

use std::process::Child;

pub fn get_resident_bytes(process: &Child) -> Option<u64> {
    read_status_field(process, "VmRSS:")
}

pub fn get_peak_bytes(process: &Child) -> Option<u64> {
    read_status_field(process, "VmHWM:")
}

fn read_status_field(process: &Child, key: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}
