//! Refactorings as code actions, as the command that executes them, and as rename.
//!
//! A code action only names the command, since computing an edit takes several analyses and most
//! actions are never chosen.

use funge_core::syntax::text::format_count;
use funge_core::{Region, Source, Vector};
use funge_edit::{Request as EditRequest, SourceChange, TestOffer};
use funge_ide::Program;
use funge_ide::grid::Grid;
use funge_refactor::Action;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::*;

use crate::config::create_command;
use crate::grid;
use crate::revision::{CheckResult, Revision};
use crate::workspace_edit::{
    ClientEdit, compute_change, convert_change, create_current_grid, create_grid, with_document,
};

pub(crate) const REFACTOR_COMMAND: &str = "funge.refactor";
pub(crate) const ASSUME_TESTS_TITLE: &str = "Refactor, assuming the tests";
const ADD_TEST_ADVICE: &str = ". To refactor under the assumptions of a test instead, write a \
    typical input to NAME.in beside the program, and run `funge test --bless`";
/// The `count` values offered for `MakeRoom` if the selection is one cell wide.
const DEFAULT_CELL_COUNTS: [usize; 2] = [1, 4];
/// Maximum number of actions that shorten a constant. Each costs a check of the whole program.
const MAX_LITERAL_ACTIONS: usize = 4;

/// The argument of [`REFACTOR_COMMAND`].
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct RefactorRequest {
    pub(crate) uri: Url,
    range: Range,
    #[serde(flatten)]
    pub(crate) kind: RefactorKind,
    /// Move the text without adjusting it or checking that behaviour is preserved.
    #[serde(default)]
    plain: bool,
    /// Where there is no proof, validate under the assumptions that the tests support.
    #[serde(default, rename = "assumeTests")]
    assumes_tests: bool,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "camelCase")]
pub(crate) enum RefactorKind {
    MakeRoom {
        count: usize,
    },
    InsertRow,
    DeleteRow,
    InsertColumn,
    DeleteColumn,
    /// Marks a block, so that a later code action can supply its destination.
    PickUp,
    Move {
        to: Position,
    },
    Mirror,
    Rotate,
    Shrink,
}

pub(crate) struct RefactorResult {
    pub(crate) edit: ClientEdit,
    /// In the text after the edit.
    pub(crate) selection: Option<Range>,
    /// The tests and assumptions that the edit rests on, if any.
    pub(crate) evidence: Option<String>,
}

/// A rejected refactoring.
pub(crate) struct Rejection {
    pub(crate) reason: String,
    /// The result under the tests' assumptions, if they overcome the rejection.
    pub(crate) assumed_result: Option<Box<RefactorResult>>,
}

impl<T: Into<String>> From<T> for Rejection {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), assumed_result: None }
    }
}

impl RefactorRequest {
    pub(crate) fn to_plain(&self) -> Self {
        Self { plain: true, assumes_tests: false, ..self.clone() }
    }

    pub(crate) fn to_assuming_tests(&self) -> Self {
        Self { plain: false, assumes_tests: true, ..self.clone() }
    }
}

/// `pending` is a block marked for a move, or the alternatives to a rejected refactoring.
pub(crate) fn list_refactorings(
    revision: &Revision,
    checked: &CheckResult,
    range: Range,
    pending: Vec<RefactorRequest>,
) -> Vec<CodeAction> {
    let program = &checked.program;
    let Ok(before) = create_current_grid(revision) else { return Vec::new() };
    let Some(block) = get_selected_region(&revision.positions.source, &before, range) else {
        return Vec::new();
    };
    let (cell, [width, height, _]) = (block.min, block.size());
    let create_request = |kind| RefactorRequest {
        uri: revision.uri.clone(),
        range,
        kind,
        plain: false,
        assumes_tests: false,
    };
    let mut entries = Vec::from_iter(pending.into_iter().map(|pending| match pending.kind {
        RefactorKind::PickUp => {
            let kind = RefactorKind::Move { to: range.start };
            (format!("Move the marked block to {cell}"), RefactorRequest { kind, ..pending })
        }
        _ if pending.assumes_tests => (ASSUME_TESTS_TITLE.to_owned(), pending),
        _ => ("Do the plain edit that was refused".to_owned(), pending),
    }));
    let mut add_entry = |title: String, kind| entries.push((title, create_request(kind)));
    if height == 1 && !program.find_path_through(cell).steps.is_empty() {
        let counts = if width > 1 { &[width as usize][..] } else { &DEFAULT_CELL_COUNTS };
        for &cell_count in counts {
            add_entry(
                format!("Make room for {}", format_count(cell_count, "cell")),
                RefactorKind::MakeRoom { count: cell_count },
            );
        }
    }
    if block.volume() > 1 {
        add_entry("Mark this block for a move".to_owned(), RefactorKind::PickUp);
        add_entry("Mirror this block".to_owned(), RefactorKind::Mirror);
        add_entry("Rotate this block".to_owned(), RefactorKind::Rotate);
    } else if let Some(object_region) = program.resolve_object_region(cell) {
        let name = program
            .get_cell_name(object_region.min)
            .unwrap_or_else(|| format!("the data at {}", object_region.min));
        add_entry(format!("Mark {name} for a move"), RefactorKind::PickUp);
    }
    add_entry(format!("Insert a row before row {}", cell.y), RefactorKind::InsertRow);
    add_entry(format!("Insert a column before column {}", cell.x), RefactorKind::InsertColumn);
    add_entry(format!("Delete row {}", cell.y), RefactorKind::DeleteRow);
    add_entry(format!("Delete column {}", cell.x), RefactorKind::DeleteColumn);
    add_entry("Shrink the whole program".to_owned(), RefactorKind::Shrink);

    let create_action = |title| CodeAction {
        title,
        kind: Some(CodeActionKind::REFACTOR_REWRITE),
        ..Default::default()
    };
    let literal_actions = program
        .get_shorter_literals()
        .iter()
        .filter(|it| it.cells.iter().any(|&it| block.contains(it)));
    let literal_actions = literal_actions.take(MAX_LITERAL_ACTIONS).filter_map(|literal| {
        let change = compute_change(revision, checked, EditRequest::ShortenNumber(literal)).ok()?;
        let edit = convert_change(revision, &change).ok()?.edit;
        Some(CodeAction {
            edit: Some(edit),
            ..create_action(format!("Write {} as {}", literal.value, literal.code))
        })
    });
    let commands = entries.into_iter().map(|(title, request)| {
        let command = create_command(&title, REFACTOR_COMMAND, request);
        CodeAction { command: Some(command), ..create_action(title) }
    });
    literal_actions.chain(commands).collect()
}

pub(crate) fn run_refactoring(
    revision: &Revision,
    checked: &CheckResult,
    request: &RefactorRequest,
) -> Result<RefactorResult, Rejection> {
    let (source, program) = (&revision.positions.source, &checked.program);
    let before = create_current_grid(revision)?;
    let locate = |range| {
        get_selected_region(source, &before, range)
            .ok_or("cannot refactor the shebang line; select a program row")
    };
    let block = locate(request.range)?;
    let cell = block.min;
    let action = match request.kind {
        RefactorKind::MakeRoom { count } => Action::MakeRoom { cell, count },
        RefactorKind::InsertRow => Action::InsertRow(cell.y),
        RefactorKind::DeleteRow => Action::DeleteRow(cell.y),
        RefactorKind::InsertColumn => Action::InsertColumn(cell.x),
        RefactorKind::DeleteColumn => Action::DeleteColumn(cell.x),
        RefactorKind::Move { to } => {
            let block =
                block.as_cell().and_then(|it| program.resolve_object_region(it)).unwrap_or(block);
            Action::Move { block, destination: locate(Range::new(to, to))?.min }
        }
        RefactorKind::PickUp => Action::Move { block, destination: cell },
        RefactorKind::Mirror => Action::Mirror(block),
        RefactorKind::Rotate => Action::Rotate(block),
        RefactorKind::Shrink => Action::Shrink,
    };
    let edit_request = match request {
        RefactorRequest { plain: true, .. } => EditRequest::EditUnchecked(&action),
        RefactorRequest { assumes_tests: true, .. } => EditRequest::RefactorAssumingTests(&action),
        _ => EditRequest::Refactor(&action),
    };
    with_document(revision, checked, |document| {
        let error = match funge_edit::compute_change(document, edit_request) {
            Ok(change) => return Ok(convert_result(revision, &action, &change)?),
            Err(error) => error,
        };
        let mut rejection = Rejection::from(error.describe_with_cell());
        let is_proof = matches!(edit_request, EditRequest::Refactor(_));
        match is_proof.then(|| funge_edit::find_test_offer(document, &action, &error)).flatten() {
            Some(TestOffer::Available(change)) => {
                rejection.assumed_result =
                    convert_result(revision, &action, &change).ok().map(Box::new)
            }
            Some(TestOffer::NeedsTest) => rejection.reason += ADD_TEST_ADVICE,
            Some(TestOffer::Rejected(error)) => {
                rejection.reason += &format!(". Assuming the tests: {}", error.describe_with_cell())
            }
            None => {}
        }
        Err(rejection)
    })?
}

fn convert_result(
    revision: &Revision,
    action: &Action,
    change: &SourceChange,
) -> Result<RefactorResult, String> {
    let source = &revision.positions.source;
    let selected_cell = change.refactor_result.as_ref().and_then(|refactored| match *action {
        Action::Move { destination: to, .. } => Some(to),
        _ => refactored.first_freed_cell,
    });
    let after = create_grid(revision, &change.source)?;
    let first_line = funge_ide::get_first_row_line(source).unwrap_or(0) as i64;
    let position =
        selected_cell.map(|cell| grid::to_lsp_position(&after, cell + Vector::SOUTH * first_line));
    let selection = position.map(|position| Range::new(position, position));
    let tested_result = change.refactor_result.as_ref().filter(|it| it.test_count > 0);
    let evidence = tested_result.map(|it| it.describe_evidence("\n• "));
    Ok(RefactorResult { edit: convert_change(revision, change)?, selection, evidence })
}

/// The range of the cell at `position`, and its current name.
pub(crate) fn prepare_rename(
    revision: &Revision,
    program: &Program,
    position: Position,
) -> Option<PrepareRenameResponse> {
    let cell = funge_ide::offset_to_cell(
        &revision.positions.source,
        revision.positions.to_offset(position),
    )?;
    let named_position = funge_refactor::find_name_cell(program.analysis().program(), cell)?;
    Some(PrepareRenameResponse::RangeWithPlaceholder {
        range: revision.positions.region_to_range(Region::from_cell(cell))?,
        placeholder: program.get_cell_name(named_position).unwrap_or_else(|| "name".to_owned()),
    })
}

pub(crate) fn rename_cell(
    revision: &Revision,
    checked: &CheckResult,
    position: Position,
    name: String,
) -> Result<WorkspaceEdit, String> {
    let cell = funge_ide::offset_to_cell(
        &revision.positions.source,
        revision.positions.to_offset(position),
    );
    let line = position.line.saturating_add(1);
    let cell = cell.ok_or_else(|| format!("cannot rename: no cell on line {line}"))?;
    let action = Action::Rename { cell, name };
    let change = compute_change(revision, checked, EditRequest::Refactor(&action))?;
    Ok(convert_change(revision, &change)?.edit)
}

/// The region with the corners of `range`, in program coordinates. `None` if it has the shebang.
fn get_selected_region(source: &Source, grid_text: &Grid, range: Range) -> Option<Region> {
    let origin_shift = Vector::NORTH * funge_ide::get_first_row_line(source).unwrap_or(0) as i64;
    let Region { min, max } = grid::to_region(grid_text, range);
    ((min + origin_shift).y >= 0)
        .then_some(Region { min: min + origin_shift, max: max + origin_shift })
}
