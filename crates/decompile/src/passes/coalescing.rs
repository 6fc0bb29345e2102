//! Merges the source and the target of each copy whose live ranges do not interfere.

use std::collections::BTreeSet;

use crate::cfg::{Block, Function, Statement};
use crate::expression::{Expression, LocalId};

type LocalSet = BTreeSet<LocalId>;

fn as_copy(statement: &Statement) -> Option<(LocalId, LocalId)> {
    let (target, &Expression::Local(source)) = statement.as_assignment()? else { return None };
    Some((target, source))
}

/// Returns the locals live on entry to `block`; `visitor` gets those live after each statement.
fn compute_live_locals(
    block: &Block,
    live_on_entry: &[LocalSet],
    mut visitor: impl FnMut(&Statement, &LocalSet),
) -> LocalSet {
    let mut live: LocalSet =
        block.targets.iter().flat_map(|&it| &live_on_entry[it]).copied().collect();
    for statement in block.statements.iter().rev() {
        visitor(statement, &live);
        statement.results.iter().for_each(|result| _ = live.remove(result));
        statement.visit_locals(&mut |local| _ = live.insert(local));
    }
    live
}

pub fn coalesce_locals(function: &mut Function) {
    let copies = Vec::from_iter(function.statements().filter_map(as_copy));
    let mut is_copied = vec![false; function.local_count];
    copies
        .iter()
        .for_each(|&(target, source)| (is_copied[target], is_copied[source]) = (true, true));
    let mut live_on_entry = vec![LocalSet::new(); function.blocks.len()];
    let mut has_changed = !copies.is_empty();
    while std::mem::take(&mut has_changed) {
        for (id, block) in function.blocks.iter().enumerate().rev() {
            let live = compute_live_locals(block, &live_on_entry, |_, _| {});
            has_changed |= live.len() != live_on_entry[id].len();
            live_on_entry[id] = live;
        }
    }
    let mut conflicts = vec![LocalSet::new(); function.local_count];
    for block in &function.blocks {
        compute_live_locals(block, &live_on_entry, |statement, live| {
            let source = as_copy(statement).map(|copy| copy.1);
            for &result in statement.results.iter().filter(|&&it| is_copied[it]) {
                for &other in live.iter().chain(&statement.results) {
                    if is_copied[other] && other != result && Some(other) != source {
                        conflicts[result].insert(other);
                        conflicts[other].insert(result);
                    }
                }
            }
        });
    }
    let mut parents = Vec::from_iter(0..function.local_count);
    let find_root = |parents: &[LocalId], mut local: LocalId| {
        while parents[local] != local {
            local = parents[local];
        }
        local
    };
    // Later copies are more often on a back edge, where they matter most.
    for &(target, source) in copies.iter().rev() {
        let (target, source) = (find_root(&parents, target), find_root(&parents, source));
        if target != source && !conflicts[target].contains(&source) {
            parents[source] = target;
            for other in std::mem::take(&mut conflicts[source]) {
                conflicts[other].insert(target);
                conflicts[target].insert(other);
            }
        }
    }
    for block in &mut function.blocks {
        block.statements.retain_mut(|statement| {
            statement.results.iter_mut().for_each(|it| *it = find_root(&parents, *it));
            for operand in &mut statement.operands {
                operand.rewrite(&mut |it| {
                    if let Expression::Local(local) = it {
                        *local = find_root(&parents, *local);
                    }
                });
            }
            as_copy(statement).is_none_or(|(target, source)| target != source)
        });
    }
}
