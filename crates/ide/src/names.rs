//! The names of a program's variables, arrays, loops and subroutines.

use funge_core::analysis::program::{MemoryObject, MemoryObjectKind};
use funge_core::{Region, Vector};

use crate::Program;

impl Program {
    /// The declared name of `cell`, or else the single-letter label of the variable there.
    pub fn get_cell_name(&self, cell: Vector) -> Option<String> {
        let label = || Some(self.model().find_object_at(cell)?.label?.to_string());
        self.names.get(cell).map(str::to_owned).or_else(label)
    }

    /// The region of the memory object that `cell` accesses as an instruction, or belongs to.
    pub fn resolve_object_region(&self, cell: Vector) -> Option<Region> {
        let model = self.model();
        let nodes = self.analysis.graph().find_nodes_at(cell).into_iter();
        let mut regions =
            Vec::from_iter(nodes.flat_map(|id| model.find_objects_used_by(id)).map(|it| it.region));
        regions.dedup();
        crate::get_single_item(regions).or_else(|| Some(model.find_object_at(cell)?.region))
    }

    pub(crate) fn get_object_name(&self, object: &MemoryObject) -> Option<String> {
        let name = self.model().find_object_name(object, &self.names).map(str::to_owned);
        name.or_else(|| Some(object.label?.to_string()))
    }

    /// Each name with its cell, in row-major order.
    pub(crate) fn list_named_cells(&self) -> Vec<(Vector, String)> {
        let labelled = self.model().memory_objects().iter().map(|object| object.region.min);
        let mut cells: Vec<Vector> =
            self.names.iter().map(|(cell, _)| cell).chain(labelled).collect();
        cells.sort_unstable();
        cells.dedup();
        cells.into_iter().filter_map(|cell| Some((cell, self.get_cell_name(cell)?))).collect()
    }
}

pub(crate) fn get_kind_name(kind: MemoryObjectKind) -> &'static str {
    match kind {
        MemoryObjectKind::Variable => "variable",
        MemoryObjectKind::Array => "array",
        MemoryObjectKind::Table => "table",
    }
}
