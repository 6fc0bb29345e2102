use serde_json::{Value, json};

use crate::client::{Client, make_range};
use crate::editor::{Editor, get_funge_path, start_client};

#[test]
fn exit_terminates_process_with_open_stdin() {
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        let mut client = start_client();
        if shuts_down {
            assert_eq!(
                client.request("shutdown", Value::Null).unwrap().get("result"),
                Some(&Value::Null)
            );
        }
        client.notify("exit", Value::Null).unwrap();
        assert_eq!(client.process.wait().unwrap().code(), Some(status));
    }
}

#[test]
fn server_survives_invalid_messages() {
    let mut editor = Editor::open("a.bf", "67*.@");
    let too_large = vec![b'x'; (32 << 20) + 1];
    let messages: [(&[u8], i64); 9] = [
        (b"{", -32700),
        (b"", -32700),
        (b"\xff\xfe", -32700),
        (&too_large, -32700),
        (b"[1]", -32600),
        (br#"{"jsonrpc":"2.0","id":"a","method":7}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":"b","method":"no/such"}"#, -32601),
        (br#"{"jsonrpc":"2.0","id":"$","method":"$/no/such"}"#, -32601),
        (br#"{"jsonrpc":"2.0","id":"c","method":"textDocument/hover","params":{}}"#, -32602),
    ];
    for (message, code) in messages {
        editor.client.send(message).unwrap();
        let response = editor.client.wait_for(|it| it.get("error").is_some()).unwrap();
        assert_eq!(response["error"]["code"], code);
    }
    assert!(editor.get_hover(0, 2).contains("42"));
}

#[test]
fn requests_succeed_at_any_position_in_unusual_text() {
    let methods = [
        "hover",
        "definition",
        "references",
        "documentHighlight",
        "documentSymbol",
        "completion",
        "inlayHint",
        "semanticTokens/range",
        "semanticTokens/full",
        "codeAction",
        "formatting",
        "funge/cursor",
    ];
    let texts =
        ["", "\u{feff}", "#!/x", "\"😀\"12\r\n\x0c'é01-:g\r\0?", "11x\n 00x", "h\x0c>;a;2k:t\"\n"];
    for name in ["a.bf", "a.b98", "a.uf", "a.t98"] {
        for text in texts {
            let mut editor = Editor::open(name, text);
            for (line, character) in
                [(0, 0), (0, 2), (0, 6), (1, 0), (1, 3), (0, 999), (u32::MAX as usize, 1)]
            {
                for method in methods {
                    editor.request_at(method, line, character);
                }
            }
        }
    }
}

#[test]
fn tolerates_out_of_range_edits_and_unknown_documents() {
    let mut editor = Editor::open("a.bf", "1");
    editor.client.change("file:///not/open.bf", 1, json!({ "text": "@" })).unwrap();
    editor
        .client
        .change(&editor.uri, 1, json!({ "range": make_range(7, 9, 3), "text": ".@" }))
        .unwrap();
    assert!(editor.get_hover(0, 2).contains("Stop"));
}

#[test]
fn rapid_edits_skip_stale_versions() {
    const EDIT_COUNT: u64 = 200;
    let mut editor = Editor::open("a.bf", "@");
    for version in 1..=EDIT_COUNT {
        let text = format!(">1+:.v\n^    <  {version}");
        editor.client.change(&editor.uri, version, json!({ "text": text })).unwrap();
    }
    let final_diagnostics = editor.client.wait_for_diagnostics(&editor.uri, EDIT_COUNT).unwrap();
    assert!(
        final_diagnostics.as_array().unwrap().iter().any(|it| it["range"] == make_range(1, 8, 11))
    );
    let versions: Vec<_> = editor
        .client
        .pending_messages
        .iter()
        .filter_map(|it| it["params"]["version"].as_u64())
        .collect();
    assert!(versions.is_sorted() && versions.len() < EDIT_COUNT as usize - 1, "{versions:?}");
}

#[test]
fn responds_to_requests_sent_before_shutdown() {
    let mut client = start_client();
    client.open("untitled:1", "befunge", "67*.@").unwrap();
    let params = json!({ "textDocument": { "uri": "untitled:1" }, "position": make_range(0, 2, 2)["start"] });
    let hover = json!({ "jsonrpc": "2.0", "id": "hover", "method": "textDocument/hover", "params": params });
    client.send(hover.to_string().as_bytes()).unwrap();
    client.request("shutdown", Value::Null).unwrap();
    let response = client.pending_messages.iter().find(|it| it["id"] == "hover").unwrap();
    assert!(response.to_string().contains("`42`"));
}

#[test]
fn enforces_lifecycle_order() {
    let get_error_code = |client: &mut Client, method, params| {
        client.request(method, params).unwrap()["error"]["code"].as_i64()
    };
    let mut client = Client::spawn(get_funge_path()).unwrap();
    client.open("untitled:early", "befunge", "Q@").unwrap();
    for method in ["textDocument/hover", "no/such", "shutdown"] {
        assert_eq!(get_error_code(&mut client, method, json!({})), Some(-32002), "{method}");
    }
    client.notify("exit", Value::Null).unwrap();
    assert_eq!(client.process.wait().unwrap().code(), Some(1));
    assert_eq!(client.pending_messages, [Value::Null; 0]);

    let mut client = start_client();
    assert_eq!(
        get_error_code(&mut client, "initialize", json!({ "capabilities": {} })),
        Some(-32600)
    );
    assert_eq!(get_error_code(&mut client, "shutdown", json!({})), None);
    for method in ["textDocument/hover", "no/such", "shutdown"] {
        assert_eq!(get_error_code(&mut client, method, json!({})), Some(-32600), "{method}");
    }
}

#[test]
fn cancelled_request_gets_response() {
    let mut client = start_client();
    let is_cancelled = |attempt: u64| {
        let uri = format!("untitled:{attempt}");
        client.open(&uri, "befunge", ">1+:0g$").unwrap();
        let (method, params) =
            ("textDocument/documentSymbol", json!({ "textDocument": { "uri": uri } }));
        let request = json!({ "jsonrpc": "2.0", "id": uri, "method": method, "params": params });
        client.send(request.to_string().as_bytes()).unwrap();
        client.notify("$/cancelRequest", json!({ "id": uri })).unwrap();
        client.wait_for(|it| it["id"] == uri).unwrap()["error"]["code"] == -32800
    };
    // Retry, since the analysis may finish before the cancellation arrives.
    assert!((0..20).any(is_cancelled));
}

#[test]
fn invalid_response_is_not_treated_as_request() {
    let mut client = start_client();
    client.send(br#"{"jsonrpc":"2.0","id":2}"#).unwrap();
    assert_eq!(client.request("shutdown", Value::Null).unwrap().get("error"), None);
}

#[test]
fn unparsable_edit_invalidates_document() {
    let too_large = json!({ "text": "@".repeat(32 << 20) }).to_string();
    for change in [r#"{"text":"\ud83d"}"#, r#"{"text":7}"#, &too_large] {
        let mut editor = Editor::open("a.bf", "1.@  ");
        let document = json!({ "uri": editor.uri, "version": 1 });
        let params = format!(r#"{{"contentChanges":[{change}],"textDocument":{document}}}"#);
        let edit =
            format!(r#"{{"jsonrpc":"2.0","method":"textDocument/didChange","params":{params}}}"#);
        editor.client.send(edit.as_bytes()).unwrap();
        let published = editor.client.wait_for(|it| it["params"]["uri"] == editor.uri).unwrap();
        assert!(published.to_string().contains("this file is not checked"), "{published}");
        assert_eq!(editor.request_at("formatting", 0, 0), Value::Null);

        editor.client.open(&editor.uri, "befunge", "1.@  ").unwrap();
        assert_ne!(editor.request_at("formatting", 0, 0), Value::Null);
    }
}

#[test]
fn responses_respect_client_capabilities() {
    let text = "\"d\":*01p01g.Q@";
    let detect_features = |editor: &mut Editor| {
        let completions = editor.request_at("completion", 0, 13)["items"].to_string();
        [
            editor.request_at("hover", 0, 3)["contents"]["kind"] == "markdown",
            editor.request_at("documentSymbol", 0, 0)[0]["location"]["uri"] != editor.uri,
            completions.contains(r#""kind":24"#),
        ]
    };
    let mut editor = Editor::open("a.bf", text);
    assert_eq!(detect_features(&mut editor), [true; 3]);

    editor.client = Client::spawn(get_funge_path()).unwrap();
    let response = editor.client.request("initialize", json!({ "capabilities": {} })).unwrap();
    assert_eq!(response["result"]["capabilities"].get("codeActionProvider"), None);
    editor.client.open(&editor.uri, "befunge", text).unwrap();
    assert_eq!(detect_features(&mut editor), [false; 3]);
}
