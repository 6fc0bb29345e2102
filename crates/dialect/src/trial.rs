//! One bounded run of a text in one dialect, and the features that it uses.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use funge_core::syntax::dialect::{CellType, Playfield};
use funge_core::syntax::instruction::Op;
use funge_core::syntax::{Evidence, EvidenceKind, prose};
use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::step::{Cursor, Mode};
use funge_core::vm::{Observer, Options, RuntimeWarning, Stop, ValueWarning};
use funge_core::{BLANK, Language, Source, Vector, Vm};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Enough for the array of a 2000x2000 text, which may take half of the limit.
const MAX_MEMORY_BYTES: usize = 96 << 20;
/// Comment cells consume no steps, so they have a separate budget.
const MAX_COMMENT_CELLS: u64 = 2_000_000;
const SLICE_STEPS: u64 = 10_000;

/// The parameters that determine a run, apart from the text and its dialect.
#[derive(Clone, Copy)]
pub(crate) struct Scenario<'a> {
    pub(crate) input: &'a [u8],
    pub(crate) seed: u64,
    /// The input is generated, not from a test. The run stops at its end, which few programs
    /// handle.
    pub(crate) is_synthetic: bool,
}

pub(crate) struct Trial {
    pub(crate) output: Vec<u8>,
    pub(crate) stop: Stop,
    pub(crate) usage: FeatureUsage,
}

/// A stored value that strict Befunge-93 would truncate or discard, and that the run read back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ReadBack {
    pub(crate) evidence: Evidence,
    /// The store preceded all synthetic input and random choices.
    pub(crate) is_deterministic: bool,
}

#[derive(Default)]
pub(crate) struct FeatureUsage {
    /// A hash of the sequence of executed positions.
    pub(crate) path_hash: u64,
    pub(crate) has_read_input: bool,
    pub(crate) has_random_choice: bool,
    pub(crate) has_wrapped: bool,
    /// A string had adjacent spaces, which Funge-98 collapses into one.
    pub(crate) has_repeated_spaces: bool,
    /// A `g` or `p` accessed a cell outside the playfield of the trial's dialect.
    pub(crate) has_out_of_bounds_access: bool,
    /// The first text outside 80x25 that was executed or accessed.
    pub(crate) text_outside: Option<Evidence>,
    /// The first value from 128 to 255 that was read back.
    pub(crate) unsigned_byte: Option<ReadBack>,
    /// For each `p`, the first value outside -128 to 255 that was read back.
    pub(crate) wide_values: Vec<ReadBack>,
    /// For each `p`, the first value stored outside 80x25 that was read back.
    pub(crate) outside_values: Vec<ReadBack>,
    /// The executed cells that hold an instruction of Funge-98 only, in order of first execution.
    pub(crate) funge_98_cells: Vec<Vector>,
    /// The `;` cells that opened or closed a comment.
    pub(crate) comment_markers: BTreeSet<Vector>,
    /// The executed cells that are not instructions in the trial's dialect.
    pub(crate) invalid_cells: BTreeSet<Vector>,
    /// The cells that were read by `g` or in a string.
    pub(crate) data_cells: FxHashSet<Vector>,
}

/// Runs `source` for at most `max_steps`, with no permissions.
pub(crate) fn run_trial(source: &Source, scenario: Scenario<'_>, max_steps: u64) -> Trial {
    let (mut vm, mut host) = start_run(source, scenario, max_steps);
    let mut recorder = UsageRecorder {
        source,
        is_input_synthetic: scenario.is_synthetic,
        usage: FeatureUsage::default(),
        previous_step: None,
        position: Vector::ZERO,
        lossy_stores: FxHashMap::default(),
        reported_writers: FxHashSet::default(),
        visited_98_cells: FxHashSet::default(),
        comment_cell_count: 0,
        is_finished: false,
    };
    let stop = vm.run_short(u64::MAX, &mut host, &mut recorder);
    host.output.append(&mut vm.console.output);
    Trial { output: host.output, stop, usage: recorder.usage }
}

/// Runs `source` without an observer, which is several times faster than a trial. Returns an upper
/// bound on the step of the first anomaly, if there is one within `max_steps`.
pub(crate) fn find_anomaly_step(
    source: &Source,
    scenario: Scenario<'_>,
    max_steps: u64,
) -> Option<u64> {
    let (mut vm, mut host) = start_run(source, scenario, max_steps);
    while vm.run_unobserved(SLICE_STEPS, &mut host) == Stop::Paused && !host.has_anomaly {}
    host.has_anomaly.then_some(vm.step_count)
}

/// Whether `warning`, in a run as `93`, indicates that the dialect may be wrong.
pub fn is_anomalous_runtime_warning(warning: RuntimeWarning) -> bool {
    match warning {
        RuntimeWarning::UnknownInstruction { cell } => is_funge_98_only(cell),
        _ => matches!(
            warning,
            RuntimeWarning::OutOfBoundsRead { .. } | RuntimeWarning::OutOfBoundsWrite { .. }
        ),
    }
}

/// Whether `warning` about a stored value, in a run as `93`, indicates a possibly wrong dialect.
pub fn is_anomalous_value_warning(warning: ValueWarning) -> bool {
    matches!(warning, ValueWarning::TruncatedValue { .. } | ValueWarning::SignChanged { .. })
}

fn start_run<'a>(source: &Source, scenario: Scenario<'a>, max_steps: u64) -> (Vm, TrialHost<'a>) {
    let options = Options {
        seed: scenario.seed,
        max_steps,
        max_memory: MAX_MEMORY_BYTES,
        ..Options::default()
    };
    (Vm::new(source, options), TrialHost { scenario, output: Vec::new(), has_anomaly: false })
}

impl Trial {
    pub(crate) fn has_exited(&self) -> bool {
        matches!(self.stop, Stop::Exited(_))
    }
}

/// Whether `cell` is an instruction in Funge-98 and not in Befunge-93.
pub(crate) fn is_funge_98_only(cell: i64) -> bool {
    let is_unknown = |language| Op::decode(cell, language) == Op::Unknown;
    is_unknown(Language::Befunge93) && !is_unknown(Language::Befunge98)
}

pub(crate) fn is_outside_standard_playfield(cell: Vector) -> bool {
    let Playfield { width, height } = Playfield::STANDARD;
    cell.x as u64 >= width.into() || cell.y as u64 >= height.into()
}

struct TrialHost<'a> {
    scenario: Scenario<'a>,
    output: Vec<u8>,
    has_anomaly: bool,
}

impl Host for TrialHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.extend(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        let input = std::mem::take(&mut self.scenario.input);
        buffer.extend(input);
        if input.is_empty() && self.scenario.is_synthetic { Err(Stop::NeedsHost) } else { Ok(()) }
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }

    fn report_runtime_warning(&mut self, _position: Vector, warning: RuntimeWarning) {
        self.has_anomaly |= is_anomalous_runtime_warning(warning);
    }

    fn report_value_warning(&mut self, _position: Vector, warning: ValueWarning) {
        self.has_anomaly |= is_anomalous_value_warning(warning);
    }
}

struct LossyStore {
    writer: Vector,
    value: i64,
    is_deterministic: bool,
}

struct UsageRecorder<'a> {
    source: &'a Source,
    is_input_synthetic: bool,
    usage: FeatureUsage,
    /// The cursor and the cell of the previous step.
    previous_step: Option<(Cursor, i64)>,
    position: Vector,
    /// The stores that strict Befunge-93 would truncate or discard, by target position.
    lossy_stores: FxHashMap<Vector, LossyStore>,
    reported_writers: FxHashSet<(Vector, bool)>,
    visited_98_cells: FxHashSet<Vector>,
    comment_cell_count: u64,
    is_finished: bool,
}

impl UsageRecorder<'_> {
    /// Whether `cell` is the byte of the text at `position`, rather than a stored value.
    fn is_source_value(&self, position: Vector, cell: i64) -> bool {
        let cell_type = self.source.dialect().cell;
        self.source.get_byte(position).is_some_and(|byte| cell_type.wrap(byte.into()) == cell)
    }

    fn record_text_outside(&mut self, position: Vector, kind: EvidenceKind, may_be_word: bool) {
        let bytes = self.source.bytes();
        let is_code = |offset: usize| {
            bytes[offset].is_ascii_graphic() && (may_be_word || !prose::is_in_prose(bytes, offset))
        };
        if self.usage.text_outside.is_none()
            && self.source.get_offset(position).is_some_and(is_code)
        {
            self.usage.text_outside = Some(Evidence { position, kind });
        }
    }

    fn record_read_back(&mut self, target: Vector) {
        let Some(&LossyStore { writer, value, is_deterministic }) = self.lossy_stores.get(&target)
        else {
            return;
        };
        let create_read_back =
            |kind| ReadBack { evidence: Evidence { position: writer, kind }, is_deterministic };
        if is_outside_standard_playfield(target) && self.reported_writers.insert((writer, true)) {
            let kind = EvidenceKind::StoreOutsidePlayfield { target };
            self.usage.outside_values.push(create_read_back(kind));
        }
        let read_back = create_read_back(EvidenceKind::WideValue { value, reader: self.position });
        match value {
            -128..128 => {}
            128..256 => _ = self.usage.unsigned_byte.get_or_insert(read_back),
            _ if self.reported_writers.insert((writer, false)) => {
                self.usage.wide_values.push(read_back);
            }
            _ => {}
        }
    }
}

impl Observer for UsageRecorder<'_> {
    #[inline]
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let cursor = vm.thread.cursor;
        let Cursor { position, delta, mode } = cursor;
        self.position = position;
        self.usage.path_hash =
            FxBuildHasher.hash_one((self.usage.path_hash, position.x, position.y));
        if let Some((previous, previous_cell)) = self.previous_step.replace((cursor, cell)) {
            let displacement = position - previous.position;
            let dot_product = displacement
                .x
                .wrapping_mul(delta.x)
                .wrapping_add(displacement.y.wrapping_mul(delta.y));
            self.usage.has_wrapped |= dot_product <= 0;
            self.usage.has_repeated_spaces |= cell == BLANK && previous_cell == BLANK;
        }
        if is_outside_standard_playfield(position) {
            self.record_text_outside(
                position,
                EvidenceKind::CodeOutsidePlayfield,
                mode != Mode::Code,
            );
        }
        if mode != Mode::Code {
            self.usage.data_cells.insert(position);
            return true;
        }
        match Op::decode(cell, Language::Befunge93) {
            Op::Random => self.usage.has_random_choice = true,
            Op::InputNumber | Op::InputCharacter => self.usage.has_read_input = true,
            Op::Unknown
                if self.visited_98_cells.insert(position)
                    && is_funge_98_only(cell)
                    && self.is_source_value(position, cell) =>
            {
                self.usage.funge_98_cells.push(position);
            }
            _ => {}
        }
        !self.is_finished
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        if self.is_source_value(position, b';'.into()) {
            self.usage.comment_markers.insert(position);
        }
    }

    fn on_comment_cell(&mut self) {
        self.comment_cell_count += 1;
        self.is_finished |= self.comment_cell_count > MAX_COMMENT_CELLS;
    }

    fn on_read(&mut self, position: Vector, _value: i64) {
        self.usage.data_cells.insert(position);
        self.record_read_back(position);
        if is_outside_standard_playfield(position) {
            self.record_text_outside(position, EvidenceKind::DataOutsidePlayfield, false);
        }
    }

    fn on_write(&mut self, position: Vector, _old: i64, _stored: i64, value: i64) {
        let is_outside = is_outside_standard_playfield(position);
        if is_outside || CellType::I8.wrap(value) != value {
            let has_synthetic_input = self.is_input_synthetic && self.usage.has_read_input;
            let is_deterministic = !has_synthetic_input && !self.usage.has_random_choice;
            let store = LossyStore { writer: self.position, value, is_deterministic };
            self.lossy_stores.insert(position, store);
        } else {
            self.lossy_stores.remove(&position);
        }
        if is_outside {
            self.record_text_outside(position, EvidenceKind::DataOutsidePlayfield, false);
        }
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        let is_invalid = match warning {
            RuntimeWarning::OutOfBoundsRead { .. } | RuntimeWarning::OutOfBoundsWrite { .. } => {
                self.usage.has_out_of_bounds_access = true;
                false
            }
            RuntimeWarning::UnknownInstruction { cell } => {
                self.is_source_value(self.position, cell)
            }
            RuntimeWarning::UnloadedInstruction { .. } => true,
            // The path after these warnings depends on the interpreter and its permissions.
            RuntimeWarning::UnknownFingerprint { id } => {
                self.is_finished = true;
                !u32::try_from(id).is_ok_and(|id| id.to_be_bytes().iter().all(u8::is_ascii_graphic))
            }
            RuntimeWarning::PermissionDenied(_) => {
                self.is_finished = true;
                false
            }
        };
        if is_invalid {
            self.usage.invalid_cells.insert(self.position);
        }
    }
}
