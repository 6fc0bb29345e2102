//! Settings inside a program: `funge: dialect=98`, `funge: allow(rule, ...)`, and the
//! [`Annotation`]s of particular cells.
//!
//! Befunge has no comments, so a directive is plain text that the author places outside every
//! execution path. It may appear anywhere in the file.

mod annotation;
mod rewrite;

use std::ops::Range;
use std::str::FromStr;

use crate::{DialectChoice, Language};

pub use annotation::{Annotation, AnnotationError, CellNames, MAX_NAME_LENGTH};
pub use rewrite::{RewriteResult, rewrite};

/// The prefix that starts a directive.
pub const MARKER: &str = "funge:";
/// Maximum number of settings parsed in one file, which allows several of every kind.
pub const MAX_SETTINGS: usize = 200;

/// A [`MARKER`] and the settings after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    /// The span from the marker to the end of the last setting, within one line.
    pub range: Range<usize>,
    /// In source order.
    pub settings: Vec<Setting>,
}

/// One item of a [`Directive`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The span of the value: a dialect's name, one name in `allow(...)`, or a whole annotation.
    pub range: Range<usize>,
    /// The parsed value.
    pub kind: SettingKind,
}

/// The parsed value of a [`Setting`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingKind {
    /// One of `dialect=`, `cell=`, `word=`, `playfield=`, `div-zero=` and `number-line-end=`.
    Dialect(DialectChoice),
    /// `allow(...)`: the name of a rule or a group, which the linter resolves.
    Suppression(String),
    /// `allow-at(...)` or `name(...)`.
    Annotation(Annotation),
    /// The error message for an invalid value. The setting is otherwise ignored.
    Invalid(String),
}

impl Directive {
    /// The `allow-at` and `name` settings, in source order.
    pub fn annotations(&self) -> impl Iterator<Item = &Annotation> {
        self.settings.iter().filter_map(|setting| match &setting.kind {
            SettingKind::Annotation(annotation) => Some(annotation),
            _ => None,
        })
    }
}

/// Parses every directive in `bytes`, in source order.
pub fn parse_all(bytes: &[u8]) -> Vec<Directive> {
    let mut directives: Vec<Directive> = Vec::new();
    let mut parser = Parser { bytes, offset: 0, setting_count: 0 };
    for start in memchr::memmem::find_iter(bytes, MARKER) {
        let is_inside_word = bytes[..start].last().is_some_and(u8::is_ascii_alphabetic);
        if !is_inside_word && directives.last().is_none_or(|last| last.range.end <= start) {
            directives.extend(parser.parse_directive(start));
        }
        if let Some(last) = directives.last_mut().filter(|_| parser.is_over_limit())
            && let Some(excess_setting) = last.settings.last_mut()
        {
            let message = format!("the file exceeds the limit of {MAX_SETTINGS} settings");
            excess_setting.kind = SettingKind::Invalid(message);
            break;
        }
    }
    directives
}

/// Merges the dialect settings of all directives. The first value of each setting takes precedence.
pub fn parse_dialect(bytes: &[u8]) -> DialectChoice {
    let settings = parse_all(bytes).into_iter().flat_map(|directive| directive.settings);
    settings.fold(DialectChoice::default(), |choice, setting| match setting.kind {
        SettingKind::Dialect(setting_choice) => choice.or(setting_choice),
        _ => choice,
    })
}

/// Parses the annotations of every directive, in source order.
pub fn parse_annotations(bytes: &[u8]) -> Vec<Annotation> {
    parse_all(bytes).iter().flat_map(Directive::annotations).cloned().collect()
}

struct Parser<'a> {
    bytes: &'a [u8],
    offset: usize,
    /// The number of settings parsed so far.
    setting_count: usize,
}

impl Parser<'_> {
    /// Whether more than [`MAX_SETTINGS`] settings have been parsed.
    fn is_over_limit(&self) -> bool {
        self.setting_count > MAX_SETTINGS
    }

    fn parse_directive(&mut self, start: usize) -> Option<Directive> {
        self.offset = start + MARKER.len();
        let mut directive = Directive { range: start..start, settings: Vec::new() };
        while !self.is_over_limit()
            && let Some(settings) = self.parse_settings()
        {
            directive.settings.extend(settings);
            directive.range.end = self.offset;
            self.consume_byte(b',');
        }
        (!directive.range.is_empty()).then_some(directive)
    }

    fn parse_settings(&mut self) -> Option<Vec<Setting>> {
        let key = self.parse_word();
        match &self.bytes[key.clone()] {
            b"allow-at" => self.parse_annotation(key.start, Annotation::parse_suppression),
            b"name" => self.parse_annotation(key.start, Annotation::parse_name),
            b"allow" if self.consume_byte(b'(') => Some(self.parse_suppressions()),
            key if self.consume_byte(b'=') => {
                let range = self.parse_word();
                let kind = parse_dialect_setting(key, &self.bytes[range.clone()])?;
                Some(vec![self.create_setting(range, kind)])
            }
            _ => None,
        }
    }

    /// Returns `None` if no number follows the `(`, since the key is then ordinary prose.
    fn parse_annotation(
        &mut self,
        start: usize,
        parse: fn(&str) -> Result<Annotation, AnnotationError>,
    ) -> Option<Vec<Setting>> {
        self.consume_byte(b'(').then_some(())?;
        self.bytes.get(self.find_non_blank()).filter(|it| it.is_ascii_digit() || **it == b'-')?;
        let rest = &self.bytes[self.offset..];
        let is_in_value = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_, ".contains(byte);
        let value = rest[..rest.iter().take_while(is_in_value).count()].trim_ascii_end();
        self.offset += value.len();
        let kind = match parse(&String::from_utf8_lossy(value)) {
            _ if !self.consume_byte(b')') => {
                SettingKind::Invalid("expected a closing `)`".to_owned())
            }
            Ok(annotation) => SettingKind::Annotation(annotation),
            Err(error) => SettingKind::Invalid(error.to_string()),
        };
        Some(vec![self.create_setting(start..self.offset, kind)])
    }

    fn parse_suppressions(&mut self) -> Vec<Setting> {
        let mut settings = Vec::new();
        while let Some(range) = Some(self.parse_word()).filter(|word| !word.is_empty()) {
            let kind = parse_value(&self.bytes[range.clone()], SettingKind::Suppression);
            settings.push(self.create_setting(range, kind));
            if self.is_over_limit() {
                return settings;
            }
            self.consume_byte(b',');
        }
        if !self.consume_byte(b')') {
            let kind = SettingKind::Invalid("expected `)` to close `allow(`".to_owned());
            settings.push(self.create_setting(self.offset - 1..self.offset, kind));
        }
        settings
    }

    fn create_setting(&mut self, range: Range<usize>, kind: SettingKind) -> Setting {
        self.setting_count += 1;
        Setting { range, kind }
    }

    /// Advances `offset` only if there is a word; otherwise returns an empty span.
    fn parse_word(&mut self) -> Range<usize> {
        let start = self.find_non_blank();
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
        let length = self.bytes[start..].iter().take_while(is_in_word).count();
        if length > 0 {
            self.offset = start + length;
        }
        self.offset - length..self.offset
    }

    fn consume_byte(&mut self, byte: u8) -> bool {
        let next_offset = self.find_non_blank();
        let is_match = self.bytes.get(next_offset) == Some(&byte);
        if is_match {
            self.offset = next_offset + 1;
        }
        is_match
    }

    fn find_non_blank(&self) -> usize {
        self.offset + self.bytes[self.offset..].iter().take_while(|&&byte| byte == b' ').count()
    }
}

fn parse_dialect_setting(key: &[u8], value: &[u8]) -> Option<SettingKind> {
    let (to_kind, unset) = (SettingKind::Dialect, DialectChoice::default());
    Some(match key {
        b"dialect" => parse_value(value, |it: Language| {
            to_kind(DialectChoice { language: Some(it), ..unset })
        }),
        b"cell" => parse_value(value, |it| to_kind(DialectChoice { cell: Some(it), ..unset })),
        b"word" => parse_value(value, |it| to_kind(DialectChoice { word: Some(it), ..unset })),
        b"playfield" => {
            parse_value(value, |it| to_kind(DialectChoice { playfield: Some(it), ..unset }))
        }
        b"div-zero" => {
            parse_value(value, |it| to_kind(DialectChoice { div_zero: Some(it), ..unset }))
        }
        b"number-line-end" => {
            parse_value(value, |it| to_kind(DialectChoice { number_line_end: Some(it), ..unset }))
        }
        _ => return None,
    })
}

fn parse_value<T: FromStr<Err: ToString>>(
    word: &[u8],
    to_kind: impl Fn(T) -> SettingKind,
) -> SettingKind {
    let parsed = String::from_utf8_lossy(word).parse::<T>();
    parsed.map_or_else(|error| SettingKind::Invalid(error.to_string()), to_kind)
}
