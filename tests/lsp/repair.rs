use serde_json::{Value, json};

use crate::client::make_range;
use crate::editor::{Editor, to_array};

fn open_with_test(text: &str) -> Editor {
    let files: [(&str, &[u8]); 3] = [("a.bf", b"@"), ("a.in", b"5\r\n"), ("a.out", b"25 ")];
    Editor::open_with_files("a.bf", text, &files)
}

fn find_repair_command(editor: &mut Editor, trigger_kind: u32) -> Option<Value> {
    let context = json!({ "diagnostics": [], "triggerKind": trigger_kind });
    let document = json!({ "uri": editor.uri });
    let params =
        json!({ "textDocument": document, "range": make_range(0, 0, 0), "context": context });
    let mut response = editor.client.request("textDocument/codeAction", params).unwrap();
    let mut commands =
        to_array(response["result"].take()).into_iter().map(|mut it| it["command"].take());
    commands.find(|command| command["command"] == "funge.repair")
}

#[test]
fn repair_is_offered_on_request_and_edits_the_unsaved_text() {
    let mut editor = open_with_test("&:+.@ carré\n");
    assert_eq!(find_repair_command(&mut editor, 2), None);
    let command = find_repair_command(&mut editor, 1).unwrap();
    editor.client.replies["workspace/applyEdit"] = json!({ "applied": true });
    editor.client.request("workspace/executeCommand", command).unwrap();
    let request = editor.client.wait_for(|it| it["method"] == "workspace/applyEdit").unwrap();
    editor.apply_workspace_edit(&request["params"]["edit"]);
    assert_eq!(editor.text, "&:*.@ carré\n");
    assert_eq!(find_repair_command(&mut editor, 1), None);
}
