//! Precision tests of the analysis. Its soundness tests are in `crates/dev`.

use funge_core::analysis::{Analysis, EventKind, LossCause, MAX_ANALYSED_CELLS, Options, analyze};
use funge_core::vm::RuntimeWarning;
use funge_core::{Language, Source, Text, Vector};

fn analyze_text(language: Language, text: &str) -> Analysis {
    let source = Source::new(Text::decode(text).unwrap(), language);
    analyze(source, &Options { stack_values: true, ..Options::default() })
}

/// Renders the class symbol of each cell, row by row, with a space for each blank.
fn render_classes(analysis: &Analysis) -> String {
    let rows = analysis.source().loaded_rows().map(|row| {
        let cells = analysis.classify_row(row).zip(row.bytes);
        cells.map(|(class, &byte)| if byte == b' ' { ' ' } else { class.to_char() }).collect()
    });
    rows.collect::<Vec<String>>().join("\n")
}

fn format_stack_top(analysis: &Analysis, x: i64, y: i64) -> String {
    let node = analysis.graph().find_nodes_at(Vector::xy(x, y))[0];
    analysis.graph().stack_before(node).unwrap().values[0].to_string()
}

#[test]
fn cell_has_node_for_each_arrival_delta() {
    // Each delta that `x` sets wraps back to the `x`, until one reaches the `@`.
    let analysis = analyze_text(Language::Befunge98, "10'z0'y0x@");
    let graph = analysis.graph();
    let nodes = graph.find_nodes_at(Vector::xy(8, 0));
    assert_eq!(Vec::from_iter(nodes.iter().map(|&id| graph[id].delta.x)), [1, 121, 122]);
    assert!(graph.predecessors(nodes[2]).eq([nodes[1]]));
}

#[test]
fn loop_condition_bounds_stack_counter() {
    // Reads 40 numbers into row 2; the comment at column 40 is outside the written range.
    let text = format!("0>:&\\2p1+:58*-v\n ^            _@\n{:40}note", "");
    let analysis = analyze_text(Language::Befunge93, &text);
    assert_eq!(format_stack_top(&analysis, 2, 0), "0..39");
    assert!(render_classes(&analysis).ends_with(" ...."));
}

#[test]
fn loop_condition_bounds_counter_in_cell() {
    let analysis =
        analyze_text(Language::Befunge93, "902p>&02g3p02g1-:02pv\n    ^               _@");
    assert!(analysis.is_graph_complete());
    assert_eq!(format_stack_top(&analysis, 9, 0), "1..9");
}

#[test]
fn print_loop_preserves_values_below_string() {
    let analysis = analyze_text(Language::Befunge93, "&$70\"olleh\">:#,_$.@");
    assert_eq!(format_stack_top(&analysis, 17, 0), "7");
}

#[test]
fn rewritten_cell_executes_each_possible_value() {
    let analysis = analyze_text(
        Language::Befunge93,
        "&!\"V\"*\" \"+99+0p     1.@ no\n                  2\n                  @",
    );
    assert!(analysis.is_graph_complete());
    assert_eq!(
        render_classes(&analysis),
        "xxxsxxx xxxxxxx     xxx ..\n                  x\n                  x"
    );
}

#[test]
fn unbounded_counter_does_not_wrap_into_code() {
    let analysis = analyze_text(Language::Befunge98, "5>:&\\0\\p1+v\n ^  @     <  no");
    assert!(
        analysis.precision_losses().iter().all(|loss| !loss.cause.hides_paths()),
        "{:?}",
        analysis.precision_losses()
    );
}

#[test]
fn precision_loss_reports_causing_instruction() {
    let get_first_loss = |language, text| {
        let first = analyze_text(language, text).precision_losses()[0];
        (first.position.x, first.cause)
    };
    assert_eq!(get_first_loss(Language::Befunge93, "&&g.@"), (2, LossCause::UnboundedRead));
    assert_eq!(
        get_first_loss(Language::Befunge93, "&&&p@"),
        (3, LossCause::UnknownCode { cell: Vector::xy(4, 0) })
    );
    assert_eq!(get_first_loss(Language::Befunge98, "#@&j@"), (3, LossCause::UnknownJump));
    assert_eq!(get_first_loss(Language::Befunge98, "#@&0x"), (4, LossCause::UnknownDelta));
}

#[test]
fn follows_repeated_input_under_k() {
    let analysis = analyze_text(Language::Befunge98, "v\n>#@ff+k&@ no");
    assert!(analysis.is_graph_complete(), "{:?}", analysis.precision_losses());
}

#[test]
fn terminates_on_speculative_comment_start() {
    let analysis = analyze_text(Language::Befunge98, "';a0p~a0p  z z\n@");
    assert!(!analysis.is_graph_complete());
}

#[test]
fn analysis_is_exact_within_million_steps() {
    let analyze_countdown = |count: &str| {
        analyze_text(
            Language::Befunge93,
            &format!("{count}>1-:#v_@\n{}^    <", " ".repeat(count.len())),
        )
    };
    assert!(analyze_countdown("\"d\":*9*").is_exact());
    assert!(!analyze_countdown("\"d\"::**").is_exact());
}

#[test]
fn input_dependent_warning_has_witness() {
    let analysis = analyze_text(Language::Befunge93, "~\"q\"-#@_Q@");
    let event = &analysis.events()[0];
    assert_eq!(
        event.kind,
        EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell: b'Q'.into() })
    );
    assert_eq!(event.witness.as_ref().unwrap().input, b"q");
}

#[test]
fn infeasible_path_produces_no_event() {
    // A square is never 2 modulo 4, which interval analysis cannot prove.
    let analysis = analyze_text(Language::Befunge93, "&:*4%2-#@_Q@");
    assert!(render_classes(&analysis).ends_with("xx"));
    assert_eq!(analysis.events(), []);
}

#[test]
fn abandons_exact_run_on_loop_over_long_comment() {
    let analysis = analyze_text(Language::Befunge98, &format!("1+:!#@_;{};", "a".repeat(500_000)));
    assert!(!analysis.is_exact());
}

#[test]
fn oversized_program_is_entirely_unproved() {
    let analysis = analyze_text(Language::Befunge98, &"@".repeat(MAX_ANALYSED_CELLS + 1));
    assert_eq!(
        Vec::from_iter(analysis.precision_losses().iter().map(|it| it.cause)),
        [LossCause::TooLarge]
    );
    assert_eq!([0, 1].map(|x| analysis.classify_cell(Vector::xy(x, 0)).to_char()), ['?'; 2]);
}
