//! A mock editor: an LSP client with one open document.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, make_range};

pub struct Editor {
    pub client: Client,
    pub uri: String,
    pub text: String,
    pub diagnostics: Vec<Value>,
    pub version: u64,
    pub directory: TempDir,
}

impl Editor {
    pub fn open(name: &str, text: &str) -> Self {
        Self::open_with_files(name, text, &[(name, text.as_bytes())])
    }

    pub fn open_with_files(name: &str, text: &str, files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            std::fs::write(directory.path().join(name), bytes).unwrap();
        }
        let uri = to_file_uri(&directory.path().join(name));
        Self::open_uri(uri, "befunge", text, directory)
    }

    pub fn open_untitled(language: &str, text: &str) -> Self {
        Self::open_uri("untitled:1".to_owned(), language, text, tempfile::tempdir().unwrap())
    }

    fn open_uri(uri: String, language: &str, text: &str, directory: TempDir) -> Self {
        let mut client = start_client();
        client.open(&uri, language, text).unwrap();
        let mut editor = Self {
            client,
            uri,
            text: text.to_owned(),
            diagnostics: Vec::new(),
            version: 0,
            directory,
        };
        editor.wait_for_diagnostics();
        editor
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn wait_for_diagnostics(&mut self) {
        self.diagnostics =
            to_array(self.client.wait_for_diagnostics(&self.uri, self.version).unwrap());
    }

    /// `edits` must be sorted and disjoint, with ranges that refer to the unedited text.
    pub fn apply_edits(&mut self, edits: &Value) {
        let mut changes = Vec::new();
        for edit in edits.as_array().unwrap().iter().rev() {
            let text = edit["newText"].as_str().unwrap();
            self.text.replace_range(self.to_offsets(&edit["range"]), text);
            changes.push(json!({ "range": edit["range"], "text": text }));
        }
        self.version += 1;
        let document = json!({ "uri": self.uri, "version": self.version });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        self.client.notify("textDocument/didChange", params).unwrap();
        self.wait_for_diagnostics();
    }

    /// Applies the edits of the program, and returns those of `funge.toml`.
    pub fn apply_workspace_edit(&mut self, edit: &Value) -> Vec<Value> {
        let mut operations = to_array(edit["documentChanges"].clone());
        let document_edit =
            operations.extract_if(.., |it| it["textDocument"]["uri"] == self.uri).next();
        if let Some(document_edit) = document_edit {
            assert_eq!(document_edit["textDocument"]["version"], self.version);
            self.apply_edits(&document_edit["edits"]);
        }
        operations
    }

    pub fn replace(&mut self, range: Value, text: &str) {
        self.apply_edits(&json!([{ "range": range, "newText": text }]));
    }

    /// Sends `method` for the position (`line`, `character`), with every request's parameters.
    pub fn request_at(&mut self, method: &str, line: usize, character: usize) -> Value {
        let range = make_range(line, character, character);
        self.request_with(method, json!({ "position": range["start"], "range": range }))
    }

    pub fn request_with(&mut self, method: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": self.uri });
        params["options"] = json!({ "tabSize": 4, "insertSpaces": true });
        params["context"] =
            json!({ "includeDeclaration": true, "diagnostics": [], "triggerKind": 1 });
        let method =
            if method.starts_with("funge/") { method } else { &format!("textDocument/{method}") };
        let mut response = self.client.request(method, params).unwrap();
        assert_eq!(response.get("error"), None);
        response["result"].take()
    }

    pub fn get_hover(&mut self, line: usize, character: usize) -> String {
        self.request_at("hover", line, character)["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Returns the text in the `range` of each item.
    pub fn get_range_texts<'a>(&self, items: impl IntoIterator<Item = &'a Value>) -> Vec<&str> {
        items.into_iter().map(|item| &self.text[self.to_offsets(&item["range"])]).collect()
    }

    pub fn get_dead_texts(&self) -> Vec<&str> {
        self.get_range_texts(self.diagnostics.iter().filter(|it| it["tags"] == json!([1])))
    }

    /// Returns the rule names of the errors and warnings.
    pub fn get_problem_codes(&self) -> Vec<&str> {
        let problems = self.diagnostics.iter().filter(|it| it["severity"] != 4);
        problems.map(|it| it["code"].as_str().unwrap_or("no rule")).collect()
    }

    fn to_offsets(&self, range: &Value) -> std::ops::Range<usize> {
        let [start, end] = ["start", "end"].map(|endpoint| {
            let [line, character] =
                ["line", "character"].map(|key| range[endpoint][key].as_u64().unwrap() as usize);
            let line =
                funge_core::syntax::text::split_lines(self.text.as_bytes()).nth(line).unwrap();
            let code_units: Vec<u16> = self.text[line.clone()].encode_utf16().collect();
            line.start + String::from_utf16(&code_units[..character]).unwrap().len()
        });
        start..end
    }
}

pub fn get_funge_path() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_funge"))
}

pub fn start_client() -> Client {
    let capabilities = json!({
        "workspace": {
            "didChangeWatchedFiles": { "dynamicRegistration": true },
            "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create"] },
            "semanticTokens": { "refreshSupport": true },
        },
        "textDocument": {
            "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } },
            "rename": { "prepareSupport": true },
            "hover": { "contentFormat": ["markdown"] },
            "completion": { "completionItemKind": { "valueSet": [] } },
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
        },
    });
    Client::start(get_funge_path(), &capabilities).unwrap()
}

pub fn to_file_uri(path: &Path) -> String {
    url::Url::from_file_path(path).unwrap().into()
}

pub fn to_array(value: Value) -> Vec<Value> {
    serde_json::from_value(value).unwrap()
}
