//! Names a variable, an array, a loop or a subroutine.

use funge_core::analysis::program::{MemoryObject, Program};
use funge_core::analysis::{Analysis, CellClass};
use funge_core::syntax::directives::{self, Annotation, CellNames};
use funge_core::{Region, Vector};

use crate::outcome::apply_edits;
use crate::{ErrorKind, RefactorError, RefactorResult};

pub(crate) fn rename_symbol(
    analysis: &Analysis,
    cell: Vector,
    name: &str,
    config_annotations: &[Annotation],
) -> Result<RefactorResult, RefactorError> {
    let source = analysis.source();
    let program = analysis.program();
    let target = find_target(program, cell).ok_or(ErrorKind::NoRenameTarget.with_cell(cell))?;
    let is_target = |cell| match (target.object, program.find_named_object(cell)) {
        (Some(object), Some(named_object)) => std::ptr::eq(object, named_object),
        _ => cell == target.name_cell,
    };
    if target.object.is_none() && program.find_object_at(target.name_cell).is_some() {
        return Err(ErrorKind::NameCellIsData.with_cell(target.name_cell));
    }
    let is_old_name = |it: &Annotation| it.as_name().is_some_and(|(cell, _)| is_target(cell));
    let existing_annotations = directives::parse_annotations(source.bytes());
    let iter_annotations = || existing_annotations.iter().chain(config_annotations);
    let declared_array =
        iter_annotations().find(|it| matches!(it, Annotation::Array { .. }) && is_old_name(it));
    let region = declared_array.map_or(Region::from_cell(target.name_cell), Annotation::region);
    let annotation = Annotation::from_region(region, name).map_err(ErrorKind::InvalidName)?;
    for other in iter_annotations() {
        if other.as_name().is_some_and(|(_, other_name)| other_name == name) && !is_old_name(other)
        {
            return Err(ErrorKind::DuplicateName(name.to_owned()).with_cell(other.region().min));
        }
    }
    if CellNames::new(source.bytes(), config_annotations).get(target.name_cell) == Some(name) {
        return Ok(RefactorResult::from_source(source.clone()));
    }
    let replace = |replacement: Option<&Annotation>| {
        directives::rewrite(source.bytes(), |it| {
            if is_old_name(it) { replacement.cloned() } else { Some(it.clone()) }
        })
    };
    let (replaced, removed) = (replace(Some(&annotation)), replace(None));
    // The changed cells must not be executed or read, and the text bounds must not be observable.
    let find_blocker = |edits: &[(std::ops::Range<usize>, String)]| {
        let starts = edits.iter().filter_map(|(range, text)| {
            Some((source.get_position(range.start)?, range.len().max(text.len())))
        });
        let mut cells = starts
            .flat_map(|(start, length)| (0..length as i64).map(move |x| start + Vector::EAST * x));
        cells.find(|&cell| {
            !matches!(analysis.classify_cell(cell), CellClass::Dead | CellClass::Blank)
                || analysis.find_precision_loss(cell).is_some()
                || analysis.observes_layout()
        })
    };
    let grows = replaced.edits.iter().any(|(range, text)| text.len() > range.len());
    let is_in_place = !replaced.edits.is_empty() && !grows && replaced.overflowed.is_empty();
    let rewritten = if is_in_place { replaced } else { removed };
    if let Some(cell) = find_blocker(&rewritten.edits) {
        return Err(ErrorKind::DirectiveInUse.with_cell(cell));
    }
    let mut result = RefactorResult::from_source(apply_edits(source, rewritten.edits)?);
    // The first old name in `funge.toml` is replaced in place, which preserves its comment.
    let mut unstored_name = (!is_in_place).then_some(annotation);
    let old_names = config_annotations.iter().filter(|it| is_old_name(it));
    result.renames = old_names.map(|old| (old.clone(), unstored_name.take())).collect();
    unstored_name.into_iter().try_for_each(|name| result.add_annotation(name))?;
    Ok(result)
}

/// The symbol that a rename applies to.
struct RenameTarget<'a> {
    /// `None` for a loop or a subroutine.
    object: Option<&'a MemoryObject>,
    name_cell: Vector,
}

/// The cell at which the name is stored. `cell` may belong to a memory object, an instruction that
/// accesses one, a call, a loop or a subroutine.
pub fn find_name_cell(program: Program<'_>, cell: Vector) -> Option<Vector> {
    Some(find_target(program, cell)?.name_cell)
}

fn find_target(program: Program<'_>, cell: Vector) -> Option<RenameTarget<'_>> {
    let nodes = program.graph().find_nodes_at(cell);
    let find_used_object = || {
        let used_objects =
            Vec::from_iter(nodes.iter().flat_map(|&node| program.find_objects_used_by(node)));
        used_objects.first().copied().filter(|&first| used_objects.iter().all(|&it| it == first))
    };
    if let Some(object) = program.find_object_at(cell).or_else(find_used_object) {
        return Some(RenameTarget { object: Some(object), name_cell: object.name_cell });
    }
    let subroutines = || program.subroutines().iter();
    let find_by_entry =
        || subroutines().find(|it| it.position == cell || nodes.contains(&it.entry));
    let find_callee = || {
        let mut callees = subroutines().filter(|it| it.callers.iter().any(|id| nodes.contains(id)));
        callees.next().filter(|_| callees.next().is_none())
    };
    let find_loop_header = || program.loops().iter().map(|it| it.position).find(|&it| it == cell);
    let find_enclosing_loop = || {
        let index = nodes.iter().find_map(|&node| program.find_loop_index(node))?;
        Some(program.loops()[index].position)
    };
    let find_enclosing_subroutine = || {
        subroutines()
            .find(|it| nodes.iter().any(|&node| it.blocks.contains(&program.step(node).block)))
    };
    let name_cell = (find_callee().or_else(find_by_entry).map(|it| it.position))
        .or_else(find_loop_header)
        .or_else(find_enclosing_loop)
        .or_else(|| Some(find_enclosing_subroutine()?.position))?;
    Some(RenameTarget { object: None, name_cell })
}
