//! Replaces cells with spaces. No cell moves, so the edits are independent of each other.

use funge_core::analysis::{Analysis, CellClass};
use funge_core::syntax::directives;
use funge_core::syntax::source::Row;
use funge_core::{Region, Source, Vector};
use funge_dialect::{CandidateDialects, is_brainfuck_command};

use crate::encoding::is_unexpected_control;
use crate::skipped::Blocker;
use crate::{Edit, RetainedText, SkipReason, SkippedEdit, apply_edits};

/// Sorted edits that blank the tabs and control characters that are proved equivalent to a space.
pub fn blank_controls(analysis: &Analysis) -> impl Iterator<Item = Edit> {
    let candidates =
        has_controls(analysis.source()).then(|| CandidateDialects::new(analysis).ok()).flatten();
    candidates
        .map_or(Vec::new(), |it| {
            compute_edits(&it, BlankingTarget::ControlCharacter, &mut Vec::new())
        })
        .into_iter()
}

/// Sorted edits that blank dead cells, except directives, parts of multi-byte characters, and cells
/// that determine observable bounds.
pub fn blank_dead(analysis: &Analysis) -> impl Iterator<Item = Edit> {
    CandidateDialects::new(analysis)
        .map_or(Vec::new(), |it| compute_edits(&it, BlankingTarget::DeadText, &mut Vec::new()))
        .into_iter()
}

pub(crate) fn has_controls(source: &Source) -> bool {
    source.loaded_rows().any(|row| row.bytes.iter().copied().any(is_unexpected_control))
}

pub(crate) fn strip_controls(
    candidates: &CandidateDialects<'_>,
    _: &mut Vec<SkippedEdit>,
) -> Vec<u8> {
    let edits = compute_edits(candidates, BlankingTarget::ControlCharacter, &mut Vec::new());
    apply_edits(candidates.primary.source().bytes(), edits)
}

pub(crate) fn strip_dead_cells(
    candidates: &CandidateDialects<'_>,
    skipped_edits: &mut Vec<SkippedEdit>,
) -> Vec<u8> {
    let analysis = candidates.primary;
    let mut unproved = iter_cells_of_class(analysis, CellClass::Unproved);
    if let Some(loss) = unproved.next().and_then(|first| analysis.find_precision_loss(first)) {
        skipped_edits
            .push(Blocker::from(loss).to_skipped_edit(RetainedText::Cells(1 + unproved.count())));
    }
    apply_edits(
        analysis.source().bytes(),
        compute_edits(candidates, BlankingTarget::DeadText, skipped_edits),
    )
}

fn compute_edits(
    candidates: &CandidateDialects<'_>,
    target: BlankingTarget,
    skipped_edits: &mut Vec<SkippedEdit>,
) -> Vec<Edit> {
    let source = candidates.primary.source();
    let own_proof = BlankingProof::new(candidates.primary, target);
    skipped_edits.extend(own_proof.get_skipped_edit());
    let other_proofs =
        Vec::from_iter(candidates.alternatives.iter().map(|it| BlankingProof::new(it, target)));
    let find_skip_reason = |offset: usize| {
        let other = other_proofs.iter().find(|other| !other.allows_blanking(offset));
        let is_command =
            candidates.may_be_brainfuck && is_brainfuck_command(source.bytes()[offset]);
        other
            .map(|it| SkipReason::OtherDialect(it.analysis.source().dialect().language))
            .or(is_command.then_some(SkipReason::Brainfuck))
    };
    let mut is_blanked = vec![false; source.bytes().len()];
    for row in source.loaded_rows() {
        let candidates =
            row.span().zip(row.cells()).filter(|&(_, cell)| own_proof.is_candidate(cell));
        for (offset, (position, _)) in candidates {
            match find_skip_reason(offset) {
                Some(reason) => count_retained_cell(skipped_edits, Blocker { reason, position }),
                None => is_blanked[offset] = true,
            }
        }
    }
    for directive in directives::parse_all(source.bytes()) {
        is_blanked[directive.range].fill(false);
    }
    // Whole rows, since a character may straddle the edge of the playfield.
    source
        .rows()
        .flat_map(|row| compute_row_edits(row, &mut is_blanked[row.span()], target))
        .collect()
}

fn count_retained_cell(skipped_edits: &mut Vec<SkippedEdit>, blocker: Blocker) {
    match skipped_edits.iter_mut().find(|existing| existing.reason == blocker.reason) {
        Some(SkippedEdit { retained: RetainedText::Cells(count), .. }) => *count += 1,
        _ => skipped_edits.push(blocker.to_skipped_edit(RetainedText::Cells(1))),
    }
}

fn compute_row_edits(row: Row<'_>, is_blanked: &mut [bool], target: BlankingTarget) -> Vec<Edit> {
    // A tab there may be all that prevents the following text from parsing as a directive.
    if target == BlankingTarget::ControlCharacter
        && let Some(marker) = memchr::memmem::find(row.bytes, directives::MARKER.as_bytes())
    {
        is_blanked[marker..=row.bytes.iter().rposition(u8::is_ascii_graphic).unwrap_or(marker)]
            .fill(false);
    }
    align_to_characters(row.bytes, is_blanked);
    let mut end = row.offset;
    let runs = is_blanked.chunk_by(PartialEq::eq).filter_map(|run| {
        end += run.len();
        run[0].then(|| Edit::from_blanks(end - run.len()..end))
    });
    runs.collect()
}

fn iter_cells_of_class(analysis: &Analysis, class: CellClass) -> impl Iterator<Item = Vector> {
    let rows = analysis.source().loaded_rows();
    let cells = rows.flat_map(|row| row.cells().zip(analysis.classify_row(row)));
    cells.filter(move |&(_, actual_class)| actual_class == class).map(|((position, _), _)| position)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlankingTarget {
    ControlCharacter,
    DeadText,
}

/// Determines which cells can be blanked in one candidate dialect.
struct BlankingProof<'a> {
    analysis: &'a Analysis,
    target: BlankingTarget,
    bounds_dependency: Option<Blocker>,
    /// The cells that are retained to preserve the text bounds.
    anchors: Vec<Vector>,
    /// Whether unknown instructions are no-ops, and every position where one may execute is known.
    ignores_unknown: bool,
}

impl<'a> BlankingProof<'a> {
    fn new(analysis: &'a Analysis, target: BlankingTarget) -> Self {
        let source = analysis.source();
        let mut proof = Self {
            analysis,
            target,
            bounds_dependency: find_bounds_dependency(analysis.for_all_interpreters()),
            anchors: Vec::new(),
            ignores_unknown: !source.dialect().language.is_98() && analysis.is_graph_complete(),
        };
        if proof.bounds_dependency.is_some() {
            proof.anchors = proof.find_anchors();
        }
        proof
    }

    /// Reports the dead cells that are retained to preserve the text bounds.
    fn get_skipped_edit(&self) -> Option<SkippedEdit> {
        let blocker = self.bounds_dependency.filter(|_| !self.anchors.is_empty())?;
        Some(blocker.to_skipped_edit(RetainedText::Cells(self.anchors.len())))
    }

    /// A byte that is not a cell in this dialect, such as a form feed, is a separator and is
    /// retained.
    fn allows_blanking(&self, offset: usize) -> bool {
        let source = self.analysis.source();
        source.get_position(offset).is_some_and(|position| {
            !source.is_loaded(position) || self.is_candidate((position, source.bytes()[offset]))
        })
    }

    fn is_candidate(&self, (position, byte): (Vector, u8)) -> bool {
        let analysis = self.analysis;
        if byte == b' '
            || self.target == BlankingTarget::ControlCharacter && !is_unexpected_control(byte)
        {
            return false;
        }
        match analysis.classify_cell(position) {
            CellClass::Dead => !self.anchors.contains(&position),
            CellClass::Code if self.target == BlankingTarget::ControlCharacter => {
                self.ignores_unknown
                    && !analysis.may_be_read(position)
                    && !analysis.may_be_in_string(position)
                    && analysis.find_precision_loss(position).is_none()
            }
            _ => false,
        }
    }

    /// One candidate per side on which the candidates extend beyond the cells that are always
    /// retained.
    fn find_anchors(&self) -> Vec<Vector> {
        let project = |position: Vector, direction: Vector| {
            position.x * direction.x + position.y * direction.y + position.z * direction.z
        };
        let (mut retained_bounds, mut extremes) = (None, [None; 6]);
        let cells = self.analysis.source().loaded_rows().flat_map(|row| row.cells());
        for cell @ (position, _) in cells.filter(|&(_, byte)| byte != b' ') {
            if self.is_candidate(cell) {
                for (extreme, direction) in extremes.iter_mut().zip(Vector::CARDINALS) {
                    if extreme.is_none_or(|extreme| {
                        project(position, direction) > project(extreme, direction)
                    }) {
                        *extreme = Some(position);
                    }
                }
            } else if !self.analysis.may_be_written(position) {
                Region::from_cell(position).extend_bounds(&mut retained_bounds);
            }
        }
        let mut anchors = Vec::new();
        for (anchor, direction) in extremes.into_iter().flatten().zip(Vector::CARDINALS) {
            let retained_extent = retained_bounds
                .map(|it| project(it.min, direction).max(project(it.max, direction)));
            if Some(project(anchor, direction)) > retained_extent {
                Region::from_cell(anchor).extend_bounds(&mut retained_bounds);
                anchors.push(anchor);
            }
        }
        anchors
    }
}

/// An instruction whose behaviour may change if the text's bounding box shrinks. Funge-space is
/// unbounded in funge, but most interpreters wrap at that box.
fn find_bounds_dependency(analysis: &Analysis) -> Option<Blocker> {
    let (source, program) = (analysis.source(), analysis.program());
    if !source.dialect().language.is_98() {
        return None;
    }
    Blocker::find_layout_observer(analysis).or_else(|| {
        Blocker::find_step(analysis, SkipReason::DependsOnBounds, |id, node| {
            let effects = program.step(id).effects;
            let is_blank = || source.get_byte(node.position).is_none_or(|it| it == b' ');
            (node.in_string && is_blank() || effects.uses_next_cell || effects.jumps)
                && (node.may_loop_on_blanks || program.edges_from(id).iter().any(|edge| edge.wraps))
        })
    })
}

/// Updates `is_blanked` so that each UTF-8 character is blanked entirely or not at all.
fn align_to_characters(bytes: &[u8], is_blanked: &mut [bool]) {
    if bytes.is_ascii() {
        return;
    }
    let mut chunk_start = 0;
    for chunk in bytes.utf8_chunks() {
        for (offset, character) in chunk.valid().char_indices() {
            let cells = &mut is_blanked[chunk_start + offset..][..character.len_utf8()];
            cells.fill(!cells.contains(&false));
        }
        chunk_start += chunk.valid().len() + chunk.invalid().len();
    }
}
