//! Dispatches each LSP message to its document or handler.

mod commands;
mod extensions;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use funge_ide::Program;
use serde_json::Value;
use tokio::sync::watch;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use crate::client_capabilities::ClientFeatures;
use crate::config::PublishedErrors;
use crate::config_buffers::ConfigBuffers;
use crate::documents::Document;
use crate::pool::{AnalysisPool, Priority};
use crate::revision::{CheckResult, Revision};
use crate::{actions, capabilities, diagnostics, refactor, responses, tokens};

pub(crate) struct Server {
    client: Client,
    pool: AnalysisPool,
    client_features: OnceLock<ClientFeatures>,
    documents: Mutex<HashMap<Url, Document>>,
    config_errors: Mutex<PublishedErrors>,
    config_buffers: ConfigBuffers,
    is_shutting_down: watch::Sender<bool>,
}

impl Server {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            pool: AnalysisPool::new(client.clone()),
            client,
            client_features: OnceLock::new(),
            documents: Mutex::default(),
            config_errors: Mutex::default(),
            config_buffers: ConfigBuffers::default(),
            is_shutting_down: watch::Sender::new(false),
        }
    }

    pub(crate) fn is_initialized(&self) -> bool {
        self.client_features.get().is_some()
    }

    /// Lets the requests that wait for the client's reply finish without it.
    pub(crate) fn stop_waiting_for_client(&self) {
        self.is_shutting_down.send_replace(true);
    }

    /// Removes a document whose text is unknown, since edits based on stale text could corrupt it.
    pub(crate) async fn discard_document(&self, uri: Url, reason: &str) {
        self.lock_documents().remove(&uri);
        self.config_buffers.close(&uri);
        self.client.publish_diagnostics(uri, vec![diagnostics::create_failure(reason)], None).await;
    }

    fn lock_documents(&self) -> MutexGuard<'_, HashMap<Url, Document>> {
        self.documents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_revision(&self, document: &TextDocumentIdentifier) -> Option<Arc<Revision>> {
        self.lock_documents().get(&document.uri)?.revision()
    }

    /// Publishes each error of a `funge.toml` in that file, while it affects an open program.
    async fn publish_config_errors(&self) {
        let revisions: Vec<_> =
            self.lock_documents().values().filter_map(Document::revision).collect();
        let errors = revisions.iter().filter_map(|it| Some((&it.uri, it.config_error.as_ref()?)));
        let updates =
            self.config_errors.lock().unwrap_or_else(PoisonError::into_inner).update(errors);
        drop(revisions);
        for (uri, diagnostics) in updates {
            self.client.publish_diagnostics(uri, diagnostics, None).await;
        }
    }

    /// Reanalyses every document, since its settings may have changed.
    async fn reconfigure(&self) {
        self.lock_documents().values_mut().for_each(|it| it.start_revision(Priority::Background));
        self.publish_config_errors().await;
        // In a separate task, since a request must not block on the client.
        let (client, features) = (self.client.clone(), self.get_client_features());
        tokio::spawn(async move {
            // A client that fails to refresh shows the old colours until the next edit.
            if features.supports_token_refresh {
                let _ = client.semantic_tokens_refresh().await;
            }
            if features.supports_hint_refresh {
                let _ = client.inlay_hint_refresh().await;
            }
        });
    }

    fn get_client_features(&self) -> ClientFeatures {
        self.client_features.get().copied().unwrap_or_default()
    }

    /// Runs `handler` once the current text is analysed and linted.
    async fn respond<T: Send + 'static>(
        &self,
        document: &TextDocumentIdentifier,
        handler: impl FnOnce(&Revision, &CheckResult) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(revision) = self.get_revision(document) else { return Ok(None) };
        let checked = revision.wait_for_check().await?;
        run_blocking(move || handler(&revision, &checked)).await
    }

    /// Like [`Self::respond`], with stack values if they are ready before the timeout.
    async fn respond_with_stack_values<T: Send + 'static>(
        &self,
        document: &TextDocumentIdentifier,
        handler: impl FnOnce(&Revision, &CheckResult) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(revision) = self.get_revision(document) else { return Ok(None) };
        self.pool.request_stack_values(&revision);
        revision.get_program_with_timeout(true).await;
        let checked = revision.wait_for_check().await?;
        run_blocking(move || handler(&revision, &checked)).await
    }

    /// Runs `handler` without the analysis if that is not ready before the timeout.
    async fn respond_with_timeout<T: Send + 'static>(
        &self,
        document: &TextDocumentIdentifier,
        needs_stack_values: bool,
        handler: impl FnOnce(&Revision, Option<&Program>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(revision) = self.get_revision(document) else { return Ok(None) };
        // A position request is often followed by a hover, which needs stack values.
        self.pool.request_stack_values(&revision);
        let program = revision.get_program_with_timeout(needs_stack_values).await;
        run_blocking(move || handler(&revision, program.as_deref())).await
    }
}

pub(crate) async fn run_blocking<T: Send + 'static>(
    task: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(task).await.map_err(|_panic| Error::internal_error())
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        Ok(capabilities::build_initialize_result(
            *self.client_features.get_or_init(|| params.capabilities.into()),
        ))
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.get_client_features().supports_file_watching {
            // If registration fails, a changed configuration still takes effect at the next edit.
            let _ =
                self.client.register_capability(vec![capabilities::create_config_watcher()]).await;
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.lock_documents().clear();
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let item = params.text_document;
        if self.config_buffers.open(&item) {
            return self.reconfigure().await;
        }
        let (uri, config_buffers) = (item.uri.clone(), self.config_buffers.clone());
        let document =
            Document::open(item, self.pool.clone(), config_buffers, self.get_client_features());
        self.lock_documents().insert(uri, document);
        self.publish_config_errors().await;
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let is_config = match self.lock_documents().get_mut(&params.text_document.uri) {
            Some(document) => {
                document.apply_changes(params.text_document.version, params.content_changes);
                false
            }
            None => self.config_buffers.apply_changes(params),
        };
        if is_config { self.reconfigure().await } else { self.publish_config_errors().await }
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        if let Some(document) = self.lock_documents().get_mut(&params.text_document.uri) {
            document.handle_save();
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if self.config_buffers.close(&params.text_document.uri) {
            return self.reconfigure().await;
        }
        self.lock_documents().remove(&params.text_document.uri);
        self.client.publish_diagnostics(params.text_document.uri, Vec::new(), None).await;
        self.publish_config_errors().await;
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.reconfigure().await;
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.dispatch_command(params).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let (target, client) = (params.text_document_position_params, self.get_client_features());
        self.respond_with_timeout(&target.text_document, true, move |revision, program| {
            Some(client.adapt_hover(responses::build_hover(revision, program, target.position)?))
        })
        .await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let (target, client) = (params.text_document_position, self.get_client_features());
        self.respond_with_timeout(&target.text_document, false, move |revision, program| {
            Some(client.adapt_completions(responses::list_completions(
                revision,
                program,
                target.position,
            )))
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        let target = params.text_document_position_params;
        self.respond_with_timeout(&target.text_document, false, move |revision, program| {
            responses::list_highlights(revision, program?, target.position)
        })
        .await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let target = params.text_document_position_params;
        self.respond(&target.text_document, move |revision, checked| {
            responses::find_definitions(revision, &checked.program, target.position)
        })
        .await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let target = params.text_document_position;
        self.respond(&target.text_document, move |revision, checked| {
            responses::find_references(revision, &checked.program, target.position, params.context)
        })
        .await
    }

    async fn document_symbol(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        let client = self.get_client_features();
        self.respond(&params.text_document, move |revision, checked| {
            Some(
                client.adapt_symbols(
                    &revision.uri,
                    responses::list_symbols(revision, &checked.program),
                ),
            )
        })
        .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.respond_with_stack_values(&params.text_document, move |revision, checked| {
            Some(responses::list_hints(revision, &checked.program, params.range))
        })
        .await
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        let byte_count =
            self.get_revision(&params.text_document).map(|it| it.positions.source.bytes().len());
        if byte_count > Some(tokens::MAX_TOKENIZED_BYTES) {
            // After an empty result clients would stop requesting ranges, and they would display
            // any other error to the user.
            return Err(Error::request_cancelled());
        }
        self.respond(&params.text_document, |revision, checked| {
            Some(tokens::compute_tokens(&revision.positions, &checked.program, None).into())
        })
        .await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        self.respond(&params.text_document, move |revision, checked| {
            Some(
                tokens::compute_tokens(&revision.positions, &checked.program, Some(params.range))
                    .into(),
            )
        })
        .await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let CodeActionParams { text_document, range, context, .. } = params;
        let pending = self
            .lock_documents()
            .get(&text_document.uri)
            .map_or(Vec::new(), |it| it.pending_refactorings.clone());
        // Refactorings apply to every cell, so automatic requests would mark them all as fixable.
        let includes_refactorings = context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC)
            && actions::is_kind_requested(&context, &CodeActionKind::REFACTOR_REWRITE);
        self.respond_with_stack_values(&text_document, move |revision, checked| {
            let mut actions = actions::list_quick_fixes(revision, checked, range, &context);
            actions.extend(crate::repair::offer_repair(revision, &context).map(Into::into));
            if includes_refactorings {
                let refactorings = refactor::list_refactorings(revision, checked, range, pending);
                actions.extend(refactorings.into_iter().map(Into::into));
                for action in actions::list_dialect_actions(revision, checked) {
                    let is_same = |other: &CodeActionOrCommand| matches!(other, CodeActionOrCommand::CodeAction(it) if it.title == action.title);
                    if !actions.iter().any(is_same) {
                        actions.push(CodeAction { kind: Some(CodeActionKind::REFACTOR_REWRITE), ..action }.into());
                    }
                }
            }
            Some(actions)
        })
        .await
    }

    async fn prepare_rename(
        &self,
        target: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        self.respond(&target.text_document, move |revision, checked| {
            refactor::prepare_rename(revision, &checked.program, target.position)
        })
        .await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let (target, name) = (params.text_document_position, params.new_name);
        let renamed = self.respond(&target.text_document, move |revision, checked| {
            Some(refactor::rename_cell(revision, checked, target.position, name))
        });
        renamed.await?.transpose().map_err(|reason| Error::invalid_params(escape_links(&reason)))
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let formatted = self.respond(&params.text_document, move |revision, checked| {
            Some(actions::format_document(revision, checked))
        });
        match formatted.await?.transpose() {
            Ok(edits) => Ok(edits),
            Err(reason) => {
                let message = format!("This file is left as it is: {}", escape_links(&reason));
                self.client.show_message(MessageType::WARNING, message).await;
                Ok(None)
            }
        }
    }
}

/// VS Code turns `[text](target)` in a message into a link, and a message may quote the program.
fn escape_links(message: &str) -> String {
    message.replace("](", "] (")
}
