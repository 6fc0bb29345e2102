//! `i` and `o`: transfers between files and Funge-space.

use crate::syntax::source::{self, Row};
use crate::vm::fingerprints::operands::{Outcome, iter_block};
use crate::vm::fingerprints::routine;
use crate::vm::host::Request;
use crate::vm::step::extended::{is_any_less_than, pop_address, pop_size, push_vector};
use crate::vm::step::{
    BulkOperation, ConcreteOperation, ExtendedMachine, Extent, FileOperation, ValueCount,
    ValueSource,
};
use crate::vm::{Context, Stop};
use crate::{Region, Text, Vector};

/// Executes `i`, after the read permission has been checked; `false` reflects.
pub fn input_file<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (path, flags, origin) = (machine.pop_string()?, machine.pop(), pop_address(machine));
    let succeeded = machine.execute_bulk(BulkOperation {
        writes: &[origin.with_extent(Extent::Quadrant)],
        push_count: ValueCount::Fixed(machine.dialect().language.dimension_count()),
        value_source: ValueSource::Bytes,
        may_reflect: true,
        text: Some(path),
        file: Some(FileOperation::Load),
        operands: &[flags],
        ..BulkOperation::new(load_file)
    })?;
    if succeeded {
        push_vector(machine, origin.axes);
    }
    Ok(succeeded)
}

/// Loads the file, and pushes the size of the loaded region.
fn load_file(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let (path, is_binary) = (&operation.get_text_bytes(), operation.operands[0] & 1 == 1);
    let request = Request::ReadFile { path, limit: cx.get_reply_limit() };
    let Some(bytes) = cx.request_data(request)?.into_bytes() else { return Ok(false) };
    cx.charge_value_steps(bytes.len())?;
    let origin = cx.resolve_address(operation.writes[0].start);
    let size = if is_binary {
        let row = Row { start: Vector::ZERO, offset: 0, bytes: &bytes };
        store_rows(cx, origin, (!bytes.is_empty()).then_some(row).into_iter())?
    } else {
        let Ok(text) = Text::decode(bytes) else { return Ok(false) };
        store_rows(cx, origin, source::split_rows(text.bytes(), cx.vm.dialect().language))?
    };
    cx.push_vector(size);
    Ok(true)
}

/// Stores the non-space bytes of `rows` at `origin`, and returns the size of their bounding box.
fn store_rows<'a>(
    cx: &mut Context<'_>,
    origin: Vector,
    rows: impl Iterator<Item = Row<'a>>,
) -> Result<Vector, Stop> {
    let mut size = Vector::ZERO;
    for row in rows {
        size = size.zip_with(row.region().max + Vector::new(1, 1, 1), i64::max);
        for (offset, byte) in row.cells().filter(|&(_, byte)| byte != b' ') {
            cx.write_charged(origin + offset, byte.into())?;
        }
    }
    Ok(size)
}

/// Executes `o`, after the write permission has been checked; `false` reflects.
pub fn output_file<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (path, flags, origin, size) =
        (machine.pop_string()?, machine.pop(), pop_address(machine), pop_size(machine));
    if is_any_less_than(machine, &size, 1)? {
        return Ok(false);
    }
    machine.execute_bulk(BulkOperation {
        reads: &[origin.with_extent(Extent::Block(size))],
        may_reflect: true,
        text: Some(path),
        file: Some(FileOperation::Save),
        operands: &[flags],
        ..BulkOperation::new(save_file)
    })
}

fn save_file(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let (path, is_trimmed) = (&operation.get_text_bytes(), operation.operands[0] & 1 == 1);
    let (origin, size) =
        (cx.resolve_address(operation.reads[0].start), operation.reads[0].get_size());
    // Each row needs one additional byte for its line feed.
    let padded_region = Region { min: Vector::new(0, 1, 1), max: size };
    let mut bytes = Vec::with_capacity(cx.charge_allocation(padded_region.volume(), 1)?);
    let end_layer = |bytes: &mut Vec<u8>| {
        while is_trimmed && bytes.pop_if(|byte| *byte == b'\n').is_some() {}
    };
    for row in iter_block(Vector { x: 1, ..size }) {
        if row.y == 0 && row.z > 0 {
            end_layer(&mut bytes);
            bytes.push(b'\x0c');
        }
        bytes.append(&mut cx.read_bytes(origin + row, size.x as u64)?);
        while is_trimmed && bytes.pop_if(|byte| *byte == b' ').is_some() {}
        bytes.push(b'\n');
    }
    end_layer(&mut bytes);
    cx.try_request(Request::WriteFile { path, bytes: &bytes })
}
