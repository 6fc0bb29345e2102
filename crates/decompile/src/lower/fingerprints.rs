//! Fingerprint and system instructions: SUBR becomes functions, and most others intrinsics.

use funge_core::Vector;
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::vm::fingerprints::{Behaviour, Binding, FINGERPRINTS, Fingerprint, StackOperation};
use funge_core::vm::step::{
    BulkOperation, ControlTransfer, Cursor, ExtendedMachine, Machine, ThreadFlag,
};

use super::{Lowerer, PathEnd, Value};
use crate::cfg::{FunctionKind, Statement, StatementKind};
use crate::expression::Operator;

const MAX_ARGUMENT_COUNT: u64 = 256;

/// The bit of `fingerprint` in a set of fingerprints.
pub(super) fn get_mask(fingerprint: &Fingerprint) -> u64 {
    FINGERPRINTS.iter().position(|it| it.name == fingerprint.name).map_or(0, |index| 1 << index)
}

impl Lowerer<'_> {
    /// Pushes the results. Without a `result_count`, the intrinsic uses the run-time stack.
    pub(super) fn emit_intrinsic(
        &mut self,
        name: String,
        operands: &[Value],
        result_count: Option<usize>,
    ) {
        let uses_stack = result_count.is_none();
        if uses_stack {
            self.flush_stack();
        }
        let kind = StatementKind::Intrinsic { name, uses_stack };
        let results = self.emit_with_results(kind, operands, result_count.unwrap_or(0));
        results.into_iter().for_each(|result| self.push(result));
    }

    /// Whether the last intrinsic succeeded.
    pub(super) fn check_intrinsic(&mut self) -> Result<bool, PathEnd> {
        let has_failed = self.emit_operation(Operator::Failed, &[]);
        Ok(!self.check_failure(has_failed, "the instruction fails")?)
    }

    pub(super) fn lower_system_instruction(&mut self, op: Op) -> Result<bool, PathEnd> {
        let name = match op {
            Op::InputFile => "load_file",
            Op::OutputFile => "save_file",
            Op::Execute => "execute",
            _ => {
                let index = self.pop();
                self.emit_intrinsic("system_info".into(), &[index], None);
                return Ok(true);
            }
        };
        self.flush_stack();
        if op == Op::InputFile {
            self.record_store();
        }
        self.emit_intrinsic(name.into(), &[], None);
        Ok(!Instruction::from_op(op).may_reflect || self.check_intrinsic()?)
    }

    /// The binding of `opcode`. Without a complete graph, it is proved if only one fingerprint that
    /// the program ever loads defines it, and every path has loaded that fingerprint.
    fn find_binding(&mut self, opcode: u8) -> Result<Option<Binding>, PathEnd> {
        let graph = self.analysis.graph();
        let node = self
            .step
            .node
            .filter(|&node| graph[node].instructions().filter(u8::is_ascii_uppercase).eq([opcode]));
        let analysed_bindings = node.map_or(&[][..], |node| graph.bindings(node));
        let candidates = FINGERPRINTS.iter().filter_map(|&fingerprint| {
            let semantic = fingerprint.semantics.iter().find(|it| it.opcode == opcode)?;
            let is_loaded = self.known_fingerprints & get_mask(fingerprint) != 0;
            is_loaded.then_some(Binding { fingerprint, semantic })
        });
        let binding = match (analysed_bindings, &Vec::from_iter(candidates)[..]) {
            (&[binding], _) if self.is_proved => return Ok(binding),
            _ if self.is_proved => None,
            (_, []) => return Ok(None),
            (_, &[binding]) if self.path.fingerprints & get_mask(binding.fingerprint) != 0 => {
                return Ok(Some(binding));
            }
            (&[binding], _) => Some(binding),
            ([], &[binding]) => Some(Some(binding)),
            _ => None,
        };
        let Some(binding) = binding else {
            return Err(self.abandon_path("the instruction may have several bindings"));
        };
        if !self.is_replaying() {
            let assumption = Some("the next fingerprint instruction has only one binding");
            let note = Statement::new(self.step.position, StatementKind::Note, Vec::new());
            self.append_statement(Statement { assumption, ..note });
        }
        Ok(binding)
    }

    pub(super) fn lower_fingerprint_instruction(&mut self, opcode: u8) -> Result<bool, PathEnd> {
        let Some(Binding { fingerprint, semantic }) = self.find_binding(opcode)? else {
            return Ok(false);
        };
        let words = semantic.name.split(|it: char| !it.is_ascii_alphanumeric());
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()).take(4));
        let name = format!("{}.{}", fingerprint.name, words.join("_").to_lowercase());
        let dimension_count = self.dialect.language.dimension_count();
        match semantic.behaviour {
            Behaviour::Constant(value) => self.push(Value::Constant(self.dialect.word.wrap(value))),
            Behaviour::Reflect => return Ok(false),
            Behaviour::Fixed { pop_count, push_count, may_reflect: false, ref operation } => {
                let operands = self.pop_values(pop_count.get_value_count(dimension_count) as u64)?;
                match operation {
                    StackOperation::Shuffle { order, .. } => {
                        order.iter().for_each(|&index| self.push(operands[index]));
                    }
                    _ => self.emit_intrinsic(
                        name,
                        &operands,
                        Some(push_count.get_value_count(dimension_count)),
                    ),
                }
            }
            // The stack effect of a failure is not declared, so the run-time stack is used.
            Behaviour::Fixed { may_reflect, .. } | Behaviour::Stack { may_reflect, .. } => {
                self.emit_intrinsic(name, &[], None);
                return Ok(!may_reflect || self.check_intrinsic()?);
            }
            Behaviour::Generic(routine) => {
                self.step.instruction_name = name;
                return routine.perform(self);
            }
        }
        Ok(true)
    }

    fn reject_instruction<T>(&mut self) -> Result<T, PathEnd> {
        Err(self.abandon_path(&format!("{} is not decompiled", self.step.instruction_name)))
    }

    fn lower_call(&mut self, frame_size: u64, caller: Cursor) -> Result<(), PathEnd> {
        let mut target = std::mem::replace(&mut self.path.cursor, caller);
        target.advance();
        let entry = (target, FunctionKind::Subroutine { frame_size: frame_size as usize });
        let (function, frame) = (self.add_function(entry), self.pop_values(frame_size)?);
        self.flush_stack();
        let result_count = self.discoveries.result_counts.get(&entry).copied().unwrap_or(0);
        let kind = StatementKind::Call { function, uses_stack: true };
        let results = self.emit_with_results(kind, &frame, result_count);
        results.into_iter().for_each(|result| self.push(result));
        // In the graph, the next step is a successor of the return.
        self.step.node = None;
        Ok(())
    }

    fn lower_return(&mut self) -> Result<(), PathEnd> {
        if !matches!(self.entry.1, FunctionKind::Subroutine { .. }) {
            return Err(self.abandon_path("it returns without a call"));
        }
        let result_count = self.step.resolved_operands.last().map_or(0, |&count| count as usize);
        let result_counts = &mut self.discoveries.result_counts;
        self.has_discovered |= !result_counts.contains_key(&self.entry) && result_count > 0;
        if *result_counts.entry(self.entry).or_insert(result_count) != result_count {
            return Err(self.abandon_path("the subroutine's number of results varies"));
        }
        let results = self.pop_values(result_count as u64)?;
        self.flush_stack();
        let operands = [std::mem::take(&mut self.step.return_address), results].concat();
        Err(self.end_path(StatementKind::Return, &operands))
    }
}

impl ExtendedMachine for Lowerer<'_> {
    type Text = ();

    fn get_storage_offset(&mut self) -> [Value; 3] {
        let dimension_count = self.dialect.language.dimension_count();
        [0, 1, 2].map(|axis| match self.discoveries.uses_storage_offset && axis < dimension_count {
            true => self.emit_operation(Operator::StorageOffset(axis), &[]),
            false => Value::Constant(0),
        })
    }

    fn get_absolute(&mut self, position: [Value; 3]) -> Value {
        self.emit_operation(Operator::Load, &position)
    }

    fn put_absolute(&mut self, position: [Value; 3], value: Value) {
        self.emit_store(position, value);
    }

    fn get_stack_depth(&mut self) -> Value {
        self.emit_intrinsic("push_stack_depth".into(), &[], None);
        self.pop()
    }

    fn pop_values(&mut self, count: u64) -> Result<Vec<Value>, PathEnd> {
        if count > MAX_ARGUMENT_COUNT {
            return Err(self.abandon_path("it has too many arguments"));
        }
        let mut values = Vec::from_iter((0..count).map(|_| self.pop()));
        values.reverse();
        Ok(values)
    }

    fn pop_string(&mut self) -> Result<(), PathEnd> {
        self.step.has_pushed = true;
        self.emit_intrinsic("pop_string_operand".into(), &[], None);
        Ok(())
    }

    fn execute_bulk(&mut self, operation: BulkOperation<'_, Value, ()>) -> Result<bool, PathEnd> {
        let patterns = operation.reads.iter().chain(operation.writes);
        let dimension_count = self.dialect.language.dimension_count();
        let mut operands = Vec::from_iter(self.step.operands.iter().rev().copied());
        if operands.is_empty() {
            operands.extend(patterns.flat_map(|it| &it.start.axes[..dimension_count]));
        }
        self.flush_stack();
        if !operation.writes.is_empty() {
            self.record_store();
        }
        self.emit_intrinsic(self.step.instruction_name.clone(), &operands, None);
        Ok(!operation.may_reflect || self.check_intrinsic()?)
    }

    fn get_file_buffer(&mut self, handle: Value) -> Result<Option<[Value; 3]>, PathEnd> {
        let kind = StatementKind::Intrinsic { name: "FILE.get_buffer".into(), uses_stack: false };
        let axes = self.emit_with_results(kind, &[handle], 3);
        Ok(self.check_intrinsic()?.then_some([axes[0], axes[1], axes[2]]))
    }

    fn get_flag(&mut self, _flag: ThreadFlag) -> Result<bool, PathEnd> {
        Ok(false)
    }

    /// No flag is ever enabled on a followed path, unless it has no effect.
    fn set_flag(&mut self, flag: ThreadFlag, is_enabled: bool) -> Result<(), PathEnd> {
        let is_inert = flag == ThreadFlag::RelativeCalls && !self.discoveries.uses_storage_offset;
        if is_enabled && !is_inert { self.reject_instruction() } else { Ok(()) }
    }

    // A change of bindings shows in the analysis's bindings at later instructions.
    fn get_binding(&mut self, _opcode: u8) -> Result<Option<Binding>, PathEnd> {
        if self.is_proved { Ok(None) } else { self.reject_instruction() }
    }

    fn pop_binding(&mut self, opcode: u8) -> Result<Option<Binding>, PathEnd> {
        self.get_binding(opcode)
    }

    fn push_binding(&mut self, opcode: u8, _binding: Binding) -> Result<(), PathEnd> {
        self.get_binding(opcode).map(|_| ())
    }

    fn on_control_transfer(
        &mut self,
        transfer: ControlTransfer,
        from: Cursor,
    ) -> Result<(), PathEnd> {
        match transfer {
            ControlTransfer::Jump => Ok(()),
            ControlTransfer::Call { frame_size } => self.lower_call(frame_size, from),
            ControlTransfer::Return => self.lower_return(),
        }
    }

    fn resolve_return(
        &mut self,
        position: [Value; 3],
        delta: [Value; 3],
    ) -> Result<(Vector, Vector), PathEnd> {
        let dimension_count = self.dialect.language.dimension_count();
        self.step.return_address =
            [&position[..dimension_count], &delta[..dimension_count]].concat();
        // `lower_return` ends the path, so the cursor is not used.
        Ok((Vector::ZERO, Vector::EAST))
    }
}
