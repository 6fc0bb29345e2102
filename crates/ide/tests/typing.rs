use std::collections::BTreeMap;

use funge_core::Language::{self, Befunge93, Befunge98, Unefunge};
use funge_core::analysis::{Options, analyze};
use funge_core::{Region, Source, Text, Vector};
use funge_ide::grid::{CaretStatus, Context, Grid, Input, InputError, TypingState, find_arrival};

struct Editor {
    typing: TypingState,
    language: Language,
    errors: Vec<InputError>,
}

impl Editor {
    fn new(language: Language, text: &str) -> Self {
        let typing = TypingState::new(Grid::new(text), language.into());
        Self { typing, language, errors: Vec::new() }.click_cell(0, 0)
    }

    fn apply_input(mut self, input: Input) -> Self {
        self.errors.extend(self.typing.apply_input(input).err());
        self
    }

    fn click_cell(self, x: i64, y: i64) -> Self {
        let source = Source::new(Text::decode(self.get_text()).unwrap(), self.language);
        let analysis = analyze(source, &Options::default());
        let arrival = find_arrival(&analysis, Vector::xy(x, y), self.get_status().delta);
        let mut editor = self.apply_input(Input::MoveTo(Vector::xy(x, y)));
        editor.typing.set_arrival(arrival);
        editor
    }

    fn press_keys(self, keys: &str) -> Self {
        keys.chars().map(parse_key).fold(self, Self::apply_input)
    }

    fn change_document(mut self, text: &str) -> Self {
        self.errors.extend(self.typing.enforce_change(Grid::new(text)).err());
        self
    }

    fn get_status(&self) -> CaretStatus {
        self.typing.get_status()
    }

    fn get_text(&self) -> String {
        self.typing.grid().to_string()
    }
}

fn parse_key(character: char) -> Input {
    match character {
        '⏎' => Input::Pass,
        '⌫' => Input::Backspace,
        '⌦' => Input::Delete,
        '⇥' => Input::OtherArm,
        '⎀' => Input::ToggleText,
        '↓' => Input::Turn(Vector::SOUTH),
        '↑' => Input::Turn(Vector::NORTH),
        '↶' => Input::Undo,
        '↷' => Input::Redo,
        other => Input::Character(other),
    }
}

fn type_keys(language: Language, keys: &str) -> String {
    Editor::new(language, "").press_keys(keys).get_text()
}

#[test]
fn arrows_set_delta_only_when_executed() {
    assert_eq!(type_keys(Befunge93, "1v2<3"), "1v\n 2\n3<");
    for row in ["1:#v_@", "'v,", ";save;1", "\"v<\"1", "1sv2", "2jvv3", "3k,@"] {
        assert_eq!(type_keys(Befunge98, row), row);
    }
    assert_eq!(type_keys(Befunge93, "'v1"), "'v\n 1");
    assert_eq!(type_keys(Unefunge, "1v2"), "1v2");
}

#[test]
fn funge_98_instructions_set_the_delta() {
    assert_eq!(type_keys(Befunge98, "1]2[3"), "1]\n 2\n [3");
    assert_eq!(type_keys(Befunge98, "11xab"), "11x\n   a\n    b");
    assert_eq!(type_keys(Befunge98, "&&xab"), "&&xab");
}

#[test]
fn status_reports_context_of_next_cell() {
    let get_context = |keys| Editor::new(Befunge98, "").press_keys(keys).get_status().context;
    let expected =
        [Context::String, Context::Skipped, Context::Comment, Context::Code, Context::Text];
    assert_eq!(["\"a ", "#", ";\"#", ";\";", "@"].map(get_context), expected);
}

#[test]
fn enter_executes_the_cell() {
    assert_eq!(Editor::new(Befunge93, "1v").press_keys("⏎⏎2").get_text(), "1v\n 2");
}

#[test]
fn cursor_wraps_at_edges() {
    let get_cursor = |language, text: &str, keys: &str| {
        Editor::new(language, text).press_keys(keys).typing.cursor()
    };
    assert_eq!(type_keys(Befunge93, "<12"), format!("<{:77}21", ""));
    assert_eq!(get_cursor(Befunge93, "", "^"), Vector::xy(0, 24));
    assert_eq!(get_cursor(Befunge93, "", &"1".repeat(80)), Vector::ZERO);
    assert_eq!(get_cursor(Befunge98, &"z".repeat(100), "<"), Vector::xy(100, 0));
    assert_eq!(get_cursor(Befunge93, "#!/usr/bin/env funge\n", "^"), Vector::xy(0, 25));
}

#[test]
fn other_arm_targets_first_blank_of_untaken_arm() {
    let get_arm =
        |language, keys| Editor::new(language, "").press_keys(keys).get_status().other_arm;
    assert_eq!(get_arm(Befunge93, "1:#v_@"), Some(Vector::xy(3, 1)));
    assert_eq!(type_keys(Befunge93, "1:#v_@⇥.@"), "1:#v_@\n   .\n   @");
    assert_eq!(type_keys(Befunge98, "#v~.@⇥@"), "#v~.@\n @");
    assert_eq!(get_arm(Befunge98, "1 ~."), None);
    for keys in ["1:#v_@⇥.@", ">1_", "1#v_v< <  @"] {
        assert_eq!(get_arm(Befunge93, keys), None, "{keys}");
    }
}

#[test]
fn turn_after_branch_keeps_first_arm_pending() {
    assert_eq!(type_keys(Befunge93, "v>1|↑@⇥2"), "v @\n>1|\n  2");
}

#[test]
fn no_key_shifts_a_row() {
    assert_eq!(Editor::new(Befunge93, "abc").press_keys("⇥\t⌦").get_text(), " bc");
    assert_eq!(Editor::new(Befunge93, "12345").press_keys("é1").get_text(), "é145");
}

#[test]
fn backspace_reverts_only_typed_keys() {
    assert_eq!(Editor::new(Befunge93, "123").click_cell(2, 0).press_keys("⌫").get_text(), "123");
    let editor = Editor::new(Befunge93, "789").press_keys("1v23⌫⌫⌫⌫⌫⌫");
    assert_eq!((&*editor.get_text(), editor.get_status().delta), ("789", Vector::EAST));
    assert_eq!(type_keys(Befunge93, "1v2↶⌫3"), "13");
}

#[test]
fn moving_the_cursor_adds_no_padding() {
    let editor = Editor::new(Befunge93, "1\n").click_cell(9, 0).press_keys("  ⏎").click_cell(4, 7);
    assert_eq!(editor.get_text(), "1\n");
    assert_eq!(editor.press_keys("x").click_cell(4, 7).press_keys("⌦").get_text(), "1\n");
    assert_eq!(type_keys(Befunge93, "1v"), "1v");
}

#[test]
fn external_undo_restores_cursor_and_delta() {
    let mut editor = Editor::new(Befunge93, "").press_keys("1v2");
    editor.typing.sync_undo(Grid::new("1"));
    assert_eq!(
        (editor.typing.cursor(), editor.get_status().delta),
        (Vector::xy(1, 0), Vector::EAST)
    );
    editor.typing.sync_redo(Grid::new("1v"));
    assert_eq!(editor.press_keys("3").get_text(), "1v\n 3");
}

#[test]
fn undo_beyond_history_moves_cursor_to_change() {
    let mut editor = Editor::new(Befunge93, "123v\n   4");
    editor.typing.sync_undo(Grid::new("123v"));
    assert_eq!((editor.typing.cursor(), editor.typing.needs_arrival()), (Vector::xy(3, 1), true));
}

#[test]
fn equal_text_is_not_an_undo() {
    let editor = Editor::new(Befunge93, "1234@").apply_input(Input::SelectTo(Vector::xy(1, 0)));
    let clipboard = editor.typing.copy_selection().unwrap();
    let editor = editor.press_keys("⌦").apply_input(Input::Paste(clipboard));
    assert_eq!(editor.click_cell(3, 0).press_keys("9").get_text(), "1239@");
}

#[test]
fn paste_replaces_selection() {
    let editor = Editor::new(Befunge93, "1v\n 2345\n @\n").apply_input(Input::SelectAll);
    assert_eq!(editor.typing.copy_selection().unwrap(), "1v   \n 2345\n @   ");
    assert_eq!(editor.apply_input(Input::Paste("9.@".to_owned())).get_text(), "9.@\n");
}

#[test]
fn moved_cursor_takes_delta_and_context_from_analysis() {
    let describe =
        |text, x, y| Editor::new(Befunge98, text).click_cell(x, y).get_status().to_string();
    for (text, x, y, expected) in [
        ("1 v\n\n@ <\n", 1, 0, "east"),
        ("1 v\n\n@ <\n", 2, 1, "south"),
        ("1 v\n\n@ <\n", 1, 2, "west"),
        ("1 v\n\n@ <\n", 6, 1, "east, plain text"),
        ("<", 9, 0, "west"),
        ("  1@", 1, 0, "east"),
        ("\"ab\"@", 2, 0, "east, in a string"),
        ("1;a b;@", 3, 0, "east, in a comment"),
        ("1;a; @", 4, 0, "east"),
        ("#v@", 1, 0, "east, skipped"),
    ] {
        assert_eq!(describe(text, x, y), expected, "({x}, {y}) of {text:?}");
    }
}

#[test]
fn comments_are_typed_as_plain_text() {
    let editor =
        Editor::new(Befunge93, "v note\n>1234.@").click_cell(2, 0).press_keys("a value < 9");
    assert_eq!(editor.get_text(), "v a value < 9\n>1234.@");
    assert_eq!(type_keys(Befunge93, "1.@ \"v\" v<"), "1.@ \"v\" v<");
    assert_eq!(type_keys(Befunge93, "⎀v⎀v1"), "vv\n 1");
}

#[test]
fn plain_text_stops_at_live_code() {
    let editor = Editor::new(Befunge93, "     v\nab c @").click_cell(0, 1).press_keys("1234567");
    assert_eq!(editor.get_text(), "     v\n12345@");
}

#[test]
fn overwrite_after_turn_requires_confirmation() {
    let editor = Editor::new(Befunge93, "").press_keys("        v<\"ih\">:#,_");
    assert_eq!(
        (&*editor.get_text(), editor.get_status().protected_character),
        ("        v\n   >\"hi\"<", Some('"'))
    );
    assert_eq!(
        editor.errors,
        [InputError::Protected { cell: Vector::xy(4, 1), character: '"' }; 4]
    );
    assert_eq!(editor.press_keys("⌦12").get_text(), "        v\n   >12i\"<");
    assert_eq!(Editor::new(Befunge93, " 12").press_keys("71⏎9").get_text(), "7129");
}

#[test]
fn external_insertion_at_cursor_overwrites() {
    let editor = Editor::new(Befunge93, "1234@").click_cell(1, 0).change_document("1+234@");
    assert_eq!((&*editor.get_text(), editor.typing.cursor()), ("1+34@", Vector::xy(2, 0)));
    let editor = Editor::new(Befunge93, "1234567@").press_keys("1000").change_document("\"d\"567@");
    assert_eq!(editor.get_text(), "\"d\"4567@");
    assert_eq!(editor.press_keys("↶").get_text(), "1000567@");
    assert_eq!(
        Editor::new(Befunge93, "").press_keys("1v").change_document("1+v").get_text(),
        "1v\n +"
    );
}

#[test]
fn padding_before_an_external_insertion_is_not_typed() {
    let editor = Editor::new(Befunge93, "1").click_cell(3, 0).change_document("1  +");
    assert_eq!(editor.get_text(), "1  +");
}

#[test]
fn external_insertion_in_last_row_applies_at_virtual_cursor() {
    let editor = Editor::new(Befunge93, "\n").press_keys("1v").change_document("1+v\n");
    assert_eq!(editor.get_text(), "1v\n +\n");
}

#[test]
fn any_other_external_change_is_rejected() {
    for changed in
        ["134\n@", "124\n@", "@", " 1234\n@", "1234\n\n@", "1234\n1234\n@", "1934\n@", "12v134\n@"]
    {
        let editor = Editor::new(Befunge93, "1234\n@").click_cell(2, 0).change_document(changed);
        assert_eq!(
            (&*editor.get_text(), &*editor.errors),
            ("1234\n@", &[InputError::OutsideCursor][..])
        );
    }
}

#[test]
fn external_trailing_blank_change_is_accepted_unless_padding() {
    let change = |old, new| Editor::new(Befunge93, old).change_document(new).get_text();
    assert_eq!(
        [change("1  \n@", "1\n@\n"), change("1\n", "1  \n"), change("1\n", "1\n\n")],
        ["1\n@\n", "1\n", "1\n"]
    );
}

fn collect_cells(grid: &Grid) -> BTreeMap<Vector, char> {
    let rows = (0..grid.line_count() as i64).map(|y| (y, grid.get_line(y)));
    let cells = rows
        .flat_map(|(y, row)| row.char_indices().map(move |(x, it)| (Vector::xy(x as i64, y), it)));
    cells.filter(|&(_, character)| character != ' ').collect()
}

#[test]
fn random_inputs_change_only_the_cursor_or_the_selection_and_can_be_undone() {
    const INITIAL_TEXT: &str = "1234v note\n\n@.+5<\n";
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut editor = Editor::new([Befunge93, Befunge98][seed as usize % 2], INITIAL_TEXT);
        let mut texts = vec![editor.get_text()];
        for _ in 0..100 {
            let cell = Vector::xy(random.i64(0..12), random.i64(0..6));
            let input = match random.u8(..10) {
                0 => Input::MoveTo(cell),
                1 => Input::SelectTo(cell),
                2 => Input::Paste("7".to_owned()),
                _ => parse_key(
                    random.choice("12v<>^_|#\";@xj ⏎⌦⇥⎀↓↑".chars().collect::<Vec<_>>()).unwrap(),
                ),
            };
            let allowed =
                editor.typing.selection().unwrap_or(Region::from_cell(editor.typing.cursor()));
            let get_other_cells = |editor: &Editor| {
                let mut cells = collect_cells(editor.typing.grid());
                cells.retain(|&cell, _| !allowed.contains(cell));
                cells
            };
            let expected = get_other_cells(&editor);
            editor = editor.apply_input(input.clone());
            assert_eq!(get_other_cells(&editor), expected, "seed {seed}: {input:?}");
            let text = editor.get_text();
            assert!(!text.contains(" \n") && !text.ends_with("\n\n"), "seed {seed}: {text:?}");
            texts.push(text);
        }
        texts.dedup();
        for (input, order) in [
            (Input::Undo, Vec::from_iter(texts.iter().rev())),
            (Input::Redo, Vec::from_iter(&texts)),
        ] {
            for expected in &order[1..] {
                editor = editor.apply_input(input.clone());
                assert_eq!(editor.get_text(), **expected, "seed {seed}: {input:?}");
            }
        }
    }
}
