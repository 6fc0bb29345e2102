//! The result of a refactoring, with the coordinates in directives updated.

use funge_core::analysis::Assumption;
use funge_core::syntax::directives::{self, Annotation};
use funge_core::syntax::text::format_count;
use funge_core::{DialectChoice, Region, Source, Vector};
use rustc_hash::FxHashMap;

use crate::grid::replace_bytes;
use crate::layout::{CellRole, Layout};
use crate::{ErrorKind, RefactorError};

#[derive(Clone, Debug)]
pub struct RefactorResult {
    pub source: Source,
    /// The first of the cells that [`crate::Action::MakeRoom`] has freed.
    pub first_freed_cell: Option<Vector>,
    /// Annotations that have no safe position in the source. The caller adds them to `funge.toml`,
    /// after mapping the existing entries with [`Self::map_annotation`].
    pub config_annotations: Vec<Annotation>,
    /// What the validation assumed, in the original program's coordinates. Empty for a proof.
    pub assumptions: Vec<Assumption>,
    /// The number of tests that were run on the result.
    pub test_count: usize,
    /// One relocation per pass.
    pub(crate) relocations: Vec<Relocation>,
    /// The names in `funge.toml` that a rename replaces, or removes.
    pub(crate) renames: Vec<(Annotation, Option<Annotation>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Relocation {
    /// Old position to new position; `None` for a removed cell.
    cells: FxHashMap<Vector, Option<Vector>>,
    data_shifts: Vec<(Region, Vector)>,
}

impl RefactorResult {
    pub(crate) fn from_source(source: Source) -> Self {
        Self {
            source,
            first_freed_cell: None,
            config_annotations: Vec::new(),
            assumptions: Vec::new(),
            test_count: 0,
            relocations: Vec::new(),
            renames: Vec::new(),
        }
    }

    /// What a result of [`crate::TestedProgram`] rests on. `separator` precedes each assumption.
    pub fn describe_evidence(&self, separator: &str) -> String {
        let tests = format!("the result of {} is unchanged", format_count(self.test_count, "test"));
        if self.assumptions.is_empty() {
            return format!("the change is proved without assumptions, and {tests}");
        }
        let assumptions =
            String::from_iter(self.assumptions.iter().map(|it| format!("{separator}{it}")));
        format!("{tests}. The change is not proved; it assumes, at the old positions:{assumptions}")
    }

    /// The new position of `cell`; `None` if it was removed. A blank maps to itself.
    pub fn map_cell(&self, cell: Vector) -> Option<Vector> {
        self.relocations.iter().try_fold(cell, |cell, relocation| relocation.map_cell(cell))
    }

    /// Maps an annotation of the old program to the new program; `None` if it was removed.
    pub fn map_annotation(&self, annotation: &Annotation) -> Option<Annotation> {
        if let Some((_, new)) = self.renames.iter().find(|(old, _)| old == annotation) {
            return new.clone();
        }
        self.relocations.iter().try_fold(annotation.clone(), |annotation, relocation| {
            relocation.map_annotation(&annotation)
        })
    }

    /// Renders `layout`, rewrites its directives and verifies the result.
    pub(crate) fn from_layout(layout: &Layout<'_>) -> Result<Self, RefactorError> {
        let (original, relocation) = (layout.original, Relocation::from_layout(layout));
        let mut source = layout.render()?;
        let is_utf8 = |source: &Source| std::str::from_utf8(source.bytes()).is_ok();
        if get_load_metadata(&source) != get_load_metadata(original.source)
            || is_utf8(original.source) && !is_utf8(&source)
        {
            return Err(ErrorKind::CorruptsText.into());
        }
        if layout.keeps_comments {
            layout.check_comments(&source)?;
        }
        let rewritten =
            directives::rewrite(source.bytes(), |annotation| relocation.map_annotation(annotation));
        source = apply_edits(&source, rewritten.edits)?;
        layout.verify_source(&source)?;
        let first_freed_cell = layout.first_freed_cell.map(|cell| layout.cells[cell].position);
        let mut result =
            Self { first_freed_cell, relocations: vec![relocation], ..Self::from_source(source) };
        rewritten
            .overflowed
            .into_iter()
            .try_for_each(|annotation| result.add_annotation(annotation))?;
        Ok(result)
    }

    /// Adds `annotation` as a directive if a safe position exists, otherwise to
    /// `config_annotations`.
    pub(crate) fn add_annotation(&mut self, annotation: Annotation) -> Result<(), RefactorError> {
        match funge_lint::add_directive(
            &self.source,
            self.source.dialect(),
            &annotation.to_string(),
        ) {
            Some(edit) => {
                self.source = replace_bytes(
                    &self.source,
                    &funge_fmt::apply_edits(self.source.bytes(), [edit]),
                )?
            }
            None => self.config_annotations.push(annotation),
        }
        Ok(())
    }

    /// The combined result of applying `self` and then `next`.
    pub(crate) fn compose(mut self, next: Self) -> Self {
        let mut config_annotations =
            Vec::from_iter(self.config_annotations.iter().filter_map(|it| next.map_annotation(it)));
        config_annotations.extend(next.config_annotations);
        self.relocations.extend(next.relocations);
        Self { source: next.source, config_annotations, ..self }
    }
}

impl Relocation {
    fn from_layout(layout: &Layout<'_>) -> Self {
        let original_cells = layout
            .cells
            .iter()
            .enumerate()
            .filter(|&(id, cell)| layout.find_cell(cell.origin) == Some(id));
        let cells = original_cells.map(|(_, cell)| {
            (cell.origin, (cell.role != CellRole::Removed).then_some(cell.position))
        });
        let data_shifts = layout.original.alias_groups.iter().zip(layout.list_shifts());
        let data_shifts = data_shifts.flat_map(|(group, shift)| {
            group.objects.iter().map(move |object| (object.region, shift))
        });
        Self { cells: cells.collect(), data_shifts: data_shifts.collect() }
    }

    fn map_data_cell(&self, cell: Vector) -> Option<Vector> {
        let data_shifts = self.data_shifts.iter().filter(|(region, _)| region.contains(cell));
        data_shifts.min_by_key(|(region, _)| region.volume()).map(|&(_, shift)| cell + shift)
    }

    fn map_cell(&self, cell: Vector) -> Option<Vector> {
        self.cells.get(&cell).copied().unwrap_or_else(|| self.map_data_cell(cell).or(Some(cell)))
    }

    /// If a cell is both data and code, a name moves with the data and a suppression with the code.
    /// Blank cells in a suppression's region are ignored.
    fn map_annotation(&self, annotation: &Annotation) -> Option<Annotation> {
        let map_tracked_cell =
            |cell| self.cells.get(&cell).copied().unwrap_or_else(|| self.map_data_cell(cell));
        match annotation {
            Annotation::Name { .. } => {
                annotation.relocate(|cell| self.map_data_cell(cell).or_else(|| self.map_cell(cell)))
            }
            // The program may use only a part of a declared array.
            Annotation::Array { region, .. } => {
                let overlaps = self.data_shifts.iter().filter_map(|(object, shift)| {
                    Some((object.intersection(region)?.volume(), *shift))
                });
                let shift = overlaps.max_by_key(|it| it.0).map_or(Vector::ZERO, |it| it.1);
                annotation.relocate(|cell| Some(cell + shift))
            }
            Annotation::Suppression { .. } => annotation
                .relocate(map_tracked_cell)
                .or_else(|| annotation.relocate(|cell| self.map_cell(cell))),
        }
    }
}

pub(crate) fn apply_edits(
    source: &Source,
    edits: Vec<(std::ops::Range<usize>, String)>,
) -> Result<Source, RefactorError> {
    let edits = edits.into_iter().map(|(range, text)| funge_fmt::Edit::new(range, text));
    replace_bytes(source, &funge_fmt::apply_edits(source.bytes(), edits))
}

/// The shebang length, dialect and directives, which a refactoring must not change.
fn get_load_metadata(source: &Source) -> (usize, DialectChoice, Vec<&[u8]>) {
    let bytes = source.bytes();
    let mut directives = Vec::from_iter(
        directives::parse_all(bytes).into_iter().map(|directive| &bytes[directive.range]),
    );
    directives.sort_unstable();
    (source.code_start(), directives::parse_dialect(bytes), directives)
}
