//! Transfer functions for the stack stack. A `count` of `None` is unknown.

use super::machine::{AbstractMachine, PathEnd};
use super::stack::AbstractStack;
use super::state::AbstractState;
use super::terms::{Terms, Value};
use crate::Vector;
use crate::analysis::budgets::MAX_TRACKED_STACKS;

impl AbstractMachine<'_, '_> {
    pub(super) fn ensure_under_stack(&mut self) -> Result<bool, PathEnd> {
        if self.state.under_stacks.is_empty()
            && self.state.partition.may_have_untracked_stacks
            && self.fork_branch()?
        {
            self.state.under_stacks.push(AbstractStack::unknown(&mut self.state.terms));
        }
        Ok(!self.state.under_stacks.is_empty())
    }
}

impl AbstractState {
    pub(super) fn begin_block(&mut self, count: Option<i64>, offset: Vector, dimensions: usize) {
        let mut under_stack = std::mem::replace(&mut self.stack, AbstractStack::empty());
        match count {
            Some(count @ 0..) => {
                move_block(&mut under_stack, &mut self.stack, count, &mut self.terms)
            }
            Some(count) => (count..0).for_each(|_| under_stack.push(Value::ZERO)),
            None => {
                [under_stack, self.stack] =
                    [(); 2].map(|()| AbstractStack::unknown(&mut self.terms))
            }
        }
        let saved_offset =
            std::mem::replace(&mut self.storage_offset, offset.to_array().map(Value::constant));
        saved_offset[..dimensions].iter().for_each(|&axis| under_stack.push(axis));
        self.under_stacks.push(under_stack);
        if self.under_stacks.len() > MAX_TRACKED_STACKS {
            self.under_stacks.remove(0);
            self.partition.may_have_untracked_stacks = true;
        }
    }

    pub(super) fn end_block(&mut self, count: Option<i64>, dimensions: usize) {
        let Some(mut under_stack) = self.under_stacks.pop() else { return };
        for axis in (0..dimensions).rev() {
            self.storage_offset[axis] = under_stack.pop(&mut self.terms);
        }
        match count {
            Some(count @ 0..) => {
                move_block(&mut self.stack, &mut under_stack, count, &mut self.terms)
            }
            Some(count) => under_stack.discard(count.unsigned_abs(), &mut self.terms),
            None => under_stack = AbstractStack::unknown(&mut self.terms),
        }
        self.stack = under_stack;
    }

    pub(super) fn transfer_under_stack(&mut self, count: Option<i64>) {
        let Some(under_stack) = self.under_stacks.last_mut() else { return };
        let (top_stack, terms) = (&mut self.stack, &mut self.terms);
        match count {
            Some(count @ 0..) => (0..count).for_each(|_| top_stack.push(under_stack.pop(terms))),
            Some(count) => (count..0).for_each(|_| under_stack.push(top_stack.pop(terms))),
            None => [*under_stack, *top_stack] = [(); 2].map(|()| AbstractStack::unknown(terms)),
        }
    }
}

fn move_block(
    source: &mut AbstractStack,
    destination: &mut AbstractStack,
    count: i64,
    terms: &mut Terms,
) {
    let block: Vec<Value> = (0..count).map(|_| source.pop(terms)).collect();
    block.into_iter().rev().for_each(|value| destination.push(value));
}
