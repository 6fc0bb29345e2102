//! The results that the exact run and the abstract interpretation accumulate.

use rustc_hash::FxHashSet;

use super::cell_flags::{self, CellFlags};
use super::{Access, AccessKind, FileAccess, Graph, LossCause, NodeId, PrecisionLoss, ValueSet};
use crate::{Region, Vector};

#[derive(Clone)]
pub(super) struct Observations {
    pub(super) graph: Graph,
    pub(super) cell_flags: CellFlags,
    pub(super) accesses: Vec<Access>,
    pub(super) losses: Vec<PrecisionLoss>,
    pub(super) file_accesses: Vec<FileAccess>,
    /// The nodes that may request a fingerprint that funge does not implement.
    pub(super) missing_fingerprints: FxHashSet<NodeId>,
    pub(super) is_concurrent: bool,
    pub(super) observes_layout: bool,
    pub(super) solver_work: u64,
    /// For each node, the 1-based indices of its read and its write in `accesses`; 0 for none.
    access_slots: Vec<[u32; 2]>,
    /// Two entries per node: hashes of the last runs of blanks flagged after it.
    traversal_hashes: Vec<u64>,
    path_loss_positions: FxHashSet<Vector>,
}

impl Observations {
    /// `dense_region` is the VM's dense region; `text_bounds` is the playfield or the extent.
    pub(super) fn new(dense_region: Region, text_bounds: Region) -> Self {
        Self {
            graph: Graph::new(dense_region),
            cell_flags: CellFlags::new(dense_region, text_bounds),
            accesses: Vec::new(),
            losses: Vec::new(),
            file_accesses: Vec::new(),
            missing_fingerprints: FxHashSet::default(),
            is_concurrent: false,
            observes_layout: false,
            solver_work: 0,
            access_slots: Vec::new(),
            traversal_hashes: Vec::new(),
            path_loss_positions: FxHashSet::default(),
        }
    }

    #[inline]
    pub(super) fn add_access(
        &mut self,
        node: NodeId,
        kind: AccessKind,
        target: Region,
        values: ValueSet,
    ) -> &mut Access {
        self.graph.node_mut(node).may_succeed = true;
        if self.access_slots.len() <= node.index() {
            self.access_slots.resize(self.graph.len(), [0; 2]);
        }
        let slot = &mut self.access_slots[node.index()][kind as usize];
        if *slot == 0 {
            self.accesses.push(Access {
                node,
                kind,
                targets: vec![target],
                is_bounded: true,
                values,
            });
            *slot = self.accesses.len() as u32;
        }
        let access = &mut self.accesses[*slot as usize - 1];
        access.add_target(target);
        access.values.union_with(&values);
        access
    }

    #[inline]
    pub(super) fn add_cell_access(
        &mut self,
        node: NodeId,
        kind: AccessKind,
        cell: Vector,
        values: ValueSet,
    ) {
        self.cell_flags.add(cell, kind.to_cell_flag() | cell_flags::DATA);
        self.add_access(node, kind, Region::from_cell(cell), values);
    }

    /// Flags the blanks from `from` up to `to` as executed, unless they equal the last run after
    /// `node`. Returns the number flagged.
    #[inline]
    pub(super) fn add_traversal(
        &mut self,
        node: Option<NodeId>,
        from: Vector,
        delta: Vector,
        to: Vector,
    ) -> u64 {
        if let Some(node) = node {
            if self.traversal_hashes.len() <= 2 * node.index() {
                self.traversal_hashes.resize(2 * self.graph.len(), 0);
            }
            let hash_vector = |vector: Vector| vector.x ^ vector.y << 20 ^ vector.z << 40;
            let hash = (hash_vector(from).wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as i64)
                ^ hash_vector(to)) as u64
                ^ 1 << 63;
            // A branch has two successors, in opposite directions.
            let direction_index = usize::from(delta > Vector::ZERO);
            if std::mem::replace(
                &mut self.traversal_hashes[2 * node.index() + direction_index],
                hash,
            ) == hash
            {
                return 0;
            }
        }
        self.cell_flags.add_traversal(from, delta, to)
    }

    /// Records `access`. If its node uses more than one file name, `name` becomes `None`.
    pub(super) fn add_file_access(&mut self, access: FileAccess) {
        match self
            .file_accesses
            .iter_mut()
            .find(|it| (it.node, it.action) == (access.node, access.action))
        {
            Some(existing) => {
                existing.name =
                    existing.name.take().filter(|name| Some(name) == access.name.as_ref());
                existing.has_storage_offset |= access.has_storage_offset;
            }
            None => self.file_accesses.push(access),
        }
    }

    pub(super) fn has_unknown_paths(&self) -> bool {
        !self.path_loss_positions.is_empty()
    }

    /// Records a precision loss. At most one loss that hides paths is recorded per `position`.
    pub(super) fn add_loss(&mut self, position: Vector, cause: LossCause, scope: Region) {
        let is_duplicate = cause == LossCause::BudgetExhausted
            && self.losses.iter().any(|loss| loss.cause == cause);
        if is_duplicate {
            return;
        }
        if !cause.hides_paths() || self.path_loss_positions.insert(position) {
            log::debug!(target: "analysis", "precision lost at {position}: {cause}");
            self.losses.push(PrecisionLoss {
                position,
                cause,
                scope,
                is_other_interpreter_only: false,
            });
        }
    }
}

impl AccessKind {
    pub(super) fn to_cell_flag(self) -> u8 {
        match self {
            Self::Read => cell_flags::READ,
            Self::Write => cell_flags::WRITTEN,
        }
    }
}
