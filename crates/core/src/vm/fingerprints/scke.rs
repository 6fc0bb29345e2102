use super::define::{fixed_or_reflect, stack_or_reflect};
use super::operands::Outcome;
use super::sock::encode_address;
use crate::vm::Context;
use crate::vm::host::{Request, SocketAction};

fingerprint! { "SCKE" "Additions to SOCK" needs Net:
    b'H' "Look up a host" ({name}) -> (address) needs Net => stack_or_reflect(resolve_host);
    b'P' "Whether data or a connection is pending" (socket) -> (flag) needs Net
        => fixed_or_reflect(1, 1, poll_socket);
}

fn resolve_host(cx: &mut Context<'_>) -> Outcome {
    let name = &cx.pop_text()?;
    let octets = cx.request(Request::Resolve { name })?.into_bytes();
    let octets = octets.and_then(|octets| <[u8; 4]>::try_from(octets).ok());
    cx.push_or_reflect(octets.map(|octets| [encode_address(octets.into())]))
}

fn poll_socket(cx: &mut Context<'_>) -> Outcome {
    let handle = cx.pop();
    let is_ready =
        cx.request(Request::Socket { handle, action: SocketAction::Poll })?.into_number();
    cx.push_or_reflect(is_ready.map(|is_ready| [is_ready]))
}
