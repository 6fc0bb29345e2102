//! Builds a layout from the typed edges of a program's control-flow graph.

use std::rc::Rc;

use funge_core::Vector;
use funge_core::analysis::Node;
use funge_core::analysis::program::{Edge, EdgeKind, TraversalKind};
use funge_core::syntax::directives;
use funge_core::syntax::instruction::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::comments::find_comments;
use super::{Axis, CellId, CellRole, Jump, Layout, Placement, PlacementPolicy, START_CELL};
use crate::original::OriginalProgram;

struct LayoutBuilder<'a> {
    layout: Layout<'a>,
    cell_by_origin: FxHashMap<Vector, CellId>,
    has_comments: bool,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(original: &'a OriginalProgram<'a>) -> Self {
        let (program, source) = (original.program, original.source);
        let layout = Self {
            original,
            cells: Vec::new(),
            wires: Vec::new(),
            constraints: Vec::new(),
            placements: vec![
                Placement { shift: Vector::ZERO, policy: PlacementPolicy::Movable };
                original.alias_groups.len()
            ],
            min_height: original.grid.get_height(),
            keeps_labels: true,
            keeps_comments: true,
            first_freed_cell: None,
            comments: Rc::default(),
            jumps: Vec::new(),
            address_sites: Vec::new(),
            cell_by_origin: Rc::default(),
        };
        let has_comments = source.dialect().language.is_98() && source.bytes().contains(&b';');
        let mut builder =
            LayoutBuilder { layout, cell_by_origin: FxHashMap::default(), has_comments };
        builder.layout.add_cell(Vector::WEST, Vector::ZERO, b' ', CellRole::Reserved);
        for (id, node) in program.graph().nodes() {
            let role =
                if program.step(id).is_routing_only() { CellRole::Route } else { CellRole::Step };
            let cell = builder.get_or_add_cell(node.position, role);
            if role == CellRole::Step {
                builder.layout.cells[cell].role = role;
            }
        }
        if let Some((_, first_node)) = program.graph().nodes().next() {
            builder.add_wires(
                START_CELL,
                first_node.position,
                Vector::EAST,
                program.traverse_from_origin(),
            );
        }
        program.edges().iter().for_each(|edge| builder.add_edge(edge));
        builder.add_text();
        let LayoutBuilder { mut layout, cell_by_origin, .. } = builder;
        let mut seen = FxHashSet::default();
        layout.wires.retain(|&wire| seen.insert(wire));
        layout.constraints.sort_unstable();
        layout.constraints.dedup();
        Self { cell_by_origin: Rc::new(cell_by_origin), ..layout }
    }

    /// A copy in which each `j` with a constant distance is resizable; `None` if there is no such
    /// `j`.
    pub(crate) fn with_resizable_jumps(&self) -> Option<Self> {
        let program = self.original.program;
        let jumps = program.edges().iter().filter_map(|edge| {
            let is_constant_jump = program.step(edge.from).instruction.op() == Some(Op::Jump)
                && program.edges_from(edge.from).len() == 1;
            let Node { position, delta, .. } = program.graph()[edge.from];
            let last_skipped = edge.departure.filter(|_| is_constant_jump)? - delta;
            let is_forwards = delta.get_direction_name().is_some()
                && Axis(delta).project(last_skipped - position) > 0;
            let (from, last_skipped) = (self.find_cell(position)?, self.find_cell(last_skipped)?);
            is_forwards.then_some(Jump { node: edge.from, from, last_skipped, delta })
        });
        let jumps = Vec::from_iter(jumps);
        let mut layout = (!jumps.is_empty()).then(|| self.clone())?;
        for &Jump { from, last_skipped, delta, .. } in &jumps {
            layout.relax_constraint(from, last_skipped, delta).is_jump = true;
        }
        Some(Self { jumps, ..layout })
    }
}

impl LayoutBuilder<'_> {
    /// The cell at `position`, which is created with `role` if it does not exist.
    fn get_or_add_cell(&mut self, position: Vector, role: CellRole) -> CellId {
        let torus = self.layout.original.source.playfield().filter(|_| role == CellRole::Reserved);
        let position = torus.map_or(position, |it| {
            position.zip_with(it.max, |coordinate, max_coordinate| {
                coordinate.rem_euclid(max_coordinate + 1)
            })
        });
        let byte = self.layout.original.grid.get(position);
        *self
            .cell_by_origin
            .entry(position)
            .or_insert_with(|| self.layout.add_cell(position, position, byte, role))
    }

    fn add_constraint(&mut self, a: CellId, b: CellId) {
        if a != b {
            self.layout.constraints.push([a.min(b), a.max(b)]);
        }
    }

    fn add_edge(&mut self, edge: &Edge) {
        let program = self.layout.original.program;
        let (start, end) = (&program.graph()[edge.from], &program.graph()[edge.to]);
        let [from, to] =
            [start, end].map(|node| self.get_or_add_cell(node.position, CellRole::Step));
        if program.step(edge.from).instruction.op() == Some(Op::Iterate) {
            let operand = self.get_or_add_cell(start.position + start.delta, CellRole::Reserved);
            self.add_constraint(from, operand);
        }
        let is_cardinal = end.delta.get_direction_name().is_some();
        let Some(departure) = edge.departure.filter(|_| is_cardinal) else {
            if !matches!(edge.kind, EdgeKind::Call | EdgeKind::Return) {
                self.add_constraint(from, to);
            }
            return;
        };
        let has_target = matches!(edge.kind, EdgeKind::Call | EdgeKind::Jump)
            && program.address(edge.from).is_some();
        let wire_start = self.get_or_add_cell(
            if has_target { departure } else { departure - end.delta },
            CellRole::Reserved,
        );
        if has_target && wire_start == to {
            return;
        }
        if !has_target && edge.kind != EdgeKind::Return {
            self.add_constraint(from, wire_start);
        }
        if end.in_string {
            self.add_constraint(wire_start, to);
        }
        self.add_wires(wire_start, end.position, end.delta, program.traverse_edge(edge));
    }

    /// Adds a wire from `from` to `end`, split at each `;` comment delimiter that it crosses.
    fn add_wires(
        &mut self,
        mut from: CellId,
        end: Vector,
        delta: Vector,
        crossed_cells: impl Iterator<Item = (Vector, TraversalKind)>,
    ) {
        for (position, passage) in
            crossed_cells.take(if self.has_comments { usize::MAX } else { 0 })
        {
            if let TraversalKind::CommentStart | TraversalKind::CommentEnd = passage {
                let delimiter = self.get_or_add_cell(position, CellRole::Reserved);
                self.layout.add_wire(from, delimiter, delta, delta).is_jump =
                    passage == TraversalKind::CommentEnd;
                from = delimiter;
            }
        }
        let to = self.get_or_add_cell(end, CellRole::Step);
        self.layout.add_wire(from, to, delta, delta);
    }

    /// Adds directives and comments, with distance constraints between consecutive cells.
    fn add_text(&mut self) {
        let original = self.layout.original;
        for directive in directives::parse_all(original.source.bytes()) {
            let cells = directive.range.filter_map(|offset| original.source.get_position(offset));
            let cells =
                Vec::from_iter(cells.map(|cell| self.get_or_add_cell(cell, CellRole::Directive)));
            cells.windows(2).for_each(|pair| self.add_constraint(pair[0], pair[1]));
        }
        // After an unhandled failure, such as the end of input, the IP may execute comment text.
        let is_reached_only_by_failure = |position| {
            let nodes = original.program.graph().find_nodes_at(position);
            !nodes.is_empty()
                && nodes.iter().all(|&node| !original.program.is_normally_reachable(node))
        };
        let is_code = |position| {
            let role = self.cell_by_origin.get(&position).map(|&cell| self.layout.cells[cell].role);
            role.is_some_and(|role| role != CellRole::Directive)
                && !is_reached_only_by_failure(position)
        };
        let is_data = |position| {
            !self.cell_by_origin.contains_key(&position)
                && original.program.find_object_at(position).is_some()
        };
        let mut comments = Vec::new();
        for comment in find_comments(&original.grid, is_code, is_data) {
            let cells = Vec::from_iter(
                comment.into_iter().map(|it| self.get_or_add_cell(it, CellRole::Comment)),
            );
            cells.windows(2).for_each(|pair| self.add_constraint(pair[0], pair[1]));
            comments.push(cells);
        }
        self.layout.comments = comments.into();
    }
}
