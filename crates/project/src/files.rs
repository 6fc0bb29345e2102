//! Validated reads of files that funge discovers, as opposed to files passed as arguments.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Rejects a file larger than `max_bytes`, and a pipe or device, which might block or never end.
pub fn read_file(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    check_readable(path, max_bytes)?;
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn check_readable(path: &Path, max_bytes: u64) -> io::Result<()> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > max_bytes {
        return Err(io::Error::other(format!("it is larger than {} MiB", max_bytes >> 20)));
    }
    Ok(())
}

/// Fails if `path` is a symbolic link whose target is missing, outside `root`, or inside `.git`. A
/// cloned repository can contain such a link to any of the user's files.
pub fn check_link_target(path: &Path, root: &Path) -> io::Result<()> {
    if !path.is_symlink() {
        return Ok(());
    }
    let root = Path::new(".").join(root).canonicalize()?;
    let is_inside = path.canonicalize().is_ok_and(|target| {
        target.strip_prefix(&root).is_ok_and(|relative| relative.iter().all(|it| it != ".git"))
    });
    let reason = "it is a symbolic link whose target is not a file of the searched directory";
    if is_inside { Ok(()) } else { Err(io::Error::other(reason)) }
}

/// A `funge.toml` or an ignore file may be a link to a file of the same repository.
pub(crate) fn check_config_link(path: &Path) -> io::Result<()> {
    let directory = std::path::absolute(path)?.parent().unwrap_or(path).to_owned();
    match path.is_symlink() {
        true => check_link_target(path, find_repository(&directory).unwrap_or(&directory)),
        false => Ok(()),
    }
}

/// The nearest ancestor of `directory`, or itself, that contains `.git`.
pub(crate) fn find_repository(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists())
}
