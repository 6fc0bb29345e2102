use serde_json::{Value, json};

use crate::editor::{Editor, to_array, to_file_uri};

fn find_fix(editor: &mut Editor, title: &str) -> Option<Value> {
    let range = editor.diagnostics[0]["range"].clone();
    let actions = to_array(editor.request_with("codeAction", json!({ "range": range })));
    actions.into_iter().find(|action| action["title"].as_str().unwrap().contains(title))
}

fn expect_fix(editor: &mut Editor, title: &str) -> Value {
    find_fix(editor, title).unwrap_or_else(|| panic!("no fix has {title:?} in its title"))
}

fn apply_fix(editor: &mut Editor, title: &str) {
    let edit = expect_fix(editor, title)["edit"].take();
    editor.apply_workspace_edit(&edit);
}

fn apply_completion(editor: &mut Editor, character: usize, filter: &str) {
    let items = to_array(editor.request_at("completion", 0, character)["items"].take());
    let item = items.iter().find(|item| item["filterText"] == filter).unwrap();
    editor.apply_edits(&json!([item["textEdit"]]));
}

#[test]
fn quick_fix_adds_suppression() {
    let mut editor = Editor::open("a.bf", "99*9*0g.@\n");
    assert_eq!(expect_fix(&mut editor, "Allow")["title"], "Allow `out-of-bounds-access` here");
    apply_fix(&mut editor, "Allow");
    assert_eq!(editor.get_problem_codes(), [] as [&str; 0]);
    assert!(editor.text.starts_with("99*9*0g.@"));
}

#[test]
fn quick_fix_sets_dialect_in_file() {
    let mut editor = Editor::open("a.bf", &format!("{:80}1.@\n", ">"));
    assert_eq!(editor.get_problem_codes(), ["code-outside-playfield"]);
    apply_fix(&mut editor, "Set the dialect to 93-wide");
    assert_eq!(editor.get_problem_codes(), [] as [&str; 0]);
    assert_eq!(editor.request_at("funge/cursor", 0, 0)["dialect"], "93-wide");
}

#[test]
fn config_fix_takes_effect_before_save() {
    let mut editor = Editor::open("a.bf", &format!("{:80}1.@\n", ">"));
    let action = expect_fix(&mut editor, "93-wide, in funge.toml");
    let operations = editor.apply_workspace_edit(&action["edit"]);
    let config_uri = to_file_uri(&editor.get_path("funge.toml"));
    assert_eq!(operations[0], json!({ "kind": "create", "uri": config_uri }));
    assert!(operations[1]["edits"][0]["newText"].as_str().unwrap().contains("93-wide"));
    editor.client.request("workspace/executeCommand", action["command"].clone()).unwrap();
    editor.wait_for_diagnostics();
    assert_eq!(editor.get_problem_codes(), [] as [&str; 0]);
    assert!(!editor.get_path("funge.toml").exists());
}

#[test]
fn offers_repair_instead_of_blanking_disconnected_code() {
    let mut editor = Editor::open("a.bf", "v\n 25*\"ih\",,,@\n");
    let actions = to_array(editor.request_at("codeAction", 1, 5));
    let titles = Vec::from_iter(actions.iter().map(|it| it["title"].as_str().unwrap()));
    assert!(titles[0].starts_with("Put `>`"), "{titles:?}");
    assert!(!titles.iter().any(|title| title.starts_with("Blank")), "{titles:?}");
}

#[test]
fn empty_action_kind_includes_quick_fixes() {
    let mut editor = Editor::open("a.bf", "99*9*0g.@\n");
    let (range, context) =
        (&editor.diagnostics[0]["range"], json!({ "diagnostics": [], "only": [""] }));
    let params =
        json!({ "textDocument": { "uri": editor.uri }, "range": range, "context": context });
    let actions = editor.client.request("textDocument/codeAction", params).unwrap().to_string();
    assert!(actions.contains("quickfix") && actions.contains("refactor.rewrite"), "{actions}");
}

#[test]
fn fixes_resolve_untitled_code_outside_playfield() {
    for first_row in ["v", "&&g$v"] {
        let text = format!("{first_row}\n{}", format!("{:>1$}\n", "v", first_row.len()).repeat(26))
            + &format!("{:1$}>1.@\n", "", first_row.len() - 1);
        let mut fix_count = 0;
        for title in ["Set the dialect", "until it is saved"] {
            let mut editor = Editor::open_untitled("befunge", &text);
            assert_eq!(editor.get_problem_codes(), ["code-outside-playfield"]);
            let Some(action) = find_fix(&mut editor, title) else { continue };
            match action.get("command") {
                Some(command) => {
                    editor.client.request("workspace/executeCommand", command.clone()).unwrap();
                    editor.wait_for_diagnostics();
                }
                None => _ = editor.apply_workspace_edit(&action["edit"]),
            }
            assert!(!editor.get_problem_codes().contains(&"code-outside-playfield"), "{title}");
            fix_count += 1;
        }
        assert!(fix_count > 0);
    }
}

#[test]
fn formatting_preserves_comments_and_line_endings() {
    for line_ending in ["\n", "\r\n"] {
        let mut editor = Editor::open(
            "a.bf",
            &format!("v  {line_ending}@ 日本\t😀 {line_ending}{line_ending} "),
        );
        let edits = editor.request_at("formatting", 0, 0);
        editor.apply_edits(&edits);
        assert_eq!(editor.text, format!("v{line_ending}@ 日本\t😀{line_ending}"));
        assert_eq!(editor.request_at("formatting", 0, 0), json!([]));
    }
}

#[test]
fn does_not_edit_file_loaded_by_program() {
    let loader: (&str, &[u8]) = ("main.b98", b"0910\"89b.d\"i$$$$19g.29g.@");
    let mut editor = Editor::open_with_files("d.b98", "@\tb \n", &[loader]);
    assert_eq!(editor.request_at("formatting", 0, 0), Value::Null);
    let range = json!({"start": {"line": 0, "character": 2}, "end": {"line": 0, "character": 2}});
    let params = json!({"range": range, "context": {"diagnostics": []}});
    assert!(!editor.request_with("codeAction", params.clone()).to_string().contains("Blank"));
    let mut standalone_editor = Editor::open("d.b98", "@\tb\n");
    assert!(standalone_editor.request_with("codeAction", params).to_string().contains("Blank"));
}

#[test]
fn merged_edits_produce_same_text() {
    for line_ending in ["\n", "\r\n"] {
        let build_text = |blank: &str| {
            format!("@{line_ending}") + &format!("日本 😀{blank}{line_ending}").repeat(3000)
        };
        let mut editor = Editor::open("a.b98", &build_text(" "));
        let edits = editor.request_at("formatting", 0, 0);
        assert_eq!(edits.as_array().unwrap().len(), 1000);
        editor.apply_edits(&edits);
        assert_eq!(editor.text, build_text(""));
    }
}

#[test]
fn does_not_format_brainfuck() {
    let brainfuck = "++++++++[>++++[>++>+++<<-]>+<<-]>>.>---.+++++++..+++.   \n\n";
    let mut editor = Editor::open("a.bf", brainfuck);
    assert_eq!(editor.request_at("formatting", 0, 0), Value::Null);
    let notification = editor.client.wait_for(|it| it["method"] == "window/showMessage").unwrap();
    assert!(notification.to_string().contains("Brainfuck"), "{notification}");
}

#[test]
fn number_completion_preserves_row_length() {
    for typed in ["42    .@", "1000000 .@"] {
        let number = typed.split(' ').next().unwrap();
        let mut editor = Editor::open("a.bf", typed);
        apply_completion(&mut editor, number.len(), number);
        assert_eq!(editor.text.len(), typed.len());
        assert!(editor.get_hover(0, typed.len() - 2).contains(&format!("takes `n` | `{number}`")));
    }
}

#[test]
fn number_completion_is_reversed_on_westward_path() {
    let mut editor = Editor::open("a.bf", "<@.42 ");
    apply_completion(&mut editor, 5, "42");
    assert!(editor.get_hover(0, 2).contains("takes `n` | `42`"), "{}", editor.text);
}

#[test]
fn name_completion_inserts_address() {
    let mut editor = Editor::open("a.b98", "7c1p@ 1tot\nfunge: name(12,1 total)");
    apply_completion(&mut editor, 10, "total");
    assert!(editor.text.starts_with("7c1p@ 1c1\n"), "{}", editor.text);
}

#[test]
fn completion_offers_dialect_instructions_and_fingerprints() {
    let mut editor = Editor::open("a.b98", "RO");
    apply_completion(&mut editor, 2, "ROMA");
    apply_completion(&mut editor, 8, "q Quit");
    assert_eq!(editor.text, "\"AMOR\"4(q");
    let completions_93 = Editor::open("a.bf", "").request_at("completion", 0, 0).to_string();
    assert!(
        completions_93.contains("Multiply")
            && !completions_93.contains("Quit")
            && !completions_93.contains("ROMA")
    );
}

#[test]
fn code_action_resolves_ambiguous_dialect() {
    let mut editor = Editor::open("a.bf", "#@~,\n");
    let actions = editor.request_at("codeAction", 0, 0).to_string();
    for directive in ["funge: dialect=93", "funge: dialect=98"] {
        assert!(actions.contains(directive), "{actions}");
    }
}

#[test]
fn reports_inferred_dialect_with_evidence() {
    let mut editor = Editor::open("a.bf", "a.@\n");
    assert_eq!(editor.diagnostics[0]["code"], "wrong-dialect");
    let expected = "(0, 0): inferred dialect 98: the program executes `a`, which only Funge-98 has";
    assert_eq!(editor.request_at("funge/cursor", 0, 0)["inference"], expected);
}
