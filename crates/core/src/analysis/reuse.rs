//! Reuses an analysis after an edit that changes only unused cells.

use super::{Analysis, Options};
use crate::syntax::instruction::Op;
use crate::{Region, Source, Vector};

/// An edit that changes more cells than this is analysed from scratch.
const MAX_CHANGED_CELLS: usize = 256;

impl Analysis {
    /// The analysis of `edited`, if it differs from the analysed source only in cells that cannot
    /// affect the result. Only `cancel` is taken from `options`.
    pub fn reuse_after_edit(&self, edited: &Source, options: &Options) -> Option<Self> {
        let source = &self.source;
        let get_layout = |it: &Source| (it.dialect(), it.extent(), it.playfield());
        if get_layout(source) != get_layout(edited) {
            return None;
        }
        let changed_cells =
            find_differing_cells(source, edited).chain(find_differing_cells(edited, source));
        let changed_cells: Vec<Vector> = changed_cells.take(MAX_CHANGED_CELLS + 1).collect();
        let is_reusable = changed_cells.len() <= MAX_CHANGED_CELLS
            && changed_cells.iter().all(|&cell| self.is_change_unobservable(cell, edited))
            // `y` reports these bounds, and other interpreters wrap at them.
            && (!source.dialect().language.is_98() || compute_non_blank_bounds(source) == compute_non_blank_bounds(edited));
        is_reusable.then(|| self.clone().with_source(edited, options))
    }

    fn is_change_unobservable(&self, cell: Vector, edited: &Source) -> bool {
        let graph = self.for_all_interpreters().graph();
        let language = self.source.dialect().language;
        let is_non_blank = |source: &Source| source.get_byte(cell).is_some_and(|byte| byte != b' ');
        // The cells of a comment are dead, but a new `;` among them would end the comment.
        let ends_comment =
            edited.get_byte(cell).is_some_and(|it| Op::decode(it.into(), language) == Op::JumpOver);
        // The cell that a `#` skips determines whether a reflection counts as handled.
        let is_skipped = || {
            let mut adjacent_nodes =
                Vector::CARDINALS.iter().flat_map(|&it| graph.find_nodes_at(cell - it));
            adjacent_nodes.any(|id| graph[id].position + graph[id].delta == cell)
        };
        // Blanks are not flagged outside the dense array, or where an IP loops on them forever.
        let are_blanks_tracked = || {
            self.cell_flags.tracks_blanks_at(cell)
                && !graph.is_empty()
                && graph
                    .nodes()
                    .all(|(_, node)| !node.may_loop_on_blanks && !node.has_unknown_successors)
        };
        !self.source.is_loaded(cell)
            || self.get_cell_flags(cell) == 0
                && self.find_precision_loss(cell).is_none()
                && !ends_comment
                && !is_skipped()
                && (is_non_blank(&self.source) || are_blanks_tracked())
    }

    fn with_source(self, source: &Source, options: &Options) -> Self {
        Self {
            source: source.clone(),
            other_interpreters: self
                .other_interpreters
                .map(|it| Box::new(it.with_source(source, options))),
            cancel: options.cancel.clone(),
            model: Default::default(),
            ..self
        }
    }
}

/// The positions at which `source` has a non-blank byte that differs from that of `other`.
fn find_differing_cells<'a>(
    source: &'a Source,
    other: &'a Source,
) -> impl Iterator<Item = Vector> + 'a {
    let changed_rows = source
        .rows()
        .filter(|row| other.rows_in(row.region()).next().is_none_or(|it| it.bytes != row.bytes));
    let cells = changed_rows.flat_map(|row| row.cells());
    cells.filter(|&(cell, byte)| byte != b' ' && other.get_byte(cell) != Some(byte)).map(|it| it.0)
}

/// The bounding box of the non-blank bytes.
fn compute_non_blank_bounds(source: &Source) -> Option<Region> {
    let rows = source.rows().filter_map(|row| {
        let get_position = |x: usize| row.start + Vector::EAST * x as i64;
        let min = get_position(row.bytes.iter().position(|&byte| byte != b' ')?);
        Some(Region { min, max: get_position(row.bytes.iter().rposition(|&byte| byte != b' ')?) })
    });
    rows.reduce(|bounds, row| bounds.union(&row))
}
