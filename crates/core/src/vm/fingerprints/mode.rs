use super::Behaviour::Generic;
use super::routine::{Outcome, Routine};
use crate::vm::step::{ExtendedMachine, ThreadFlag};

fingerprint! { "MODE" "Modes that change the core instructions":
    b'H' "Toggle hover mode: arrows add to the delta" () -> ()
        => Generic(Routine::ModeHover);
    b'I' "Toggle invert mode: push at the bottom" () -> ()
        => Generic(Routine::ModeInvert);
    b'Q' "Toggle queue mode: pop at the bottom" () -> ()
        => Generic(Routine::ModeQueue);
    b'S' "Toggle switch mode: brackets flip when run" () -> ()
        => Generic(Routine::ModeSwitch);
}

pub(super) fn toggle_mode<M: ExtendedMachine>(machine: &mut M, mode: ThreadFlag) -> Outcome<M> {
    let is_enabled = machine.get_flag(mode)?;
    machine.set_flag(mode, !is_enabled)?;
    Ok(true)
}
