//! Connects a program file to the edit service, and the service's result to the writer.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use funge_core::syntax::text::{MAX_TEXT_BYTES, TextError};
use funge_core::{Source, Text};
use funge_edit::{Document, SourceChange};
use funge_lint::RuleSet;
use funge_project::{ConfigEntry, ConfigError, FileEnvironment, Project, apply_config_edits};
use miette::{IntoDiagnostic, WrapErr, miette};

use crate::input::{self, SourceLoader};
use crate::terminal::format_path;
use crate::writer::{Transaction, with_write_context};

pub struct ProgramFile<'a> {
    pub contents: Vec<u8>,
    pub source: Source,
    pub environment: FileEnvironment<'a>,
}

/// A result of the edit service that has not been written yet.
pub struct PendingChange {
    pub path: PathBuf,
    pub original_contents: Vec<u8>,
    pub change: SourceChange,
    pub config_entry: Option<ConfigEntry>,
}

impl<'a> ProgramFile<'a> {
    /// Reads `path`, with the settings of `settings_path`. They differ only for standard input.
    pub fn read(
        loader: &'a SourceLoader,
        path: &Path,
        settings_path: &Path,
    ) -> miette::Result<Self> {
        let (contents, text) = (read_contents(path).into_diagnostic())
            .wrap_err_with(|| format!("cannot read {}", format_path(settings_path)))?;
        let source = loader.create_source(settings_path, text)?;
        let mut environment = loader.create_environment(settings_path)?;
        environment.settings.file.take_if(|_| input::is_stdin(settings_path));
        Ok(Self { contents, source, environment })
    }

    pub fn create_document(&self, rules: RuleSet) -> Document<'_> {
        Document::new(&self.source, rules, &self.environment).with_file_contents(&self.contents)
    }

    /// A document with the rules that `funge.toml` selects.
    pub fn create_default_document(&self) -> Document<'_> {
        self.create_document(self.environment.settings.rules.to_rule_set(false))
    }

    /// If a `funge.toml` has to be created, it is created in the program's directory.
    pub fn into_pending(self, path: &Path, change: SourceChange) -> PendingChange {
        let config_entry = self.environment.settings.get_config_entry();
        PendingChange {
            path: path.to_owned(),
            original_contents: self.contents,
            change,
            config_entry,
        }
    }
}

/// Writes programs that share a `funge.toml`, and that file, in one transaction.
///
/// Fails if a program has changed since it was read. The configuration edits are applied to the
/// current text, so that concurrent edits of different programs are all preserved.
pub fn commit_changes(changes: &[&PendingChange]) -> miette::Result<()> {
    let config_path = find_config_path(changes);
    let mut transaction = Transaction::begin(changes.iter().map(|it| &*it.path).chain(config_path));
    for PendingChange { path, original_contents, change, config_entry } in changes {
        let new_contents = change.file_contents.as_ref().unwrap_or(original_contents);
        let is_config_replaced = match config_path.and(config_entry.as_ref()) {
            Some(entry) => find_current_config(path)?.is_some_and(|current| current != entry.path),
            None => false,
        };
        transaction.update(path, |current| {
            // A link to the same file may just have received the same edit.
            let is_current = current == Some(original_contents)
                || current == Some(new_contents) && change.refactor_result.is_none();
            match is_current && !is_config_replaced {
                true => Ok(Some(new_contents.clone())),
                false => Err(miette!(
                    "cannot write {}: it was modified after funge read it; run the command again",
                    format_path(path)
                )),
            }
        })?;
    }
    if let Some(config_path) = config_path {
        stage_config(&mut transaction, config_path, |text| {
            apply_edits(config_path, text, changes)
        })?;
    }
    transaction.commit()
}

/// Applies `edit` to the `funge.toml` at `path`, and stages the result in the file's encoding.
pub fn stage_config(
    transaction: &mut Transaction,
    path: &Path,
    edit: impl FnOnce(&str) -> Result<String, ConfigError>,
) -> miette::Result<()> {
    transaction.update(path, |current| {
        let old_text = read_config(path)?;
        let new_text = edit(&old_text)?;
        if new_text == old_text {
            return Ok(current.map(<[u8]>::to_vec));
        }
        let encoded =
            funge_fmt::encode_as_original(current.unwrap_or_default(), new_text.as_bytes());
        with_write_context(path, encoded.map(Some).map_err(std::io::Error::other))
    })
}

/// The `funge.toml` that `changes` edit or depend on.
pub fn find_config_path<'a>(changes: &[&'a PendingChange]) -> Option<&'a Path> {
    let dependent = changes.iter().find(|pending| !pending.change.config_edits.is_empty())?;
    Some(&dependent.config_entry.as_ref()?.path)
}

/// Returns the text of the `funge.toml` at `path` before and after applying `changes`.
pub fn edit_config(path: &Path, changes: &[&PendingChange]) -> miette::Result<(String, String)> {
    let old_text = read_config(path)?;
    let new_text = apply_edits(path, &old_text, changes)?;
    Ok((old_text, new_text))
}

fn apply_edits(path: &Path, text: &str, changes: &[&PendingChange]) -> Result<String, ConfigError> {
    let edits = changes.iter().flat_map(|PendingChange { change, config_entry, .. }| {
        config_entry.iter().flat_map(|entry| change.config_edits.iter().map(move |it| (entry, it)))
    });
    apply_config_edits(path, text, &Vec::from_iter(edits))
}

/// Empty if there is no file at `path`.
fn read_config(path: &Path) -> Result<String, ConfigError> {
    Ok(Project::default().read_config(path)?.unwrap_or_default())
}

/// The `funge.toml` that now applies to the program at `path`.
fn find_current_config(path: &Path) -> miette::Result<Option<PathBuf>> {
    let directory = Path::new(".").join(path.parent().unwrap_or(path)).canonicalize();
    Ok(Project::default().find_config(&with_write_context(path, directory)?))
}

/// The file's bytes, and the text that they decode to.
fn read_contents(path: &Path) -> Result<(Vec<u8>, Text), TextError> {
    let reader: Box<dyn Read> = match input::is_stdin(path) {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path)?),
    };
    let mut contents = Vec::new();
    if reader.take(MAX_TEXT_BYTES + 1).read_to_end(&mut contents)? as u64 > MAX_TEXT_BYTES {
        return Err(TextError::TooLarge);
    }
    let text = Text::decode(&contents)?;
    Ok((contents, text))
}
