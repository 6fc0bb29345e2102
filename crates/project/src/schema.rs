//! The structure of `funge.toml`, for deserialisation and for its JSON schema.

#[cfg(test)]
mod json;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use funge_core::syntax::dialect::{CellType, DivZero, NumberLineEnd, Playfield, WordType};
use funge_core::syntax::directives::{Annotation, AnnotationError};
use funge_core::{DialectChoice, Language};
use funge_lint::Selector;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use crate::Settings;

/// Defines a table with its own keys plus the common keys. `#[serde(flatten)]` would lose the spans
/// and accept unknown keys.
macro_rules! table {
    ($(#[$meta:meta])* $name:ident { $($own:tt)* }) => {
        #[derive(Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        $(#[$meta])*
        pub(crate) struct $name {
            /// The language, overriding the file extension.
            dialect: Option<Parsed<Language>>,
            /// The type of a playfield cell.
            cell: Option<Parsed<CellType>>,
            /// The type of a stack value.
            word: Option<Parsed<WordType>>,
            /// The size of the Befunge-93 torus, such as "80x25".
            playfield: Option<Parsed<Playfield>>,
            /// The behaviour of `/` with a zero divisor.
            div_zero: Option<Parsed<DivZero>>,
            /// How `&` handles a line terminator directly after the number.
            number_line_end: Option<Parsed<NumberLineEnd>>,
            /// The step limit of `funge test`, unless `--max-steps` is given.
            max_steps: Option<u64>,
            /// The rules and groups to run, instead of the default ones.
            select: Option<Vec<Parsed<Selector>>>,
            /// Additional rules and groups to run.
            extend_select: Option<Vec<Parsed<Selector>>>,
            /// The rules and groups to disable.
            ignore: Option<Vec<Parsed<Selector>>>,
            $($own)*
        }

        impl $name {
            pub(crate) fn apply(&self, settings: &mut Settings) {
                let choice = DialectChoice {
                    language: self.dialect.map(|it| it.0),
                    cell: self.cell.map(|it| it.0),
                    word: self.word.map(|it| it.0),
                    playfield: self.playfield.map(|it| it.0),
                    div_zero: self.div_zero.map(|it| it.0),
                    number_line_end: self.number_line_end.map(|it| it.0),
                };
                settings.dialect = choice.or(settings.dialect);
                settings.max_steps = self.max_steps.or(settings.max_steps);
                let [select, extend, ignore] = [&self.select, &self.extend_select, &self.ignore]
                    .map(|list| list.iter().flatten().map(|it| it.0).collect::<Vec<_>>());
                settings.rules.apply_layer(self.select.as_ref().map(|_| &*select), &extend, &ignore);
            }
        }
    };
}

table! {
    /// Settings for the Befunge programs in this directory and its subdirectories.
    #[cfg_attr(test, schemars(title = "funge.toml"))]
    Root {
        /// Patterns, as in .gitignore, for programs whose extension is not a Befunge one.
        #[serde(default)]
        #[cfg_attr(test, schemars(with = "Vec<String>"))]
        pub(crate) include: Vec<Spanned<String>>,
        /// Patterns, as in .gitignore, for files that a directory search skips.
        #[serde(default)]
        #[cfg_attr(test, schemars(with = "Vec<String>"))]
        pub(crate) exclude: Vec<Spanned<String>>,
        /// Settings for the files that match a pattern. Later sections take precedence.
        #[serde(default)]
        pub(crate) overrides: Vec<Override>,
        /// Cell annotations for each program, keyed by its path relative to this directory.
        #[serde(default)]
        pub(crate) programs: BTreeMap<String, Program>,
    }
}

table! {
    Override {
        /// Patterns, as in .gitignore, for the files that this section applies to.
        #[cfg_attr(test, schemars(with = "Vec<String>"))]
        pub(crate) files: Vec<Spanned<String>>,
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Program {
    /// Rules that are suppressed at one cell, "X,Y RULE", or in a rectangle, "X,Y,W,H RULE".
    allow_at: Option<Vec<Parsed<AllowAt>>>,
    /// The names of variables, arrays, loops and subroutines, each "X,Y NAME".
    names: Option<Vec<Parsed<Name>>>,
}

impl Program {
    pub(crate) fn get_annotations(&self) -> Vec<Annotation> {
        let suppressions =
            self.allow_at.iter().flatten().map(|Parsed(AllowAt(suppression))| suppression);
        let names = self.names.iter().flatten().map(|Parsed(Name(name))| name);
        suppressions.chain(names).cloned().collect()
    }
}

struct AllowAt(Annotation);

impl FromStr for AllowAt {
    type Err = Box<dyn std::error::Error>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let suppression = Annotation::parse_suppression(text)?;
        if let Annotation::Suppression { rule, .. } = &suppression {
            rule.parse::<Selector>()?;
        }
        Ok(Self(suppression))
    }
}

struct Name(Annotation);

impl FromStr for Name {
    type Err = AnnotationError;

    fn from_str(text: &str) -> Result<Self, AnnotationError> {
        Annotation::parse_name(text).map(Self)
    }
}

/// A value parsed with `FromStr`, so its syntax is the same as on the command line.
#[derive(Clone, Copy)]
struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FromStrVisitor(PhantomData)).map(Self)
    }
}

/// Accepts both `dialect = 98` and `dialect = "98"`.
struct FromStrVisitor<T>(PhantomData<T>);

impl<T: FromStr<Err: Display>> de::Visitor<'_> for FromStrVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}
