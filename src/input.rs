//! Resolves command-line paths to program files, and loads each in its dialect.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anstyle::AnsiColor;
use funge_core::DialectChoice;
use funge_core::syntax::dialect::{CellType, DivZero, NumberLineEnd, Playfield, WordType};
use funge_core::syntax::text::escape_controls;
use funge_core::vm::messages;
use funge_core::{Language, Source, Text};
use funge_project::{
    DiscoveryError, FileEnvironment, Project, Settings, SkippedProgram, UnmatchedSection,
};
use miette::{IntoDiagnostic, WrapErr};

use crate::terminal::{self, format_path};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Dialect")]
pub struct DialectFlags {
    /// The language: 93, 93-wide, 98, unefunge or trefunge
    #[arg(long, global = true, value_name = "NAME")]
    dialect: Option<Language>,
    /// The type of a playfield cell: i8, u8, i32 or i64
    #[arg(long, global = true, value_name = "TYPE")]
    cell: Option<CellType>,
    /// The type of a stack value: i32 or i64
    #[arg(long, global = true, value_name = "TYPE")]
    word: Option<WordType>,
    /// The size of the Befunge-93 torus
    #[arg(long, global = true, value_name = "WxH")]
    playfield: Option<Playfield>,
    /// The behaviour of `/` with a zero divisor: ask or zero
    #[arg(long, global = true, value_name = "WHAT")]
    div_zero: Option<DivZero>,
    /// How `&` handles a line terminator directly after the number: consume or keep
    #[arg(long, global = true, value_name = "WHAT")]
    number_line_end: Option<NumberLineEnd>,
}

impl DialectFlags {
    pub fn to_dialect_choice(&self) -> DialectChoice {
        let Self { dialect, cell, word, playfield, div_zero, number_line_end } = *self;
        DialectChoice { language: dialect, cell, word, playfield, div_zero, number_line_end }
    }
}

/// Prints the dialect inferred for `path`, if any, and its evidence to standard error.
pub fn report_inference(path: &Path, source: &Source) {
    if let Some((position, message)) = messages::describe_inference(source) {
        let location = messages::format_location(&format_path(path), source, position);
        terminal::print_message("note", AnsiColor::Cyan, format!("{location}: {message}"));
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn read_text(path: &Path) -> miette::Result<Text> {
    let text = match is_stdin(path) {
        true => Text::read(std::io::stdin().lock()),
        false => File::open(path).map_err(Into::into).and_then(Text::read),
    };
    text.into_diagnostic().wrap_err_with(|| format!("cannot read {}", format_path(path)))
}

/// Finds and loads many programs, from any thread, reading each `funge.toml` once.
pub struct SourceLoader {
    project: Project,
    flags: DialectChoice,
}

/// The result of [`SourceLoader::find_programs`].
pub struct DiscoveryResult {
    /// In argument order, sorted within each directory, and deduplicated.
    pub files: Vec<PathBuf>,
    /// Whether a search error was reported. The caller must then exit with `status::ERROR`.
    pub has_failed: bool,
    /// Whether any argument was a directory.
    pub has_searched_directory: bool,
}

impl SourceLoader {
    pub fn new(flags: &DialectFlags) -> Self {
        Self { project: Project::default(), flags: flags.to_dialect_choice() }
    }

    /// Expands `paths` to files. No paths means `.`; a directory is searched recursively; any other
    /// path is returned unchanged, even if it does not exist.
    pub fn find_programs(&self, paths: &[PathBuf]) -> DiscoveryResult {
        let default_paths = [PathBuf::from(".")];
        let mut files = Vec::new();
        let mut reported_errors = HashSet::new();
        let mut has_searched_directory = false;
        for path in if paths.is_empty() { &default_paths } else { paths } {
            let is_directory = !is_stdin(path) && path.is_dir();
            has_searched_directory |= is_directory;
            let programs: Vec<_> = match is_directory {
                true => self.project.find_programs(path).collect(),
                false => {
                    vec![self.project.get_settings(path).map(|_| path.clone()).map_err(Into::into)]
                }
            };
            if programs.is_empty() {
                self.explain_empty_search(path);
            }
            for program in programs {
                match program {
                    Ok(file) => files.push(strip_leading_dot(file)),
                    Err(link @ DiscoveryError::SkippedLink { .. }) => {
                        terminal::print_message("warning", AnsiColor::Yellow, link.to_string());
                    }
                    // An invalid `funge.toml` causes the same error for every file under it.
                    Err(error) if reported_errors.insert(error.to_string()) => {
                        terminal::report_error(&error.into());
                    }
                    Err(_) => {}
                }
            }
        }
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.clone()));
        DiscoveryResult { files, has_failed: !reported_errors.is_empty(), has_searched_directory }
    }

    /// Warns about unmatched sections in each `funge.toml` that [`Self::find_programs`] has read.
    pub fn report_unmatched_sections(&self) {
        let working_directory = Path::new(".").canonicalize().unwrap_or_default();
        for UnmatchedSection { config, section } in self.project.find_unmatched_sections() {
            let config = format_path(config.strip_prefix(&working_directory).unwrap_or(&config));
            let message = format!("{config}: {} matches no file", escape_controls(&section));
            terminal::print_message("warning", AnsiColor::Yellow, message);
        }
    }

    fn explain_empty_search(&self, directory: &Path) {
        let (file, cause) = match self.project.find_skipped_program(directory) {
            Some(SkippedProgram::Ignored(file)) => (file, "a .gitignore or .ignore file"),
            Some(SkippedProgram::Excluded(file)) => (file, "`exclude` in funge.toml"),
            None => return,
        };
        let (directory, file) = (format_path(directory), format_path(&strip_leading_dot(file)));
        let message = format!(
            "{cause} excludes every program in `{directory}`, such as {file}; pass a file as an \
             argument to include it"
        );
        terminal::print_message("note", AnsiColor::Cyan, message);
    }

    pub fn get_settings(&self, path: &Path) -> miette::Result<Settings> {
        Ok(self.project.get_settings(path)?)
    }

    pub fn create_environment(&self, path: &Path) -> miette::Result<FileEnvironment<'_>> {
        Ok(FileEnvironment {
            project: &self.project,
            settings: self.get_settings(path)?,
            flags: self.flags,
        })
    }

    pub fn load_source(&self, path: &Path) -> miette::Result<Source> {
        self.create_source(path, read_text(path)?)
    }

    /// Creates a `Source` from `text`, with the settings of `path`.
    pub fn create_source(&self, path: &Path, text: Text) -> miette::Result<Source> {
        Ok(self.get_settings(path)?.create_source(text, self.flags))
    }
}

fn strip_leading_dot(path: PathBuf) -> PathBuf {
    match path.strip_prefix(".") {
        Ok(rest) if !is_stdin(rest) => rest.to_owned(),
        _ => path,
    }
}
