use super::Behaviour::Generic;
use super::operands::{pop_into_cells, push_from_cells};
use super::routine::{Outcome, Routine};
use crate::vm::step::extended::{is_less_than, pop_address};
use crate::vm::step::{
    AccessPattern, BulkOperation, ExtendedMachine, Extent, ValueCount, ValueSource, pop_vector,
};

fingerprint! { "JSTR" "Strings along any line of Funge-space":
    b'G' "Get n cells" ([delta] [start] n) -> (0 ...) => Generic(Routine::JstrGet);
    b'P' "Put n values" (... [delta] [start] n) -> () => Generic(Routine::JstrPut);
}

/// Returns `None` if the popped count is less than 1.
fn pop_line_pattern<M: ExtendedMachine>(
    machine: &mut M,
) -> Result<Option<AccessPattern<M::Value>>, M::Stop> {
    let (count, start, delta) = (machine.pop(), pop_address(machine), pop_vector(machine));
    let pattern = start.with_extent(Extent::Line { delta, count: Some(count) });
    Ok((!is_less_than(machine, count, 1)?).then_some(pattern))
}

pub(super) fn get_string<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let Some(pattern) = pop_line_pattern(machine)? else { return Ok(false) };
    let terminator = machine.make_constant(0);
    machine.push(terminator);
    machine.execute_bulk(BulkOperation {
        reads: &[pattern],
        push_count: ValueCount::PerCell,
        value_source: ValueSource::Cells,
        ..BulkOperation::new(|cx, operation| {
            push_from_cells(cx.iter_line_cells(&operation.reads[0]), cx)
        })
    })
}

pub(super) fn put_string<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let Some(pattern) = pop_line_pattern(machine)? else { return Ok(false) };
    machine.execute_bulk(BulkOperation {
        writes: &[pattern],
        pop_count: ValueCount::PerCell,
        value_source: ValueSource::Stack,
        ..BulkOperation::new(|cx, operation| {
            pop_into_cells(cx.iter_line_cells(&operation.writes[0]), cx)
        })
    })
}
