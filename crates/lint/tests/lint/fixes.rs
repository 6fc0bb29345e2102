use funge_core::Language::{self, Befunge93, Befunge93Wide, Befunge98};
use funge_lint::Selector;
use funge_lint::{Applicability, Change, ConfigEdit, Fix};

use crate::{analyze, create_dialect_choice, summarize_findings};

/// The fixes of the first finding.
fn compute_first_fixes(language: Language, text: &str) -> Vec<Fix> {
    let analysis = analyze(language, text);
    let rules = [Selector::Default, Selector::Hints].into_iter().collect();
    funge_lint::compute_fixes(
        &analysis,
        &funge_lint::check(&analysis, rules)[0],
        create_dialect_choice(language),
    )
}

#[track_caller]
fn assert_fix(
    language: Language,
    text: &str,
    title: &str,
    applicability: Applicability,
    expected: &str,
) {
    let fixes = compute_first_fixes(language, text);
    let fix = fixes.iter().find(|fix| fix.title.starts_with(title));
    let fix = fix.unwrap_or_else(|| panic!("{fixes:?}"));
    let actual = match &fix.change {
        Change::Text(edits) => {
            String::from_utf8(funge_lint::apply_edits(text.as_bytes(), edits)).unwrap()
        }
        Change::Config(ConfigEdit::AddAnnotations(added)) => format!("funge.toml: {}", added[0]),
        Change::Config(edit) => format!("funge.toml: {edit:?}"),
    };
    assert_eq!((actual.as_str(), fix.applicability), (expected, applicability));
}

#[test]
fn appends_directive_with_matching_line_ending() {
    let fixed = "a.@\r\nfunge: dialect=98\r\n";
    assert_fix(Befunge93, "a.@\r\n", "Set the dialect", Applicability::Unsafe, fixed);
    assert_eq!(summarize_findings(Befunge93, fixed), [""; 0]);
    let suppressed = "Q@\nfunge: allow(unknown-instruction)\n";
    assert_fix(
        Befunge93,
        "Q@",
        "Allow `unknown-instruction` in",
        Applicability::Manual,
        suppressed,
    );
    let suppressed = "Q@\nfunge: allow-at(0,0 unknown-instruction)\n";
    assert_fix(Befunge93, "Q@", "Allow", Applicability::Manual, suppressed);
}

#[test]
fn updates_existing_directive() {
    let (text, fixed) = ("a.@ funge: dialect=93", "a.@ funge: dialect=98");
    assert_fix(Befunge93, text, "Set the dialect", Applicability::Unsafe, fixed);
}

#[test]
fn directive_avoids_wrapping_path() {
    let fixed = "^  funge: dialect=98\n>a.@";
    assert_fix(Befunge93, "^\n>a.@", "Set the dialect", Applicability::Unsafe, fixed);
}

#[test]
fn falls_back_to_configuration_without_safe_location() {
    let section = "funge.toml: allow-at(0,0 unknown-instruction)";
    assert_fix(Befunge93, "Q&&g.@", "Allow", Applicability::Manual, section);
    let (title, section) =
        ("Allow `unknown-instruction` in", "funge.toml: IgnoreRule(UnknownInstruction)");
    assert_fix(Befunge98, "#v\u{1}\n y\n @", title, Applicability::Manual, section);
    // Another row would increase the playfield's height.
    let full_playfield = format!("Q@{0:78}\n", "") + &format!("{:80}\n", "").repeat(24);
    let fixes = compute_first_fixes(Befunge93Wide, &full_playfield);
    assert!(fixes.iter().all(|fix| matches!(fix.change, Change::Config(_))), "{fixes:?}");
}

#[test]
fn replacing_equivalent_tab_is_safe_fix() {
    assert_fix(Befunge93, "1\t.@", "Replace each tab", Applicability::Safe, "1 .@");
    assert_fix(Befunge93, "\tv\n >1.@", "Replace each tab", Applicability::Safe, " v\n >1.@");
    assert!(
        compute_first_fixes(Befunge93, "\t00g.@")
            .iter()
            .all(|it| it.applicability != Applicability::Safe)
    );
}

#[test]
fn behaviour_changing_fixes_are_unsafe() {
    assert_fix(
        Befunge93,
        "\tv\n        @",
        "Expand",
        Applicability::Unsafe,
        "        v\n        @",
    );
    assert_fix(
        Befunge93,
        "“a”\u{a0}\"’\",,@",
        "Replace the",
        Applicability::Unsafe,
        "\"a\" \"’\",,@",
    );
}

#[test]
fn blanking_comment_is_destructive_fix() {
    assert_fix(
        Befunge93,
        "1.@ one two\nthree",
        "Blank",
        Applicability::Destructive,
        "1.@        \nthree",
    );
}
