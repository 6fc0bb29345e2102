//! The client's capabilities, and adaptation of responses to them.
//!
//! Only capabilities that change the structure of a response are tracked: a client ignores unknown
//! optional properties.

use tower_lsp::lsp_types::*;

#[derive(Clone, Copy, Default)]
pub(crate) struct ClientFeatures {
    pub(crate) supports_file_watching: bool,
    pub(crate) supports_token_refresh: bool,
    pub(crate) supports_hint_refresh: bool,
    pub(crate) supports_code_actions: bool,
    pub(crate) supports_document_changes: bool,
    pub(crate) supports_file_creation: bool,
    pub(crate) supports_prepare_rename: bool,
    supports_markdown: bool,
    supports_nested_symbols: bool,
    supports_operator_kind: bool,
}

impl From<ClientCapabilities> for ClientFeatures {
    fn from(capabilities: ClientCapabilities) -> Self {
        let workspace = capabilities.workspace.unwrap_or_default();
        let document = capabilities.text_document.unwrap_or_default();
        let file_watching =
            workspace.did_change_watched_files.and_then(|it| it.dynamic_registration);
        let token_refresh = workspace.semantic_tokens.and_then(|it| it.refresh_support);
        let hint_refresh = workspace.inlay_hint.and_then(|it| it.refresh_support);
        let actions = document.code_action.and_then(|it| it.code_action_literal_support);
        let formats = document.hover.and_then(|it| it.content_format).unwrap_or_default();
        let nested_symbols =
            document.document_symbol.and_then(|it| it.hierarchical_document_symbol_support);
        let kinds = document.completion.and_then(|it| it.completion_item_kind?.value_set);
        let edits = workspace.workspace_edit.unwrap_or_default();
        let operations = edits.resource_operations.unwrap_or_default();
        Self {
            supports_file_watching: file_watching == Some(true),
            supports_token_refresh: token_refresh == Some(true),
            supports_hint_refresh: hint_refresh == Some(true),
            supports_code_actions: actions.is_some(),
            supports_document_changes: edits.document_changes == Some(true),
            supports_file_creation: operations.contains(&ResourceOperationKind::Create),
            supports_prepare_rename: document.rename.and_then(|it| it.prepare_support)
                == Some(true),
            supports_markdown: formats.contains(&MarkupKind::Markdown),
            supports_nested_symbols: nested_symbols == Some(true),
            // LSP requires a client that sends `valueSet` to handle kinds outside it.
            supports_operator_kind: kinds.is_some(),
        }
    }
}

impl ClientFeatures {
    /// Changes only the markup kind, since a hover's Markdown is readable as plain text.
    pub(crate) fn adapt_hover(self, mut hover: Hover) -> Hover {
        if let (HoverContents::Markup(markup), false) =
            (&mut hover.contents, self.supports_markdown)
        {
            markup.kind = MarkupKind::PlainText;
        }
        hover
    }

    pub(crate) fn adapt_completions(self, mut response: CompletionResponse) -> CompletionResponse {
        if let (CompletionResponse::List(list), false) =
            (&mut response, self.supports_operator_kind)
        {
            for item in &mut list.items {
                if item.kind == Some(CompletionItemKind::OPERATOR) {
                    item.kind = Some(CompletionItemKind::KEYWORD);
                }
            }
        }
        response
    }

    pub(crate) fn adapt_symbols(
        self,
        uri: &Url,
        response: DocumentSymbolResponse,
    ) -> DocumentSymbolResponse {
        match response {
            DocumentSymbolResponse::Nested(symbols) if !self.supports_nested_symbols => {
                DocumentSymbolResponse::Flat(flatten_symbols(uri, symbols, None))
            }
            response => response,
        }
    }
}

fn flatten_symbols(
    uri: &Url,
    symbols: Vec<DocumentSymbol>,
    parent: Option<&str>,
) -> Vec<SymbolInformation> {
    let flatten_symbol = |symbol: DocumentSymbol| {
        let children =
            flatten_symbols(uri, symbol.children.unwrap_or_default(), Some(&symbol.name));
        #[expect(deprecated, reason = "the struct has no `Default`, so `deprecated` must be set")]
        let flat = SymbolInformation {
            name: symbol.name,
            kind: symbol.kind,
            location: Location::new(uri.clone(), symbol.selection_range),
            tags: None,
            deprecated: None,
            container_name: parent.map(str::to_owned),
        };
        Some(flat).filter(|it| it.kind != SymbolKind::NAMESPACE).into_iter().chain(children)
    };
    symbols.into_iter().flat_map(flatten_symbol).collect()
}
