use funge_core::syntax::dialect::Playfield;
use funge_core::{Language, Vector};

use super::RuleDefinition;
use super::wrapping_string;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::TorusSize,
    check: check_program,
    page: Page {
        summary: "The result depends on the size of the Befunge-93 playfield.",
        details: "\
A string that wraps pushes a space for each blank up to the edge in `bef`, but a single space in
cfunge, and bejit pushes zeros. A `93-wide` program larger than 80x25 does not load in `bef`,
befunjit-86 or barfs.",
        language: Language::Befunge93,
        reported_example: r#""$$..@"#,
        accepted_example: r#""  "..@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if context.language.is_98() {
        return Vec::new();
    }
    let string_findings = wrapping_string::find_opening_quotes(context).into_iter().map(|id| {
        let message = "this string wraps around, and pushes each blank up to the edge in bef, but one in cfunge";
        Diagnostic::new(RULE.rule, context.get_node_span(id), message).with_help("close the string before the edge")
    });
    let Playfield { width, height } = Playfield::STANDARD;
    let is_outside = |cell: Vector| cell.x >= width.into() || cell.y >= height.into();
    let executed_outside =
        context.graph.nodes().find(|(_, node)| !node.in_string && is_outside(node.position));
    let mut accesses = context.analysis.accesses().iter();
    let find_outside_access =
        || accesses.find(|it| it.targets.iter().any(|it| is_outside(it.min))).map(|it| it.node);
    let size_finding = executed_outside.map(|(id, _)| id).or_else(find_outside_access).map(|id| {
        let message = "this exceeds the 80x25 playfield of bef, though cfunge supports it";
        Diagnostic::new(RULE.rule, context.get_node_span(id), message)
            .with_help("fit the program into 80x25, or document which interpreters it requires")
    });
    collect_limited(string_findings.chain(size_finding))
}
