//! A program's open sockets, by handle.

use std::io::{self, ErrorKind, Read};
use std::mem::MaybeUninit;
use std::net::{IpAddr, ToSocketAddrs};

use funge_core::vm::host::{Reply, SocketAction, SocketOption};
use slab::Slab;
use socket2::{Domain, SockAddr, Socket, Type};

use super::to_reply;

/// Large enough for any datagram. A stream read may always return fewer bytes than requested.
const MAX_RECEIVE_BYTES: u64 = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct SocketTable(Slab<SocketEntry>);

#[derive(Debug)]
struct SocketEntry {
    socket: Socket,
    is_listening: bool,
    /// A connection accepted while polling, which the program's next `Accept` returns.
    pending_connection: Option<(Socket, SockAddr)>,
}

impl SocketTable {
    pub(super) fn open(&mut self, is_stream: bool) -> io::Result<Reply> {
        let kind = if is_stream { Type::STREAM } else { Type::DGRAM };
        Ok(Reply::Number(self.insert_socket(Socket::new(Domain::IPV4, kind, None)?)))
    }

    pub(super) fn perform_action(
        &mut self,
        handle: usize,
        action: SocketAction<'_>,
    ) -> io::Result<Reply> {
        let entry = self.0.get_mut(handle).ok_or(ErrorKind::NotFound)?;
        let socket = &mut entry.socket;
        match action {
            SocketAction::Close => {
                self.0.remove(handle);
                Ok(Reply::Success)
            }
            SocketAction::Bind(address) => to_reply(socket.bind(&address.into())),
            SocketAction::Connect(address) => to_reply(socket.connect(&address.into())),
            SocketAction::Listen { backlog } => {
                socket.listen(backlog)?;
                entry.is_listening = true;
                Ok(Reply::Success)
            }
            SocketAction::Accept => {
                let (connection, peer) =
                    entry.pending_connection.take().map_or_else(|| socket.accept(), Ok)?;
                // On some systems the connection inherits the listener's non-blocking mode.
                connection.set_nonblocking(false)?;
                let peer = peer.as_socket_ipv4().ok_or(ErrorKind::InvalidData)?;
                Ok(Reply::Accepted { handle: self.insert_socket(connection), peer })
            }
            SocketAction::Set(option, is_enabled) => to_reply(match option {
                SocketOption::ReuseAddress => socket.set_reuse_address(is_enabled),
                SocketOption::KeepAlive => socket.set_keepalive(is_enabled),
                SocketOption::Broadcast => socket.set_broadcast(is_enabled),
                SocketOption::OutOfBandInline => socket.set_out_of_band_inline(is_enabled),
            }),
            SocketAction::Receive { limit } => {
                let mut bytes = vec![0; limit.min(MAX_RECEIVE_BYTES) as usize];
                let length = socket.read(&mut bytes)?;
                Ok(Reply::Bytes(bytes[..length].to_vec()))
            }
            SocketAction::Send(bytes) => Ok(Reply::Number(socket.send(bytes)? as i64)),
            SocketAction::Poll => Ok(Reply::Number(entry.is_ready()?.into())),
        }
    }

    fn insert_socket(&mut self, socket: Socket) -> i64 {
        self.0.insert(SocketEntry { socket, is_listening: false, pending_connection: None }) as i64
    }
}

impl SocketEntry {
    fn is_ready(&mut self) -> io::Result<bool> {
        if self.pending_connection.is_some() {
            return Ok(true);
        }
        self.socket.set_nonblocking(true)?;
        let poll_result = match self.is_listening {
            true => {
                self.socket.accept().map(|connection| self.pending_connection = Some(connection))
            }
            false => {
                self.socket.peek(&mut [MaybeUninit::uninit(); MAX_RECEIVE_BYTES as usize]).map(drop)
            }
        };
        self.socket.set_nonblocking(false)?;
        match poll_result {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            other => other.map(|()| true),
        }
    }
}

pub(super) fn resolve_host(name: &[u8]) -> io::Result<Reply> {
    let name = str::from_utf8(name).map_err(io::Error::other)?;
    let octets = (name, 0).to_socket_addrs()?.find_map(|address| match address.ip() {
        IpAddr::V4(address) => Some(address.octets()),
        IpAddr::V6(_) => None,
    });
    Ok(Reply::Bytes(octets.ok_or(ErrorKind::NotFound)?.to_vec()))
}
