//! Symbolic execution of fingerprint instructions.

use super::{MAX_FUEL, SymbolicMachine, SymbolicStop};
use crate::Vector;
use crate::analysis::program::{EdgeKind, ValueId};
use crate::vm::fingerprints::{Behaviour, Binding, StackOperation};
use crate::vm::step::{
    Address, BulkOperation, ControlTransfer, Cursor, ExtendedMachine, Machine, ResolvePurpose,
    ThreadFlag, ValueCount,
};

impl SymbolicMachine<'_> {
    /// Executes `binding`; returns `false` if it reflects.
    pub(super) fn call_binding(&mut self, binding: Binding) -> Result<bool, SymbolicStop> {
        self.effects.permission = self.effects.permission.or(binding.semantic.permission);
        match binding.semantic.behaviour {
            Behaviour::Constant(value) => {
                let value = self.make_constant(self.dialect.word.wrap(value));
                self.push(value);
            }
            Behaviour::Reflect => return Ok(self.record_failure()),
            Behaviour::Fixed { may_reflect: true, .. } if !self.choose_success() => {
                self.havoc_stack();
                return Ok(false);
            }
            Behaviour::Fixed { pop_count, push_count, operation: ref work, .. } => {
                let dimension_count = self.dialect.language.dimension_count();
                let popped = Vec::from_iter(
                    (0..pop_count.get_value_count(dimension_count)).map(|_| self.pop()),
                );
                for index in 0..push_count.get_value_count(dimension_count) {
                    let value = match work {
                        StackOperation::Shuffle { order, .. } => {
                            popped[popped.len() - 1 - order[index]]
                        }
                        _ => self.add_unknown_value(),
                    };
                    self.push(value);
                }
            }
            Behaviour::Stack { may_reflect, .. } => {
                self.havoc_stack();
                return Ok(!may_reflect || self.choose_success());
            }
            Behaviour::Generic(routine) => {
                return self.run_routine(|machine| routine.perform(machine));
            }
        }
        Ok(true)
    }

    pub(super) fn run_routine(
        &mut self,
        routine: impl FnOnce(&mut Self) -> Result<bool, SymbolicStop>,
    ) -> Result<bool, SymbolicStop> {
        self.is_in_fingerprint_instruction = true;
        let start = self.cursor;
        let is_success = routine(self)?;
        self.is_in_fingerprint_instruction = false;
        // A fingerprint instruction that moves the IP anywhere but one cell ahead is a jump.
        if self.edge_kind == EdgeKind::Step
            && ![start.position, start.position + start.delta].contains(&self.cursor.position)
        {
            self.record_jump();
        }
        Ok(is_success || self.record_failure())
    }

    fn add_unknown_vector(&mut self) -> [ValueId; 3] {
        [(); 3].map(|()| self.add_unknown_value())
    }

    /// The number of values in `amount`; `None` if it is unknown or exceeds [`MAX_FUEL`].
    fn resolve_amount(&self, amount: ValueCount<ValueId>) -> Option<u64> {
        let count = match amount {
            ValueCount::Fixed(count) => count as u64,
            ValueCount::Dynamic(count) => self.expressions.get_constant(count)?.try_into().ok()?,
            ValueCount::PerCell | ValueCount::String | ValueCount::Unknown => return None,
        };
        (count <= MAX_FUEL.into()).then_some(count)
    }
}

impl ExtendedMachine for SymbolicMachine<'_> {
    type Text = ();

    fn get_storage_offset(&mut self) -> [ValueId; 3] {
        self.add_unknown_vector()
    }

    fn get_absolute(&mut self, position: [ValueId; 3]) -> ValueId {
        self.get(position)
    }

    fn put_absolute(&mut self, position: [ValueId; 3], value: ValueId) {
        self.put(position, value);
    }

    fn get_stack_depth(&mut self) -> ValueId {
        self.add_unknown_value()
    }

    fn pop_values(&mut self, count: u64) -> Result<Vec<ValueId>, SymbolicStop> {
        self.is_count_unknown |= count > MAX_FUEL.into();
        let mut values = Vec::from_iter((0..count.min(MAX_FUEL.into())).map(|_| self.pop()));
        values.reverse();
        Ok(values)
    }

    fn pop_string(&mut self) -> Result<(), SymbolicStop> {
        loop {
            let value = self.pop();
            match self.expressions.get_constant(value) {
                Some(0) => return Ok(()),
                Some(_) => {}
                None => break,
            }
        }
        self.havoc_stack();
        Ok(())
    }

    fn execute_bulk(
        &mut self,
        operation: BulkOperation<'_, ValueId, ()>,
    ) -> Result<bool, SymbolicStop> {
        let mut shapes = operation.writes.iter().chain(operation.reads);
        self.outcome.address = shapes.next().map(|shape| shape.start.axes);
        self.effects.uses_cells |= self.outcome.address.is_some();
        self.effects.observes_layout |= self.outcome.address.is_some();
        if operation.may_reflect && !self.choose_success() {
            return Ok(false);
        }
        let Some((pop_count, push_count)) =
            self.resolve_amount(operation.pop_count).zip(self.resolve_amount(operation.push_count))
        else {
            self.havoc_stack();
            return Ok(true);
        };
        self.discard(pop_count);
        for _ in 0..push_count {
            let value = self.add_unknown_value();
            self.push(value);
        }
        Ok(true)
    }

    fn get_file_buffer(&mut self, _handle: ValueId) -> Result<Option<[ValueId; 3]>, SymbolicStop> {
        Ok(self.choose_success().then(|| self.add_unknown_vector()))
    }

    /// Tries absolute calls, then relative ones; the successors in the graph select the outcome.
    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, SymbolicStop> {
        Ok(flag == ThreadFlag::RelativeCalls && !self.choices.choose_bool())
    }

    fn set_flag(&mut self, _flag: ThreadFlag, _is_enabled: bool) -> Result<(), SymbolicStop> {
        Ok(())
    }

    fn get_binding(&mut self, _character: u8) -> Result<Option<Binding>, SymbolicStop> {
        Ok(None)
    }

    fn pop_binding(&mut self, character: u8) -> Result<Option<Binding>, SymbolicStop> {
        self.get_binding(character)
    }

    fn push_binding(&mut self, _character: u8, _binding: Binding) -> Result<(), SymbolicStop> {
        Ok(())
    }

    fn on_control_transfer(
        &mut self,
        transfer: ControlTransfer,
        _from: Cursor,
    ) -> Result<(), SymbolicStop> {
        self.effects.observes_layout = true;
        self.edge_kind = match transfer {
            ControlTransfer::Jump => EdgeKind::Jump,
            ControlTransfer::Call { .. } => EdgeKind::Call,
            ControlTransfer::Return => EdgeKind::Return,
        };
        Ok(())
    }

    fn resolve_target(&mut self, target: Address<ValueId>) -> Result<Vector, SymbolicStop> {
        self.outcome.address = Some(target.axes);
        self.is_position_known &= !target.is_relative;
        let [x, y, z] = target.axes.map(|axis| self.resolve(axis, ResolvePurpose::Target));
        Ok(Vector::new(x?, y?, z?))
    }
}
