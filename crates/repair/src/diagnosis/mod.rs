//! Explains a run that did not terminate, or that printed the wrong output.

mod loops;
mod overwrites;
mod provenance;
mod wrong_output;

use funge_core::syntax::text::to_printable;
use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{Options, Stop};
use funge_core::{BLANK, Source, Vector, Vm};

use overwrites::Replay;
pub use wrong_output::diagnose_output;

pub struct Diagnosis {
    /// The number of steps before the failing instruction, or before the loop's first iteration.
    pub step: u64,
    pub notes: Vec<Note>,
}

/// One fact about a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub position: Vector,
    /// Contains no control character.
    pub message: String,
}

/// The start of a run's input.
#[derive(Clone, Copy)]
pub struct RecordedInput<'a> {
    pub bytes: &'a [u8],
    /// The number of bytes at the end of `bytes` that the VM has not received.
    pub unread_length: usize,
    /// The run has received more input than `bytes`.
    pub is_truncated: bool,
    /// No further input can arrive.
    pub has_ended: bool,
}

/// Discards output, and stops the run at anything that was not recorded.
struct ReplayHost<'a>(RecordedInput<'a>);

/// Explains why the run of `source` in `vm` has not terminated, by replaying its start and by
/// running it a little further without I/O. This takes the program's state out of `vm`.
pub fn diagnose_nontermination(
    source: &Source,
    vm: &mut Vm,
    input: RecordedInput<'_>,
) -> Diagnosis {
    let step_count = vm.step_count;
    // These stops leave an instruction incomplete, so the replay is continued instead.
    let is_resumable = !matches!(vm.end_reason(), Some(Stop::MemoryLimit | Stop::HostFailed));
    if !is_resumable {
        // Frees the memory that the replay needs.
        *vm = Vm::new(source, vm.options().clone());
    }
    let Replay { mut notes, vm: mut replayed, unread_length: replay_unread_length, first_steps } =
        overwrites::replay_run(source, vm.options(), step_count, input);
    let stopped = if is_resumable { vm } else { &mut replayed };
    let max_steps = 2 * loops::SAMPLE_STEPS;
    let mut resumed = Vm::new(source, Options { max_steps, ..stopped.options().clone() });
    std::mem::swap(&mut resumed.space, &mut stopped.space);
    std::mem::swap(&mut resumed.thread, &mut stopped.thread);
    std::mem::swap(&mut resumed.waiting_threads, &mut stopped.waiting_threads);
    std::mem::swap(&mut resumed.console, &mut stopped.console);
    std::mem::swap(&mut resumed.fingerprint_state, &mut stopped.fingerprint_state);
    let unread_length = if is_resumable { input.unread_length } else { replay_unread_length };
    let bytes = &input.bytes[input.bytes.len().saturating_sub(unread_length)..];
    let loop_notes = loops::describe_loop(
        source,
        &mut resumed,
        RecordedInput { bytes, is_truncated: input.is_truncated && !is_resumable, ..input },
        &notes,
    );
    let get_first_step = |note: &Note| first_steps.get(&note.position).copied();
    let step = loop_notes.iter().map(get_first_step).map(|it| it.unwrap_or(step_count)).max();
    notes.splice(0..0, loop_notes);
    Diagnosis { step: step.unwrap_or(step_count), notes }
}

impl Host for ReplayHost<'_> {
    fn write(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        if self.0.bytes.is_empty() && (self.0.is_truncated || !self.0.has_ended) {
            return Err(Stop::NeedsHost);
        }
        buffer.extend_from_slice(std::mem::take(&mut self.0.bytes));
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }
}

pub(crate) fn format_cell(value: i64) -> String {
    match to_printable(value) {
        _ if value == BLANK => "a blank".to_owned(),
        Some(character) => format!("`{character}`"),
        None => format!("the value {value}"),
    }
}
