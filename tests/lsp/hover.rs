use crate::editor::Editor;

#[track_caller]
fn assert_hover(name: &str, text: &str, (line, character): (usize, usize), expected: &[&str]) {
    let hover = Editor::open(name, text).get_hover(line, character);
    for fragment in expected {
        assert!(hover.contains(fragment), "{fragment:?} is not in:\n{hover}");
    }
}

#[test]
fn instruction_shows_operand_table() {
    let expected = "\
**Multiply** `*` at (9, 0)

Multiplies the top two values.

Going east, with 2 values on the stack: `{0, 1}, 7`, the top last.

|           | Value  | From               |
|:----------|:-------|:-------------------|
| takes `a`   | `{0, 1}` | `!n`                 |
| takes `b`   | `7`      | the step at (8, 0) |
| gives `a*b` | `{0, 7}` | `!n*7`               |";
    let hover = Editor::open("a.bf", "&01p01g!7*.@\nn\n").get_hover(0, 9);
    assert_eq!(hover, expected);
}

#[test]
fn shows_characters_for_text_values() {
    assert_hover("a.bf", "&!\"A\"+,@", (0, 6), &["takes `char` | `{65 'A', 66 'B'}`"]);
    assert_hover("a.bf", "\"B\"55p@", (0, 5), &["takes `v` | `66`", "takes `x` | `5`"]);
}

#[test]
fn escapes_markdown_characters() {
    let mut editor = Editor::open("a.bf", "\"|`\",,12`@");
    for character in [1, 2, 4, 5, 8] {
        let hover = editor.get_hover(0, character);
        let mut rows = hover.lines().filter(|line| line.starts_with('|'));
        assert!(!hover.contains("``") && rows.all(|row| row.matches('|').count() == 4), "{hover}");
    }
}

#[test]
fn shows_stack_for_each_arrival_direction() {
    let expected = ["Going east, with 1 value on", "Going north, with 2 values on"];
    assert_hover("a.bf", "1 :v\n  ^<\n\n  @", (0, 2), &expected);
}

#[test]
fn straight_run_shows_net_stack_effect() {
    let expected = "The code from (3, 1) to (6, 1) turns `a b` into `(a+b)*2`";
    assert_hover("a.bf", "&&v\n  >+2*v\n      @", (1, 3), &[expected]);
}

#[test]
fn cross_references_get_put_and_variable() {
    let text = "701p01g.@\nn funge: name(0,1 total)";
    assert_hover("a.bf", text, (0, 3), &["Writes `7` to the variable `total`, at (0, 1)"]);
    assert_hover("a.bf", text, (0, 7), &["| takes `n` | `7`     | `total` |"]);
    let expected =
        ["**Variable** `total`", "110 'n'", "Written at (3, 0), with `7`", "Read at (6, 0)"];
    assert_hover("a.bf", text, (1, 0), &expected);
}

#[test]
fn hover_and_cursor_report_unchecked_code() {
    let mut editor = Editor::open("a.b98", &format!("&&x\n{:45}12+.@", ""));
    assert!(
        editor
            .get_hover(0, 0)
            .contains("of the code was not checked: the analysis stops at (2, 0)")
    );
    assert_eq!(editor.request_at("funge/cursor", 0, 0)["unchecked"]["position"]["character"], 2);
    assert_eq!(editor.request_at("funge/unproved", 0, 0)[0], crate::client::make_range(1, 45, 50));
}

#[test]
fn rewritten_cell_shows_possible_instructions() {
    assert_hover("a.bf", "\"@\"60p1", (0, 6), &["May run `@` here", "Written at (5, 0)"]);
}

#[test]
fn dead_cell_shows_reason() {
    assert_hover("a.bf", "#1@", (0, 1), &["Dead", "The `#` at (0, 0) skips it"]);
    assert_hover("a.bf", "&$1|\n   2\n   @", (1, 3), &["whatever the input", "never goes south"]);
}

#[test]
fn unproved_cell_shows_cause() {
    assert_hover("a.bf", "&&g.@ text", (0, 7), &["not proved", "(2, 0)", "could not be bounded"]);
}

#[test]
fn fingerprint_instruction_shows_bound_semantic() {
    assert_hover("a.b98", "\"AMOR\"4(X.@", (0, 8), &["Push 10", "ROMA"]);
    assert_hover("a.b98", "#@X", (0, 2), &["nothing is loaded"]);
}

#[test]
fn distinguishes_strings_blanks_and_unloaded_text() {
    assert_hover("a.bf", "\"`\"  @", (0, 1), &["**String character** (a backtick)"]);
    assert_hover("a.bf", "\"`\"  @", (0, 3), &["passes here going east"]);
    assert_hover("a.bf", &format!("@{:80}x", ""), (0, 81), &["Not loaded"]);
    assert_eq!(Editor::open("a.bf", "@  ").get_hover(0, 1), "");
}

#[test]
fn tests_beside_program_give_example_values_and_findings() {
    let files: [(&str, &[u8]); 3] = [("a.b98", b"&:+.@"), ("a.in", b"7"), ("a.out", b"49 ")];
    let mut editor = Editor::open_with_files("a.b98", "&:+.@", &files);
    assert_eq!(editor.get_problem_codes(), ["failing-test"]);
    let hover = editor.get_hover(0, 2);
    assert!(hover.contains("`any`; in tests `14`"), "{hover}");
}
