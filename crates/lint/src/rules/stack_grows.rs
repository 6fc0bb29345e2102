use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use funge_core::Language;
use funge_core::analysis::NodeId;
use funge_core::syntax::text::format_count;
use rustc_hash::FxHashMap;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::StackGrows,
    check: check_program,
    page: Page {
        summary: "An infinite loop grows the stack in every iteration.",
        details: "\
The program will run out of memory. Discard unused values with `$`.",
        language: Language::Befunge93,
        reported_example: ">1:.v\n^   <",
        accepted_example: ">1.v\n^  <",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.analysis.is_graph_complete() {
        return Vec::new();
    }
    let loops = context.find_infinite_loops(|_| false);
    let findings = loops.iter().filter_map(|nodes| {
        let message = format!(
            "each iteration of this infinite loop leaves {} on the stack",
            format_count(compute_stack_growth(context, nodes[0])?, "more value")
        );
        let finding = Diagnostic::new(RULE.rule, context.get_node_span(nodes[0]), message);
        Some(finding.with_help("drop what is not needed with `$`, or memory will run out"))
    });
    collect_limited(findings)
}

/// The stack growth per iteration, if some cycle from `start` grows the stack and none shrinks it.
fn compute_stack_growth(context: &Context<'_>, start: NodeId) -> Option<usize> {
    let mut depths = FxHashMap::from_iter([(start, 0_i64)]);
    let mut worklist = VecDeque::from([start]);
    let mut growth = None;
    while let Some(id) = worklist.pop_front() {
        for edge in context.program().edges_from(id) {
            let depth = depths[&id] + i64::from(edge.stack_change?);
            match depths.entry(edge.to) {
                Entry::Vacant(entry) => worklist.push_back(*entry.insert_entry(depth).key()),
                Entry::Occupied(entry) => {
                    let difference = usize::try_from(depth - entry.get()).ok()?;
                    growth = growth.or((difference > 0).then_some(difference));
                }
            }
        }
    }
    growth
}
