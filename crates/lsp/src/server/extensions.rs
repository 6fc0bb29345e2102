//! The custom requests, which LSP does not define.

use std::sync::Arc;

use funge_ide::grid::Grid;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;

use super::Server;
use crate::cursor::{self, CursorInfo};
use crate::grid::{
    self, DocumentVersion, RectangleParams, RectangleResult, TypeParams, TypeResult, TypingSession,
};
use crate::responses;
use crate::revision::Revision;

impl Server {
    pub(crate) async fn handle_cursor(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<CursorInfo>> {
        self.respond_with_timeout(&params.text_document, false, move |revision, program| {
            Some(cursor::describe_cursor(revision, program, params.position))
        })
        .await
    }

    pub(crate) async fn handle_unproved(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<Vec<Range>>> {
        self.respond(&params.text_document, |revision, checked| {
            Some(responses::list_unproved_ranges(revision, &checked.program))
        })
        .await
    }

    pub(crate) async fn handle_type(&self, params: TypeParams) -> Result<Option<TypeResult>> {
        let Some((revision, grid)) = self.get_grid(&params.text_document) else { return Ok(None) };
        let is_new_key = self.lock_documents().get_mut(&revision.uri).is_some_and(|document| {
            TypingSession::begin_request(&mut document.typing, &grid, &revision, &params)
        });
        self.resolve_arrival(&revision, &grid).await;
        if is_new_key {
            self.with_typing(&revision, |session| session.apply_key(&params));
        }
        self.resolve_arrival(&revision, &grid).await;
        Ok(self.with_typing(&revision, |session| session.build_result(&grid)))
    }

    /// Sets the direction of a cursor that the user has moved. `grid` is the text of `revision`.
    async fn resolve_arrival(&self, revision: &Revision, grid: &Grid) {
        if self.with_typing(revision, |session| session.needs_analysis(grid)) == Some(true)
            && let Some(program) = revision.get_program_with_timeout(false).await
        {
            self.with_typing(revision, |session| session.set_arrival(program.analysis()));
        }
    }

    fn with_typing<T>(
        &self,
        revision: &Revision,
        action: impl FnOnce(&mut TypingSession) -> T,
    ) -> Option<T> {
        self.lock_documents().get_mut(&revision.uri)?.typing.as_mut().map(action)
    }

    pub(crate) async fn handle_rectangle(
        &self,
        params: RectangleParams,
    ) -> Result<Option<RectangleResult>> {
        let Some((_, before)) = self.get_grid(&params.text_document) else { return Ok(None) };
        grid::edit_rectangle(&before, params)
            .map(Some)
            .map_err(|error| Error::invalid_params(error.to_string()))
    }

    /// `None` if `requested.version` is not the current version.
    fn get_grid(&self, requested: &DocumentVersion) -> Option<(Arc<Revision>, Grid)> {
        let documents = self.lock_documents();
        let document = documents.get(&requested.uri)?;
        let revision = document.revision()?;
        requested
            .version
            .is_none_or(|it| it == revision.version)
            .then(|| (revision, document.create_grid()))
    }
}
