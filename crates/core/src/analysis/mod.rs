//! Computes the reachable cells and their stack values, including for self-modifying programs.
//!
//! `exact` runs the program while it is deterministic; `flow` continues by abstract interpretation;
//! `witness` searches for concrete runs that confirm the alarms of `flow`. Where other interpreters
//! may take other paths (`differences`), the first two phases are repeated with those paths too.
//! `assumed` repeats the analysis under assumptions, and its result is not a proof.

mod assumed;
mod budgets;
mod cell_flags;
mod choice_enumerator;
mod differences;
mod events;
mod exact;
mod facts;
mod flow;
mod graph;
mod handlers;
mod observations;
mod phases;
pub mod program;
mod recorder;
mod reuse;
mod values;
mod witness;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub use assumed::{AssumedAnalysis, Assumption, AssumptionKind, analyze_assuming};
pub use budgets::MAX_ANALYSED_CELLS;
pub use facts::{
    Access, AccessKind, Event, EventKind, FileAccess, FileAction, LossCause, PrecisionLoss,
    ValueWidth, Witness,
};
pub use graph::{DepthRange, Graph, Node, NodeId, NodeSet, STACK_TOP_SIZE, StackTop};
pub use values::ValueSet;

use crate::syntax::source::Row;
use crate::vm::Stop;
use crate::{Region, Source, Vector};
use observations::Observations;
use phases::AnalysisTask;

/// Parameters of [`analyze`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Records the top of the stack at each node. This takes longer and changes no other result.
    pub stack_values: bool,
    /// Ends the exact run after this many steps, whether or not the program would terminate.
    pub exact_steps: Option<u64>,
    /// Setting this flag stops the analysis as if its budget were exhausted.
    pub cancel: Option<Arc<AtomicBool>>,
}

impl Options {
    /// Whether the `cancel` flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(|cancel| cancel.load(Ordering::Relaxed))
    }
}

/// How the program uses a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellClass {
    /// May be executed.
    Code,
    /// Only traversed in string mode.
    String,
    /// No known path executes it, and a known instruction reads or writes it.
    Data,
    /// Proved never to be executed or read.
    Dead,
    /// No known path reaches it, but a precision loss covers it.
    Unproved,
    /// A blank that is not code, string or data, or a cell that is not loaded.
    Blank,
}

impl CellClass {
    /// The character that represents the class in a cell map.
    pub const fn to_char(self) -> char {
        match self {
            Self::Code => 'x',
            Self::String => 's',
            Self::Data => 'd',
            Self::Dead => '.',
            Self::Unproved => '?',
            Self::Blank => ' ',
        }
    }
}

/// The result of [`analyze`]: the control-flow graph, cell classes, accesses and events.
#[derive(Clone, Debug)]
pub struct Analysis {
    source: Source,
    stop_reason: Option<Stop>,
    graph: Graph,
    cell_flags: cell_flags::CellFlags,
    accesses: Vec<Access>,
    events: Vec<Event>,
    losses: Vec<PrecisionLoss>,
    assumptions: Vec<Assumption>,
    /// Covers every cell if there are assumptions, so that no query mistakes them for a proof.
    assumed_loss: Option<PrecisionLoss>,
    file_accesses: Vec<FileAccess>,
    /// The analysis that includes the paths of other interpreters, if those may differ.
    other_interpreters: Option<Box<Self>>,
    is_concurrent: bool,
    observes_layout: bool,
    solver_work: u64,
    cancel: Option<Arc<AtomicBool>>,
    /// Built lazily.
    model: OnceLock<program::Model>,
}

/// Analyses `source`. It is deterministic, cannot fail, and makes no host calls.
pub fn analyze(source: Source, options: &Options) -> Analysis {
    analyze_under(source, options, &[])
}

fn analyze_under(source: Source, options: &Options, assumptions: &[Assumption]) -> Analysis {
    if is_too_large(&source) {
        let origin = Region::from_cell(Vector::ZERO);
        let mut observations = Observations::new(origin, origin);
        observations.add_loss(Vector::ZERO, LossCause::TooLarge, Region::UNBOUNDED);
        return Analysis::new(source, options, observations, Vec::new(), None);
    }
    let task = AnalysisTask {
        source: &source,
        options,
        divergence_cells: None,
        max_work: u64::MAX,
        assumptions,
    };
    let run = task.run();
    let other_interpreters = observe_other_interpreters(&run.observations, &task)
        .map(|observations| Analysis::new(source.clone(), options, observations, Vec::new(), None));
    let mut analysis =
        Analysis::new(source, options, run.observations, run.events.events, run.stop_reason);
    if let Some(other_interpreters) = other_interpreters {
        let is_new = |loss: &&PrecisionLoss| {
            analysis.losses.iter().all(|it| !it.scope.contains_region(&loss.scope))
        };
        let new_losses = other_interpreters.losses.iter().filter(is_new);
        let new_losses: Vec<PrecisionLoss> = new_losses
            .map(|&loss| PrecisionLoss { is_other_interpreter_only: true, ..loss })
            .collect();
        analysis.losses.extend(new_losses);
        analysis.other_interpreters = Some(Box::new(other_interpreters));
    }
    analysis
}

/// Analyses `source` with an exact run that continues until the program ends or needs the host.
/// Returns `None` unless that takes more steps than [`analyze`] allows and at most `max_steps`. It
/// proves facts that depend on concrete values, such as that a sieve stays inside its array.
pub fn analyze_long_run(source: &Source, options: &Options, max_steps: u64) -> Option<Analysis> {
    let step_count = exact::find_stop_step(source, options, max_steps)?;
    let options = Options { exact_steps: Some(step_count + 1), ..options.clone() };
    (step_count > budgets::MAX_EXACT_STEPS).then(|| analyze(source.clone(), &options))
}

/// A cheaper analysis for comparing variants of a small text. The solver stops after `max_work` and
/// other interpreters' paths are omitted, so the result must not be used to prove an edit.
pub fn analyze_bounded(source: Source, options: &Options, max_work: u64) -> Analysis {
    let run = AnalysisTask {
        source: &source,
        options,
        divergence_cells: None,
        max_work,
        assumptions: &[],
    }
    .run();
    Analysis::new(source, options, run.observations, run.events.events, run.stop_reason)
}

/// Returns `None` if other interpreters take the same paths, or if nothing can be proved anyway.
fn observe_other_interpreters(
    funge_observations: &Observations,
    funge_task: &AnalysisTask<'_>,
) -> Option<Observations> {
    let source = funge_task.source;
    if !source.dialect().language.is_98()
        || funge_observations.has_unknown_paths()
            && funge_observations.missing_fingerprints.is_empty()
    {
        return None;
    }
    let divergences = differences::find_supported_divergences(funge_observations, source);
    let task = AnalysisTask { divergence_cells: Some(&divergences), ..*funge_task };
    let other_observations = (!divergences.is_empty()).then(|| task.run().observations);
    let graph = &other_observations.as_ref().unwrap_or(funge_observations).graph;
    let Some((position, cause)) = differences::find_unsupported_divergence(graph, source) else {
        return other_observations;
    };
    let mut other_observations = other_observations.unwrap_or_else(|| funge_observations.clone());
    other_observations.add_loss(position, cause, Region::UNBOUNDED);
    Some(other_observations)
}

fn is_too_large(source: &Source) -> bool {
    let count_cells = |row: Row<'_>| row.bytes.iter().filter(|&&byte| byte != b' ').count();
    source.bytes().len() > MAX_ANALYSED_CELLS
        && source.loaded_rows().map(count_cells).sum::<usize>() > MAX_ANALYSED_CELLS
}

impl Analysis {
    fn new(
        source: Source,
        options: &Options,
        observations: Observations,
        mut events: Vec<Event>,
        stop_reason: Option<Stop>,
    ) -> Self {
        let Observations {
            mut graph,
            cell_flags: marks,
            accesses,
            losses,
            file_accesses: files,
            is_concurrent,
            observes_layout: sees_layout,
            solver_work: work,
            ..
        } = observations;
        graph.stacks.flush();
        for event in &mut events {
            event.is_unconditional = event.kind.category().is_fault_only_if_unconditional()
                && !graph[event.node].may_succeed;
        }
        Self {
            source,
            stop_reason,
            graph,
            cell_flags: marks,
            accesses,
            events,
            losses,
            assumptions: Vec::new(),
            assumed_loss: None,
            file_accesses: files,
            other_interpreters: None,
            is_concurrent,
            observes_layout: sees_layout,
            solver_work: work,
            cancel: options.cancel.clone(),
            model: OnceLock::new(),
        }
    }

    /// The analysis whose graph also has the paths that only other interpreters take: after loading
    /// a fingerprint that funge lacks, into the handler of a failed load, and after any result of
    /// `y`. An edit of the program must be proved on this analysis. It has no events.
    pub fn for_all_interpreters(&self) -> &Self {
        self.other_interpreters.as_deref().unwrap_or(self)
    }

    /// The work that the solver performed, in units of about one step.
    pub fn solver_work(&self) -> u64 {
        self.solver_work
    }

    /// The files that the program may load, save or open.
    pub fn file_accesses(&self) -> &[FileAccess] {
        &self.file_accesses
    }

    /// The program that was analysed.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The default options with this analysis's `cancel` flag, for a dependent analysis.
    pub fn derive_options(&self) -> Options {
        Options { cancel: self.cancel.clone(), ..Options::default() }
    }

    /// Whether the program is deterministic and the exact run reached its end.
    pub fn is_exact(&self) -> bool {
        self.stop_reason.is_some()
    }

    /// How the exact run ended, if it did: [`Stop::Exited`] or [`Stop::NoInstruction`].
    pub fn stop_reason(&self) -> Option<Stop> {
        self.stop_reason
    }

    /// The control-flow graph of the runs under funge.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The data accesses: at most one read and one write per node.
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }

    /// The events, in the order observed.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Every precision loss, including those that apply only to other interpreters.
    pub fn precision_losses(&self) -> &[PrecisionLoss] {
        &self.losses
    }

    /// Whether the graph contains every step of every run under funge. If not, a missing node or
    /// edge proves nothing, and the values and depths are valid only for the runs followed.
    pub fn is_graph_complete(&self) -> bool {
        !self.losses.iter().any(|loss| loss.cause.hides_paths() && !loss.is_other_interpreter_only)
    }

    /// Whether a second thread may start.
    pub fn is_concurrent(&self) -> bool {
        self.is_concurrent
    }

    /// Whether `y` may execute, which exposes the IP's position and the program's bounds.
    pub fn observes_layout(&self) -> bool {
        self.observes_layout
    }

    /// Classifies the cell at `position`, over the paths of all interpreters.
    pub fn classify_cell(&self, position: Vector) -> CellClass {
        self.classify_byte(position, self.source.get_byte(position).unwrap_or(b' '))
    }

    /// The class of each byte of `row`; faster than a query per cell.
    pub fn classify_row(&self, row: Row<'_>) -> impl Iterator<Item = CellClass> {
        row.cells().map(|(position, byte)| self.classify_byte(position, byte))
    }

    /// The first precision loss that covers `position`, which explains [`CellClass::Unproved`].
    pub fn find_precision_loss(&self, position: Vector) -> Option<&PrecisionLoss> {
        self.losses.iter().find(|loss| loss.scope.contains(position)).or(self.assumed_loss.as_ref())
    }

    /// Whether a known instruction may read `position` as data, regardless of its class.
    pub fn may_be_read(&self, position: Vector) -> bool {
        self.get_cell_flags(position) & cell_flags::READ != 0
    }

    /// Whether a known instruction may write `position`, regardless of its class.
    pub fn may_be_written(&self, position: Vector) -> bool {
        self.get_cell_flags(position) & cell_flags::WRITTEN != 0
    }

    /// Whether `position` may be traversed in string mode, regardless of its class.
    pub fn may_be_in_string(&self, position: Vector) -> bool {
        self.get_cell_flags(position) & cell_flags::IN_STRING != 0
    }

    #[inline]
    fn get_cell_flags(&self, position: Vector) -> u8 {
        let other_interpreters =
            self.other_interpreters.as_ref().map_or(0, |it| it.cell_flags.get(position));
        self.cell_flags.get(position) | other_interpreters
    }

    fn classify_byte(&self, position: Vector, byte: u8) -> CellClass {
        match self.get_cell_flags(position) {
            _ if !self.source.is_loaded(position) => CellClass::Blank,
            flags if flags & cell_flags::EXECUTED != 0 => CellClass::Code,
            flags if flags & cell_flags::IN_STRING != 0 => CellClass::String,
            flags if flags & cell_flags::DATA != 0 => CellClass::Data,
            _ if byte == b' ' => CellClass::Blank,
            _ if self.find_precision_loss(position).is_some() => CellClass::Unproved,
            _ => CellClass::Dead,
        }
    }
}
