use super::Behaviour::Constant;
use super::define::{fixed, fixed_or_reflect};
use super::operands::Outcome;
use crate::vm::Context;
use crate::vm::host::Request;

fingerprint! { "HRTI" "A timer that counts microseconds":
    b'E' "Erase the mark" () -> () => fixed(0, 0, erase_mark);
    b'G' "Granularity" () -> (1) => Constant(1);
    b'M' "Mark the time" () -> () => fixed(0, 0, set_mark);
    b'S' "Time since the last whole second" () -> (microseconds) => fixed(0, 1, push_subsecond_time);
    b'T' "Time since the mark" () -> (microseconds) => fixed_or_reflect(0, 1, push_elapsed_time);
}

fn erase_mark(cx: &mut Context<'_>) -> Outcome {
    cx.vm.thread.fingerprint_state.timer_mark = None;
    Ok(true)
}

fn set_mark(cx: &mut Context<'_>) -> Outcome {
    cx.vm.thread.fingerprint_state.timer_mark = Some(cx.read_clock(Request::MonotonicClock)?);
    Ok(true)
}

fn push_subsecond_time(cx: &mut Context<'_>) -> Outcome {
    let now = cx.read_clock(Request::Clock)?;
    cx.push(now.rem_euclid(1_000_000));
    Ok(true)
}

fn push_elapsed_time(cx: &mut Context<'_>) -> Outcome {
    let Some(mark) = cx.vm.thread.fingerprint_state.timer_mark else { return Ok(false) };
    let now = cx.read_clock(Request::MonotonicClock)?;
    cx.push(now.wrapping_sub(mark));
    Ok(true)
}
