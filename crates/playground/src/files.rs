//! A program as files and links store it: a text and a dialect.

use std::path::Path;

use funge_core::syntax::directives;
use funge_core::{Dialect, DialectChoice, Language, Source, Text};
use funge_dialect::Screening;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::{Result, to_js_error};

#[derive(Serialize, Tsify)]
pub struct DialectEntry {
    name: &'static str,
    label: &'static str,
    extension: &'static str,
}

/// The default dialect is first.
#[wasm_bindgen(js_name = listDialects)]
pub fn list_dialects() -> Result<Vec<Ts<DialectEntry>>> {
    let create_entry = |&language: &Language| {
        let label = match language {
            Language::Befunge93 => "Befunge-93",
            Language::Befunge93Wide => "Befunge-93, wide",
            Language::Befunge98 => "Befunge-98",
            Language::Unefunge => "Unefunge-98",
            Language::Trefunge => "Trefunge-98",
        };
        let matching = Language::EXTENSIONS.iter().find(|&&(_, known)| known == language);
        let (extension, _) = matching.unwrap_or(&Language::EXTENSIONS[0]);
        Ok(DialectEntry { name: language.name(), label, extension }.into_ts()?)
    };
    Language::ALL.iter().map(create_entry).collect()
}

#[wasm_bindgen(js_name = getFileDialect)]
pub fn get_file_dialect(name: &str) -> Option<String> {
    Language::from_path(Path::new(name)).map(|language| language.name().to_owned())
}

/// Whether a file with `file_name` and `text` would load in a dialect other than `dialect`.
#[wasm_bindgen(js_name = needsDialectDirective)]
pub fn needs_dialect_directive(file_name: &str, text: &str, dialect: &str) -> Result<bool> {
    let language = Language::from_path(Path::new(file_name));
    let file_choice = DialectChoice { language, ..DialectChoice::default() };
    Ok(resolve_dialect(text, file_choice) != resolve_dialect(text, parse_dialect_choice(dialect)?))
}

/// `text` with a directive that selects `dialect`. `None` if no position is proved safe for it.
#[wasm_bindgen(js_name = addDialectDirective)]
pub fn add_dialect_directive(text: &str, dialect: &str) -> Result<Option<String>> {
    let source = load_source(text, parse_dialect_choice(dialect)?)?;
    let edit = funge_lint::add_directive(&source, source.dialect(), &format!("dialect={dialect}"));
    edit.map(|edit| decode_utf8(&funge_lint::apply_edits(source.bytes(), [edit]))).transpose()
}

pub(crate) fn decode_utf8(bytes: &[u8]) -> Result<String> {
    let reason = "the result is not valid UTF-8, which the playground requires";
    str::from_utf8(bytes).map(str::to_owned).map_err(|_| to_js_error(reason))
}

pub(crate) fn parse_dialect_choice(name: &str) -> Result<DialectChoice> {
    Ok(DialectChoice { language: Some(name.parse()?), ..DialectChoice::default() })
}

/// A directive in `text` overrides `dialect_choice`, as it overrides a file's extension.
pub(crate) fn resolve_dialect(text: &str, dialect_choice: DialectChoice) -> Dialect {
    directives::parse_dialect(text.as_bytes()).or(dialect_choice).to_dialect()
}

/// The menu's default, Befunge-93, leaves the dialect to inference, as the extension `.bf` does.
pub(crate) fn load_source(text: &str, dialect_choice: DialectChoice) -> Result<Source> {
    Ok(infer_source(Text::decode(text)?, dialect_choice, Screening::Full))
}

pub(crate) fn infer_source(
    text: Text,
    dialect_choice: DialectChoice,
    screening: Screening,
) -> Source {
    let directive_choice = directives::parse_dialect(text.bytes());
    if directive_choice.language.is_some() {
        return Source::new(text, directive_choice.or(dialect_choice).to_dialect());
    }
    let source = funge_lint::infer_source(
        text,
        directive_choice.or(dialect_choice),
        screening,
        Default::default(),
        &[],
        Vec::new,
    );
    // Without evidence the menu's dialect counts as declared, so ambiguity blocks no refactoring.
    let is_inferred = source.evidence().is_some();
    source.with_guessed_dialect(is_inferred)
}
