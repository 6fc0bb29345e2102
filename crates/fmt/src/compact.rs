//! Removes blank rows and columns.

use std::cmp::Reverse;
use std::ops::Range;

use funge_core::syntax::directives::{self, Annotation};
use funge_core::{Language, Region, Source, Vector};
use funge_dialect::CandidateDialects;

use crate::skipped::Blocker;
use crate::{RetainedText, SkipReason, SkippedEdit, pins};

/// The source of `candidates` must already have its insignificant trailing spaces trimmed.
pub(crate) fn remove_blank_lines(
    candidates: &CandidateDialects<'_>,
    config_annotations: &[Annotation],
    skipped_edits: &mut Vec<SkippedEdit>,
) -> Vec<u8> {
    let source = candidates.primary.source();
    let (mut columns, mut rows) = (LineMask::default(), LineMask::default());
    let non_blank_cells = source.rows().flat_map(|row| row.cells()).filter(|cell| cell.1 != b' ');
    // A remaining trailing space determines the size of a fitted playfield.
    let row_ends = source.rows().filter(|_| source.playfield().is_some());
    for position in non_blank_cells.map(|cell| cell.0).chain(row_ends.map(|row| row.region().max)) {
        rows.mark_occupied(position.y as usize);
        if source.is_loaded(position) {
            columns.mark_occupied(position.x as usize);
        }
    }
    let mut pin = |region: Region, blocker| {
        columns.pin_range(region.min.x, region.max.x, blocker);
        rows.pin_range(region.min.y, region.max.y, blocker);
    };
    pins::find_pinned_regions(candidates.primary, &mut pin);
    for annotation in directives::parse_annotations(source.bytes()).iter().chain(config_annotations)
    {
        let cells = annotation.region();
        pin(
            pins::get_region_from_origin(cells.max),
            Blocker { reason: SkipReason::Annotated, position: cells.min },
        );
    }
    for other_analysis in &candidates.alternatives {
        let reason = SkipReason::OtherDialect(other_analysis.source().dialect().language);
        // A form feed moves the cells after it in one dialect and not in another.
        if !other_analysis.source().rows().eq(source.rows()) {
            pin(Region::UNBOUNDED, Blocker { reason, position: Vector::ZERO });
        }
        pins::find_pinned_regions(other_analysis, &mut |region, blocker| {
            pin(region, Blocker { reason, ..blocker })
        });
    }
    skipped_edits.extend(rows.apply_pins(RetainedText::Rows));
    skipped_edits.extend(columns.apply_pins(RetainedText::Columns));
    render_compacted(source, &columns, &rows)
}

/// Removal flags for the columns or the rows, up to the last one that contains text.
#[derive(Default)]
struct LineMask {
    is_removed: Vec<bool>,
    pins: Vec<(Range<usize>, Blocker)>,
}

impl LineMask {
    fn mark_occupied(&mut self, index: usize) {
        if self.is_removed.len() <= index {
            self.is_removed.resize(index + 1, true);
        }
        self.is_removed[index] = false;
    }

    fn is_line_removed(&self, index: usize) -> bool {
        self.is_removed.get(index) == Some(&true)
    }

    fn pin_range(&mut self, first: i64, last: i64, blocker: Blocker) {
        let clamp = |index: i64| index.clamp(0, self.is_removed.len() as i64) as usize;
        let range = clamp(first)..clamp(last.saturating_add(1));
        if range.len() > 1 || range.len() == 1 && self.is_removed[range.start] {
            self.pins.push((range, blocker));
        }
    }

    /// Clears the removal flag of pinned lines in linear time, and returns their count per reason.
    fn apply_pins(
        &mut self,
        create_retained: fn(usize) -> RetainedText,
    ) -> impl Iterator<Item = SkippedEdit> + use<> {
        // Reasons from the file's own dialect take precedence.
        let is_other_dialect =
            |blocker: &Blocker| matches!(blocker.reason, SkipReason::OtherDialect(_));
        self.pins
            .sort_by_key(|(range, it)| (is_other_dialect(it), range.start, Reverse(range.end)));
        let mut counts_by_reason: Vec<(Blocker, usize)> = Vec::new();
        let mut visited_ends = [0; 2];
        for (range, blocker) in &self.pins {
            let visited_end = &mut visited_ends[usize::from(is_other_dialect(blocker))];
            let unvisited =
                &mut self.is_removed[range.start.max(*visited_end)..range.end.max(*visited_end)];
            *visited_end = range.end.max(*visited_end);
            let retained_count = unvisited.iter().filter(|&&is_removed| is_removed).count();
            unvisited.fill(false);
            match counts_by_reason
                .iter_mut()
                .find(|(existing, _)| existing.reason == blocker.reason)
            {
                Some((_, total)) => *total += retained_count,
                None if retained_count > 0 => counts_by_reason.push((*blocker, retained_count)),
                None => {}
            }
        }
        counts_by_reason.into_iter().map(move |(blocker, retained_count)| {
            blocker.to_skipped_edit(create_retained(retained_count))
        })
    }
}

fn render_compacted(source: &Source, columns: &LineMask, rows: &LineMask) -> Vec<u8> {
    let bytes = source.bytes();
    let has_layers = source.dialect().language == Language::Trefunge;
    let mut result = bytes[..source.code_start()].to_vec();
    let (mut copied_offset, mut y) = (source.code_start(), 0);
    for row in source.rows() {
        for separator in bytes[copied_offset..row.offset].chunk_by(|a, b| [*a, *b] == *b"\r\n") {
            let is_line_end = matches!(separator[0], b'\n' | b'\r');
            if !is_line_end || !rows.is_line_removed(y) {
                push_separator(&mut result, separator);
            }
            if is_line_end {
                y += 1;
            } else if has_layers {
                y = 0;
            }
        }
        if !source.is_loaded(row.start) {
            result.extend_from_slice(row.bytes);
        } else if !rows.is_line_removed(row.start.y as usize) {
            let cells =
                row.cells().filter(|(position, _)| !columns.is_line_removed(position.x as usize));
            result.extend(cells.map(|(_, byte)| byte));
        }
        copied_offset = row.span().end;
    }
    push_separator(&mut result, &bytes[copied_offset..]);
    result
}

/// A CR and an LF that become adjacent would merge into one line ending, so the LF becomes a CRLF.
fn push_separator(result: &mut Vec<u8>, separator: &[u8]) {
    if result.ends_with(b"\r") && separator.starts_with(b"\n") {
        result.push(b'\r');
    }
    result.extend_from_slice(separator);
}
