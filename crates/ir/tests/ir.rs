use funge_core::vm::Options;
use funge_core::vm::host::MemoryHost;
use funge_core::{Language, Source, Text, Vm};
use funge_ir::dominators::DominatorTree;
use funge_ir::graph::{Graph, NodeId, ROOT, Terminator};
use funge_ir::profile::Profile;
use funge_ir::trace::{Target, TraceBudget, trace_graph};
use funge_ir::verifier::{VerifyError, verify};

fn trace_program(text: &str) -> Graph {
    let source = Source::new(Text::decode(text).unwrap(), Language::Befunge98);
    let mut vm = Vm::new(&source, Options::default());
    vm.run_unobserved(0, &mut MemoryHost::default());
    let profile = Profile::new(vm.space.get_layout());
    let budget = TraceBudget {
        step_count: 100,
        cold_step_count: 100,
        max_work: 10_000,
        max_node_count: 10,
        requires_loop: false,
        checks_pushes: false,
        target: Target::Native,
    };
    trace_graph(&mut vm, &profile, budget).0.unwrap().graph
}

#[test]
fn prints_loop_with_exit() {
    let expected = "\
node0 at (0, 0):
  block4:
    jump node1 at (1, 0) after 1 steps, pop 0, push []
node1 at (1, 0), dominated by node0:
  block3:
    v128 = StackSlot(0)
    v129 = Constant(-1)
    v130 = Arithmetic(Add, v128, v129)
    if v130 then block5 else block6
  block5:
    jump node1 at (1, 0) after 9 steps, pop 1, push [v130]
  block6:
    exit at (7, 0) after 5 steps, pop 1, push [v130]
";
    assert_eq!(trace_program(">1-:#v_@\n^    <").to_string(), expected);
}

#[test]
fn verifier_rejects_each_broken_invariant() {
    const LOOP: NodeId = NodeId::from_raw_unchecked(1);
    let verify_edited = |edit: fn(&mut Graph)| {
        let mut graph = trace_program(">10g#v_@\n^    <");
        edit(&mut graph);
        verify(&graph)
    };
    assert_eq!(verify_edited(|_| {}), Ok(()));
    let without_load =
        verify_edited(|graph| graph.blocks.iter_mut().for_each(|it| it.effects.clear()));
    assert!(matches!(without_load, Err(VerifyError::UndefinedValue(..))));
    let unterminated = verify_edited(|graph| {
        graph.blocks[graph.nodes[LOOP].blocks[1]].terminator = Terminator::Unterminated;
    });
    assert!(matches!(unterminated, Err(VerifyError::Unterminated(_))));
    let unlisted = verify_edited(|graph| graph.nodes[LOOP].blocks.truncate(1));
    assert!(matches!(unlisted, Err(VerifyError::NotTree(_))));
    let displaced = verify_edited(|graph| graph.nodes[LOOP].point.cursor.position.x += 1);
    assert!(matches!(displaced, Err(VerifyError::WrongTarget(_))));
}

/// `a` dominates `b` if removing `a` makes `b` unreachable.
#[test]
fn dominators_match_their_definition_on_random_graphs() {
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let node_count = random.usize(1..12);
        let edges = Vec::from_iter((0..node_count).map(|_| {
            Vec::from_iter((0..random.usize(..4)).map(|_| NodeId::new(random.usize(..node_count))))
        }));
        let is_reachable = |target: NodeId, removed: Option<NodeId>| {
            let (mut visited, mut pending) = (Vec::new(), vec![ROOT]);
            while let Some(node) = pending.pop() {
                if Some(node) != removed && !visited.contains(&node) {
                    visited.push(node);
                    pending.extend(&edges[node.index()]);
                }
            }
            visited.contains(&target)
        };
        let tree = DominatorTree::new(ROOT, node_count, |node| edges[node.index()].iter().copied());
        for a in (0..node_count).map(NodeId::new) {
            for b in (0..node_count).map(NodeId::new) {
                let expected = is_reachable(b, None) && !is_reachable(b, Some(a));
                assert_eq!(tree.dominates(a, b), expected, "{a}, {b} in {edges:?}");
            }
        }
    }
}
