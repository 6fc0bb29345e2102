//! The program that a request applies to, and its environment.

use std::cell::OnceCell;

use funge_core::analysis::{self, Analysis};
use funge_core::syntax::directives::Annotation;
use funge_core::{DialectChoice, Source, Text};
use funge_dialect::TestCase;
use funge_lint::{Diagnostic, RuleSet};

use crate::{EditError, Loader, SourceChange};

/// A program's settings, and its relation to other files.
pub trait Environment {
    /// The names and suppressions that `funge.toml` lists for the program.
    fn get_annotations(&self) -> &[Annotation];
    /// The dialect according to `funge.toml` and the file's name.
    fn get_configured_dialect(&self) -> DialectChoice;
    /// Whether a command-line flag overrules any language that a fix could set.
    fn is_language_forced(&self) -> bool;
    /// Whether the program has a path, so that a `funge.toml` can describe it.
    fn has_config_file(&self) -> bool;
    /// Loads `text` with the program's settings, as if `funge.toml` also contained `added_setting`.
    fn load_source(&self, text: Text, added_setting: DialectChoice) -> Source;
    /// Every test of the program.
    fn load_all_tests(&self) -> Vec<funge_dialect::TestCase> {
        Vec::new()
    }
    /// A program that may load this one with `i`.
    fn find_loader(&self) -> Option<Loader>;
    /// The program's own tests.
    fn load_tests(&self) -> Vec<TestCase> {
        Vec::new()
    }
}

/// One version of a program. Its analysis and findings are computed at most once.
pub struct Document<'a> {
    pub(crate) source: &'a Source,
    pub(crate) environment: &'a dyn Environment,
    pub(crate) rules: RuleSet,
    /// The bytes that `source` was decoded from, unless an editor holds the text.
    pub(crate) file_contents: Option<&'a [u8]>,
    cached_results: Option<(&'a Analysis, &'a [Diagnostic])>,
    analysis: OnceCell<Analysis>,
    findings: OnceCell<Vec<Diagnostic>>,
    loader: OnceCell<Option<Loader>>,
}

impl<'a> Document<'a> {
    pub fn new(source: &'a Source, rules: RuleSet, environment: &'a dyn Environment) -> Self {
        let (file_contents, cached_results, analysis, findings, loader) = Default::default();
        Self {
            source,
            environment,
            rules,
            file_contents,
            cached_results,
            analysis,
            findings,
            loader,
        }
    }

    /// A change keeps the encoding of `file_contents`.
    pub fn with_file_contents(self, file_contents: &'a [u8]) -> Self {
        Self { file_contents: Some(file_contents), ..self }
    }

    /// Reuses the analysis of the source, and the findings of the document's rules.
    pub fn with_results(self, analysis: &'a Analysis, findings: &'a [Diagnostic]) -> Self {
        Self { cached_results: Some((analysis, findings)), ..self }
    }

    pub fn get_analysis(&self) -> &Analysis {
        self.get_analysis_with(false)
    }

    pub fn get_findings(&self) -> &[Diagnostic] {
        let annotations = self.environment.get_annotations();
        let compute_findings = || {
            let tests = self.environment.load_tests();
            funge_lint::check_with_tests(self.get_analysis(), self.rules, annotations, &tests)
        };
        self.cached_results.map_or_else(
            || &self.findings.get_or_init(compute_findings)[..],
            |(_, findings)| findings,
        )
    }

    /// `stack_values` applies only if the program has not been analysed yet.
    pub(crate) fn get_analysis_with(&self, stack_values: bool) -> &Analysis {
        let options = analysis::Options { stack_values, ..Default::default() };
        let analyze = || analysis::analyze(self.source.clone(), &options);
        self.cached_results
            .map_or_else(|| self.analysis.get_or_init(analyze), |(analysis, _)| analysis)
    }

    /// The finding that forbids erasing dead cells, because they may be disconnected code.
    pub(crate) fn find_disconnected_code(&self) -> Option<&Diagnostic> {
        self.get_findings().iter().find(|finding| finding.indicates_unreachable_code())
    }

    pub(crate) fn check_is_not_loaded(&self) -> Result<(), EditError> {
        let loader = self.loader.get_or_init(|| self.environment.find_loader());
        loader.clone().map_or(Ok(()), |loader| Err(EditError::LoadedByProgram(loader)))
    }

    /// A change to `source` in the file's own encoding, with no other effect.
    pub(crate) fn create_change(&self, source: Source) -> Result<SourceChange, EditError> {
        let original = self.file_contents.unwrap_or_default();
        let is_changed = source.bytes() != self.source.bytes();
        let encoded = is_changed.then(|| funge_fmt::encode_as_original(original, source.bytes()));
        Ok(SourceChange {
            file_contents: encoded.transpose()?,
            source,
            text_edits: None,
            config_edits: Vec::new(),
            item_count: 0,
            skipped_edits: Vec::new(),
            refactor_result: None,
        })
    }
}

/// Decodes `bytes` as text that has no byte-order mark of its own.
pub(crate) fn create_text(bytes: &[u8]) -> Result<Text, EditError> {
    Ok(Text::decode(funge_fmt::encode_file(bytes)).map_err(|_| funge_fmt::FormatError::TooLarge)?)
}
