//! Edits of a TOML array that keep each comment attached to its item.
//!
//! `toml_edit` stores the comment after an item's comma in the prefix of the next item, or in the
//! array's trailing text.

use toml_edit::{Array, RawString, Value};

/// Appends `item` on its own line, to reduce merge conflicts.
pub(crate) fn push_line(array: &mut Array, item: &str) {
    let mut prefix = array.trailing().as_str().unwrap_or_default().trim_end().to_owned();
    if let Some(last) = array.get_mut(array.len().wrapping_sub(1)) {
        prefix.insert_str(0, get_text(last.decor().suffix()).trim_end());
        last.decor_mut().set_suffix("");
    }
    array.push_formatted(Value::from(item).decorated(prefix + "\n    ", ""));
    array.set_trailing_comma(true);
    array.set_trailing("\n");
}

/// Removes the item at `index`. One that has a comment is commented out instead, so that the
/// comment does not appear to describe a neighbour.
pub(crate) fn remove_item(array: &mut Array, index: usize) {
    let item = array.remove(index);
    let prefix = get_text(item.decor().prefix());
    let next_prefix = array.get(index).map_or(Some(array.trailing()), |it| it.decor().prefix());
    let suffix = [get_text(item.decor().suffix()), get_text(next_prefix)].concat();
    let has_comment_above = prefix.split_once('\n').is_some_and(|(_, rest)| rest.contains('#'));
    let has_trailing_comment = suffix.lines().next().is_some_and(|line| line.contains('#'));
    let is_last_on_line = suffix.contains('\n');
    let replacement = if has_comment_above || has_trailing_comment {
        let line_start = if prefix.contains('\n') { "" } else { "\n    " };
        let line_end = if is_last_on_line { "" } else { "\n    " };
        format!("{prefix}{line_start}# {},{line_end}{suffix}", item.clone().decorated("", ""))
    } else if is_last_on_line || index == array.len() && !prefix.contains('#') {
        [prefix.trim_end(), &suffix].concat()
    } else {
        prefix.to_owned()
    };
    match array.get_mut(index) {
        Some(next) => next.decor_mut().set_prefix(replacement),
        None => {
            array.set_trailing_comma(array.trailing_comma() || replacement.contains('\n'));
            array.set_trailing(replacement);
        }
    }
}

fn get_text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
