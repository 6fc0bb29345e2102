//! Converts the query results of `funge-ide` to LSP responses.

use funge_core::Region;
use funge_ide::{Colour, CompletionKind, Program, ReferenceRole, Symbol};
use tower_lsp::lsp_types::*;

use crate::positions::PositionMap;
use crate::revision::Revision;

pub(crate) fn build_hover(
    revision: &Revision,
    program: Option<&Program>,
    position: Position,
) -> Option<Hover> {
    let positions = &revision.positions;
    let cell = positions.to_cell(position)?;
    let value = match program {
        Some(program) => program.describe_cell(cell),
        None => funge_ide::describe_unanalysed(&positions.source, cell),
    }?;
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: positions.region_to_range(Region::from_cell(cell)),
    })
}

/// The execution path through the cell at `position`, or else its readers and writers.
pub(crate) fn list_highlights(
    revision: &Revision,
    program: &Program,
    position: Position,
) -> Option<Vec<DocumentHighlight>> {
    let positions = &revision.positions;
    let cell = positions.to_cell(position)?;
    let path = program.find_path_through(cell);
    let create_highlight = |range, kind| DocumentHighlight { range, kind: Some(kind) };
    if !path.steps.is_empty() {
        let cells =
            path.blanks.iter().map(|blank| blank.position).chain(path.steps.iter().copied());
        let ranges = positions.cells_to_ranges(cells).into_iter();
        return Some(
            ranges.map(|range| create_highlight(range, DocumentHighlightKind::TEXT)).collect(),
        );
    }
    let accessors = program.find_references(cell).into_iter().filter_map(|reference| {
        let kind = match reference.role {
            ReferenceRole::Reader => DocumentHighlightKind::READ,
            ReferenceRole::Writer => DocumentHighlightKind::WRITE,
            ReferenceRole::Definition | ReferenceRole::Predecessor => DocumentHighlightKind::TEXT,
        };
        Some(create_highlight(
            positions.region_to_range(Region::from_cell(reference.position))?,
            kind,
        ))
    });
    Some(accessors.collect())
}

/// The ranges that no known path reaches, but that are not proved dead.
pub(crate) fn list_unproved_ranges(revision: &Revision, program: &Program) -> Vec<Range> {
    let spans =
        funge_ide::compute_colours(program.analysis(), 0..crate::tokens::MAX_TOKENIZED_BYTES);
    let span_groups = spans.chunk_by(|a, b| a.colour == b.colour);
    let unproved = span_groups.filter(|spans| spans[0].colour == Colour::Unproved);
    let offsets = unproved.map(|spans| spans[0].offsets.start..spans[spans.len() - 1].offsets.end);
    offsets.map(|offsets| revision.positions.to_range(offsets)).collect()
}

pub(crate) fn find_definitions(
    revision: &Revision,
    program: &Program,
    position: Position,
) -> Option<GotoDefinitionResponse> {
    let targets = program.find_definitions(revision.positions.to_cell(position)?);
    Some(to_locations(revision, targets.into_iter()).into())
}

pub(crate) fn find_references(
    revision: &Revision,
    program: &Program,
    position: Position,
    context: ReferenceContext,
) -> Option<Vec<Location>> {
    let references = program.find_references(revision.positions.to_cell(position)?).into_iter();
    let requested =
        references.filter(|it| context.include_declaration || it.role != ReferenceRole::Definition);
    Some(to_locations(revision, requested.map(|reference| Region::from_cell(reference.position))))
}

pub(crate) fn list_symbols(revision: &Revision, program: &Program) -> DocumentSymbolResponse {
    let symbols =
        program.list_symbols().into_iter().map(|it| convert_symbol(&revision.positions, it));
    DocumentSymbolResponse::Nested(symbols.collect())
}

fn convert_symbol(positions: &PositionMap, symbol: Symbol) -> DocumentSymbol {
    // A variable outside the text is still listed, with an empty range at the end of the text.
    let end = positions.source.bytes().len();
    let to_range =
        |region| positions.region_to_range(region).unwrap_or_else(|| positions.to_range(end..end));
    let selection_range = to_range(Region::from_cell(symbol.position));
    let children =
        Vec::from_iter(symbol.children.into_iter().map(|it| convert_symbol(positions, it)));
    let ranges =
        children.iter().map(|child| child.range).chain(positions.region_to_range(symbol.region));
    let hull = |a: Range, b: Range| Range::new(a.start.min(b.start), a.end.max(b.end));
    #[expect(deprecated, reason = "the struct has no `Default`, so `deprecated` must be set")]
    DocumentSymbol {
        name: symbol.name,
        detail: Some(symbol.detail),
        kind: match symbol.kind {
            funge_ide::SymbolKind::Group => SymbolKind::NAMESPACE,
            funge_ide::SymbolKind::Subroutine => SymbolKind::FUNCTION,
            funge_ide::SymbolKind::Loop => SymbolKind::EVENT,
            funge_ide::SymbolKind::Variable => SymbolKind::VARIABLE,
            funge_ide::SymbolKind::Array => SymbolKind::ARRAY,
            funge_ide::SymbolKind::String => SymbolKind::STRING,
        },
        range: ranges.fold(selection_range, hull),
        selection_range,
        tags: None,
        deprecated: None,
        children: Some(children),
    }
}

/// Hints are positioned only at line ends, where they shift no cell.
pub(crate) fn list_hints(revision: &Revision, program: &Program, range: Range) -> Vec<InlayHint> {
    let positions = &revision.positions;
    let lines = range.start.line as usize..=range.end.line as usize;
    let hints = program.get_hints().iter().filter(|hint| lines.contains(&hint.line));
    let inlay_hints = hints.filter_map(|hint| {
        Some(InlayHint {
            position: positions.to_range(positions.source.get_line_span(hint.line)?).end,
            // `padding_left` alone is too narrow to separate a hint from a comment.
            label: format!(" {}", hint.text).into(),
            padding_left: Some(true),
            padding_right: None,
            kind: None,
            text_edits: None,
            tooltip: None,
            data: None,
        })
    });
    inlay_hints.collect()
}

pub(crate) fn list_completions(
    revision: &Revision,
    program: Option<&Program>,
    position: Position,
) -> CompletionResponse {
    let positions = &revision.positions;
    let completions =
        funge_ide::list_completions(&positions.source, program, positions.to_offset(position));
    let items = completions.into_iter().enumerate().map(|(rank, completion)| CompletionItem {
        label: completion.label,
        kind: Some(match completion.kind {
            CompletionKind::Number => CompletionItemKind::VALUE,
            CompletionKind::Name => CompletionItemKind::VARIABLE,
            CompletionKind::Instruction => CompletionItemKind::OPERATOR,
            CompletionKind::Fingerprint => CompletionItemKind::MODULE,
        }),
        label_details: Some(CompletionItemLabelDetails {
            detail: None,
            description: Some(completion.detail.clone()),
        }),
        detail: Some(completion.detail),
        documentation: Some(Documentation::String(completion.description)),
        sort_text: Some(format!("{rank:04}")),
        filter_text: Some(completion.filter_text),
        text_edit: Some(
            positions.create_edit(completion.offsets, completion.replacement.as_bytes()).into(),
        ),
        ..Default::default()
    });
    // The code for a number changes with each digit.
    CompletionResponse::List(CompletionList { is_incomplete: true, items: items.collect() })
}

fn to_locations(revision: &Revision, regions: impl Iterator<Item = Region>) -> Vec<Location> {
    let ranges = regions.filter_map(|region| revision.positions.region_to_range(region));
    ranges.map(|range| Location::new(revision.uri.clone(), range)).collect()
}
