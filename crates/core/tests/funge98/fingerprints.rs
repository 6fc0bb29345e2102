//! Tests of the fingerprints that make no host requests.

use funge_core::Language::{Befunge98, Trefunge, Unefunge};
use funge_core::syntax::dialect::WordType;
use funge_core::vm::Context;
use funge_core::vm::fingerprints::FINGERPRINTS;
use funge_core::vm::host::MemoryHost;
use funge_core::{Dialect, Language};

use crate::{assert_output, assert_output_in, create_limited_options, emit_load, load_vm};

/// Runs `instructions` of the fingerprint `name` on `stack`. Returns the final stack, as `Err` if
/// an instruction reflected.
fn run_instructions(name: &str, instructions: &str, stack: &[i64]) -> Result<Vec<i64>, Vec<i64>> {
    let mut vm = load_vm(Befunge98, "@", create_limited_options());
    vm.thread
        .bindings
        .load(FINGERPRINTS.iter().find(|fingerprint| fingerprint.name == name).unwrap());
    vm.thread.stack.mutate_values(|values| values.extend(stack));
    let continues = instructions.bytes().all(|character| {
        let semantic = vm.thread.bindings.get(character).unwrap().semantic;
        let host = &mut MemoryHost::default();
        semantic.call(&mut Context { vm: &mut vm, host, observer: &mut () }).unwrap()
    });
    let stack = vm.thread.stack.iter().collect();
    if continues { Ok(stack) } else { Err(stack) }
}

#[track_caller]
fn assert_stacks(name: &str, cases: &[(&[i64], &str, &[i64])]) {
    for &(initial, instructions, expected) in cases {
        assert_eq!(
            run_instructions(name, instructions, initial),
            Ok(expected.to_vec()),
            "{initial:?} {instructions}"
        );
    }
}

#[track_caller]
fn assert_prints(name: &str, code: &str, expected: &str) {
    assert_prints_in(Befunge98, name, code, expected);
}

#[track_caller]
fn assert_prints_in(language: Language, name: &str, code: &str, expected: &str) {
    assert_output_in(language, &format!("{}{code}", emit_load(name)), "", expected);
}

fn encode_string(text: &str) -> Vec<i64> {
    text.bytes().chain([0]).rev().map(i64::from).collect()
}

#[test]
fn registry_is_sorted_without_duplicate_bindings() {
    assert!(FINGERPRINTS.is_sorted_by(|a, b| a.name < b.name));
    for fingerprint in FINGERPRINTS {
        assert!(fingerprint.semantics.is_sorted_by(|a, b| a.opcode < b.opcode));
        assert!(fingerprint.semantics.iter().all(|semantic| semantic.opcode.is_ascii_uppercase()));
    }
}

#[test]
fn roma_null_and_fing_rebind_instructions() {
    let (roma, null, fing) = (emit_load("ROMA"), emit_load("NULL"), emit_load("FING"));
    assert_output(&format!("{roma}{null}#vM1.@\n{:21}>\"LLUN\"4)M.@", ""), "1000 ");
    assert_output(&format!("{roma}{fing}'M'AZA. 'C'DXC.D. 'V0ZA.0YA.@"), "1000 500 100 5 1000 ");
}

#[test]
fn bool_and_modu_compute_results() {
    assert_stacks(
        "BOOL",
        &[(&[12, 10], "A", &[8]), (&[12, 10], "ON", &[-15]), (&[12, 10], "X", &[6])],
    );
    assert_stacks(
        "MODU",
        &[
            (&[-1, 4], "M", &[3]),
            (&[-8, 4], "M", &[0]),
            (&[7, -4], "M", &[-1]),
            (&[-7, 4], "R", &[-3]),
            (&[-7, 4], "U", &[3]),
            (&[i64::MIN, -1], "M", &[0]),
            (&[5, 0], "U", &[0]),
        ],
    );
}

#[test]
fn frth_permutes_stack() {
    assert_stacks(
        "FRTH",
        &[
            (&[1, 2, 3], "RODP", &[2, 3, 1, 3, 0]),
            (&[1, 2, 3, 4, 3], "L", &[2, 3, 4, 1]),
            (&[1, 2, 3, 4, -2], "L", &[1, 4, 2, 3]),
            (&[1, 5], "L", &[1, 0]),
            (&[1, -2], "L", &[1, 0, 0]),
            (&[7, 8, 1], "P", &[7, 8, 7]),
        ],
    );
    assert_eq!(run_instructions("FRTH", "P", &[7, -1]), Err(vec![7]));
}

#[test]
fn imth_computes_results() {
    assert_stacks(
        "IMTH",
        &[
            (&[9, 2, 7, 2], "A", &[9, 4]),
            (&[6, 3], "A", &[2]),
            (&[3, 4, 3], "N", &[0]),
            (&[3, 4, 2], "N", &[3]),
            (&[-3, -4, 2], "X", &[-3]),
            (&[3, 4, 2], "SZ", &[-7]),
            (&[20], "F", &[2_432_902_008_176_640_000]),
            (&[-2], "ITCHEDB", &[29_999_999_999]),
            (&[1, 70], "L", &[0]),
            (&[-8, 2], "RG", &[-1]),
        ],
    );
    assert!(run_instructions("IMTH", "X", &[0]).is_err());
}

#[test]
fn fixp_is_exact_for_integer_results() {
    assert_stacks(
        "FIXP",
        &[
            (&[3, 39], "R", &[4_052_555_153_018_976_267]),
            (&[-1, i64::MAX], "R", &[-1]),
            (&[2, -1], "R", &[0]),
            (&[210], "Q", &[14]),
            (&[211], "Q", &[15]),
            (&[300_000], "I", &[5000]),
            (&[10_000], "U", &[450_000]),
            (&[1], "D", &[0]),
        ],
    );
}

#[test]
fn cpli_computes_complex_results() {
    assert_stacks("CPLI", &[(&[1, 2, 3, 4], "M", &[-5, 10]), (&[-5, 10, 3, 4], "D", &[1, 2])]);
    assert_stacks("CPLI", &[(&[1, 2, 0, 0], "D", &[0, 0]), (&[3 << 40, 4 << 40], "V", &[5 << 40])]);
    assert_prints("CPLI", "12O101-O10O@", "1+2i 1-1i 1+0i ");
}

#[test]
fn date_has_no_year_zero() {
    assert_stacks(
        "DATE",
        &[
            (&[2000, 1, 1], "J", &[2_451_545]),
            (&[1, 1, 1, -1], "A", &[-1, 12, 31]),
            (&[2024, 3, 1, 2024, 2, 1], "D", &[29]),
            (&[2024, 365], "TY", &[365]),
            (&[2_451_545], "CW", &[5]),
        ],
    );
    assert!(
        run_instructions("DATE", "T", &[2023, 365]).is_err()
            && run_instructions("DATE", "J", &[2023, 2, 29]).is_err()
    );
}

#[test]
fn fpsp_and_fpdp_compute_floats() {
    for name in ["FPSP", "FPDP"] {
        assert_prints(
            name,
            "1F3FDP 2FQI. 0\"x2e5.1 \"RP 01-FQP 1F0FDNP@",
            "0.333333 1 150.000000 nan -inf ",
        );
    }
    assert_stacks("FPSP", &[(&[-2], "F", &[-0x4000_0000])]);
    assert_stacks("FPDP", &[(&[1], "F", &[0, 0x3ff0_0000])]);
}

#[test]
fn three_dsp_transforms_vectors() {
    let [one, three, four, five] = [1f32, 3.0, 4.0, 5.0].map(|number| number.to_bits().into());
    assert_stacks(
        "3DSP",
        &[
            (&[one, 0, 0, 0, one, 0], "C", &[0, 0, one]),
            (&[0, three, four], "L", &[five]),
            (&[one, one, one, 0, 5, 0, 5, 0, three, four], "TX", &[one, four, five]),
        ],
    );
    let rotated =
        run_instructions("3DSP", "RX", &[one, 0, 0, 0, 5, 0, 5, 3, 90f32.to_bits().into()]);
    assert_eq!(rotated.unwrap()[1..], [one, 0]);
}

#[test]
fn base_converts_radix() {
    assert_prints("BASE", "5B0Bff*H9O ff*66*N 31N@", "101 0 e1 11 69 000 ");
    assert_output_in(Befunge98, &format!("{}f1+I.@", emit_load("BASE")), "zz fF!", "255 ");
    let dialect_i32 = Dialect { word: WordType::I32, ..Befunge98.into() };
    assert_output_in(dialect_i32, &format!("{}01-H2y.@", emit_load("BASE")), "", "ffffffff 4 ");
}

#[test]
fn strn_manipulates_strings() {
    let encode_pair =
        |second: &str, top: &str| [encode_string(second), encode_string(top)].concat();
    let encode_with_counts = |counts: &[i64]| [&encode_string("funge"), counts].concat();
    assert_stacks(
        "STRN",
        &[
            (&encode_pair("ge", "fun"), "A", &encode_string("funge")),
            (&encode_pair("b", "abc"), "F", &encode_string("bc")),
            (&encode_pair("x", "abc"), "F", &[0]),
            (&encode_pair("ab", "ad"), "C", &[1]),
            (&encode_with_counts(&[2]), "L", &encode_string("fu")),
            (&encode_with_counts(&[9]), "R", &encode_string("funge")),
            (&encode_with_counts(&[1, 3]), "M", &encode_string("ung")),
            (&encode_string(" -12x"), "VS", &encode_string("-12")),
            (&encode_string("ab"), "N", &[0, 98, 97, 2]),
        ],
    );
    assert!(run_instructions("STRN", "M", &encode_with_counts(&[6, 0])).is_err());
    // The bottom of the stack terminates a string, like a zero.
    assert_prints("STRN", "\"b\"0\"a\"AD \"ba\"1LD \"a\"0\"a\"C.@", "aba0 ");
    assert_prints("STRN", "0\"ih\"05P05GD 06#@G", "hi");
    assert_output_in(Befunge98, &format!("{}ID'|,ID#@I", emit_load("STRN")), "a\r\nb", "a|b");
    // The second line is already in the input buffer.
    assert_output_in(Befunge98, &format!("{}ID.ID.@", emit_load("STRN")), "a\0b\nc\0d\n", "a0 c0 ");
}

#[test]
fn sets_computes_set_operations() {
    assert_stacks(
        "SETS",
        &[
            (&[5, 1, 6], "A", &[5, 6, 2]),
            (&[5, 1, 5], "AC", &[5, 1, 1]),
            (&[5, 6, 2, 5], "RD", &[6, 1, 6, 1]),
            (&[5, 6, 2, 6], "M", &[5, 6, 2, 1]),
            (&[5, 6, 2, 6, 7, 2], "I", &[5, 6, 2, 6, 7, 2, 6, 1]),
            (&[5, 6, 2, 6, 7, 2], "UXZXZ", &[5, 6, 7, 3]),
            (&[5, 6, 2, 6, 7, 2], "S", &[5, 1]),
        ],
    );
    assert!(run_instructions("SETS", "Z", &[5, 2]).is_err());
    assert_prints("SETS", "562 0105WZ 0105GP@", "(6 5)");
}

#[test]
fn rexp_parses_basic_and_extended_syntax() {
    let match_groups = |pattern: &str, flags: i64, text: &str, match_flags: i64| {
        let stack =
            [encode_string(text), vec![match_flags], encode_string(pattern), vec![flags]].concat();
        let mut stack = run_instructions("REXP", "CE", &stack).ok()?;
        stack.pop();
        let text: String = stack.iter().rev().map(|&byte| char::from(byte as u8)).collect();
        Some(text.replace('\0', "/"))
    };
    assert_eq!(match_groups(r"\(a*\)b\{2\}(+", 0, "xaabb(+", 0).unwrap(), "aabb(+/aa/");
    assert_eq!(match_groups(r"(a|x)+([]\-]{,2})", 1, r"axa]\-", 0).unwrap(), r"axa]\/a/]\/");
    assert_eq!(match_groups("*a^$b", 0, "*a^$b", 0).unwrap(), "*a^$b/");
    assert_eq!(match_groups("[[:digit:]a-c]+", 3, "x1Bz", 0).unwrap(), "1B/");
    assert_eq!(match_groups("^[^x]*$", 8, "x\nab\nc", 0).unwrap(), "ab/");
    assert_eq!(match_groups("(a)", 5, "a", 0).unwrap(), "");
    assert_eq!([match_groups("^a", 0, "a", 1), match_groups("a$", 0, "a", 2)], [None, None]);
    for (pattern, text, expected) in [
        ("a|ab", "ab", "ab/"),
        ("x*(a|ab)(c|bcd)?", "xabcd", "xabcd/a/bcd/"),
        ("(a*)*", "b", "//"),
        ("(a*){1,2}", "aa", "aa/aa/"),
        (r"(a+)b\1", "aaabaa", "aabaa/aa/"),
        (r"(.)(.)\2\1", "xabbay", "abba/a/b/"),
        ("a)", "(a)", "a)/"),
        (r"\<[[:alpha:][.-.]]+\>", "1a b-c", "b-c/"),
    ] {
        assert_eq!(match_groups(pattern, 1, text, 0).unwrap(), expected, "{pattern}");
    }
    assert_eq!(match_groups(r"\(a\)\1", 2, "aA", 0).unwrap(), "aA/a/");
    // Without memoisation, both matches take exponential time.
    assert_eq!(match_groups("(a*)*b", 1, &"a".repeat(5000), 0), None);
    assert_eq!(match_groups(r"(a*)*\1b", 1, &"a".repeat(30), 0), None);
}

#[test]
fn rexp_reports_error_codes() {
    for (pattern, error) in [
        ("a{2,1}", 1),
        ("*a", 3),
        ("a{1", 4),
        ("[a", 5),
        ("[[.ab.]]", 6),
        ("[[:foo:]]", 7),
        ("a\\", 9),
        ("(a", 10),
        ("[z-a]", 11),
        ("(a{999}){999}", 13),
        (r"(a)\2", 14),
    ] {
        assert_eq!(
            run_instructions("REXP", "C", &[encode_string(pattern), vec![1]].concat()),
            Err(vec![error])
        );
    }
}

#[test]
fn toys_modifies_stack_and_space() {
    assert_stacks(
        "TOYS",
        &[(&[7, 3], "AE", &[21]), (&[5, 2], "BP", &[21]), (&[-8, -1], "HNID", &[4])],
    );
    assert_prints("TOYS", "01 31 11C 31g, 02 31 12K 32g,@\nabc\nabc", "ac");
    assert_prints("TOYS", "01 21 11V 01g,11g,21g,@\nab", " ab");
    assert_prints("TOYS", "0001-000#@C701-000#@S1.701-100#@S2.@", "1 ");
    assert_prints("TOYS", "4321 22 05F 15g. 22 05G....@", "2 1 2 3 4 ");
    assert_prints_in(Trefunge, "TOYS", "7 222 555S 666g.@", "7 ");
    assert_prints_in(Trefunge, "TOYS", "Z\x0c           8.@", "8 ");
    assert_prints_in(Unefunge, "TOYS", "#@Y", "");
}

#[test]
fn toys_shifts_row_and_blanks_vacated_cell() {
    assert_prints("TOYS", "1O 00g.10g.@", "32 34 ");
}

#[test]
fn orth_executes_instructions() {
    assert_prints("ORTH", "65A.65O.65E. 'x52P25g, 52G, 0Z@0\"ko\"S@", "4 7 3 xxok");
    assert_prints("ORTH", "1Y@\n            2V 3 . @", "3 ");
}

#[test]
fn subr_enters_at_target_and_returns_after_call() {
    assert_prints("SUBR", "73 01 1C..@\n2*1R", "6 7 ");
    assert_prints("SUBR", "01J\n4.@", "4 ");
    assert_prints("SUBR", "0{O01J\n            5.@", "5 ");
}

#[test]
fn refc_indv_and_jstr_resolve_addresses() {
    assert_prints("REFC", "12R34R$D..@", "2 1 ");
    assert_prints_in(Trefunge, "REFC", "123RD...@", "3 2 1 ");
    assert_prints("INDV", "705p615p 905P67g. 1205W05V..05G.@", "9 2 1 2 ");
    assert_prints("JSTR", "'b'a 01 05 2P 06g, 01 05 2G,,.@", "bba0 ");
}

#[test]
fn mode_toggles_stack_and_ip_modes() {
    assert_prints("MODE", "123Q.Q.I4I..@", "1 3 2 4 ");
    assert_prints("MODE", "H> 1 . @", "1 ");
    assert_prints("MODE", "S0{S01-0g,@", "}");
}

#[test]
fn new_thread_has_no_timer_mark() {
    let indent = " ".repeat(emit_load("HRTI").len() + 2);
    assert_prints("HRTI", &format!("M#vt@\n{indent}>#vT\"t\",@\n{indent}  >\"r\",@"), "r");
}
