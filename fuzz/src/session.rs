//! Runs a server on its own thread, connected to a client by in-memory pipes.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use serde_json::Value;

use crate::script::{self, Stream};

pub(crate) struct Reader(Receiver<Vec<u8>>, Cursor<Vec<u8>>);
pub(crate) struct Writer(Sender<Vec<u8>>);

/// Returns the server's messages up to its last response. `get_request_id` and `get_response_id`
/// extract message IDs. A request without a response causes a fuzzer timeout.
pub(crate) fn run_session(
    stream: &Stream,
    serve: impl FnOnce(Reader, Writer) + Send,
    get_request_id: fn(&Value) -> Option<u64>,
    get_response_id: fn(&Value) -> Option<u64>,
) -> Vec<Value> {
    let ((server_input, mut requests), (responses, server_output)) = (create_pipe(), create_pipe());
    std::thread::scope(move |scope| {
        scope.spawn(|| serve(server_input, server_output));
        let mut responses = BufReader::new(responses);
        let (mut received, mut sent_length) = (Vec::new(), 0);
        let mut request_count = 0;
        for &offset in &stream.sync_offsets {
            if offset == sent_length {
                continue;
            }
            requests
                .write_all(&stream.bytes[sent_length..offset])
                .expect("the server's input is open");
            sent_length = offset;
            let request_ids = script::parse_messages(&stream.bytes[..sent_length])
                .filter_map(|it| get_request_id(&it));
            for id in request_ids.skip(request_count) {
                request_count += 1;
                while !received.iter().any(|message| get_response_id(message) == Some(id)) {
                    let message = funge_wire::read_message(&mut responses)
                        .expect("the server's output is open");
                    received.push(message.expect("the message is valid JSON"));
                }
            }
        }
        received
    })
}

fn create_pipe() -> (Reader, Writer) {
    let (sender, receiver) = mpsc::channel();
    (Reader(receiver, Cursor::default()), Writer(sender))
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.position() == self.1.get_ref().len() as u64 {
            self.1 = Cursor::new(self.0.recv().unwrap_or_default());
        }
        self.1.read(buffer)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
