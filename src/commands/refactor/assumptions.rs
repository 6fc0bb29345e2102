//! The messages about `--assume-tests`.

use std::path::Path;

use anstyle::AnsiColor;
use funge_edit::{Document, EditError, TestOffer};
use funge_refactor::{Action, ErrorKind, RefactorResult};

use crate::input;
use crate::terminal::{format_path, print_message};

pub(super) fn print_assumptions(result: &RefactorResult) {
    print_message("note", AnsiColor::Cyan, result.describe_evidence("\n  "));
}

/// Says whether `--assume-tests` would overcome `error`, or how to add the test that it needs.
pub(super) fn print_offer(
    document: &Document<'_>,
    path: &Path,
    action: &Action,
    error: &EditError,
    assumes_tests: bool,
) {
    let offer = match error {
        EditError::Refactoring(error) if error.kind == ErrorKind::NoTests => {
            Some(TestOffer::NeedsTest)
        }
        _ if assumes_tests => None,
        _ => funge_edit::find_test_offer(document, action, error),
    };
    let message = match offer {
        None => return,
        Some(TestOffer::Available(_)) => {
            "--assume-tests makes this change, assuming that the program always behaves as in its \
             tests"
                .to_owned()
        }
        Some(TestOffer::Rejected(error)) => {
            format!("--assume-tests is rejected too: {}", error.describe_with_cell())
        }
        Some(TestOffer::NeedsTest) if input::is_stdin(path) => {
            "--assume-tests uses the tests beside a program, so pass the program as a file"
                .to_owned()
        }
        Some(TestOffer::NeedsTest) => format!(
            "to use --assume-tests, add a test: write a typical input to {}, and run `funge test \
             --bless {}`",
            format_path(&path.with_extension("in")),
            format_path(path)
        ),
    };
    print_message("help", AnsiColor::Cyan, message);
}
