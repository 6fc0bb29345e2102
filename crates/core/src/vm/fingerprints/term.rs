use super::define::fixed_or_reflect;
use super::operands::Outcome;
use crate::vm::Context;
use crate::vm::host::{Request, TerminalCommand};

fingerprint! { "TERM" "The terminal's cursor and screen":
    b'C' "Clear the screen" () -> ()
        => fixed_or_reflect(0, 0, |cx| send_command(cx, TerminalCommand::ClearScreen));
    b'D' "Cursor down" (n) -> () => fixed_or_reflect(1, 0, |cx| move_down(cx, 1));
    b'G' "Cursor to a position, from 0" (column row) -> () => fixed_or_reflect(2, 0, move_to);
    b'H' "Cursor home" () -> ()
        => fixed_or_reflect(0, 0, |cx| send_command(cx, TerminalCommand::MoveTo { column: 0, row: 0 }));
    b'L' "Clear the rest of the line" () -> ()
        => fixed_or_reflect(0, 0, |cx| send_command(cx, TerminalCommand::ClearToEndOfLine));
    b'S' "Clear the rest of the screen" () -> ()
        => fixed_or_reflect(0, 0, |cx| send_command(cx, TerminalCommand::ClearToEndOfScreen));
    b'U' "Cursor up" (n) -> () => fixed_or_reflect(1, 0, |cx| move_down(cx, -1));
}

/// Larger than any terminal's row or column count.
const MAX_COORDINATE: i64 = i16::MAX as i64;

fn send_command(cx: &mut Context<'_>, command: TerminalCommand) -> Outcome {
    cx.request(Request::Terminal(command))?.into_bytes().map_or(Ok(false), |bytes| cx.print(bytes))
}

fn move_to(cx: &mut Context<'_>) -> Outcome {
    let [column, row] = cx.pop_array().map(|axis| axis.clamp(0, MAX_COORDINATE) as u16);
    send_command(cx, TerminalCommand::MoveTo { column, row })
}

fn move_down(cx: &mut Context<'_>, sign: i64) -> Outcome {
    match sign * cx.pop().clamp(-MAX_COORDINATE, MAX_COORDINATE) {
        0 => Ok(true),
        row_count @ 1.. => send_command(cx, TerminalCommand::MoveDown(row_count as u16)),
        row_count => send_command(cx, TerminalCommand::MoveUp(-row_count as u16)),
    }
}
