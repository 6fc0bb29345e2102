//! Queries of the program's state at the current step.

use funge_core::analysis::{Analysis, analyze};
use funge_core::vm::{Thread, messages};
use funge_core::{BLANK, Vector};

use super::log::LoggedWarning;
use super::{Engine, StepRecord};
use crate::symbols::SymbolTable;

/// The analysis only provides names and colours, so it is skipped for sources larger than this.
const MAX_ANALYSED_BYTES: usize = 4 << 20;

/// One level of a thread's call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The instruction pointer's position in the innermost frame, and the call site in the others.
    pub position: Vector,
    /// The first cell of the subroutine that this frame runs, if it is known to be in one.
    pub subroutine: Option<Vector>,
}

impl Engine {
    pub fn is_within_analysis_limit(&self) -> bool {
        self.source.bytes().len() <= MAX_ANALYSED_BYTES
    }

    /// Analyses the program on the first call, unless [`Self::init_symbols`] was called before.
    pub fn symbols(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| match self.is_within_analysis_limit() {
            true => SymbolTable::from_analysis(
                &analyze(self.source.clone(), &Default::default()),
                &self.annotations,
            ),
            false => SymbolTable::default(),
        })
    }

    /// Initialises the symbol table from a front end's existing `analysis`.
    pub fn init_symbols(&self, analysis: &Analysis) {
        self.symbols.get_or_init(|| SymbolTable::from_analysis(analysis, &self.annotations));
    }

    /// The warnings that `funge run` would have reported so far. Reverse execution removes none.
    pub fn iter_warnings(&self) -> impl Iterator<Item = (Vector, String)> {
        let logged_warnings =
            self.log.warnings.iter().filter_map(|&(position, warning)| match warning {
                LoggedWarning::Runtime(it) => {
                    Some((position, messages::describe_runtime_warning(&self.source, it)?))
                }
                LoggedWarning::Value(it) => {
                    Some((position, messages::describe_value_warning(&self.source, it)))
                }
            });
        let inference = messages::describe_inference(&self.source);
        inference.into_iter().chain(self.unloaded_text_warning.clone()).chain(logged_warnings)
    }

    /// The number of subroutine calls that a thread has made and not returned from.
    pub fn get_call_depth(&self, thread: u64) -> usize {
        self.state.observations.calls.get_depth(thread)
    }

    /// Innermost first. The outer frames of a very deep call stack are omitted.
    pub fn iter_frames(&self, thread: &Thread) -> impl Iterator<Item = Frame> {
        let iter_calls = || self.state.observations.calls.iter_innermost_first(thread.id);
        let positions =
            [self.get_position(thread)].into_iter().chain(iter_calls().map(|it| it.site));
        let subroutines = iter_calls().map(|call| Some(call.entry)).chain([None]);
        positions.zip(subroutines).map(|(position, subroutine)| Frame { position, subroutine })
    }

    /// The number of steps executed at `position`, if [`Self::set_step_counting`] is enabled.
    pub fn get_step_count_at(&self, position: Vector) -> Option<u64> {
        let counts = &self.state.observations.step_counts;
        counts.is_counting().then(|| counts.get(position))
    }

    pub fn get_max_cell_step_count(&self) -> u64 {
        self.state.observations.step_counts.get_max_count()
    }

    /// The last few steps, newest first.
    pub fn iter_recent_steps(&self) -> impl Iterator<Item = StepRecord> {
        self.state.observations.recent_steps.iter_newest_first()
    }

    /// The size of the checkpoints and the replay log, in bytes.
    pub fn get_history_memory_usage(&self) -> usize {
        self.history.get_memory_usage() + self.log.get_memory_usage(self.state.log_position)
    }

    /// The position of the next instruction of `thread`, or of its last if the program has ended.
    pub fn get_position(&self, thread: &Thread) -> Vector {
        self.state.get_position(thread)
    }

    /// The value at `position` when the program was loaded.
    pub fn get_original_cell(&self, position: Vector) -> i64 {
        let byte = self.source.get_byte(position).filter(|_| self.source.is_loaded(position));
        byte.map_or(BLANK, |byte| self.source.dialect().cell.wrap(byte.into()))
    }

    /// The cells that differ from the source, with their values. Those inside the source text come
    /// first.
    pub fn iter_changed_cells(&self) -> impl Iterator<Item = (Vector, i64)> {
        let space = &self.vm().space;
        self.state.observations.written_region.into_iter().flat_map(move |written_region| {
            let cell_type = self.source.dialect().cell;
            let source_cells = self.source.rows_in(written_region).flat_map(|row| row.cells());
            let changed_source_cells = source_cells.filter_map(move |(position, byte)| {
                let value = space.get(position)?;
                (value != cell_type.wrap(byte.into())).then_some((position, value))
            });
            changed_source_cells.chain(space.iter_occupied().filter(move |&(position, _)| {
                written_region.contains(position) && self.source.get_offset(position).is_none()
            }))
        })
    }
}
