//! Requested edits that could not be proved safe, with their reasons.

use std::fmt;

use funge_core::analysis::{Analysis, LossCause, Node, NodeId, PrecisionLoss};
use funge_core::syntax::text::format_count;
use funge_core::{Language, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SkippedEdit {
    pub retained: RetainedText,
    pub reason: SkipReason,
    /// The position of the first cell that blocks the edit.
    pub position: Option<Vector>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RetainedText {
    Cells(usize),
    Rows(usize),
    Columns(usize),
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipReason {
    Unproved(LossCause),
    /// `y`, or another instruction that can observe positions or bounds.
    ObservesLayout,
    /// On some interpreters, the instruction's behaviour depends on the text bounds.
    DependsOnBounds,
    /// A jump or a string wraps around the playfield.
    Wraps,
    NonCardinalDelta,
    Jump,
    /// `'` or `s`.
    Operand,
    String,
    Address,
    StorageOffset,
    StartRow,
    Comment,
    Unloaded,
    /// A directive or `funge.toml` refers to the cell by its coordinates.
    Annotated,
    /// The change would add or remove a shebang, a byte-order mark or a directive.
    LoadMetadata,
    /// The dialect is guessed from the extension, and the change is unproved in this candidate
    /// dialect.
    OtherDialect(Language),
    /// The dialect is guessed from the extension, and the text is also valid Brainfuck.
    Brainfuck,
}

/// A cell that prevents an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blocker {
    pub(crate) reason: SkipReason,
    pub(crate) position: Vector,
}

impl Blocker {
    /// A blocker at the first node that satisfies `predicate`.
    pub(crate) fn find_step(
        analysis: &Analysis,
        reason: SkipReason,
        predicate: impl Fn(NodeId, &Node) -> bool,
    ) -> Option<Self> {
        let (_, node) = analysis.graph().nodes().find(|&(id, node)| predicate(id, node))?;
        Some(Self { reason, position: node.position })
    }

    /// The first instruction that can read positions or bounds, or has unmodelled effects that use
    /// them.
    pub(crate) fn find_layout_observer(analysis: &Analysis) -> Option<Self> {
        let program = analysis.program();
        Self::find_step(analysis, SkipReason::ObservesLayout, |id, _| {
            program.step(id).effects.observes_layout
        })
    }

    pub(crate) fn to_skipped_edit(self, retained: RetainedText) -> SkippedEdit {
        SkippedEdit { retained, reason: self.reason, position: Some(self.position) }
    }
}

impl From<&PrecisionLoss> for Blocker {
    fn from(loss: &PrecisionLoss) -> Self {
        Self { reason: SkipReason::Unproved(loss.cause), position: loss.position }
    }
}

/// The message to display at [`SkippedEdit::position`].
impl fmt::Display for SkippedEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (item_count, noun) = match self.retained {
            RetainedText::Cells(count) => (count, "unreached cell"),
            RetainedText::Rows(count) => (count, "blank row"),
            RetainedText::Columns(count) => (count, "blank column"),
            RetainedText::Remainder => return write!(f, "stopped early: {}", self.reason),
        };
        write!(f, "kept {}: {}", format_count(item_count, noun), self.reason)
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unproved(cause) => {
                return write!(f, "the analysis is imprecise after this instruction: {cause}");
            }
            Self::OtherDialect(language) => {
                return write!(
                    f,
                    "the edit is not proved safe if the file is in dialect \
                    {language}; declare its dialect to exclude that"
                );
            }
            Self::Brainfuck => {
                "the edit is unsafe if the file is Brainfuck; declare its dialect \
                to exclude that"
            }
            Self::ObservesLayout => "this instruction may read a position or the program's bounds",
            Self::DependsOnBounds => {
                "on some interpreters this instruction depends on the bounds of the \
                text"
            }
            Self::Wraps => {
                "this jump or string wraps around the playfield, so it depends on the \
                length of its line"
            }
            Self::NonCardinalDelta => {
                "the delta here is not cardinal, so the path depends on every distance"
            }
            Self::Jump => "this jump counts blank cells too",
            Self::Operand => "this instruction uses the adjacent cell as its operand",
            Self::String => "this blank is part of a string",
            Self::Address => "this instruction addresses a cell that would move",
            Self::StorageOffset => "this instruction derives the storage offset from its position",
            Self::StartRow => "the instruction pointer starts in this row",
            Self::Comment => "the words of this comment would be joined",
            Self::Annotated => "a name or a suppression refers to this cell, which would move",
            Self::Unloaded => "this text is not loaded, and would move towards the playfield",
            Self::LoadMetadata => {
                "the result would gain or lose a shebang, byte-order mark or \
                directive"
            }
        })
    }
}
