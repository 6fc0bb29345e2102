//! Lowers a [`funge_ir`] graph to bytecode.

use std::cell::Cell;

use funge_core::vm::step::Arithmetic;
use funge_ir::graph::{BlockId, Check, Effect, NodeId, Snapshot, Terminator};
use funge_ir::trace::TracedGraph;
use funge_ir::values::{Bounds, Expression, Value, ValueTable};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::code::{
    BytecodeProgram, Entry, Instruction, Opcode, REGISTER_COUNT, Register, Transfer,
};

struct Lowering<'a> {
    traced: &'a TracedGraph,
    values: &'a ValueTable,
    code: BytecodeProgram,
    /// The entry index of each selected node.
    entries: IndexVec<NodeId, Option<usize>>,
    register_count: usize,
    constants: FxHashMap<i64, Register>,
    /// The values computed on the path from the node's root to the current instruction.
    available_values: Vec<(Value, Register)>,
}

/// Every selected node becomes an entry, in order. Returns `None` if the code exceeds the limits of
/// the instruction format, or if `traced` is for another target.
pub(super) fn lower_graph(traced: &TracedGraph) -> Option<BytecodeProgram> {
    let graph = &traced.graph;
    let mut entries = IndexVec::from_iter(graph.nodes.iter().map(|_| None));
    traced.iter_selected_nodes().enumerate().for_each(|(index, node)| entries[node] = Some(index));
    let mut lowering = Lowering {
        traced,
        values: &graph.values,
        code: BytecodeProgram {
            instructions: Vec::new(),
            entries: Vec::new(),
            transfers: Vec::new(),
            registers: vec![Cell::new(0); REGISTER_COUNT].try_into().ok()?,
        },
        entries,
        register_count: 0,
        constants: FxHashMap::default(),
        available_values: Vec::new(),
    };
    for node in traced.iter_selected_nodes() {
        lowering.code.entries.push(Entry {
            address: lowering.code.instructions.len(),
            // One more for a step that the node delegates to the interpreter.
            max_steps: graph.count_max_steps(node) + 1,
            max_growth: graph.nodes[node].max_growth,
        });
        lowering.lower_tree(graph.nodes[node].blocks[0])?;
    }
    Some(lowering.code)
}

impl Lowering<'_> {
    fn lower_tree(&mut self, block: BlockId) -> Option<()> {
        let (block, available_count) =
            (&self.traced.graph.blocks[block], self.available_values.len());
        block.effects.iter().try_for_each(|effect| self.lower_effect(effect))?;
        let transfer = Instruction::new(Opcode::Transfer, [0; 3], 0);
        match &block.terminator {
            Terminator::Jump(node, snapshot) => {
                self.emit_transfer(transfer, snapshot, self.entries[*node])?;
            }
            Terminator::Exit(exit) => self.emit_transfer(transfer, &exit.snapshot, None)?,
            &Terminator::Branch { condition, arms: [nonzero, zero], .. } => {
                use Arithmetic::{Equal, Greater, Subtract};
                let (opcode, a, b) = match self.values.get_expression(condition) {
                    Expression::Arithmetic(Greater, a, b) => (Opcode::JumpIfGreater, a, Some(b)),
                    Expression::Arithmetic(Equal, a, b) => (Opcode::JumpIfEqual, a, Some(b)),
                    Expression::Arithmetic(Subtract, a, b) => (Opcode::JumpUnlessEqual, a, Some(b)),
                    _ => (Opcode::JumpUnlessEqual, condition, None),
                };
                let (a, addend) = self.lower_sum(a)?;
                let b = match b {
                    Some(b) => self.lower_value(b)?,
                    None => self.intern_constant(0)?,
                };
                self.emit_skip(Instruction::new(opcode, [a, b, 0], addend), zero)?;
                self.lower_tree(nonzero)?;
            }
            Terminator::Switch { value, cases, default_exit } => {
                for &(number, arm) in cases {
                    let operands = [self.lower_value(*value)?, self.intern_constant(number)?, 0];
                    self.emit_skip(Instruction::new(Opcode::JumpUnlessEqual, operands, 0), arm)?;
                }
                self.emit_transfer(transfer, &default_exit.snapshot, None)?;
            }
            Terminator::Unterminated => return None,
        }
        self.available_values.truncate(available_count);
        Some(())
    }

    /// Emits `jump` over the code of `block`, then that code.
    fn emit_skip(&mut self, jump: Instruction, block: BlockId) -> Option<()> {
        let address = self.code.instructions.len();
        self.code.instructions.push(jump);
        self.lower_tree(block)?;
        self.code.instructions[address].target = self.code.instructions.len().try_into().ok()?;
        Some(())
    }

    fn lower_effect(&mut self, effect: &Effect) -> Option<()> {
        match *effect {
            Effect::Load { cell, index } => {
                let (base, offset) = self.values.as_sum(index);
                let load = match self.as_multiply_add(base) {
                    Some(terms) => {
                        Instruction::new(Opcode::LoadIndexed, self.lower_values(&terms)?, offset)
                    }
                    None => Instruction::new(Opcode::Load, self.lower_values(&[base])?, offset),
                };
                self.emit_definition(cell, load)?;
            }
            Effect::Store { index, value } => {
                let (base, offset) = self.lower_sum(index)?;
                let operands = [base, self.lower_value(value)?, 0];
                self.code.instructions.push(Instruction::new(Opcode::Store, operands, offset));
            }
            Effect::Guard(check, ref exit) => self.lower_guard(check, &exit.snapshot)?,
            _ => return None,
        }
        Some(())
    }

    fn lower_guard(&mut self, check: Check, snapshot: &Snapshot) -> Option<()> {
        let guard = match check {
            Check::NoOverflowInRange(value, bounds)
                if bounds.max == !bounds.min
                    && self.find_register(value).is_none()
                    && let Expression::Arithmetic(operation, a, b) =
                        self.values.get_expression(value)
                    && matches!(operation, Arithmetic::Add | Arithmetic::Subtract) =>
            {
                return self.emit_checked(operation, [a, b, value], bounds.min, snapshot);
            }
            Check::NoOverflow { operation, a, b, result } => {
                return self.emit_checked(operation, [a, b, result], i64::MIN, snapshot);
            }
            Check::InRange(value, bounds) | Check::NoOverflowInRange(value, bounds) => {
                self.lower_range_test(Opcode::GuardRange, value, bounds)?
            }
            Check::NonZero(value) => {
                Instruction::new(Opcode::GuardNonzero, self.lower_values(&[value])?, 0)
            }
            Check::Unwatched(index) => {
                let (base, offset) = self.lower_sum(index)?;
                Instruction::new(Opcode::GuardUnwatched, [base, 0, 0], offset)
            }
            _ => return None,
        };
        self.emit_transfer(guard, snapshot, None)
    }

    /// Computes `result`, or exits if it is outside `min..=!min`.
    fn emit_checked(
        &mut self,
        operation: Arithmetic,
        [a, b, result]: [Value; 3],
        min: i64,
        snapshot: &Snapshot,
    ) -> Option<()> {
        let opcode = match operation {
            Arithmetic::Add => Opcode::CheckedAdd,
            Arithmetic::Subtract => Opcode::CheckedSubtract,
            _ => Opcode::CheckedMultiply,
        };
        let operands = [self.lower_value(a)?, self.lower_value(b)?, self.allocate_register()?];
        self.emit_transfer(Instruction::new(opcode, operands, min), snapshot, None)?;
        self.available_values.push((result, operands[2]));
        Some(())
    }

    fn emit_transfer(
        &mut self,
        instruction: Instruction,
        snapshot: &Snapshot,
        next_entry: Option<usize>,
    ) -> Option<()> {
        let Snapshot { point, step_count, pop_count, .. } = *snapshot;
        let pushed_sums =
            snapshot.pushed_values.iter().map(|&it| self.lower_sum(it)).collect::<Option<_>>()?;
        let target = self.code.transfers.len().try_into().ok()?;
        self.code.transfers.push(Transfer {
            point,
            step_count,
            pop_count,
            pushed_sums,
            next_entry,
        });
        self.code.instructions.push(Instruction { target, ..instruction });
        Some(())
    }

    fn lower_range_test(
        &mut self,
        opcode: Opcode,
        value: Value,
        bounds: Bounds,
    ) -> Option<Instruction> {
        let (base, addend) = self.lower_sum(value)?;
        let span = self.intern_constant(bounds.max.wrapping_sub(bounds.min))?;
        Some(Instruction::new(opcode, [base, span, 0], addend.wrapping_sub(bounds.min)))
    }

    /// Lowers `value` as a register and a constant addend, which saves the addition.
    fn lower_sum(&mut self, value: Value) -> Option<(Register, i64)> {
        let (base, addend) = self.values.as_sum(value);
        Some((self.lower_value(base)?, addend))
    }

    /// Matches `c + a * b`, unless it has already been computed.
    fn as_multiply_add(&self, value: Value) -> Option<[Value; 3]> {
        let Expression::Arithmetic(Arithmetic::Add, c, product) = self.values.get_expression(value)
        else {
            return None;
        };
        let Expression::Arithmetic(Arithmetic::Multiply, a, b) =
            self.values.get_expression(product)
        else {
            return None;
        };
        self.find_register(value).or(self.find_register(product)).is_none().then_some([a, b, c])
    }

    fn lower_values(&mut self, values: &[Value]) -> Option<[Register; 3]> {
        let mut registers = [0; 3];
        for (register, &value) in registers.iter_mut().zip(values) {
            *register = self.lower_value(value)?;
        }
        Some(registers)
    }

    fn find_register(&self, value: Value) -> Option<Register> {
        self.available_values.iter().rfind(|entry| entry.0 == value).map(|entry| entry.1)
    }

    fn lower_value(&mut self, value: Value) -> Option<Register> {
        if let Some(number) = self.values.as_constant(value) {
            return self.intern_constant(number);
        }
        if let Some(register) = self.find_register(value) {
            return Some(register);
        }
        let (opcode, operands) = match self.values.get_expression(value) {
            Expression::Refined(value, _) => return self.lower_value(value),
            Expression::StackSlot(depth) => {
                let peek = Instruction::new(Opcode::Peek, [0; 3], depth as i64 + 1);
                return self.emit_definition(value, peek);
            }
            Expression::InRange(operand, bounds) => {
                let test = self.lower_range_test(Opcode::InRange, operand, bounds)?;
                return self.emit_definition(value, test);
            }
            _ if let Some(terms) = self.as_multiply_add(value) => {
                (Opcode::MultiplyAdd, self.lower_values(&terms)?)
            }
            Expression::Arithmetic(operation, a, b) => {
                (operation.into(), self.lower_values(&[a, b])?)
            }
            Expression::HasRemainder(a, b) => (Opcode::HasRemainder, self.lower_values(&[a, b])?),
            Expression::Wrapped(cell, value) => (Opcode::Wrap(cell), self.lower_values(&[value])?),
            _ => return None,
        };
        self.emit_definition(value, Instruction::new(opcode, operands, 0))
    }

    fn emit_definition(&mut self, value: Value, instruction: Instruction) -> Option<Register> {
        let target = self.allocate_register()?;
        self.code.instructions.push(Instruction { target, ..instruction });
        self.available_values.push((value, target));
        Some(target)
    }

    /// Returns the register that is initialised with `number`.
    fn intern_constant(&mut self, number: i64) -> Option<Register> {
        if let Some(&register) = self.constants.get(&number) {
            return Some(register);
        }
        let register = self.allocate_register()?;
        self.code.registers[usize::from(register)].set(number);
        self.constants.insert(number, register);
        Some(register)
    }

    fn allocate_register(&mut self) -> Option<Register> {
        self.register_count += 1;
        (self.register_count <= REGISTER_COUNT).then(|| (self.register_count - 1) as Register)
    }
}
