//! Editor queries about a program, in terms of cells and byte offsets.
//!
//! This crate is independent of any protocol; `funge-lsp` adapts it to LSP.

mod colours;
mod completion;
mod example_values;
mod execution_path;
pub mod grid;
mod hints;
mod hover;
mod layout;
mod markdown;
mod names;
mod navigation;
mod operands;
mod symbols;

use std::sync::OnceLock;

use funge_core::analysis::{Analysis, NodeId, program};
use funge_core::syntax::directives::{Annotation, CellNames};
use funge_core::{Region, Source, Vector};
use funge_lint::{TestCase, UncheckedCode};
use funge_refactor::NumberRewrite;

pub use colours::{Colour, ColourSpan, compute_colours};
pub use completion::{Completion, CompletionKind, list_completions};
pub use execution_path::{Crossing, ExecutionPath};
pub use hints::Hint;
pub use hover::describe_unanalysed;
pub use layout::{TextLocation, get_first_row_line, locate_cell, offset_to_cell};
pub use navigation::{Reference, ReferenceRole};
pub use operands::format_direction;
pub use symbols::{Symbol, SymbolKind};

/// An analysis, the user-defined cell names, and cached query results.
pub struct Program {
    analysis: Analysis,
    names: CellNames,
    tests: Vec<TestCase>,
    hints: OnceLock<Vec<Hint>>,
    unchecked_code: OnceLock<Option<UncheckedCode>>,
    shorter_literals: OnceLock<Vec<NumberRewrite>>,
}

impl Program {
    pub fn new(analysis: Analysis) -> Self {
        Self::with_annotations(analysis, &[])
    }

    /// `annotations` are the cell annotations that `funge.toml` gives for the file.
    pub fn with_annotations(analysis: Analysis, annotations: &[Annotation]) -> Self {
        let names = CellNames::new(analysis.source().bytes(), annotations);
        Self {
            analysis,
            names,
            tests: Vec::new(),
            hints: OnceLock::new(),
            unchecked_code: OnceLock::new(),
            shorter_literals: OnceLock::new(),
        }
    }

    /// Hover takes example values from runs of `tests`.
    pub fn with_tests(self, tests: Vec<TestCase>) -> Self {
        Self { tests, ..self }
    }

    pub fn tests(&self) -> &[TestCase] {
        &self.tests
    }

    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// The code that the analysis did not reach, if any.
    pub fn get_unchecked_code(&self) -> Option<&UncheckedCode> {
        self.unchecked_code.get_or_init(|| funge_lint::find_unchecked_code(&self.analysis)).as_ref()
    }

    /// The constants that shorter code can push. Empty if the analysis has no stack values.
    pub fn get_shorter_literals(&self) -> &[NumberRewrite] {
        let graph = self.analysis.graph();
        let has_stack_values =
            graph.nodes().next().is_some_and(|(id, _)| graph.stack_before(id).is_some());
        self.shorter_literals.get_or_init(|| {
            if has_stack_values {
                funge_refactor::find_number_rewrites(&self.analysis)
            } else {
                Vec::new()
            }
        })
    }

    fn model(&self) -> program::Program<'_> {
        self.analysis.program()
    }

    fn source(&self) -> &Source {
        self.analysis.source()
    }

    /// The value of the cell at `position` before the program starts.
    fn get_initial_byte(&self, position: Vector) -> u8 {
        self.source().get_byte(position).unwrap_or(b' ')
    }

    /// The positions of `nodes`, deduplicated and in row-major order.
    fn get_positions(&self, nodes: &[NodeId]) -> Vec<Vector> {
        let mut cells = Vec::from_iter(nodes.iter().map(|&id| self.analysis.graph()[id].position));
        cells.sort_unstable();
        cells.dedup();
        cells
    }
}

/// "(0, 1) to (9, 1)", or "(0.., 1)" for an unbounded region.
fn format_region(region: Region) -> String {
    const UNBOUNDED_THRESHOLD: i64 = 1 << 30;
    let axis_bounds = || region.min.to_array().into_iter().zip(region.max.to_array());
    if axis_bounds().all(|(min, max)| min > -UNBOUNDED_THRESHOLD && max < UNBOUNDED_THRESHOLD) {
        return region.to_string();
    }
    let axes = axis_bounds().take(if (region.min.z, region.max.z) == (0, 0) { 2 } else { 3 });
    let axes =
        axes.map(|(min, max)| match (min > -UNBOUNDED_THRESHOLD, max < UNBOUNDED_THRESHOLD) {
            _ if min == max => min.to_string(),
            (true, true) => format!("{min}..{max}"),
            (true, false) => format!("{min}.."),
            (false, true) => format!("..{max}"),
            (false, false) => "any".to_owned(),
        });
    format!("({})", Vec::from_iter(axes).join(", "))
}

/// The item of an iterator that has exactly one.
fn get_single_item<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
fn analyze_text(language: funge_core::Language, text: &str) -> Program {
    use funge_core::analysis::{Options, analyze};
    let source = Source::new(funge_core::Text::decode(text).unwrap(), language);
    Program::new(analyze(source, &Options { stack_values: true, ..Options::default() }))
}
