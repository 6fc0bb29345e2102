//! The cells that the IP traverses between two steps.

use super::{Edge, EdgeKind, Program};
use crate::analysis::Node;
use crate::{Region, Source, Vector};

/// Maximum traversals of one line. An unmatched `;` makes the IP wrap once, and possibly twice.
const MAX_LINE_TRAVERSALS: u64 = 3;

/// Why a traversed cell takes no step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraversalKind {
    /// The preceding instruction skipped it.
    Skipped,
    /// A blank outside a comment.
    Blank,
    /// A `;` that opens a comment.
    CommentStart,
    /// A cell between two `;`.
    Comment,
    /// A `;` that closes a comment.
    CommentEnd,
}

impl<'a> Program<'a> {
    /// The cells between the endpoints of `edge`, in order, within the playfield or the text's
    /// extent. Cells that a jump skips are excluded.
    pub fn traverse_edge(
        self,
        edge: &Edge,
    ) -> impl Iterator<Item = (Vector, TraversalKind)> + use<'a> {
        let (source, graph) = (self.analysis.source(), self.graph());
        let (from, to) = (&graph[edge.from], &graph[edge.to]);
        let skipped = (edge.kind == EdgeKind::Skip).then(|| from.position + to.delta);
        let skipped = skipped.map(|cell| (wrap_position(source, cell), TraversalKind::Skipped));
        let remaining_cells =
            edge.departure.map(|departure| traverse_line(source, departure, to.delta, Some(to)));
        skipped.into_iter().chain(remaining_cells.into_iter().flatten())
    }

    /// The cells that the IP traverses before its first step.
    pub fn traverse_from_origin(self) -> impl Iterator<Item = (Vector, TraversalKind)> + use<'a> {
        let first = self.graph().nodes().next().map(|(_, node)| node);
        traverse_line(self.analysis.source(), Vector::ZERO, Vector::EAST, first)
    }

    /// The edges that traverse `cell` without a step there. The test per edge takes constant time,
    /// whatever the size of the playfield.
    pub fn find_edges_over(self, cell: Vector) -> impl Iterator<Item = &'a Edge> {
        let graph = self.graph();
        self.edges().iter().filter(move |edge| {
            let (start, to) = (graph[edge.from].position, &graph[edge.to]);
            let start = match (edge.kind, edge.departure) {
                (EdgeKind::Skip, _) => start + to.delta,
                (_, Some(departure)) => departure,
                (_, None) => return false,
            };
            start != to.position
                && Region::from_cell(cell)
                    .intersect_path(start, to.delta, to.position)
                    .any(|steps| !steps.is_empty())
        })
    }
}

/// Whether an IP that starts at `departure` passes `to` inside a comment, and so has to wrap.
pub(super) fn wraps_in_comment(source: &Source, departure: Vector, to: &Node) -> bool {
    traverse_line(source, departure, to.delta, Some(to)).any(|(cell, _)| cell == to.position)
}

/// `position` if it is in `bounds`; otherwise the cell at which its line enters `bounds`.
pub(super) fn wrap_into_bounds(bounds: Region, position: Vector, delta: Vector) -> Option<Vector> {
    match bounds.contains(position) {
        true => Some(position),
        false => Some(position + delta * *bounds.intersect_line(position, delta)?.start() as i64),
    }
}

/// Reduces `position` modulo the playfield size, if there is a playfield.
pub(super) fn wrap_position(source: &Source, position: Vector) -> Vector {
    let wrap_on_torus = |torus: Region| {
        position.zip_with(torus.max, |coordinate, max| coordinate.rem_euclid(max + 1))
    };
    source.playfield().map_or(position, wrap_on_torus)
}

fn traverse_line<'a>(
    source: &'a Source,
    departure: Vector,
    delta: Vector,
    to: Option<&Node>,
) -> impl Iterator<Item = (Vector, TraversalKind)> + use<'a> {
    let end = to.map(|node| node.position);
    let has_comments = source.dialect().language.is_98() && to.is_none_or(|node| !node.in_string);
    let text_bounds =
        source.playfield().or(source.extent()).unwrap_or(Region::from_cell(Vector::ZERO));
    let (mut position, mut in_comment) = (wrap_position(source, departure), false);
    // Generated code may be arbitrarily far away; the traversal then ends at the text's bounds.
    let ends_outside = end.is_some_and(|end| !text_bounds.contains(end));
    let mut remaining_steps =
        text_bounds.size().into_iter().max().unwrap_or(0).saturating_mul(MAX_LINE_TRAVERSALS);
    std::iter::from_fn(move || {
        remaining_steps = remaining_steps
            .checked_sub(1)
            .filter(|_| !ends_outside || text_bounds.contains(position))?;
        let cell = wrap_into_bounds(text_bounds, position, delta)
            .filter(|&cell| in_comment || Some(cell) != end)?;
        position = cell + delta;
        let is_delimiter = has_comments && source.get_byte(cell) == Some(b';');
        in_comment ^= is_delimiter;
        let kind = match (is_delimiter, in_comment) {
            (true, true) => TraversalKind::CommentStart,
            (true, false) => TraversalKind::CommentEnd,
            (false, true) => TraversalKind::Comment,
            (false, false) => TraversalKind::Blank,
        };
        Some((cell, kind))
    })
}
