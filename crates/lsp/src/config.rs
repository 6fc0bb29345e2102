//! `funge.toml` in the editor: its URI, its errors, and the commands that concern settings.

use std::collections::HashMap;
use std::path::Path;

use funge_project::{CONFIG_FILE, ConfigError};
use miette::Diagnostic as _;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::{Command, Diagnostic, Location, Position, Range, Url};

use crate::documents::get_file_path;
use crate::{client_uri, diagnostics};

/// Sets the language of a document that has no path, and so no `funge.toml`.
pub(crate) const SET_LANGUAGE_COMMAND: &str = "funge.setLanguage";
/// Follows a code action's edit of `funge.toml`, so that it takes effect before it is saved.
pub(crate) const CONFIG_EDITED_COMMAND: &str = "funge.configEdited";

/// The argument of [`SET_LANGUAGE_COMMAND`].
#[derive(Deserialize, Serialize)]
pub(crate) struct LanguageChoice {
    pub(crate) uri: Url,
    pub(crate) language: String,
}

/// The argument of [`CONFIG_EDITED_COMMAND`].
#[derive(Deserialize, Serialize)]
pub(crate) struct EditedConfig {
    pub(crate) uri: Url,
    pub(crate) text: String,
}

/// The diagnostic currently published for each `funge.toml`.
#[derive(Default)]
pub(crate) struct PublishedErrors(HashMap<Url, Diagnostic>);

pub(crate) fn create_command(title: &str, name: &str, argument: impl Serialize) -> Command {
    let arguments = serde_json::to_value(argument).into_iter().collect();
    Command::new(title.to_owned(), name.to_owned(), Some(arguments))
}

/// The URI of the `funge.toml` at the canonical `config_path`, with the same prefix as
/// `program_uri`, which may contain a symbolic link.
pub(crate) fn get_uri(program_uri: &Url, config_path: &Path) -> Option<Url> {
    let program_path = get_file_path(program_uri)?;
    let is_config_directory =
        |directory: &Path| directory.canonicalize().ok().as_deref() == config_path.parent();
    let Some(depth) = program_path.ancestors().position(is_config_directory) else {
        return Url::from_file_path(config_path).ok();
    };
    let client_string = client_uri::to_client_string(program_uri.as_str());
    let directory = client_string.rsplitn(depth + 1, '/').last()?;
    Some(client_uri::parse_uri(&format!("{directory}/{CONFIG_FILE}")))
}

impl PublishedErrors {
    /// `errors` has the URI and error of each affected program. Returns the diagnostics to publish.
    pub(crate) fn update<'a>(
        &mut self,
        errors: impl Iterator<Item = (&'a Url, &'a ConfigError)>,
    ) -> Vec<(Url, Vec<Diagnostic>)> {
        let distinct: HashMap<_, _> = errors.map(|it| (&it.1.path, it)).collect();
        let current = distinct.values().filter_map(|&(uri, error)| {
            Some((get_error_location(uri, error)?.uri, create_diagnostic(error)))
        });
        let previous = std::mem::replace(&mut self.0, current.collect());
        let resolved = previous.keys().filter(|uri| !self.0.contains_key(uri));
        let changed = self.0.iter().filter(|&(uri, error)| previous.get(uri) != Some(error));
        let cleared = resolved.map(|uri| (uri.clone(), Vec::new()));
        cleared.chain(changed.map(|(uri, error)| (uri.clone(), vec![error.clone()]))).collect()
    }
}

fn create_diagnostic(error: &ConfigError) -> Diagnostic {
    let help = error.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    let message = format!("{}{help}", error.reason);
    Diagnostic {
        range: get_error_range(error).unwrap_or_default(),
        message,
        ..diagnostics::create_failure("")
    }
}

pub(crate) fn get_error_location(program_uri: &Url, error: &ConfigError) -> Option<Location> {
    Some(Location::new(
        get_uri(program_uri, &error.path)?,
        get_error_range(error).unwrap_or_default(),
    ))
}

fn get_error_range(error: &ConfigError) -> Option<Range> {
    let span = error.labels()?.next()?;
    let to_position = |offset: usize| {
        let prefix = error.source_code()?.read_span(&(0, offset).into(), 0, 0).ok()?;
        let prefix = prefix.data().get(..offset)?;
        let (line, last_line) = funge_core::syntax::text::split_lines(prefix).enumerate().last()?;
        let utf16_column = String::from_utf8_lossy(&prefix[last_line]).encode_utf16().count();
        Some(Position::new(line as u32, utf16_column as u32))
    };
    Some(Range::new(to_position(span.offset())?, to_position(span.offset() + span.len())?))
}
