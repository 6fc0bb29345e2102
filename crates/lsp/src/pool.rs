//! Runs analyses on a fixed number of threads, however many documents are open.
//!
//! Each thread reserves address space, so one thread per document fails under a memory limit.

use std::fmt::Display;
use std::sync::Arc;

use funge_core::analysis::{self, Analysis};
use funge_project::Settings;
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tower_lsp::Client;
use tower_lsp::lsp_types::{Diagnostic, Url};

use crate::diagnostics;
use crate::revision::{AnalysisResult, Revision};

/// Maximum number of concurrent analyses of each [`Priority`].
const THREADS_PER_PRIORITY: usize = 2;
/// Covers the analyses of both priorities, and the request handlers.
pub(crate) const THREAD_COUNT: usize = 3 * THREADS_PER_PRIORITY;
/// A longer text gets stack values in its first analysis: a second analysis would double the time
/// and memory, while stack values, which are stored only for the first nodes, add little to either.
const MAX_TWO_PASS_BYTES: usize = 512 << 10;

/// Each priority has its own threads, so that opening a whole project does not delay typing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    /// The user is editing the document.
    Foreground,
    Background,
}

#[derive(Clone)]
pub(crate) struct AnalysisPool {
    client: Client,
    permits: Arc<[Semaphore; 2]>,
}

impl AnalysisPool {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, permits: Arc::new([THREADS_PER_PRIORITY; 2].map(Semaphore::new)) }
    }

    /// Analyses and lints `revision`, and publishes its diagnostics. The `previous` analysis is
    /// reused if only dead cells have changed since.
    pub(crate) fn schedule_check(
        &self,
        revision: &Arc<Revision>,
        priority: Priority,
        previous: Option<AnalysisResult>,
    ) {
        // Stack values for hover cost time and memory. A small text that is being edited gets them
        // in the first pass, which is faster than analysing it twice.
        let has_stack_values = revision.is_small() && priority == Priority::Foreground
            || revision.positions.source.bytes().len() > MAX_TWO_PASS_BYTES;
        self.spawn(revision, priority, move |revision| {
            let reused = previous.and_then(|AnalysisResult { program, has_stack_values }| {
                let options = create_options(revision, has_stack_values);
                Some((
                    program.analysis().reuse_after_edit(&revision.positions.source, &options)?,
                    has_stack_values,
                ))
            });
            let (analysis, has_stack_values) = reused
                .or_else(|| Some((analyze(revision, has_stack_values)?, has_stack_values)))?;
            let program = revision.set_analysis(analysis, has_stack_values);
            let analysis = program.analysis();
            let findings: Arc<[_]> = match revision.config_error {
                None => {
                    let Settings { rules, annotations, .. } = &revision.settings;
                    funge_lint::check_with_tests(
                        analysis,
                        rules.to_rule_set(true),
                        annotations,
                        program.tests(),
                    )
                    .into()
                }
                // The dialect is unknown, so no finding would be sound.
                Some(_) => Arc::default(),
            };
            // A cancelled check is incomplete.
            revision.is_current().then_some(())?;
            revision.set_findings(findings.clone());
            Some(diagnostics::build_diagnostics(revision, analysis, &findings))
        });
    }

    /// Reanalyses `revision` with stack values, unless it has them or they are already requested.
    pub(crate) fn request_stack_values(&self, revision: &Arc<Revision>) {
        if !revision.claim_stack_analysis() {
            return;
        }
        let (pool, revision) = (self.clone(), revision.clone());
        tokio::spawn(async move {
            if revision.wait_for_analysis(false).await.is_some_and(|it| !it.has_stack_values) {
                pool.spawn(&revision, Priority::Foreground, |revision| {
                    revision.set_analysis(analyze(revision, true)?, true);
                    None
                });
            }
        });
    }

    /// Publishes `reason` as the diagnostic of a document that cannot be analysed.
    pub(crate) fn publish_failure(&self, uri: Url, version: i32, reason: impl Display) {
        let (client, failure) = (self.client.clone(), vec![diagnostics::create_failure(reason)]);
        tokio::spawn(async move { client.publish_diagnostics(uri, failure, Some(version)).await });
    }

    /// `task` returns the diagnostics to publish, if any.
    fn spawn(
        &self,
        revision: &Arc<Revision>,
        priority: Priority,
        task: impl FnOnce(&Revision) -> Option<Vec<Diagnostic>> + Send + 'static,
    ) {
        // A weak reference, so that a stale revision is freed while the task waits for a permit.
        let (pool, weak_revision) = (self.clone(), Arc::downgrade(revision));
        tokio::spawn(async move {
            let permit = pool.permits[priority as usize].acquire().await;
            let Some(revision) = weak_revision.upgrade().filter(|it| it.is_current()) else {
                return;
            };
            let task_revision = revision.clone();
            let outcome = tokio::task::spawn_blocking(move || task(&task_revision)).await;
            drop(permit);
            pool.publish_outcome(&revision, outcome).await;
        });
    }

    /// Runs on the transport's thread, so no edit can occur between `is_current` and publishing.
    async fn publish_outcome(
        &self,
        revision: &Revision,
        outcome: Result<Option<Vec<Diagnostic>>, JoinError>,
    ) {
        let new_diagnostics = outcome.unwrap_or_else(|_panic| {
            revision.abandon_analysis();
            Some(vec![diagnostics::create_failure("the analysis panicked; see the server log")])
        });
        if let Some(new_diagnostics) = new_diagnostics.filter(|_| revision.is_current()) {
            let (uri, version) = (revision.uri.clone(), Some(revision.version));
            self.client.publish_diagnostics(uri, new_diagnostics, version).await;
        }
    }
}

/// `None` if `revision` was superseded during the analysis.
fn analyze(revision: &Revision, stack_values: bool) -> Option<Analysis> {
    let analysis = analysis::analyze(
        revision.positions.source.clone(),
        &create_options(revision, stack_values),
    );
    Some(analysis).filter(|_| revision.is_current())
}

fn create_options(revision: &Revision, stack_values: bool) -> analysis::Options {
    analysis::Options {
        stack_values,
        cancel: Some(revision.cancel_flag.clone()),
        ..Default::default()
    }
}
