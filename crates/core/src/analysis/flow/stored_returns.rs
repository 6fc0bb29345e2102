//! Subroutines that return by `j` or `x` to an address that the caller has stored.
//!
//! Such calls have no syntax, so they are inferred. A join of two constants tags its result with
//! the merge site. If that value later reaches a `j` or an `x`, the solver restarts, and partitions
//! states by the constant from the merge site to the jump. This is trace partitioning, so a wrong
//! inference costs time but not soundness.
//!
//! An address on the stack is an ordinary call whose frame extends down to that slot, so
//! `summaries` handles its recursion. An address in a cell cannot support recursion, and is only a
//! partition tag.

use super::filter::hash_position;
use super::state::{AbstractState, Call, CallSite, PathStatus};
use crate::Vector;
use crate::analysis::NodeId;
use crate::analysis::budgets::{MAX_STORED_ADDRESSES, MAX_TRACKED_CALLERS};

/// Where two constants were joined: after `node`, at `location` in the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ConstantMergeSite {
    pub(super) node: NodeId,
    pub(super) location: ValueLocation,
}

/// A stack slot or a cell. Every `Fact` contains one, so it is kept small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueLocation {
    /// A slot, by its depth below the top.
    Slot(u8),
    /// A cell, by a hash of its position.
    Cell(u8),
}

impl ValueLocation {
    pub(super) fn from_position(position: Vector) -> Self {
        Self::Cell(hash_position(position))
    }

    fn get_constant(self, state: &AbstractState) -> Option<i64> {
        let value = match self {
            Self::Slot(depth) => state.stack.peek(depth.into())?,
            Self::Cell(_) => {
                state.memory.cells().iter().find(|it| Self::from_position(it.0) == self)?.1
            }
        };
        state.terms.as_constant(value)
    }
}

#[derive(Default)]
pub(super) struct StoredReturns {
    addresses: Vec<StoredAddress>,
    /// The number of times that an address has been added or extended.
    discovery_count: usize,
    /// An address has been added or extended since the solver last started.
    pub(super) needs_restart: bool,
}

struct StoredAddress {
    /// The node after which the address's values would first be joined.
    node: NodeId,
    /// One cell, or the slots that contain the axes of a delta.
    locations: Vec<ValueLocation>,
    jumps: Vec<NodeId>,
    /// The constants that each caller stores.
    callers: Vec<Vec<i64>>,
}

impl StoredReturns {
    pub(super) fn add_address(
        &mut self,
        ConstantMergeSite { node, location }: ConstantMergeSite,
        jump: NodeId,
    ) {
        let matches_site = |address: &StoredAddress| {
            let is_on_stack =
                matches!(location, ValueLocation::Slot(_)) && address.get_deepest_slot().is_some();
            address.node == node && (is_on_stack || address.locations.contains(&location))
        };
        let index = self.addresses.iter().position(matches_site);
        let is_known =
            |it: &StoredAddress| it.locations.contains(&location) && it.jumps.contains(&jump);
        if self.discovery_count == MAX_STORED_ADDRESSES
            || index.is_some_and(|it| is_known(&self.addresses[it]))
        {
            return;
        }
        (self.discovery_count, self.needs_restart) = (self.discovery_count + 1, true);
        let (mut locations, mut jumps) = (vec![location], vec![jump]);
        if let Some(old) = index.map(|index| self.addresses.remove(index)) {
            locations.extend(old.locations.into_iter().filter(|&it| it != location));
            jumps.extend(old.jumps);
        }
        self.addresses.push(StoredAddress { node, locations, jumps, callers: Vec::new() });
    }

    /// Whether a call may begin after `node`. Every path must be joined there, or it would return
    /// from a call that it never entered.
    #[inline]
    pub(super) fn is_entry(&self, node: NodeId) -> bool {
        self.addresses.iter().any(|it| it.node == node && it.get_deepest_slot().is_some())
    }

    /// Returns `state` partitioned by caller, if it is at the merge site of a stored address.
    /// Suspended callers are appended to `suspended`.
    pub(super) fn enter_calls(
        &mut self,
        state: &AbstractState,
        is_low_precision: bool,
        suspended: &mut Vec<AbstractState>,
    ) -> Option<AbstractState> {
        let is_running =
            !matches!(state.partition.status, PathStatus::Suspended(_) | PathStatus::Returned(_));
        let mut callee = None;
        for (index, address) in self.addresses.iter_mut().enumerate() {
            let is_at_merge_site = is_running && Some(address.node) == state.node;
            let Some(caller) = is_at_merge_site.then(|| address.intern_caller(state)).flatten()
            else {
                continue;
            };
            let callee = callee.get_or_insert_with(|| state.clone());
            match address.get_deepest_slot() {
                None => callee.partition.caller_ids[index] = caller,
                Some(slot) if try_begin_call(callee, index, slot) => {
                    let site = CallSite::Stored { address: index as u8, caller };
                    suspended.extend(callee.enter_call(
                        site,
                        u64::from(slot) + 1,
                        is_low_precision,
                    ));
                }
                Some(_) => {}
            }
        }
        callee
    }

    /// Leaves the subroutines that return by the jump at `state.node`.
    pub(super) fn leave_calls(&self, state: &mut AbstractState) {
        for (index, address) in self.addresses.iter().enumerate().rev() {
            if state.node.is_some_and(|node| address.jumps.contains(&node)) {
                state.partition.caller_ids[index] = 0;
                if find_innermost_call(state, index).is_some() {
                    state.leave_call();
                }
            }
        }
    }
}

impl StoredAddress {
    fn get_deepest_slot(&self) -> Option<u8> {
        let get_depth = |location: &ValueLocation| {
            if let ValueLocation::Slot(depth) = *location { Some(depth) } else { None }
        };
        self.locations.iter().filter_map(get_depth).max()
    }

    /// Returns the 1-based ID of the caller in `state`, or 0 beyond `MAX_TRACKED_CALLERS`.
    fn intern_caller(&mut self, state: &AbstractState) -> Option<u8> {
        let constants = self.locations.iter().map(|location| location.get_constant(state));
        let stored = constants.collect::<Option<Vec<i64>>>()?;
        let existing_index = self.callers.iter().position(|caller| *caller == stored);
        let index = existing_index.unwrap_or(self.callers.len());
        if existing_index.is_none() && index < MAX_TRACKED_CALLERS {
            self.callers.push(stored);
        }
        Some(if index < MAX_TRACKED_CALLERS { index as u8 + 1 } else { 0 })
    }
}

/// Whether `state` has a new return address at depth `slot`, as opposed to iterating a loop inside
/// the subroutine. The new call replaces one that never returned.
fn try_begin_call(state: &mut AbstractState, address: usize, slot: u8) -> bool {
    let depth = state.stack.get_depth().min;
    if depth <= slot.into() {
        return false;
    }
    match find_innermost_call(state, address) {
        Some(call) if depth > call.entry_depth => true,
        Some(call) => !call.is_summarised && state.partition.calls.pop().is_some(),
        None => true,
    }
}

/// The innermost call of `state`, if it uses the stored address with index `address`.
fn find_innermost_call(state: &AbstractState, address: usize) -> Option<Call> {
    let uses_address = |call: &Call| match call.site {
        CallSite::Stored { address: index, .. } => usize::from(index) == address,
        CallSite::Fingerprint(_) => false,
    };
    state.partition.calls.last().copied().filter(uses_address)
}
