//! The only module that replaces users' files. A set of files is updated atomically.
//!
//! A transaction locks the directories, so that no other funge process modifies what it has read.
//! It then writes a temporary file next to each target, and renames them all.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use tempfile::NamedTempFile;

use crate::terminal::format_path;

pub struct Transaction {
    _locks: Vec<File>,
    writes: Vec<FileWrite>,
}

struct FileWrite {
    /// The path as given, for error messages.
    path: PathBuf,
    /// With symbolic links resolved.
    target: PathBuf,
    /// `None` if the file does not exist.
    old_contents: Option<Vec<u8>>,
    new_contents: Option<Vec<u8>>,
}

impl Transaction {
    /// Waits until no other transaction uses the directories of `paths`.
    pub fn begin<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let targets = paths.into_iter().filter_map(|path| resolve_links(path).ok());
        // Sorted, so that two transactions cannot deadlock.
        let lock_paths = BTreeSet::from_iter(targets.map(|target| get_lock_path(&target)));
        // On a file system without locks, the comparison with the contents read is the only guard.
        let locks = lock_paths.iter().filter_map(|path| acquire_lock(path).ok());
        Self { _locks: locks.collect(), writes: Vec::new() }
    }

    /// Stages the contents that `update` computes from the current ones. `None` means no file.
    pub fn update(
        &mut self,
        path: &Path,
        update: impl FnOnce(Option<&[u8]>) -> miette::Result<Option<Vec<u8>>>,
    ) -> miette::Result<()> {
        let target = with_write_context(path, resolve_links(path))?;
        let old_contents = with_write_context(path, read_if_present(&target))?;
        let new_contents = update(old_contents.as_deref())?;
        if new_contents != old_contents {
            self.writes.push(FileWrite {
                path: path.to_owned(),
                target,
                old_contents,
                new_contents,
            });
        }
        Ok(())
    }

    pub fn commit(self) -> miette::Result<()> {
        match self.writes.is_empty() {
            true => Ok(()),
            false => funge_host::run_uninterrupted(|| self.write_all()).into_diagnostic()?,
        }
    }

    fn write_all(&self) -> miette::Result<()> {
        let staged = self.writes.iter().map(|write| {
            with_write_context(
                &write.path,
                stage_file(&write.target, write.new_contents.as_deref()),
            )
        });
        let staged: Vec<_> = staged.collect::<miette::Result<_>>()?;
        for (index, (write, file)) in self.writes.iter().zip(staged).enumerate() {
            let result = with_write_context(&write.path, install_file(&write.target, file));
            if result.is_err() {
                for FileWrite { path, target, old_contents, .. } in &self.writes[..index] {
                    let restored = stage_file(target, old_contents.as_deref());
                    with_write_context(path, restored.and_then(|file| install_file(target, file)))?;
                }
                return result;
            }
        }
        Ok(())
    }
}

/// Replaces or removes `files` in one transaction, regardless of their current contents.
pub fn write_files(files: &[(&Path, Option<&[u8]>)]) -> miette::Result<()> {
    let mut transaction = Transaction::begin(files.iter().map(|&(path, _)| path));
    for &(path, contents) in files {
        transaction.update(path, |_| Ok(contents.map(<[u8]>::to_vec)))?;
    }
    transaction.commit()
}

pub fn with_write_context<T>(path: &Path, result: io::Result<T>) -> miette::Result<T> {
    result.into_diagnostic().wrap_err_with(|| format!("cannot write {}", format_path(path)))
}

fn resolve_links(path: &Path) -> io::Result<PathBuf> {
    if path.symlink_metadata().is_ok() {
        return path.canonicalize();
    }
    let directory = Path::new(".").join(path.parent().unwrap_or(path)).canonicalize()?;
    Ok(directory.join(path.file_name().unwrap_or_default()))
}

fn read_if_present(target: &Path) -> io::Result<Option<Vec<u8>>> {
    match target.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => fs::read(target).map(Some),
    }
}

/// Writes `contents` to a temporary file that has the permissions of `target`.
fn stage_file(target: &Path, contents: Option<&[u8]>) -> io::Result<Option<NamedTempFile>> {
    let Some(contents) = contents else { return Ok(None) };
    let original = target.metadata().ok();
    if original.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    let directory = target.parent().unwrap_or(target);
    let mut file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    if let Some(original) = original {
        // A rename checks only the directory's permissions.
        File::options().write(true).open(target)?;
        copy_owner(file.as_file(), &original);
        file.as_file().set_permissions(original.permissions())?;
    }
    file.write_all(contents)?;
    // Some file systems report a full disk only now.
    file.as_file().sync_all()?;
    Ok(Some(file))
}

fn install_file(target: &Path, staged: Option<NamedTempFile>) -> io::Result<()> {
    match staged {
        Some(file) => Ok(file.persist(target).map(drop)?),
        None => fs::remove_file(target),
    }
}

/// On Unix the directory itself is locked, so no lock file remains. Windows requires a file.
fn get_lock_path(target: &Path) -> PathBuf {
    match cfg!(unix) {
        true => target.parent().unwrap_or(target).to_owned(),
        false => std::env::temp_dir().join("funge-write.lock"),
    }
}

fn acquire_lock(path: &Path) -> io::Result<File> {
    let file = if cfg!(unix) { File::open(path)? } else { File::create(path)? };
    file.lock()?;
    Ok(file)
}

/// Only root can change a file's owner, so for other users at most the group is preserved.
#[cfg(unix)]
fn copy_owner(file: &File, original: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    _ = fchown(file, None, Some(original.gid()));
    _ = fchown(file, Some(original.uid()), None);
}

#[cfg(not(unix))]
fn copy_owner(_file: &File, _original: &Metadata) {}
