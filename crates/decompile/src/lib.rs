//! Decompiles a Befunge program to structured pseudo-code, C or JSON.
//!
//! | Module | Job |
//! |---|---|
//! | `lower` | Runs the step function on symbolic values, and builds a graph of statements |
//! | `passes` | Recovers locals, expressions, conditions and strings |
//! | `tree` | Nests the statements, using [`funge_ir::structuring`] |
//! | `output` | Prints the trees |
//! | [`witness`] | Searches for an input on which two programs differ |

mod cfg;
mod expression;
mod lower;
mod output;
mod passes;
mod tree;
pub mod witness;

use funge_core::analysis::{self, Analysis};
use funge_core::syntax::directives::CellNames;
use funge_core::{Source, Vector};
use rustc_hash::FxHashSet;

pub use output::c::TranslationError;
pub use output::{Line, format_lines};

use cfg::{Function, FunctionKind, StatementKind};

/// The stack size that a thread needs for the most deeply nested listing.
pub const REQUIRED_STACK_SIZE: usize = 256 << 20;

/// A program as statement trees.
pub struct Decompilation<'a> {
    analysis: &'a Analysis,
    functions: Vec<Function>,
    /// One per function.
    trees: Vec<Vec<tree::Node>>,
    executed_cells: FxHashSet<Vector>,
    volatile_cells: FxHashSet<Vector>,
    guards: lower::Guards,
}

/// Analyses `source` with stack values, from which the targets of computed jumps are taken.
pub fn analyze(source: Source) -> Analysis {
    analysis::analyze(source, &analysis::Options { stack_values: true, ..Default::default() })
}

/// Never fails: a path that cannot be followed ends in a statement that says so. Runs on `inputs`
/// suggest further cases where the analysis is incomplete.
pub fn decompile<'a>(analysis: &'a Analysis, inputs: &[&[u8]]) -> Decompilation<'a> {
    Decompilation::new(analysis, inputs, false)
}

/// A C program with the same output. With `allows_guards`, what is not proved is checked at run
/// time instead of being an error.
pub fn translate_to_c(
    analysis: &Analysis,
    inputs: &[&[u8]],
    allows_guards: bool,
) -> Result<String, TranslationError> {
    let translate = |follows_failures| {
        output::c::print_program(
            &Decompilation::new(analysis, inputs, follows_failures),
            allows_guards,
        )
    };
    // An unhandled failure may reflect into text that happens to be an unsupported instruction.
    translate(true)
        .or_else(|error| if analysis.is_graph_complete() { Err(error) } else { translate(false) })
}

impl<'a> Decompilation<'a> {
    fn new(analysis: &'a Analysis, inputs: &[&[u8]], follows_failures: bool) -> Self {
        let program = lower::lower_program(analysis, inputs, follows_failures);
        let functions = passes::simplify_functions(&program.functions, analysis.source());
        let trees = functions.iter().map(tree::build_tree).collect();
        let lower::LoweredProgram { executed_cells, volatile_cells, guards, .. } = program;
        Self { analysis, functions, trees, executed_cells, volatile_cells, guards }
    }

    /// The lines of the pseudo-code. `names` are the user's names of cells.
    pub fn print_listing(&self, names: &CellNames) -> Vec<Line> {
        output::pseudo_code::print_listing(self, names)
    }

    /// The statement trees, with positions.
    pub fn encode_json(&self, names: &CellNames) -> serde_json::Value {
        output::json::encode_program(self, names)
    }

    /// The number of statements with an assumption, and the number of unfollowed paths.
    fn count_gaps(&self) -> [usize; 2] {
        let statements = || self.functions.iter().flat_map(Function::statements);
        [
            statements().filter(|it| it.assumption.is_some()).count(),
            statements().filter(|it| matches!(it.kind, StatementKind::Unfollowed(_))).count(),
        ]
    }

    fn has_threads(&self) -> bool {
        self.functions.iter().any(|function| function.kind == FunctionKind::Thread)
    }
}
