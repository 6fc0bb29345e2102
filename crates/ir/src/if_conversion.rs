//! If-conversion: turns short branches that a processor cannot predict into selects.

use funge_core::vm::step::Arithmetic;

use crate::graph::{
    Block, BlockId, Check, Effect, Exit, Graph, NodeId, NodeSet, Snapshot, Terminator,
};
use crate::values::{Bounds, Value, ValueTable};
use crate::verifier::verify;

/// Both arms execute after conversion, so they must cost less than a mispredicted branch.
const MAX_TREE_SIZE: usize = 10;
const MAX_STEP_DIFFERENCE: u64 = 48;
const MAX_THREADED_JUMPS: usize = 4;

pub fn convert_branches(graph: &mut Graph, is_selected: &NodeSet) {
    thread_jumps(graph, is_selected);
    for block in graph.blocks.indices() {
        let is_unpredictable = match &graph.blocks[block].terminator {
            Terminator::Branch { fallback, .. } => fallback.is_some(),
            Terminator::Switch { .. } => {
                matches!(graph.blocks[block].effects.last(), Some(Effect::Random { .. }))
            }
            _ => false,
        };
        let fallback = match &graph.blocks[block].terminator {
            Terminator::Branch { fallback, .. } => fallback.clone(),
            // A side exit here would make the interpreter generate a second random number.
            _ => None,
        };
        if is_unpredictable && summarize_terminator(graph, block, fallback.is_some()).is_some() {
            let own_effect_count = graph.blocks[block].effects.len();
            convert_tree(graph, block);
            // The arms' guards now precede all their stores, so they can exit before the branch.
            for effect in &mut graph.blocks[block].effects[own_effect_count..] {
                if let (Effect::Guard(_, exit), Some(snapshot)) = (effect, &fallback) {
                    *exit = Exit::without_successors(snapshot.clone());
                }
            }
        }
    }
    debug_assert_eq!(verify(graph), Ok(()), "{graph}");
}

/// Jump threading: bypasses nodes that only jump, so that more arms have the same target.
fn thread_jumps(graph: &mut Graph, is_selected: &NodeSet) {
    for node in graph.nodes.indices() {
        for block in graph.nodes[node].blocks.clone() {
            for _ in 0..MAX_THREADED_JUMPS {
                let Terminator::Jump(bypassed_node, _) = graph.blocks[block].terminator else {
                    break;
                };
                let root_block = &graph.blocks[graph.nodes[bypassed_node].blocks[0]];
                let Terminator::Jump(
                    next_node,
                    Snapshot { point, step_count, pop_count: 0, ref pushed_values, .. },
                ) = root_block.terminator
                else {
                    break;
                };
                let is_jump_only = root_block.effects.is_empty()
                    && pushed_values.is_empty()
                    && graph.nodes[bypassed_node].max_growth == 0;
                if !is_jump_only
                    || !is_selected[bypassed_node]
                    || [node, next_node].contains(&bypassed_node)
                {
                    break;
                }
                if let Terminator::Jump(target, snapshot) = &mut graph.blocks[block].terminator {
                    (*target, snapshot.point, snapshot.step_count) =
                        (next_node, point, snapshot.step_count + step_count);
                }
            }
        }
    }
}

/// The properties that all paths through a block tree share.
#[derive(Clone, Copy)]
struct TreeSummary {
    /// The target, and the number of values popped and pushed.
    leaf: (NodeId, usize, usize),
    min_steps: u64,
    max_steps: u64,
    /// The number of effects and branches in the tree.
    size: usize,
}

/// `None` unless the subtree below the terminator of `block` can become straight-line code.
fn summarize_terminator(graph: &Graph, block: BlockId, allows_guards: bool) -> Option<TreeSummary> {
    let is_speculatable = |effect: &Effect| match *effect {
        Effect::Load { index, .. } | Effect::Store { index, .. } => {
            graph.values.as_constant(index).is_some()
        }
        Effect::Guard(Check::NoOverflow { .. } | Check::NoOverflowInRange(..), _) => allows_guards,
        _ => false,
    };
    let summarize_arm = |arm: BlockId| {
        let effects = &graph.blocks[arm].effects;
        let summary = effects
            .iter()
            .all(is_speculatable)
            .then(|| summarize_terminator(graph, arm, allows_guards))??;
        let access_count = effects.iter().filter(|it| !matches!(it, Effect::Guard(..))).count();
        Some(TreeSummary { size: summary.size + access_count, ..summary })
    };
    match &graph.blocks[block].terminator {
        Terminator::Jump(target, snapshot) => {
            let leaf = (*target, snapshot.pop_count, snapshot.pushed_values.len());
            Some(TreeSummary {
                leaf,
                min_steps: snapshot.step_count,
                max_steps: snapshot.step_count,
                size: 0,
            })
        }
        terminator => {
            let mut summaries =
                list_arms(&graph.values, terminator)?.into_iter().map(summarize_arm);
            let first = summaries.next()??;
            summaries.try_fold(first, |a, b| a.merge_sibling(b?))
        }
    }
}

impl TreeSummary {
    fn merge_sibling(self, other: Self) -> Option<Self> {
        let min_steps = self.min_steps.min(other.min_steps);
        let max_steps = self.max_steps.max(other.max_steps);
        let size = self.size + other.size + 1;
        let is_profitable = size <= MAX_TREE_SIZE && max_steps - min_steps <= MAX_STEP_DIFFERENCE;
        (self.leaf == other.leaf && is_profitable).then_some(Self {
            min_steps,
            max_steps,
            size,
            ..self
        })
    }
}

/// The successor blocks of a branch or of an exhaustive switch.
fn list_arms(values: &ValueTable, terminator: &Terminator) -> Option<Vec<BlockId>> {
    match terminator {
        Terminator::Branch { arms, .. } => Some(arms.to_vec()),
        Terminator::Switch { value, cases, .. } => {
            let Bounds { min, max } = values.get_bounds(*value);
            let is_exhaustive = (min..=max).eq(cases.iter().map(|&(number, _)| number));
            is_exhaustive.then(|| cases.iter().map(|&(_, arm)| arm).collect())
        }
        _ => None,
    }
}

fn convert_tree(graph: &mut Graph, block: BlockId) {
    let Some(arms) = list_arms(&graph.values, &graph.blocks[block].terminator) else { return };
    let conditions: Vec<Value> = match graph.blocks[block].terminator {
        Terminator::Switch { value, ref cases, .. } => {
            let is_case =
                |&(number, _): &_| graph.values.apply_constant(Arithmetic::Equal, value, number);
            cases.iter().map(is_case).collect()
        }
        Terminator::Branch { condition, .. } => vec![condition],
        _ => return,
    };
    arms.iter().for_each(|&arm| convert_tree(graph, arm));
    let mut arms: Vec<_> = arms.iter().map(|&arm| std::mem::take(&mut graph.blocks[arm])).collect();
    let mut merged_block = arms.pop().unwrap_or_default();
    for (arm, condition) in arms.into_iter().zip(conditions).rev() {
        merged_block = merge_arms(&mut graph.values, condition, [arm, merged_block]);
    }
    if let Terminator::Switch { value, .. } = graph.blocks[block].terminator {
        replace_selects_with_lookups(&mut graph.values, &mut merged_block, value);
    }
    graph.blocks[block].effects.append(&mut merged_block.effects);
    graph.blocks[block].terminator = merged_block.terminator;
}

/// Replaces chains of selects on `index`, where the arms differ only in small constants.
fn replace_selects_with_lookups(values: &mut ValueTable, block: &mut Block, index: Value) {
    let results = block.effects.iter_mut().filter_map(|effect| match effect {
        Effect::Store { value, .. } | Effect::AdjustSteps(value) => Some(value),
        _ => None,
    });
    let Terminator::Jump(_, Snapshot { pushed_values, .. }) = &mut block.terminator else { return };
    for value in results.chain(pushed_values) {
        *value = values.make_lookup(*value, index).unwrap_or(*value);
    }
}

fn merge_arms(values: &mut ValueTable, condition: Value, arms: [Block; 2]) -> Block {
    let mut block = Block::default();
    // The index of each cell that either arm writes, and the last value that each arm stores.
    let mut stores: Vec<(Value, [Option<Value>; 2])> = Vec::new();
    let mut jumps = Vec::new();
    let mut step_adjustments = [values.make_constant(0); 2];
    for (arm_index, arm) in arms.into_iter().enumerate() {
        for effect in arm.effects {
            match effect {
                Effect::Store { index, value } => {
                    let existing_slot =
                        stores.iter().position(|&(store_index, _)| store_index == index);
                    let slot = existing_slot.unwrap_or_else(|| {
                        stores.push((index, [None; 2]));
                        stores.len() - 1
                    });
                    stores[slot].1[arm_index] = Some(value);
                }
                Effect::AdjustSteps(step_count) => {
                    step_adjustments[arm_index] = values.make_arithmetic(
                        Arithmetic::Add,
                        step_adjustments[arm_index],
                        step_count,
                    );
                }
                // All loads are hoisted above the stores, so forward the stored value to this one.
                Effect::Load { cell, index }
                    if let Some(value) = stores
                        .iter()
                        .find(|&&(store_index, _)| store_index == index)
                        .and_then(|it| it.1[arm_index]) =>
                {
                    values.set_alias(cell, value)
                }
                load_or_guard => block.effects.push(load_or_guard),
            }
        }
        if let Terminator::Jump(target, snapshot) = arm.terminator {
            jumps.push((target, snapshot));
        }
    }
    for (index, arm_values) in stores {
        let choices = arm_values.map(|arm_value| {
            arm_value.unwrap_or_else(|| {
                let cell = values.make_effect_result(Bounds::UNBOUNDED);
                block.effects.push(Effect::Load { cell, index });
                cell
            })
        });
        block.effects.push(Effect::Store { index, value: values.make_select(condition, choices) });
    }

    let [(target, a), (_, b)] = &jumps[..] else { unreachable!("both arms end in jumps") };
    let step_count = a.step_count.max(b.step_count);
    let total_adjustments =
        [(step_adjustments[0], a), (step_adjustments[1], b)].map(|(adjustment, arm)| {
            values.apply_constant(
                Arithmetic::Add,
                adjustment,
                arm.step_count as i64 - step_count as i64,
            )
        });
    block.effects.push(Effect::AdjustSteps(values.make_select(condition, total_adjustments)));
    let pairs = a.pushed_values.iter().zip(&b.pushed_values);
    let pushed_values = pairs.map(|(&a, &b)| values.make_select(condition, [a, b])).collect();
    block.terminator = Terminator::Jump(*target, Snapshot { step_count, pushed_values, ..*a });
    block
}
