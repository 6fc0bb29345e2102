//! Extracts events from a concrete run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Event, EventKind, NodeId, ValueWidth};
use crate::Vector;
use crate::syntax::dialect::WordType;
use crate::vm::RuntimeWarning;
use crate::vm::host::Permission;
use crate::vm::step::Arithmetic;

/// Beyond this many events, only the first event of each new category is recorded.
pub(super) const MAX_EVENTS: usize = 10_000;
/// Maximum number of cells whose non-ASCII value is tracked until it is read. More cells, as in an
/// array, would add no information.
const MAX_TRACKED_CELLS: usize = 4096;

/// The kind of an event without its values. At most one event per category is kept for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum EventCategory {
    UnknownInstruction,
    OutOfBoundsAccess,
    UnloadedInstruction,
    UnknownFingerprint,
    PermissionDenied(Permission),
    ZeroDivisor,
    NegativeDivision,
    WideResult,
    /// A wide result that also exceeds 64 bits.
    Overflow,
    ReadBack(ValueWidth),
}

#[derive(Default)]
pub(super) struct EventLog {
    pub(super) events: Vec<Event>,
    logged_keys: FxHashSet<(NodeId, EventCategory)>,
    categories: FxHashSet<EventCategory>,
    /// The cells that contain a non-ASCII value, with the node that wrote it and the value.
    non_ascii_cells: FxHashMap<Vector, (NodeId, i64)>,
}

impl EventLog {
    pub(super) fn record_warning(&mut self, node: NodeId, warning: RuntimeWarning) {
        self.log_event(node, EventKind::RuntimeWarning(warning));
    }

    #[inline(always)]
    pub(super) fn record_arithmetic(
        &mut self,
        node: NodeId,
        operation: Arithmetic,
        a: i64,
        b: i64,
    ) {
        match operation {
            Arithmetic::Divide | Arithmetic::Remainder if b == 0 => {
                self.log_event(node, EventKind::ZeroDivisor { operation, dividend: a });
            }
            Arithmetic::Divide | Arithmetic::Remainder
                if (a < 0 || b < 0) && a.wrapping_rem(b) != 0 =>
            {
                self.log_event(node, EventKind::NegativeDivision { operation, a, b });
            }
            Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply
                if i32::try_from(operation.apply(a, b, WordType::I64)).is_err()
                    || is_overflowing(operation, a, b) =>
            {
                self.log_event(node, EventKind::WideResult { operation, a, b });
            }
            _ => {}
        }
    }

    #[inline]
    pub(super) fn record_write(&mut self, node: NodeId, cell: Vector, value: i64) {
        let should_track = ValueWidth::from_value(value) != ValueWidth::Ascii
            && self.non_ascii_cells.len() < MAX_TRACKED_CELLS
            && !self
                .logged_keys
                .contains(&(node, EventCategory::ReadBack(ValueWidth::from_value(value))));
        if should_track {
            self.non_ascii_cells.insert(cell, (node, value));
        } else if !self.non_ascii_cells.is_empty() {
            self.non_ascii_cells.remove(&cell);
        }
    }

    #[inline]
    pub(super) fn record_read(&mut self, reader: NodeId, cell: Vector, stored: i64) {
        if !self.non_ascii_cells.is_empty()
            && let Some((writer, value)) = self.non_ascii_cells.remove(&cell)
        {
            self.log_event(
                writer,
                EventKind::ReadBack { cell, value, stored_value: stored, reader },
            );
        }
    }

    pub(super) fn has_logged(&self, node: NodeId, category: EventCategory) -> bool {
        self.logged_keys.contains(&(node, category))
    }

    pub(super) fn add_event(&mut self, event: Event) {
        let category = event.kind.category();
        let has_capacity = self.events.len() < MAX_EVENTS || !self.categories.contains(&category);
        if has_capacity && self.logged_keys.insert((event.node, category)) {
            self.categories.insert(category);
            self.events.push(event);
        }
    }

    #[cold]
    fn log_event(&mut self, node: NodeId, kind: EventKind) {
        self.add_event(Event { node, kind, witness: None, is_unconditional: false });
    }
}

impl EventCategory {
    /// Whether the event is a fault only if it occurs on every execution of its node.
    pub(super) fn is_fault_only_if_unconditional(self) -> bool {
        matches!(self, Self::OutOfBoundsAccess | Self::ZeroDivisor)
    }
}

#[inline(always)]
fn is_overflowing(operation: Arithmetic, a: i64, b: i64) -> bool {
    match operation {
        Arithmetic::Add => a.checked_add(b).is_none(),
        Arithmetic::Subtract => a.checked_sub(b).is_none(),
        _ => a.checked_mul(b).is_none(),
    }
}

impl EventKind {
    /// Whether it is a result that does not fit in 64 bits.
    pub fn is_overflow(&self) -> bool {
        self.category() == EventCategory::Overflow
    }

    pub(super) fn category(&self) -> EventCategory {
        match *self {
            Self::RuntimeWarning(warning) => match warning {
                RuntimeWarning::UnknownInstruction { .. } => EventCategory::UnknownInstruction,
                RuntimeWarning::OutOfBoundsRead { .. }
                | RuntimeWarning::OutOfBoundsWrite { .. } => EventCategory::OutOfBoundsAccess,
                RuntimeWarning::UnloadedInstruction { .. } => EventCategory::UnloadedInstruction,
                RuntimeWarning::UnknownFingerprint { .. } => EventCategory::UnknownFingerprint,
                RuntimeWarning::PermissionDenied(permission) => {
                    EventCategory::PermissionDenied(permission)
                }
            },
            Self::ZeroDivisor { .. } => EventCategory::ZeroDivisor,
            Self::NegativeDivision { .. } => EventCategory::NegativeDivision,
            Self::WideResult { operation, a, b } if is_overflowing(operation, a, b) => {
                EventCategory::Overflow
            }
            Self::WideResult { .. } => EventCategory::WideResult,
            Self::ReadBack { value, .. } => EventCategory::ReadBack(ValueWidth::from_value(value)),
        }
    }
}
