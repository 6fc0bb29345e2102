//! Explains a run that was stopped before it terminated.

use std::cell::RefCell;
use std::io::{self, Read};
use std::rc::Rc;

use anstyle::AnsiColor;
use funge_core::vm::messages;
use funge_core::{Source, Vm};
use funge_repair::diagnosis::{self, RecordedInput};

use crate::terminal;

/// A replay stops at the end of the recording.
const MAX_RECORDED_BYTES: usize = 1 << 16;

/// The start of the program's input.
#[derive(Clone, Default)]
pub struct InputRecording(Rc<RefCell<Recording>>);

#[derive(Default)]
struct Recording {
    bytes: Vec<u8>,
    is_truncated: bool,
    has_ended: bool,
}

struct RecordingReader(Box<dyn Read>, InputRecording);

impl InputRecording {
    pub fn wrap_reader(&self, reader: Box<dyn Read>) -> Box<dyn Read> {
        Box::new(RecordingReader(reader, self.clone()))
    }
}

impl Read for RecordingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (length, mut recording) = (self.0.read(buffer)?, self.1.0.borrow_mut());
        let recorded_length = length.min(MAX_RECORDED_BYTES - recording.bytes.len());
        recording.bytes.extend_from_slice(&buffer[..recorded_length]);
        recording.is_truncated |= recorded_length < length;
        recording.has_ended = length == 0;
        Ok(length)
    }
}

pub fn print_diagnosis(name: &str, source: &Source, vm: &mut Vm, input: &InputRecording) {
    let Recording { ref bytes, is_truncated, has_ended } = *input.0.borrow();
    let input = RecordedInput { bytes, unread_length: 0, is_truncated, has_ended };
    for note in diagnosis::diagnose_nontermination(source, vm, input).notes {
        let location = messages::format_location(name, source, note.position);
        terminal::print_message("note", AnsiColor::Cyan, format!("{location}: {}", note.message));
    }
}
