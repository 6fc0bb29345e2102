//! The Funge-98 system instructions: `i`, `o`, `=` and `y`.

mod files;
mod system_info;

pub use files::{input_file, output_file};

use super::Context;
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::operands::Outcome;
use crate::vm::host::{Permission, Reply, Request};

/// An instruction without its permission is treated as unimplemented: it reflects without changing
/// the stack.
pub(super) fn execute_instruction(cx: &mut Context<'_>, op: Op) -> Outcome {
    match op {
        Op::InputFile => Ok(cx.check_permission(Permission::Read)? && input_file(cx)?),
        Op::OutputFile => Ok(cx.check_permission(Permission::Write)? && output_file(cx)?),
        Op::Execute => Ok(cx.check_permission(Permission::Exec)? && execute_command(cx)?),
        _ => system_info::push_system_info(cx),
    }
}

fn execute_command(cx: &mut Context<'_>) -> Outcome {
    let command = &cx.pop_text()?;
    let reply = cx.request_data(Request::Execute { command, limit: cx.get_reply_limit() })?;
    let Reply::Finished { status, output } = reply else { return Ok(false) };
    cx.push(status);
    cx.print(output)
}
