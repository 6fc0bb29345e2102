//! The tracer's implementation of `ExtendedMachine`, for fingerprint instructions that change
//! control flow or access Funge-space. Operations with a data-dependent length are delegated.

use funge_core::Vector;
use funge_core::vm::fingerprints::Binding;
use funge_core::vm::step::Arithmetic::{Add, Greater};
use funge_core::vm::step::{BulkOperation, ExtendedMachine, Machine, ThreadFlag};

use super::{TraceStop, Tracer};
use crate::graph::POP_ALL_COUNT;
use crate::values::Value;

impl ExtendedMachine for Tracer<'_> {
    type Text = ();

    fn get_storage_offset(&mut self) -> [Value; 3] {
        self.path.snapshot.point.storage_offset.to_array().map(|axis| self.make_constant(axis))
    }

    fn get_absolute(&mut self, position: [Value; 3]) -> Value {
        self.trace_read(position, Vector::ZERO)
    }

    fn put_absolute(&mut self, position: [Value; 3], value: Value) {
        self.trace_write(position, Vector::ZERO, value);
    }

    fn get_stack_depth(&mut self) -> Value {
        let (pop_count, push_count) =
            (self.path.snapshot.pop_count as i64, self.path.snapshot.pushed_values.len() as i64);
        let values = &mut self.graph.values;
        let (initial_depth, zero) = (values.make_stack_depth(), values.make_constant(0));
        let remaining_depth = match self.path.snapshot.pop_count {
            0 => initial_depth,
            POP_ALL_COUNT => zero,
            _ => {
                let is_deeper = values.apply_constant(Greater, initial_depth, pop_count);
                let difference = values.apply_constant(Add, initial_depth, -pop_count);
                values.make_select(is_deeper, [difference, zero])
            }
        };
        let depth = values.apply_constant(Add, remaining_depth, push_count);
        values.wrap_to_type(self.vm.dialect().word.to_cell_type(), depth)
    }

    fn pop_values(&mut self, _count: u64) -> Result<Vec<Value>, TraceStop> {
        Err(TraceStop::Unsupported)
    }

    fn pop_string(&mut self) -> Result<(), TraceStop> {
        self.delegate_step(())
    }

    fn execute_bulk(
        &mut self,
        _operation: BulkOperation<'_, Value, ()>,
    ) -> Result<bool, TraceStop> {
        self.delegate_step(true)
    }

    fn get_file_buffer(&mut self, _handle: Value) -> Result<Option<[Value; 3]>, TraceStop> {
        Err(TraceStop::Unsupported)
    }

    /// All MODE flags are off while compiled code runs.
    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, TraceStop> {
        Ok(flag == ThreadFlag::RelativeCalls && self.path.snapshot.point.calls_are_relative)
    }

    fn set_flag(&mut self, flag: ThreadFlag, is_enabled: bool) -> Result<(), TraceStop> {
        if flag != ThreadFlag::RelativeCalls {
            return Err(TraceStop::Unsupported);
        }
        self.path.snapshot.point.calls_are_relative = is_enabled;
        Ok(())
    }

    fn get_binding(&mut self, _opcode: u8) -> Result<Option<Binding>, TraceStop> {
        self.delegate_step(None)
    }

    fn pop_binding(&mut self, _opcode: u8) -> Result<Option<Binding>, TraceStop> {
        self.delegate_step(None)
    }

    fn push_binding(&mut self, _opcode: u8, _binding: Binding) -> Result<(), TraceStop> {
        self.delegate_step(())
    }
}
