//! Finds the programs in a directory tree.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use funge_core::syntax::text::escape_controls;
use ignore::WalkBuilder;

use crate::files::{check_config_link, check_link_target, check_readable};
use crate::{ConfigError, MAX_CONFIG_BYTES, Project};

/// The ignore files that the walker reads in each directory, including ancestors of its root.
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".git/info/exclude"];

/// The entry limit of the directory scans that only produce a note or a warning.
const MAX_SCANNED_ENTRIES: usize = 100_000;

/// A program that discovery skips.
#[derive(Debug, PartialEq, Eq)]
pub enum SkippedProgram {
    /// Matched by `.gitignore` or another ignore file.
    Ignored(PathBuf),
    /// Matched by `exclude` in `funge.toml`.
    Excluded(PathBuf),
}

/// A section of a `funge.toml` that matches no file.
#[derive(Debug, PartialEq, Eq)]
pub struct UnmatchedSection {
    pub config: PathBuf,
    pub section: String,
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum DiscoveryError {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Config(#[from] ConfigError),
    #[error("cannot search a directory: {}", escape_controls(&.0.to_string()))]
    Walk(ignore::Error),
    #[error("cannot use {}: {reason}", escape_controls(&.path.to_string_lossy()))]
    IgnoreFile { path: PathBuf, reason: io::Error },
    /// A warning: the search continues and succeeds.
    #[error(
        "skipped {}: {reason}; pass it as an argument to use it",
        escape_controls(&.path.to_string_lossy())
    )]
    SkippedLink { path: PathBuf, reason: io::Error },
}

impl Project {
    /// The programs under `directory`, sorted by path, except hidden files and those matched by
    /// `.gitignore` or `exclude`. A symbolic link's target must be a file under `directory`.
    pub fn find_programs(
        &self,
        directory: &Path,
    ) -> impl Iterator<Item = Result<PathBuf, DiscoveryError>> + use<'_> {
        let (sender, errors) = mpsc::channel();
        let may_enter = move |directory: &Path| {
            check_ignore_files(directory).map_err(|error| sender.send(error)).is_ok()
        };
        let canonical = directory.canonicalize().unwrap_or_else(|_| directory.to_owned());
        let walk = canonical.ancestors().all(&may_enter).then(|| {
            let mut walk = WalkBuilder::new(directory);
            walk.filter_entry(move |entry| {
                entry.file_type().is_none_or(|kind| !kind.is_dir()) || may_enter(entry.path())
            });
            walk.require_git(false).sort_by_file_name(Ord::cmp).build()
        });
        let entries = walk.into_iter().flatten();
        let programs =
            entries.filter_map(move |it| self.filter_program(it, &canonical).transpose());
        programs.chain(std::iter::from_fn(move || errors.try_recv().ok().map(Err)))
    }

    /// The first skipped program under `directory`, to explain an empty [`Self::find_programs`].
    pub fn find_skipped_program(&self, directory: &Path) -> Option<SkippedProgram> {
        let mut walk = WalkBuilder::new(directory);
        walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
        let entries = walk.build().take(MAX_SCANNED_ENTRIES).flatten();
        entries.map(ignore::DirEntry::into_path).find_map(|path| {
            let settings =
                self.get_settings(&path).ok().filter(|it| it.is_program && path.is_file())?;
            Some(if settings.is_excluded {
                SkippedProgram::Excluded(path)
            } else {
                SkippedProgram::Ignored(path)
            })
        })
    }

    /// The sections that match no file, including hidden and ignored files, in each `funge.toml`
    /// that has been read.
    pub fn find_unmatched_sections(&self) -> Vec<UnmatchedSection> {
        let mut unmatched = Vec::new();
        for config in self.get_loaded_configs() {
            let mut walk = WalkBuilder::new(config.get_directory());
            walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
            let mut entries = walk.build().flatten();
            let files = entries.by_ref().take(MAX_SCANNED_ENTRIES);
            let files = files.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
            let sections = config.find_unmatched_overrides(files.map(ignore::DirEntry::into_path));
            let is_scan_complete = entries.next().is_none();
            let sections = sections
                .into_iter()
                .filter(|_| is_scan_complete)
                .chain(config.find_missing_programs());
            unmatched.extend(
                sections.map(|section| UnmatchedSection { config: config.path.clone(), section }),
            );
        }
        unmatched
    }

    fn filter_program(
        &self,
        entry: Result<ignore::DirEntry, ignore::Error>,
        root: &Path,
    ) -> Result<Option<PathBuf>, DiscoveryError> {
        let entry = entry.map_err(DiscoveryError::Walk)?;
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file())
            || entry.path_is_symlink() && entry.path().is_file();
        let settings = is_file.then(|| self.get_settings(entry.path())).transpose()?;
        if !settings.is_some_and(|it| it.is_program && !it.is_excluded) {
            return Ok(None);
        }
        let path = entry.into_path();
        match check_link_target(&path, root) {
            Ok(()) => Ok(Some(path)),
            Err(reason) => Err(DiscoveryError::SkippedLink { path, reason }),
        }
    }
}

/// Validates the ignore files in `directory`, which the walker reads with no size or type check.
fn check_ignore_files(directory: &Path) -> Result<(), DiscoveryError> {
    let mut existing =
        IGNORE_FILES.iter().map(|name| directory.join(name)).filter(|it| it.exists());
    existing.try_for_each(|path| {
        check_readable(&path, MAX_CONFIG_BYTES)
            .and_then(|()| check_config_link(&path))
            .map_err(|reason| DiscoveryError::IgnoreFile { path, reason })
    })
}
