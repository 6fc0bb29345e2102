//! User edits to the state of a stopped program.

use funge_core::vm::Thread;
use funge_core::{Region, Vector, Vm};

use super::history::EngineState;

/// Each `value` is truncated to the word or cell type, like the program's own values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Cell {
        position: Vector,
        value: i64,
    },
    /// `level` 0 is the top stack of the stack stack, and `depth` 0 its top value.
    Stack {
        thread_id: u64,
        level: usize,
        depth: usize,
        value: i64,
    },
    Push {
        thread_id: u64,
        value: i64,
    },
    Pop {
        thread_id: u64,
    },
    /// If `position` is blank, the thread advances along `delta` to the next instruction.
    InstructionPointer {
        thread_id: u64,
        position: Vector,
        delta: Vector,
    },
}

impl Edit {
    pub(super) fn validate(self, vm: &Vm) -> Result<(), String> {
        if vm.end_reason().is_some() {
            return Err("the program has ended; step back before you change it".to_owned());
        }
        let (thread_id, level, depth) = match self {
            Self::Cell { position, .. } => return check_position(vm, position),
            Self::InstructionPointer { thread_id, position, delta } => {
                crate::describe::find_thread(vm, thread_id)?;
                return check_position(vm, position).and(check_delta(vm, delta));
            }
            Self::Stack { thread_id, level, depth, .. } => (thread_id, level, Some(depth)),
            Self::Push { thread_id, .. } => (thread_id, 0, None),
            Self::Pop { thread_id } => (thread_id, 0, Some(0)),
        };
        let thread_state = crate::describe::find_thread(vm, thread_id)?;
        let length = match level.checked_sub(1) {
            None => thread_state.stack.len(),
            Some(under_index) => thread_state
                .under_stacks
                .iter()
                .rev()
                .nth(under_index)
                .map_or(0, |stack| stack.len()),
        };
        match depth.is_none_or(|depth| depth < length) {
            true => Ok(()),
            false => Err(format!("the stack's depth is only {length}")),
        }
    }

    pub(super) fn apply(self, state: &mut EngineState) {
        let vm = &mut state.vm;
        let dialect = *vm.dialect();
        match self {
            Self::Cell { position, value } => {
                vm.space.replace(position, dialect.cell.wrap(value));
                Region::from_cell(position).extend_bounds(&mut state.observations.written_region);
            }
            Self::Stack { thread_id, level, depth, value } => {
                edit_stack(vm, thread_id, level, |stack| {
                    if let Some(slot) = stack.iter_mut().rev().nth(depth) {
                        *slot = dialect.word.wrap(value);
                    }
                })
            }
            Self::Push { thread_id, value } => {
                edit_stack(vm, thread_id, 0, |stack| stack.push(dialect.word.wrap(value)))
            }
            Self::Pop { thread_id } => edit_stack(vm, thread_id, 0, |stack| _ = stack.pop()),
            Self::InstructionPointer { thread_id, position, delta } => {
                state.observations.skip_start.take_if(|_| thread_id == vm.thread.id);
                if let Some(thread_state) = find_thread_mut(vm, thread_id) {
                    (thread_state.cursor.position, thread_state.cursor.delta) = (position, delta);
                }
            }
        }
    }
}

fn check_position(vm: &Vm, position: Vector) -> Result<(), String> {
    match has_dimensions(vm, position) && vm.space.get(position).is_some() {
        true => Ok(()),
        false => Err(format!("{position} is outside the playfield")),
    }
}

fn check_delta(vm: &Vm, delta: Vector) -> Result<(), String> {
    let language = vm.dialect().language;
    match has_dimensions(vm, delta) && (language.is_98() || delta.get_direction_name().is_some()) {
        true => Ok(()),
        false => Err(format!("a pointer cannot move by {delta} in dialect {language}")),
    }
}

fn has_dimensions(vm: &Vm, vector: Vector) -> bool {
    vector.to_array()[vm.dialect().language.dimension_count()..].iter().all(|&axis| axis == 0)
}

fn find_thread_mut(vm: &mut Vm, id: u64) -> Option<&mut Thread> {
    std::iter::once(&mut vm.thread).chain(&mut vm.waiting_threads).find(|thread| thread.id == id)
}

fn edit_stack(vm: &mut Vm, id: u64, level: usize, mutate: impl FnOnce(&mut Vec<i64>)) {
    let Some(thread) = find_thread_mut(vm, id) else { return };
    match level.checked_sub(1) {
        None => thread.stack.mutate_values(mutate),
        Some(under_index) => {
            _ = thread
                .under_stacks
                .iter_mut()
                .rev()
                .nth(under_index)
                .map(|it| it.mutate_values(mutate))
        }
    }
}
