//! The solver's two state machines: its phase, and its memory model.
//!
//! An analysis is *incomplete* once a precision loss may have hidden a path. It can then prove no
//! cell dead, and only the discovery of more reachable code is useful.

use super::memory::WeakUpdate;
use super::shared_memory::SharedMemory;
use crate::Region;

/// The solver's current goal and precision, as computed by `Globals::get_phase`. The initial phase
/// is `Precise`, and no transition is reversed.
///
/// | From | To | Condition |
/// |---|---|---|
/// | `Precise` | `LowPrecision` | The work exceeds `budget / PRECISE_BUDGET_DIVISOR` |
/// | Either of those | `PathDiscovery` | Incomplete, with work above `PATH_DISCOVERY_MIN_WORK` |
/// | Either of those | `Speculative` | Complete at the fixed point, with unhandled failures |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SolverPhase {
    /// Delayed widening with thresholds, and full context sensitivity.
    Precise,
    /// Converges within the remaining budget: immediate widening, less loop unrolling, and
    /// shorter call strings.
    LowPrecision,
    /// Only searches for reachable code: low precision, a shared memory, and periodic release of
    /// handled failures.
    PathDiscovery,
    /// Analyses the reflections of unhandled failures. If that makes the analysis incomplete, the
    /// solver stops and rolls back this phase's results.
    Speculative {
        /// The condition for `LowPrecision` holds; it may become true during this phase.
        is_low_precision: bool,
    },
}

impl SolverPhase {
    #[inline]
    pub(super) fn is_low_precision(self) -> bool {
        match self {
            Self::Precise => false,
            Self::LowPrecision | Self::PathDiscovery => true,
            Self::Speculative { is_low_precision } => is_low_precision,
        }
    }

    pub(super) fn is_speculative(self) -> bool {
        matches!(self, Self::Speculative { .. })
    }

    /// Whether a new stored return address may restart the solver. A restart would invalidate a
    /// speculation, and at low precision too little of the budget remains.
    pub(super) fn can_repartition(self) -> bool {
        self == Self::Precise
    }
}

/// Where writes to Funge-space are stored. The initial model is `Shared` if the exact run ended
/// with several threads, and otherwise `PerPath`. No transition is reversed.
///
/// | From | To | Condition | The solver restarts from |
/// |---|---|---|---|
/// | `PerPath` | `SharingRequested` | A step spawns a thread | |
/// | `SharingRequested` | `Shared` | The current visit ends | The initial states |
/// | `PerPath` | `Shared` | A visit ends in `PathDiscovery` | Pending and suspended states |
pub(super) enum MemoryModel {
    /// Flow-sensitive: each state stores its own writes.
    PerPath,
    /// Behaves like `PerPath` until the visit of the current join point ends.
    SharingRequested,
    /// Flow-insensitive: every write is a weak update of this memory.
    Shared(Box<SharedMemory>),
}

impl MemoryModel {
    pub(super) fn request_sharing(&mut self) {
        if let Self::PerPath = self {
            *self = Self::SharingRequested;
        }
    }

    #[inline]
    pub(super) fn as_shared(&self) -> Option<&SharedMemory> {
        match self {
            Self::Shared(shared) => Some(shared),
            Self::PerPath | Self::SharingRequested => None,
        }
    }

    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        self.as_shared().is_some()
    }

    /// The shared memory's single-cell updates in `region`.
    #[inline]
    pub(super) fn iter_shared_cells(&self, region: Region) -> impl Iterator<Item = &WeakUpdate> {
        self.as_shared().into_iter().flat_map(move |shared| shared.iter_cells_in(region))
    }
}
