//! Enforces the invariant of grid typing on changes that an editor makes to its own document.

use funge_core::Vector;

use super::{Grid, Input, InputError, TypingState, count_common_bytes};

impl TypingState {
    /// Handles a change by any command other than undo and redo; `changed` is its result.
    ///
    /// A change that alters no cell, such as trimming on save, is accepted. An insertion at the
    /// cursor, such as a completion, is typed as keys. Anything else is rejected. The caller then
    /// makes the document equal to [`Self::grid`].
    pub fn enforce_change(&mut self, changed: Grid) -> Result<(), InputError> {
        if self.grid.find_first_difference(&changed).is_none() {
            // Only a final line end may be added, since other blanks would be padding.
            let trimmed_length = changed.to_string().trim_end_matches(['\r', '\n']).len();
            let old_length = self.grid.to_string().trim_end_matches(['\r', '\n']).len();
            let max_line_count =
                self.grid.line_count() + usize::from(!self.grid.has_final_line_end());
            if trimmed_length <= old_length && changed.line_count() <= max_line_count {
                self.replace_grid(changed);
            }
            return Ok(());
        }
        let (removed, inserted) = find_replacement(&self.grid, &changed, self.cursor())
            .ok_or(InputError::OutsideCursor)?;
        self.run_edit(|typing| typing.retype_text(&removed, &inserted))
    }

    /// Reverts the keys that typed `removed`, and types `inserted` in a straight line.
    fn retype_text(&mut self, removed: &str, inserted: &str) -> Result<(), InputError> {
        let start = self.cursor() + Vector::WEST * self.grid.measure_width(removed);
        let has_reverted = removed.chars().all(|_| self.caret.revert_key(&mut self.grid));
        if !has_reverted || self.cursor() != start {
            return Err(InputError::OutsideCursor);
        }
        let delta = self.caret.delta();
        inserted.chars().try_for_each(|character| match self.caret.delta() == delta {
            true => self.press_key(Input::Character(character)),
            false => Err(InputError::OutsideCursor),
        })
    }
}

/// The removed and the inserted text, if `new` only replaces text that ends at `cursor` in `old`.
/// An editor's own cursor is clamped to the text, so a virtual `cursor` is clamped too.
fn find_replacement(old: &Grid, new: &Grid, cursor: Vector) -> Option<(String, String)> {
    let line_pairs = old.lines.iter().zip(&new.lines).zip(0..);
    let y: i64 = crate::get_single_item(line_pairs.filter(|((old, new), _)| old != new))?.1;
    let is_cursor_line = y == cursor.y || (old.get_bounds().max.y..cursor.y).contains(&y);
    if !is_cursor_line || old.line_count() != new.line_count() {
        return None;
    }
    let (old_prefix, virtual_columns) = old.get_prefix(Vector::xy(cursor.x, y));
    // A completion may consume or add blanks to keep the rest of the row aligned.
    let suffix = old.get_line(y)[old_prefix.len()..].trim_start_matches(' ');
    let new_prefix = new.get_line(y).strip_suffix(suffix)?.trim_end_matches(' ');
    let common_length = count_common_bytes(old_prefix.chars(), new_prefix.chars());
    let (removed, inserted) = (&old_prefix[common_length..], &new_prefix[common_length..]);
    // An editor with virtual space pads the line up to the cursor.
    let inserted = inserted.strip_prefix(&" ".repeat(virtual_columns)).unwrap_or(inserted);
    (!inserted.is_empty()).then(|| (removed.to_owned(), inserted.to_owned()))
}
