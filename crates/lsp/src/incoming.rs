//! Classifies client messages, and builds the error response for an invalid one.

use funge_wire::SkippedMessage;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, Url};

use crate::client_uri;

const DID_OPEN_METHOD: &str = "textDocument/didOpen";
const DID_CHANGE_METHOD: &str = "textDocument/didChange";

pub(crate) enum IncomingMessage {
    Request(Request),
    Response(Response),
    Rejected(Response),
    /// An unreadable `didOpen` or `didChange`, with the reason: the document's text is now unknown.
    Desynchronized(Url, String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct MessageHeader {
    id: Id,
    method: Option<String>,
    params: Option<HeaderParams>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HeaderParams {
    text_document: Option<DocumentUri>,
}

#[derive(Deserialize)]
struct DocumentUri {
    uri: String,
}

pub(crate) fn classify_message(
    message: Result<Value, SkippedMessage<MessageHeader>>,
) -> IncomingMessage {
    let mut message = match message {
        Ok(message) => message,
        Err(SkippedMessage { reason, header }) => {
            let mut header = header.unwrap_or_default();
            if let Some(HeaderParams { text_document: Some(document) }) = &mut header.params {
                document.uri = client_uri::parse_uri(&document.uri).into();
            }
            return header.reject_message(Error::parse_error(), reason.to_string());
        }
    };
    client_uri::convert_uris(&mut message, |uri| client_uri::parse_uri(uri).into());
    // Clients send `null` or `{}` with `shutdown`, both of which tower-lsp would reject.
    let has_params = !message["params"].is_null() && message["method"] != "shutdown";
    if let Some(fields) = message.as_object_mut().filter(|_| !has_params) {
        fields.remove("params");
    }
    let header = MessageHeader::deserialize(&message).unwrap_or_else(|_| MessageHeader {
        id: Id::deserialize(&message["id"]).unwrap_or_default(),
        method: message.get("method").map(Value::to_string),
        params: None,
    });
    let classified = match header.method.as_deref() {
        // tower-lsp would silently drop a malformed edit.
        Some(DID_CHANGE_METHOD) => DidChangeTextDocumentParams::deserialize(&message["params"])
            .and_then(|_| serde_json::from_value(message).map(IncomingMessage::Request)),
        Some(_) => serde_json::from_value(message).map(IncomingMessage::Request),
        None => serde_json::from_value(message).map(IncomingMessage::Response),
    };
    classified.unwrap_or_else(|reason| {
        header.reject_message(Error::invalid_request(), reason.to_string())
    })
}

impl MessageHeader {
    fn reject_message(self, error: Error, reason: String) -> IncomingMessage {
        let document = self.params.and_then(|params| Url::parse(&params.text_document?.uri).ok());
        let id = match (self.method.as_deref(), self.id, document) {
            (Some(DID_OPEN_METHOD), Id::Null, Some(uri)) => {
                return IncomingMessage::Desynchronized(uri, reason);
            }
            (Some(DID_CHANGE_METHOD), Id::Null, Some(uri)) => {
                return IncomingMessage::Desynchronized(
                    uri,
                    reason + "\nhelp: close it and open it again",
                );
            }
            (Some(_), id, _) => id,
            // A response's id was assigned by the server, and may equal that of a client request.
            (None, ..) => Id::Null,
        };
        IncomingMessage::Rejected(Response::from_error(
            id,
            Error { message: reason.into(), ..error },
        ))
    }
}
