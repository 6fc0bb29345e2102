//! Calls the edit service for a revision, and turns its result into one `WorkspaceEdit`.

use funge_core::Source;
use funge_core::syntax::text;
use funge_edit::{Document, Request, SourceChange};
use funge_ide::grid::Grid;
use funge_project::{FileEnvironment, apply_config_edits};
use tower_lsp::lsp_types::*;

use crate::config::{self, EditedConfig};
use crate::config_buffers::ConfigSnapshot;
use crate::encoding::NonAsciiChar;
use crate::grid;
use crate::revision::{CheckResult, Revision};

/// A source change in LSP types.
pub(crate) struct ClientEdit {
    pub(crate) edit: WorkspaceEdit,
    /// The contents of `funge.toml` after the edit, if it changes.
    pub(crate) config: Option<EditedConfig>,
}

/// Calls `use_document` with `revision` as an edit service document. Fails if `funge.toml` is
/// invalid, because the dialect is then unknown.
pub(crate) fn with_document<T>(
    revision: &Revision,
    checked: &CheckResult,
    use_document: impl FnOnce(&Document<'_>) -> T,
) -> Result<T, String> {
    if let Some(error) = &revision.config_error {
        return Err(error.to_string());
    }
    let (project, settings) =
        (&revision.config_buffers.create_project(), revision.settings.clone());
    let rules = settings.rules.to_rule_set(true);
    let environment = FileEnvironment { project, settings, flags: Default::default() };
    let document = Document::new(&revision.positions.source, rules, &environment);
    Ok(use_document(&document.with_results(checked.program.analysis(), &checked.findings)))
}

pub(crate) fn compute_change(
    revision: &Revision,
    checked: &CheckResult,
    request: Request<'_>,
) -> Result<SourceChange, String> {
    with_document(revision, checked, |document| funge_edit::compute_change(document, request))?
        .map_err(|error| error.describe_with_cell())
}

/// The edits of the program and of its `funge.toml`, with their versions if the client checks them.
pub(crate) fn convert_change(
    revision: &Revision,
    change: &SourceChange,
) -> Result<ClientEdit, String> {
    let (uri, version) = (revision.uri.clone(), Some(revision.version));
    let document = OptionalVersionedTextDocumentIdentifier { uri, version };
    let mut edits_by_document = vec![(document, convert_text_edits(revision, change)?)];
    let (mut config, mut created_uri) = (None, None);
    if let Some(entry) = revision.settings.get_config_entry().filter(|_| change.edits_config()) {
        let ConfigSnapshot { uri, version, text } =
            revision.config_buffers.take_snapshot(&entry.path);
        let uri = uri.or_else(|| config::get_uri(&revision.uri, &entry.path));
        let uri = uri.ok_or("the path of funge.toml has no URI")?;
        let config_edits = Vec::from_iter(change.config_edits.iter().map(|edit| (&entry, edit)));
        let old_text = text.as_deref().unwrap_or_default();
        let new_text = apply_config_edits(&entry.path, old_text, &config_edits);
        let new_text = new_text.map_err(|error| error.to_string())?;
        let edits = vec![replace_changed_lines(old_text, &new_text)];
        edits_by_document
            .push((OptionalVersionedTextDocumentIdentifier { uri: uri.clone(), version }, edits));
        created_uri =
            (text.is_none() && revision.client.supports_file_creation).then(|| uri.clone());
        config = Some(EditedConfig { uri, text: new_text });
    }
    edits_by_document.retain(|(_, edits)| !edits.is_empty());
    let edit = match revision.client.supports_document_changes {
        true => create_versioned_edit(edits_by_document, created_uri),
        false => WorkspaceEdit::new(
            edits_by_document.into_iter().map(|(it, edits)| (it.uri, edits)).collect(),
        ),
    };
    Ok(ClientEdit { edit, config })
}

/// Every edit that the server offers for a program's text is built here.
pub(crate) fn convert_text_edits(
    revision: &Revision,
    change: &SourceChange,
) -> Result<Vec<TextEdit>, String> {
    if change.file_contents.is_none() {
        return Ok(Vec::new());
    }
    revision.offered_texts.record_offer(&change.source);
    Ok(match &change.text_edits {
        Some(edits) => revision
            .positions
            .create_edits(edits.iter().map(|it| (it.range.clone(), it.replacement.as_bytes()))),
        None => grid::compute_edits(
            &create_current_grid(revision)?,
            &create_grid(revision, &change.source)?,
        ),
    })
}

/// Edits count the editor's columns, so the bytes must decode to exactly its characters.
pub(crate) fn create_current_grid(revision: &Revision) -> Result<Grid, String> {
    let grid = create_grid(revision, &revision.positions.source)?;
    let get_widths = |non_ascii: &[NonAsciiChar]| {
        Vec::from_iter(non_ascii.iter().map(|it| it.offsets[1] - it.offsets[0]))
    };
    let decoded_non_ascii = revision.encoding.encode(&grid.to_string()).1;
    (get_widths(&decoded_non_ascii) == get_widths(&revision.positions.non_ascii))
        .then_some(grid)
        .ok_or_else(|| "the file's encoding cannot represent the text; save it as UTF-8".to_owned())
}

/// `source` as the editor would show it.
pub(crate) fn create_grid(revision: &Revision, source: &Source) -> Result<Grid, String> {
    let text = revision.encoding.decode(source.bytes());
    let text =
        text.ok_or("the file's encoding cannot represent the edited text; save it as UTF-8")?;
    let byte_order_mark = if revision.positions.has_byte_order_mark() { "\u{feff}" } else { "" };
    Ok(revision
        .encoding
        .create_grid(&format!("{byte_order_mark}{text}"), source.dialect().language.is_98()))
}

fn create_versioned_edit(
    edits_by_document: Vec<(OptionalVersionedTextDocumentIdentifier, Vec<TextEdit>)>,
    created_uri: Option<Url>,
) -> WorkspaceEdit {
    let creation = created_uri.map(|uri| {
        DocumentChangeOperation::Op(ResourceOp::Create(CreateFile {
            uri,
            options: None,
            annotation_id: None,
        }))
    });
    let edits = edits_by_document.into_iter().map(|(text_document, edits)| {
        let edits = edits.into_iter().map(OneOf::Left).collect();
        DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits })
    });
    let operations = DocumentChanges::Operations(creation.into_iter().chain(edits).collect());
    WorkspaceEdit { document_changes: Some(operations), ..Default::default() }
}

/// One edit, from the first line that differs to the last.
fn replace_changed_lines(old: &str, new: &str) -> TextEdit {
    let [old_lines, new_lines] = [old, new].map(|it| Vec::from_iter(it.split_inclusive('\n')));
    let prefix_count = old_lines.iter().zip(&new_lines).take_while(|(a, b)| a == b).count();
    let (old_tail, new_tail) = (&old_lines[prefix_count..], &new_lines[prefix_count..]);
    let reversed_pairs = old_tail.iter().rev().zip(new_tail.iter().rev());
    let suffix_count = reversed_pairs.take_while(|(a, b)| a == b).count();
    let get_position = |line_count: usize| {
        let prefix = old_lines[..line_count].concat();
        let (line, last_line) =
            text::split_lines(prefix.as_bytes()).enumerate().last().unwrap_or_default();
        Position::new(line as u32, prefix[last_line].encode_utf16().count() as u32)
    };
    let range =
        Range::new(get_position(prefix_count), get_position(old_lines.len() - suffix_count));
    TextEdit::new(range, new_tail[..new_tail.len() - suffix_count].concat())
}
