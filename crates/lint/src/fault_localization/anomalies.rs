//! Anomalies: behaviour that is rarely intentional, but is not an error by itself.

use funge_core::Vector;
use funge_core::analysis::program::Effects;
use funge_core::analysis::{CellClass, Event, EventKind, NodeId};
use funge_core::syntax::instruction::{Instruction, Kind, Op};
use funge_core::vm::RuntimeWarning;
use rustc_hash::FxHashSet;

use super::cell_usage::{CellUsage, CellUsageMap};
use super::weights;
use crate::context::{Context, is_failure};
use crate::prose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Anomaly {
    /// A failed instruction, or an infinite loop without I/O.
    Failure,
    UnreachedExit,
    UnreachedTurn,
    UnreachedCode,
    /// The IP wraps into code that is also executed in another direction.
    WrapIntoCode,
    /// A string wraps around the edge.
    WrappingString,
    /// An instruction is executed both horizontally and vertically.
    Crossing,
    /// An instruction is executed in opposite directions, or both in string mode and as code.
    Retraced,
    /// A loop tests one stack value and prints the next.
    ValueSkippingLoop,
    Underflow,
    ConstantBranch,
    /// An arrow that never changes the IP's delta.
    RedundantArrow,
    Wrap,
    /// The analysis cannot determine the IP's successors.
    UnknownPath,
}

pub(super) const UNREACHED_ANOMALIES: [Anomaly; 3] =
    [Anomaly::UnreachedExit, Anomaly::UnreachedTurn, Anomaly::UnreachedCode];

pub(crate) struct AnomalySet {
    pub(crate) usage_map: CellUsageMap,
    /// Each anomaly with its position and weight.
    pub(crate) entries: Vec<(Anomaly, Vector, u32)>,
}

impl AnomalySet {
    pub(crate) fn from_context(context: &Context<'_>) -> Self {
        let mut anomalies =
            Self { usage_map: CellUsageMap::from_context(context), entries: Vec::new() };
        anomalies.add_failures(context);
        anomalies.add_cell_anomalies(context);
        anomalies.add_wraps(context);
        anomalies.add_underflows(context);
        let branches = find_value_skipping_branches(context).map(|id| context.graph[id].position);
        anomalies.entries.extend(
            branches.map(|cell| (Anomaly::ValueSkippingLoop, cell, weights::VALUE_SKIPPING_LOOP)),
        );
        anomalies
    }

    pub(crate) fn compute_total_weight(&self) -> u32 {
        self.entries.iter().map(|&(_, _, weight)| weight).sum()
    }

    pub(crate) fn compute_weight_of(&self, kinds: &[Anomaly]) -> u32 {
        self.entries.iter().filter(|it| kinds.contains(&it.0)).map(|it| it.2).sum()
    }

    pub(crate) fn count_kind(&self, anomaly: Anomaly) -> usize {
        self.entries.iter().filter(|it| it.0 == anomaly).count()
    }

    pub(crate) fn find_cells_with(&self, kinds: &[Anomaly]) -> impl Iterator<Item = Vector> {
        self.entries.iter().filter(|it| kinds.contains(&it.0)).map(|it| it.1)
    }

    pub(crate) fn is_crossing(&self, cell: Vector) -> bool {
        self.find_cells_with(&[Anomaly::Crossing]).any(|it| it == cell)
    }

    /// Whether the first non-blank cell from `cell` in `direction` is unreachable code.
    pub(crate) fn has_unreached_code_after(&self, cell: Vector, direction: Vector) -> bool {
        let next = self.usage_map.cast_ray(cell, direction).find(|(_, usage)| usage.byte != b' ');
        next.is_some_and(|(next, _)| {
            self.find_cells_with(&UNREACHED_ANOMALIES).any(|it| it == next)
        })
    }

    fn add_failures(&mut self, context: &Context<'_>) {
        let is_definite_error = |event: &Event| {
            let is_outside = matches!(
                event.kind,
                EventKind::RuntimeWarning(
                    RuntimeWarning::OutOfBoundsRead { .. }
                        | RuntimeWarning::OutOfBoundsWrite { .. }
                )
            );
            event.is_unconditional || is_outside && event.witness.is_none()
        };
        // A value that was stored from unexpected input is not a fault of the program.
        let is_stored_input = |event: &Event| {
            event.witness.is_some()
                && matches!(
                    event.kind,
                    EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell })
                        if !context.is_source_value(event.node, cell)
                )
        };
        let failures = context
            .iter_events()
            .filter(|it| is_failure(it) && !is_stored_input(it) || is_definite_error(it))
            .map(|it| it.node);
        let infinite_loops = context.find_silent_loops().into_iter().map(|nodes| nodes[0]);
        let failure_nodes = failures
            .take(weights::MAX_FAILURES)
            .chain(infinite_loops.take(weights::MAX_INFINITE_LOOPS));
        self.entries.extend(
            failure_nodes
                .map(|id| (Anomaly::Failure, context.graph[id].position, weights::FAILURE)),
        );
        self.entries.extend((!context.has_all_normal_paths()).then_some((
            Anomaly::UnknownPath,
            Vector::ZERO,
            weights::UNKNOWN_PATH,
        )));
    }

    fn add_cell_anomalies(&mut self, context: &Context<'_>) {
        let variable_cells = find_variable_cells(context);
        let (can_terminate, trailer_offset) =
            (context.can_terminate(), context.find_trailer_offset(starts_with_code));
        for (position, usage) in self.usage_map.iter_cells().filter(|(_, usage)| usage.byte != b' ')
        {
            let instruction = Instruction::lookup(usage.byte.into())
                .filter(|it| it.is_available_in(context.language));
            let anomaly = match instruction {
                _ if variable_cells.contains(&position) => None,
                _ if !usage.string_directions.is_empty() => {
                    let is_reused = usage.get_directions().len() > 1
                        || !usage.entry_directions.is_empty()
                            && instruction.is_none_or(|it| it.op != Op::Quote);
                    is_reused.then_some((Anomaly::Retraced, weights::RETRACED_STRING))
                }
                Some(instruction) if usage.entry_directions.is_empty() => (instruction.op
                    != Op::JumpOver
                    && is_source_code(context, position, usage, trailer_offset))
                .then(|| classify_unreached(instruction, can_terminate)),
                Some(instruction) => self.classify_executed(instruction, position, usage),
                None => None,
            };
            self.entries.extend(anomaly.map(|(anomaly, weight)| (anomaly, position, weight)));
        }
    }

    fn classify_executed(
        &self,
        instruction: &Instruction,
        position: Vector,
        usage: CellUsage,
    ) -> Option<(Anomaly, u32)> {
        let CellUsage { entry_directions: arrivals, exit_directions: departures, .. } = usage;
        match instruction.kind {
            Kind::Direction => {
                let direction = arrivals.iter().next()?;
                let is_decoration = position == Vector::ZERO
                    || self.usage_map.get_usage(position - direction).byte == usage.byte;
                (arrivals == departures && arrivals.len() == 1 && !is_decoration)
                    .then_some((Anomaly::RedundantArrow, weights::REDUNDANT_ARROW))
            }
            Kind::Branch => (departures.len() == 1)
                .then_some((Anomaly::ConstantBranch, weights::CONSTANT_BRANCH)),
            Kind::Flow => None,
            _ if arrivals.has_vertical() && arrivals.has_horizontal() => {
                Some((Anomaly::Crossing, weights::CROSSING))
            }
            Kind::InputOutput => {
                (arrivals.len() > 1).then_some((Anomaly::Retraced, weights::RETRACED_IO))
            }
            // The print loop `>:#,_` executes its `:` in both directions.
            _ => (arrivals.len() > 1 && instruction.op != Op::Duplicate)
                .then_some((Anomaly::Retraced, weights::RETRACED_CODE)),
        }
    }

    fn add_wraps(&mut self, context: &Context<'_>) {
        for &id in &self.usage_map.wrap_targets {
            let node = &context.graph[id];
            let usage = self.usage_map.get_usage(node.position);
            let is_turn = !node.in_string && usage.exit_directions != usage.entry_directions
                || node.may_terminate;
            let (anomaly, weight) = match usage.get_directions().len() {
                _ if node.in_string => (Anomaly::WrappingString, weights::WRAPPING_STRING),
                2.. if !is_turn => (Anomaly::WrapIntoCode, weights::WRAP_INTO_CODE),
                _ => (Anomaly::Wrap, weights::WRAP),
            };
            self.entries.push((anomaly, node.position, weight));
        }
    }

    fn add_underflows(&mut self, context: &Context<'_>) {
        let mut seen = FxHashSet::default();
        for step in context.get_underflow_candidates() {
            let weight = match () {
                () if step.underflows_after_first_iteration() => {
                    weights::UNDERFLOW_AFTER_FIRST_ITERATION
                }
                () if step.always_underflows()
                    && (step.uses_operands || step.execution_count > 1) =>
                {
                    weights::UNCONDITIONAL_UNDERFLOW
                }
                () if step.underflow_count > 0 && step.uses_operands => {
                    weights::OCCASIONAL_UNDERFLOW
                }
                () => continue,
            };
            if seen.insert(step.position) {
                self.entries.push((Anomaly::Underflow, step.position, weight));
            }
        }
    }
}

/// The branch node of each loop that only tests one value and prints another, popping both.
pub(crate) fn find_value_skipping_branches(context: &Context<'_>) -> impl Iterator<Item = NodeId> {
    let program = context.program();
    program.loops().iter().filter(|it| context.is_normally_reachable(it.header)).filter_map(
        move |natural_loop| {
            let nodes =
                natural_loop.blocks.iter().flat_map(|&block| &program.block(block).nodes).copied();
            let mut operations = nodes.filter(|&id| {
                let step = program.step(id);
                !step.is_routing_only()
                    && step.instruction.op() != Some(Op::Not)
                    && context.is_normally_reachable(id)
            });
            let pair = [operations.next()?, operations.next()?];
            let find_node = |has_effect: fn(Effects) -> bool| {
                pair.into_iter().find(|&id| {
                    has_effect(program.step(id).effects) && program.operands(id).len() == 1
                })
            };
            find_node(|it| it.writes_output)
                .and(find_node(|it| it.branches))
                .filter(|_| operations.next().is_none())
        },
    )
}

fn classify_unreached(instruction: &Instruction, can_terminate: bool) -> (Anomaly, u32) {
    match (instruction.op, instruction.kind) {
        (Op::Stop | Op::Quit, _) if can_terminate => {
            (Anomaly::UnreachedExit, weights::UNREACHED_EXTRA_EXIT)
        }
        (Op::Stop | Op::Quit, _) => (Anomaly::UnreachedExit, weights::UNREACHED_ONLY_EXIT),
        (_, Kind::Direction | Kind::Branch) => (Anomaly::UnreachedTurn, weights::UNREACHED_TURN),
        _ => (Anomaly::UnreachedCode, weights::UNREACHED_CODE),
    }
}

/// Whether `row` has code before its first gap of two blanks, as a row with a side comment does.
fn starts_with_code(row: &[u8]) -> bool {
    let row = row.trim_ascii_start();
    let length = row.windows(2).position(|it| it == b"  ").unwrap_or(row.len());
    let is_routing = |byte: &u8| {
        Instruction::lookup((*byte).into())
            .is_some_and(|it| matches!(it.kind, Kind::Direction | Kind::Branch))
    };
    !prose::has_words(&row[..length]) && row[..length].iter().any(is_routing)
}

/// Like [`prose::is_in_prose`], but a word beyond a gap of two blanks belongs to a side comment.
fn is_in_prose_phrase(bytes: &[u8], offset: usize) -> bool {
    const MAX_PHRASE_RADIUS: usize = 40;
    let is_gap = |&index: &usize| bytes[index..].starts_with(b"  ");
    let (min, max) =
        (offset.saturating_sub(MAX_PHRASE_RADIUS), bytes.len().min(offset + MAX_PHRASE_RADIUS));
    let start = (min..offset).rfind(is_gap).unwrap_or(min);
    let end = (offset + 1..max).find(is_gap).map_or(max, |index| index + 1);
    prose::is_in_prose(&bytes[start..end], offset - start)
}

/// The cells that are the exact target of some read or write.
fn find_variable_cells(context: &Context<'_>) -> FxHashSet<Vector> {
    let targets = context.analysis.accesses().iter().flat_map(|access| &access.targets);
    targets.filter_map(|target| target.as_cell()).collect()
}

/// Whether the unexecuted cell at `position` is neither comment nor data.
fn is_source_code(
    context: &Context<'_>,
    position: Vector,
    usage: CellUsage,
    trailer_offset: usize,
) -> bool {
    let bytes = context.source.bytes();
    let is_comment = |offset| {
        offset >= trailer_offset
            || context.is_in_directive(offset)
            || prose::is_filler(bytes, offset)
            || prose::is_in_prose(bytes, offset) && is_in_prose_phrase(bytes, offset)
    };
    !usage.is_in_comment
        && context.analysis.classify_cell(position) != CellClass::Data
        && !context.source.get_offset(position).is_some_and(is_comment)
}
