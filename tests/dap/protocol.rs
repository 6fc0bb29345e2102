use serde_json::{Value, json};

use crate::editor::Editor;

#[test]
fn session_survives_invalid_requests() {
    let mut editor = Editor::new("a.bf", "1.@", &[]);
    for (command, arguments) in [
        ("next", json!({ "threadId": 1 })),
        ("launch", json!({})),
        ("launch", json!({ "program": "missing.bf" })),
        ("launch", json!({ "program": editor.program, "dialect": "94" })),
    ] {
        assert_eq!(editor.send(command, arguments)["success"], false, "{command}");
    }
    editor.launch(json!({ "stopOnEntry": true }));
    for body in ["{", "[]", "{\"seq\":\"x\"}"] {
        editor.send_raw(body);
    }
    for (command, arguments) in [
        ("dance", json!(7)),
        ("next", json!({ "threadId": u64::MAX })),
        ("variables", json!({ "variablesReference": 99 })),
        ("setBreakpoints", json!("no")),
        ("evaluate", json!({ "expression": "(".repeat(100_000) })),
        ("setExpression", json!({ "expression": "top", "value": "1" })),
        ("setExpression", json!({ "expression": "cell(80, 0)", "value": "1" })),
    ] {
        assert_eq!(editor.send(command, arguments)["success"], false, "{command}");
    }
    assert_eq!(editor.console.matches("skipped").count(), 3);
    editor.run_to_end();
    assert_eq!(editor.output, "1 ");
}

#[test]
fn initialize_is_required_first_and_only_once() {
    let mut editor = Editor::spawn("a.bf", "@", &[]);
    editor.send_raw("{");
    let error_response = editor.send("launch", json!({ "program": editor.program }));
    assert_eq!(error_response["body"]["error"]["format"], "launch needs initialize first");
    assert_eq!(editor.send("initialize", json!({ "linesStartAt1": null }))["seq"], 2);
    assert_eq!(editor.send("initialize", json!({}))["success"], false);
}

#[test]
fn unparsable_request_gets_error_response() {
    let mut editor = Editor::open("a.bf", "@");
    editor.send_raw(r#"{"arguments":{"expression":"\ud83d"},"seq":99,"command":"evaluate"}"#);
    assert_eq!(editor.receive_until(|message| message["request_seq"] == 99)["success"], false);
}

#[test]
fn locations_use_client_index_base_and_path_format() {
    let mut editor = Editor::spawn("a b.bf", "v\n>1.@", &[]);
    let capabilities =
        json!({ "linesStartAt1": false, "columnsStartAt1": false, "pathFormat": "uri" });
    editor.request("initialize", capabilities);
    let uri = url::Url::from_file_path(&editor.program).unwrap().to_string();
    let breakpoints = json!([{ "line": 1, "column": 2 }]);
    editor.request(
        "setBreakpoints",
        json!({ "source": { "path": uri }, "breakpoints": breakpoints }),
    );
    editor.launch(json!({}));
    assert_eq!(editor.wait_for_stop(), "breakpoint 1:2");
    assert_eq!(editor.evaluate_in_repl("x"), "2");
    let trace = editor.request("stackTrace", json!({ "threadId": 1 }));
    assert_eq!(trace["stackFrames"][0]["source"]["path"], uri);
}

#[test]
fn variables_support_filtering_paging_and_truncation() {
    let mut editor = Editor::open("a.b98", "ff*a*k1@");
    (0..6).for_each(|_| _ = editor.resume("next"));
    let mut list_names = |scope, mut arguments: Value| {
        arguments["variablesReference"] = editor.find_scope(scope);
        let variables = editor.request("variables", arguments)["variables"].take();
        Value::from_iter(variables.as_array().unwrap().iter().map(|it| it["name"].clone()))
    };
    let page = json!({ "filter": "indexed", "start": 2000, "count": 2 });
    assert_eq!(list_names("Stack", page), json!(["[2000]", "[2001]"]));
    assert_eq!(list_names("Stack", json!({ "filter": "named" })), json!([]));
    assert_eq!(list_names("Stack", json!({}))[1000], "…");
    assert_eq!(list_names("Pointer", json!({ "start": 1, "count": 1 })), json!(["direction"]));
    assert_eq!(list_names("Pointer", json!({ "filter": "indexed" })), json!([]));
}
