use funge_core::analysis::{AccessKind, NodeId};
use funge_core::syntax::instruction::Op;
use funge_core::{Language, Vector};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::{PendingFix, collect_limited};
use crate::manual::Page;
use crate::variables::{VariableAccess, Variables};
use crate::{Applicability, Diagnostic, Edit, Fix, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::MismatchedAddress,
    check: check_program,
    page: Page {
        summary: "A cell is read but never written, or the reverse, and a similar address would match.",
        details: "\
`g` and `p` take x first and y on top, so `12p` pairs with `12g`, not with `21g`. In Funge-98, `{`
also changes the storage offset, so the same address inside a block refers to another cell.

The rule fires if a matching access exists at the swapped coordinates, at the same address under
another storage offset, or at an adjacent cell. A cell that holds a constant is not reported.",
        language: Language::Befunge93,
        reported_example: "&12p21g.@",
        accepted_example: "&12p12g.@",
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mismatch {
    Swapped,
    StorageOffset,
    OffByOne,
}

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let variables = context.get_variables();
    let mut unpaired = Vec::from_iter(
        variables.accesses.iter().copied().filter(|&it| variables.is_unpaired(context, it)),
    );
    // Sort reads first, so that a mismatched pair is reported at the read.
    unpaired.sort_by_key(|it| it.kind);
    let mut reported_cells = FxHashSet::default();
    collect_limited(unpaired.into_iter().filter_map(|access| {
        let (mismatch, counterpart) = find_counterpart(context, variables, access)?;
        let is_new = reported_cells.insert(access.cell) & reported_cells.insert(counterpart.cell);
        is_new.then(|| create_finding(context, access, mismatch, counterpart))
    }))
}

fn find_counterpart(
    context: &Context<'_>,
    variables: &Variables,
    access: VariableAccess,
) -> Option<(Mismatch, VariableAccess)> {
    let Vector { x, y, z } = access.address;
    let swapped =
        variables.find_counterpart_at(access, access.cell - access.address + Vector::new(y, x, z));
    let adjacent = Vector::CARDINALS
        .into_iter()
        .filter_map(|delta| variables.find_counterpart_at(access, access.cell + delta));
    let holds_constant = access.kind == AccessKind::Read
        && context.source.get_byte(access.cell).is_some_and(|byte| byte != b' ')
        && !context.may_be_executed(access.cell);
    let is_definitely_unpaired = !holds_constant && !variables.may_be_paired(context, access);
    let mut candidates = (swapped.map(|it| (Mismatch::Swapped, it)).into_iter())
        .chain(
            variables.find_counterpart_by_address(access).map(|it| (Mismatch::StorageOffset, it)),
        )
        .chain(adjacent.map(|it| (Mismatch::OffByOne, it)));
    candidates.find(|&(mismatch, counterpart)| {
        // Two unpaired accesses are evidence that they were intended as a pair.
        let is_mutual = variables.is_unpaired(context, counterpart);
        match mismatch {
            Mismatch::Swapped => {
                is_mutual && context.has_all_normal_paths() || is_definitely_unpaired
            }
            Mismatch::StorageOffset => {
                is_definitely_unpaired && (is_mutual || access.kind == AccessKind::Read)
            }
            Mismatch::OffByOne => {
                is_definitely_unpaired
                    && (is_mutual && !variables.may_be_paired(context, counterpart)
                        || is_numeric_read(context, access))
            }
        }
    })
}

/// Whether `access` reads an operand of an addition, multiplication or division. Reading a blank
/// cell is an idiom for a space, but a space is printed, stored or compared.
fn is_numeric_read(context: &Context<'_>, access: VariableAccess) -> bool {
    let program = context.program();
    let uses_value = |&id: &NodeId| {
        let op = program.step(id).instruction.op();
        matches!(op, Some(Op::Add | Op::Multiply | Op::Divide | Op::Remainder))
            && program
                .operands(id)
                .iter()
                .any(|&it| program.expression(it).node() == Some(access.node))
    };
    access.kind == AccessKind::Read
        && context.source.get_byte(access.cell).is_none_or(|byte| byte == b' ')
        && program.get_containing_block(access.node).nodes.iter().any(uses_value)
}

fn create_finding(
    context: &Context<'_>,
    access: VariableAccess,
    mismatch: Mismatch,
    counterpart: VariableAccess,
) -> Diagnostic {
    let cell = counterpart.cell;
    let (cause, help) = match mismatch {
        Mismatch::Swapped => {
            ("its coordinates seem to be swapped".to_owned(), "push x first, then y")
        }
        Mismatch::StorageOffset => (
            format!("under another storage offset, the same address means {cell}"),
            "`{` moves the storage offset: pass the value on the stack, or use it outside the block",
        ),
        Mismatch::OffByOne => {
            (format!("the adjacent cell {cell} may be intended"), "give both the same address")
        }
    };
    let verb = if counterpart.kind == AccessKind::Read { "reads" } else { "writes" };
    Diagnostic::new(
        RULE.rule,
        context.get_node_span(access.node),
        format!("{}; {cause}", access.describe_unpaired()),
    )
    .with_related(context.get_node_span(counterpart.node), &format!("this {verb} {cell}"))
    .with_help(help)
    .with_fix((mismatch == Mismatch::Swapped).then(|| create_swap_fix(context, access)).flatten())
    .with_explained_rules(&[
        Rule::UnpairedAccess,
        Rule::UnreachableExit,
        Rule::ConstantBranch,
        Rule::NoExit,
    ])
}

/// A fix that swaps the cells that push x and y, if a single cell pushes each.
fn create_swap_fix(context: &Context<'_>, access: VariableAccess) -> Option<PendingFix> {
    let program = context.program();
    let [x, y, _] = program.address(access.node)?;
    let get_offset = |axis| match program.find_contributing_nodes(axis)[..] {
        [node] if !context.graph[node].in_string && !program.step(node).effects.uses_cells => {
            context.source.get_offset(context.graph[node].position)
        }
        _ => None,
    };
    let (x, y) = (get_offset(x)?, get_offset(y)?);
    let copy_byte = |from: usize, to: usize| {
        Edit::new(to..to + 1, char::from(context.source.bytes()[from]).to_string())
    };
    let edits = vec![copy_byte(x.max(y), x.min(y)), copy_byte(x.min(y), x.max(y))];
    Some(PendingFix::Ready(Fix::from_edits("Swap the coordinates", Applicability::Unsafe, edits)))
}
