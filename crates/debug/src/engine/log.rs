//! The replay log, which records all I/O between the program and its host so that a replay repeats
//! none of it.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};

use funge_core::Vector;
use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{RuntimeWarning, Stop, ValueWarning};

use super::output::{OutputBuffer, skip_until};

/// Input is passed one line at a time, up to this size, because each checkpoint copies the last
/// chunk.
const MAX_INPUT_CHUNK_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) enum LoggedWarning {
    Runtime(RuntimeWarning),
    Value(ValueWarning),
}

/// A state's offsets into the log.
#[derive(Clone, Copy, Default)]
pub(super) struct LogPosition {
    pub(super) input_offset: usize,
    pub(super) output_offset: u64,
    reply_count: u64,
}

pub(super) struct ReplayLog {
    host: Box<dyn Host>,
    input: Vec<u8>,
    dropped_input_bytes: usize,
    has_input_ended: bool,
    /// Whether input is copied to the output when the program first reads from it.
    pub(super) echoes_input: bool,
    pub(super) output: OutputBuffer,
    /// Number of output bytes that the host has received.
    delivered_output_bytes: u64,
    replies: VecDeque<Reply>,
    dropped_reply_count: u64,
    reply_bytes: usize,
    runtime_warning_mask: u32,
    value_warning_kinds: Vec<Discriminant<ValueWarning>>,
    /// The first warning of each kind, in order.
    pub(super) warnings: Vec<(Vector, LoggedWarning)>,
}

/// The host of one state: it replays the log from `position`, and records past its end.
pub(super) struct ReplayHost<'a> {
    log: &'a mut ReplayLog,
    position: &'a mut LogPosition,
}

impl ReplayLog {
    pub(super) fn new(host: Box<dyn Host>) -> Self {
        Self {
            host,
            input: Vec::new(),
            dropped_input_bytes: 0,
            has_input_ended: false,
            echoes_input: false,
            output: OutputBuffer::default(),
            delivered_output_bytes: 0,
            replies: VecDeque::new(),
            dropped_reply_count: 0,
            reply_bytes: 0,
            runtime_warning_mask: 0,
            value_warning_kinds: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn make_host<'a>(&'a mut self, position: &'a mut LogPosition) -> ReplayHost<'a> {
        ReplayHost { log: self, position }
    }

    pub(super) fn append_input(&mut self, bytes: &[u8]) -> Result<(), String> {
        if self.has_input_ended {
            return Err("the program's input has ended".to_owned());
        }
        self.input.extend_from_slice(bytes);
        Ok(())
    }

    /// Returns whether the host provided more input or reported end of file.
    pub(super) fn poll_input(&mut self) -> bool {
        let old_length = self.input.len();
        let has_responded = self.host.read(&mut self.input).is_ok();
        self.has_input_ended |= has_responded && self.input.len() == old_length;
        has_responded
    }

    pub(super) fn close_input(&mut self) {
        self.has_input_ended = true;
    }

    pub(super) fn has_input_ended(&self) -> bool {
        self.has_input_ended
    }

    pub(super) fn get_input_from(&self, offset: usize) -> &[u8] {
        &self.input[offset - self.dropped_input_bytes..]
    }

    /// The bytes of replies, and of the input that has been read by `position`.
    pub(super) fn get_memory_usage(&self, position: LogPosition) -> usize {
        self.reply_bytes + position.input_offset - self.dropped_input_bytes
    }

    pub(super) fn discard_before(&mut self, position: LogPosition) {
        let dropped =
            self.replies.drain(..(position.reply_count - self.dropped_reply_count) as usize);
        self.reply_bytes -= dropped.map(|reply| get_reply_size(&reply)).sum::<usize>();
        self.dropped_reply_count = position.reply_count;
        // The last chunk may be only partly consumed.
        let consumed_length = (position.input_offset - self.dropped_input_bytes)
            .saturating_sub(MAX_INPUT_CHUNK_BYTES);
        self.dropped_input_bytes += self.input.drain(..consumed_length).len();
    }

    /// Discards the replies and output after `position`. Input is retained, to be read again.
    pub(super) fn discard_after(&mut self, position: LogPosition) {
        let dropped =
            self.replies.drain((position.reply_count - self.dropped_reply_count) as usize..);
        self.reply_bytes -= dropped.map(|reply| get_reply_size(&reply)).sum::<usize>();
        self.output.truncate(position.output_offset);
        self.delivered_output_bytes = position.output_offset;
    }
}

impl Host for ReplayHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        let offset = self.position.output_offset;
        self.position.output_offset += bytes.len() as u64;
        self.log.output.write_at(offset, bytes);
        let undelivered = skip_until(self.log.delivered_output_bytes, offset, bytes);
        if !undelivered.is_empty() {
            _ = self.log.host.write(undelivered);
            self.log.delivered_output_bytes = self.position.output_offset;
        }
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        if self.log.get_input_from(self.position.input_offset).is_empty()
            && !self.log.has_input_ended
        {
            self.log.poll_input();
        }
        let unread_input = self.log.get_input_from(self.position.input_offset);
        let window = &unread_input[..unread_input.len().min(MAX_INPUT_CHUNK_BYTES)];
        match window.split_inclusive(|&byte| byte == b'\n').next() {
            Some(chunk) => {
                let start = buffer.len();
                buffer.extend_from_slice(chunk);
                self.position.input_offset += chunk.len();
                if self.log.echoes_input { self.write(&buffer[start..]) } else { Ok(()) }
            }
            None if self.log.has_input_ended => Ok(()),
            None => Err(Stop::NeedsHost),
        }
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        let index = (self.position.reply_count - self.log.dropped_reply_count) as usize;
        if index == self.log.replies.len() {
            let reply = self.log.host.request(request).unwrap_or(Reply::Failed);
            self.log.reply_bytes += get_reply_size(&reply);
            self.log.replies.push_back(reply);
        }
        self.position.reply_count += 1;
        Ok(self.log.replies[index].clone())
    }

    fn report_value_warning(&mut self, position: Vector, warning: ValueWarning) {
        if !self.log.value_warning_kinds.contains(&discriminant(&warning)) {
            self.log.value_warning_kinds.push(discriminant(&warning));
            self.log.warnings.push((position, LoggedWarning::Value(warning)));
        }
    }

    fn report_runtime_warning(&mut self, position: Vector, warning: RuntimeWarning) {
        if self.log.runtime_warning_mask & warning.get_kind_mask() == 0 {
            self.log.runtime_warning_mask |= warning.get_kind_mask();
            self.log.warnings.push((position, LoggedWarning::Runtime(warning)));
        }
    }
}

fn get_reply_size(reply: &Reply) -> usize {
    size_of::<Reply>() + reply.get_memory_usage()
}
