//! The data of a finding, independent of its output format.

use std::fmt;
use std::ops::Range;

use crate::Level;
use crate::Rule;
use crate::RuleSet;
use crate::Selector;
use funge_core::syntax::text::format_count;
use funge_core::{Language, Vector};

use crate::{Applicability, Fix};

/// The maximum number of further locations listed for one cause. The rest are only counted.
const MAX_LISTED_LOCATIONS: usize = 4;
/// The maximum number of findings per rule and file. A million would take a gigabyte.
pub(crate) const MAX_FINDINGS_PER_RULE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Hint,
    Warning,
    Error,
}

impl Severity {
    pub const fn from_rule(rule: Rule) -> Self {
        match rule.level() {
            Level::Error => Self::Error,
            Level::Warning | Level::Portability => Self::Warning,
            Level::Hint => Self::Hint,
        }
    }

    pub const fn name(self) -> &'static str {
        ["hint", "warning", "error"][self as usize]
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Ranges are byte offsets into the source text, each within one line. They may split a character,
/// and are empty for a cell without text. Strings are plain text without control characters, and
/// may quote the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    /// A self-contained description.
    pub message: String,
    /// A short annotation displayed at `range`; may be empty.
    pub label: String,
    /// Additional facts, such as the input that reproduces the finding.
    pub notes: Vec<String>,
    /// The suggested remedy.
    pub help: String,
    pub range: Range<usize>,
    /// The finding's other ranges, such as the remaining rows of a loop.
    pub extra_ranges: Vec<Range<usize>>,
    /// The first cell of `range`.
    pub position: Vector,
    /// The path or write that causes the finding, and other locations with the same cause.
    pub related: Vec<Related>,
    /// `range` and `extra_ranges` are proved dead, so editors dim them.
    pub is_unnecessary: bool,
    /// The other cells with the same cause. The finding is reported until all are suppressed.
    pub(crate) duplicate_cells: Vec<Vector>,
    pub(crate) pending_fixes: Vec<PendingFix>,
    /// The rules that would only report consequences of this finding.
    pub(crate) explained_rules: RuleSet,
    /// The positions on the reported path. A failure at one of them explains this finding.
    pub(crate) path: Vec<Vector>,
    /// The finding comes from fault localization: repairing its cell removes other findings.
    pub(crate) is_localized_fault: bool,
    /// Where the finding moves, unless it is suppressed at `position` or fault localization moves it.
    pub(crate) root_cause: Option<RootCause>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RootCause {
    pub(crate) span: Span,
    pub(crate) message: String,
    pub(crate) help: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    pub message: String,
    pub range: Range<usize>,
    pub position: Vector,
}

/// A fix, or the data needed to compute it on demand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PendingFix {
    Ready(Fix),
    SetDialect(Language),
    /// Replace the cells of every range with spaces.
    Blank,
}

/// A contiguous range of cells in one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) range: Range<usize>,
    pub(crate) position: Vector,
}

impl Diagnostic {
    pub fn ranges(&self) -> impl Iterator<Item = &Range<usize>> {
        std::iter::once(&self.range).chain(&self.extra_ranges)
    }

    /// The lowest `limit` at which [`crate::compute_fix_edits`] has a fix to try.
    pub fn get_min_applicability(&self) -> Option<Applicability> {
        let applicabilities = self.pending_fixes.iter().map(|pending| match pending {
            PendingFix::Ready(fix) => fix.applicability,
            PendingFix::SetDialect(_) => Applicability::Unsafe,
            PendingFix::Blank => Applicability::Destructive,
        });
        applicabilities.min()
    }

    /// Whether the finding suggests that a missing or misplaced instruction made code unreachable.
    pub fn indicates_unreachable_code(&self) -> bool {
        self.is_localized_fault
            || matches!(
                self.rule,
                Rule::UnreachableCode
                    | Rule::UnreachableExit
                    | Rule::SilentInfiniteLoop
                    | Rule::StrayWrap
            )
    }

    /// The language that the finding recommends for the file.
    pub fn get_suggested_language(&self) -> Option<Language> {
        self.pending_fixes.iter().find_map(|pending| match pending {
            &PendingFix::SetDialect(language) => Some(language),
            _ => None,
        })
    }

    pub(crate) fn new(rule: Rule, span: Span, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: Severity::from_rule(rule),
            message: message.into(),
            label: String::new(),
            notes: Vec::new(),
            help: String::new(),
            range: span.range,
            extra_ranges: Vec::new(),
            position: span.position,
            related: Vec::new(),
            is_unnecessary: false,
            duplicate_cells: Vec::new(),
            pending_fixes: Vec::new(),
            explained_rules: RuleSet::default(),
            path: Vec::new(),
            is_localized_fault: false,
            root_cause: None,
        }
    }

    pub(crate) fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn with_note(mut self, note: impl Into<Option<String>>) -> Self {
        self.notes.extend(note.into());
        self
    }

    pub(crate) fn with_related(mut self, span: impl Into<Option<Span>>, message: &str) -> Self {
        self.related.extend(span.into().map(|Span { range, position }| Related {
            message: message.to_owned(),
            range,
            position,
        }));
        self
    }

    /// Adds `spans` as further locations with the same cause.
    pub(crate) fn with_duplicates(mut self, spans: impl IntoIterator<Item = Span>) -> Self {
        let spans = Vec::from_iter(spans);
        self.duplicate_cells.extend(spans.iter().map(|span| span.position));
        let mut spans = spans.into_iter();
        let listed = spans.by_ref().take(MAX_LISTED_LOCATIONS);
        let listed =
            listed.fold(self, |diagnostic, span| diagnostic.with_related(span, "also here"));
        listed.with_omitted_count(spans.count())
    }

    /// Adds a note that `omitted_count` further locations are not listed.
    pub(crate) fn with_omitted_count(self, omitted_count: usize) -> Self {
        self.with_note(
            (omitted_count > 0).then(|| {
                format!("the same holds in {}", format_count(omitted_count, "more location"))
            }),
        )
    }

    pub(crate) fn with_extra_spans(mut self, spans: impl IntoIterator<Item = Span>) -> Self {
        self.extra_ranges.extend(spans.into_iter().map(|span| span.range));
        self
    }

    pub(crate) fn with_fix(mut self, pending: impl Into<Option<PendingFix>>) -> Self {
        self.pending_fixes.extend(pending.into());
        self
    }

    /// Marks the text as dead.
    pub(crate) fn with_unnecessary_tag(self) -> Self {
        Self { is_unnecessary: true, ..self }.with_fix(PendingFix::Blank)
    }

    pub(crate) fn with_explained_rules(self, rules: &[Rule]) -> Self {
        Self {
            explained_rules: self.explained_rules.union(rules.iter().copied().collect()),
            ..self
        }
    }

    /// For a cause that invalidates all other findings, such as a wrong dialect.
    pub(crate) fn with_all_rules_explained(self) -> Self {
        let explained_rules =
            Selector::All.to_rule_set().without([Rule::InvalidNote].into_iter().collect());
        Self { explained_rules, ..self }
    }
}

/// Collects at most `MAX_FINDINGS_PER_RULE` findings, with a note on the last if there are more.
pub(crate) fn collect_limited(mut findings: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut listed: Vec<_> = findings.by_ref().take(MAX_FINDINGS_PER_RULE).collect();
    if let Some(last) = listed.get_mut(MAX_FINDINGS_PER_RULE - 1)
        && findings.next().is_some()
    {
        last.notes.push(format!("only {MAX_FINDINGS_PER_RULE} of this rule's findings are listed"));
    }
    listed
}
