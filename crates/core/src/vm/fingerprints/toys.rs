use super::Behaviour::Generic;
use super::define::stack;
use super::operands::{
    Outcome, iter_block, iter_line, pop_into_cells, push_from_cells, shift_bits,
};
use super::routine::{self, Routine};
use crate::vm::Context;
use crate::vm::step::extended::{
    is_any_less_than, is_less_than, make_constant_vector, pop_size, push_vector,
};
use crate::vm::step::{
    AccessPattern, Address, BulkOperation, ConcreteOperation, ExtendedMachine, Extent, ValueCount,
    ValueSource, is_greater, pop_vector,
};
use crate::{BLANK, Vector};

fingerprint! { "TOYS" "Block operations and miscellaneous instructions":
    b'A' "Repeat a value" (v n) -> (("v...")) => Generic(Routine::ToysRepeat);
    b'B' "Sum and difference" (a b) -> ("a+b" "a-b")
        => linear!(a b => a.wrapping_add(b), a.wrapping_sub(b));
    b'C' "Copy a block, first cell first" ([from] [size] [to]) -> ()
        => Generic(Routine::ToysCopyForwards);
    b'D' "Decrement" (a) -> ("a-1") => linear!(a => a.wrapping_sub(1));
    b'E' "Sum of the stack" (...) -> (sum) => stack(|cx| fold_stack(cx, 0, i64::wrapping_add));
    b'F' "Write a matrix" (... width height [corner]) -> () => Generic(Routine::ToysWriteMatrix);
    b'G' "Read a matrix" (width height [corner]) -> (...) => Generic(Routine::ToysReadMatrix);
    b'H' "Shift left, or right if negative" (a n) -> ("a<<n") => pure!(a n => shift_bits(a, n));
    b'I' "Increment" (a) -> ("a+1") => linear!(a => a.wrapping_add(1));
    b'J' "Shift this column south" (n) -> () => Generic(Routine::ToysShiftColumn);
    b'K' "Copy a block, last cell first" ([from] [size] [to]) -> ()
        => Generic(Routine::ToysCopyBackwards);
    b'L' "Get the cell to the left" () -> (v) => Generic(Routine::ToysGetLeft);
    b'M' "Move a block, first cell first" ([from] [size] [to]) -> ()
        => Generic(Routine::ToysMoveForwards);
    b'N' "Negate" (a) -> ("-a") => linear!(a => a.wrapping_neg());
    b'O' "Shift this row east" (n) -> () => Generic(Routine::ToysShiftRow);
    b'P' "Product of the stack" (...) -> (product) => stack(|cx| fold_stack(cx, 1, i64::wrapping_mul));
    b'Q' "Put in the cell behind" (v) -> () => Generic(Routine::ToysPutBehind);
    b'R' "Get the cell to the right" () -> (v)
        => Generic(Routine::ToysGetRight);
    b'S' "Fill a block" (v [size] [corner]) -> () => Generic(Routine::ToysFill);
    b'T' "Branch along an axis" (a axis) -> () => Generic(Routine::ToysBranch);
    b'U' "Become a random arrow" () -> () => Generic(Routine::ToysRandomArrow);
    b'V' "Move a block, last cell first" ([from] [size] [to]) -> ()
        => Generic(Routine::ToysMoveBackwards);
    b'W' "Wait for a cell to reach a value" (v [vector]) -> () => Generic(Routine::ToysWait);
    b'X' "Add 1 to x" () -> () => Generic(Routine::ToysIncrementX);
    b'Y' "Add 1 to y" () -> () => Generic(Routine::ToysIncrementY);
    b'Z' "Add 1 to z" () -> () => Generic(Routine::ToysIncrementZ);
}

const AXES: [Vector; 3] = [Vector::EAST, Vector::SOUTH, Vector::HIGH];

pub(super) enum CopyOrder {
    Forwards,
    Backwards,
}

pub(super) enum SourcePolicy {
    Preserve,
    Erase,
}

pub(super) fn repeat_value<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (count, value) = (machine.pop(), machine.pop());
    if is_less_than(machine, count, 0)? {
        return Ok(false);
    }
    machine.execute_bulk(BulkOperation {
        push_count: ValueCount::Dynamic(count),
        value_source: ValueSource::Value(value),
        operands: &[count, value],
        ..BulkOperation::new(|cx, operation| {
            let count = operation.operands[0] as u64;
            cx.vm.reserve_stack(count)?;
            cx.charge_value_steps(count as usize)?;
            cx.push_all((0..count).map(|_| operation.operands[1]));
            Ok(true)
        })
    })
}

fn fold_stack(cx: &mut Context<'_>, initial: i64, combine: fn(i64, i64) -> i64) -> Outcome {
    let result = cx.vm.thread.stack.iter().fold(initial, combine);
    cx.vm.thread.stack.discard(u64::MAX);
    cx.push(result);
    Ok(true)
}

/// Reflects `offset` through the centre of a block of `size`.
fn mirror_offset(size: Vector, offset: Vector) -> Vector {
    size - Vector::new(1, 1, 1) - offset
}

pub(super) fn transfer_block<M: ExtendedMachine>(
    machine: &mut M,
    order: CopyOrder,
    source_policy: SourcePolicy,
) -> routine::Outcome<M> {
    let (to, size, from) = (pop_vector(machine), pop_size(machine), pop_vector(machine));
    if is_any_less_than(machine, &size, 0)? {
        return has_zero_dimension(machine, size);
    }
    let blocks =
        [to, from].map(|origin| Address::absolute(origin).with_extent(Extent::Block(size)));
    let writes = match source_policy {
        SourcePolicy::Preserve => &blocks[..1],
        SourcePolicy::Erase => &blocks,
    };
    let template = match order {
        CopyOrder::Forwards => {
            BulkOperation::new(|cx, operation| copy_cells(cx, operation, CopyOrder::Forwards))
        }
        CopyOrder::Backwards => {
            BulkOperation::new(|cx, operation| copy_cells(cx, operation, CopyOrder::Backwards))
        }
    };
    machine.execute_bulk(BulkOperation {
        reads: &blocks[1..],
        writes,
        value_source: ValueSource::Cells,
        ..template
    })
}

/// A negative length reflects, unless another dimension has length 0, as in cfunge.
fn has_zero_dimension<M: ExtendedMachine>(
    machine: &mut M,
    size: [M::Value; 3],
) -> routine::Outcome<M> {
    size.into_iter().try_fold(false, |is_empty, length| Ok(is_empty || machine.equals(length, 0)?))
}

fn copy_cells(
    cx: &mut Context<'_>,
    operation: &ConcreteOperation<'_>,
    order: CopyOrder,
) -> Outcome {
    let [from, to] =
        [operation.reads[0], operation.writes[0]].map(|block| cx.resolve_address(block.start));
    let (size, erase_source) = (operation.reads[0].get_size(), operation.writes.len() > 1);
    let apply_order = |size: Vector, offset: Vector| match order {
        CopyOrder::Forwards => offset,
        CopyOrder::Backwards => mirror_offset(size, offset),
    };
    let (row_size, column_size) = (Vector::new(size.x, 1, 1), get_first_column_size(size));
    for row in iter_block(column_size).map(|row| apply_order(column_size, row)) {
        if try_copy_row(cx, from + row, to + row, size.x as usize, erase_source)? {
            continue;
        }
        for offset in iter_block(row_size).map(|offset| row + apply_order(row_size, offset)) {
            let value = cx.read(from + offset);
            cx.write_charged(to + offset, value)?;
            if erase_source {
                cx.write(from + offset, BLANK);
            }
        }
    }
    Ok(true)
}

/// Returns the size of the block formed by the first cell of each row.
fn get_first_column_size(size: Vector) -> Vector {
    Vector { x: size.x.min(1), ..size }
}

/// Returns `false` if nothing was copied, as for overlapping rows, where the copy order matters.
fn try_copy_row(
    cx: &mut Context<'_>,
    from: Vector,
    to: Vector,
    count: usize,
    erase_source: bool,
) -> Outcome {
    let rows =
        cx.get_fast_path_row(from, count, erase_source).zip(cx.get_fast_path_row(to, count, true));
    let Some((from, to)) = rows.filter(|(from, to)| from.start.abs_diff(to.start) >= count) else {
        return Ok(false);
    };
    cx.vm.space.copy_row(from.clone(), to);
    if erase_source {
        cx.vm.space.write_row(from, std::iter::repeat(BLANK));
    }
    cx.vm.charge_steps(count as u64).map(|()| true)
}

pub(super) fn fill_block<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (origin, size, value) = (pop_vector(machine), pop_size(machine), machine.pop());
    if is_any_less_than(machine, &size, 0)? {
        return has_zero_dimension(machine, size);
    }
    machine.execute_bulk(BulkOperation {
        writes: &[Address::absolute(origin).with_extent(Extent::Block(size))],
        value_source: ValueSource::Value(value),
        operands: &[value],
        ..BulkOperation::new(|cx, operation| {
            let (origin, size) =
                (cx.resolve_address(operation.writes[0].start), operation.writes[0].get_size());
            for row in iter_block(get_first_column_size(size)) {
                cx.write_row(
                    origin + row,
                    size.x as usize,
                    std::iter::repeat(operation.operands[0]),
                )?;
            }
            Ok(true)
        })
    })
}

/// In Unefunge, the height is limited to one row.
fn pop_matrix<M: ExtendedMachine>(machine: &mut M) -> Result<AccessPattern<M::Value>, M::Stop> {
    let (origin, height, width, one) =
        (pop_vector(machine), machine.pop(), machine.pop(), machine.make_constant(1));
    let exceeds_one_row =
        machine.dialect().language.dimension_count() == 1 && is_greater(machine, height, one)?;
    let size = [width, if exceeds_one_row { one } else { height }, one];
    Ok(Address::absolute(origin).with_extent(Extent::Block(size)))
}

pub(super) fn write_matrix<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let matrix = pop_matrix(machine)?;
    machine.execute_bulk(BulkOperation {
        writes: &[matrix],
        pop_count: ValueCount::PerCell,
        value_source: ValueSource::Stack,
        ..BulkOperation::new(|cx, operation| {
            pop_into_cells(cx.iter_block_cells(&operation.writes[0]), cx)
        })
    })
}

pub(super) fn read_matrix<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let matrix = pop_matrix(machine)?;
    machine.execute_bulk(BulkOperation {
        reads: &[matrix],
        push_count: ValueCount::PerCell,
        value_source: ValueSource::Cells,
        ..BulkOperation::new(|cx, operation| {
            let (origin, size) =
                (cx.resolve_address(operation.reads[0].start), operation.reads[0].get_size());
            push_from_cells(iter_block(size).map(|offset| origin + mirror_offset(size, offset)), cx)
        })
    })
}

pub(super) fn shift_line<M: ExtendedMachine>(machine: &mut M, axis: usize) -> routine::Outcome<M> {
    if axis >= machine.dialect().language.dimension_count() {
        return Ok(false);
    }
    let (distance, position) = (machine.pop(), machine.cursor().position);
    let line =
        [Address::absolute(make_constant_vector(machine, position))
            .with_extent(Extent::Axis(axis))];
    let operands = &[distance, machine.make_constant(axis as i64)];
    let template = BulkOperation::new(|cx, operation| {
        shift_cells(cx, operation.operands[0], operation.operands[1] as usize)
    });
    machine.execute_bulk(BulkOperation {
        reads: &line,
        writes: &line,
        value_source: ValueSource::Cells,
        operands,
        ..template
    })
}

fn shift_cells(cx: &mut Context<'_>, distance: i64, axis: usize) -> Outcome {
    let Some(bounds) = cx.vm.space.get_bounds().filter(|_| distance != 0) else { return Ok(true) };
    // Scanning from the leading end ensures that no cell is overwritten before it is moved.
    let (end, scan_delta) = match distance > 0 {
        true => (bounds.max, -AXES[axis]),
        false => (bounds.min, AXES[axis]),
    };
    let mut start = cx.vm.thread.cursor.position.to_array();
    start[axis] = end.to_array()[axis];
    for (position, _) in iter_line(start.into(), scan_delta).zip(0..bounds.size()[axis]) {
        let value = cx.read_charged(position)?;
        if value != BLANK {
            cx.write(position, BLANK);
            cx.write(position + AXES[axis] * distance, value);
        }
    }
    Ok(true)
}

pub(super) fn get_adjacent_cell<M: ExtendedMachine>(
    machine: &mut M,
    rotate: fn(Vector) -> Vector,
) -> routine::Outcome<M> {
    if machine.dialect().language.dimension_count() == 1 {
        return Ok(false);
    }
    let cursor = *machine.cursor();
    let value = machine.read_cell(cursor.position + rotate(cursor.delta));
    machine.push(value);
    Ok(true)
}

pub(super) fn put_behind<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (cursor, value) = (*machine.cursor(), machine.pop());
    machine.write_cell(cursor.position - cursor.delta, value);
    Ok(true)
}

pub(super) fn branch_on_axis<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (axis, dimension_count) = (machine.pop(), machine.dialect().language.dimension_count());
    for (number, &if_zero) in
        (0..).zip(&[Vector::EAST, Vector::SOUTH, Vector::LOW][..dimension_count])
    {
        if machine.equals(axis, number)? {
            let condition = machine.pop();
            machine.cursor().delta = if machine.is_zero(condition)? { if_zero } else { -if_zero };
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn write_random_arrow<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let choice = machine.choose_random(2 * machine.dialect().language.dimension_count())?;
    let (position, arrow) =
        (machine.cursor().position, machine.make_constant(b"><^vhl"[choice].into()));
    machine.write_cell(position, arrow);
    machine.cursor().delta = Vector::CARDINALS[choice];
    Ok(true)
}

pub(super) fn wait_for_value<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (address, expected) = (pop_vector(machine), machine.pop());
    let value = machine.get(address);
    if !is_greater(machine, expected, value)? {
        return Ok(!is_greater(machine, value, expected)?);
    }
    machine.push(expected);
    push_vector(machine, address);
    let cursor = machine.cursor();
    cursor.position = cursor.position - cursor.delta;
    Ok(true)
}

pub(super) fn increment_position<M: ExtendedMachine>(
    machine: &mut M,
    axis: usize,
) -> routine::Outcome<M> {
    let has_axis = axis < machine.dialect().language.dimension_count();
    if has_axis {
        let cursor = machine.cursor();
        cursor.position = cursor.position + AXES[axis];
    }
    Ok(has_axis)
}
