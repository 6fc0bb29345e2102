use std::ops::Range;

use super::Behaviour::Generic;
use super::define::{stack, stack_or_reflect};
use super::operands::{Outcome, iter_line, parse_leading_number};
use super::routine::{self, Routine};
use super::state::estimate_push_cost;
use crate::Vector;
use crate::vm::Context;
use crate::vm::step::extended::pop_address;
use crate::vm::step::{
    BulkOperation, ConcreteOperation, ExtendedMachine, Extent, ValueCount, ValueSource,
};

fingerprint! { "STRN" "Strings, each ended by a zero":
    b'A' "Append" ({b} {a}) -> ({ab}) => stack(append_strings);
    b'C' "Compare: 1 if a sorts after b, -1 if before, else 0" ({b} {a}) -> (n) => stack(compare_strings);
    b'D' "Output" ({s}) -> () => stack(output_string);
    b'F' "Find a substring, and keep the suffix from it" ({substring} {s}) -> ({rest}) => stack(find_substring);
    b'G' "Get from Funge-space" ([vector]) -> ({s}) => Generic(Routine::StrnGet);
    b'I' "Input a line" () -> ({line}) => stack_or_reflect(input_line);
    b'L' "Keep the first n" ({s} n) -> ({t})
        => stack_or_reflect(|cx| keep_prefix_or_suffix(cx, |_, count| 0..count));
    b'M' "Keep n from a position" ({s} start n) -> ({t}) => stack_or_reflect(keep_substring);
    b'N' "Length" ({s}) -> ({s} n) => stack(push_length);
    b'P' "Put in Funge-space" ({s} [vector]) -> () => Generic(Routine::StrnPut);
    b'R' "Keep the last n" ({s} n) -> ({t})
        => stack_or_reflect(|cx| keep_prefix_or_suffix(cx, |length, count| length - count..length));
    b'S' "From a number" (n) -> ({s}) => stack(from_number);
    b'V' "To a number" ({s}) -> (n) => stack(to_number);
}

pub(super) fn output_string(cx: &mut Context<'_>) -> Outcome {
    let mut output = std::mem::take(&mut cx.vm.console.output);
    let pop_result = cx.edit_strings(|values, [terminator]| {
        output.extend(values[terminator + 1..].iter().rev().map(|&value| value as u8));
        values.truncate(terminator);
    });
    cx.vm.console.output = output;
    pop_result.and_then(|()| cx.print(""))
}

fn append_strings(cx: &mut Context<'_>) -> Outcome {
    cx.edit_strings(|values, [terminator, _]| values.remove(terminator))?;
    Ok(true)
}

fn get_common_prefix_length(a: &[i64], b: &[i64]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn compare_strings(cx: &mut Context<'_>) -> Outcome {
    let ordering = cx.edit_strings(|values, [a_terminator, b_terminator]| {
        let [a, b] = [&values[a_terminator..], &values[b_terminator..a_terminator]]
            .map(|it| it.iter().rev());
        let ordering = a.cmp(b);
        values.truncate(b_terminator);
        ordering
    })?;
    cx.push(ordering as i64);
    Ok(true)
}

fn find_substring(cx: &mut Context<'_>) -> Outcome {
    let (string, substring) = (cx.pop_string()?, cx.pop_string()?);
    let mut rest = &string[..];
    while !rest.is_empty() {
        let prefix_length = get_common_prefix_length(rest, &substring);
        if prefix_length == substring.len() {
            break;
        }
        cx.charge_value_steps(prefix_length)?;
        rest = &rest[1..];
    }
    cx.push_string(rest)
}

/// Reflects if the row has no zero terminator.
pub(super) fn get_string<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let row = pop_address(machine).with_extent(Extent::String);
    machine.execute_bulk(BulkOperation {
        reads: &[row],
        push_count: ValueCount::String,
        value_source: ValueSource::Cells,
        may_reflect: true,
        ..BulkOperation::new(push_row)
    })
}

#[inline(always)]
fn push_row(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let mut position = cx.resolve_address(operation.reads[0].start);
    if let Some(row) = find_dense_string(cx, position) {
        return push_from_array(cx, position, row);
    }
    let (mut string, bounds) = (Vec::new(), cx.vm.space.get_bounds());
    loop {
        let value = cx.read_charged(position)?;
        if value == 0 {
            return cx.push_string(&string);
        }
        if bounds.is_none_or(|bounds| position.x >= bounds.max.x) {
            return Ok(false);
        }
        cx.vm.charge_memory(estimate_push_cost(&string))?;
        string.push(value);
        position.x += 1;
    }
}

/// Returns the indices of the string at `start` and its terminator, if all are in the array.
fn find_dense_string(cx: &Context<'_>, start: Vector) -> Option<Range<usize>> {
    let dense = cx.vm.space.dense();
    let row = dense.get_row_suffix(start)?;
    let count = 1 + dense.cells()[row.clone()].iter().position(|&cell| cell == 0)?;
    cx.vm.can_charge_steps(count as u64).then(|| row.start..row.start + count)
}

fn push_from_array(cx: &mut Context<'_>, start: Vector, row: Range<usize>) -> Outcome {
    if cx.observer.observes_cells(row.clone(), false) {
        iter_line(start, Vector::EAST).take(row.len()).for_each(|position| _ = cx.read(position));
    }
    cx.vm.charge_steps(row.len() as u64)?;
    cx.vm.reserve_stack(row.len() as u64)?;
    let word = cx.vm.dialect().word;
    if let Some((values, _)) = cx.vm.thread.stack.as_allocated_vec_mut() {
        values.extend(cx.vm.space.dense().cells()[row].iter().rev().map(|&cell| word.wrap(cell)));
    } else {
        row.rev().for_each(|index| cx.push(cx.vm.space.dense().cells()[index]));
    }
    Ok(true)
}

pub(super) fn put_string<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (row, text) = (pop_address(machine).with_extent(Extent::String), machine.pop_string()?);
    machine.execute_bulk(BulkOperation {
        writes: &[row],
        value_source: ValueSource::Stack,
        text: Some(text),
        ..BulkOperation::new(|cx, operation| {
            let (start, text) = (
                cx.resolve_address(operation.writes[0].start),
                operation.text.as_deref().unwrap_or_default(),
            );
            cx.write_row(start, text.len() + 1, text.iter().copied().chain([0]))?;
            Ok(true)
        })
    })
}

/// A zero byte in the line terminates the string, as in cfunge.
fn input_line(cx: &mut Context<'_>) -> Outcome {
    let console = &mut cx.vm.console;
    if let Some(length) = memchr::memchr(b'\n', &console.input[console.input_offset..]) {
        let (input, start) = (std::mem::take(&mut console.input), console.input_offset);
        console.input_offset += length + 1;
        let outcome = cx.push_string(trim_line(&input[start..start + length]));
        cx.vm.console.input = input;
        return outcome;
    }
    let mut line = Vec::new();
    loop {
        match cx.vm.console.read_byte(cx.host)? {
            None if line.is_empty() => {
                cx.record_failed_read();
                return Ok(false);
            }
            None | Some(b'\n') => return cx.push_string(trim_line(&line)),
            Some(byte) => {
                cx.vm.charge_memory(estimate_push_cost(&line))?;
                line.push(byte);
            }
        }
    }
}

/// Strips a trailing carriage return from `line`, and truncates it at the first zero byte.
fn trim_line(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    &line[..memchr::memchr(0, line).unwrap_or(line.len())]
}

fn clamp_count(count: u64, length: usize) -> usize {
    count.min(length as u64) as usize
}

/// Replaces the top string by the slice that `range` returns for its length. If that is `None`,
/// drops the string and reflects.
fn slice_string(
    cx: &mut Context<'_>,
    range: impl FnOnce(usize) -> Option<Range<usize>>,
) -> Outcome {
    cx.edit_strings(|values, [terminator]| {
        let (end, range) = (values.len(), range(values.len() - terminator - 1));
        let Some(range) = range else {
            values.truncate(terminator);
            return false;
        };
        values.copy_within(end - range.end..end - range.start, terminator + 1);
        values.truncate(terminator + 1 + range.len());
        true
    })
}

fn keep_prefix_or_suffix(cx: &mut Context<'_>, range: fn(usize, usize) -> Range<usize>) -> Outcome {
    let count = cx.pop_count();
    slice_string(cx, |length| Some(range(length, clamp_count(count?, length))))
}

fn keep_substring(cx: &mut Context<'_>) -> Outcome {
    let (count, start) = (cx.pop_count(), cx.pop());
    slice_string(cx, |length| {
        let start = usize::try_from(start).ok()?;
        Some(start..start + clamp_count(count?, length.checked_sub(start)?))
    })
}

fn push_length(cx: &mut Context<'_>) -> Outcome {
    let length = match cx.vm.thread.stack.as_vec_mut() {
        Some(values) => values.iter().rev().take_while(|&&value| value != 0).count(),
        None => cx.vm.thread.stack.iter().rev().take_while(|&value| value != 0).count(),
    };
    cx.charge_value_steps(length)?;
    cx.push(length as i64);
    Ok(true)
}

fn from_number(cx: &mut Context<'_>) -> Outcome {
    let number = cx.pop();
    cx.push_string(itoa::Buffer::new().format(number).as_bytes())
}

fn to_number(cx: &mut Context<'_>) -> Outcome {
    let number = cx.edit_strings(|values, [terminator]| {
        let number =
            parse_leading_number(values[terminator + 1..].iter().rev().map(|&value| value as u8));
        values.truncate(terminator);
        number
    })?;
    cx.push(number);
    Ok(true)
}
