use funge_core::analysis::{CellClass, EventKind};
use funge_core::syntax::text::format_count;
use funge_core::vm::RuntimeWarning;
use funge_core::{Language, Vector};
use rustc_hash::FxHashMap;

use super::RuleDefinition;
use crate::characters::Character;
use crate::context::Context;
use crate::diagnostic::{PendingFix, Span};
use crate::display_columns::{MisalignedRow, TAB_WIDTH};
use crate::fix;
use crate::manual::Page;
use crate::{Applicability, Diagnostic, Edit, Fix, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::MisleadingCharacter,
    check: check_program,
    page: Page {
        summary: "A tab or non-ASCII character makes the executed grid differ from the displayed grid.",
        details: "\
Every byte is one cell. A tab is one cell regardless of its display width, and `é` is two, so the
rest of the row is displayed in the wrong columns. Code copied from a web page or a word processor
often has no-break spaces and curly quotes, which resemble instructions.

The rule fires if such a confusable character is executed, or if the IP moves vertically along a
column that is displayed differently. It also fires if a reversed string prints the bytes of a
multi-byte character in reverse order. Tabs and non-ASCII characters in a comment are not
reported. `--fix --unsafe-fixes` makes the executed grid match the displayed one, with tab stops
every 8 columns.",
        language: Language::Befunge93,
        reported_example: "\tv\n        >1.@",
        accepted_example: "        v\n        >1.@",
    },
};

/// The maximum number of cells checked along vertical paths.
const MAX_CROSSED_CELLS: usize = 1 << 20;

/// The maximum number of string characters searched for in the output.
const MAX_CHECKED_CHARACTERS: usize = 256;

type MisalignedRows<'a> = FxHashMap<Vector, MisalignedRow<'a>>;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let bytes = context.source.bytes();
    if bytes.is_ascii() && !bytes.contains(&b'\t') {
        return Vec::new();
    }
    let finding = report_executed_confusable(context).or_else(|| report_misaligned_path(context));
    finding.into_iter().chain(report_reversed_bytes(context)).collect()
}

/// Reports a multi-byte character in a string whose bytes a run prints in reverse order.
fn report_reversed_bytes(context: &Context<'_>) -> Option<Diagnostic> {
    let source = context.source;
    let string_nodes = context.graph.nodes().filter(|(_, node)| node.in_string);
    let offsets = string_nodes.filter_map(|(_, node)| source.get_offset(node.position));
    let mut characters = offsets
        .filter(|&offset| !source.bytes()[offset].is_ascii())
        .map(|offset| Character::decode_at(source.bytes(), offset))
        .filter(|it| it.range.len() > 1)
        .peekable();
    characters.peek()?;
    let output = &context.get_trace().output;
    let is_invalid_utf8 = output.utf8_chunks().any(|chunk| !chunk.invalid().is_empty());
    let character = characters.take(MAX_CHECKED_CHARACTERS).find(|character| {
        let bytes = &source.bytes()[character.range.clone()];
        is_invalid_utf8
            && output.windows(bytes.len()).any(|printed| printed.iter().eq(bytes.iter().rev()))
    })?;
    let cell_count_text = format_count(character.range.len(), "cell");
    let message = format!(
        "{} is printed with its bytes in reverse, which is not UTF-8",
        character.format_name()
    );
    let finding = Diagnostic::new(RULE.rule, context.get_text_span(character.range), message);
    Some(finding.with_label(format!("this is {cell_count_text}, pushed one by one")).with_help(
        "write the string forwards and pass it going west, or push the bytes as numbers",
    ))
}

fn report_executed_confusable(context: &Context<'_>) -> Option<Diagnostic> {
    let (character, (_, ascii)) = context.iter_events().find_map(|event| {
        let EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell }) = event.kind
        else {
            return None;
        };
        let offset = context.source.get_offset(context.graph[event.node].position)?;
        let character = Character::decode_at(context.source.bytes(), offset);
        let equivalent = character
            .get_ascii_equivalent()
            .filter(|_| context.is_source_value(event.node, cell))?;
        Some((character, equivalent))
    })?;
    let (name, cell_count_text) =
        (character.format_name(), format_count(character.range.len(), "cell"));
    let message = match ascii.trim() {
        _ if ascii.is_empty() => format!("{name} lies on the path"),
        "" => format!("{name} is used instead of a space"),
        _ => format!("{name} is used instead of `{ascii}`"),
    };
    let finding = Diagnostic::new(RULE.rule, context.get_text_span(character.range), message);
    Some(add_confusable_fix(
        context,
        finding.with_label(format!("{cell_count_text}, and not an instruction")),
    ))
}

fn add_confusable_fix(context: &Context<'_>, finding: Diagnostic) -> Diagnostic {
    let bytes = context.source.bytes();
    let mut edits = Vec::new();
    for row in context.source.rows() {
        // Inside ASCII quotes, a curly quote is most likely intended as output.
        let mut is_quoted = false;
        for offset in row.span() {
            is_quoted ^= bytes[offset] == b'"';
            let character =
                (!bytes[offset].is_ascii()).then(|| Character::decode_at(bytes, offset));
            if let Some(character) = character.filter(|it| it.range.start == offset)
                && let Some((_, ascii)) = character.get_ascii_equivalent()
                && (!is_quoted || ascii.trim().is_empty())
            {
                edits.push(Edit::new(character.range, ascii));
            }
        }
    }
    let count_text = format_count(edits.len(), "such character");
    let fix = Fix::from_edits(
        "Replace the confusable characters with ASCII",
        Applicability::Unsafe,
        edits,
    );
    finding
        .with_note(format!("the file has {count_text}; web pages and word processors insert them"))
        .with_help("replace them with plain ASCII, as `funge check --fix --unsafe-fixes` does")
        .with_fix(PendingFix::Ready(fix))
        .with_all_rules_explained()
}

fn report_misaligned_path(context: &Context<'_>) -> Option<Diagnostic> {
    let rows =
        context.source.rows().filter(|row| row.start.x == 0 && context.source.is_loaded(row.start));
    let rows: MisalignedRows<'_> = rows
        .filter_map(|row| Some((row.start, MisalignedRow::from_row(row, TAB_WIDTH)?)))
        .collect();
    if rows.is_empty() || context.language.dimension_count() == 1 {
        return None;
    }
    let (misaligned_row, turn, reached) = find_first_mismatch(context, &rows)?;
    let character = &misaligned_row.misaligned_character;
    let message =
        format!("{} makes this row look wider or narrower than it is", character.format_name());
    let finding =
        Diagnostic::new(RULE.rule, context.get_text_span(character.range.clone()), message)
            .with_label(format!("this is {}", format_count(character.range.len(), "cell")))
            .with_related(
                context.get_cell_span(turn),
                &format!("the instruction pointer moves from here along x = {}", turn.x),
            )
            .with_related(reached, "and reaches this cell, which is displayed in another column");
    // One space preserves behaviour, but in a faulty program it destroys the intended layout.
    let can_terminate = context.graph.nodes().any(|(_, node)| node.may_terminate);
    let applicability = if can_terminate { Applicability::Safe } else { Applicability::Manual };
    Some(match character.value {
        _ if character.get_ascii_equivalent().is_some() => add_confusable_fix(context, finding),
        '\t' => finding
            .with_help("replace each tab with spaces: as many as it shows, or one if the program works")
            .with_fix(fix::create_control_character_fix(context.analysis, character.range.start, applicability))
            .with_fix(PendingFix::Ready(expand_tabs(context, &rows))),
        _ => finding.with_help("move it to the end of its row, or push its bytes as numbers"),
    }
    .with_explained_rules(&[Rule::UnknownInstruction, Rule::SilentInfiniteLoop, Rule::UnreachableCode, Rule::UnreachableExit, Rule::StrayWrap, Rule::MissingValue, Rule::MissingInstruction, Rule::MisalignedRow, Rule::NoExit]))
}

/// Finds a vertical path on which the displayed cell differs from the executed cell. Returns the
/// misaligned row, the start of the path, and the executed cell unless it is blank.
fn find_first_mismatch<'r, 'a>(
    context: &Context<'_>,
    rows: &'r MisalignedRows<'a>,
) -> Option<(&'r MisalignedRow<'a>, Vector, Option<Span>)> {
    let (graph, source) = (context.graph, context.source);
    let get_row = |position: Vector| rows.get(&Vector { x: 0, ..position });
    let get_byte = |position: Vector| source.get_byte(position).filter(|it| !b" \t".contains(it));
    let vertical_edges = context.iter_edges().filter(|edge| {
        let (from, to) = (&graph[edge.from], &graph[edge.to]);
        [Vector::NORTH, Vector::SOUTH].contains(&to.delta) && from.position.x == to.position.x
    });
    let crossings = vertical_edges.flat_map(|edge| {
        let crossed_cells = context.program().traverse_edge(edge).map(|(cell, _)| cell);
        crossed_cells
            .chain([graph[edge.to].position])
            .map(|reached| (graph[edge.from].position, reached))
    });
    crossings.take(MAX_CROSSED_CELLS).find_map(|(start, reached)| {
        let x = usize::try_from(start.x).ok()?;
        let column = get_row(start).map_or(x, |row| row.get_display_column(x));
        let displayed = Vector {
            x: get_row(reached).map_or(column, |row| row.get_cell_x(column)) as i64,
            ..reached
        };
        // A cell that `#` skips is irrelevant.
        let is_traversed = get_byte(reached).is_none()
            || context.analysis.classify_cell(reached) != CellClass::Dead;
        if get_byte(displayed) == get_byte(reached)
            || !is_traversed
            || context.analysis.may_be_written(reached)
        {
            return None;
        }
        let misaligned_row = if column == x { get_row(reached) } else { get_row(start) };
        Some((misaligned_row?, start, get_byte(reached).map(|_| context.get_cell_span(reached))))
    })
}

fn expand_tabs(context: &Context<'_>, rows: &MisalignedRows<'_>) -> Fix {
    let edits = context.source.rows().flat_map(|row| {
        let misaligned_row = rows.get(&row.start);
        let tabs = row.bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\t');
        tabs.map(move |(x, _)| {
            let width = misaligned_row
                .map_or(1, |row| row.get_display_column(x + 1) - row.get_display_column(x));
            Edit::new(row.offset + x..row.offset + x + 1, " ".repeat(width))
        })
    });
    let title = format!("Expand the tabs, with a stop every {TAB_WIDTH} columns");
    Fix::from_edits(title, Applicability::Unsafe, edits.collect())
}
