//! The language server: the only crate that uses LSP types and UTF-16 positions.
//!
//! Each edit makes a new [`revision::Revision`], whose analysis runs off the transport's thread
//! and is cancelled by the next edit. Requests are answered from one revision by `funge-ide`.

mod actions;
mod capabilities;
mod client_capabilities;
mod client_uri;
mod config;
mod config_buffers;
mod cursor;
mod diagnostics;
mod documents;
mod encoding;
mod grid;
mod incoming;
mod pool;
mod positions;
mod refactor;
mod repair;
mod responses;
mod revision;
mod server;
mod tokens;
mod transport;
mod workspace_edit;

use std::io::{self, Read, Write};

use tower_lsp::LspService;

use server::Server;

/// Whether the client sent `shutdown` before the connection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitKind {
    AfterShutdown,
    WithoutShutdown,
}

/// Serves one client on `input` and `output`, until it sends `exit` or disconnects.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> io::Result<ExitKind> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().max_blocking_threads(pool::THREAD_COUNT).build()?;
    let (service, socket) = LspService::build(Server::new)
        .custom_method("funge/cursor", Server::handle_cursor)
        .custom_method("funge/unproved", Server::handle_unproved)
        .custom_method("funge/type", Server::handle_type)
        .custom_method("funge/rectangle", Server::handle_rectangle)
        .finish();
    let exit_kind = runtime.block_on(transport::serve(service, socket, input, output));
    // Do not wait for running analyses.
    runtime.shutdown_background();
    Ok(exit_kind)
}
