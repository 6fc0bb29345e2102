//! The symbol table: a program's variables, arrays and subroutines.

use funge_core::analysis::program::MemoryObject;
use funge_core::analysis::{Analysis, CellClass};
use funge_core::syntax::directives::{Annotation, CellNames};
use funge_core::{Region, Vector};
use rustc_hash::{FxHashMap, FxHashSet};

/// An array whose inferred start is further below 0 than this has an unbounded index.
const UNBOUNDED_INDEX_THRESHOLD: i64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct SymbolTable {
    /// Named variables come first.
    pub variables: Vec<Variable>,
    /// Includes the names of subroutines and loops.
    pub names: CellNames,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: Option<String>,
    pub cells: CellRegion,
}

/// One cell, or an array. A region of several rows is an array of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellRegion(pub Region);

impl SymbolTable {
    /// `annotations` are the program's entries in `funge.toml`.
    pub fn from_analysis(analysis: &Analysis, annotations: &[Annotation]) -> Self {
        let names = CellNames::new(analysis.source().bytes(), annotations);
        let objects = analysis.program().memory_objects();
        let mut variables = Vec::from_iter(objects.iter().map(|object| {
            let name = analysis.program().find_object_name(object, &names);
            let cells = compute_region(object, name.and_then(|name| names.find_position(name)));
            Variable { name: name.map(str::to_owned), cells }
        }));
        // Use a letter in the cell as the variable's name, unless it would be a duplicate.
        let mut indices_by_label = FxHashMap::<char, Vec<usize>>::default();
        for (index, label) in
            objects.iter().enumerate().filter_map(|(index, it)| Some((index, it.label?)))
        {
            indices_by_label.entry(label).or_default().push(index);
        }
        for (label, indices) in
            indices_by_label.into_iter().map(|(label, it)| (label.to_string(), it))
        {
            if let ([index], None) = (&indices[..], names.find_position(&label)) {
                variables[*index].name.get_or_insert(label);
            }
        }
        // The analysis may have merged a named cell into an array, or found no access to it.
        let listed_names: FxHashSet<String> =
            variables.iter().filter_map(|it| it.name.clone()).collect();
        let is_missing = |&(cell, name): &(Vector, &str)| {
            !listed_names.contains(name) && analysis.classify_cell(cell) != CellClass::Code
        };
        variables.extend(names.iter().filter(is_missing).map(|(cell, name)| Variable {
            name: Some(name.to_owned()),
            cells: CellRegion(Region::from_cell(cell)),
        }));
        variables.sort_by_key(|variable| (variable.name.is_none(), variable.cells.0.min));
        Self { variables, names }
    }

    pub fn find_variable(&self, name: &str) -> Option<CellRegion> {
        self.variables.iter().find(|it| it.name.as_deref() == Some(name)).map(|it| it.cells)
    }
}

impl Variable {
    /// The name, or else the position of the first cell.
    pub fn get_display_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.cells.0.min.to_string())
    }
}

impl CellRegion {
    pub fn as_cell(self) -> Option<Vector> {
        self.0.as_cell()
    }

    /// The number of elements, if this is an array.
    pub fn get_length(self) -> Option<u64> {
        Some(self.0.size()[self.find_indexed_axis()?])
    }

    pub fn get_element(self, index: u64) -> Option<Self> {
        let axis = self.find_indexed_axis().filter(|&axis| index < self.0.size()[axis])?;
        let [mut min, mut max] = [self.0.min.to_array(), self.0.max.to_array()];
        min[axis] = min[axis].wrapping_add_unsigned(index);
        max[axis] = min[axis];
        Some(Self(Region { min: min.into(), max: max.into() }))
    }

    fn find_indexed_axis(self) -> Option<usize> {
        self.0.size().iter().rposition(|&length| length > 1)
    }
}

/// An array without a lower bound starts at `name_cell`, or else at 0.
fn compute_region(object: &MemoryObject, name_cell: Option<Vector>) -> CellRegion {
    let Region { min, max } = object.region;
    let is_unbounded = |min: i64, max: i64| min < -UNBOUNDED_INDEX_THRESHOLD && max >= 0;
    let clamped_min = min.zip_with(max, |a, b| if is_unbounded(a, b) { 0 } else { a });
    let start = name_cell.filter(|&cell| cell != object.name_cell && object.contains(cell));
    let min = if clamped_min == min { min } else { start.unwrap_or(clamped_min) };
    CellRegion(Region { min, max })
}
