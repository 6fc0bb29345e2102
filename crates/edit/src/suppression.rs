//! Suppresses every finding. The suppressions are written to `funge.toml`, because a directive
//! could change a file that another program loads, or whose language was misdetected.

use std::collections::HashSet;

use funge_lint::{ConfigEdit, Rule};

use crate::{Document, EditError, SourceChange};

pub(crate) fn suppress_all(document: &Document<'_>) -> Result<SourceChange, EditError> {
    let existing_annotations = document.environment.get_annotations();
    let (mut suppressions, mut seen) =
        (existing_annotations.to_vec(), HashSet::<_>::from_iter(existing_annotations.to_vec()));
    let mut findings = document.get_findings().to_vec();
    // Suppressing a root cause reveals the findings that it subsumed.
    loop {
        let previous_count = suppressions.len();
        let reported = findings.iter().filter(|finding| {
            finding.rule != Rule::UnusedAllow && !finding.reports_inference(document.source)
        });
        let new_suppressions =
            reported.flat_map(|it| funge_lint::create_minimal_suppressions(document.source, it));
        suppressions
            .extend(new_suppressions.filter(|suppression| seen.insert(suppression.clone())));
        if suppressions.len() == previous_count {
            break;
        }
        findings = funge_lint::check_with_tests(
            document.get_analysis(),
            document.rules,
            &suppressions,
            &document.environment.load_tests(),
        );
    }
    let added = suppressions.split_off(existing_annotations.len());
    // A suppression would disable the inference, and so change the program's output.
    let language_edit = (findings.iter().any(|finding| finding.reports_inference(document.source)))
        .then(|| ConfigEdit::SetLanguage(document.source.dialect().language));
    Ok(SourceChange {
        item_count: added.len() + language_edit.iter().len(),
        config_edits: [ConfigEdit::AddAnnotations(added)]
            .into_iter()
            .chain(language_edit)
            .collect(),
        ..document.create_change(document.source.clone())?
    })
}
