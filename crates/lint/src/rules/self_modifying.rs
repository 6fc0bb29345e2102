use funge_core::analysis::AccessKind;
use funge_core::syntax::instruction::Op;
use funge_core::{Language, Region};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::SelfModifying,
    check: check_program,
    page: Page {
        summary: "A write changes a cell that is executed afterwards.",
        details: "\
The source text then does not show all the code that is executed. This is a feature of the
language; the hint informs readers, and detects a `p` that overwrites code by mistake. A variable
in a cell that is never executed again is not reported.",
        language: Language::Befunge93,
        reported_example: r#""@"70p1 ."#,
        accepted_example: r#""@"70p@"#,
    },
};

/// The maximum number of rewritten cells that are matched against every write.
const MAX_REWRITTEN_CELLS: usize = 256;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let graph = context.graph;
    let rewritten = context.find_nodes_by_cell(|id| {
        let node = &graph[id];
        let is_new = |cell: u8| {
            Some(cell)
                != context.source.get_byte(node.position).map(|it| if it < 128 { it } else { 0 })
        };
        // A `k` node's instructions include its operand.
        context.analysis.may_be_written(node.position)
            && !node.instructions().any(|it| Op::decode(it.into(), context.language) == Op::Iterate)
            && node.instructions().any(is_new)
    });
    let rewritten = Vec::from_iter(rewritten.take(MAX_REWRITTEN_CELLS));
    let mut seen = FxHashSet::default();
    let writes = context
        .analysis
        .accesses()
        .iter()
        .filter(|it| it.kind == AccessKind::Write && it.is_bounded);
    let has_all_paths = context.has_all_normal_paths();
    let findings = writes.filter_map(|write| {
        // After a precision loss, a target region is too imprecise, so require an exact target.
        let may_write = |cell| match has_all_paths {
            true => write.may_access(cell),
            false => write.targets.contains(&Region::from_cell(cell)),
        };
        let target =
            rewritten.iter().map(|&id| graph[id].position).find(|&cell| may_write(cell))?;
        let message = format!("this may rewrite the code at {target}");
        let finding = Diagnostic::new(RULE.rule, context.get_node_span(write.node), message)
            .with_related(context.get_cell_span(target), "the new value is executed here")
            .with_help("if that cell is intended as a variable, use a cell that is never executed");
        seen.insert(finding.position).then_some(finding)
    });
    collect_limited(findings)
}
