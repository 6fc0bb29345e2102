//! The rule registry. Each rule has its own module.

mod call_into_string;
mod cell_width;
mod code_outside_playfield;
mod constant_branch;
mod dead_cells;
mod division_by_zero;
mod edge_bridge;
mod end_of_input;
mod exceeds_playfield;
mod failing_test;
mod file_offset;
mod hidden_letter;
mod invalid_note;
mod iterate_corner;
mod layer_direction;
mod misaligned_row;
mod misleading_character;
mod mismatched_address;
mod missing_instruction;
mod missing_value;
mod needs_permission;
mod negative_division;
mod no_exit;
mod number_line_end;
mod out_of_bounds_access;
mod overwritten_code;
mod self_modifying;
mod silent_infinite_loop;
mod stack_grows;
mod stack_underflow;
mod stray_wrap;
mod torus_size;
mod unbalanced_block;
mod unclosed_jump_over;
mod unknown_fingerprint;
mod unknown_instruction;
mod unloaded_instruction;
mod unpaired_access;
mod unreachable_code;
mod unreachable_exit;
mod unreachable_output;
mod unused_allow;
mod value_truncated;
mod word_overflow;
mod wrapping_string;
mod wrong_dialect;

pub(crate) use failing_test::EXAMPLE_TEST;
pub use invalid_note::get_ignore_reason;
pub(crate) use unused_allow::report_unused_suppression;

use std::fmt;

use crate::context::Context;
use crate::inferred_dialect::report_inference;
use crate::manual::Page;
use crate::{Diagnostic, RuleSet};

/// The findings of `rules`, before consequences are dropped.
pub(crate) fn run_rules(context: &Context<'_>, rules: RuleSet) -> Vec<Diagnostic> {
    let options = context.analysis.derive_options();
    let rules = rules.iter().take_while(|_| !options.is_cancelled());
    rules
        .flat_map(|rule| report_inference(context, rule).into_iter().chain(rule.check(context)))
        .collect()
}

pub(crate) struct RuleDefinition {
    pub(crate) rule: Rule,
    pub(crate) check: fn(&Context<'_>) -> Vec<Diagnostic>,
    pub(crate) page: Page,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Hint,
    /// A warning that is disabled by default.
    Portability,
}

macro_rules! rules {
    ($($level:ident $variant:ident $name:literal $module:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule { $($variant),+ }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            pub const fn level(self) -> Level {
                [$(Level::$level),+][self as usize]
            }

            fn check(self, context: &Context<'_>) -> Vec<Diagnostic> {
                [$($module::RULE.check),+][self as usize](context)
            }

            /// Separate from the checks, so that the linker can omit it from the playground.
            pub(crate) fn page(self) -> &'static Page {
                [$(&$module::RULE.page),+][self as usize]
            }
        }
    };
}

// Causes precede their consequences: a finding can explain only the findings of later rules.
rules! {
    Error WrongDialect "wrong-dialect" wrong_dialect
    Warning MisleadingCharacter "misleading-character" misleading_character
    Error CodeOutsidePlayfield "code-outside-playfield" code_outside_playfield
    Warning UnclosedJumpOver "unclosed-jump-over" unclosed_jump_over
    Warning InvalidNote "invalid-note" invalid_note
    Warning OutOfBoundsAccess "out-of-bounds-access" out_of_bounds_access
    Warning ValueTruncated "value-truncated" value_truncated
    Warning ExceedsPlayfield "exceeds-playfield" exceeds_playfield
    Warning UnknownFingerprint "unknown-fingerprint" unknown_fingerprint
    Warning OverwrittenCode "overwritten-code" overwritten_code
    Warning CallIntoString "call-into-string" call_into_string
    Warning UnloadedInstruction "unloaded-instruction" unloaded_instruction
    Warning UnbalancedBlock "unbalanced-block" unbalanced_block
    Warning HiddenLetter "hidden-letter" hidden_letter
    Warning UnknownInstruction "unknown-instruction" unknown_instruction
    Warning DivisionByZero "division-by-zero" division_by_zero
    Warning SilentInfiniteLoop "silent-infinite-loop" silent_infinite_loop
    Warning UnreachableCode "unreachable-code" unreachable_code
    Warning MismatchedAddress "mismatched-address" mismatched_address
    Warning MissingValue "missing-value" missing_value
    Warning UnreachableExit "unreachable-exit" unreachable_exit
    Warning StrayWrap "stray-wrap" stray_wrap
    Warning UnreachableOutput "unreachable-output" unreachable_output
    Warning FailingTest "failing-test" failing_test
    Warning MissingInstruction "missing-instruction" missing_instruction
    Warning MisalignedRow "misaligned-row" misaligned_row
    Hint DeadCells "dead-cells" dead_cells
    Hint StackUnderflow "stack-underflow" stack_underflow
    Hint StackGrows "stack-grows" stack_grows
    Hint ConstantBranch "constant-branch" constant_branch
    Hint WrappingString "wrapping-string" wrapping_string
    Hint SelfModifying "self-modifying" self_modifying
    Hint UnpairedAccess "unpaired-access" unpaired_access
    Hint NoExit "no-exit" no_exit
    Hint NeedsPermission "needs-permission" needs_permission
    Hint UnusedAllow "unused-allow" unused_allow
    Portability CellWidth "cell-width" cell_width
    Portability WordOverflow "word-overflow" word_overflow
    Portability NegativeDivision "negative-division" negative_division
    Portability EndOfInput "end-of-input" end_of_input
    Portability NumberLineEnd "number-line-end" number_line_end
    Portability EdgeBridge "edge-bridge" edge_bridge
    Portability TorusSize "torus-size" torus_size
    Portability LayerDirection "layer-direction" layer_direction
    Portability FileOffset "file-offset" file_offset
    Portability IterateCorner "iterate-corner" iterate_corner
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
