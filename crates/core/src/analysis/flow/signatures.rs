//! Transfer functions for fingerprint instructions that declare only a signature.

use super::machine::{AbstractMachine, PathEnd};
use super::transfer;
use crate::syntax::{Signature, Slot};
use crate::vm::fingerprints::{Behaviour, Semantic};
use crate::vm::step::Machine;

impl AbstractMachine<'_, '_> {
    /// Applies the stack effect of `semantic`. Returns `false` if the instruction reflects.
    pub(super) fn apply_signature(&mut self, semantic: &Semantic) -> Result<bool, PathEnd> {
        let (counts, may_reflect) = match semantic.behaviour {
            Behaviour::Fixed { pop_count: pops, push_count: pushes, may_reflect, .. } => {
                (Some((pops, pushes)), may_reflect)
            }
            Behaviour::Stack { may_reflect, .. } => (None, may_reflect),
            _ => (None, true),
        };
        let succeeded = !may_reflect || self.fork_on_success()?;
        let dimensions = self.globals.dialect.language.dimension_count();
        let Signature { pops, pushes } = semantic.signature;
        match counts.filter(|_| succeeded) {
            Some((pops, pushes)) => {
                (0..pops.get_value_count(dimensions)).for_each(|_| _ = self.pop());
                self.push_unknown_values(pushes.get_value_count(dimensions));
            }
            None if pops.iter().any(|slot| matches!(slot, Slot::Variadic(_))) => {
                self.state.havoc_stack();
            }
            None => {
                // A string that is popped and pushed back unchanged keeps its abstract value.
                let is_preserved = matches!(pops, [Slot::String(_)]) && pushes.starts_with(pops);
                let preserved_count = usize::from(is_preserved);
                pops[preserved_count..].iter().rev().for_each(|&slot| self.pop_operand(slot));
                if succeeded {
                    pushes[preserved_count..]
                        .iter()
                        .for_each(|&slot| self.push_result(slot, semantic));
                } else if !pops.is_empty() {
                    // A failed instruction may leave operands on the stack, or push an error code.
                    self.push_unknown_segment();
                }
            }
        }
        Ok(succeeded)
    }

    fn pop_operand(&mut self, slot: Slot) {
        match slot {
            Slot::String(_) => _ = self.pop_abstract_string(),
            _ => (0..self.get_slot_width(slot)).for_each(|_| _ = self.pop()),
        }
    }

    fn push_result(&mut self, slot: Slot, semantic: &Semantic) {
        match slot {
            // A string from the host may contain zeros.
            Slot::String(_) if semantic.permission.is_none() => {
                self.push_abstract_string(
                    transfer::get_top(self.globals.dialect.word.to_cell_type()).into(),
                );
            }
            Slot::String(_) | Slot::Variadic(_) => self.push_unknown_segment(),
            _ => self.push_unknown_values(self.get_slot_width(slot)),
        }
    }

    fn get_slot_width(&self, slot: Slot) -> usize {
        match slot {
            Slot::Vector(_) => self.globals.dialect.language.dimension_count(),
            _ => 1,
        }
    }

    pub(super) fn push_unknown_segment(&mut self) {
        self.push_segment(transfer::get_top(self.globals.dialect.word.to_cell_type()).into());
    }

    pub(super) fn push_unknown_values(&mut self, count: usize) {
        for _ in 0..count {
            let value = self.state.terms.create_top();
            self.push(value);
        }
    }
}
