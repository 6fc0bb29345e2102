//! The `workspace/executeCommand` commands that code actions and plug-ins send.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;

use super::{Server, escape_links};
use crate::actions::list_dialect_actions;
use crate::config::{CONFIG_EDITED_COMMAND, EditedConfig, LanguageChoice, SET_LANGUAGE_COMMAND};
use crate::refactor::{
    self, ASSUME_TESTS_TITLE, REFACTOR_COMMAND, RefactorKind, RefactorRequest, RefactorResult,
};
use crate::repair::{self, REPAIR_COMMAND};

/// If the client takes longer to apply an edit, the command's result has no selection.
const APPLY_TIMEOUT: Duration = Duration::from_secs(30);
const PLAIN_EDIT_TITLE: &str = "Do the plain edit";

impl Server {
    pub(super) async fn dispatch_command(
        &self,
        params: ExecuteCommandParams,
    ) -> Result<Option<Value>> {
        match params.command.as_str() {
            SET_LANGUAGE_COMMAND => self.set_language(parse_argument(params)?).await?,
            CONFIG_EDITED_COMMAND => self.record_config_edit(parse_argument(params)?).await,
            REPAIR_COMMAND => self.handle_repair(parse_argument(params)?).await?,
            REFACTOR_COMMAND => {
                let selection = self.handle_refactor(parse_argument(params)?).await?;
                return Ok(selection.and_then(|range| serde_json::to_value(range).ok()));
            }
            _ => return Err(Error::method_not_found()),
        }
        Ok(None)
    }

    async fn set_language(&self, LanguageChoice { uri, language }: LanguageChoice) -> Result<()> {
        let language =
            language.parse().map_err(|error| Error::invalid_params(format!("{error}")))?;
        match self.lock_documents().get_mut(&uri) {
            Some(document) => document.chosen_language = Some(language),
            None => return Err(Error::invalid_params("the document at `uri` is not open")),
        }
        self.reconfigure().await;
        Ok(())
    }

    async fn record_config_edit(&self, EditedConfig { uri, text }: EditedConfig) {
        self.config_buffers.record_applied_edit(uri, text);
        self.reconfigure().await;
    }

    async fn handle_refactor(&self, request: RefactorRequest) -> Result<Option<Range>> {
        let document = TextDocumentIdentifier::new(request.uri.clone());
        if let RefactorKind::PickUp = request.kind {
            self.set_pending_refactorings(&document.uri, vec![request]);
            let instructions = "At the destination, run the code action “Move the marked block”.";
            self.client.show_message(MessageType::INFO, instructions).await;
            return Ok(None);
        }
        let Some(revision) = self.get_revision(&document) else { return Ok(None) };
        let outcome = self.respond(&document, move |revision, checked| {
            let run_request = |request| refactor::run_refactoring(revision, checked, request);
            let plain_request = request.to_plain();
            Some(run_request(&request).map_err(|rejection| {
                // An action with a command also edits funge.toml, and is left to the code actions.
                let directive_actions = list_dialect_actions(revision, checked)
                    .into_iter()
                    .filter(|it| it.command.is_none());
                let mut alternatives = Vec::from_iter(directive_actions.filter_map(|it| {
                    Some(Alternative { title: it.title, edit: it.edit?, evidence: None })
                }));
                let mut pending = Vec::new();
                for (title, request, result) in [
                    (
                        ASSUME_TESTS_TITLE,
                        request.to_assuming_tests(),
                        rejection.assumed_result.map(|it| *it),
                    ),
                    (PLAIN_EDIT_TITLE, plain_request.clone(), run_request(&plain_request).ok()),
                ] {
                    if let Some(RefactorResult { edit, evidence, .. }) = result {
                        alternatives.push(Alternative {
                            title: title.to_owned(),
                            edit: edit.edit,
                            evidence,
                        });
                        pending.push(request);
                    }
                }
                (rejection.reason, pending, alternatives)
            }))
        });
        match outcome
            .await?
            .filter(|_| revision.is_current())
            .ok_or_else(Error::content_modified)?
        {
            Ok(change) => self.apply_result(change).await,
            Err((reason, pending, alternatives)) => {
                if !pending.is_empty() {
                    self.set_pending_refactorings(&document.uri, pending);
                }
                let client = self.client.clone();
                tokio::spawn(async move {
                    let chosen = show_refactor_error(&client, &reason, alternatives).await;
                    if let Some(chosen) = chosen.filter(|_| revision.is_current())
                        && client.apply_edit(chosen.edit).await.is_ok_and(|it| it.applied)
                    {
                        show_evidence(&client, chosen.evidence).await;
                    }
                });
                Ok(None)
            }
        }
    }

    async fn handle_repair(&self, document: TextDocumentIdentifier) -> Result<()> {
        let Some(revision) = self.get_revision(&document) else { return Ok(()) };
        let outcome = self.respond(&document, |revision, checked| {
            Some(repair::compute_repair(revision, checked))
        });
        let (level, message) = match outcome.await?.filter(|_| revision.is_current()) {
            None => return Err(Error::content_modified()),
            Some(Err(reason)) => (MessageType::WARNING, format!("Nothing was changed: {reason}.")),
            Some(Ok((edit, message))) => {
                let selection = Some(Range::default());
                // The selection is returned only if the client has applied the edit.
                match self.apply_result(RefactorResult { edit, selection, evidence: None }).await? {
                    Some(_) => (MessageType::INFO, message),
                    None => return Ok(()),
                }
            }
        };
        self.client.show_message(level, escape_links(&message)).await;
        Ok(())
    }

    /// Returns the selection if the client has applied the edit.
    async fn apply_result(
        &self,
        RefactorResult { edit, selection, evidence }: RefactorResult,
    ) -> Result<Option<Range>> {
        // In its own task, because tower-lsp panics at the reply to a request that was dropped.
        let (client, workspace_edit) = (self.client.clone(), edit.edit);
        let request = tokio::spawn(async move { client.apply_edit(workspace_edit).await });
        let mut is_shutting_down = self.is_shutting_down.subscribe();
        let shutdown = async move { is_shutting_down.wait_for(|&it| it).await.is_ok() };
        let reply = pin!(tokio::time::timeout(APPLY_TIMEOUT, request));
        let Either::Left((reply, _)) = select(reply, pin!(shutdown)).await else {
            let message = "the server shut down before the edit was applied".into();
            return Err(Error { message, ..Error::request_cancelled() });
        };
        let is_applied =
            matches!(reply, Ok(Ok(Ok(ApplyWorkspaceEditResponse { applied: true, .. }))));
        if let Some(config) = edit.config.filter(|_| is_applied) {
            self.record_config_edit(config).await;
        }
        show_evidence(&self.client, evidence.filter(|_| is_applied)).await;
        Ok(selection.filter(|_| is_applied))
    }

    fn set_pending_refactorings(&self, uri: &Url, requests: Vec<RefactorRequest>) {
        if let Some(document) = self.lock_documents().get_mut(uri) {
            document.pending_refactorings = requests;
        }
    }
}

/// An edit that is offered instead of a rejected refactoring.
struct Alternative {
    title: String,
    edit: WorkspaceEdit,
    /// Shown once the edit is applied.
    evidence: Option<String>,
}

async fn show_evidence(client: &Client, evidence: Option<String>) {
    if let Some(evidence) = evidence {
        let message = format!("Refactored: {}.", escape_links(&evidence));
        client.show_message(MessageType::INFO, message).await;
    }
}

/// Shows `reason`, and returns the one of `alternatives` that the user selects.
async fn show_refactor_error(
    client: &Client,
    reason: &str,
    alternatives: Vec<Alternative>,
) -> Option<Alternative> {
    let mut message = format!("Nothing was changed: {}.", escape_links(reason));
    if !alternatives.is_empty() {
        let items = alternatives.iter().map(|it| MessageActionItem {
            title: it.title.clone(),
            properties: Default::default(),
        });
        let items = Some(Vec::from_iter(items));
        match client.show_message_request(MessageType::WARNING, &message, items).await {
            Ok(chosen) => {
                let chosen = chosen?.title;
                return alternatives.into_iter().find(|it| it.title == chosen);
            }
            Err(_) if alternatives.iter().any(|it| it.title == ASSUME_TESTS_TITLE) => {
                message += " The code actions now offer to refactor assuming the tests.";
            }
            Err(_) if alternatives.iter().any(|it| it.title == PLAIN_EDIT_TITLE) => {
                message += " The code actions now offer the plain edit.";
            }
            Err(_) => message += " The code actions offer to set the dialect.",
        }
    }
    client.show_message(MessageType::WARNING, message).await;
    None
}

fn parse_argument<T: DeserializeOwned>(params: ExecuteCommandParams) -> Result<T> {
    let first_argument = params.arguments.into_iter().next().unwrap_or_default();
    serde_json::from_value(first_argument).map_err(|error| Error::invalid_params(error.to_string()))
}
