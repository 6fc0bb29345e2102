//! The analysis results and lazily computed facts that all rules share.

use std::cell::OnceCell;
use std::ops::Range;

use funge_core::analysis::program::{DecodedInstruction, Edge, Program};
use funge_core::analysis::{
    self, Analysis, CellClass, Event, EventKind, Graph, LossCause, NodeId, Witness,
};
use funge_core::syntax::directives::{self, Directive};
use funge_core::syntax::instruction::Kind;
use funge_core::syntax::source::Row;
use funge_core::vm::RuntimeWarning;
use funge_core::{Dialect, Language, Region, Source, Vector};
use rustc_hash::FxHashSet;

use crate::diagnostic::Span;
use crate::fault_localization::{self, AnomalySet, LocalizedFault};
use crate::prose;
use crate::test_runs::{NO_TESTS, TestResults};
use crate::trace::{StepStatistics, Trace};
use crate::variables::Variables;

/// The maximum number of bytes of an input or an output that a diagnostic quotes.
const MAX_QUOTED_BYTES: usize = 24;
/// The concrete step budget of a reanalysis, which takes a fraction of a millisecond.
const REANALYSIS_EXACT_STEPS: u64 = 20_000;
/// The step budget of a prefix analysis. Most programs finish initialization within it.
const PREFIX_STEPS: u64 = 1_000;

pub(crate) struct Context<'a> {
    pub(crate) analysis: &'a Analysis,
    pub(crate) source: &'a Source,
    pub(crate) graph: &'a Graph,
    pub(crate) language: Language,
    pub(crate) directives: Vec<Directive>,
    pub(crate) tests: &'a TestResults<'a>,
    /// The events that only the runs of `tests` witness.
    test_events: &'a [Event],
    /// The cells that `find_events_by_cell` and `find_nodes_by_cell` skip.
    omitted_cells: Vec<Region>,
    events: OnceCell<Vec<&'a Event>>,
    trace: OnceCell<Trace>,
    anomalies: OnceCell<Option<AnomalySet>>,
    localized_fault: OnceCell<Option<LocalizedFault>>,
    variables: OnceCell<Variables>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(analysis: &'a Analysis) -> Self {
        Self {
            analysis,
            source: analysis.source(),
            graph: analysis.graph(),
            language: analysis.source().dialect().language,
            directives: directives::parse_all(analysis.source().bytes()),
            tests: &NO_TESTS,
            test_events: &[],
            omitted_cells: Vec::new(),
            events: OnceCell::new(),
            trace: OnceCell::new(),
            anomalies: OnceCell::new(),
            localized_fault: OnceCell::new(),
            variables: OnceCell::new(),
        }
    }

    pub(crate) fn with_tests(self, tests: &'a TestResults<'a>, test_events: &'a [Event]) -> Self {
        Self { tests, test_events, ..self }
    }

    pub(crate) fn without_cells(&self, omitted_cells: Vec<Region>) -> Self {
        Self { omitted_cells, ..Self::new(self.analysis).with_tests(self.tests, self.test_events) }
    }

    fn is_omitted(&self, id: NodeId) -> bool {
        self.omitted_cells.iter().any(|cells| cells.contains(self.graph[id].position))
    }

    pub(crate) fn program(&self) -> Program<'a> {
        self.analysis.program()
    }

    /// Whether node `id` is reachable without an unhandled failure.
    pub(crate) fn is_normally_reachable(&self, id: NodeId) -> bool {
        !self.language.is_98() || self.program().is_normally_reachable(id)
    }

    /// The edges that are reachable without an unhandled failure.
    pub(crate) fn iter_edges(&self) -> impl Iterator<Item = &'a Edge> {
        self.graph
            .nodes()
            .filter(|&(id, _)| self.is_normally_reachable(id))
            .flat_map(|(id, _)| self.iter_edges_from(id))
    }

    /// The outgoing edges of node `id`, except reflections from an unhandled failure.
    pub(crate) fn iter_edges_from(&self, id: NodeId) -> impl Iterator<Item = &'a Edge> + use<'a> {
        let program = self.program();
        program.edges_from(id).iter().filter(move |edge| !program.is_unhandled_reflection(edge))
    }

    /// The node from which node `id` was first reached.
    pub(crate) fn find_first_predecessor(&self, id: NodeId) -> Option<NodeId> {
        self.graph.predecessors(id).next().filter(|&predecessor| predecessor < id)
    }

    /// Whether the graph contains every path, except those after an unhandled failure.
    pub(crate) fn has_all_normal_paths(&self) -> bool {
        let mut losses =
            self.analysis.precision_losses().iter().filter(|loss| !loss.is_other_interpreter_only);
        losses.all(|loss| !loss.cause.hides_paths() || loss.cause == LossCause::UnhandledFailure)
    }

    /// Whether the IP may execute `cell`, as code or in string mode.
    pub(crate) fn may_be_executed(&self, cell: Vector) -> bool {
        matches!(self.analysis.classify_cell(cell), CellClass::Code | CellClass::String)
    }

    /// Whether a concrete run is known to reach the cell of node `id`.
    pub(crate) fn is_definitely_reached(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        node.is_witnessed || self.get_trace().executed_cells.contains(&node.position)
    }

    /// The trace's steps, or none if the analysis proves that no significant underflow occurs. An
    /// underflow at the `:` that ends a print loop is not significant.
    pub(crate) fn get_underflow_candidates(&self) -> &[StepStatistics] {
        let program = self.program();
        let may_underflow = self.graph.nodes().any(|(id, node)| {
            let pop_count = program.operands(id).len() as u32;
            let is_shuffle = matches!(program.step(id).instruction, DecodedInstruction::Core(it) if it.kind == Kind::Stack);
            node.depth.min < pop_count && (!is_shuffle || node.depth.max <= pop_count) && self.is_normally_reachable(id)
        });
        if may_underflow { &self.get_trace().steps } else { &[] }
    }

    pub(crate) fn get_variables(&self) -> &Variables {
        self.variables.get_or_init(|| Variables::from_context(self))
    }

    pub(crate) fn get_trace(&self) -> &Trace {
        self.trace.get_or_init(|| Trace::from_source(self.source))
    }

    /// `None` if the program is too large for fault localization.
    pub(crate) fn get_anomalies(&self) -> Option<&AnomalySet> {
        self.anomalies
            .get_or_init(|| {
                fault_localization::is_searchable(self.source)
                    .then(|| AnomalySet::from_context(self))
            })
            .as_ref()
    }

    /// The cell whose repair removes most of the program's anomalies, if there is one.
    pub(crate) fn get_localized_fault(&self) -> Option<&LocalizedFault> {
        self.localized_fault.get_or_init(|| fault_localization::localize_fault(self)).as_ref()
    }

    /// Analyses the same text in `dialect`. This costs almost as much as the first analysis, so
    /// call it only after a cheaper check.
    pub(crate) fn reanalyze(&self, dialect: impl Into<Dialect>) -> Analysis {
        self.analyze_bounded_as(dialect, REANALYSIS_EXACT_STEPS, u64::MAX)
    }

    /// Analyses the deterministic prefix of a run in `dialect`, up to `PREFIX_STEPS`.
    pub(crate) fn analyze_prefix(&self, dialect: impl Into<Dialect>) -> Analysis {
        self.analyze_bounded_as(dialect, PREFIX_STEPS, 0)
    }

    fn analyze_bounded_as(
        &self,
        dialect: impl Into<Dialect>,
        max_steps: u64,
        max_work: u64,
    ) -> Analysis {
        let options = self.analysis.derive_options();
        let options = analysis::Options { exact_steps: Some(max_steps), ..options };
        analysis::analyze_bounded(
            Source::new(self.source.text().clone(), dialect),
            &options,
            max_work,
        )
    }

    /// The events on normally reachable paths. This excludes those of an IP that runs backwards
    /// after reflecting from an unhandled failure.
    pub(crate) fn iter_events(&self) -> impl Iterator<Item = &'a Event> {
        let events = self.events.get_or_init(|| {
            let mut events = Vec::new();
            for event in self.analysis.events().iter().chain(self.test_events) {
                if self.is_normally_reachable(event.node) {
                    events.push(event);
                    if is_failure(event)
                        && self.iter_edges_from(event.node).count()
                            < self.program().edges_from(event.node).len()
                    {
                        break;
                    }
                }
            }
            events
        });
        events.iter().copied()
    }

    /// The first event at each cell for which `extract` returns a value, with that value.
    pub(crate) fn find_events_by_cell<T>(
        &self,
        extract: impl Fn(&Event) -> Option<T>,
    ) -> Vec<(&'a Event, T)> {
        let mut seen = FxHashSet::default();
        let events = self.iter_events().filter(|event| !self.is_omitted(event.node));
        let extracted = events.filter_map(|event| Some((event, extract(event)?)));
        extracted.filter(|(event, _)| seen.insert(self.graph[event.node].position)).collect()
    }

    /// The first node at each cell that satisfies `predicate`, in discovery order.
    pub(crate) fn find_nodes_by_cell(
        &self,
        mut predicate: impl FnMut(NodeId) -> bool,
    ) -> impl Iterator<Item = NodeId> {
        let mut seen = FxHashSet::default();
        let ids = self.graph.nodes().map(|(id, _)| id).filter(|&id| !self.is_omitted(id));
        ids.filter(move |&id| predicate(id) && seen.insert(self.graph[id].position))
    }

    /// Whether the program can terminate on a normally reachable path.
    pub(crate) fn can_terminate(&self) -> bool {
        self.graph.nodes().any(|(id, node)| node.may_terminate && self.is_normally_reachable(id))
    }

    /// Whether `cell` is the source value at node `id`, as opposed to a value stored at run time.
    pub(crate) fn is_source_value(&self, id: NodeId, cell: i64) -> bool {
        let byte = self.source.get_byte(self.graph[id].position);
        byte.is_some_and(|byte| self.source.dialect().cell.wrap(byte.into()) == cell)
    }

    /// The span of `position`. A cell without text maps to the end of its line or of the text.
    pub(crate) fn get_cell_span(&self, position: Vector) -> Span {
        let range = self.source.get_offset(position).map_or_else(
            || {
                let start = self.source.get_offset(Vector { x: 0, ..position });
                let start = start.unwrap_or(self.source.bytes().trim_ascii_end().len());
                let end = self
                    .source
                    .get_line_span(self.source.get_line_index(start))
                    .map_or(0, |it| it.end);
                end..end
            },
            |offset| offset..offset + 1,
        );
        Span { range, position }
    }

    pub(crate) fn get_node_span(&self, id: NodeId) -> Span {
        self.get_cell_span(self.graph[id].position)
    }

    pub(crate) fn get_text_span(&self, range: Range<usize>) -> Span {
        Span { position: self.source.get_position(range.start).unwrap_or_default(), range }
    }

    /// The instruction that last changed the IP's delta on the first path to node `id`.
    pub(crate) fn find_last_turn(&self, id: NodeId) -> Option<Span> {
        let mut path = std::iter::successors(Some(id), |&id| self.find_first_predecessor(id));
        let turn =
            path.find(|&predecessor| self.graph[predecessor].delta != self.graph[id].delta)?;
        (self.graph[turn].position != self.graph[id].position).then(|| self.get_node_span(turn))
    }

    /// A node that may write the cell at `position`.
    pub(crate) fn find_writer(&self, position: Vector) -> Option<NodeId> {
        let mut accesses = self.analysis.accesses().iter();
        let write = accesses.find(|access| {
            access.kind == analysis::AccessKind::Write && access.may_access(position)
        });
        write.map(|access| access.node)
    }

    /// The maximal spans of `row` whose cells have one of `classes`, merged across blanks and
    /// excluding directives.
    pub(crate) fn find_spans(&self, row: Row<'_>, classes: &[CellClass]) -> Vec<Span> {
        let mut spans: Vec<Span> = Vec::new();
        let mut is_open = false;
        let cells = row.span().zip(row.cells()).zip(self.analysis.classify_row(row));
        for ((offset, (position, byte)), class) in cells.filter(|((_, cell), _)| cell.1 != b' ') {
            let is_included =
                classes.contains(&class) && !self.is_in_directive(offset) && byte != b'\x1a';
            match spans.last_mut() {
                Some(last) if is_included && is_open => last.range.end = offset + 1,
                _ if is_included => spans.push(Span { range: offset..offset + 1, position }),
                _ => {}
            }
            is_open = is_included;
        }
        spans
    }

    /// The offset of the trailing comment block, in which code is only quoted: the first row with
    /// words that is below the program and follows a blank row. Defaults to the text's length.
    /// A row for which `is_commented_code` holds does not start the block.
    pub(crate) fn find_trailer_offset(&self, is_commented_code: impl Fn(&[u8]) -> bool) -> usize {
        let (source, bytes) = (self.source, self.source.bytes());
        let last_code_row =
            self.graph.nodes().map(|(_, node)| (node.position.z, node.position.y)).max();
        let is_heading = |row: &Row<'_>| {
            let previous_line = source
                .get_line_index(row.offset)
                .checked_sub(1)
                .and_then(|it| source.get_line_span(it));
            last_code_row.is_some_and(|(z, y)| (row.start.z, row.start.y) > (z, y + 1))
                && previous_line.is_some_and(|line| bytes[line].trim_ascii().is_empty())
                && prose::has_words(row.bytes)
                && !is_commented_code(row.bytes)
        };
        source.loaded_rows().find(is_heading).map_or(bytes.len(), |row| row.offset)
    }

    pub(crate) fn is_in_directive(&self, offset: usize) -> bool {
        let index = self.directives.partition_point(|directive| directive.range.end <= offset);
        self.directives.get(index).is_some_and(|directive| directive.range.start <= offset)
    }

    /// The playfield's dimensions as text, such as "80x25".
    pub(crate) fn format_playfield_size(&self) -> String {
        let [width, height, _] = self.source.playfield().map_or([0; 3], |it| it.size());
        format!("{width}x{height}")
    }
}

/// Whether `event` is an unknown instruction, an unloaded instruction or an unknown fingerprint.
pub(crate) fn is_failure(event: &Event) -> bool {
    matches!(
        event.kind,
        EventKind::RuntimeWarning(
            RuntimeWarning::UnknownInstruction { .. }
                | RuntimeWarning::UnloadedInstruction { .. }
                | RuntimeWarning::UnknownFingerprint { .. }
        )
    )
}

/// The seed and input that reproduce `event`, or `None` if it has no witness.
pub(crate) fn describe_witness(event: &Event) -> Option<String> {
    let Witness { input, seed } = event.witness.as_ref()?;
    let input_clause = match input.is_empty() {
        true => String::new(),
        false => format!(" and the input {}", quote_bytes(input)),
    };
    Some(format!("a run with `--seed {seed}`{input_clause} reaches this instruction"))
}

/// The start of `bytes`, escaped and in double quotes.
pub(crate) fn quote_bytes(bytes: &[u8]) -> String {
    let ellipsis = if bytes.len() > MAX_QUOTED_BYTES { "..." } else { "" };
    format!("\"{}{ellipsis}\"", bytes[..bytes.len().min(MAX_QUOTED_BYTES)].escape_ascii())
}

/// The help text on selecting `language`, shared by all dialect findings.
pub(crate) fn format_dialect_help(language: Language) -> String {
    format!(
        "pass `--dialect {language}`, or write `funge: dialect={language}` in unreachable cells"
    )
}
