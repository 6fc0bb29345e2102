//! The machine operations that fingerprints, `i` and `o` need in addition to [`Machine`].

use super::bulk::{Address, BulkOperation};
use super::{Arithmetic, Cursor, Machine, ResolvePurpose, pop_vector};
use crate::Vector;
use crate::vm::fingerprints::Binding;

/// The maximum number of arguments or results that are saved without allocating.
const MAX_INLINE_VALUES: usize = 8;

/// A per-thread mode that a fingerprint sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadFlag {
    /// SUBR's targets are relative to the storage offset.
    RelativeCalls,
    /// MODE's hover mode: arrows add to the delta.
    Hover,
    /// MODE's switch mode: an executed bracket is replaced by its matching bracket.
    Switch,
    /// MODE's invert mode: values are pushed at the bottom of the stack.
    PushAtBottom,
    /// MODE's queue mode: values are popped from the bottom of the stack.
    PopAtBottom,
}

/// The kind of control transfer that a SUBR instruction performed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ControlTransfer {
    /// `J`, which pushes no return address.
    Jump,
    /// `C`, which pushes the return address below the arguments.
    Call {
        /// The number of top values that form the return address and the arguments.
        frame_size: u64,
    },
    /// `R`, which pops the return address from below the results.
    Return,
}

/// Unlike a core instruction, an instruction that uses this trait may have any side effect before
/// it queries a value.
pub trait ExtendedMachine: Machine {
    /// The representation of a popped string.
    type Text;

    /// Returns the thread's storage offset, one value per axis.
    fn get_storage_offset(&mut self) -> [Self::Value; 3];
    /// As [`Machine::get`], but ignores the storage offset.
    fn get_absolute(&mut self, position: [Self::Value; 3]) -> Self::Value;
    /// As [`Machine::put`], but ignores the storage offset.
    fn put_absolute(&mut self, position: [Self::Value; 3], value: Self::Value);
    /// Returns the number of values on the top stack.
    fn get_stack_depth(&mut self) -> Self::Value;
    /// Pops `count` values, and returns them top last.
    fn pop_values(&mut self, count: u64) -> Result<Vec<Self::Value>, Self::Stop>;
    /// Pops values up to and including a zero terminator.
    fn pop_string(&mut self) -> Result<Self::Text, Self::Stop>;
    /// Executes or models `operation`; `false` reflects.
    fn execute_bulk(
        &mut self,
        operation: BulkOperation<'_, Self::Value, Self::Text>,
    ) -> Result<bool, Self::Stop>;
    /// Returns the position of the buffer of file `handle`; `None` if it is not open.
    fn get_file_buffer(
        &mut self,
        handle: Self::Value,
    ) -> Result<Option<[Self::Value; 3]>, Self::Stop>;

    /// Returns whether `flag` is enabled for the current thread.
    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, Self::Stop>;
    /// Enables or disables `flag` for the current thread.
    fn set_flag(&mut self, flag: ThreadFlag, is_enabled: bool) -> Result<(), Self::Stop>;
    /// Returns the current binding of `opcode`, which is in `A..=Z`.
    fn get_binding(&mut self, opcode: u8) -> Result<Option<Binding>, Self::Stop>;
    /// Removes and returns the current binding of `opcode`, restoring the previous one.
    fn pop_binding(&mut self, opcode: u8) -> Result<Option<Binding>, Self::Stop>;
    /// Binds `opcode` to `binding`, shadowing its current binding.
    fn push_binding(&mut self, opcode: u8, binding: Binding) -> Result<(), Self::Stop>;

    /// Called last in an instruction that moved the cursor from `from`. The cursor is now one delta
    /// before the target.
    fn on_control_transfer(
        &mut self,
        _transfer: ControlTransfer,
        _from: Cursor,
    ) -> Result<(), Self::Stop> {
        Ok(())
    }

    /// Resolves `target` to a concrete absolute position, adding the storage offset if relative.
    #[inline]
    fn resolve_target(&mut self, target: Address<Self::Value>) -> Result<Vector, Self::Stop> {
        let position = resolve_vector(self, target.axes, ResolvePurpose::Target)?;
        if !target.is_relative {
            return Ok(position);
        }
        let offset = self.get_storage_offset();
        Ok(position + resolve_vector(self, offset, ResolvePurpose::Target)?)
    }

    /// Resolves the return `position` and `delta` that a call pushed.
    #[inline]
    fn resolve_return(
        &mut self,
        position: [Self::Value; 3],
        delta: [Self::Value; 3],
    ) -> Result<(Vector, Vector), Self::Stop> {
        let position = resolve_vector(self, position, ResolvePurpose::Target)?;
        Ok((position, resolve_vector(self, delta, ResolvePurpose::Delta)?))
    }
}

#[inline(always)]
pub(crate) fn resolve_vector<M: Machine + ?Sized>(
    machine: &mut M,
    [x, y, z]: [M::Value; 3],
    purpose: ResolvePurpose,
) -> Result<Vector, M::Stop> {
    Ok(Vector::new(
        machine.resolve(x, purpose)?,
        machine.resolve(y, purpose)?,
        machine.resolve(z, purpose)?,
    ))
}

#[inline]
pub(crate) fn make_constant_vector<M: Machine>(machine: &mut M, vector: Vector) -> [M::Value; 3] {
    vector.to_array().map(|axis| machine.make_constant(axis))
}

#[inline]
pub(crate) fn push_vector<M: Machine>(machine: &mut M, axes: [M::Value; 3]) {
    let dimension_count = machine.dialect().language.dimension_count();
    axes[..dimension_count].iter().for_each(|&axis| machine.push(axis));
}

#[inline]
pub(crate) fn pop_address<M: Machine>(machine: &mut M) -> Address<M::Value> {
    Address::relative(pop_vector(machine))
}

/// Pops the size of a block. Dimensions that the language lacks have length 1.
pub(crate) fn pop_size<M: Machine>(machine: &mut M) -> [M::Value; 3] {
    let (mut size, one) = (pop_vector(machine), machine.make_constant(1));
    size[machine.dialect().language.dimension_count()..].fill(one);
    size
}

pub(crate) fn is_less_than<M: Machine>(
    machine: &mut M,
    value: M::Value,
    limit: i64,
) -> Result<bool, M::Stop> {
    let limit = machine.make_constant(limit);
    super::is_greater(machine, limit, value)
}

pub(crate) fn is_any_less_than<M: Machine>(
    machine: &mut M,
    values: &[M::Value],
    limit: i64,
) -> Result<bool, M::Stop> {
    for &value in values {
        if is_less_than(machine, value, limit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn add_constant<M: Machine>(machine: &mut M, value: M::Value, addend: i64) -> M::Value {
    let addend = machine.make_constant(addend);
    machine.apply_arithmetic(Arithmetic::Add, value, addend)
}

/// Pops the top `count` values, runs `action`, and pushes them back.
#[inline]
pub(crate) fn with_top_values_removed<M: ExtendedMachine, R>(
    machine: &mut M,
    count: u64,
    action: impl FnOnce(&mut M) -> R,
) -> Result<R, M::Stop> {
    let (mut inline_values, heap_values);
    let values: &[M::Value] = if count <= MAX_INLINE_VALUES as u64 {
        inline_values = [machine.make_constant(0); MAX_INLINE_VALUES];
        inline_values[..count as usize].iter_mut().rev().for_each(|value| *value = machine.pop());
        &inline_values[..count as usize]
    } else {
        heap_values = machine.pop_values(count)?;
        &heap_values
    };
    let result = action(machine);
    values.iter().for_each(|&value| machine.push(value));
    Ok(result)
}
