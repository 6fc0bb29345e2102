//! The class of each cell, as text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use funge_core::analysis::{Analysis, CellClass, PrecisionLoss};
use funge_core::syntax::text::to_printable;
use funge_core::vm::messages;

use crate::listing::{self, CellStyle};

/// Further precision losses are only counted.
const MAX_LISTED_LOSSES: usize = 20;

/// Every class except `Blank`, with its name and description.
pub(crate) const LEGEND: [(CellClass, &str, &str); 5] = [
    (CellClass::Code, "code", "may be executed"),
    (CellClass::String, "string", "only passed in string mode"),
    (CellClass::Data, "data", "read or written, never executed"),
    (CellClass::Dead, "dead", "no run executes or reads it"),
    (CellClass::Unproved, "unproved", "no known path reaches it"),
];

/// Writes the listing, a legend and the precision losses. `name` must be safe to print.
pub fn write_text(
    out: &mut dyn Write,
    name: &str,
    analysis: &Analysis,
    has_colour: bool,
) -> io::Result<()> {
    let source = analysis.source();
    writeln!(
        out,
        "{name}: dialect {}; {}\n",
        source.dialect().language,
        summarize_precision(analysis)
    )?;
    listing::write_listing(out, source, source.extent(), has_colour, |row| {
        analysis.classify_row(row).map(get_cell_style)
    })?;

    let mut counts = [0; CellClass::Blank as usize + 1];
    // Space cells are counted too: a path or an array classifies them like any other cell.
    let classes = source.loaded_rows().flat_map(|row| analysis.classify_row(row));
    classes.for_each(|class| counts[class as usize] += 1);
    counts[CellClass::Blank as usize] = 0;
    let width = counts.iter().max().map_or(0, |count: &usize| count.to_string().len());
    writeln!(out)?;
    for (class, class_name, description) in LEGEND {
        let (CellStyle { style, marker }, count) = (get_cell_style(class), counts[class as usize]);
        writeln!(out, "{style}{marker} {class_name:8}{style:#} {count:width$}  {description}")?;
    }
    if let Some((position, message)) =
        messages::describe_inference(source).or_else(|| messages::describe_unloaded_text(source))
    {
        writeln!(out, "\n{}: {message}", messages::format_location(name, source, position))?;
    }
    write_losses(out, name, analysis)
}

pub(crate) fn summarize_precision(analysis: &Analysis) -> &'static str {
    match (analysis.is_exact(), analysis.precision_losses().is_empty()) {
        (true, _) => "exact: its only run was followed to the end",
        (false, true) => "every path was followed",
        (false, false) => "not everything could be proved",
    }
}

fn write_losses(out: &mut dyn Write, name: &str, analysis: &Analysis) -> io::Result<()> {
    let (source, losses) = (analysis.source(), analysis.precision_losses());
    if !losses.is_empty() {
        writeln!(out, "\nWhy cells are unproved:")?;
    }
    for &PrecisionLoss { position, cause, scope, .. } in losses.iter().take(MAX_LISTED_LOSSES) {
        let location = messages::format_location(name, source, position);
        let character = source.get_byte(position).and_then(|byte| to_printable(byte.into()));
        let instruction = character.map(|character| format!(" `{character}`")).unwrap_or_default();
        let scope_text = match source.extent().and_then(|text| scope.intersection(&text)) {
            Some(part) if Some(part) != source.extent() => format!("; this affects {part}"),
            _ => String::new(),
        };
        writeln!(out, "  {location}{instruction}: {cause}{scope_text}")?;
    }
    if losses.len() > MAX_LISTED_LOSSES {
        writeln!(
            out,
            "  and {} more, which --format json lists",
            losses.len() - MAX_LISTED_LOSSES
        )?;
    }
    Ok(())
}

fn get_cell_style(class: CellClass) -> CellStyle {
    let style = match class {
        CellClass::Code => Style::new().bold(),
        CellClass::String => AnsiColor::Green.on_default(),
        CellClass::Data => AnsiColor::Cyan.on_default().underline(),
        CellClass::Dead => AnsiColor::BrightBlack.on_default(),
        CellClass::Unproved => AnsiColor::Yellow.on_default(),
        CellClass::Blank => listing::DIM_STYLE,
    };
    CellStyle { style, marker: class.to_char() }
}
