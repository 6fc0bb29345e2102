//! The bytecode format, and its interpreter.

use std::cell::Cell;
use std::ops::RangeInclusive;

use funge_core::Vm;
use funge_core::syntax::dialect::{CellType, WordType};
use funge_core::vm::step::Arithmetic;
use funge_ir::graph::ProgramPoint;
use funge_ir::profile::cell_flags::{CellFlagTable, WATCHED};

pub(super) type Register = u16;
/// A power of two, so that a mask replaces the bounds check.
pub(super) const REGISTER_COUNT: usize = 1 << 12;

pub(super) struct BytecodeProgram {
    pub instructions: Vec<Instruction>,
    pub entries: Vec<Entry>,
    pub transfers: Vec<Transfer>,
    /// Each value has its own register. Those of constants are written only by the lowering.
    pub registers: Box<[Cell<i64>; REGISTER_COUNT]>,
}

/// The start of one IR node.
pub(super) struct Entry {
    pub address: usize,
    pub max_steps: u64,
    pub max_growth: usize,
}

/// Updates the VM at the end of a node.
pub(super) struct Transfer {
    pub point: ProgramPoint,
    pub step_count: u64,
    pub pop_count: usize,
    /// Each pushed value is a register plus a constant.
    pub pushed_sums: Vec<(Register, i64)>,
    /// `None` returns to the interpreter.
    pub next_entry: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub opcode: Opcode,
    /// The result register, the address of a jump, or the transfer index of a guard.
    pub target: u16,
    pub operands: [Register; 3],
    /// Added to the first operand of a comparison, a range test or an address. For checked
    /// arithmetic it is the minimum result, and for `Peek` the 1-based depth.
    pub immediate: i64,
}

impl Instruction {
    pub(super) fn new(opcode: Opcode, operands: [Register; 3], immediate: i64) -> Self {
        Self { opcode, target: 0, operands, immediate }
    }
}

/// Each arithmetic operation has its own opcode, so that dispatch takes one jump.
#[derive(Clone, Copy)]
pub(super) enum Opcode {
    Peek,
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    Remainder,
    HasRemainder,
    Greater,
    Equal,
    InRange,
    Wrap(CellType),
    Load,
    LoadIndexed,
    Store,
    JumpIfEqual,
    JumpUnlessEqual,
    JumpIfGreater,
    GuardRange,
    GuardNonzero,
    /// These three write their third operand, or take their transfer.
    CheckedAdd,
    CheckedSubtract,
    CheckedMultiply,
    GuardUnwatched,
    Transfer,
}

impl From<Arithmetic> for Opcode {
    fn from(operation: Arithmetic) -> Self {
        match operation {
            Arithmetic::Add => Self::Add,
            Arithmetic::Subtract => Self::Subtract,
            Arithmetic::Multiply => Self::Multiply,
            Arithmetic::Divide => Self::Divide,
            Arithmetic::Remainder => Self::Remainder,
            Arithmetic::Greater => Self::Greater,
            Arithmetic::Equal => Self::Equal,
        }
    }
}

impl BytecodeProgram {
    /// Runs from `entry_index` until a side exit, or a node that could pass `end_step`. Returns the
    /// range of the cell indices written.
    #[inline(never)]
    pub(super) fn execute(
        &self,
        entry_index: usize,
        vm: &mut Vm,
        end_step: u64,
        cell_flags: &CellFlagTable,
    ) -> RangeInclusive<usize> {
        let (mut min_index, mut max_index) = (usize::MAX, 0);
        let Some((stack, capacity)) = vm.thread.stack.as_allocated_vec_mut() else {
            return min_index..=max_index;
        };
        let (instructions, registers) = (&self.instructions[..], &*self.registers);
        let get_register = |register: Register| &registers[usize::from(register) % REGISTER_COUNT];
        let (mut step_count, mut entry, mut point) =
            (vm.step_count, &self.entries[entry_index], None);
        while end_step - step_count >= entry.max_steps && stack.len() + entry.max_growth <= capacity
        {
            let mut address = entry.address;
            let transfer_index = loop {
                let &Instruction { opcode, target, ref operands, immediate } =
                    &instructions[address];
                address += 1;
                // Each arm loads only its own operands, since a load waits for earlier stores.
                let read = |index: usize| get_register(operands[index]).get();
                let read_sum = || read(0).wrapping_add(immediate);
                let apply =
                    |operation: Arithmetic| operation.apply(read(0), read(1), WordType::I64);
                let multiply_add = || apply(Arithmetic::Multiply).wrapping_add(read(2));
                let is_in_range = || read_sum() as u64 <= read(1) as u64;
                let try_write = |result: Option<i64>| {
                    let result = result.filter(|it| (immediate..=!immediate).contains(it));
                    result.map(|it| get_register(operands[2]).set(it)).is_some()
                };
                let result = match opcode {
                    Opcode::Peek => stack
                        .get(stack.len().wrapping_sub(immediate as usize))
                        .copied()
                        .unwrap_or(0),
                    Opcode::Add => apply(Arithmetic::Add),
                    Opcode::Subtract => apply(Arithmetic::Subtract),
                    Opcode::Multiply => apply(Arithmetic::Multiply),
                    Opcode::MultiplyAdd => multiply_add(),
                    Opcode::Divide => apply(Arithmetic::Divide),
                    Opcode::Remainder => apply(Arithmetic::Remainder),
                    Opcode::HasRemainder => (apply(Arithmetic::Remainder) != 0).into(),
                    Opcode::Greater => apply(Arithmetic::Greater),
                    Opcode::Equal => apply(Arithmetic::Equal),
                    Opcode::InRange => is_in_range().into(),
                    Opcode::Wrap(cell_type) => cell_type.wrap(read(0)),
                    Opcode::Load => vm.space.dense().cells()[read_sum() as usize],
                    Opcode::LoadIndexed => {
                        vm.space.dense().cells()[multiply_add().wrapping_add(immediate) as usize]
                    }
                    Opcode::Store => {
                        let index = read_sum() as usize;
                        vm.space.replace_in_array(index, read(1));
                        (min_index, max_index) = (min_index.min(index), max_index.max(index));
                        continue;
                    }
                    Opcode::JumpIfEqual if read_sum() != read(1) => continue,
                    Opcode::JumpUnlessEqual if read_sum() == read(1) => continue,
                    Opcode::JumpIfGreater if read_sum() <= read(1) => continue,
                    Opcode::JumpIfEqual | Opcode::JumpUnlessEqual | Opcode::JumpIfGreater => {
                        address = target.into();
                        continue;
                    }
                    Opcode::GuardRange if is_in_range() => continue,
                    Opcode::GuardNonzero if read(0) != 0 => continue,
                    Opcode::GuardUnwatched if !cell_flags.has_any(read_sum() as usize, WATCHED) => {
                        continue;
                    }
                    Opcode::CheckedAdd if try_write(read(0).checked_add(read(1))) => continue,
                    Opcode::CheckedSubtract if try_write(read(0).checked_sub(read(1))) => continue,
                    Opcode::CheckedMultiply if try_write(read(0).checked_mul(read(1))) => continue,
                    _ => break target,
                };
                get_register(target).set(result);
            };
            let transfer = &self.transfers[usize::from(transfer_index)];
            stack.truncate(stack.len().saturating_sub(transfer.pop_count));
            for &(register, addend) in &transfer.pushed_sums {
                stack.push(get_register(register).get().wrapping_add(addend));
            }
            (step_count, point) = (step_count + transfer.step_count, Some(&transfer.point));
            let Some(next_entry) = transfer.next_entry else { break };
            entry = &self.entries[next_entry];
        }
        vm.step_count = step_count;
        point.inspect(|point| point.apply_to(&mut vm.thread));
        min_index..=max_index
    }
}
