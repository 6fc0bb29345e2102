use std::net::{Ipv4Addr, SocketAddrV4};

use super::Behaviour::Generic;
use super::define::{fixed_or_reflect, stack_or_reflect};
use super::operands::Outcome;
use super::routine::{self, Routine};
use crate::vm::Context;
use crate::vm::host::{Reply, Request, SocketAction, SocketOption};
use crate::vm::step::extended::{is_less_than, pop_address};
use crate::vm::step::{
    BulkOperation, ConcreteOperation, ExtendedMachine, Extent, ValueCount, ValueSource,
};

fingerprint! { "SOCK" "TCP and UDP over IPv4, which is family 2" needs Net:
    b'A' "Accept" (socket) -> (port address socket) needs Net => fixed_or_reflect(1, 3, accept);
    b'B' "Bind" (socket family port address) -> () needs Net
        => fixed_or_reflect(4, 0, |cx| send_address_request(cx, SocketAction::Bind));
    b'C' "Connect" (socket family port address) -> () needs Net
        => fixed_or_reflect(4, 0, |cx| send_address_request(cx, SocketAction::Connect));
    b'I' "Parse an address" ({"a.b.c.d"}) -> (address) => stack_or_reflect(parse_address);
    b'K' "Close" (socket) -> () needs Net => fixed_or_reflect(1, 0, close_socket);
    b'L' "Listen" (backlog socket) -> () needs Net => fixed_or_reflect(2, 0, listen);
    b'O' "Set an option" (value option socket) -> () needs Net
        => fixed_or_reflect(3, 0, set_option);
    b'R' "Receive" ([buffer] length socket) -> (received) needs Net => Generic(Routine::SockReceive);
    b'S' "Create; type 1 is UDP and 2 is TCP" (family type protocol) -> (socket) needs Net
        => fixed_or_reflect(3, 1, create_socket);
    b'W' "Send" ([buffer] length socket) -> (sent) needs Net => Generic(Routine::SockSend);
}

const AF_INET: i64 = 2;

/// Encodes `address` in little-endian order, as cfunge does.
pub(super) fn encode_address(address: Ipv4Addr) -> i64 {
    u32::from_le_bytes(address.octets()).into()
}

fn create_socket(cx: &mut Context<'_>) -> Outcome {
    let [AF_INET, socket_type @ (1 | 2), _protocol] = cx.pop_array() else { return Ok(false) };
    let handle = cx.request(Request::OpenSocket { is_stream: socket_type == 2 })?.into_number();
    cx.push_or_reflect(handle.map(|handle| [handle]))
}

fn close_socket(cx: &mut Context<'_>) -> Outcome {
    let handle = cx.pop();
    cx.try_request(Request::Socket { handle, action: SocketAction::Close })
}

fn parse_address(cx: &mut Context<'_>) -> Outcome {
    let address = String::from_utf8_lossy(&cx.pop_text()?).parse().ok();
    cx.push_or_reflect(address.map(|address| [encode_address(address)]))
}

fn send_address_request(
    cx: &mut Context<'_>,
    action: fn(SocketAddrV4) -> SocketAction<'static>,
) -> Outcome {
    let [handle, AF_INET, port @ 0..=0xffff, address] = cx.pop_array() else { return Ok(false) };
    let address = SocketAddrV4::new((address as u32).to_le_bytes().into(), port as u16);
    cx.try_request(Request::Socket { handle, action: action(address) })
}

fn listen(cx: &mut Context<'_>) -> Outcome {
    let [backlog, handle] = cx.pop_array();
    let backlog = backlog.clamp(0, i32::MAX.into()) as i32;
    cx.try_request(Request::Socket { handle, action: SocketAction::Listen { backlog } })
}

fn accept(cx: &mut Context<'_>) -> Outcome {
    let handle = cx.pop();
    let reply = cx.request(Request::Socket { handle, action: SocketAction::Accept })?;
    let Reply::Accepted { handle, peer } = reply else { return Ok(false) };
    cx.push_all([peer.port().into(), encode_address(*peer.ip()), handle]);
    Ok(true)
}

fn set_option(cx: &mut Context<'_>) -> Outcome {
    let [value, option, handle] = cx.pop_array();
    let option = match option {
        2 => SocketOption::ReuseAddress,
        3 => SocketOption::KeepAlive,
        5 => SocketOption::Broadcast,
        6 => SocketOption::OutOfBandInline,
        _ => return Ok(false),
    };
    cx.try_request(Request::Socket { handle, action: SocketAction::Set(option, value != 0) })
}

pub(super) fn receive<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (handle, limit, buffer) = (machine.pop(), machine.pop(), pop_address(machine));
    let writes = &[buffer.with_extent(Extent::Row(limit))];
    let operation = BulkOperation {
        writes,
        value_source: ValueSource::Bytes,
        ..BulkOperation::new(receive_bytes)
    };
    transfer_bytes(machine, [handle, limit], operation)
}

pub(super) fn send<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (handle, length, buffer) = (machine.pop(), machine.pop(), pop_address(machine));
    let reads = &[buffer.with_extent(Extent::Row(length))];
    transfer_bytes(
        machine,
        [handle, length],
        BulkOperation { reads, ..BulkOperation::new(send_bytes) },
    )
}

/// Pushes the number of bytes transferred. On failure, pushes -1 and reflects.
fn transfer_bytes<M: ExtendedMachine>(
    machine: &mut M,
    operands @ [_, length]: [M::Value; 2],
    operation: BulkOperation<'_, M::Value, M::Text>,
) -> routine::Outcome<M> {
    if is_less_than(machine, length, 0)? {
        return Ok(false);
    }
    let push_count = ValueCount::Fixed(1);
    let succeeded = machine.execute_bulk(BulkOperation {
        push_count,
        may_reflect: true,
        operands: &operands,
        ..operation
    })?;
    if !succeeded {
        let error_value = machine.make_constant(-1);
        machine.push(error_value);
    }
    Ok(succeeded)
}

fn receive_bytes(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let (handle, action) =
        (operation.operands[0], SocketAction::Receive { limit: operation.operands[1] as u64 });
    let bytes = cx.request_data(Request::Socket { handle, action })?.into_bytes();
    cx.write_bytes(
        cx.resolve_address(operation.writes[0].start),
        bytes.as_deref().unwrap_or_default(),
    )?;
    cx.push_or_reflect(bytes.map(|bytes| [bytes.len() as i64]))
}

fn send_bytes(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let bytes =
        cx.read_bytes(cx.resolve_address(operation.reads[0].start), operation.operands[1] as u64)?;
    let (handle, action) = (operation.operands[0], SocketAction::Send(&bytes));
    let sent_count = cx.request(Request::Socket { handle, action })?.into_number();
    cx.push_or_reflect(sent_count.map(|sent_count| [sent_count]))
}
