//! The open documents: the client's text and the current revision of each.

use std::path::PathBuf;
use std::sync::Arc;

use funge_core::{DialectChoice, Language, Text};
use funge_ide::grid::Grid;
use funge_project::{Screening, Settings};
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use crate::client_capabilities::ClientFeatures;
use crate::config_buffers::ConfigBuffers;
use crate::encoding::Encoding;
use crate::pool::{AnalysisPool, Priority};
use crate::positions::{PositionMap, apply_change};
use crate::refactor;
use crate::revision::{AnalysisResult, Revision};

pub(crate) struct Document {
    item: TextDocumentItem,
    path: Option<PathBuf>,
    encoding: Encoding,
    pool: AnalysisPool,
    config_buffers: ConfigBuffers,
    client: ClientFeatures,
    /// `None` if the text is too large to load.
    revision: Option<Arc<Revision>>,
    /// Set by a quick fix if there is no `funge.toml` to store it in.
    pub(crate) chosen_language: Option<Language>,
    pub(crate) typing: Option<crate::grid::TypingSession>,
    offered_texts: crate::grid::OfferedTexts,
    /// A refactoring that a code action can complete. Cleared by the next edit.
    pub(crate) pending_refactorings: Vec<refactor::RefactorRequest>,
    /// The latest completed analysis, which is reused if an edit changes only dead cells.
    last_analysis: Option<AnalysisResult>,
}

impl Document {
    pub(crate) fn open(
        item: TextDocumentItem,
        pool: AnalysisPool,
        config_buffers: ConfigBuffers,
        client: ClientFeatures,
    ) -> Self {
        let mut document = Self {
            path: get_file_path(&item.uri),
            item,
            encoding: Encoding::default(),
            pool,
            config_buffers,
            client,
            revision: None,
            chosen_language: None,
            typing: None,
            offered_texts: Default::default(),
            pending_refactorings: Vec::new(),
            last_analysis: None,
        };
        document.detect_encoding();
        document.start_revision(Priority::Background);
        document
    }

    pub(crate) fn revision(&self) -> Option<Arc<Revision>> {
        self.revision.clone()
    }

    pub(crate) fn create_grid(&self) -> Grid {
        let revision = self.revision.as_ref();
        let is_98 = revision.is_some_and(|it| it.positions.source.dialect().language.is_98());
        self.encoding.create_grid(&self.item.text, is_98)
    }

    pub(crate) fn apply_changes(
        &mut self,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        (self.item.version, self.pending_refactorings) = (version, Vec::new());
        for change in changes {
            apply_change(&mut self.item.text, change);
        }
        // A full screening would delay each keystroke in a long-running program that needs none.
        let is_inferred =
            self.revision.as_ref().is_some_and(|it| it.positions.source.evidence().is_some());
        self.start_revision_with(
            Priority::Foreground,
            if is_inferred { Screening::Full } else { Screening::Quick },
        );
    }

    /// Saving may have changed the encoding. Also runs the full screening that edits skip.
    pub(crate) fn handle_save(&mut self) {
        let has_other_dialect = self.revision.as_ref().is_some_and(|revision| {
            let source = &revision.positions.source;
            let reloaded =
                revision.settings.create_source(source.text().clone(), DialectChoice::default());
            reloaded.dialect() != source.dialect()
        });
        if self.detect_encoding() || has_other_dialect {
            self.start_revision(Priority::Foreground);
        }
    }

    /// Creates a revision of the current text. `funge.toml` is reread each time, which is cheap and
    /// keeps the findings correct for clients without file watching.
    pub(crate) fn start_revision(&mut self, priority: Priority) {
        self.start_revision_with(priority, Screening::Full);
    }

    fn start_revision_with(&mut self, priority: Priority, screening: Screening) {
        let stale = self.revision.take().inspect(|stale| stale.cancel_analysis());
        self.last_analysis =
            stale.and_then(|it| it.get_latest_analysis()).or(self.last_analysis.take());
        let (uri, version) = (self.item.uri.clone(), self.item.version);
        let (bytes, non_ascii) = self.encoding.encode(&self.item.text);
        let text = match Text::decode(bytes) {
            Ok(text) => text,
            Err(reason) => return self.pool.publish_failure(uri, version, reason),
        };
        let loaded_settings =
            self.path.as_ref().map(|path| self.config_buffers.create_project().get_settings(path));
        let (mut settings, config_error) = match loaded_settings.transpose() {
            Ok(settings) => (settings.unwrap_or_default(), None),
            Err(error) => (Default::default(), Some(error)),
        };
        let client_language = self.get_client_language(&settings);
        settings.dialect.language = client_language.or(settings.dialect.language);
        let source = settings.load_source(text, DialectChoice::default(), screening);

        let revision = Arc::new(Revision {
            uri,
            version,
            is_dialect_from_client: client_language == Some(source.dialect().language),
            positions: PositionMap { source, non_ascii, is_utf8: self.encoding == Encoding::Utf8 },
            encoding: self.encoding.clone(),
            settings,
            config_error,
            config_buffers: self.config_buffers.clone(),
            client: self.client,
            cancel_flag: Arc::default(),
            progress: Default::default(),
            offered_texts: self.offered_texts.clone(),
        });
        // To save memory, a large analysis is retained for only one edit.
        let previous = self.last_analysis.clone();
        self.last_analysis.take_if(|_| !revision.is_small());
        self.pool.schedule_check(&revision, priority, previous);
        self.revision = Some(revision);
    }

    /// The client's Funge-98 mode overrides a Befunge-93 file extension, but not the configuration.
    fn get_client_language(&self, settings: &Settings) -> Option<Language> {
        let is_overridable = !settings.is_language_configured
            && settings.dialect.language.is_none_or(|language| !language.is_98());
        let mode_language = (self.item.language_id == "befunge98").then_some(Language::Befunge98);
        self.chosen_language.or(mode_language).filter(|_| is_overridable)
    }

    fn detect_encoding(&mut self) -> bool {
        let detected =
            self.path.as_ref().map(|path| Encoding::detect_from_file(path, &self.item.text));
        std::mem::replace(&mut self.encoding, detected.unwrap_or_default()) != self.encoding
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        self.revision.take().inspect(|stale| stale.cancel_analysis());
    }
}

/// `None` for `file://`, which Neovim sends for an unnamed buffer.
pub(crate) fn get_file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|path| uri.scheme() == "file" && path.file_name().is_some())
}
