//! Memory objects: the variables, arrays and tables that instructions access as data.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use crate::analysis::{Access, AccessKind, CellClass, NodeId};
use crate::syntax::directives::CellNames;
use crate::syntax::instruction::Op;
use crate::{Region, Vector};

/// Maximum number of multi-cell targets merged, since each is compared with every other target.
const MAX_MERGED_REGIONS: usize = 1024;
/// A coordinate of at least this magnitude results from an unbounded index.
const MIN_UNBOUNDED_COORDINATE: u64 = 1 << 30;

/// A group of access targets that overlap, or that are adjacent and share an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryObject {
    /// Derived from the object's size and whether it has writers.
    pub kind: MemoryObjectKind,
    /// The bounding box of its cells; very large for an array with an unbounded index.
    pub region: Region,
    /// Regions that cover its cells.
    pub parts: Vec<Region>,
    /// The nodes that may read it, sorted by ID.
    pub readers: Vec<NodeId>,
    /// The nodes that may write it, sorted by ID.
    pub writers: Vec<NodeId>,
    /// The letter in a variable's cell in the source, unless it is code or an initial value.
    pub label: Option<char>,
    /// The position at which its name annotation is stored; unique among the objects.
    pub name_cell: Vector,
    /// Whether it is a cell with a constant address that an unbounded access may also reach. The
    /// array of that access then includes this cell, its readers and its writers.
    pub is_aliased: bool,
}

/// The category of a [`MemoryObject`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryObjectKind {
    /// One cell.
    Variable,
    /// Several cells, which may be written.
    Array,
    /// Several cells that are only read.
    Table,
}

#[derive(Clone, Debug, Default)]
pub(super) struct MemoryObjectIndex {
    objects: Vec<MemoryObject>,
    /// The indices of the single-cell objects by position, and of the multi-cell objects.
    variable_indices: FxHashMap<Vector, usize>,
    array_indices: Vec<usize>,
    access_indices: FxHashMap<(NodeId, AccessKind), usize>,
}

impl MemoryObject {
    /// Whether one of `parts` contains `cell`.
    pub fn contains(&self, cell: Vector) -> bool {
        self.parts.iter().any(|part| part.contains(cell))
    }
}

impl<'a> Program<'a> {
    /// The memory objects, in row-major order. An unbounded access creates none, nor does the
    /// operand of `'` unless some write targets exactly that cell.
    pub fn memory_objects(self) -> &'a [MemoryObject] {
        &self.get_object_index().objects
    }

    /// The object that contains `cell`; a variable takes precedence over an array.
    pub fn find_object_at(self, cell: Vector) -> Option<&'a MemoryObject> {
        let object_index = self.get_object_index();
        object_index
            .variable_indices
            .get(&cell)
            .map(|&index| &object_index.objects[index])
            .or_else(|| self.find_array(cell))
    }

    /// The object to which a name annotation at `cell` refers.
    pub fn find_named_object(self, cell: Vector) -> Option<&'a MemoryObject> {
        let object_index = self.get_object_index();
        let mut arrays =
            object_index.array_indices.iter().map(|&index| &object_index.objects[index]);
        self.find_object_at(cell).or_else(|| arrays.find(|array| array.region.min == cell))
    }

    /// The name of `object` in `names`; an array may be named at any of its cells.
    pub fn find_object_name<'n>(
        self,
        object: &MemoryObject,
        names: &'n CellNames,
    ) -> Option<&'n str> {
        let refers_to_object =
            |cell| self.find_named_object(cell).is_some_and(|it| std::ptr::eq(it, object));
        let is_array = object.kind != MemoryObjectKind::Variable;
        let find_inside =
            || Some(names.iter().find(|&(cell, _)| is_array && refers_to_object(cell))?.1);
        names.get(object.name_cell).or_else(find_inside)
    }

    fn find_array(self, cell: Vector) -> Option<&'a MemoryObject> {
        let object_index = self.get_object_index();
        object_index
            .array_indices
            .iter()
            .map(|&index| &object_index.objects[index])
            .find(|array| array.contains(cell))
    }

    /// The access of the given `kind` that `node` performs, if any.
    pub fn find_access(self, node: NodeId, kind: AccessKind) -> Option<&'a Access> {
        let index = self.get_object_index().access_indices.get(&(node, kind))?;
        Some(&self.analysis.accesses()[*index])
    }

    /// The objects that the step at `node` may read or write.
    pub fn find_objects_used_by(self, node: NodeId) -> Vec<&'a MemoryObject> {
        let accesses =
            [AccessKind::Read, AccessKind::Write].map(|kind| self.find_access(node, kind));
        let accesses = accesses.into_iter().flatten().filter(|access| access.is_bounded);
        let mut objects = Vec::from_iter(accesses.flat_map(|access| {
            access.targets.iter().filter_map(move |target| match get_constant_target(access) {
                Some(cell) => self.find_object_at(cell),
                None => self.find_array(target.min).or_else(|| self.find_object_at(target.min)),
            })
        }));
        let contains_node = |accessors: &[NodeId]| accessors.binary_search(&node).is_ok();
        objects.retain(|object| contains_node(&object.readers) || contains_node(&object.writers));
        objects.sort_by_key(|object| object.region.min);
        objects.dedup_by(|a, b| std::ptr::eq(*a, *b));
        objects
    }

    /// Whether a read may observe the initial value of `object`. For a variable, `false` proves
    /// that every path writes it first; for an array or a table, any read counts.
    pub fn may_read_initial_value(self, object: &MemoryObject) -> bool {
        if object.is_aliased {
            return true;
        }
        let Some(cell) = object.region.as_cell().filter(|_| !object.readers.is_empty()) else {
            return !object.readers.is_empty();
        };
        // For each block that uses the cell, whether its first use is a read.
        let mut first_uses = FxHashMap::default();
        let is_definite_write = |&node: &NodeId| {
            self.step(node).instruction.op() == Some(Op::Put)
                && self
                    .find_access(node, AccessKind::Write)
                    .is_some_and(|it| it.targets == [Region::from_cell(cell)])
                && self
                    .address(node)
                    .is_some_and(|it| it.iter().all(|&axis| self.fold_constant(axis).is_some()))
        };
        let writes =
            object.writers.iter().copied().filter(is_definite_write).map(|node| (node, false));
        for (node, is_read) in writes.chain(object.readers.iter().map(|&node| (node, true))) {
            // The nodes of a block are numbered in execution order.
            let first = first_uses.entry(self.step(node).block).or_insert((node, !is_read));
            *first = (node, !is_read).min(*first);
        }
        let (mut visited, mut pending) =
            (FxHashSet::default(), vec![self.step(NodeId::FIRST).block]);
        while let Some(block) = pending.pop() {
            match first_uses.get(&block) {
                Some((_, false)) => return true,
                None if visited.insert(block) => {
                    let edges = self.edges_from(self.block(block).last());
                    pending.extend(
                        edges.iter().map(|playfield_max| self.step(playfield_max.to).block),
                    );
                }
                _ => {}
            }
        }
        false
    }

    fn get_object_index(self) -> &'a MemoryObjectIndex {
        self.model.memory_objects.get_or_init(|| self.build_object_index())
    }

    fn build_object_index(self) -> MemoryObjectIndex {
        let accesses = self.analysis.accesses();
        let mut object_index = MemoryObjectIndex::default();
        object_index
            .access_indices
            .extend(accesses.iter().enumerate().map(|(index, it)| ((it.node, it.kind), index)));
        let writes = accesses.iter().filter(|access| access.kind == AccessKind::Write);
        let written_targets = FxHashSet::from_iter(writes.flat_map(|access| &access.targets));
        let is_literal = |access: &Access| {
            self.step(access.node).instruction.op() == Some(Op::FetchCharacter)
                && !access.targets.iter().any(|target| written_targets.contains(target))
        };
        let targets = accesses.iter().filter(|access| access.is_bounded && !is_literal(access));
        let targets = Vec::from_iter(
            targets.flat_map(|access| access.targets.iter().map(move |&it| (it, access))),
        );
        for group in group_targets(&targets) {
            let group = Vec::from_iter(group.into_iter().map(|index| targets[index]));
            let object = self.build_object(&group);
            if object.parts.iter().any(|&part| self.is_unbounded(part)) {
                let mut constant_targets = group;
                constant_targets.retain(|(_, access)| get_constant_target(access).is_some());
                constant_targets.sort_by_key(|(target, _)| target.min);
                let variables =
                    constant_targets.chunk_by(|a, b| a.0 == b.0).map(|it| self.build_object(it));
                object_index
                    .objects
                    .extend(variables.map(|it| MemoryObject { is_aliased: true, ..it }));
            }
            object_index.objects.push(object);
        }
        object_index.objects.sort_by_key(|object| object.region.min);
        for (index, object) in object_index.objects.iter().enumerate() {
            match object.region.as_cell() {
                Some(cell) => _ = object_index.variable_indices.insert(cell, index),
                None => object_index.array_indices.push(index),
            }
        }
        for &index in &object_index.array_indices {
            object_index.objects[index].name_cell =
                choose_name_cell(&object_index.objects[index], &object_index.variable_indices);
        }
        object_index
    }

    fn build_object(self, targets: &[(Region, &Access)]) -> MemoryObject {
        let mut parts = Vec::from_iter(targets.iter().map(|&(target, _)| target));
        parts.sort_by_key(|part| (part.min, part.max));
        parts.dedup();
        let [readers, writers] = [AccessKind::Read, AccessKind::Write].map(|kind| {
            let accessors = targets.iter().filter(|(_, access)| access.kind == kind);
            let mut nodes = Vec::from_iter(accessors.map(|(_, access)| access.node));
            nodes.sort_unstable();
            nodes.dedup();
            nodes
        });
        let region = parts.iter().fold(parts[0], |bounds, part| bounds.union(part));
        let kind = match region.as_cell() {
            Some(_) => MemoryObjectKind::Variable,
            None if writers.is_empty() => MemoryObjectKind::Table,
            None => MemoryObjectKind::Array,
        };
        let written_cell = region.as_cell().filter(|_| !writers.is_empty());
        let label = written_cell.and_then(|cell| self.find_label(cell));
        let name_cell = region.min;
        MemoryObject { kind, region, parts, readers, writers, label, name_cell, is_aliased: false }
    }

    /// Whether `target` extends without a bound, or to the edge at which the playfield clips it.
    fn is_unbounded(self, target: Region) -> bool {
        let playfield_max =
            self.analysis.source().playfield().map(|playfield| playfield.max.to_array());
        let [min, max] = [target.min.to_array(), target.max.to_array()];
        (0..3).filter(|&axis| min[axis] < max[axis]).any(|axis| {
            is_unbounded_coordinate(min[axis])
                || is_unbounded_coordinate(max[axis])
                || playfield_max.is_some_and(|playfield_max| playfield_max[axis] == max[axis])
        })
    }

    /// A letter adjacent to an unused letter is part of a comment, so it is not a label.
    fn find_label(self, cell: Vector) -> Option<char> {
        let get_letter =
            |cell| self.analysis.source().get_byte(cell).filter(u8::is_ascii_alphabetic);
        let is_prose = |cell| {
            get_letter(cell).is_some()
                && matches!(
                    self.analysis.classify_cell(cell),
                    CellClass::Dead | CellClass::Unproved
                )
        };
        let is_label = self.analysis.classify_cell(cell) == CellClass::Data
            && !is_prose(cell + Vector::EAST)
            && !is_prose(cell + Vector::WEST);
        get_letter(cell).filter(|_| is_label).map(char::from)
    }
}

fn get_constant_target(access: &Access) -> Option<Vector> {
    match access.targets[..] {
        [target] => target.as_cell(),
        _ => None,
    }
}

fn is_unbounded_coordinate(coordinate: i64) -> bool {
    coordinate.unsigned_abs() >= MIN_UNBOUNDED_COORDINATE
}

/// The first cell of `array` that is not a variable. An axis without a lower bound starts at 0.
fn choose_name_cell(array: &MemoryObject, variables: &FxHashMap<Vector, usize>) -> Vector {
    let cells = array.parts.iter().flat_map(|part| {
        let get_axis_start =
            |min: i64, max: i64| if is_unbounded_coordinate(min) { max.min(0) } else { min };
        Region { min: part.min.zip_with(part.max, get_axis_start), ..*part }.cells()
    });
    let corner = array.region.min;
    let is_corner_bounded = !corner.to_array().into_iter().any(is_unbounded_coordinate);
    let mut candidates = is_corner_bounded.then_some(corner).into_iter().chain(cells);
    candidates.find(|cell| !variables.contains_key(cell)).unwrap_or(corner)
}

/// Groups the indices of `targets` by memory object.
fn group_targets(targets: &[(Region, &Access)]) -> Vec<Vec<usize>> {
    let mut sets = super::DisjointSets::new(targets.len());
    let mut first_indices: FxHashMap<Region, usize> = FxHashMap::default();
    for (index, &(target, access)) in targets.iter().enumerate() {
        sets.union(index, *first_indices.entry(target).or_insert(index));
        let siblings = targets[..index].iter().enumerate().rev();
        for (other_index, _) in siblings
            .take_while(|(_, it)| std::ptr::eq(it.1, access))
            .filter(|(_, it)| overlaps_or_adjoins(it.0, target))
        {
            sets.union(index, other_index);
        }
    }
    let mut distinct = Vec::from_iter(first_indices);
    distinct.sort_by_key(|&(_, index)| index);
    for (region, index) in
        distinct.iter().filter(|(it, _)| it.as_cell().is_none()).take(MAX_MERGED_REGIONS)
    {
        for (_, other_index) in distinct.iter().filter(|(it, _)| region.intersection(it).is_some())
        {
            sets.union(*index, *other_index);
        }
    }
    sets.collect_groups()
}

/// Whether `a` and `b` overlap or are adjacent.
fn overlaps_or_adjoins(a: Region, b: Region) -> bool {
    let unit = Vector::new(1, 1, 1);
    let min = a.min.zip_with(unit, i64::saturating_sub);
    Region { min, max: a.max.zip_with(unit, i64::saturating_add) }.intersection(&b).is_some()
}
