//! An analysis that is reused after an edit equals a recomputed one.

use funge_core::Language::{self, Befunge93, Befunge98};
use funge_core::analysis::{Analysis, CellClass, Options, analyze};
use funge_core::{Source, Text};

fn create_source(language: Language, text: &[u8]) -> Source {
    Source::new(Text::decode(text).unwrap(), language)
}

fn reuse_analysis(language: Language, before: &[u8], after: &[u8]) -> Option<Analysis> {
    let analysis = analyze(create_source(language, before), &Options::default());
    analysis.reuse_after_edit(&create_source(language, after), &Options::default())
}

fn collect_classes(analysis: &Analysis) -> Vec<CellClass> {
    analysis.source().rows().flat_map(|row| analysis.classify_row(row)).collect()
}

#[test]
fn reuses_analysis_after_comment_edit_only() {
    assert!(reuse_analysis(Befunge93, b"&.@ note\nab", b"&.@ nose\nabc").is_some());
    assert!(reuse_analysis(Befunge93, b"&.@ note", b"&,@ note").is_none());
    assert!(reuse_analysis(Befunge93, b"& .@ note", b"&1.@ note").is_none());
    assert!(reuse_analysis(Befunge98, b";a@b;1.@", b";a@c;1.@").is_some());
    assert!(reuse_analysis(Befunge98, b";a@b;1.@", b";;@b;1.@").is_none());
}

#[test]
#[expect(clippy::disallowed_methods, reason = "reads FUNGE_CASES")]
fn reused_analysis_equals_recomputed_analysis() {
    const CELLS: &[u8] = b"          @@><^v_|#\"0129+-:.&gp;'jkxr[?ty";
    let case_count =
        std::env::var("FUNGE_CASES").map_or(400, |case_count| case_count.parse().unwrap());
    let mut reuse_count = 0;
    for seed in 0..case_count {
        let mut rng = fastrand::Rng::with_seed(seed);
        let language = [Befunge93, Befunge98][rng.usize(..2)];
        let mut generate_cell =
            |index| if index % 8 == 7 { b'\n' } else { CELLS[rng.usize(..CELLS.len())] };
        let before: Vec<u8> = (0..40).map(&mut generate_cell).collect();
        let mut after = before.clone();
        let offset = seed as usize % before.len();
        after[offset] = generate_cell(offset);
        let Some(reused) = reuse_analysis(language, &before, &after) else { continue };
        let recomputed = analyze(create_source(language, &after), &Options::default());
        let summarize_analysis = |it: &Analysis| {
            (
                collect_classes(it),
                it.graph().len(),
                it.precision_losses().to_vec(),
                it.stop_reason(),
            )
        };
        assert_eq!(
            summarize_analysis(&reused),
            summarize_analysis(&recomputed),
            "{} to {}",
            before.escape_ascii(),
            after.escape_ascii()
        );
        reuse_count += 1;
    }
    assert!(reuse_count > case_count / 10);
}
