//! Reading one `funge.toml`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use funge_core::Text;
use funge_core::syntax::directives::Annotation;
use funge_core::syntax::text::escape_controls;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use miette::{NamedSource, SourceSpan};
use toml::Spanned;

use crate::files::check_config_link;
use crate::schema::Root;
use crate::{Settings, read_file};

pub const CONFIG_FILE: &str = "funge.toml";
/// The size limit of `funge.toml` and of each ignore file.
pub const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// The prefixes allowed on a path relative to the configuration directory, as in a pattern.
pub(crate) const PATH_PREFIXES: [&str; 3] = ["./", "/", ""];

/// An unreadable or invalid `funge.toml`.
#[derive(Clone, Debug, thiserror::Error, miette::Diagnostic)]
#[error("cannot use {}: {reason}", .text.name())]
pub struct ConfigError {
    pub path: PathBuf,
    pub reason: String,
    #[source_code]
    text: Arc<NamedSource<String>>,
    #[label]
    span: Option<SourceSpan>,
    #[help]
    help: Option<&'static str>,
}

pub(crate) struct Config {
    pub(crate) path: PathBuf,
    root: Root,
    include: Gitignore,
    exclude: Gitignore,
    /// The patterns of each of `root.overrides`.
    override_patterns: Vec<Gitignore>,
    /// Keyed by the file's path relative to the configuration directory.
    annotations: BTreeMap<PathBuf, Vec<Annotation>>,
}

impl Config {
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, ConfigError> {
        let create_error = |reason: &str, span| ConfigError::new(path, text, reason, span);
        let root: Root =
            toml::from_str(text).map_err(|it| create_error(it.message(), it.span()))?;
        let mut annotations = BTreeMap::new();
        for (name, program) in &root.programs {
            if annotations.insert(parse_program_path(name), program.get_annotations()).is_some() {
                return Err(create_error(&format!("duplicate `programs` table for {name}"), None));
            }
        }
        let patterns = |lines: &[Spanned<String>]| {
            let mut builder = GitignoreBuilder::new(".");
            builder.allow_unclosed_class(false);
            for line in lines {
                let pattern = line.get_ref();
                let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
                let added = builder.add_line(None, anchored.unwrap_or(pattern));
                added.map_err(|error| create_error(&error.to_string(), Some(line.span())))?;
            }
            builder.build().map_err(|error| create_error(&error.to_string(), None))
        };
        let override_patterns = root.overrides.iter().map(|section| patterns(&section.files));
        Ok(Self {
            path: path.to_owned(),
            include: patterns(&root.include)?,
            exclude: patterns(&root.exclude)?,
            override_patterns: override_patterns.collect::<Result<_, _>>()?,
            annotations,
            root,
        })
    }

    /// `file` must be a canonical path under the configuration directory.
    pub(crate) fn apply(&self, file: &Path, settings: &mut Settings) {
        let Ok(relative) = file.strip_prefix(self.get_directory()) else { return };
        let is_match = |patterns| is_match(patterns, relative);
        settings.is_program |= is_match(&self.include);
        settings.is_excluded = is_match(&self.exclude);
        settings.config = Some(self.path.clone());
        settings.annotations = self.get_annotations(relative).to_vec();
        self.root.apply(settings);
        for (section, patterns) in self.root.overrides.iter().zip(&self.override_patterns) {
            if is_match(patterns) {
                section.apply(settings);
            }
        }
    }

    pub(crate) fn get_annotations(&self, relative_path: &Path) -> &[Annotation] {
        self.annotations.get(relative_path).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn get_directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Describes the `[[overrides]]` sections that match none of `files`, which is consumed lazily.
    pub(crate) fn find_unmatched_overrides(
        &self,
        mut files: impl Iterator<Item = PathBuf>,
    ) -> Vec<String> {
        let mut unmatched: Vec<_> =
            self.root.overrides.iter().zip(&self.override_patterns).collect();
        while !unmatched.is_empty()
            && let Some(file) = files.next()
        {
            let Ok(relative) = file.strip_prefix(self.get_directory()) else { continue };
            unmatched.retain(|(_, patterns)| !is_match(patterns, relative));
        }
        let overrides = unmatched.into_iter().map(|(section, _)| {
            let files: Vec<_> = section.files.iter().map(Spanned::get_ref).collect();
            format!("[[overrides]] with files = {files:?}")
        });
        overrides.collect()
    }

    /// The tables of `programs` whose file does not exist.
    pub(crate) fn find_missing_programs(&self) -> impl Iterator<Item = String> {
        let missing =
            self.annotations.keys().filter(|file| !self.get_directory().join(file).exists());
        missing.map(|file| format!("[programs.{file:?}]"))
    }
}

fn is_match(patterns: &Gitignore, relative: &Path) -> bool {
    patterns.matched_path_or_any_parents(relative, false).is_ignore()
}

/// The relative path for a `key` of the `programs` table.
fn parse_program_path(key: &str) -> PathBuf {
    PATH_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key).into()
}

pub(crate) fn read_text(path: &Path) -> Result<String, ConfigError> {
    let create_error = |reason: String| ConfigError::new(path, "", &reason, None);
    let bytes = check_config_link(path).and_then(|()| read_file(path, MAX_CONFIG_BYTES));
    let bytes = bytes.map_err(|error| create_error(error.to_string()))?;
    let text = Text::decode(bytes).map_err(|error| create_error(error.to_string()))?;
    Ok(String::from_utf8_lossy(text.bytes()).into_owned())
}

impl ConfigError {
    pub(crate) fn new(path: &Path, text: &str, reason: &str, span: Option<Range<usize>>) -> Self {
        let key = span.clone().and_then(|span| text.get(span)).unwrap_or_default();
        let is_permission_key =
            key.starts_with("allow-") && key != "allow-at" || key.starts_with("permission");
        // Preserves the byte length of `text`, so that `span` stays valid.
        let mut sanitized = String::with_capacity(text.len());
        for (offset, character) in text.char_indices() {
            let is_whitespace = "\n\t".contains(character) || text[offset..].starts_with("\r\n");
            match character.is_control() && !is_whitespace {
                true => sanitized.push_str(&"?".repeat(character.len_utf8())),
                false => sanitized.push(character),
            }
        }
        Self {
            path: path.to_owned(),
            reason: escape_controls(reason.trim_end()),
            text: Arc::new(NamedSource::new(escape_controls(&path.to_string_lossy()), sanitized)),
            span: span.map(SourceSpan::from),
            help: is_permission_key
                .then_some("no file can grant a permission; pass the flag to `funge run`"),
        }
    }
}
