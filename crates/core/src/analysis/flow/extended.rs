//! The implementation of [`ExtendedMachine`] for the abstract machine.

use super::bulk::AbstractString;
use super::machine::{AbstractMachine, PathEnd};
use super::state::CallSite;
use super::terms::Value;
use crate::Vector;
use crate::analysis::{AssumptionKind, DepthRange, LossCause, ValueSet};
use crate::vm::fingerprints::Binding;
use crate::vm::step::{
    Address, BulkOperation, ControlTransfer, Cursor, ExtendedMachine, Machine, ThreadFlag,
};

impl ExtendedMachine for AbstractMachine<'_, '_> {
    type Text = AbstractString;

    fn get_storage_offset(&mut self) -> [Value; 3] {
        self.state.storage_offset
    }

    fn get_absolute(&mut self, position: [Value; 3]) -> Value {
        self.read_address(Address::absolute(position))
    }

    fn put_absolute(&mut self, position: [Value; 3], value: Value) {
        self.write_address(Address::absolute(position), value);
    }

    fn get_stack_depth(&mut self) -> Value {
        let DepthRange { min, max } = self.state.stack.get_depth();
        let (word_min, word_max) = self.globals.dialect.word.to_cell_type().get_value_range();
        let depths = match max {
            // The depth can overflow only a 32-bit word.
            DepthRange::UNBOUNDED if word_max < i64::MAX => {
                ValueSet::from_range(word_min, word_max)
            }
            DepthRange::UNBOUNDED => {
                ValueSet::from_range(min.into(), i64::MAX).with_counter_flag(true)
            }
            _ => ValueSet::from_range(min.into(), max.into()),
        };
        self.state.terms.create_fresh(depths)
    }

    fn pop_values(&mut self, count: u64) -> Result<Vec<Value>, PathEnd> {
        let mut values: Vec<Value> = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        Ok(values)
    }

    fn pop_string(&mut self) -> Result<AbstractString, PathEnd> {
        Ok(self.pop_abstract_string())
    }

    fn execute_bulk(
        &mut self,
        operation: BulkOperation<'_, Value, AbstractString>,
    ) -> Result<bool, PathEnd> {
        self.apply_bulk_effects(operation)
    }

    fn get_file_buffer(&mut self, _handle: Value) -> Result<Option<[Value; 3]>, PathEnd> {
        // Another thread may have opened the file.
        let is_shared = self.globals.memory_model.is_shared();
        if !(is_shared || self.state.partition.has_opened_file) || !self.fork_on_success()? {
            return Ok(None);
        }
        let mut buffer = self.state.file_buffer;
        if is_shared {
            let dimensions = self.globals.dialect.language.dimension_count();
            buffer[..dimensions].fill_with(|| self.state.terms.create_top());
        }
        Ok(Some(buffer))
    }

    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, PathEnd> {
        Ok(self.state.has_flag(flag))
    }

    fn set_flag(&mut self, flag: ThreadFlag, is_set: bool) -> Result<(), PathEnd> {
        self.state.set_flag(flag, is_set);
        Ok(())
    }

    fn get_binding(&mut self, instruction: u8) -> Result<Option<Binding>, PathEnd> {
        Ok(self.state.partition.bindings.get(instruction))
    }

    fn pop_binding(&mut self, instruction: u8) -> Result<Option<Binding>, PathEnd> {
        Ok(self.unbind_instruction(instruction))
    }

    fn push_binding(&mut self, instruction: u8, binding: Binding) -> Result<(), PathEnd> {
        self.bind_instruction(instruction, binding);
        Ok(())
    }

    fn on_control_transfer(
        &mut self,
        transfer: ControlTransfer,
        call_site: Cursor,
    ) -> Result<(), PathEnd> {
        match transfer {
            // cfunge skips the target cell of the jump.
            ControlTransfer::Jump
                if self.globals.includes_other_interpreters && self.fork_branch()? =>
            {
                self.state.cursor.advance();
            }
            ControlTransfer::Jump => {}
            ControlTransfer::Call { frame_size } => {
                self.globals.work += self.state.estimate_size() / 4;
                self.spawned_states.extend(self.state.enter_call(
                    CallSite::Fingerprint(call_site),
                    frame_size,
                    self.globals.get_phase().is_low_precision(),
                ));
            }
            ControlTransfer::Return => {
                let (node, site) = (self.current_node(), self.state.cursor.position);
                self.globals.observations.graph.add_return_site(node, site);
                self.state.leave_fingerprint_call();
            }
        }
        Ok(())
    }

    /// An unknown return address is a precision loss, and is assumed to be the innermost call site.
    fn resolve_return(
        &mut self,
        position: [Value; 3],
        delta: [Value; 3],
    ) -> Result<(Vector, Vector), PathEnd> {
        if let Some(return_target) =
            self.to_constant_vector(position).zip(self.to_constant_vector(delta))
        {
            return Ok(return_target);
        }
        let mut calls = self.state.partition.calls.iter().rev();
        let return_target = calls.find_map(|call| match call.site {
            CallSite::Fingerprint(site) => Some((site.position, site.delta)),
            CallSite::Stored { .. } => None,
        });
        if return_target.is_none() || !self.is_assumed(&AssumptionKind::ReturnToCaller) {
            self.record_precision_loss(LossCause::UnknownReturn);
        }
        return_target.ok_or(PathEnd::Infeasible)
    }
}
