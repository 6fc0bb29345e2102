use serde_json::{Value, json};

use crate::client::make_range;
use crate::editor::{Editor, to_array};

const COUNTER: &str = "002p>02g1+:02p9-v\n    ^           _\"enod\",,,,@\nn\n";

fn collect_ranges(items: Value) -> Vec<Value> {
    to_array(items).iter().map(|item| item["range"].clone()).collect()
}

/// Returns the text and type of each semantic token.
fn get_tokens(text: &str) -> Vec<String> {
    const TOKEN_TYPES: [&str; 9] = [
        "number", "operator", "macro", "keyword", "string", "type", "function", "variable",
        "comment",
    ];
    let mut editor = Editor::open("a.bf", text);
    let data: Vec<usize> =
        serde_json::from_value(editor.request_at("semanticTokens/full", 0, 0)["data"].take())
            .unwrap();
    let (mut line, mut column) = (0, 0);
    let tokens = data.chunks(5).map(|token| {
        (line, column) = (line + token[0], token[1] + if token[0] == 0 { column } else { 0 });
        let text = editor
            .get_range_texts([&json!({ "range": make_range(line, column, column + token[2]) })])[0];
        format!("{text} {}", TOKEN_TYPES[token[3]])
    });
    tokens.collect()
}

#[test]
fn semantic_tokens_follow_control_flow() {
    let expected = [
        "v macro",
        "1 variable",
        "日本 comment",
        "\" string",
        "+ string",
        "\" string",
        "> macro",
        "20 number",
        "g type",
        ". function",
        "@ keyword",
    ];
    assert_eq!(get_tokens("v 1 日本\n\"\n+\n\"\n>20g.@"), expected);
}

#[test]
fn large_document_requires_range_tokens() {
    let mut editor = Editor::open("a.b98", &format!("@\n{}", format!("{:999}x\n", "").repeat(600)));
    let full_response = editor.client.request(
        "textDocument/semanticTokens/full",
        json!({ "textDocument": { "uri": editor.uri } }),
    );
    assert_eq!(full_response.unwrap()["error"]["code"], -32800);
    let range_response =
        editor.request_with("semanticTokens/range", json!({ "range": make_range(300, 0, 1000) }));
    assert_eq!(range_response["data"], json!([300, 999, 1, 8, 0]));
}

#[test]
fn definition_resolves_get_and_arrow_targets() {
    let mut editor = Editor::open("a.bf", COUNTER);
    assert_eq!(collect_ranges(editor.request_at("definition", 0, 7)), [make_range(2, 0, 1)]);
    assert_eq!(collect_ranges(editor.request_at("definition", 0, 16)), [make_range(1, 16, 17)]);
}

#[test]
fn references_list_readers_and_writers() {
    let mut editor = Editor::open("a.bf", COUNTER);
    let references =
        [make_range(0, 3, 4), make_range(0, 7, 8), make_range(0, 13, 14), make_range(2, 0, 1)];
    assert_eq!(collect_ranges(editor.request_at("references", 2, 0)), references);
    assert_eq!(collect_ranges(editor.request_at("references", 0, 7)), references);
    let kinds: Vec<Value> = to_array(editor.request_at("documentHighlight", 2, 0))
        .iter()
        .map(|it| it["kind"].clone())
        .collect();
    assert_eq!(kinds, [3, 2, 3, 1]);
}

#[test]
fn references_on_call_list_subroutine_callers() {
    let mut editor = Editor::open("a.b98", "\"RBUS\"4(v\n        >020C020C\n1.0R");
    let expected = [make_range(1, 12, 13), make_range(1, 16, 17), make_range(2, 0, 1)];
    assert_eq!(collect_ranges(editor.request_at("references", 1, 12)), expected);
    assert_eq!(collect_ranges(editor.request_at("references", 2, 0)), expected);
}

#[test]
fn rename_on_call_targets_subroutine() {
    let text = "\"RBUS\"4(v\n        >020C\n1.0R\nfunge: name(0,2 show) name(8,1 outer)";
    assert_eq!(
        Editor::open("a.b98", text).request_at("prepareRename", 1, 12)["placeholder"],
        "show"
    );
}

#[test]
fn completion_filters_instructions_by_name() {
    let mut editor = Editor::open("a.b98", "1adup");
    let items = to_array(editor.request_at("completion", 0, 5)["items"].take());
    assert_eq!(items.len(), 1, "{items:?}");
    editor.apply_edits(&json!([items[0]["textEdit"]]));
    assert_eq!(editor.text, "1a:");
    let items = to_array(editor.request_at("completion", 0, 2)["items"].take());
    let add_item = items.iter().find(|item| item["label"] == "+").unwrap();
    assert_eq!(add_item["textEdit"]["range"], make_range(0, 2, 2));
}

#[test]
fn highlight_covers_path_between_branches() {
    let mut editor = Editor::open("a.bf", COUNTER);
    let path = to_array(editor.request_at("documentHighlight", 1, 23));
    assert_eq!(editor.get_range_texts(&path), ["_\"enod\",,,,@"]);
}

fn format_outline(symbols: &Value, depth: usize) -> String {
    let format_symbol = |it: &Value| {
        let [name, detail] = ["name", "detail"].map(|key| it[key].as_str().unwrap());
        format!("{:depth$}{name}: {detail}\n{}", "", format_outline(&it["children"], depth + 2))
    };
    symbols.as_array().unwrap().iter().map(format_symbol).collect()
}

#[test]
fn outline_is_nested_and_named() {
    let expected = "\
loop while (n+1)-9: (4, 0)
Variables: 1
  n: (0, 2), written by 2, read by 1
Strings: 1
  \"done\": going east
";
    assert_eq!(
        format_outline(&Editor::open("a.bf", COUNTER).request_at("documentSymbol", 0, 0), 0),
        expected
    );

    let text = "\"RBUS\"4($$010C@\n9>:>1-:#v_$1-:#v_$0R\n   ^    <\n ^             <\n\
        funge: name(0,1 count) name(3,1 inner)";
    assert_eq!(Editor::open("a.bf", " v\n>?<\n @").request_at("documentSymbol", 0, 0), json!([]));
    let symbols = Editor::open("a.b98", text).request_at("documentSymbol", 0, 0);
    let outline = format_outline(&symbols, 0);
    assert!(
        outline.starts_with("count: called from 1 call site\n  loop: (1, 1)\n    inner: loop\n"),
        "{outline}"
    );
}

#[test]
fn output_loop_is_named_after_its_string() {
    let symbols = Editor::open("a.bf", "0\"?ohW\">:#,_@").request_at("documentSymbol", 0, 0);
    assert_eq!(symbols[0]["name"], "output loop for \"Who?\"");
}

#[test]
fn inlay_hints_appear_only_at_row_end() {
    let hints =
        to_array(Editor::open("a.bf", "67*1+\"olleH\"@ end\n").request_at("inlayHint", 0, 0));
    assert_eq!(hints.len(), 1);
    assert_eq!(hints[0]["position"], json!({ "line": 0, "character": 17 }));
    assert_eq!(hints[0]["label"], " 67*1+ = 43, shorter as \"+\" · “Hello”");
}

#[test]
fn cursor_request_returns_cell_and_path() {
    let cursor =
        Editor::open("a.bf", "#!/usr/bin/env funge\n1 v\n\n  @\n").request_at("funge/cursor", 1, 2);
    let create_blank = |line, character, is_vertical| json!({ "position": { "line": line, "character": character }, "isVertical": is_vertical });
    let expected = json!({
        "dialect": "93",
        "chosenDialect": null,
        "inference": null,
        "unchecked": null,
        "cell": "(2, 0)",
        "playfield": { "width": 80, "lastLine": 25 },
        "steps": [make_range(1, 0, 1), make_range(1, 2, 3), make_range(3, 2, 3)],
        "blanks": [create_blank(1, 1, false), create_blank(2, 2, true)],
    });
    assert_eq!(cursor, expected);
}
