//! The directions in which the IP traverses each cell of a one- or two-dimensional program.

use funge_core::analysis::NodeId;
use funge_core::analysis::program::TraversalKind;
use funge_core::{Region, Vector};

use crate::context::Context;

pub(crate) const DIRECTIONS: [Vector; 4] =
    [Vector::EAST, Vector::WEST, Vector::NORTH, Vector::SOUTH];

/// A subset of [`DIRECTIONS`], as a bit mask.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct DirectionSet(u8);

#[derive(Clone, Copy, Default)]
pub(crate) struct CellUsage {
    pub(crate) byte: u8,
    /// The directions in which the IP enters the cell to execute it.
    pub(crate) entry_directions: DirectionSet,
    pub(crate) exit_directions: DirectionSet,
    pub(crate) string_directions: DirectionSet,
    /// The directions in which the IP crosses the cell as a blank.
    pub(crate) blank_directions: DirectionSet,
    /// The directions in which the IP traverses the cell immediately before or after a wrap.
    pub(crate) wrap_directions: DirectionSet,
    pub(crate) is_skipped: bool,
    pub(crate) is_in_comment: bool,
}

pub(crate) struct CellUsageMap {
    /// The text's bounding box, plus a margin on the right if the playfield has one.
    pub(crate) area: Region,
    cells: Vec<CellUsage>,
    /// The target nodes of the edges that wrap.
    pub(crate) wrap_targets: Vec<NodeId>,
}

impl CellUsageMap {
    pub(crate) fn from_context(context: &Context<'_>) -> Self {
        let (source, graph) = (context.source, context.graph);
        let max_corner = source.extent().map_or(Vector::ZERO, |it| it.max) + Vector::EAST;
        let area = Region { min: Vector::ZERO, max: max_corner };
        let area = source.playfield().and_then(|it| it.intersection(&area)).unwrap_or(area);
        let blank_usage = CellUsage { byte: b' ', ..CellUsage::default() };
        let mut usage_map = Self {
            area,
            cells: vec![blank_usage; area.volume() as usize],
            wrap_targets: Vec::new(),
        };
        for (position, byte) in source.loaded_rows().flat_map(|row| row.cells()) {
            usage_map.update_usage(position, |usage| usage.byte = byte);
        }
        for (_, node) in graph.nodes().filter(|&(id, _)| context.is_normally_reachable(id)) {
            usage_map.update_usage(node.position, |usage| {
                if node.in_string {
                    &mut usage.string_directions
                } else {
                    &mut usage.entry_directions
                }
                .insert(node.delta);
            });
            if node.may_loop_on_blanks && DIRECTIONS.contains(&node.delta) {
                let cells_ahead = Vec::from_iter(
                    usage_map
                        .cast_ray(node.position, node.delta)
                        .map(|(cell, _)| (cell, TraversalKind::Blank)),
                );
                usage_map.record_crossing(cells_ahead.into_iter(), node.delta, true);
            }
        }
        let program = context.program();
        if !graph.is_empty() {
            usage_map.record_crossing(program.traverse_from_origin(), Vector::EAST, false);
        }
        for edge in context.iter_edges() {
            let target = &graph[edge.to];
            usage_map.update_usage(graph[edge.from].position, |usage| {
                usage.exit_directions.insert(target.delta)
            });
            if DIRECTIONS.contains(&target.delta) {
                usage_map.record_crossing(program.traverse_edge(edge), target.delta, edge.wraps);
            }
            if edge.wraps {
                usage_map.wrap_targets.push(edge.to);
                usage_map.update_usage(target.position, |usage| {
                    usage.wrap_directions.insert(target.delta)
                });
                // In Funge-98 an edge's crossed cells end at the text's bounds, so add the margin.
                let margin = Vector { x: area.max.x, ..target.position };
                let is_blank = usage_map.get_usage(margin).byte == b' '
                    && target.delta.y == 0
                    && !target.in_string;
                usage_map.record_crossing(
                    is_blank.then_some((margin, TraversalKind::Blank)).into_iter(),
                    target.delta,
                    true,
                );
            }
        }
        usage_map
    }

    pub(crate) fn get_usage(&self, position: Vector) -> CellUsage {
        self.get_index(position)
            .map_or(CellUsage { byte: b' ', ..CellUsage::default() }, |it| self.cells[it])
    }

    pub(crate) fn iter_cells(&self) -> impl Iterator<Item = (Vector, CellUsage)> {
        self.area.cells().zip(self.cells.iter().copied())
    }

    /// The cells after `start` along `delta`, up to the boundary of `area`.
    pub(crate) fn cast_ray(
        &self,
        start: Vector,
        delta: Vector,
    ) -> impl Iterator<Item = (Vector, CellUsage)> {
        let cells = (1..).map(move |distance| start + delta * distance);
        cells.take_while(|&cell| self.area.contains(cell)).map(|cell| (cell, self.get_usage(cell)))
    }

    fn record_crossing(
        &mut self,
        cells: impl Iterator<Item = (Vector, TraversalKind)>,
        delta: Vector,
        wraps: bool,
    ) {
        for (position, passage) in cells {
            self.update_usage(position, |usage| match passage {
                TraversalKind::Skipped => usage.is_skipped = true,
                TraversalKind::Blank => {
                    usage.blank_directions.insert(delta);
                    if wraps {
                        usage.wrap_directions.insert(delta);
                    }
                }
                _ => usage.is_in_comment = true,
            });
        }
    }

    fn update_usage(&mut self, position: Vector, modify: impl FnOnce(&mut CellUsage)) {
        if let Some(index) = self.get_index(position) {
            modify(&mut self.cells[index]);
        }
    }

    fn get_index(&self, position: Vector) -> Option<usize> {
        let width = self.area.max.x + 1;
        self.area.contains(position).then(|| (position.y * width + position.x) as usize)
    }
}

impl CellUsage {
    /// Every direction in which the IP enters the cell.
    pub(crate) fn get_directions(self) -> DirectionSet {
        DirectionSet(self.entry_directions.0 | self.string_directions.0 | self.blank_directions.0)
    }
}

impl DirectionSet {
    /// A non-cardinal delta sets a fifth bit, so that the cell counts as reached.
    fn get_bit(direction: Vector) -> u8 {
        1 << DIRECTIONS.iter().position(|&it| it == direction).unwrap_or(DIRECTIONS.len())
    }

    fn insert(&mut self, direction: Vector) {
        self.0 |= Self::get_bit(direction);
    }

    pub(crate) fn contains(self, direction: Vector) -> bool {
        self.0 & Self::get_bit(direction) != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Vector> {
        DIRECTIONS.into_iter().filter(move |&direction| self.contains(direction))
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub(crate) fn has_vertical(self) -> bool {
        self.contains(Vector::NORTH) || self.contains(Vector::SOUTH)
    }

    pub(crate) fn has_horizontal(self) -> bool {
        self.contains(Vector::EAST) || self.contains(Vector::WEST)
    }
}
