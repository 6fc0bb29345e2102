//! Transfers messages between a pair of streams and the service.
//!
//! tower-lsp's own loop ends at a malformed message or a panic, reads messages of any size, and
//! outlives `exit`.

use std::io::{BufReader, Read, Write};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{FutureExt, SinkExt, StreamExt};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tower_lsp::jsonrpc::{Error, ErrorCode, Request, Response};
use tower_lsp::{ClientSocket, LspService};
use tower_service::Service;

use crate::incoming::{self, IncomingMessage};
use crate::server::Server;
use crate::{ExitKind, client_uri};

/// Messages read ahead of the one being handled.
const QUEUE_CAPACITY: usize = 16;
const NOT_INITIALIZED: ErrorCode = ErrorCode::ServerError(-32002);

#[derive(Clone)]
struct MessageWriter(Arc<Mutex<dyn Write + Send>>);

pub(crate) async fn serve(
    mut service: LspService<Server>,
    socket: ClientSocket,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> ExitKind {
    let writer = MessageWriter(Arc::new(Mutex::new(output)));
    let (requests, mut responses) = socket.split();
    let request_writer = writer.clone();
    tokio::spawn(requests.map(move |request| request_writer.send(&request)).count());

    let (sender, mut messages) = mpsc::channel(QUEUE_CAPACITY);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| funge_wire::read_message_or_header(&mut input))
            .try_for_each(|message| sender.blocking_send(incoming::classify_message(message)).ok())
    });

    let mut exit_kind = ExitKind::WithoutShutdown;
    let mut replies = JoinSet::new();
    while let Some(message) = messages.recv().await {
        match message {
            IncomingMessage::Request(request) if request.method() == "exit" => break,
            // tower-lsp enforces the LSP lifecycle only for the methods that it knows.
            IncomingMessage::Request(request) if exit_kind == ExitKind::AfterShutdown => {
                writer.reject_request(
                    &request,
                    ErrorCode::InvalidRequest,
                    "the server has shut down",
                );
            }
            IncomingMessage::Request(request)
                if !service.inner().is_initialized() && request.method() != "initialize" =>
            {
                writer.reject_request(
                    &request,
                    NOT_INITIALIZED,
                    "the first request must be initialize",
                );
            }
            IncomingMessage::Request(request) => {
                if request.method() == "shutdown" {
                    exit_kind = ExitKind::AfterShutdown;
                    service.inner().stop_waiting_for_client();
                    std::mem::take(&mut replies).join_all().await;
                }
                // Handlers stop waiting for the client at shutdown, so each one sends a response.
                let needs_response = request.id().is_some();
                match start_handler(&mut service, request, writer.clone()) {
                    Some(continuation) if needs_response => drop(replies.spawn(continuation)),
                    Some(continuation) => drop(tokio::spawn(continuation)),
                    None => {}
                }
                while replies.try_join_next().is_some() {}
            }
            IncomingMessage::Response(response) => drop(responses.send(response).await),
            IncomingMessage::Rejected(response) => writer.send(&response),
            IncomingMessage::Desynchronized(uri, reason) => {
                service.inner().discard_document(uri, &reason).await
            }
        }
    }
    exit_kind
}

/// Polls the handler up to its first suspension before the next message is read, so that edits and
/// requests take effect in the order sent. Returns the future if it is still pending.
fn start_handler<S: Service<Request, Response = Option<Response>>>(
    service: &mut S,
    request: Request,
    writer: MessageWriter,
) -> Option<impl Future<Output = ()> + use<S>> {
    let id = request.id().cloned();
    let handler_future = AssertUnwindSafe(service.call(request)).catch_unwind();
    let mut reply_future = Box::pin(async move {
        let error = match handler_future.await {
            Ok(Ok(Some(response))) => return writer.send(&response),
            // tower-lsp leaves a request that starts with `$/` unanswered.
            Ok(_) => Error::method_not_found(),
            Err(_panic) => Error::internal_error(),
        };
        id.into_iter().for_each(|id| writer.send(&Response::from_error(id, error.clone())));
    });
    (&mut reply_future).now_or_never().is_none().then_some(reply_future)
}

impl MessageWriter {
    /// Ignores write errors: a disconnected client also closes the input, which ends the session.
    fn send(&self, message: &impl Serialize) {
        let mut frame = Vec::new();
        let _ = funge_wire::write_message(&mut frame, message);
        // Most messages need no conversion, and converting a large one to a `Value` is slow.
        if memchr::memmem::find(&frame, client_uri::ORIGINAL_KEY.as_bytes()).is_some()
            && let Ok(mut json_value) = serde_json::to_value(message)
        {
            client_uri::convert_uris(&mut json_value, client_uri::to_client_string);
            frame.clear();
            let _ = funge_wire::write_message(&mut frame, &json_value);
        }
        let mut output = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = output.write_all(&frame).and_then(|()| output.flush());
    }

    /// Responds to `request` with an error. A notification is dropped.
    fn reject_request(&self, request: &Request, code: ErrorCode, reason: &'static str) {
        if let Some(id) = request.id() {
            let error = Error { code, message: reason.into(), data: None };
            self.send(&Response::from_error(id.clone(), error));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tower_lsp::jsonrpc::Result;

    use super::*;
    use crate::server::run_blocking;

    async fn panic_in_handler(_: &Server) -> Result<()> {
        panic!("test panic in a handler")
    }

    async fn panic_in_worker(_: &Server) -> Result<()> {
        run_blocking(|| panic!("test panic on a worker thread")).await
    }

    #[test]
    fn panic_fails_only_its_own_request() {
        let mut input = Vec::new();
        for (id, method) in ["initialize", "handler", "worker", "shutdown"].iter().enumerate() {
            let params = (id == 0).then(|| json!({ "capabilities": {} }));
            let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
            funge_wire::write_message(&mut input, &request).unwrap();
        }
        let (service, socket) = LspService::build(Server::new)
            .custom_method("handler", panic_in_handler)
            .custom_method("worker", panic_in_worker)
            .finish();
        let (responses, output) = std::io::pipe().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let responses = std::thread::spawn(|| {
            let mut responses = BufReader::new(responses);
            let responses =
                std::iter::from_fn(|| funge_wire::read_message::<Value>(&mut responses)?.ok());
            responses.map(|response| response["error"]["code"].as_i64()).collect::<Vec<_>>()
        });
        runtime.block_on(serve(service, socket, std::io::Cursor::new(input), output));
        drop(runtime);
        assert_eq!(responses.join().unwrap(), [None, Some(-32603), Some(-32603), None]);
    }
}
