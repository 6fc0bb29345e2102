//! Tests of each action on small programs, with the expected output text.

use funge_core::Language::{self, Befunge93, Befunge98};
use funge_core::{Region, Source, Text, Vector};
use funge_refactor::Action::{self, *};
use funge_refactor::{
    analyze, apply, apply_number_rewrite, apply_unchecked, encode_number, find_number_rewrites,
};

fn load_source(language: Language, text: &str) -> Source {
    Source::new(Text::decode(text).unwrap(), language)
}

fn get_text(source: &Source) -> String {
    String::from_utf8_lossy(source.bytes()).into_owned()
}

/// Returns the refactored text, or the error message.
fn apply_action(language: Language, program: &str, action: Action) -> String {
    let outcome = apply(&analyze(load_source(language, program)), &action, &[]);
    outcome.map_or_else(|error| error.to_string(), |it| get_text(&it.source))
}

fn create_block(x: i64, y: i64, width: i64, height: i64) -> Region {
    Region { min: Vector::xy(x, y), max: Vector::xy(x + width - 1, y + height - 1) }
}

fn make_room_action(x: i64, y: i64, count: usize) -> Action {
    MakeRoom { cell: Vector::xy(x, y), count }
}

fn rename_action(x: i64, y: i64, name: &str) -> Action {
    Rename { cell: Vector::xy(x, y), name: name.to_owned() }
}

#[test]
fn inserts_line_without_splitting_strings_or_bridges() {
    assert_eq!(
        apply_action(Befunge93, "\"hi\",,v\n@     <", InsertColumn(2)),
        " \"hi\",,v\n@      <"
    );
    assert_eq!(apply_action(Befunge93, "v\n#\n1\n>.@", InsertRow(2)), "v\n\n#\n1\n>.@");
    assert_eq!(apply_action(Befunge93, "1.@\n", InsertRow(0)), "   v\n1.@>\n");
}

#[test]
fn rewrites_addresses_and_call_targets() {
    assert_eq!(apply_action(Befunge93, "&01p01g.@\nn", InsertRow(1)), "&02p02g.@\n\nn");
    assert_eq!(
        apply_action(Befunge93, "&3%1+3+1g,@\n  abcde", InsertColumn(1)),
        "& 3%1+4+1g,@\n   abcde"
    );
    let program = "\"RBUS\"4($$010C@\n1.0R";
    assert_eq!(apply_action(Befunge98, program, InsertRow(1)), "\"RBUS\"4($$020C@\n\n1.0R");
}

#[test]
fn deletes_only_unused_lines() {
    assert!(
        apply_action(Befunge93, "1v\n  one\n@>.@\n", DeleteRow(1))
            .contains("the comment at (2, 1)")
    );
    assert_eq!(apply_action(Befunge93, "1v\n\n@>.@\n", DeleteRow(1)), "1v\n@>.@\n");
    assert_eq!(apply_action(Befunge93, "1 .v\n@  <", DeleteColumn(1)), "1.v\n@ <");
    assert!(apply_action(Befunge93, "v\n>1.v\n@  <", DeleteRow(1)).contains("`>` at (0, 1) is on"));
}

#[test]
fn make_room_prefers_existing_blanks() {
    assert_eq!(apply_action(Befunge93, "1   2+.@", make_room_action(4, 0, 3)), "1   2+.@");
    assert_eq!(
        apply_action(Befunge93, "12+v\n@ .<", make_room_action(2, 0, 3)),
        "12   +v\n@ .   <"
    );
    assert_eq!(apply_action(Befunge93, "\"ab\",,@", make_room_action(2, 0, 1)), "\"a\" \"b\",,@");
    assert_eq!(apply_action(Befunge98, "2j121.@", make_room_action(4, 0, 1)), "2j12 1.@");
}

#[test]
fn inserts_detour_when_row_is_full() {
    let (full_row, padding) = (format!("12+.{}@", "1".repeat(75)), "1".repeat(75));
    let result =
        apply(&analyze(load_source(Befunge93, &full_row)), &make_room_action(2, 0, 2), &[])
            .unwrap();
    assert_eq!(get_text(&result.source), format!("v>+.{padding}@\n1\n2\n>^"));
    assert_eq!(result.first_freed_cell, Some(Vector::xy(1, 2)));
    let full_column =
        format!("{}v{}\n{}@", "1".repeat(79), format!("\n{:79}1", "").repeat(23), " ".repeat(79));
    assert!(
        apply_action(Befunge93, &full_column, make_room_action(79, 9, 80)).contains("playfield")
    );

    let move_to_column_10 =
        Move { block: create_block(0, 9, 1, 1), destination: Vector::xy(10, 9) };
    let moved = apply_action(Befunge93, &format!("&09p{}@", &padding), move_to_column_10);
    assert_eq!(moved, format!("v>9p{padding}@\n&\n1\n9+\n>^"));
}

#[test]
fn wide_access_constrains_only_cells_in_its_range() {
    // The row that is read has code at its start and a comment after it.
    assert_eq!(
        apply_action(Befunge93, "&2g,v\n\n    @ text", InsertRow(1)),
        "&3g,v\n\n\n    @ text"
    );
    // An unbounded column crosses the row on which the IP wraps.
    assert_eq!(apply_action(Befunge98, "<v\n >1#@~01-\\p@", InsertRow(1)), "<v\n\n >1#@~01-\\p@");
    // Neither coordinate has an upper bound, but all targets are below the code.
    let program_with_data_below = "#@~#@~:*:*5+g,v\n              @";
    assert_eq!(
        apply_action(Befunge98, program_with_data_below, InsertRow(1)),
        "#@~#@~:*:*5+g,v\n\n              @"
    );
}

#[test]
fn preserves_observable_size_of_fitted_playfield() {
    let padded = format!("&1g. @{}\nab", " ".repeat(90));
    let changed = apply_action(Language::Befunge93Wide, &padded, DeleteColumn(4));
    assert_eq!(changed, format!("&1g.@{}\nab", " ".repeat(91)));
}

#[test]
fn restricts_returns_to_analysed_return_sites() {
    // The return target is the blank after the call; its address is stored in cells and reloaded.
    let program = "\"RBUS\"4($$010C 1.@\n03p13p23p1+33p33g23g13g03g0R";
    assert!(!apply_action(Befunge98, program, Shrink).contains("C1"));
    assert!(apply_action(Befunge98, program, InsertRow(1)).contains("020C 1"));
}

#[test]
fn moving_variable_updates_accesses_and_name() {
    let move_to = |x, y| Move { block: create_block(0, 1, 1, 1), destination: Vector::xy(x, y) };
    let program = "&01p01g.@\nn\nfunge: name(0,1 total)";
    assert_eq!(
        apply_action(Befunge93, program, move_to(3, 1)),
        "&31p31g.@\n   n\nfunge: name(3,1 total)"
    );
    assert_eq!(apply_action(Befunge93, "&01p01g.@", move_to(10, 1)), "&19+1p19+1g.@");
    assert!(apply_action(Befunge93, "&01p01g.@", move_to(7, 0)).contains("`.` at (7, 0) occupies"));
}

#[test]
fn reroutes_moved_block() {
    let action = Move { block: create_block(2, 1, 3, 1), destination: Vector::xy(4, 3) };
    assert_eq!(apply_action(Befunge93, "&v\n >1.@", action), "&v\n\n\n >  1.@");
}

#[test]
fn mirror_and_rotate_map_direction_instructions() {
    let program = "&   v\n\n  @._1.@";
    assert_eq!(
        apply_action(Befunge93, "v\n\n>1.@", Mirror(create_block(0, 2, 4, 1))),
        "   v\n\n@.1<"
    );
    assert_eq!(apply_action(Befunge93, ">1.@", Rotate(create_block(0, 0, 4, 1))), "v\n1\n.\n@");
    assert!(apply_action(Befunge93, program, Mirror(create_block(1, 2, 7, 1))).contains('!'));
}

#[test]
fn rename_writes_name_directive() {
    let named = apply_action(Befunge93, "&01p01g.@\n", rename_action(3, 0, "total"));
    assert_eq!(named, "&01p01g.@  funge: name(0,1 total)\n");
    assert!(apply_action(Befunge93, &named, rename_action(0, 1, "sum")).contains("name(0,1 sum)"));
    assert!(apply_action(Befunge93, "1.@", rename_action(0, 0, "x")).contains("no variable"));
}

#[test]
fn shrink_removes_redundant_code() {
    assert_eq!(
        apply_action(Befunge93, "25*:*  v  a hundred\n       :\n@ . $  <\n", Shrink),
        "\"d\".@\n"
    );
    let analysis = analyze(load_source(Befunge93, "25*:*.@"));
    let [rewrite] = &find_number_rewrites(&analysis)[..] else { panic!() };
    assert_eq!(get_text(&apply_number_rewrite(&analysis, rewrite).unwrap()), "  \"d\".@");
    assert_eq!((rewrite.value, rewrite.code.as_str(), rewrite.cells.len()), (100, "\"d\"", 5));
}

#[test]
fn shrink_moves_instructions_into_blank_cells() {
    let program = "&:2*:3*:v\n        :\n@.+++4*2_1+2*3+4*.@\n";
    assert_eq!(apply_action(Befunge93, program, Shrink), "&:2*:3*::v\n@.+++4*2 _1+2*3+4*.@\n");
}

#[test]
fn preserves_unread_operands_of_failing_fingerprint_instruction() {
    // A size of (-1, 0) reflects in funge, but cfunge copies nothing and continues.
    let program = "\"SYOT\"4(0001-01-00#vC@\n                   >1.@";
    assert_eq!(
        apply_action(Befunge98, program, Shrink).replace([' ', '\n'], "").matches('-').count(),
        2
    );
}

#[test]
fn repeated_input_avoids_path_explosion() {
    assert_eq!(apply_action(Befunge98, "#@fk&.v\n      @", InsertRow(1)), "#@fk&.v\n\n      @");
}

#[test]
fn never_adds_second_line_to_unefunge() {
    let result =
        apply_action(Language::Unefunge, "&@:}:3`:*+X*?3%k", Rotate(create_block(1, 0, 4, 3)));
    assert!(!result.contains('\n'), "{result}");
    let result = apply_action(Language::Unefunge, "12+.@", Rotate(create_block(1, 0, 3, 3)));
    assert!(!result.contains('\n') && result.contains(" at ("), "{result}");
}

#[test]
fn preserves_jump_to_empty_row() {
    let program = "\"SYOT\"4(Y\n\n3";
    assert!(apply_action(Befunge98, program, Shrink).lines().nth(1).is_none_or(str::is_empty));
}

#[test]
fn rejects_observable_layout_changes() {
    assert!(apply_action(Befunge98, "1 by.@", InsertColumn(1)).contains("`y` at (3, 0) may read"));
    assert_eq!(
        apply_action(Befunge98, "45*y.@", InsertColumn(1)),
        "4 5*y.@",
        "item 20 is the date"
    );
    assert!(apply_action(Befunge98, "f4+y.@", InsertColumn(1)).contains("`y` at (3, 0) may read"));
    assert!(apply_action(Befunge93, "&&&p1.@", InsertColumn(1)).contains("proved"));
    let program = "'@f:*:*:*0p";
    assert!(apply_action(Befunge98, program, InsertColumn(1)).contains("million"));
}

#[test]
fn out_of_range_line_error_names_index_and_count() {
    let message = apply_action(Befunge93, "1.@\n", DeleteRow(5));
    assert!(message.contains("row 5 is outside the text, whose row count is 1"), "{message}");
}

#[test]
fn preserves_step_counts_with_threads() {
    assert_eq!(apply_action(Befunge98, "#vtzz1.@\n >2.@", Shrink).matches('z').count(), 2);
}

#[test]
fn preserves_line_endings_and_shebang() {
    assert_eq!(
        apply_action(Befunge93, "#!/bin/x\r\nv\r\n@\r\n", InsertRow(1)),
        "#!/bin/x\r\nv\r\n\r\n@\r\n"
    );
}

#[test]
fn unchecked_edit_does_not_split_directives() {
    let edited =
        apply_unchecked(&load_source(Befunge93, "\"ab\",,@\nfunge: dialect=93"), &InsertColumn(2))
            .unwrap();
    assert_eq!(get_text(&edited), "\"a b\",,@\nfunge: dialect=93");
}

#[test]
fn encodes_numbers_correctly_and_compactly() {
    let large_numbers = [-7, 1_000_000, 123_456_789, 1 << 40, 999_999_999_989, i64::MAX];
    for language in [Language::Befunge93Wide, Befunge98] {
        for number in (0..130).chain((130..70_000).step_by(3331)).chain(large_numbers) {
            let code = encode_number(number, language);
            let analysis = analyze(load_source(language, &format!("{code}@")));
            let (program, block) = (analysis.program(), &analysis.program().blocks()[0]);
            assert_eq!(
                Vec::from_iter(block.outputs.iter().map(|&it| program.fold_constant(it))),
                [Some(number)],
                "{code}"
            );
        }
    }
    for (number, cells_93, cells_98) in
        [(10, 3, 1), (42, 3, 2), (1000, 5, 4), (65_536, 7, 6), (1_000_000, 7, 6)]
    {
        assert!(
            encode_number(number, Befunge93).len() <= cells_93
                && encode_number(number, Befunge98).len() <= cells_98,
            "{number}"
        );
    }
}

#[test]
fn grows_address_on_bidirectional_row() {
    let move_action = Move { block: create_block(0, 1, 1, 1), destination: Vector::xy(12, 1) };
    assert_eq!(
        apply_action(Befunge93, "&01p> #. #g #1 #0 ~_@", move_action),
        "&26*1p> #. #g #1 #* #6 #2~_@"
    );
}

#[test]
fn resizes_jump_over_longer_address() {
    let move_action = Move { block: create_block(0, 1, 1, 1), destination: Vector::xy(18, 1) };
    assert_eq!(apply_action(Befunge98, "701p6j@.g10z<", move_action), "729*1p8j@.g1*92z<");
}

#[test]
fn moves_operand_variable_of_fetch_and_store() {
    let move_action = |x| Move { block: create_block(x, 0, 1, 1), destination: Vector::xy(2, 1) };
    assert_eq!(apply_action(Befunge98, "750p'x.@", move_action(5)), "721p21g .@");
    assert_eq!(apply_action(Befunge98, "7sx20g.@", move_action(2)), "721p 21g.@\n  x");
    // With a storage offset, `g` would read a different cell than `'`.
    assert!(
        apply_action(Befunge98, "770p0{'x.@", move_action(7)).contains("would alter the behaviour")
    );
}

#[test]
fn make_room_falls_back_to_bridge_target() {
    assert_eq!(
        apply_action(Befunge93, "0\"ih\">:#,_@", make_room_action(7, 0, 2)),
        "0\"ih\">:#,  _@"
    );
}

#[test]
fn inserts_first_row_above_wrapping_path() {
    assert_eq!(apply_action(Befunge98, "<@.1\n", InsertRow(0)), "v\n<@.1\n");
    assert_eq!(apply_action(Befunge98, "~,v\n  @\n", InsertRow(0)), "   v\n~,v>#<\n  @\n");
}

#[test]
fn falls_back_to_concrete_run_when_value_sets_are_imprecise() {
    // Two counters reach zero together, and the second gives the row of a write.
    let first_row = r#""d"4*:*:2*\>1-\2-\:#v_$"x"\0\3+p03g,v"#;
    let program = format!("{first_row}\n{:>12}{:>9}\n@{:>36}", "^", "<", "<");
    assert!(!analyze(load_source(Befunge93, &program)).is_graph_complete());
    let inserted = apply_action(Befunge93, &program, InsertRow(2));
    assert!(inserted.contains(r"0\4+p04g") && inserted.contains("<\n\n@"), "{inserted}");
}
