//! The code action that repairs a program whose tests fail.

use std::path::Path;

use funge_core::Text;
use funge_core::vm::Options;
use funge_edit::Request;
use funge_project::{TestDirectory, check_link_target, read_file};
use funge_repair::Test;
use funge_repair::search::{self, DEFAULT_BUDGET, Outcome};
use tower_lsp::lsp_types::*;

use crate::actions::is_kind_requested;
use crate::config::create_command;
use crate::revision::{CheckResult, Revision};
use crate::workspace_edit::{self, ClientEdit};

pub(crate) const REPAIR_COMMAND: &str = "funge.repair";
const REPAIR_TITLE: &str = "Repair the program to pass its tests";
/// The steps that all tests together may take to show a failure before the action is listed.
const MAX_SCREENING_STEPS: u64 = 4_000_000;
const MAX_TEST_FILE_BYTES: u64 = 16 << 20;

/// The action only names the command, so the search runs when the user selects it.
pub(crate) fn offer_repair(revision: &Revision, context: &CodeActionContext) -> Option<CodeAction> {
    // Clients make automatic requests on every cursor move.
    if context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC)
        || !is_kind_requested(context, &CodeActionKind::QUICKFIX)
    {
        return None;
    }
    let (source, tests) = (&revision.positions.source, read_tests(revision)?);
    let max_steps = MAX_SCREENING_STEPS.checked_div(tests.len() as u64)?;
    let document = TextDocumentIdentifier::new(revision.uri.clone());
    search::has_failing_test(source, &tests, &create_options(revision), max_steps).then(|| {
        CodeAction {
            title: REPAIR_TITLE.to_owned(),
            kind: Some(CodeActionKind::QUICKFIX),
            command: Some(create_command(REPAIR_TITLE, REPAIR_COMMAND, document)),
            ..Default::default()
        }
    })
}

/// Returns the best repair and a message that describes it, or the reason that there is none. An
/// edit of the document cancels the search.
pub(crate) fn compute_repair(
    revision: &Revision,
    checked: &CheckResult,
) -> Result<(ClientEdit, String), String> {
    let (source, options) = (&revision.positions.source, create_options(revision));
    let tests = read_tests(revision).ok_or("a test file cannot be read; see `funge test`")?;
    let on_progress = &mut |_| revision.is_current();
    let repairs =
        match search::find_repairs(source, &tests, &options, DEFAULT_BUDGET, on_progress).outcome {
            Outcome::Found(repairs) => repairs,
            outcome => return Err(outcome.describe_failure().to_owned()),
        };
    let request = Request::Repair(&repairs[0].text_edits);
    let change = workspace_edit::compute_change(revision, checked, request)?;
    if !repairs[0].is_valid_as(&change.source, &tests, &options) {
        return Err(search::DIALECT_CHANGE_MESSAGE.to_owned());
    }
    let caveat =
        if repairs.len() > 1 { " Other edits pass the tests too, so review it." } else { "" };
    let message = format!("Repaired: {}.{caveat}", repairs[0].edit.describe(source));
    Ok((workspace_edit::convert_change(revision, &change)?, message))
}

fn create_options(revision: &Revision) -> Options {
    Options { max_steps: revision.settings.max_steps.unwrap_or(u64::MAX), ..Options::default() }
}

/// Every test, with its exit status. `None` if one cannot be read, since a repair must pass all.
fn read_tests(revision: &Revision) -> Option<Vec<Test>> {
    let program = revision.settings.file.as_deref()?;
    let directory = program.parent()?;
    let read_optional_file = |path: &Path| {
        if !path.exists() {
            return Some(Vec::new());
        }
        check_link_target(path, directory).ok()?;
        let bytes = read_file(path, MAX_TEST_FILE_BYTES).ok()?;
        Some(funge_repair::normalize_text(&bytes).into_owned())
    };
    let read_test = |path: &Path| {
        let status = Text::decode(read_optional_file(&path.with_extension("status"))?).ok()?;
        let expected_status = match str::from_utf8(status.bytes()).ok()?.trim() {
            "" => 0,
            text => text.parse::<i64>().ok()? as u8,
        };
        let input = read_optional_file(&path.with_extension("in"))?;
        let expected_output = read_optional_file(path)?;
        Some(Test { input, expected_output, expected_status, accepts_crlf: true })
    };
    let paths = TestDirectory::read(directory).find_expectations(program, false);
    paths.iter().map(|path| read_test(path)).collect()
}
