//! Rewrites the annotations in a program's directives without moving any other text.

use std::ops::Range;

use super::{Annotation, Directive, SettingKind, parse_all};

/// The result of [`rewrite`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RewriteResult {
    /// Sorted, disjoint spans and their replacements. A directive may extend over the blanks after
    /// it, so the caller must prove that no path executes those.
    pub edits: Vec<(Range<usize>, String)>,
    /// Annotations that no longer fit in their directive. The caller must store them elsewhere.
    pub overflowed: Vec<Annotation>,
}

/// Replaces each annotation with the result of `transform`, or removes it on `None`. To track moved
/// cells, pass `|annotation| annotation.relocate(destination)`.
pub fn rewrite(
    bytes: &[u8],
    transform: impl Fn(&Annotation) -> Option<Annotation>,
) -> RewriteResult {
    let mut result = RewriteResult::default();
    for directive in parse_all(bytes) {
        let mut text = rewrite_directive(bytes, &directive, &transform);
        if text.as_bytes() == &bytes[directive.range.clone()] {
            continue;
        }
        let suffix = &bytes[directive.range.end..];
        let blank_count = suffix.iter().take_while(|&&byte| byte == b' ').count();
        let ends_line = matches!(suffix.get(blank_count), None | Some(b'\n' | b'\r'));
        if !ends_line && text.len() > directive.range.len() + blank_count {
            let is_longer = |old: &Annotation, new: &Annotation| {
                new.format_value().len() > old.format_value().len()
            };
            let longer_annotations = directive
                .annotations()
                .filter_map(|old| transform(old).filter(|it| is_longer(old, it)));
            result.overflowed.extend(longer_annotations);
            text = rewrite_directive(bytes, &directive, |old| {
                transform(old).filter(|new| !is_longer(old, new))
            });
        }
        let mut range = directive.range;
        if !ends_line {
            range.end = range.end.max(range.start + text.len());
            text = format!("{text:0$}", range.len());
        } else if text.is_empty() {
            range.start =
                bytes[..range.start].iter().rposition(|&it| it != b' ').map_or(0, |it| it + 1);
        }
        result.edits.push((range, text));
    }
    result
}

/// The text of `directive` after applying `transform`; empty if no setting remains.
fn rewrite_directive(
    bytes: &[u8],
    directive: &Directive,
    transform: impl Fn(&Annotation) -> Option<Annotation>,
) -> String {
    let get_original_text = |range: Range<usize>| String::from_utf8_lossy(&bytes[range]);
    let (mut text, mut copied_end, mut remaining_count) =
        (String::new(), directive.range.start, directive.settings.len());
    for setting in &directive.settings {
        let SettingKind::Annotation(old) = &setting.kind else { continue };
        let new = transform(old);
        if new.as_ref() == Some(old) {
            continue;
        }
        text += &get_original_text(copied_end..setting.range.start);
        copied_end = setting.range.end;
        match new {
            Some(new) => text += &new.to_string(),
            None => {
                let rest = &bytes[copied_end..directive.range.end];
                copied_end += rest.iter().take_while(|byte| b" ,".contains(byte)).count();
                remaining_count -= 1;
            }
        }
    }
    text += &get_original_text(copied_end..directive.range.end);
    if remaining_count == 0 { String::new() } else { text.trim_end_matches([' ', ',']).to_owned() }
}
