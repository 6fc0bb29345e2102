use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

use crate::client::make_range;
use crate::editor::{Editor, start_client, to_array, to_file_uri};

#[test]
fn dead_ranges_update_after_edit() {
    let mut editor = Editor::open("a.bf", "1.@ one\n");
    assert_eq!(editor.get_dead_texts(), ["one"]);
    editor.replace(make_range(0, 0, 0), "@");
    assert_eq!(editor.get_dead_texts(), ["1.@ one"]);
    editor.replace(make_range(0, 0, 8), "@");
    assert_eq!(editor.diagnostics, [] as [Value; 0]);
}

#[test]
fn dead_ranges_merge_across_lines_but_not_paths() {
    assert_eq!(Editor::open("a.bf", "@ one\n\n  two\n").get_dead_texts(), ["one\n\n  two"]);
    assert_eq!(Editor::open("a.bf", "    v\none   two\n    @\n").get_dead_texts(), ["one", "two"]);
}

#[test]
fn errors_precede_dead_range_diagnostics() {
    let text = format!("v\n{}>01-0g.@\n", "v no\n".repeat(600));
    let editor =
        Editor::open_with_files("a.bf", &text, &[("funge.toml", b"dialect = \"93-wide\"")]);
    assert_eq!(editor.diagnostics[0]["code"], "out-of-bounds-access");
    assert_eq!(editor.get_dead_texts().len(), 600);
}

#[test]
fn diagnostics_match_check_command() {
    for line in include_str!("../cases/lint.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (text, config) =
            (case["source"].as_str().unwrap(), format!("dialect = {}", case["dialect"]));
        let files = [("a.bf", text.as_bytes()), ("funge.toml", config.as_bytes())];
        let editor = Editor::open_with_files("a.bf", text, &files);
        let output = cargo_bin_cmd!("funge")
            .args(["check", "--format", "json"])
            .arg(editor.get_path("a.bf"))
            .output();
        let findings: Vec<Value> = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        let mut expected: Vec<_> = findings.iter().map(|it| it["rule"].as_str().unwrap()).collect();
        let mut actual = editor.get_problem_codes();
        expected.sort_unstable();
        actual.sort_unstable();
        assert_eq!(actual, expected, "{}", case["name"]);
    }
}

#[test]
fn reloads_changed_config() {
    let mut editor = Editor::open("a.bf", "99*9*0g.@\n");
    assert_eq!(editor.get_problem_codes(), ["out-of-bounds-access"]);
    let registration =
        editor.client.wait_for(|it| it["method"] == "client/registerCapability").unwrap();
    assert!(registration.to_string().contains("**/funge.toml"));

    for (config, expected_rules) in [("dialect = \"98\"", &[][..]), ("dialect = 7 7", &["no rule"])]
    {
        std::fs::write(editor.get_path("funge.toml"), config).unwrap();
        let change = json!({ "uri": to_file_uri(&editor.get_path("funge.toml")), "type": 2 });
        editor
            .client
            .notify("workspace/didChangeWatchedFiles", json!({ "changes": [change] }))
            .unwrap();
        editor.wait_for_diagnostics();
        assert_eq!(editor.get_problem_codes(), expected_rules);
        editor.client.wait_for(|it| it["method"] == "workspace/semanticTokens/refresh").unwrap();
    }
}

#[test]
fn positions_are_correct_in_multibyte_text() {
    // Each comment takes the first eight cells of its row.
    for comment in ["12345678", "😀😀", "日本ab", "é\tabcde"] {
        for (bom, line_ending) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
            let text = format!("{bom}        v{line_ending}{comment}>67*.@ done{line_ending}");
            let mut editor = Editor::open("a.bf", &text);
            assert_eq!(editor.get_dead_texts(), [comment, "done"], "{text:?}");
            let multiply_column = comment.encode_utf16().count() + 3;
            assert!(editor.get_hover(1, multiply_column).contains("(11, 1)"), "{text:?}");
            editor.replace(make_range(1, multiply_column, multiply_column + 1), "+");
            assert!(editor.get_hover(1, multiply_column).contains("`13`"), "{text:?}");
            assert!(editor.get_hover(0, 8 + bom.chars().count()).contains("Go south"), "{text:?}");
        }
    }
}

#[test]
fn comment_in_legacy_encoding_preserves_width() {
    let cases: [(&[u8], &str); 4] = [
        (b"caf\xe9", "café"),
        (b"caf\xe9", "caf\u{fffd}"),
        (b"\x93\xfa\x96\x7b", "日本"),
        (b"\x93\xfa\x96\x7b", "\u{93}\u{fa}\u{96}{"),
    ];
    for (saved_bytes, displayed) in cases {
        let bytes = [b"    v\n", saved_bytes, b">1.@\n"].concat();
        let editor = Editor::open_with_files(
            "a.bf",
            &format!("    v\n{displayed}>1.@\n"),
            &[("a.bf", &bytes)],
        );
        assert_eq!(editor.get_dead_texts(), [displayed]);
    }
}

#[test]
fn untitled_buffer_dialect_depends_on_language_id() {
    let mut client = start_client();
    client.open("untitled:Untitled-1", "befunge98", "a.@ ten").unwrap();
    let diagnostics = to_array(client.wait_for_diagnostics("untitled:Untitled-1", 0).unwrap());
    assert_eq!(
        diagnostics.iter().map(|it| &it["range"]).collect::<Vec<_>>(),
        [&make_range(0, 4, 7)]
    );

    client
        .notify(
            "textDocument/didClose",
            json!({ "textDocument": { "uri": "untitled:Untitled-1" } }),
        )
        .unwrap();
    client.wait_for(|it| it["params"]["diagnostics"] == json!([])).unwrap();
}

#[test]
fn reports_config_error_in_config_until_fixed() {
    let config = ("funge.toml", &b"# \xc3\xa9\r\n\r\ndialect = \"99\"\r\n"[..]);
    let mut editor = Editor::open_with_files("a.bf", "@", &[config]);
    let is_for_config = |it: &Value| it["params"]["uri"].to_string().ends_with("funge.toml\"");
    let notification = editor.client.wait_for(is_for_config).unwrap();
    assert_eq!(notification["params"]["diagnostics"][0]["range"], make_range(2, 10, 14));
    assert_eq!(
        editor.diagnostics[0]["relatedInformation"][0]["location"]["range"],
        make_range(2, 10, 14)
    );

    std::fs::write(editor.get_path("funge.toml"), "").unwrap();
    editor.replace(make_range(0, 0, 0), "1");
    assert_eq!(editor.client.wait_for(is_for_config).unwrap()["params"]["diagnostics"], json!([]));
}

#[test]
fn language_id_overrides_extension_but_not_config() {
    for (name, config, dialect, chosen_dialect) in [
        ("a.bf", "", "98", json!("98")),
        ("a.uf", "", "unefunge", Value::Null),
        ("a.bf", "dialect = \"93\"", "93", Value::Null),
    ] {
        let mut editor = Editor::open_with_files(name, "a.@", &[("funge.toml", config.as_bytes())]);
        editor.client.open(&editor.uri, "befunge98", "a.@").unwrap();
        let cursor = editor.request_at("funge/cursor", 0, 0);
        assert_eq!(
            [&cursor["dialect"], &cursor["chosenDialect"]],
            [&json!(dialect), &chosen_dialect]
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn checks_600_open_files_under_memory_limit() {
    let mut command = std::process::Command::new("sh");
    command
        .args(["-c", "ulimit -v 1048576 && exec \"$0\" lsp"])
        .arg(crate::editor::get_funge_path());
    let mut client = crate::client::Client::spawn_command(&mut command).unwrap();
    client.request("initialize", json!({ "capabilities": {} })).unwrap();
    let uris: Vec<String> = (0..600).map(|index| format!("untitled:{index}")).collect();
    uris.iter().for_each(|uri| client.open(uri, "befunge", "99*9*0g.@").unwrap());
    for uri in &uris {
        assert_eq!(client.wait_for_diagnostics(uri, 0).unwrap()[0]["code"], "out-of-bounds-access");
    }
}
