//! Precision of the analysis on Funge-98, including paths that only other interpreters take.

use funge_core::analysis::{Analysis, CellClass, FileAction, LossCause, Options, analyze};
use funge_core::{Language, Source, Text, Vector};

fn analyze_text(text: &str) -> Analysis {
    let source = Source::new(Text::decode(text).unwrap(), Language::Befunge98);
    analyze(source, &Options { stack_values: true, ..Options::default() })
}

fn find_position(text: &str, needle: &str) -> Vector {
    let mut matches = (0..).zip(text.lines()).filter_map(|(y, row)| Some((row.find(needle)?, y)));
    matches.next().map(|(x, y)| Vector::xy(x as i64, y)).unwrap()
}

/// Asserts that the first character of `needle` in `text` has the class `expected`.
#[track_caller]
fn assert_class(text: &str, needle: &str, expected: CellClass) {
    let analysis = analyze_text(text);
    assert_eq!(
        analysis.classify_cell(find_position(text, needle)),
        expected,
        "{text}\n{:?}",
        analysis.precision_losses()
    );
}

/// Formats the possible top-of-stack values at the first character of `needle`.
fn format_stack_top(text: &str, needle: &str) -> String {
    let analysis = analyze_text(text);
    assert!(analysis.is_graph_complete(), "{:?}", analysis.precision_losses());
    let node = analysis.graph().find_nodes_at(find_position(text, needle))[0];
    analysis.graph().stack_before(node).unwrap().values[0].to_string()
}

#[test]
fn code_after_unsupported_fingerprint_is_reachable() {
    let text = "\"SRCN\"4#v(1I\"ih\",,0I@ note\n        >\"on\",,@";
    assert_class(text, "1I", CellClass::Code);
    assert_class(text, "note", CellClass::Unproved);
    let analysis = analyze_text(text);
    assert!(analysis.is_exact() && analysis.is_graph_complete());
    assert!(analysis.graph().find_nodes_at(find_position(text, "1I")).is_empty());
    assert!(!analysis.for_all_interpreters().is_graph_complete());
}

#[test]
fn load_failure_handler_is_reachable() {
    let text = "\"AMOR\"4#v(X.@ note\n        >7.@";
    assert_class(text, ">7", CellClass::Code);
    assert_class(text, "note", CellClass::Dead);
    assert_class("#v\"AMOR\"4(X.@ note\n >7.@", ">7", CellClass::Code);
    assert_class("\"AMOR\"4(X.@ note", "note", CellClass::Dead);
}

#[test]
fn code_conditional_on_y_is_reachable() {
    for item_index in ["2", "3", "4", "8", "f"] {
        assert_class(&format!("{item_index}y8-!#v_@\n      >7.@"), ">7", CellClass::Code);
        assert_class(&format!("{item_index}y8-#v_@\n     >7.@"), ">7", CellClass::Code);
    }
}

#[test]
fn code_after_unspecified_behaviour_is_not_dead() {
    assert_class("122kj567@89.@", "9", CellClass::Unproved);
    assert_class("11kk@ 9.@", "9", CellClass::Unproved);
    assert_class("v9\n>#", "9", CellClass::Unproved);
    assert_class("\"HTRF\"4(1201-#vL@\n              >7.@", ">7", CellClass::Code);
    assert_class("\"HTRF\"4(121#vL@\n            >7.@", ">7", CellClass::Dead);
    assert_class("\"UDOM\"4(01-4M3-#v_@\n                >7.@", ">7", CellClass::Code);
    assert_class("\"RBUS\"4(01J\n@7.@", "7", CellClass::Code);
}

#[test]
fn subroutine_returns_are_context_sensitive() {
    let text = "\"RBUS\"4($$#@&$3011C.5011C,@ note\n#@&$1+1R";
    assert_eq!([format_stack_top(text, "."), format_stack_top(text, ",")], ["4", "6"]);
    assert_class(text, "note", CellClass::Dead);
}

#[test]
fn jumps_to_stored_address_are_context_sensitive() {
    // Each caller pushes a value and a return offset, and the subroutine branches.
    let build_program = |store: &str, load: &str| {
        let first_row = format!("#@&$30{store}v");
        let indent = " ".repeat(first_row.len() - 1);
        let body = format!("{indent}>#@&${load}j");
        let padding = " ".repeat(body.len() - first_row.len() - 3 - store.len());
        let store: String = store.chars().rev().collect();
        format!(
            "{first_row}\n{body}vv\n{indent}^{padding}{store}15.<,\n{}@",
            " ".repeat(body.len() + 1)
        )
    };
    for text in [build_program("", ""), build_program("09p", "09g")] {
        assert_eq!(
            [format_stack_top(&text, "."), format_stack_top(&text, ",")],
            ["3", "5"],
            "{text}"
        );
    }
}

#[test]
fn recursion_preserves_caller_stack() {
    let text = "\"RBUS\"4($$7#@&011C$.@ note\n:!!2*j1R1-9\\011C\\$1R";
    assert_eq!(format_stack_top(text, "."), "7");
    assert_class(text, "note", CellClass::Dead);
    let framed_text = "\"RBUS\"4($$7#@&011C$.@ note\n:!!2*j1R1{1-011C1}1R";
    assert_eq!(format_stack_top(framed_text, "."), "7");
}

#[test]
fn unknown_length_string_preserves_values_below() {
    assert_eq!(format_stack_top("\"NRTS\"4($$7#@I#@IAN$V$.@", "."), "7");
    assert_eq!(format_stack_top("\"NRTS\"4($$#@&09p709#@G>:#,_$.@", "."), "7");
    assert_eq!(format_stack_top("\"NRTS\"4($$#@&09p709#@G08P.@", "."), "7");
}

#[test]
fn write_outside_paths_loses_no_precision() {
    assert_class("\"NRTS\"4($$#@~02P@ note", "note", CellClass::Dead);
    assert_class("\"SYOT\"4($$#@&9902S@ note", "note", CellClass::Dead);
    assert_class("0200\"f\"#@i@ note", "note", CellClass::Dead);
}

#[test]
fn file_load_over_path_loses_precision() {
    let analysis = analyze_text("0200\"f\"#@iv");
    assert_eq!(analysis.precision_losses()[0].cause, LossCause::FileLoad);
    let [file] = analysis.file_accesses() else { panic!() };
    assert_eq!((file.action, file.name.as_deref()), (FileAction::Load, Some(&b"f"[..])));
}

#[test]
fn comment_in_wide_read_region_is_not_data() {
    let text = "#@&f%#@&3%g.@\nnote";
    assert_class(text, "note", CellClass::Unproved);
    assert_class("\"SYOT\"4(09201S@\nnote", "note", CellClass::Dead);
    assert_class("#@&f%1g.@\ntable", "table", CellClass::Data);
}

#[test]
fn follows_fingerprint_load_in_loop() {
    assert_class("\"AMOR\"4($$#@~X+,\nnote", "note", CellClass::Dead);
}

#[test]
fn follows_rebound_fingerprint_instruction() {
    assert_eq!(format_stack_top("#@&\"GNIF\"4(\"AMOR\"4('M'QZQ.@", "."), "1000");
}

#[test]
fn tracks_values_through_formulas_and_permutations() {
    assert_eq!(format_stack_top("\"SYOT\"4(#@&3%NI.@", "."), "-1..1");
    assert_eq!(format_stack_top("\"HTRF\"4(#@&7892L.@", "."), "7");
    assert_eq!(format_stack_top("\"HTRF\"4(#@&7891P.@", "."), "8");
}

#[test]
fn follows_unknown_k_count_for_turns_and_pushes() {
    let text = "#@&kr@\nnote";
    assert!(analyze_text(text).is_graph_complete());
    assert_eq!(format_stack_top("#@&k7.@", "."), "{0, 7}");
}

#[test]
fn tracks_mode_fingerprint_state() {
    assert_class("\"EDOM\"4(#@&IQ12#v_@ note\n                @", "note", CellClass::Dead);
}

#[test]
fn unhandled_reflection_does_not_make_comment_code() {
    let text = ">&&g~.@  a comment with p in it";
    assert_class(text, "comment", CellClass::Unproved);
}

#[test]
fn finds_code_after_precision_loss_with_slow_convergence() {
    // Each stage increments its own variable, and jumps to the first stage until it exceeds 126.
    let build_stage = |index: usize| {
        let cell = format!("{}0{}-", index % 10, 1 + index / 10);
        format!("{cell}g1+:{cell}p\"~\"`!#v_")
    };
    let stages: String = (0..28).map(build_stage).collect();
    let return_row: String = stages.chars().map(|it| if it == 'v' { '<' } else { ' ' }).collect();
    let text = format!("#@&&&p>{stages}\"end\"@\n      ^{return_row}\nnote");
    assert_class(&text, "end", CellClass::String);
    assert_class(&text, "note", CellClass::Unproved);
    assert!(analyze_text(&text).solver_work() > 100_000, "the program no longer converges slowly");
}

#[test]
fn uses_literal_operand_after_precision_loss() {
    let text = "#@&&&p'\u{1}j@\"end\"@";
    assert!(!analyze_text(text).is_graph_complete());
    assert_eq!(analyze_text(text).graph().find_nodes_at(find_position(text, "@\"")), []);
    assert_class(text, "end", CellClass::String);
}

#[test]
fn follows_stack_return_address_through_recursion() {
    let fibonacci = r"#@&2\v
     >   :1`#v_>\jvvv
     ^  \1-1:< ^ +< .
     ^        \0-2\<@
note";
    assert_class(fibonacci, ".", CellClass::Code);
    assert_class(fibonacci, "note", CellClass::Dead);
}

#[test]
fn follows_stack_delta_through_recursion() {
    // The counter is above the return delta: (2, 2) for the first call, (1, 1) for the others.
    let text = r"22#@&v
     >          :#v_$>x
     ^  g9011p90-1<  ^ <
                        >7.@ note";
    assert_class(text, ".", CellClass::Code);
    assert_class(text, "note", CellClass::Dead);
}
