//! The server's capabilities.

use serde_json::json;
use tower_lsp::lsp_types::*;

use crate::client_capabilities::ClientFeatures;
use crate::config::{CONFIG_EDITED_COMMAND, SET_LANGUAGE_COMMAND};
use crate::refactor::REFACTOR_COMMAND;
use crate::repair::REPAIR_COMMAND;

pub(crate) fn build_initialize_result(client: ClientFeatures) -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let tokens = SemanticTokensOptions {
        legend: crate::tokens::create_legend(),
        range: Some(true),
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    let actions = CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR_REWRITE]),
        ..Default::default()
    };
    InitializeResult {
        capabilities: ServerCapabilities {
            text_document_sync: Some(sync.into()),
            semantic_tokens_provider: Some(tokens.into()),
            code_action_provider: client.supports_code_actions.then(|| actions.into()),
            completion_provider: Some(CompletionOptions::default()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: [
                    CONFIG_EDITED_COMMAND,
                    SET_LANGUAGE_COMMAND,
                    REFACTOR_COMMAND,
                    REPAIR_COMMAND,
                ]
                .map(str::to_owned)
                .into(),
                ..Default::default()
            }),
            rename_provider: Some(match client.supports_prepare_rename {
                true => OneOf::Right(RenameOptions {
                    prepare_provider: Some(true),
                    work_done_progress_options: Default::default(),
                }),
                false => OneOf::Left(true),
            }),
            hover_provider: Some(true.into()),
            definition_provider: Some(OneOf::Left(true)),
            references_provider: Some(OneOf::Left(true)),
            document_highlight_provider: Some(OneOf::Left(true)),
            document_symbol_provider: Some(OneOf::Left(true)),
            document_formatting_provider: Some(OneOf::Left(true)),
            inlay_hint_provider: Some(OneOf::Left(true)),
            ..Default::default()
        },
        server_info: Some(ServerInfo {
            name: "funge".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }),
    }
}

/// Watches the files other than the program that its findings depend on.
pub(crate) fn create_config_watcher() -> Registration {
    const TEST_FILE_PATTERN: &str = "**/*.{in,out,expected}";
    let pattern = format!("**/{}", funge_project::CONFIG_FILE);
    Registration {
        id: "config".to_owned(),
        method: "workspace/didChangeWatchedFiles".to_owned(),
        register_options: Some(
            json!({ "watchers": [{ "globPattern": pattern }, { "globPattern": TEST_FILE_PATTERN }] }),
        ),
    }
}
