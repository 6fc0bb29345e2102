//! The queue of outgoing messages to the client.

use std::collections::VecDeque;
use std::io::{self, Write};

use funge_host::Utf8Decoder;

use crate::protocol::{
    ErrorMessage, Event, Message, OutputCategory, RequestHeader, ResponseBody, ResponseResult,
    SequencedMessage,
};

#[derive(Default)]
pub(crate) struct Client {
    /// Whether the client declared `supportsInvalidatedEvent`.
    pub(crate) supports_invalidated_event: bool,
    outbox: VecDeque<Message>,
    sent_count: u64,
    decoder: Utf8Decoder,
    is_mid_line: bool,
}

impl Client {
    /// Queues the response before the events that the request has caused.
    pub(crate) fn send_response(
        &mut self,
        RequestHeader { seq, command }: RequestHeader,
        result: ResponseResult,
    ) {
        let message = result.as_ref().err().cloned();
        // DAP specifies that clients display only the `error` in the body.
        let body = result
            .unwrap_or_else(|format| ResponseBody::Error { error: ErrorMessage { id: 1, format } });
        let success = message.is_none();
        self.outbox.push_front(Message::Response {
            request_seq: seq,
            command,
            success,
            message,
            body,
        });
    }

    pub(crate) fn send_event(&mut self, event: Event) {
        self.outbox.push_back(Message::Event(event));
    }

    /// Sends a debugger message, starting a new line if the program's output is mid-line.
    pub(crate) fn send_message(&mut self, category: OutputCategory, line: &str) {
        let prefix = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        self.send_event(Event::Output { category, output: format!("{prefix}{line}\n") });
    }

    /// Sends `bytes` decoded as UTF-8. If `is_last`, an incomplete trailing sequence is replaced.
    pub(crate) fn send_program_output(&mut self, bytes: &[u8], is_last: bool) {
        let output = self.decoder.decode(bytes, is_last);
        if !output.is_empty() {
            self.is_mid_line = !output.ends_with('\n');
            self.send_event(Event::Output { category: OutputCategory::Stdout, output });
        }
    }

    pub(crate) fn flush(&mut self, mut output: &mut dyn Write) -> io::Result<()> {
        self.outbox.drain(..).try_for_each(|message| {
            self.sent_count += 1;
            funge_wire::write_message(
                &mut output,
                &SequencedMessage { seq: self.sent_count, message },
            )
        })
    }
}
