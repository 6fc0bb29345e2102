//! REXP has its own matcher: no regular-expression library combines POSIX's longest match, back
//! references and an operation count.

mod bracket;
mod compile;
mod program;
mod search;

use std::sync::Arc;

use super::define::{fixed, stack_or_reflect};
use super::operands::Outcome;
use crate::vm::{Context, Stop};
use program::{Program, Syntax};
use search::{ResourceMeter, SearchInput};

fingerprint! { "REXP" "POSIX regular expressions":
    b'C' "Compile; flags: 1 extended, 2 any case, 4 no groups, 8 lines" ({pattern} flags) -> ()
        => stack_or_reflect(compile_pattern);
    b'E' "Match; flags: 1 not at the start, 2 not at the end" ({s} flags) -> (("0\"group\"...") n)
        => stack_or_reflect(match_pattern);
    b'F' "Free the pattern" () -> () => fixed(0, 0, free_pattern);
}

const EXTENDED: i64 = 1;
const IGNORE_CASE: i64 = 2;
const NO_GROUPS: i64 = 4;
const MULTILINE: i64 = 8;
const NOT_AT_START: i64 = 1;
const NOT_AT_END: i64 = 2;

#[derive(Debug, PartialEq)]
pub(super) struct Pattern {
    program: Program,
    pushes_groups: bool,
}

impl Pattern {
    pub(super) fn get_memory_usage(&self) -> usize {
        self.program.get_memory_usage()
    }
}

/// An invalid pattern pushes its error code, and reflects.
fn compile_pattern(cx: &mut Context<'_>) -> Outcome {
    free_pattern(cx)?;
    let (flags, text) = (cx.pop(), cx.pop_text()?);
    let syntax = Syntax {
        is_extended: flags & EXTENDED != 0,
        ignores_case: flags & IGNORE_CASE != 0,
        is_multiline: flags & MULTILINE != 0,
    };
    let (compiled, operation_count) = compile::compile(&text, syntax);
    cx.charge_value_steps(operation_count)?;
    match compiled {
        Ok(program) => {
            cx.vm.charge_memory(program.get_memory_usage())?;
            let pattern = Pattern { program, pushes_groups: flags & NO_GROUPS == 0 };
            cx.vm.fingerprint_state.pattern = Some(Arc::new(pattern));
            Ok(true)
        }
        Err(error) => {
            cx.push(error as i64);
            Ok(false)
        }
    }
}

fn match_pattern(cx: &mut Context<'_>) -> Outcome {
    let Some(pattern) = cx.vm.fingerprint_state.pattern.clone() else { return Ok(false) };
    let (flags, text) = (cx.pop(), cx.pop_text()?);
    let (starts_line, ends_line) = (flags & NOT_AT_START == 0, flags & NOT_AT_END == 0);
    let input = SearchInput { text: &text, starts_line, ends_line };
    let spans = search::search(&pattern.program, &input, cx)?;
    let pushed_spans = if pattern.pushes_groups { &spans[..] } else { &[] };
    for span in pushed_spans.iter().rev() {
        cx.charge_value_steps(span.len())?;
        cx.push_string(&text[span.clone()])?;
    }
    cx.push_or_reflect((!spans.is_empty()).then_some([pushed_spans.len() as i64]))
}

fn free_pattern(cx: &mut Context<'_>) -> Outcome {
    cx.vm.fingerprint_state.pattern = None;
    Ok(true)
}

impl ResourceMeter for Context<'_> {
    type LimitError = Stop;

    fn charge_resources(&mut self, operation_count: usize, byte_count: usize) -> Result<(), Stop> {
        self.charge_value_steps(operation_count)?;
        self.charge_allocation(byte_count as u64, 1).map(drop)
    }
}
