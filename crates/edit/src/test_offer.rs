//! Whether the program's tests could overcome the rejection of a refactoring.

use funge_core::analysis::LossCause;
use funge_refactor::{Action, ErrorKind};

use crate::{Document, EditError, Request, SourceChange, compute_change};

/// What [`Request::RefactorAssumingTests`] would do about a rejected refactoring.
#[derive(Debug)]
pub enum TestOffer {
    /// It succeeds, with this change.
    Available(Box<SourceChange>),
    /// It might succeed if the program had a test.
    NeedsTest,
    /// The program has tests, but the request fails with this error.
    Rejected(EditError),
}

/// `error` is the result of [`Request::Refactor`]. Returns `None` if tests are irrelevant to it.
pub fn find_test_offer(
    document: &Document<'_>,
    action: &Action,
    error: &EditError,
) -> Option<TestOffer> {
    let EditError::Refactoring(error) = error else { return None };
    let is_unproved = match error.kind {
        ErrorKind::Unproved(LossCause::TooLarge | LossCause::FileLoad) => return None,
        ErrorKind::Unproved(_) => true,
        _ if error.kind.may_depend_on_precision() && may_have_assumptions(document) => false,
        _ => return None,
    };
    match compute_change(document, Request::RefactorAssumingTests(action)) {
        Ok(change) => Some(TestOffer::Available(Box::new(change))),
        Err(_) if !is_unproved => None,
        Err(EditError::Refactoring(error)) if error.kind == ErrorKind::NoTests => {
            Some(TestOffer::NeedsTest)
        }
        Err(error) => Some(TestOffer::Rejected(error)),
    }
}

fn may_have_assumptions(document: &Document<'_>) -> bool {
    !document.get_analysis().precision_losses().is_empty()
        || funge_refactor::declares_array(document.source, document.environment.get_annotations())
}
