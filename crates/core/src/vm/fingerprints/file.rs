use std::io::SeekFrom;

use super::Behaviour::Generic;
use super::define::{fixed_or_reflect, stack_or_reflect};
use super::dirf::send_path_request;
use super::operands::Outcome;
use super::routine::{self, Routine};
use crate::vm::Context;
use crate::vm::host::{FileAction, FileMode, Request};
use crate::vm::step::extended::is_less_than;
use crate::vm::step::{
    AccessPattern, Address, BulkOperation, ConcreteOperation, ExtendedMachine, Extent,
    FileOperation, ValueCount, ValueSource, pop_vector,
};

fingerprint! { "FILE" "Files, each with a buffer in Funge-space" needs Read | Write:
    b'C' "Close" (file) -> () => fixed_or_reflect(1, 0, close_file);
    b'D' "Delete" ({path}) -> () needs Write
        => stack_or_reflect(|cx| send_path_request(cx, |path| Request::DeleteFile { path }));
    b'G' "Read a line" (file) -> (file {line} length) needs Read
        => stack_or_reflect(read_line);
    b'L' "Position" (file) -> (file offset) => fixed_or_reflect(1, 2, get_file_position);
    b'O' "Open; modes 0 to 5 are r, w, a, r+, w+, a+" ([buffer] mode {path}) -> (file) needs Read
        => Generic(Routine::FileOpen);
    b'P' "Write a string" (file {s}) -> (file) needs Write => stack_or_reflect(write_string);
    b'R' "Read into the buffer" (file n) -> (file) needs Read => Generic(Routine::FileRead);
    b'S' "Seek from the start (0), here (1) or the end (2)" (file whence offset) -> (file)
        => fixed_or_reflect(3, 1, seek_file);
    b'W' "Write from the buffer" (file n) -> (file) needs Write => Generic(Routine::FileWrite);
}

fn peek_handle(cx: &mut Context<'_>) -> i64 {
    let handle = cx.pop();
    cx.push(handle);
    handle
}

pub(super) fn open_with_buffer<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (path, mode, buffer @ [x, y, z]) =
        (machine.pop_string()?, machine.pop(), pop_vector(machine));
    machine.execute_bulk(BulkOperation {
        push_count: ValueCount::Fixed(1),
        may_reflect: true,
        text: Some(path),
        file: Some(FileOperation::Open { buffer }),
        operands: &[mode, x, y, z],
        ..BulkOperation::new(open_file)
    })
}

fn open_file(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let (path, buffer) = (
        &operation.get_text_bytes(),
        std::array::from_fn(|axis| operation.operands[1 + axis]).into(),
    );
    let mode = match operation.operands[0] {
        0 => FileMode::Read,
        1 => FileMode::Write,
        2 => FileMode::Append,
        3 => FileMode::ReadAndUpdate,
        4 => FileMode::WriteAndUpdate,
        5 => FileMode::AppendAndUpdate,
        _ => return Ok(false),
    };
    let handle = cx.request(Request::OpenFile { path, mode })?.into_number();
    cx.vm.fingerprint_state.file_buffers.extend(handle.map(|handle| (handle, buffer)));
    cx.push_or_reflect(handle.map(|handle| [handle]))
}

fn close_file(cx: &mut Context<'_>) -> Outcome {
    let handle = cx.pop();
    cx.vm.fingerprint_state.file_buffers.remove(&handle);
    cx.try_request(Request::File { handle, action: FileAction::Close })
}

fn read_line(cx: &mut Context<'_>) -> Outcome {
    let (handle, action) = (peek_handle(cx), FileAction::ReadLine { limit: cx.get_reply_limit() });
    let Some(line) = cx.request_data(Request::File { handle, action })?.into_bytes() else {
        return Ok(false);
    };
    cx.push_string(&line)?;
    cx.push(line.len() as i64);
    Ok(true)
}

fn write_string(cx: &mut Context<'_>) -> Outcome {
    let (text, handle) = (cx.pop_text()?, peek_handle(cx));
    cx.try_request(Request::File { handle, action: FileAction::Write(&text) })
}

fn get_file_position(cx: &mut Context<'_>) -> Outcome {
    let (handle, action) = (peek_handle(cx), FileAction::Seek(SeekFrom::Current(0)));
    let position = cx.request(Request::File { handle, action })?.into_number();
    cx.push_or_reflect(position.map(|position| [position]))
}

fn seek_file(cx: &mut Context<'_>) -> Outcome {
    let (operands, handle) = (cx.pop_array(), peek_handle(cx));
    let target = match operands {
        [0, offset @ (0..)] => SeekFrom::Start(offset as u64),
        [1, offset] => SeekFrom::Current(offset),
        [2, offset] => SeekFrom::End(offset),
        _ => return Ok(false),
    };
    cx.try_request(Request::File { handle, action: FileAction::Seek(target) })
}

/// The file handle, and the requested part of its buffer: at least one cell.
type BufferTransfer<V> = (V, AccessPattern<V>);

fn pop_transfer<M: ExtendedMachine>(
    machine: &mut M,
) -> Result<Option<BufferTransfer<M::Value>>, M::Stop> {
    let (count, handle) = (machine.pop(), machine.pop());
    machine.push(handle);
    if is_less_than(machine, count, 1)? {
        return Ok(None);
    }
    let buffer = machine.get_file_buffer(handle)?.map(Address::absolute);
    Ok(buffer.map(|buffer| (handle, buffer.with_extent(Extent::Row(count)))))
}

/// A short read stores the bytes that were read, and reflects.
pub(super) fn read_into_buffer<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let Some((handle, buffer)) = pop_transfer(machine)? else { return Ok(false) };
    machine.execute_bulk(BulkOperation {
        writes: &[buffer],
        value_source: ValueSource::Bytes,
        may_reflect: true,
        operands: &[handle],
        ..BulkOperation::new(|cx, operation| {
            let (handle, count) = (operation.operands[0], operation.writes[0].get_size().x as u64);
            let action = FileAction::Read { limit: count.min(cx.get_reply_limit()) };
            let reply = cx.request_data(Request::File { handle, action })?;
            let bytes = reply.into_bytes().unwrap_or_default();
            cx.write_bytes(cx.resolve_address(operation.writes[0].start), &bytes)?;
            Ok(bytes.len() as u64 == count)
        })
    })
}

pub(super) fn write_from_buffer<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let Some((handle, buffer)) = pop_transfer(machine)? else { return Ok(false) };
    machine.execute_bulk(BulkOperation {
        reads: &[buffer],
        may_reflect: true,
        operands: &[handle],
        ..BulkOperation::new(|cx, operation| {
            let (handle, buffer) = (operation.operands[0], operation.reads[0]);
            let bytes =
                cx.read_bytes(cx.resolve_address(buffer.start), buffer.get_size().x as u64)?;
            cx.try_request(Request::File { handle, action: FileAction::Write(&bytes) })
        })
    })
}
