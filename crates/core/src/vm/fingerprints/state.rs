//! Fingerprint state that persists between instructions.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::rexp::Pattern;
use super::turt::Turtle;
use crate::Vector;

/// The per-thread fingerprint state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ThreadState {
    /// The monotonic time recorded by HRTI's `M`, in microseconds.
    pub(super) timer_mark: Option<i64>,
    /// Whether SUBR's targets are relative to the storage offset.
    pub calls_are_relative: bool,
}

/// The fingerprint state shared by all threads of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SharedState {
    /// The arguments and the environment in the order that `y` pushes them, cached on first use.
    pub(crate) system_strings: Option<Arc<[i64]>>,
    /// REFC's vectors; the first is reference 1.
    pub(super) references: Vec<Vector>,
    /// The position of each open file's buffer, by handle.
    pub(super) file_buffers: BTreeMap<i64, Vector>,
    pub(super) pattern: Option<Arc<Pattern>>,
    pub(super) turtle: Turtle,
    pub(super) time_is_utc: bool,
}

impl ThreadState {
    /// Returns the state of a thread created by `t`, which has no timer mark.
    pub(crate) fn clone_for_child(&self) -> Self {
        Self { timer_mark: None, ..*self }
    }
}

impl SharedState {
    /// Returns the number of bytes that count against the memory limit.
    pub fn get_memory_usage(&self) -> usize {
        self.system_strings.as_deref().map_or(0, size_of_val)
            + estimate_vec_size(&self.references)
            + self.file_buffers.len() * size_of::<(i64, Vector)>()
            + self.pattern.as_deref().map_or(0, Pattern::get_memory_usage)
            + self.turtle.get_memory_usage()
    }
}

/// Estimates the bytes of a growable vector of `items`. The actual capacity is unsuitable: a clone
/// does not preserve it, and must reach the memory limit at the same step as the original.
pub(super) fn estimate_vec_size<T>(items: &[T]) -> usize {
    if items.is_empty() { 0 } else { items.len().next_power_of_two() * size_of::<T>() }
}

/// Returns the increase in [`estimate_vec_size`] from pushing one item.
pub(super) fn estimate_push_cost<T>(items: &[T]) -> usize {
    (items.len() + 1).next_power_of_two() * size_of::<T>() - estimate_vec_size(items)
}
