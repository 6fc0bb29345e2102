use serde_json::{Value, json};

use crate::client::{Client, make_range};
use crate::editor::{Editor, get_funge_path, to_array, to_file_uri};

/// Reads a number into a variable below, and prints its double.
const DOUBLER: &str = "&02p02g2*v\n       @.<\nn\n";

fn find_action(editor: &mut Editor, range: Value, title: &str) -> Value {
    let actions = to_array(editor.request_with("codeAction", json!({ "range": range })));
    let found = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
    found.unwrap_or_else(|| panic!("no {title:?} in {actions:#?}")).clone()
}

fn execute_action(editor: &mut Editor, range: Value, title: &str) -> Value {
    editor.client.replies["workspace/applyEdit"] = json!({ "applied": true });
    let command = find_action(editor, range, title)["command"].take();
    editor.client.request("workspace/executeCommand", command).unwrap()["result"].take()
}

/// Returns the edits of `funge.toml`.
fn apply_sent_edit(editor: &mut Editor) -> Vec<Value> {
    let request = editor.client.wait_for(|it| it["method"] == "workspace/applyEdit").unwrap();
    editor.apply_workspace_edit(&request["params"]["edit"])
}

fn request_rename(editor: &mut Editor, character: usize, name: &str) -> Value {
    let position = make_range(0, character, character)["start"].take();
    let params =
        json!({ "textDocument": { "uri": editor.uri }, "position": position, "newName": name });
    editor.client.request("textDocument/rename", params).unwrap()
}

#[test]
fn insert_row_updates_addresses_in_any_text() {
    for (prefix, line_ending) in
        [("", "\n"), ("\u{feff}", "\r\n"), ("#!/usr/bin/env funge\n", "\n")]
    {
        let build_text = |rows: &str| format!("{prefix}{}", rows.replace('\n', line_ending));
        let mut editor = Editor::open("a.bf", &build_text(&DOUBLER.replace("n\n", "n 日本\n")));
        execute_action(
            &mut editor,
            make_range(1 + usize::from(prefix.len() > 3), 0, 0),
            "Insert a row",
        );
        apply_sent_edit(&mut editor);
        assert_eq!(editor.text, build_text("&03p03g2*v\n\n       @.<\nn 日本\n"));
    }
}

#[test]
fn make_room_returns_first_free_cell() {
    let mut editor = Editor::open("a.bf", "&2*.@\n");
    let selection = execute_action(&mut editor, make_range(0, 3, 3), "Make room for 4 cells");
    apply_sent_edit(&mut editor);
    assert_eq!((&*editor.text, selection), ("&2*    .@\n", make_range(0, 3, 3)));
}

#[test]
fn moves_variable_selected_at_reader() {
    let mut editor = Editor::open("a.bf", DOUBLER);
    execute_action(&mut editor, make_range(0, 6, 6), "Mark n for a move");
    execute_action(&mut editor, make_range(1, 3, 3), "Move the marked block to (3, 1)");
    apply_sent_edit(&mut editor);
    assert_eq!(editor.text.trim_end(), "&31p31g2*v\n   n   @.<");
}

#[test]
fn refactor_error_names_cell_and_offers_plain_edit() {
    let mut editor = Editor::open("a.bf", "&&g.v\n    @\n");
    editor.client.replies["window/showMessageRequest"] = json!({ "title": "Do the plain edit" });
    assert_eq!(execute_action(&mut editor, make_range(1, 0, 0), "Insert a row"), Value::Null);
    let request = editor.client.wait_for(|it| it["method"] == "window/showMessageRequest").unwrap();
    assert!(request["params"]["message"].as_str().unwrap().contains("(2, 0)"), "{request}");
    find_action(&mut editor, make_range(0, 0, 0), "Do the plain edit");
    apply_sent_edit(&mut editor);
    assert_eq!(editor.text, "&&g.v\n\n    @\n");
}

#[test]
fn refactor_error_offers_to_assume_tests_only_if_there_are_any() {
    let (program, title) = ("&&1p&1g.v\n        @\n", "Refactor, assuming the tests");
    let request_buttons = |editor: &mut Editor| {
        editor.client.replies["window/showMessageRequest"] = json!({ "title": title });
        execute_action(editor, make_range(1, 0, 0), "Insert a row");
        let request = editor.client.wait_for(|it| it["method"] == "window/showMessageRequest");
        request.unwrap()["params"]["actions"].take()
    };
    let plain_edit = json!({ "title": "Do the plain edit" });
    assert_eq!(request_buttons(&mut Editor::open("a.bf", program)), json!([plain_edit]));

    let mut editor = Editor::open_with_files("a.bf", program, &[("a.in", b"7 0 0")]);
    assert_eq!(request_buttons(&mut editor), json!([{ "title": title }, plain_edit]));
    find_action(&mut editor, make_range(0, 0, 0), title);
    apply_sent_edit(&mut editor);
    assert_eq!(editor.text, "&&2p&2g.v\n\n        @\n");
    let message = editor.client.wait_for(|it| it["method"] == "window/showMessage").unwrap();
    assert!(message["params"]["message"].as_str().unwrap().contains("stays within"), "{message}");
}

#[test]
fn size_optimization_is_single_edit() {
    let mut editor = Editor::open("a.bf", "25*:*.@\n");
    let edit = find_action(&mut editor, make_range(0, 1, 1), "Write 100 as \"d\"")["edit"].take();
    editor.apply_workspace_edit(&edit);
    assert_eq!(editor.text.replace(' ', ""), "\"d\".@\n");
}

#[test]
fn rename_stores_variable_name_in_directive() {
    let mut editor = Editor::open("a.bf", DOUBLER);
    assert_eq!(editor.request_at("prepareRename", 0, 6)["placeholder"], "n");
    assert_eq!(editor.request_at("prepareRename", 0, 7), Value::Null);
    assert!(request_rename(&mut editor, 6, "two words")["error"]["message"].is_string());
    let edit = request_rename(&mut editor, 6, "total")["result"].take();
    editor.apply_workspace_edit(&edit);
    assert!(editor.get_hover(0, 6).contains("the variable `total`"), "{}", editor.text);
}

#[test]
fn rename_writes_config_when_directive_is_unsafe() {
    let mut editor = Editor::open("a.bf", "&01p&&g.@\n");
    let edit = request_rename(&mut editor, 3, "total")["result"].take();
    assert!(!editor.get_path("funge.toml").exists(), "the user has not accepted the rename");
    let operation = editor.apply_workspace_edit(&edit).remove(1);
    let [uri, text] = [&operation["textDocument"]["uri"], &operation["edits"][0]["newText"]];
    editor.client.open(uri.as_str().unwrap(), "toml", text.as_str().unwrap()).unwrap();
    assert!(editor.get_hover(0, 3).contains("`total`"));
}

#[test]
fn config_names_update_in_same_versioned_edit() {
    let toml = "[programs.\"a.bf\"]\nnames = [\"0,2 total\"]\n";
    let files = [("funge.toml", toml.as_bytes()), ("a.bf", DOUBLER.as_bytes())];
    let mut editor = Editor::open_with_files("a.bf", DOUBLER, &files);
    let config_uri = to_file_uri(&editor.get_path("funge.toml"));
    editor.client.open(&config_uri, "toml", toml).unwrap();
    editor.client.change(&config_uri, 7, json!({ "text": format!("# unsaved\n{toml}") })).unwrap();
    execute_action(&mut editor, make_range(1, 0, 0), "Insert a row");
    let range =
        json!({ "start": { "line": 2, "character": 0 }, "end": { "line": 3, "character": 0 } });
    let edits = json!([{ "range": range, "newText": "names = [\"0,3 total\"]\n" }]);
    let expected = json!({ "textDocument": { "uri": config_uri, "version": 7 }, "edits": edits });
    assert_eq!(apply_sent_edit(&mut editor), [expected]);
    assert_eq!(std::fs::read_to_string(editor.get_path("funge.toml")).unwrap(), toml);
}

#[cfg(unix)]
#[test]
fn config_uri_uses_client_directory_uri() {
    let mut editor = Editor::open("a.bf", "");
    std::os::unix::fs::symlink(editor.directory.path(), editor.get_path("link")).unwrap();
    let directory_uri = format!("{}/./link", to_file_uri(editor.directory.path()));
    editor.uri = format!("{directory_uri}/b.bf");
    editor.client.open(&editor.uri, "befunge", "&01p&&g.@\n").unwrap();
    let edit = request_rename(&mut editor, 3, "total")["result"].take();
    assert_eq!(edit["documentChanges"][0]["uri"], format!("{directory_uri}/funge.toml"));
}

#[test]
fn client_without_document_changes_gets_plain_edit_with_its_uri() {
    let mut client = Client::start(get_funge_path(), &json!({})).unwrap();
    for uri in ["file://", "file:////server/share/a.bf", "file://HOST/a/../b.bf", "no scheme"] {
        client.open(uri, "befunge", DOUBLER).unwrap();
        assert!(client.wait_for_diagnostics(uri, 0).unwrap().is_array());
        let position = json!({ "line": 0, "character": 6 });
        let params =
            json!({ "textDocument": { "uri": uri }, "position": position, "newName": "sum" });
        let edit = client.request("textDocument/rename", params).unwrap()["result"].take();
        assert!(edit["changes"][uri].is_array(), "{edit}");
    }
}

#[test]
fn prepare_rename_requires_client_support() {
    for (is_supported, expected) in
        [(false, json!(true)), (true, json!({ "prepareProvider": true }))]
    {
        let capabilities =
            json!({ "textDocument": { "rename": { "prepareSupport": is_supported } } });
        let mut client = Client::spawn(get_funge_path()).unwrap();
        let response =
            client.request("initialize", json!({ "capabilities": capabilities })).unwrap();
        assert_eq!(response["result"]["capabilities"]["renameProvider"], expected);
    }
}

#[test]
fn shutdown_does_not_wait_for_apply_edit_response() {
    let mut editor = Editor::open("a.bf", DOUBLER);
    let command = find_action(&mut editor, make_range(1, 0, 0), "Insert a row")["command"].take();
    editor.client.ignored_method = Some("workspace/applyEdit");
    let request = json!({ "jsonrpc": "2.0", "id": "edit", "method": "workspace/executeCommand", "params": command });
    editor.client.send(request.to_string().as_bytes()).unwrap();
    editor.client.wait_for(|it| it["method"] == "workspace/applyEdit").unwrap();
    assert_eq!(editor.client.request("shutdown", Value::Null).unwrap().get("error"), None);
    let response = editor.client.wait_for(|it| it["id"] == "edit").unwrap();
    assert_eq!(response["error"]["message"], "the server shut down before the edit was applied");
}

#[test]
fn automatic_trigger_offers_no_refactorings() {
    let mut editor = Editor::open("a.bf", DOUBLER);
    let context = json!({ "diagnostics": [], "triggerKind": 2 });
    let params = json!({ "textDocument": { "uri": editor.uri }, "range": make_range(0, 1, 1), "context": context });
    assert_eq!(
        editor.client.request("textDocument/codeAction", params).unwrap()["result"],
        json!([])
    );
}
