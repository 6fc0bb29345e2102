use funge_core::Language::{self, Befunge93, Befunge93Wide, Befunge98};
use funge_core::analysis;
use funge_lint::Selector;

use crate::{collect_findings, summarize_findings};

#[track_caller]
fn assert_findings(language: Language, text: impl AsRef<[u8]>, expected: &[&str]) {
    assert_eq!(
        summarize_findings(language, &text,),
        expected,
        "in\n{}",
        String::from_utf8_lossy(text.as_ref())
    );
}

fn append_at_column_80(code: &str, suffix: &str) -> String {
    format!("{code:80}{suffix}")
}

#[test]
fn ignores_input_dependent_faults() {
    for text in ["&&/.@", "&&%.@", "&&g.@", "&00p00g.@", "&:*00p00g.@", "~60p   @"] {
        assert_findings(Befunge93, text, &[]);
    }
}

#[test]
fn reports_faults_after_input() {
    assert_findings(Befunge93, "&$\"d\":*01p01g.@", &["value-truncated 9,0"]);
    assert_findings(Befunge93, "&#@_Q@", &["unknown-instruction 4,0"]);
    assert_findings(Befunge93, "&#v_@\n  >v\n  ^<", &["silent-infinite-loop 2,1"]);
    assert_findings(Befunge98, "&#@_M@", &["unloaded-instruction 4,0"]);
}

#[test]
fn accepts_empty_file_and_reports_blank_first_row() {
    for language in [Befunge93, Befunge98] {
        assert_findings(language, "", &[]);
        assert_findings(language, " \n\n", &[]);
        assert_findings(language, "\n\"ih\",,@", &["silent-infinite-loop 0,1"]);
    }
}

#[test]
fn reports_brainfuck_once() {
    let commented = "Prints a letter (version 2), slowly.\n++++++++ [ > ++++++++ < - ]\n\
                     >+.  print it\n[-]  clear the cell again\n";
    assert_findings(Befunge93, commented, &["wrong-dialect 9,1"]);
    assert_findings(
        Befunge93,
        "[ A long greeting. ]\n++++++ [ set up\n>++ <- count down\n] >.",
        &["wrong-dialect 0,0"],
    );
    assert_findings(Befunge93, ",[.,]", &["wrong-dialect 1,0"]);
    assert_findings(Befunge93, "+".repeat(100) + ".", &["wrong-dialect 0,0"]);
    assert_findings(Befunge93, "01g,@\n++++[>++++<-]>.", &[]);
}

#[test]
fn reports_funge_98_once() {
    assert_findings(Befunge93, "a.@", &["wrong-dialect 0,0"]);
    assert_findings(Befunge93, ";prints one; 1.@", &["wrong-dialect 0,0"]);
    assert_findings(Befunge93, "\"AMOR\"4(MM+.@", &["wrong-dialect 7,0"]);
    assert_findings(Befunge93, append_at_column_80("'a,", "@"), &["wrong-dialect 0,0"]);
}

#[test]
fn executed_typo_or_comment_is_not_funge_98() {
    assert_findings(Befunge93, "1 x.@", &["unknown-instruction 2,0"]);
    assert_findings(Befunge93, "1. done here @", &["unknown-instruction 3,0"]);
    assert_findings(Befunge93, "12+ adds", &["unknown-instruction 4,0"]);
    assert_findings(Befunge93, "99*: greeting @", &["unknown-instruction 6,0"]);
    assert_findings(Befunge93, "c00g.@", &[]);
    assert_findings(Befunge93, "1V\n >:+.@", &["unknown-instruction 1,0"]);
}

#[test]
fn many_unexplained_unknown_instructions_are_not_funge_98() {
    assert_findings(Befunge93, "] ( ) = A B C 1.@\n2\n.\n@", &["unknown-instruction 0,0"]);
    assert_findings(Befunge93, "] 1.@\n2\n.\n@", &["wrong-dialect 0,0"]);
}

#[test]
fn text_outside_playfield_is_error_only_if_used() {
    assert_findings(
        Befunge93,
        append_at_column_80("\"a", "b\",,@"),
        &["code-outside-playfield 80,0"],
    );
    assert_findings(
        Befunge93,
        append_at_column_80("99*0g.@", " 7"),
        &["code-outside-playfield 81,0"],
    );
    assert_findings(
        Befunge93,
        append_at_column_80("<@.1", "prints one."),
        &["exceeds-playfield 80,0"],
    );
    let text_below_playfield = format!("^\n>1.@{}a note\non two rows", "\n".repeat(24));
    assert_findings(Befunge93, text_below_playfield, &["exceeds-playfield 0,25"]);
    assert_findings(Befunge93, append_at_column_80("1.@", "# funge: allow(no-exit)"), &[]);
    assert_findings(Befunge93Wide, append_at_column_80("1.", "@"), &[]);
}

#[test]
fn reports_truncation_only_if_observable() {
    assert_findings(Befunge93, "\"d\"2*00p00g.@", &["value-truncated 7,0"]);
    assert_findings(Befunge93, "\"d\"2*00p00g,@", &[]);
    assert_findings(Befunge93, "\"d\":*00p@", &[]);
}

#[test]
fn drops_only_consequences_of_truncation() {
    assert_findings(Befunge93, "88*4*00p100g/.@", &["value-truncated 7,0"]);
    assert_findings(
        Befunge93,
        "88*4*00p00g.10%.@",
        &["value-truncated 7,0", "division-by-zero 14,0"],
    );
}

#[test]
fn accepts_occasional_zero_divisor_if_result_is_defined() {
    let countdown = "2>:6\\%.:!#@_1-v\n ^            <";
    assert_findings(Befunge93, countdown, &["division-by-zero 5,0"]);
    assert_findings(Befunge98, countdown, &[]);
}

#[test]
fn reports_dead_text_only_if_classified_as_code() {
    for text in [
        "1.@\n+-------+\n| v1.0  |\n+-------+",
        "1.@\nUse >:#,_@ to print a string.",
        "1.@\n0123456789\n>>>>>>>>>v",
        "1.@  x = 3*y + 1 -> top",
        "1.@  <- 3*4+1",
        "1.@  v1.0.2",
        "0#v_@\n  >1+:*.@",
        "1.@\n\nA first draft\n\n>:#,_25*,@",
    ] {
        assert_findings(Befunge93, text, &[]);
    }
    assert_findings(Befunge93, "1.@ \"dead\",,,,@\n>1+:*.@", &["unreachable-code 4,0"]);
    assert_findings(Befunge93, "1.@\nprint it\n>:#,_25*,@", &["unreachable-code 0,2"]);
}

#[test]
fn reports_wide_characters_only_if_path_is_misaligned() {
    assert_findings(Befunge93, "\"é\"\\,,@\tcafé", &[]);
    assert_findings(Befunge93, "v\tcafé\n>1.@\t“quoted”", &[]);
    assert_findings(Befunge93, "\"é\"v\n @$$<", &["misleading-character 1,0"]);
    assert_findings(Befunge93, "    v\né   @", &["misleading-character 0,1"]);
    assert_findings(Befunge93, b"\"\xe9\"v\n @,<", &[]);
}

#[test]
fn reports_confusable_characters_once_by_name() {
    for (language, text, cause) in [
        (Befunge93, "“olleh”,,,,,@".as_bytes(), "curly quote"),
        (Befunge93, b"\x93olleh\x94,,,,,@", "curly quote"),
        (Befunge98, "1\u{a0}2\u{a0}+.@".as_bytes(), "no-break space"),
        (Befunge93, ">  v\n\u{a0}\u{a0}\u{a0}>1.@".as_bytes(), "no-break space"),
        (Befunge93, "32–.@".as_bytes(), "dash"),
    ] {
        let diagnostics = collect_findings(language, text, Selector::All.to_rule_set());
        assert!(
            matches!(&diagnostics[..], [finding] if finding.message.contains(cause)),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn drops_findings_after_failed_instruction() {
    assert_findings(Befunge98, "\"ZZZZ\"4(ABC.@", &["unknown-fingerprint 7,0"]);
    assert_findings(Befunge98, "&.@ Prints a Number", &[]);
}

#[test]
fn reports_unclosed_comment_only_on_horizontal_path() {
    assert_findings(Befunge98, ";a; 1. ;then stop @", &["unclosed-jump-over 7,0"]);
    assert_findings(Befunge98, "v\n; a comment that the path crosses ;\n@", &[]);
}

#[test]
fn accepts_busy_waiting_thread() {
    assert_findings(Befunge98, "#vt1.0q\n ><", &[]);
}

#[test]
fn directive_suppresses_rules_file_wide() {
    assert_findings(
        Befunge93,
        "1 Q0/.@\nfunge: allow(unknown-instruction)",
        &["division-by-zero 4,0"],
    );
    assert_findings(
        Befunge93,
        "1 Q.@\nfunge: allow(unknown)",
        &["unknown-instruction 2,0", "invalid-note 13,1"],
    );
    assert_eq!(
        collect_findings(Befunge93, "1. \nfunge: allow(no-exit)", Selector::All.to_rule_set()),
        []
    );
}

#[test]
fn idioms_produce_no_hints() {
    for text in ["0\"olleh\">:#,_@", "&00p00g.@", "1>:.1+v\n ^    <\nfunge: allow(no-exit)"] {
        assert_eq!(collect_findings(Befunge93, text, Selector::Hints.to_rule_set()), [], "{text}");
    }
}

#[test]
fn reports_missing_quote_as_cause() {
    for language in [Befunge93, Befunge98] {
        let diagnostics =
            collect_findings(language, "\"Hello,,,,,@", Selector::Default.to_rule_set());
        assert!(
            matches!(&diagnostics[..], [finding] if finding.help.contains("closing quote")),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn reports_encoding_as_cause() {
    let get_first_finding =
        |text: &[u8]| collect_findings(Befunge93, text, Selector::Default.to_rule_set()).remove(0);
    let multibyte_finding = get_first_finding(format!("1.@ {}", "日本語".repeat(10)).as_bytes());
    assert!(multibyte_finding.notes[0].contains("each byte is a cell"));
    assert!(get_first_finding(append_at_column_80("1.@", "note").as_bytes()).notes.is_empty());
    assert!(format!("{:?}", get_first_finding(b"1\0.\0@\0").help).contains("UTF-16"));
}

#[test]
fn reports_html_as_wrong_dialect() {
    for language in [Befunge93, Befunge98] {
        assert_findings(
            language,
            "\n<!DOCTYPE html>\n<html><pre>1.@</pre></html>\n",
            &["wrong-dialect 0,1"],
        );
    }
    assert_findings(Befunge93, "<html @.1", &[]);
}

#[test]
fn counts_unanalyzed_code() {
    let find_unchecked =
        |text: &str| funge_lint::find_unchecked_code(&crate::analyze(Befunge98, text));
    let unknown_delta = find_unchecked("&&x\n\n\n       12+.@").unwrap();
    assert_eq!(
        (unknown_delta.cell_count, unknown_delta.compute_percent(), unknown_delta.position.x),
        (5, 63, 2)
    );
    assert_eq!(find_unchecked("&&x\n\n\n       comment"), None);
    assert_eq!(find_unchecked("&&x\n\n\n       ######"), None);
    assert_eq!(find_unchecked("&&g.@ 1+2"), None);
    for comment in [";n -> n*2;", "set x = 2 * (y + 1) if it is not 0", "= [1] then add 2 to n"] {
        let unchecked = find_unchecked(&format!("&&x\n\n\n       12+.@  {comment}")).unwrap();
        assert_eq!(unchecked.cell_count, 5, "{comment}");
    }
}

#[test]
fn cancelled_check_returns_no_findings() {
    let cancel = std::sync::Arc::<std::sync::atomic::AtomicBool>::default();
    let options = analysis::Options { cancel: Some(cancel.clone()), ..Default::default() };
    let analysis = analysis::analyze(crate::analyze(Befunge93, "a.@").source().clone(), &options);
    cancel.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(funge_lint::check(&analysis, Selector::All.to_rule_set()), []);
}

#[test]
fn accepts_portability_code_in_terminating_funge_98() {
    let self_test = "v >0\"on\">:#,_@\n>#^\"CFER\"4(nv\nv           <\n>#v0D\"dab\">:#,_@\n  >7.v\n\
                     v    <\n>#v9D\"gnorw\">:#,_@\n  >8.@";
    assert_eq!(summarize_findings(Befunge98, self_test), [""; 0]);
    // On interpreters where `#` wraps at the text's bounds, it skips the `^` and reaches `@`.
    assert_eq!(summarize_findings(Befunge98, ">1.v\n^@ >#"), [""; 0]);
    assert_eq!(summarize_findings(Befunge98, "\"SYOT\"4(0131f3+0C   z\nzz@"), [""; 0]);
}

#[test]
fn truncation_suppresses_fault_localization() {
    let text = "\"d\":*01p01g\"d\"`#v_@\n     @.*:+1g10\"ko\"<";
    assert_findings(Befunge93, text, &["value-truncated 7,0"]);
}

#[test]
fn accepts_loop_that_terminates_by_overflow() {
    assert_eq!(summarize_findings(Befunge93, ">1+:.:0`#v_@\n^        <"), [""; 0]);
    assert_eq!(summarize_findings(Befunge93, ">1:.0`#v_@\n^      <").len(), 1);
}

#[test]
fn accepts_path_across_string_or_initial_value() {
    assert_eq!(summarize_findings(Befunge93, "  v\n>\"hi\",,@\n^ <"), [""; 0]);
    assert_eq!(summarize_findings(Befunge93, "X00g,@"), [""; 0]);
    assert_eq!(summarize_findings(Befunge93, "X700p00g.@"), ["unknown-instruction 0,0"]);
}

#[test]
fn over_approximated_paths_produce_no_repair() {
    // The variable is on the loop's return path, where it may execute as any instruction.
    let program = ">&:#v_@\n    >:22p.v\n^         <";
    assert!(
        summarize_findings(Befunge93, program).iter().all(|it| !it.starts_with("misaligned-row"))
    );
    assert_findings(Befunge93, ">&:#v_@\n    >:32pv\n^      . <", &[]);
}

#[test]
fn array_of_plus_signs_is_not_brainfuck() {
    let program = format!("v\n{}>11g.@\n\n[1,1] cells", " ++++++++++\n".repeat(30));
    assert_eq!(summarize_findings(Befunge93, &program), ["code-outside-playfield 0,31"]);
}

#[test]
fn code_in_trailing_comment_produces_no_repair() {
    let program = "1    .@\n\n\nThe first draft\n   >:1+v\n   ^ .*<";
    assert_eq!(summarize_findings(Befunge93, program), [""; 0]);
    assert_findings(Befunge93, "1    .@\n\n\nThe first draft\n   >12+.@", &[]);
}
