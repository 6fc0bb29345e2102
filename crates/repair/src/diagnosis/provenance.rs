//! Tracks the instruction that produced each stack value, from the signatures in the instruction
//! table and the observed stack depths.

use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::vm::Observer;
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Language, Vector, Vm};
use rustc_hash::FxHashMap;

use super::format_cell;

/// Origins are kept for this many values at the top of each thread's stack.
const MAX_TRACKED_DEPTH: usize = 1 << 16;

/// An instruction that is about to be executed.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) thread_id: u64,
    pub(super) cursor: Cursor,
    pub(super) cell: i64,
    pub(super) depth: usize,
    /// The top of the stack first.
    pub(super) operands: [i64; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) enum Origin {
    #[default]
    Unknown,
    EmptyStack,
    String(Vector),
    Instruction(Step),
    /// `reader` loaded it from `cell`, where `writer` had stored it.
    Cell {
        reader: Step,
        cell: Vector,
        writer: Option<Step>,
    },
}

/// The stack effect of an instruction: its operand count, and the operand that each result copies.
type Effect = (usize, Vec<Option<usize>>);

#[derive(Default)]
pub(super) struct ProvenanceTracker {
    /// The origins of the top values of each thread, with the top last.
    stacks: FxHashMap<u64, Vec<Origin>>,
    writers: FxHashMap<Vector, Step>,
    effects: FxHashMap<i64, Option<Effect>>,
    pub(super) last_step: Option<Step>,
    last_read: Option<Vector>,
}

impl Step {
    pub(super) fn describe(&self) -> String {
        format!("{} at {}", format_cell(self.cell), self.cursor.position)
    }

    /// `None` in string mode, and for a cell that is not in the instruction table of `language`.
    pub(super) fn get_instruction(&self, language: Language) -> Option<&'static Instruction> {
        let is_instruction =
            self.cursor.mode == Mode::Code && Op::decode(self.cell, language) != Op::Unknown;
        Instruction::lookup(self.cell).filter(|_| is_instruction)
    }
}

impl Origin {
    /// A predicate for the value, such as "came from ...".
    pub(super) fn describe(&self, language: Language) -> Option<String> {
        Some(match self {
            Self::Unknown => return None,
            Self::EmptyStack => "came from popping an empty stack".to_owned(),
            Self::String(position) => format!("came from the string at {position}"),
            Self::Instruction(step) => {
                let signature = step.get_instruction(language).map(|it| it.signature);
                let counts = signature.and_then(|it| it.count_values(language.dimension_count()));
                let operands = match (counts, step.operands) {
                    (Some((1, _)), [a, _]) => format!(", applied to {a}"),
                    (Some((2, _)), [b, a]) => format!(", applied to {a} and {b}"),
                    _ => String::new(),
                };
                format!("came from {}{operands}", step.describe())
            }
            Self::Cell { reader, cell, writer } => {
                let writer = writer.map(|it| format!(", where {} had stored it", it.describe()));
                format!(
                    "was read by {} from {cell}{}",
                    reader.describe(),
                    writer.unwrap_or_default()
                )
            }
        })
    }
}

impl ProvenanceTracker {
    /// The origin of the top value before [`Self::last_step`].
    pub(super) fn get_operand_origin(&self) -> Origin {
        match self.last_step {
            Some(Step { depth: 0, .. }) => Origin::EmptyStack,
            step => {
                let stack = step.and_then(|it| self.stacks.get(&it.thread_id));
                stack.and_then(|it| it.last().copied()).unwrap_or_default()
            }
        }
    }

    fn apply_step(&mut self, step: Step, new_depth: usize, language: Language) {
        let origin = match self.last_read.take() {
            _ if step.cursor.mode != Mode::Code => Origin::String(step.cursor.position),
            Some(cell) => {
                Origin::Cell { reader: step, cell, writer: self.writers.get(&cell).copied() }
            }
            None => Origin::Instruction(step),
        };
        let effect = step.get_instruction(language).and_then(|instruction| {
            let effect = self.effects.entry(step.cell);
            effect.or_insert_with(|| compute_effect(instruction, language)).as_ref()
        });
        let stack = self.stacks.entry(step.thread_id).or_default();
        match effect.filter(|(count, results)| {
            step.depth.saturating_sub(*count) + results.len() == new_depth
        }) {
            Some((operand_count, results)) => {
                let mut operands = [Origin::EmptyStack; 4];
                for operand in operands.iter_mut().take(step.depth.min(*operand_count)) {
                    *operand = stack.pop().unwrap_or_default();
                }
                stack.extend(results.iter().map(|it| it.map_or(origin, |depth| operands[depth])));
            }
            None => {
                // Any other instruction may have replaced values as well as added them.
                let is_opaque = step.cursor.mode == Mode::Code
                    && effect.is_none()
                    && Op::decode(step.cell, language) != Op::Unknown;
                if is_opaque {
                    stack.clear();
                }
                stack.truncate(stack.len().saturating_sub(step.depth.saturating_sub(new_depth)));
                let added_count = new_depth.saturating_sub(step.depth).min(MAX_TRACKED_DEPTH);
                stack.extend(std::iter::repeat_n(origin, added_count));
            }
        }
        if stack.len() > 2 * MAX_TRACKED_DEPTH {
            stack.drain(..MAX_TRACKED_DEPTH);
        }
    }
}

fn compute_effect(instruction: &Instruction, language: Language) -> Option<Effect> {
    let operands = instruction.signature.get_operand_names(language.dimension_count())?;
    let results = instruction.signature.get_result_names(language.dimension_count())?;
    let find_depth = |result| operands.iter().rev().position(|operand| operand == result);
    Some((operands.len(), results.iter().map(find_depth).collect()))
}

impl Observer for ProvenanceTracker {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if let Some(step) = self.last_step {
            // A thread that has just run is the current one or the last in the queue.
            let mut threads = [&vm.thread].into_iter().chain(vm.waiting_threads.back());
            match threads.find(|thread| thread.id == step.thread_id) {
                Some(thread) => self.apply_step(step, thread.stack.len(), vm.dialect().language),
                None => _ = self.stacks.remove(&step.thread_id),
            }
        }
        let (thread_id, cursor, stack) = (vm.thread.id, vm.thread.cursor, &vm.thread.stack);
        let operands = [stack.peek(0), stack.peek(1)];
        self.last_step = Some(Step { thread_id, cursor, cell, depth: stack.len(), operands });
        self.last_read = None;
        true
    }

    fn on_read(&mut self, position: Vector, _value: i64) {
        self.last_read = Some(position);
    }

    fn on_write(&mut self, position: Vector, _old_value: i64, _stored_value: i64, _value: i64) {
        self.writers.extend(self.last_step.map(|step| (position, step)));
    }
}
