//! Edits one program's settings in `funge.toml`, preserving comments and formatting.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use funge_core::Language;
use funge_core::syntax::directives::{Annotation, AnnotationError};
use funge_core::syntax::text::{self, escape_controls};
use funge_lint::{ConfigEdit, Rule};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};

use crate::config::{Config, PATH_PREFIXES};
use crate::toml_array::{push_line, remove_item};
use crate::{CONFIG_FILE, ConfigError, MAX_CONFIG_BYTES, Settings};

type AnnotationParser = fn(&str) -> Result<Annotation, AnnotationError>;

/// The keys of a `[programs."NAME"]` table.
const ANNOTATION_LISTS: [(&str, AnnotationParser); 2] =
    [("allow-at", Annotation::parse_suppression), ("names", Annotation::parse_name)];

/// Identifies one program's settings in a `funge.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigEntry {
    /// The `funge.toml`, which may not exist yet.
    pub path: PathBuf,
    /// The program's path relative to the directory of `path`, with `/` separators.
    program: String,
}

impl Settings {
    /// If no `funge.toml` applies, the entry refers to a new one in the file's directory. `None` if
    /// the file has no path, or its path is not valid Unicode.
    pub fn get_config_entry(&self) -> Option<ConfigEntry> {
        self.get_config_entry_under(self.file.as_ref()?.parent()?)
    }

    /// As above, but a new `funge.toml` goes in the canonical `root` if that contains the file.
    pub fn get_config_entry_under(&self, root: &Path) -> Option<ConfigEntry> {
        let file = self.file.as_ref()?;
        let config_directory = if file.starts_with(root) { root } else { file.parent()? };
        let path = self.config.clone().unwrap_or_else(|| config_directory.join(CONFIG_FILE));
        let components =
            file.strip_prefix(path.parent()?).ok()?.iter().map(|component| component.to_str());
        Some(ConfigEntry { program: components.collect::<Option<Vec<_>>>()?.join("/"), path })
    }
}

impl ConfigEntry {
    fn ignore_rule(&self, document: &mut DocumentMut, rule: Rule) -> Option<()> {
        let section = get_or_append_section(document, &[self.get_pattern()])?;
        let list = section.entry("ignore").or_insert(Array::new().into()).as_array_mut()?;
        if list.iter().all(|old| old.as_str() != Some(rule.name())) {
            list.push(rule.name());
        }
        Some(())
    }

    /// The pattern that matches only this file.
    fn get_pattern(&self) -> String {
        create_pattern(&self.program)
    }

    /// `toml` with `language` set for every program in and below the directory of this file.
    pub fn set_directory_language(
        &self,
        toml: &str,
        language: Language,
    ) -> Result<String, ConfigError> {
        edit_document(&self.path, toml, |document| {
            let section: &mut dyn TableLike = match self.program.rsplit_once('/') {
                Some((directory, _)) => {
                    get_or_append_section(document, &[create_pattern(directory) + "/"])?
                }
                None => document.as_table_mut(),
            };
            section.insert("dialect", language.name().into());
            Some(())
        })
    }

    fn add_annotations(&self, document: &mut DocumentMut, added: &[Annotation]) -> Option<()> {
        let is_name = |annotation: &Annotation| annotation.as_name().is_some();
        let names: Vec<_> = added.iter().filter(|it| is_name(it)).collect();
        self.update_annotations(document, |old| {
            let renamed =
                names.iter().find(|new| is_name(old) && new.region().min == old.region().min);
            Some(renamed.copied().unwrap_or(old).clone())
        })?;
        let key = self.find_key(document);
        for ((name, _), is_name_list) in ANNOTATION_LISTS.into_iter().zip([false, true]) {
            let values = added.iter().filter(|it| is_name(it) == is_name_list);
            let mut values = values.map(Annotation::format_value).peekable();
            if values.peek().is_some() {
                let program = get_or_insert_table(
                    get_or_insert_table(document.as_table_mut(), "programs")?,
                    &key,
                )?;
                let list = program.entry(name).or_insert(Array::new().into()).as_array_mut()?;
                let mut seen: HashSet<_> =
                    list.iter().filter_map(Value::as_str).map(str::to_owned).collect();
                values.filter(|it| seen.insert(it.clone())).for_each(|it| push_line(list, &it));
            }
        }
        Some(())
    }

    fn update_annotations(
        &self,
        document: &mut DocumentMut,
        update: impl Fn(&Annotation) -> Option<Annotation>,
    ) -> Option<()> {
        let key = self.find_key(document);
        if document.get("programs").and_then(|programs| programs.get(&key)).is_none() {
            return Some(());
        }
        let program =
            get_or_insert_table(get_or_insert_table(document.as_table_mut(), "programs")?, &key)?;
        for (name, parse) in ANNOTATION_LISTS {
            let Some(list) = program.get_mut(name).and_then(Item::as_array_mut) else { continue };
            for index in (0..list.len()).rev() {
                let old = parse(list.get(index)?.as_str()?).ok()?;
                match update(&old) {
                    Some(new) if new == old => {}
                    Some(new) => _ = list.replace(index, new.format_value()),
                    None => remove_item(list, index),
                }
            }
        }
        Some(())
    }

    /// The key of the file's `programs` table, with the path prefix that `document` uses.
    fn find_key(&self, document: &DocumentMut) -> String {
        let has_key = |key: &String| document.get("programs").and_then(|it| it.get(key)).is_some();
        let mut candidates = PATH_PREFIXES.iter().map(|prefix| format!("{prefix}{}", self.program));
        candidates.find(has_key).unwrap_or_else(|| self.program.clone())
    }
}

/// Applies `edits` to `toml`, the text of the `funge.toml` at `path`. Programs that get the same
/// language share one section.
pub fn apply_config_edits(
    path: &Path,
    toml: &str,
    edits: &[(&ConfigEntry, &ConfigEdit)],
) -> Result<String, ConfigError> {
    let config = Config::parse(path, toml)?;
    let mut patterns_by_language: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (entry, config_edit) in edits {
        match config_edit {
            ConfigEdit::SetLanguage(language) => {
                patterns_by_language.entry(language.name()).or_default().push(entry.get_pattern());
            }
            ConfigEdit::ReplaceAnnotations(replacements) => {
                let expected = replacements.iter().map(|(old, _)| old);
                if expected.ne(config.get_annotations(entry.program.as_ref())) {
                    let program = escape_controls(&entry.program);
                    let reason = format!(
                        "the names or suppressions of {program} changed during the edit; try again"
                    );
                    return Err(ConfigError::new(path, "", &reason, None));
                }
            }
            ConfigEdit::AddAnnotations(_) | ConfigEdit::IgnoreRule(_) => {}
        }
    }
    if edits.iter().all(|(_, config_edit)| config_edit.is_noop()) {
        return Ok(toml.to_owned());
    }
    edit_document(path, toml, |document| {
        edits.iter().try_for_each(|(entry, config_edit)| match config_edit {
            ConfigEdit::AddAnnotations(added) => entry.add_annotations(document, added),
            ConfigEdit::ReplaceAnnotations(replacements) => {
                let replacements = HashMap::<_, _>::from_iter(replacements.iter().cloned());
                entry.update_annotations(document, |old| replacements.get(old)?.clone())
            }
            ConfigEdit::IgnoreRule(rule) => entry.ignore_rule(document, *rule),
            ConfigEdit::SetLanguage(_) => Some(()),
        })?;
        patterns_by_language.iter().try_for_each(|(&language, patterns)| {
            let dialect = get_or_append_section(document, patterns)?
                .entry("dialect")
                .or_insert(language.into());
            let decor = dialect.as_value()?.decor().clone();
            *dialect = language.into();
            *dialect.as_value_mut()?.decor_mut() = decor;
            Some(())
        })
    })
}

/// The pattern that matches just `path`, which is relative to the `funge.toml`.
fn create_pattern(path: &str) -> String {
    let escaped = path.chars().flat_map(|character| {
        "\\*?[]{} ".contains(character).then_some('\\').into_iter().chain([character])
    });
    format!("/{}", String::from_iter(escaped))
}

/// Fails unless the result is a valid configuration.
fn edit_document(
    path: &Path,
    toml: &str,
    update: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<String, ConfigError> {
    let create_error = |reason: &str| ConfigError::new(path, "", reason, None);
    if toml.contains(char::REPLACEMENT_CHARACTER) {
        return Err(create_error("it is not UTF-8, so an edit would lose some of its text"));
    }
    let mut document: DocumentMut =
        toml.parse().map_err(|_| create_error("it is not valid TOML"))?;
    // In a document with only comments, `toml_edit` would move them below the new items.
    let heading = if document.is_empty() { toml } else { "" };
    if document.is_empty() {
        document = DocumentMut::new();
    }
    let old_text = document.to_string();
    update(&mut document)
        .ok_or_else(|| create_error("a key to be edited has an unexpected TOML type"))?;
    let new_text = document.to_string();
    if new_text == old_text {
        return Ok(toml.to_owned());
    }
    let new_text =
        format!("{}\n\n{new_text}", heading.trim_end()).trim_start().replace("\r\n", "\n");
    let new_text = new_text.replace('\n', text::detect_line_terminator(toml.as_bytes()));
    if new_text.len() as u64 > MAX_CONFIG_BYTES {
        return Err(create_error(&format!(
            "the edited file would exceed {} MiB",
            MAX_CONFIG_BYTES >> 20
        )));
    }
    Config::parse(path, &new_text).map(|_| new_text)
}

/// Returns the table at `key`, inserting an implicit table (one without a header) if it is absent.
fn get_or_insert_table<'a>(
    table: &'a mut dyn TableLike,
    key: &str,
) -> Option<&'a mut dyn TableLike> {
    if !table.contains_key(key) {
        let mut child = Table::new();
        child.set_implicit(true);
        table.insert(key, Item::Table(child));
    }
    table.get_mut(key)?.as_table_like_mut()
}

/// The last `[[overrides]]` section if its `files` equal `patterns`, or else a newly appended one.
fn get_or_append_section<'a>(
    document: &'a mut DocumentMut,
    patterns: &[String],
) -> Option<&'a mut dyn TableLike> {
    let sections = document.entry("overrides").or_insert(ArrayOfTables::new().into());
    let section_count = (0..).take_while(|&index: &usize| sections.get(index).is_some()).count();
    let files =
        section_count.checked_sub(1).and_then(|last| sections.get(last)?.get("files")?.as_array());
    if files.is_some_and(|files| {
        files.iter().map(Value::as_str).eq(patterns.iter().map(|it| Some(&**it)))
    }) {
        return sections.get_mut(section_count - 1)?.as_table_like_mut();
    }
    let mut files = Array::new();
    match patterns {
        [pattern] => files.push(pattern),
        _ => patterns.iter().for_each(|pattern| push_line(&mut files, pattern)),
    }
    let section = Table::from_iter([("files", files)]);
    match sections {
        Item::ArrayOfTables(sections) => sections.push(section),
        _ => sections.as_array_mut()?.push(section.into_inline_table()),
    }
    sections.get_mut(section_count)?.as_table_like_mut()
}
