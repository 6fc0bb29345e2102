//! A formatter for Befunge-93 and Funge-98 that makes only provably behaviour-preserving changes.
//!
//! [`format_source`] maps text to text. [`compute_edits`], [`blank_controls`] and [`blank_dead`]
//! return the same changes as byte ranges, for editors and fixes. If the source's dialect is
//! guessed, each change is proved in every candidate dialect. The caller must check whether another
//! program loads the file.

mod blanking;
mod compact;
mod edit;
mod encoding;
mod pins;
mod skipped;
mod whitespace;

use funge_core::analysis;
use funge_core::syntax::directives::{self, Annotation};
use funge_core::{Source, Text};
use funge_dialect::CandidateDialects;

pub use blanking::{blank_controls, blank_dead};
pub use edit::{Edit, apply_edits};
pub use encoding::{FormatError, check_decoding, check_is_text, encode_as_original, encode_file};
pub use skipped::{RetainedText, SkipReason, SkippedEdit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Blank the cells that are proved dead, including comments.
    pub strip_dead: bool,
    /// Remove blank rows and columns.
    pub compact: bool,
}

impl Options {
    /// Whether an option that reduces the file size is enabled.
    pub fn is_shrinking(self) -> bool {
        self.strip_dead || self.compact
    }
}

#[derive(Clone, Debug)]
pub struct FormatResult {
    /// The result, in the same dialect. [`encode_file`] converts its bytes to file contents.
    pub source: Source,
    /// The requested edits that were not proved safe, with positions in the result.
    pub skipped_edits: Vec<SkippedEdit>,
}

/// Formats to a fixed point. The program is analysed only if a change needs a proof.
pub fn format_source(source: &Source, options: Options) -> Result<FormatResult, FormatError> {
    format_with_annotations(source, options, &[])
}

/// Like [`format_source`], with the names and suppressions from `funge.toml` in
/// `config_annotations`.
pub fn format_with_annotations(
    source: &Source,
    options: Options,
    config_annotations: &[Annotation],
) -> Result<FormatResult, FormatError> {
    check_is_text(source.bytes())?;
    let original_length = source.bytes().len();
    let mut source = source.clone();
    loop {
        source = replace_bytes(
            &source,
            &apply_edits(source.bytes(), whitespace::compute_edits(&source)),
        )?;
        let mut skipped_edits = Vec::new();
        match run_next_pass(&source, options, config_annotations, &mut skipped_edits)? {
            Some(changed) => source = changed,
            None => {
                if options.is_shrinking() && source.bytes().len() > original_length {
                    // Only the final line ending can have been added.
                    let end = source.bytes().iter().rposition(|byte| !b"\r\n".contains(byte));
                    source = replace_bytes(&source, &source.bytes()[..end.map_or(0, |it| it + 1)])?;
                }
                // The ratio of control characters may have risen enough for the next run to fail.
                check_is_text(source.bytes())?;
                return Ok(FormatResult { source, skipped_edits });
            }
        }
    }
}

/// The default formatting as sorted, non-overlapping edits. No cell changes its value.
pub fn compute_edits(source: &Source) -> Result<Vec<Edit>, FormatError> {
    check_is_text(source.bytes())?;
    let edits: Vec<Edit> = whitespace::compute_edits(source).collect();
    check_is_text(&apply_edits(source.bytes(), &edits))?;
    Ok(edits)
}

/// The result of the first pass that changes `source`. A proof is valid for one text only, so later
/// passes need a new analysis.
fn run_next_pass(
    source: &Source,
    options: Options,
    config_annotations: &[Annotation],
    skipped_edits: &mut Vec<SkippedEdit>,
) -> Result<Option<Source>, FormatError> {
    type Pass<'a> = &'a dyn Fn(&CandidateDialects<'_>, &mut Vec<SkippedEdit>) -> Vec<u8>;
    let passes: [(bool, Pass<'_>); 3] = [
        (options.strip_dead, &blanking::strip_dead_cells),
        (options.is_shrinking() && blanking::has_controls(source), &blanking::strip_controls),
        (options.compact, &|candidates, skipped_edits| {
            compact::remove_blank_lines(candidates, config_annotations, skipped_edits)
        }),
    ];
    if passes.iter().all(|&(is_enabled, _)| !is_enabled) {
        return Ok(None);
    }
    let analysis = analysis::analyze(source.clone(), &Default::default());
    let candidates = CandidateDialects::new(&analysis)?;
    for (_, pass) in passes.into_iter().filter(|&(is_enabled, _)| is_enabled) {
        let bytes = pass(&candidates, skipped_edits);
        if bytes != source.bytes() {
            let changed = replace_bytes(source, &bytes)?;
            if get_load_metadata(&changed) == get_load_metadata(source) {
                return Ok(Some(changed));
            }
            skipped_edits.push(SkippedEdit {
                retained: RetainedText::Remainder,
                reason: SkipReason::LoadMetadata,
                position: None,
            });
        }
    }
    Ok(None)
}

/// The byte-order mark, shebang and directives, which determine loading and must not change.
fn get_load_metadata(source: &Source) -> (bool, &[u8], Vec<&[u8]>) {
    let bytes = source.bytes();
    let directives =
        directives::parse_all(bytes).into_iter().map(|directive| &bytes[directive.range]).collect();
    (encoding::starts_with_bom(bytes), &bytes[..source.code_start()], directives)
}

fn replace_bytes(source: &Source, bytes: &[u8]) -> Result<Source, FormatError> {
    if bytes == source.bytes() {
        return Ok(source.clone());
    }
    let text = Text::decode(encode_file(bytes)).map_err(|_| FormatError::TooLarge)?;
    Ok(source.with_text(text))
}
