//! One version of a document, and its asynchronously computed analysis.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use funge_core::analysis::Analysis;
use funge_ide::Program;
use funge_project::{ConfigError, Settings};
use tokio::sync::watch;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::Url;

use crate::client_capabilities::ClientFeatures;
use crate::config_buffers::ConfigBuffers;
use crate::encoding::Encoding;
use crate::positions::PositionMap;

/// For a text up to this size, a hover waits for the analysis without a timeout.
const MAX_SMALL_TEXT_BYTES: usize = 16 << 10;
/// Maximum time that a hover waits for the analysis of a larger text.
const ANALYSIS_TIMEOUT: Duration = Duration::from_millis(5);

pub(crate) struct Revision {
    pub(crate) uri: Url,
    pub(crate) version: i32,
    pub(crate) positions: PositionMap,
    pub(crate) encoding: Encoding,
    pub(crate) settings: Settings,
    pub(crate) config_error: Option<ConfigError>,
    pub(crate) config_buffers: ConfigBuffers,
    pub(crate) client: ClientFeatures,
    /// The dialect was chosen in the client, so `funge run` would not detect it.
    pub(crate) is_dialect_from_client: bool,
    pub(crate) cancel_flag: Arc<AtomicBool>,
    pub(crate) progress: watch::Sender<AnalysisProgress>,
    pub(crate) offered_texts: crate::grid::OfferedTexts,
}

#[derive(Default)]
pub(crate) struct AnalysisProgress {
    /// Set before `findings`, so that a hover need not wait for the linter.
    analysis_result: Option<AnalysisResult>,
    findings: Option<Arc<[funge_lint::Diagnostic]>>,
    are_stack_values_requested: bool,
    /// No further result will be set.
    is_abandoned: bool,
}

#[derive(Clone)]
pub(crate) struct AnalysisResult {
    pub(crate) program: Arc<Program>,
    pub(crate) has_stack_values: bool,
}

pub(crate) struct CheckResult {
    pub(crate) program: Arc<Program>,
    pub(crate) findings: Arc<[funge_lint::Diagnostic]>,
}

impl Revision {
    /// Waits for the analysis and the findings; fails if an edit cancels them first.
    pub(crate) async fn wait_for_check(&self) -> Result<CheckResult> {
        self.wait_until(|progress| progress.findings.is_some()).await;
        let progress = self.progress.borrow();
        let results = progress.analysis_result.clone().zip(progress.findings.clone());
        let (AnalysisResult { program, .. }, findings) =
            results.ok_or_else(Error::content_modified)?;
        Ok(CheckResult { program, findings })
    }

    /// Waits for an analysis, with stack values if `needs_stack_values`; `None` if it is cancelled.
    pub(crate) async fn wait_for_analysis(
        &self,
        needs_stack_values: bool,
    ) -> Option<AnalysisResult> {
        let is_sufficient = |it: &AnalysisResult| it.has_stack_values || !needs_stack_values;
        self.wait_until(|progress| progress.analysis_result.as_ref().is_some_and(is_sufficient))
            .await;
        self.get_latest_analysis()
    }

    /// The latest analysis, after waiting at most `ANALYSIS_TIMEOUT` unless the text is small.
    pub(crate) async fn get_program_with_timeout(
        &self,
        needs_stack_values: bool,
    ) -> Option<Arc<Program>> {
        match self.is_small() {
            true => drop(self.wait_for_analysis(needs_stack_values).await),
            false => drop(
                tokio::time::timeout(ANALYSIS_TIMEOUT, self.wait_for_analysis(needs_stack_values))
                    .await,
            ),
        }
        self.get_latest_analysis().map(|result| result.program)
    }

    pub(crate) fn get_latest_analysis(&self) -> Option<AnalysisResult> {
        self.progress.borrow().analysis_result.clone()
    }

    pub(crate) fn is_small(&self) -> bool {
        self.positions.source.bytes().len() <= MAX_SMALL_TEXT_BYTES
    }

    pub(crate) fn is_current(&self) -> bool {
        !self.cancel_flag.load(Ordering::Relaxed)
    }

    pub(crate) fn set_analysis(&self, analysis: Analysis, has_stack_values: bool) -> Arc<Program> {
        let program = Program::with_annotations(analysis, &self.settings.annotations);
        let program = Arc::new(program.with_tests(self.settings.load_tests()));
        let result = AnalysisResult { program: program.clone(), has_stack_values };
        self.progress.send_modify(|progress| progress.analysis_result = Some(result));
        program
    }

    pub(crate) fn set_findings(&self, findings: Arc<[funge_lint::Diagnostic]>) {
        self.progress.send_modify(|progress| progress.findings = Some(findings));
    }

    /// Returns whether the caller is the first to request stack values.
    pub(crate) fn claim_stack_analysis(&self) -> bool {
        self.progress
            .send_if_modified(|it| !std::mem::replace(&mut it.are_stack_values_requested, true))
    }

    /// Wakes all tasks that wait for the analysis.
    pub(crate) fn abandon_analysis(&self) {
        self.progress.send_modify(|progress| progress.is_abandoned = true);
    }

    pub(crate) fn cancel_analysis(&self) {
        self.cancel_flag.store(true, Ordering::Relaxed);
        self.abandon_analysis();
    }

    async fn wait_until(&self, is_ready: impl Fn(&AnalysisProgress) -> bool) {
        drop(self.progress.subscribe().wait_for(|it| it.is_abandoned || is_ready(it)).await);
    }
}
