//! Reads and writes of single cells at constant addresses, and the pairing between them.

use funge_core::analysis::{AccessKind, NodeId};
use funge_core::{Region, Vector};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::Context;

/// With more array regions than this, every cell is assumed to be in an array.
const MAX_ARRAY_REGIONS: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct VariableAccess {
    pub(crate) node: NodeId,
    pub(crate) kind: AccessKind,
    /// The address operand, which is relative to the storage offset.
    pub(crate) address: Vector,
    pub(crate) cell: Vector,
}

pub(crate) struct Variables {
    pub(crate) accesses: Vec<VariableAccess>,
    /// The first access of each kind, by absolute position and by address operand.
    by_cell: FxHashMap<(AccessKind, Vector), VariableAccess>,
    by_address: FxHashMap<(AccessKind, Vector), VariableAccess>,
    exact_targets: FxHashSet<(AccessKind, Vector)>,
    array_regions: Vec<(AccessKind, Region)>,
}

impl Variables {
    pub(crate) fn from_context(context: &Context<'_>) -> Self {
        let accesses =
            context.analysis.accesses().iter().filter(|it| context.is_normally_reachable(it.node));
        let mut variables = Self {
            accesses: Vec::new(),
            by_cell: FxHashMap::default(),
            by_address: FxHashMap::default(),
            exact_targets: FxHashSet::default(),
            array_regions: Vec::new(),
        };
        for access in accesses {
            let (node, kind) = (access.node, access.kind);
            for target in &access.targets {
                match target.as_cell() {
                    Some(cell) => _ = variables.exact_targets.insert((kind, cell)),
                    None => variables.array_regions.push((kind, *target)),
                }
            }
            let program = context.program();
            if let [target] = access.targets[..]
                && let Some(cell) = target.as_cell()
                && let Some([Some(x), Some(y), Some(z)]) =
                    program.address(node).map(|it| it.map(|axis| program.fold_constant(axis)))
            {
                let variable_access =
                    VariableAccess { node, kind, address: Vector::new(x, y, z), cell };
                variables.accesses.push(variable_access);
                variables.by_cell.entry((kind, cell)).or_insert(variable_access);
                variables
                    .by_address
                    .entry((kind, variable_access.address))
                    .or_insert(variable_access);
            }
        }
        variables
    }

    /// An access to `cell` of the opposite kind to `access`.
    pub(crate) fn find_counterpart_at(
        &self,
        access: VariableAccess,
        cell: Vector,
    ) -> Option<VariableAccess> {
        self.by_cell.get(&(get_opposite_kind(access.kind), cell)).copied()
    }

    /// An access of the opposite kind with the same address operand, under any storage offset.
    pub(crate) fn find_counterpart_by_address(
        &self,
        access: VariableAccess,
    ) -> Option<VariableAccess> {
        self.by_address.get(&(get_opposite_kind(access.kind), access.address)).copied()
    }

    /// Whether `access` reads a cell with no exact write, or writes a cell with no exact read that
    /// is also never executed.
    pub(crate) fn is_unpaired(&self, context: &Context<'_>, access: VariableAccess) -> bool {
        !self.exact_targets.contains(&(get_opposite_kind(access.kind), access.cell))
            && (access.kind == AccessKind::Read || !context.may_be_executed(access.cell))
    }

    /// Whether an array access or an unanalysed path may provide the counterpart of `access`.
    pub(crate) fn may_be_paired(&self, context: &Context<'_>, access: VariableAccess) -> bool {
        !context.has_all_normal_paths()
            || self.array_regions.len() > MAX_ARRAY_REGIONS
            || self
                .array_regions
                .iter()
                .any(|(kind, it)| *kind != access.kind && it.contains(access.cell))
    }
}

fn get_opposite_kind(kind: AccessKind) -> AccessKind {
    match kind {
        AccessKind::Read => AccessKind::Write,
        AccessKind::Write => AccessKind::Read,
    }
}

impl VariableAccess {
    /// For example, "(2, 1) is read but never written".
    pub(crate) fn describe_unpaired(self) -> String {
        match self.kind {
            AccessKind::Read => format!("{} is read but never written", self.cell),
            AccessKind::Write => format!("{} is written but never read", self.cell),
        }
    }
}
