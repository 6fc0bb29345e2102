//! The dialects that remain possible for a file after inference.
//!
//! `#@~,` in a `.bf` file never reaches its `@` as Befunge-93, but terminates there as Funge-98.
//! Neither run fails, so there is no evidence, and an edit must be verified in both dialects.

use std::cell::LazyCell;

use funge_core::analysis::program::DecodedInstruction;
use funge_core::analysis::{Analysis, CellClass, Event, EventKind, Node, NodeId, analyze};
use funge_core::syntax::dialect::CellType;
use funge_core::syntax::instruction::Op;
use funge_core::syntax::{Evidence, EvidenceKind};
use funge_core::vm::RuntimeWarning;
use funge_core::{Dialect, Language, Source, Vector};

use crate::brainfuck::{BrainfuckMatch, match_brainfuck};
use crate::trial::is_outside_standard_playfield;

/// The dialects that share the Befunge file extensions.
const BEFUNGE_LANGUAGES: [Language; 3] =
    [Language::Befunge93, Language::Befunge93Wide, Language::Befunge98];

/// Why a text is not a program in the dialect in which it was analysed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotBefunge {
    ExecutesNonInstruction(Vector),
    HasNoEffect,
}

/// An analysis in each dialect that a file may have.
pub struct CandidateDialects<'a> {
    /// The analysis in the file's selected dialect.
    pub primary: &'a Analysis,
    pub alternatives: Vec<Analysis>,
    pub may_be_brainfuck: bool,
}

impl<'a> CandidateDialects<'a> {
    pub fn new(primary: &'a Analysis) -> Result<Self, NotBefunge> {
        let source = primary.source();
        if !source.is_dialect_guessed() {
            return Ok(Self { primary, alternatives: Vec::new(), may_be_brainfuck: false });
        }
        check_is_program(primary)?;
        let alternatives = get_other_languages(source).map(|language| reanalyze(primary, language));
        Ok(Self {
            primary,
            alternatives: alternatives.filter(is_plausible).collect(),
            may_be_brainfuck: match_brainfuck(source) != BrainfuckMatch::None,
        })
    }
}

/// A cell whose classification depends on the dialect, when no evidence determines the dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ambiguity {
    pub position: Vector,
    /// The other dialect in which the text is a valid program, if there is one.
    pub alternative: Option<Language>,
}

/// The first cell on which a proof in the source's dialect may not hold in the intended one.
pub fn find_ambiguity(analysis: &Analysis) -> Option<Ambiguity> {
    let (source, program) = (analysis.source(), analysis.program());
    if !source.is_dialect_guessed() {
        return None;
    }
    if source.dialect().language.is_98() {
        let position =
            find_reachable_non_instruction(analysis).filter(|_| source.evidence().is_none())?;
        return Some(Ambiguity { position, alternative: None });
    }
    let may_differ_in_98 = |(id, node): (NodeId, &Node)| {
        let step = program.step(id);
        step.effects.reads_input
            || node.is_witnessed && step.instruction == DecodedInstruction::Unknown
    };
    let use_of_98 =
        analysis.graph().nodes().any(may_differ_in_98).then(|| find_use_of_98(analysis));
    let (position, alternative) = match use_of_98.flatten() {
        Some(position) => (position, Language::Befunge98),
        None => (find_use_of_wide_cells(analysis)?, Language::Befunge93Wide),
    };
    Some(Ambiguity { position, alternative: Some(alternative) })
}

/// Whether the text is a plausible program in the dialect in which it was analysed.
pub fn check_is_program(analysis: &Analysis) -> Result<(), NotBefunge> {
    match find_non_instructions(analysis).next() {
        Some(node) => Err(NotBefunge::ExecutesNonInstruction(analysis.graph()[node].position)),
        None if has_observable_effect(analysis) => Ok(()),
        None => Err(NotBefunge::HasNoEffect),
    }
}

/// Whether the program may require a playfield sized to its text, and uses cells beyond 80x25.
pub fn may_need_padding(as_wide: &Source) -> bool {
    let analysis = analyze(as_wide.clone(), &Default::default());
    let is_outside =
        |cell: Vector| is_outside_standard_playfield(cell.zip_with(Vector::ZERO, i64::max));
    let mut targets = analysis.accesses().iter().flat_map(|access| &access.targets);
    find_non_instructions(&analysis).next().is_none()
        && (targets.any(|target| is_outside(target.max))
            || analysis.graph().nodes().any(|(_, node)| is_outside(node.position)))
}

/// The dialects, other than the selected one, that the evidence of `source` does not exclude.
fn get_other_languages(source: &Source) -> impl Iterator<Item = Language> {
    let primary = source.dialect().language;
    BEFUNGE_LANGUAGES.into_iter().filter(move |&language| {
        let is_excluded = source.evidence().is_some_and(|Evidence { kind, .. }| match kind {
            EvidenceKind::Funge98Instruction { .. }
            | EvidenceKind::StoreOutsidePlayfield { .. } => true,
            _ => language == Language::Befunge93,
        });
        language != primary && BEFUNGE_LANGUAGES.contains(&primary) && !is_excluded
    })
}

fn reanalyze(analysis: &Analysis, dialect: impl Into<Dialect>) -> Analysis {
    analyze(Source::new(analysis.source().text().clone(), dialect), &analysis.derive_options())
}

/// In Funge-98 a non-instruction reflects, and a program that still terminates may rely on that,
/// unless the cell is a control character.
fn is_plausible(analysis: &Analysis) -> bool {
    let (source, graph) = (analysis.source(), analysis.graph());
    find_non_instructions(analysis).next().is_none_or(|id| {
        source.dialect().language.is_98()
            && source.get_byte(graph[id].position).is_some_and(|byte| !byte.is_ascii_control())
            && graph.nodes().any(|(_, node)| node.may_terminate)
    })
}

/// Excludes the cells that a valid program executes in reverse after an unhandled failure.
fn find_reachable_non_instruction(analysis: &Analysis) -> Option<Vector> {
    let node =
        find_non_instructions(analysis).find(|&it| analysis.program().is_normally_reachable(it))?;
    Some(analysis.graph()[node].position)
}

/// The nodes at which a concrete run executes a source cell that is not an instruction. Excludes
/// tabs, strings and variables in Befunge-93, which programs execute intentionally.
fn find_non_instructions(analysis: &Analysis) -> impl Iterator<Item = NodeId> {
    let source = analysis.source();
    let graph = analysis.graph();
    let is_load = move |(id, _)| analysis.program().step(id).instruction.op() == Some(Op::Load);
    let has_fingerprints = LazyCell::new(move || graph.nodes().any(is_load));
    analysis.events().iter().filter_map(move |event| {
        let position = graph[event.node].position;
        let byte = source.get_byte(position)?;
        let is_idiom = || {
            byte.is_ascii_control()
                || analysis.may_be_in_string(position)
                || analysis.may_be_read(position)
        };
        let is_undefined = match event.kind {
            EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell }) => {
                cell as u8 == byte && (source.dialect().language.is_98() || !is_idiom())
            }
            EventKind::RuntimeWarning(RuntimeWarning::UnloadedInstruction {
                opcode: instruction,
            }) => instruction == byte && !*has_fingerprints,
            _ => false,
        };
        is_undefined.then_some(event.node)
    })
}

/// Whether the program can terminate, or both pushes values and performs I/O. Text in another
/// language rarely does either without executing a non-instruction.
fn has_observable_effect(analysis: &Analysis) -> bool {
    let (graph, program) = (analysis.graph(), analysis.program());
    let pushes_value = |id| program.operands(id).is_empty() && !program.results(id).is_empty();
    analysis.source().bytes().trim_ascii().is_empty()
        || graph.nodes().any(|(_, node)| node.may_terminate || node.has_unknown_successors)
        || graph.nodes().any(|(id, _)| program.step(id).effects.has_external_effect())
            && graph.nodes().any(|(id, _)| pushes_value(id))
}

/// If the program is also valid Funge-98, a cell that is executed or defined only in Funge-98.
fn find_use_of_98(analysis: &Analysis) -> Option<Vector> {
    let analysis_98 = reanalyze(analysis, Language::Befunge98);
    let program = analysis_98.program();
    if find_reachable_non_instruction(&analysis_98).is_some() {
        return None;
    }
    let is_new = |id: NodeId, cell: Vector| {
        let is_98 = matches!(program.step(id).instruction, DecodedInstruction::Core(it) if it.availability.requires_98);
        is_98 || analysis.classify_cell(cell) == CellClass::Dead
    };
    let reachable =
        analysis_98.graph().nodes().filter(|&(id, _)| program.is_normally_reachable(id));
    reachable
        .map(|(id, node)| (id, node.position))
        .find(|&(id, cell)| is_new(id, cell))
        .map(|(_, cell)| cell)
}

/// A cell that a Befunge-93 program executes or accesses only if cells are wider than a byte.
fn find_use_of_wide_cells(analysis: &Analysis) -> Option<Vector> {
    let (source, graph) = (analysis.source(), analysis.graph());
    let is_truncated = |event: &Event| matches!(event.kind, EventKind::ReadBack { value, stored_value, .. } if value != stored_value);
    if source.dialect().language != Language::Befunge93
        || !analysis.events().iter().any(is_truncated)
    {
        return None;
    }
    let dialect = Dialect { cell: CellType::I64, ..source.dialect() };
    let wide_analysis = reanalyze(analysis, dialect);
    let is_new = |node: &&Node| {
        node.is_witnessed
            && graph.find_nodes_at(node.position).iter().all(|&it| graph[it].delta != node.delta)
    };
    let executed_cell =
        wide_analysis.graph().nodes().map(|(_, node)| node).find(is_new).map(|node| node.position);
    let targets = wide_analysis
        .accesses()
        .iter()
        .filter(|_| wide_analysis.is_exact())
        .flat_map(|access| &access.targets);
    let is_unaccessed =
        |&cell: &Vector| !analysis.may_be_read(cell) && !analysis.may_be_written(cell);
    executed_cell.or_else(|| targets.filter_map(|target| target.as_cell()).find(is_unaccessed))
}
