//! The interpreter's implementation of [`ExtendedMachine`].

use super::Binding;
use super::operands::{iter_block, iter_line};
use super::state::estimate_push_cost;
use crate::Vector;
use crate::vm::step::{
    AccessPattern, Address, ConcreteOperation, ControlTransfer, Cursor, ExtendedMachine, Extent,
    ThreadFlag,
};
use crate::vm::{Context, Stop, Thread};

impl ExtendedMachine for Context<'_> {
    type Text = Vec<i64>;

    #[inline]
    fn get_storage_offset(&mut self) -> [i64; 3] {
        self.vm.thread.storage_offset.to_array()
    }

    fn get_absolute(&mut self, position: [i64; 3]) -> i64 {
        self.read(position.into())
    }

    fn put_absolute(&mut self, position: [i64; 3], value: i64) {
        self.write(position.into(), value);
    }

    fn get_stack_depth(&mut self) -> i64 {
        self.vm.dialect().word.wrap(self.vm.thread.stack.len() as i64)
    }

    fn pop_values(&mut self, count: u64) -> Result<Vec<i64>, Stop> {
        Context::pop_values(self, count)
    }

    fn pop_string(&mut self) -> Result<Vec<i64>, Stop> {
        Context::pop_string(self)
    }

    #[inline(always)]
    fn execute_bulk(&mut self, operation: ConcreteOperation<'_>) -> Result<bool, Stop> {
        (operation.handler)(self, &operation)
    }

    fn get_file_buffer(&mut self, handle: i64) -> Result<Option<[i64; 3]>, Stop> {
        Ok(self.vm.fingerprint_state.file_buffers.get(&handle).map(|buffer| buffer.to_array()))
    }

    #[inline]
    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, Stop> {
        Ok(flag.is_enabled(&self.vm.thread))
    }

    fn set_flag(&mut self, flag: ThreadFlag, is_enabled: bool) -> Result<(), Stop> {
        let thread = &mut self.vm.thread;
        let mut ends = thread.stack.get_ends();
        match flag {
            ThreadFlag::RelativeCalls => thread.fingerprint_state.calls_are_relative = is_enabled,
            ThreadFlag::Hover => thread.control_modes.hover = is_enabled,
            ThreadFlag::Switch => thread.control_modes.switch = is_enabled,
            ThreadFlag::PushAtBottom => ends.push_at_bottom = is_enabled,
            ThreadFlag::PopAtBottom => ends.pop_at_bottom = is_enabled,
        }
        if ends != thread.stack.get_ends() {
            // Disabling the last of these modes may move every value.
            self.charge_value_steps(self.vm.thread.stack.len())?;
            self.vm.thread.stack.set_ends(ends);
        }
        Ok(())
    }

    fn get_binding(&mut self, opcode: u8) -> Result<Option<Binding>, Stop> {
        Ok(self.vm.thread.bindings.get(opcode))
    }

    fn pop_binding(&mut self, opcode: u8) -> Result<Option<Binding>, Stop> {
        Ok(self.vm.thread.bindings.get_stack_mut(opcode).pop())
    }

    fn push_binding(&mut self, opcode: u8, binding: Binding) -> Result<(), Stop> {
        self.vm.charge_memory(estimate_push_cost(self.vm.thread.bindings.get_stack(opcode)))?;
        self.vm.thread.bindings.get_stack_mut(opcode).push(binding);
        Ok(())
    }

    #[inline]
    fn on_control_transfer(&mut self, transfer: ControlTransfer, from: Cursor) -> Result<(), Stop> {
        let Cursor { position, delta, .. } = self.vm.thread.cursor;
        match transfer {
            ControlTransfer::Jump => {}
            ControlTransfer::Call { .. } => self.observer.on_call(from.position, position + delta),
            ControlTransfer::Return => self.observer.on_return(position),
        }
        Ok(())
    }
}

impl Context<'_> {
    #[inline]
    pub(crate) fn resolve_address(&self, address: Address<i64>) -> Vector {
        let offset = if address.is_relative { self.vm.thread.storage_offset } else { Vector::ZERO };
        Vector::from(address.axes) + offset
    }

    /// Iterates over the positions of a block in row-major order.
    pub(crate) fn iter_block_cells(
        &self,
        pattern: &AccessPattern<i64>,
    ) -> impl Iterator<Item = Vector> + use<> {
        let origin = self.resolve_address(pattern.start);
        iter_block(pattern.get_size()).map(move |offset| origin + offset)
    }

    /// Iterates over the positions of a row or a line; unbounded if `pattern` has no count.
    pub(crate) fn iter_line_cells(
        &self,
        pattern: &AccessPattern<i64>,
    ) -> impl Iterator<Item = Vector> + use<> {
        let (delta, count) = match pattern.extent {
            Extent::Line { delta, count } => (delta.into(), count),
            Extent::Row(count) => (Vector::EAST, Some(count)),
            _ => (Vector::EAST, None),
        };
        let cells = iter_line(self.resolve_address(pattern.start), delta);
        cells.zip(0..count.unwrap_or(i64::MAX)).map(|(position, _)| position)
    }
}

impl ThreadFlag {
    /// Every flag, in declaration order.
    pub const ALL: [Self; 5] =
        [Self::RelativeCalls, Self::Hover, Self::Switch, Self::PushAtBottom, Self::PopAtBottom];

    /// Whether this flag is set in `thread`.
    #[inline]
    pub fn is_enabled(self, thread: &Thread) -> bool {
        match self {
            Self::RelativeCalls => thread.fingerprint_state.calls_are_relative,
            Self::Hover => thread.control_modes.hover,
            Self::Switch => thread.control_modes.switch,
            Self::PushAtBottom => thread.stack.get_ends().push_at_bottom,
            Self::PopAtBottom => thread.stack.get_ends().pop_at_bottom,
        }
    }
}

impl AccessPattern<i64> {
    /// Returns the size of a block or a row; zero for any other extent.
    pub(crate) fn get_size(&self) -> Vector {
        match self.extent {
            Extent::Block(size) => size.into(),
            Extent::Row(count) => Vector::new(count, 1, 1),
            _ => Vector::ZERO,
        }
    }
}

impl ConcreteOperation<'_> {
    /// Returns the low byte of each value of `text`.
    pub(crate) fn get_text_bytes(&self) -> Vec<u8> {
        self.text.iter().flatten().map(|&value| value as u8).collect()
    }
}
