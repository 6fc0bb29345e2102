//! Restricts a step to what is assumed about its instruction. A proof has no assumptions.
//!
//! If a path can only violate an assumption, it is left unrestricted, which is always sound.

use super::machine::{AbstractMachine, PathEnd};
use super::terms::Value;
use crate::Vector;
use crate::analysis::{AccessKind, Assumption, AssumptionKind, ValueSet};

impl AbstractMachine<'_, '_> {
    /// The position of the current instruction; `None` if nothing is assumed at all.
    #[inline]
    fn get_assumption_position(&self) -> Option<Vector> {
        let graph = &self.globals.observations.graph;
        (!self.globals.assumptions.is_empty()).then(|| graph[self.current_node()].position)
    }

    pub(super) fn is_assumed(&self, kind: &AssumptionKind) -> bool {
        self.get_assumption_position().is_some_and(|it| self.globals.is_assumed(it, kind))
    }

    /// The part of `axes` inside the assumed region of the current access, if there is one.
    pub(super) fn restrict_axes(
        &self,
        axes: [ValueSet; 3],
        kind: AccessKind,
    ) -> Option<[ValueSet; 3]> {
        let position = self.get_assumption_position()?;
        let region = Assumption::find_region(self.globals.assumptions, position, kind)?;
        let clamp_axis = |axis: usize| {
            axes[axis].clamp(region.min.to_array()[axis], region.max.to_array()[axis])
        };
        Some([clamp_axis(0)?, clamp_axis(1)?, clamp_axis(2)?])
    }

    /// Restricts `stored` to the values that the current instruction is assumed to store.
    #[inline]
    pub(super) fn restrict_stored_value(&mut self, stored: Value) -> Value {
        let Some(position) = self.get_assumption_position() else { return stored };
        let values = self.get_values(stored);
        let restricted = Assumption::iter_kinds_at(self.globals.assumptions, position).find_map(
            |kind| match kind {
                AssumptionKind::StoredValues(assumed) => values.intersection(assumed),
                _ => None,
            },
        );
        let restricted = restricted.filter(|it| it.count() < values.count());
        restricted.map_or(stored, |it| self.state.terms.create_fresh(it))
    }

    /// Forks once for each assumed value of the next operand, `value`, and returns it as a constant.
    /// Returns `value` itself if no assumed value is possible.
    pub(super) fn fork_on_assumed_operands(&mut self, value: Value) -> Result<Value, PathEnd> {
        let Some(position) = self.get_assumption_position() else { return Ok(value) };
        let values = self.get_values(value);
        let mut operands =
            Assumption::list_next_operands(self.globals.assumptions, position, &self.operands);
        operands.retain(|&operand| values.contains(operand));
        if operands.is_empty() || values.as_constant().is_some() {
            return Ok(value);
        }
        Ok(Value::constant(operands[self.choices.choose(operands.len())?]))
    }
}
