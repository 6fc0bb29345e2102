//! Tests of the program model: edges, blocks, provenance, memory objects, loops and subroutines.

use funge_core::Language::{self, Befunge93, Befunge98, Trefunge, Unefunge};
use funge_core::analysis::program::{EdgeKind, MemoryObjectKind, TraversalKind};
use funge_core::analysis::{Analysis, NodeId, analyze};
use funge_core::syntax::instruction::{INSTRUCTIONS, Op};
use funge_core::vm::fingerprints::{Behaviour, FINGERPRINTS};
use funge_core::{Source, Text, Vector};

fn analyze_text(language: Language, text: &str) -> Analysis {
    analyze(Source::new(Text::decode(text).unwrap(), language), &Default::default())
}

fn get_node(analysis: &Analysis, x: i64, y: i64) -> NodeId {
    analysis.graph().find_nodes_at(Vector::xy(x, y))[0]
}

fn list_edge_kinds(language: Language, text: &str, x: i64) -> Vec<String> {
    let analysis = analyze_text(language, text);
    let edges = analysis.program().edges_from(get_node(&analysis, x, 0)).iter();
    let format_kind = |kind| format!("{kind:?}").split('(').take(2).collect::<Vec<_>>().join(" ");
    let mut kinds =
        Vec::from_iter(edges.map(|it| format_kind(it.kind) + if it.wraps { " wraps" } else { "" }));
    kinds.sort();
    kinds
}

#[test]
fn instruction_table_matches_step_function() {
    for language in [Befunge93, Befunge98, Unefunge, Trefunge] {
        let takes_step = |op| ![Op::NoOp, Op::JumpOver].contains(&op);
        for row in
            INSTRUCTIONS.iter().filter(|row| row.is_available_in(language) && takes_step(row.op))
        {
            // Read the operands from input, so that none is constant.
            let analysis = analyze_text(language, &format!("&&&&{}\"@", row.character));
            let (program, node) = (analysis.program(), get_node(&analysis, 4, 0));
            let effects = program.step(node).effects;
            let counts = (program.operands(node).len(), program.results(node).len());
            let declared_counts = row.signature.count_values(language.dimension_count());
            let name = format!("{} in {language}", row.name);
            // Without a second stack, `}` and `u` always reflect.
            if ![Op::Iterate, Op::EndBlock, Op::UnderStack].contains(&row.op) {
                assert_eq!(
                    declared_counts,
                    program.step(node).is_stack_known.then_some(counts),
                    "{name}"
                );
            }
            assert_eq!(row.may_reflect && language.is_98(), effects.may_reflect, "{name}");
            assert_eq!(
                row.is_input_or_output(),
                effects.reads_input || effects.writes_output,
                "{name}"
            );
        }
    }
}

#[test]
fn fingerprint_signatures_match_behaviour() {
    for fingerprint in FINGERPRINTS {
        for semantic in fingerprint.semantics {
            let Some(declared_counts) = semantic.signature.count_values(2) else { continue };
            let name: String = fingerprint.name.chars().rev().collect();
            let text = format!("\"{name}\"4(&&&&&&&&{}@", char::from(semantic.opcode));
            let analysis = analyze_text(Befunge98, &text);
            let (program, node) = (analysis.program(), get_node(&analysis, 16, 0));
            // TOYS's `W` pushes its operands again while it waits.
            if program.step(node).is_stack_known
                && (fingerprint.name, semantic.opcode) != ("TOYS", b'W')
                && !matches!(semantic.behaviour, Behaviour::Reflect)
            {
                let counts = (program.operands(node).len(), program.results(node).len());
                assert_eq!(declared_counts, counts, "{text}");
            }
        }
    }
}

#[test]
fn edges_have_expected_kinds() {
    assert_eq!(list_edge_kinds(Befunge93, "1#2@", 1), ["Skip"]);
    assert_eq!(list_edge_kinds(Befunge93, "<@", 0), ["Step wraps"]);
    assert_eq!(list_edge_kinds(Befunge93, "&#@_@", 3), ["Branch NotZero", "Branch Zero"]);
    assert_eq!(list_edge_kinds(Befunge98, "#@~@", 2), ["Reflect", "Step"]);
    assert_eq!(list_edge_kinds(Befunge98, "#@t@", 2), ["Spawn", "Step"]);
    assert_eq!(list_edge_kinds(Befunge98, "2j12@", 1), ["Jump"]);
    assert_eq!(list_edge_kinds(Befunge98, "0k1@", 1), ["Skip"]);
    assert_eq!(list_edge_kinds(Befunge98, "1 ;2@", 0), ["Step wraps"]);
}

#[test]
fn edge_lists_crossed_cells() {
    use TraversalKind::*;
    let analysis = analyze_text(Befunge98, "#1 ;a; @");
    let program = analysis.program();
    let passages =
        Vec::from_iter(program.traverse_edge(&program.edges()[0]).map(|(_, passage)| passage));
    assert_eq!(passages, [Skipped, Blank, CommentStart, Comment, CommentEnd, Blank]);
    assert_eq!(program.find_edges_over(Vector::xy(2, 0)).count(), 1);
}

#[test]
fn stack_effects_compose() {
    let get_effect = |language, text| {
        let analysis = analyze_text(language, text);
        let program = analysis.program();
        let nodes = &program.blocks()[0].nodes;
        let net_effect =
            program.describe_effect(nodes, &|cell| (cell.x == 9).then(|| "n".into()))?;
        Some([net_effect.popped.join(" "), net_effect.pushed.join(" ")])
    };
    assert_eq!(get_effect(Befunge93, "67*@").unwrap(), ["", "42"]);
    assert_eq!(get_effect(Befunge93, "+2*\\@").unwrap(), ["a b c", "(b+c)*2 a"]);
    assert_eq!(get_effect(Befunge93, ":9`!#$@").unwrap(), ["a", "a !(a>9)"]);
    assert_eq!(get_effect(Befunge93, "\"AB\"01g-91g@").unwrap(), ["", "65 66-cell(0,1) n"]);
    assert_eq!(get_effect(Befunge98, "1n@"), None);
    assert_eq!(get_effect(Befunge93, "123456789@"), None);
}

#[test]
fn traces_address_across_blocks() {
    let analysis = analyze_text(Befunge93, "23+&#v_>1g.@\n     > ^");
    let program = analysis.program();
    let [x, y, _] = program.address(get_node(&analysis, 9, 0)).unwrap();
    assert_eq!((program.fold_constant(x), program.fold_constant(y)), (Some(5), Some(1)));
    assert_eq!(program.find_contributing_nodes(x), [0, 1, 2].map(|x| get_node(&analysis, x, 0)));
    assert_eq!(program.find_constant_expressions(&program.blocks()[0])[0].nodes.len(), 3);
}

#[test]
fn memory_objects_report_kind_and_initial_value_use() {
    let analysis = analyze_text(Befunge93, "&01p01g21g+&2%2+2g@\nn 7");
    let program = analysis.program();
    let actual = program
        .memory_objects()
        .iter()
        .map(|it| (it.kind, it.label, program.may_read_initial_value(it)));
    let expected = [
        (MemoryObjectKind::Variable, Some('n'), false),
        (MemoryObjectKind::Variable, None, true),
        (MemoryObjectKind::Table, None, true),
    ];
    assert_eq!(Vec::from_iter(actual), expected);
}

#[test]
fn detects_nested_loops() {
    let analysis = analyze_text(Befunge93, "&>&>1-:#v_$1-:#v_@\n   ^    <\n ^             <");
    let loops = analysis.program().loops();
    let actual = Vec::from_iter(loops.iter().map(|it| (it.position.x, it.parent, it.exits.len())));
    assert_eq!(actual, [(1, None, 1), (3, Some(0), 1)]);
}

#[test]
fn subroutine_has_callers_and_is_not_loop() {
    let analysis = analyze_text(Befunge98, "\"RBUS\"4($$010C 010C @\n 1.0R");
    let program = analysis.program();
    let [subroutine] = program.subroutines() else { panic!() };
    assert_eq!((subroutine.position, subroutine.callers.len()), (Vector::xy(0, 1), 2));
    let returns = program.edges_from(subroutine.returns[0]);
    assert!(returns.iter().all(|edge| edge.kind == EdgeKind::Return && edge.departure.is_some()));
    assert_eq!(program.loops(), []);
}
