use funge_core::Language;
use funge_core::analysis::NodeId;
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::IterateCorner,
    check: check_program,
    page: Page {
        summary: "A `k` relies on behaviour that Funge-98 does not specify.",
        details: "\
With a negative count cfunge reflects, and Funge++ continues. With a count of 0 and blanks before
the operand, cfunge skips the operand, and Funge++ only the first blank. The behaviour is also
unspecified if the operand is `k`, `j`, or an instruction that consumes the next cell.",
        language: Language::Befunge98,
        reported_example: "22kk1...@",
        accepted_example: "3k1...@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let is_iterate = |id| {
        context.program().step(id).instruction.op() == Some(Op::Iterate)
            && context.is_normally_reachable(id)
    };
    let unspecified_uses = context.find_nodes_by_cell(|id| {
        context.language.is_98()
            && is_iterate(id)
            && describe_unspecified_use(context, id).is_some()
    });
    let findings = unspecified_uses.filter_map(|id| {
        let finding = Diagnostic::new(
            RULE.rule,
            context.get_node_span(id),
            describe_unspecified_use(context, id)?,
        );
        Some(finding.with_help(
            "give `k` a non-negative count and an adjacent single-cell operand, or write a loop",
        ))
    });
    collect_limited(findings)
}

fn describe_unspecified_use(context: &Context<'_>, id: NodeId) -> Option<String> {
    let (graph, program, node) = (context.graph, context.program(), &context.graph[id]);
    let next_byte = context.source.get_byte(node.position + node.delta).unwrap_or(b' ');
    let edges = program.edges_from(id);
    // A negative count reflects before the operand is decoded.
    let has_negative_count = node.get_unique_instruction().is_some()
        && edges
            .iter()
            .any(|edge| graph[edge.to].is_witnessed && graph[edge.to].delta == -node.delta);
    let message = match Op::decode(next_byte.into(), context.language) {
        Op::NoOp | Op::JumpOver if next_byte != b'z' => {
            "with a count of 0, cfunge skips the instruction after this gap, but Funge++ runs it"
        }
        Op::Iterate | Op::Quote | Op::FetchCharacter | Op::StoreCharacter | Op::Jump => {
            let operand = describe_cell(next_byte.into());
            return Some(format!(
                "Funge-98 does not specify `k` with the operand {operand}; funge follows cfunge"
            ));
        }
        _ if has_negative_count => {
            "with a negative count this reflects in cfunge, but not in Funge++"
        }
        _ => return None,
    };
    Some(message.to_owned())
}
