use serde_json::{Value, json};

use crate::client::make_range;
use crate::editor::Editor;

/// Sends one `funge/type` request, applies its edits, and returns its result.
fn send_input(editor: &mut Editor, mut input: Value) -> Value {
    if input["position"].is_null() {
        input["position"] = make_position(0, 0);
    }
    let result = editor.request_with("funge/type", input);
    if result["edits"] != json!([]) {
        editor.apply_edits(&result["edits"]);
    }
    result
}

fn type_text(editor: &mut Editor, text: &str) -> Value {
    send_input(editor, json!({ "key": "text", "text": text }))
}

fn make_position(line: usize, character: usize) -> Value {
    json!({ "line": line, "character": character })
}

#[test]
fn typing_follows_cell_column_after_multibyte_characters() {
    let mut editor = Editor::open("a.bf", "\r\n😀. ....\r\n");
    let result = type_text(&mut editor, "12345vx");
    assert_eq!(editor.text, "12345v\r\n😀.x....\r\n");
    assert_eq!([&result["position"], &result["status"]], [&make_position(2, 5), &json!("south")]);
}

#[test]
fn reverts_external_change_unless_undo() {
    let mut editor = Editor::open("a.bf", "");
    type_text(&mut editor, "1v");
    editor.replace(make_range(0, 1, 2), "");
    let result = send_input(&mut editor, json!({ "key": "sync" }));
    assert_eq!((&*editor.text, &result["status"]), ("1v", &json!("south")));
    assert!(result["message"].as_str().unwrap().starts_with("reverted an edit"));

    editor.replace(make_range(0, 1, 2), "");
    let result = send_input(&mut editor, json!({ "key": "sync", "change": "undo" }));
    assert_eq!((&*editor.text, &result["status"]), ("1", &json!("east")));
}

#[test]
fn retried_request_is_idempotent() {
    let mut editor = Editor::open("a.bf", "");
    let input = json!({ "key": "text", "text": "1", "id": 5, "position": make_position(0, 0) });
    editor.request_with("funge/type", input.clone());
    let result = send_input(&mut editor, input);
    assert_eq!((&*editor.text, &result["position"]), ("1", &make_position(0, 1)));
}

#[test]
fn selection_is_rectangular_across_short_rows() {
    let mut editor = Editor::open("a.bf", "1234\n5\n6789\n");
    send_input(&mut editor, json!({ "key": "start", "position": make_position(0, 1) }));
    let extend_input = json!({ "key": "follow", "extend": true, "position": make_position(2, 2) });
    let result = send_input(&mut editor, extend_input);
    assert_eq!(
        result["selection"],
        json!([make_range(0, 1, 3), make_range(1, 1, 3), make_range(2, 1, 3)])
    );
    let result = send_input(&mut editor, json!({ "key": "cut" }));
    assert_eq!((&*editor.text, &result["clipboard"]), ("1  4\n5\n6  9\n", &json!("23\n  \n78")));
}

#[test]
fn cuts_and_pastes_rectangle_past_line_end() {
    let mut editor = Editor::open("a.bf", "abc\nd\n");
    let corners = json!({ "start": make_position(1, 3), "end": make_position(0, 0) });
    let cut = editor.request_with("funge/rectangle", json!({ "action": "cut", "range": corners }));
    editor.apply_edits(&cut["edits"]);
    let paste = json!({ "action": "paste", "range": make_range(1, 4, 4), "text": cut["text"] });
    let pasted = editor.request_with("funge/rectangle", paste);
    editor.apply_edits(&pasted["edits"]);
    assert_eq!(editor.text, "\n    abc\n    d\n");
}

#[test]
fn version_mismatch_returns_null() {
    let mut editor = Editor::open("a.bf", "");
    let document = json!({ "uri": editor.uri, "version": 7 });
    let params =
        json!({ "textDocument": document, "position": make_position(0, 0), "key": "delete" });
    assert_eq!(editor.client.request("funge/type", params).unwrap()["result"], Value::Null);
}
