//! Sets cell flags for the regions that instructions may read or write.
//!
//! A region is only an over-approximation. If it contains code, the adjacent comments are no more
//! likely to be data than that code is, so they are classified as unproved.

use rustc_hash::FxHashSet;

use super::globals::Globals;
use crate::analysis::budgets::{MAX_SMALL_DATA_VOLUME, MIN_UNBOUNDED_AXIS_VALUES};
use crate::analysis::cell_flags::{DATA, EXECUTED, IN_STRING};
use crate::analysis::{AccessKind, LossCause};
use crate::{Region, Vector};

const CODE_FLAGS: u8 = EXECUTED | IN_STRING;

impl Globals<'_> {
    pub(super) fn mark_regions(&mut self) {
        let mut accesses: Vec<_> = self.accessed_regions.drain().collect();
        accesses.sort_unstable_by_key(|&(key, _)| key);
        let mut seen = FxHashSet::default();
        accesses.retain(|&((_, kind, is_bounded), region)| seen.insert((kind, is_bounded, region)));
        for &((_, kind, _), region) in accesses.iter().filter(|((.., is_bounded), _)| *is_bounded) {
            self.observations.cell_flags.add_region(region, kind.to_cell_flag());
            if let Some(data) = self.find_likely_data(region) {
                self.observations.cell_flags.add_region(data, DATA);
            }
        }
        for ((node, kind, is_bounded), region) in accesses {
            if !is_bounded
                || self.iter_source_cells(region).any(|(_, flags)| flags & (CODE_FLAGS | DATA) == 0)
            {
                let cause = match kind {
                    AccessKind::Read => LossCause::UnboundedRead,
                    AccessKind::Write => LossCause::UnboundedWrite,
                };
                self.observations.add_loss(self.observations.graph[node].position, cause, region);
            }
        }
    }

    fn find_likely_data(&self, region: Region) -> Option<Region> {
        if region.volume() <= MAX_SMALL_DATA_VOLUME {
            return Some(region);
        }
        let size = region.size();
        let is_line = size.iter().filter(|&&extent| extent > 1).count() == 1;
        // Text that no known path executes may still be code. A table is bounded by its indices, so
        // an unbounded region is not a table.
        let is_unbounded = size.iter().any(|&extent| extent >= MIN_UNBOUNDED_AXIS_VALUES);
        let may_contain_unknown_code =
            !is_line && (is_unbounded || self.observations.has_unknown_paths());
        let could_be_code = |flags: u8| flags & CODE_FLAGS != 0 || may_contain_unknown_code;
        let Some((first_code_cell, _)) =
            self.iter_source_cells(region).find(|&(_, flags)| could_be_code(flags))
        else {
            return Some(region);
        };
        let before_code = first_code_cell - Vector::from(size.map(|extent| i64::from(extent > 1)));
        (is_line && first_code_cell != region.min).then_some(Region { max: before_code, ..region })
    }

    /// The non-blank source cells in `region`, in row-major order, with their flags.
    fn iter_source_cells(&self, region: Region) -> impl Iterator<Item = (Vector, u8)> {
        let cells = self.source.rows_in(region).flat_map(|row| row.cells());
        let non_blank_cells = cells.filter(|&(_, byte)| byte != b' ');
        non_blank_cells.map(|(position, _)| (position, self.observations.cell_flags.get(position)))
    }
}
