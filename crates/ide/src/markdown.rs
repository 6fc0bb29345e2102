//! Markdown formatting that escapes program text.

use std::fmt::Display;

const MAX_LIST_ITEMS: usize = 6;

pub(crate) fn format_code(text: impl Display) -> String {
    let text = funge_core::syntax::text::escape_controls(&text.to_string());
    match text.split(|character| character != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        backtick_count => format!("{fence} {text} {fence}", fence = "`".repeat(backtick_count + 1)),
    }
}

/// Formats `value` as a character if it is printable, and otherwise as a number.
pub(crate) fn format_character(value: u8) -> String {
    match funge_core::syntax::text::to_printable(value.into()) {
        Some(' ') => "a space".to_owned(),
        // Some viewers show the fences that a backtick needs.
        Some('`') => "(a backtick)".to_owned(),
        Some(character) => format_code(character),
        None => format!("byte {value}"),
    }
}

/// Escapes the Markdown syntax and control characters in `text`.
pub(crate) fn escape_text(text: &str) -> String {
    let escaped = funge_core::syntax::text::escape_controls(text);
    let escape = |character| "\\`*_[]<&~".contains(character).then_some('\\');
    escaped.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

/// Aligns the columns, for editors that display raw Markdown. No cell may contain a `|`.
pub(crate) fn format_table<const N: usize>(headers: [&str; N], rows: &[[String; N]]) -> String {
    // Those editors hide the backticks.
    let measure_width = |cell: &str| cell.chars().filter(|&character| character != '`').count();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_width(&row[column])).fold(headers[column].len(), usize::max)
    });
    let format_row = |cells: [&str; N]| {
        let padded = cells
            .iter()
            .zip(widths)
            .map(|(cell, column)| format!(" {cell}{} |", " ".repeat(column - measure_width(cell))));
        format!("|{}", String::from_iter(padded))
    };
    let separator =
        format!("|{}", String::from_iter(widths.map(|it| format!(":{}|", "-".repeat(it + 1)))));
    let body = rows.iter().map(|row| format_row(row.each_ref().map(String::as_str)));
    Vec::from_iter([format_row(headers), separator].into_iter().chain(body)).join("\n")
}

pub(crate) fn format_list(items: &[impl Display]) -> String {
    let listed: Vec<String> = items.iter().take(MAX_LIST_ITEMS).map(ToString::to_string).collect();
    match items.len() - listed.len() {
        0 => listed.join(", "),
        omitted_count => format!("{} and {omitted_count} more", listed.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn backticks_and_control_characters_cannot_end_code_span() {
        assert_eq!(super::format_code("`"), "`` ` ``");
        assert_eq!(super::format_code("a``\n[b](c)"), "``` a``\\n[b](c) ```");
    }
}
