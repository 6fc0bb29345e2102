//! `--fix --unsafe-fixes` pins a directory's dialect if all its programs are compatible with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anstyle::AnsiColor;
use funge_core::syntax::directives;
use funge_core::{DialectChoice, Language, Source};
use funge_project::{CONFIG_FILE, Project};
use miette::IntoDiagnostic;

use crate::editing::stage_config;
use crate::input::{self, SourceLoader};
use crate::parallel::map_parallel;
use crate::terminal::{self, format_relative_path};
use crate::writer::Transaction;

/// For a single program a directive is better, because it moves with the file.
const MIN_INFERRED_PROGRAMS: usize = 2;

/// Pins the dialect of each outermost directory under `search_roots` that has a common language.
pub fn pin_dialects(
    search_roots: impl Iterator<Item = PathBuf>,
    loader: &SourceLoader,
) -> miette::Result<()> {
    let working_directory = Path::new(".").canonicalize().into_diagnostic()?;
    let mut pinned_directories: Vec<PathBuf> = Vec::new();
    for root in search_roots {
        let root = root.canonicalize().into_diagnostic()?;
        // Errors are ignored here, because the discovery of the files to check reports them.
        let paths = Vec::from_iter(Project::default().find_programs(&root).flatten());
        let sources = map_parallel(&paths, |path| load_without_directive(path, loader));
        let mut programs_by_directory: BTreeMap<&Path, Vec<&Source>> = BTreeMap::new();
        for (path, source) in paths.iter().zip(&sources) {
            for directory in path.ancestors().skip(1).take_while(|it| it.starts_with(&root)) {
                programs_by_directory.entry(directory).or_default().extend(source);
            }
        }
        // A directory sorts before its descendants.
        for (directory, sources) in programs_by_directory {
            if !pinned_directories.iter().any(|outer| directory.starts_with(outer))
                && let Some(language) = find_common_language(&sources)
                && write_language(directory, language, &working_directory)?
            {
                pinned_directories.push(directory.to_owned());
            }
        }
    }
    Ok(())
}

/// `None` if the program at `path` is unreadable or has a language directive.
fn load_without_directive(path: &Path, loader: &SourceLoader) -> Option<Source> {
    let source = loader.create_source(path, input::read_text(path).ok()?).ok()?;
    directives::parse_dialect(source.bytes()).language.is_none().then_some(source)
}

/// The inferred language, if every program in `sources` uses it or behaves identically in it.
fn find_common_language(sources: &[&Source]) -> Option<Language> {
    let inferred = sources.iter().filter(|source| source.evidence().is_some());
    let languages = Vec::from_iter(inferred.map(|source| source.dialect().language));
    let &language = languages.first().filter(|_| languages.len() >= MIN_INFERRED_PROGRAMS)?;
    let is_compatible = |source: &&Source| {
        let load_in_common_language = || {
            let choice = DialectChoice {
                language: Some(language),
                ..directives::parse_dialect(source.bytes())
            };
            Source::new(source.text().clone(), choice.to_dialect())
        };
        source.dialect().language == language
            || language == Language::Befunge93Wide
                && funge_dialect::is_dialect_inferable(source)
                && funge_dialect::has_same_behaviour(source, &load_in_common_language())
    };
    sources.iter().all(is_compatible).then_some(language)
}

/// Returns `false` if the path of `directory` cannot be represented in `funge.toml`.
fn write_language(
    directory: &Path,
    language: Language,
    working_directory: &Path,
) -> miette::Result<bool> {
    let settings = Project::default().get_settings(&directory.join(CONFIG_FILE))?;
    let Some(entry) = settings.get_config_entry_under(working_directory) else { return Ok(false) };
    let mut transaction = Transaction::begin([&*entry.path]);
    stage_config(&mut transaction, &entry.path, |text| {
        entry.set_directory_language(text, language)
    })?;
    transaction.commit()?;
    let message =
        format!("added `dialect = \"{language}\"` to {}", format_relative_path(&entry.path));
    terminal::print_message("note", AnsiColor::Cyan, message);
    Ok(true)
}
