//! `funge test`.

use tempfile::TempDir;

use crate::{create_directory, read_file, run_funge};

fn run_test(directory: &TempDir, arguments: &[&str]) -> (i32, String) {
    let (status, output, stderr) = run_funge(directory, &[&["test"], arguments].concat(), b"");
    (status, output + &stderr)
}

#[test]
fn shows_diff_for_each_failure() {
    let directory = create_directory(&[
        ("a.bf", b"&2*.55+,@"),
        ("a.in", b"21"),
        ("a.out", b"42 \n"),
        ("a.odd.in", b"4"),
        ("a.odd.out", b"9\n"),
        ("untested.bf", b"@"),
    ]);
    let report = "\
ok      a.bf
FAILED  a.bf (a.odd.out)
  a.bf:1:4 (3, 0): `.` printed the first wrong byte, on line 1: '8' instead of '9'; its operand 8 came from `*` at (2, 0), applied to 4 and 2
  - a.odd.out
  + actual output
  @@ -1 +1 @@
  -│9
  +│8·
  to debug: funge debug --seed 0 --input a.odd.in --step 3 a.bf

1 passed, 1 failed
";
    assert_eq!(run_test(&directory, &[]), (1, report.to_owned()));
}

#[test]
fn ignores_bom_and_crlf_unless_exact() {
    let directory = create_directory(&[
        ("a.bf", b"~.~.55+,@"),
        ("a.in", b"\xef\xbb\xbfA\r\n"),
        ("a.out", b"\xff\xfe6\x005\0 \x001\x000\0 \0\r\0\n\0"),
    ]);
    assert_eq!(run_test(&directory, &[]).0, 0);
    assert_eq!(run_test(&directory, &["--exact"]).0, 1);
}

#[test]
fn nonterminating_program_fails_and_is_not_blessed() {
    let directory =
        create_directory(&[("a.bf", b">"), ("a.out", b""), ("b.bf", b"1."), ("b.out", b"1 ")]);
    let (status, report) = run_test(&directory, &["--max-steps", "1000", "--bless"]);
    assert!(status == 1 && report.contains("stopped after 1000 steps"), "{report}");
    assert_eq!(read_file(&directory, "b.out"), b"1 ");
    let (status, report) = run_test(&directory, &["b.bf"]);
    assert!(status == 1 && report.contains("output exceeded") && report.len() < 1000, "{report}");
}

#[test]
fn max_steps_flag_overrides_config() {
    let config = b"max-steps = 2\n[[overrides]]\nfiles = [\"b.bf\"]\nmax-steps = 3\n";
    let files: [(&str, &[u8]); 5] = [
        ("a.bf", b"1.@"),
        ("a.out", b"1 "),
        ("b.bf", b"1.@"),
        ("b.out", b"1 "),
        ("funge.toml", config),
    ];
    let directory = create_directory(&files);
    let (status, report) = run_test(&directory, &[]);
    assert!(
        status == 1 && report.contains("after 2 steps") && report.contains("ok      b.bf"),
        "{report}"
    );
    assert_eq!(run_test(&directory, &["--max-steps", "3"]).0, 0);
}

#[test]
fn failed_test_lists_warnings() {
    let directory =
        create_directory(&[("a.b98", b"&:*:*.@"), ("a.in", b"100000"), ("a.out", b"1")]);
    let (status, report) = run_test(&directory, &[]);
    assert!(status == 1 && report.contains("overflows 64 bits"), "{report}");
}

#[test]
fn bless_updates_and_creates_expected_output() {
    let directory = create_directory(&[("a.bf", b"1.@"), ("a.out", b"2 "), ("b.bf", b"3.@")]);
    assert_eq!(run_test(&directory, &["b.bf"]).0, 2);
    assert_eq!(run_test(&directory, &["--bless"]).0, 0);
    assert!(!directory.path().join("b.out").exists());
    assert_eq!(run_test(&directory, &["--bless", "b.bf"]).0, 0);
    assert_eq!(
        (read_file(&directory, "a.out"), read_file(&directory, "b.out")),
        (b"1 ".into(), b"3 ".into())
    );
}

#[test]
fn fails_when_no_tests_are_found() {
    let (status, report) = run_test(&create_directory(&[("a.bf", b"@")]), &[]);
    assert!(status == 2 && report.contains("found no tests"), "{report}");
}

#[test]
fn coverage_reports_unexecuted_reachable_cells() {
    let program = b"&#v_0.@ dead\n  >1.@";
    let directory = create_directory(&[("a.bf", program), ("a.in", b"0"), ("a.out", b"0 ")]);
    let (status, report) = run_test(&directory, &["--coverage"]);
    assert!(status == 0 && report.contains("54%        6/11  a.bf"), "{report}");
    assert!(report.contains("      2 │   >1.@\n        │   ^^^^\n"), "{report}");
    let lcov = String::from_utf8(read_file(&directory, "lcov.info")).unwrap();
    assert!(lcov.starts_with("TN:\nSF:a.bf\nFN:1,main\nFNDA:1,main\n"), "{lcov}");
    assert!(lcov.contains("\nBRDA:1,0,0,1\nBRDA:1,0,1,1\nBRDA:1,0,2,0\n"), "{lcov}");
    assert!(lcov.ends_with("BRF:11\nBRH:6\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n"), "{lcov}");

    std::fs::write(directory.path().join("a.one.in"), "1").unwrap();
    assert!(run_test(&directory, &["--coverage", "--bless"]).1.contains("100%       11/11  a.bf"));
}

#[test]
fn checks_and_blesses_exit_status() {
    let directory = create_directory(&[("a.b98", b"1.7q"), ("a.out", b"1 ")]);
    let (status, report) = run_test(&directory, &[]);
    assert!(
        status == 1 && report.contains("status 7, expected 0; if intended, write 7 to a.status")
    );
    assert_eq!(
        (run_test(&directory, &["--bless"]).0, read_file(&directory, "a.status")),
        (0, b"7\n".into())
    );
    assert_eq!(run_test(&directory, &[]).0, 0);

    let write_file = |name, text| std::fs::write(directory.path().join(name), text).unwrap();
    write_file("a.status", "\u{feff}7\r\n");
    assert_eq!(run_test(&directory, &[]).0, 0);
    write_file("a.b98", "1.@");
    assert!(run_test(&directory, &[]).1.contains("status 0, expected 7 from a.status"));
    assert!(
        run_test(&directory, &["--bless"]).0 == 0 && !directory.path().join("a.status").exists()
    );
    write_file("a.status", "seven");
    assert_eq!(run_test(&directory, &[]).0, 2);
}

#[test]
fn accepts_expected_extension_for_output() {
    let directory = create_directory(&[
        ("a.b98", b"1.@"),
        ("a.b98.expected", b"1 "),
        ("b.bf", b"&.@"),
        ("b.expected", b"-1 "),
        ("b.picture.expected", b"<svg/>"),
        ("b.two.in", b"2"),
        ("b.two.expected", b"3 "),
    ]);
    assert!(run_test(&directory, &[]).1.ends_with("2 passed, 1 failed\n"));
    assert_eq!(
        (run_test(&directory, &["--bless"]).0, read_file(&directory, "b.two.expected")),
        (0, b"2 ".into())
    );
    assert!(!directory.path().join("b.two.out").exists());
}

#[test]
fn bless_creates_tests_and_lists_skipped_programs() {
    let directory = create_directory(&[
        ("a.bf", b"1.@"),
        ("a.b98", b"2.@"),
        ("asks.bf", b"&.@"),
        ("endless.bf", b">"),
        ("quiet.bf", b"@"),
    ]);
    let report = "\
blessed a.b98
blessed a.bf
skipped asks.bf: the program reads input; provide it in asks.in
skipped endless.bf: the program did not terminate: stopped after 1000 steps; raise --max-steps, or max-steps in funge.toml
skipped quiet.bf: the program has no output

0 passed, 0 failed, 2 blessed, 3 skipped
";
    assert_eq!(
        run_test(&directory, &["--bless", "--max-steps", "1000", "."]),
        (0, report.to_owned())
    );
    assert_eq!(
        run_test(&directory, &[]),
        (0, "ok      a.b98\nok      a.bf\n\n2 passed, 0 failed\n".into())
    );
}

#[cfg(unix)]
#[test]
fn against_runs_tests_on_external_interpreter() {
    let directory =
        create_directory(&[("-a b.bf", b"&00p00g.@"), ("-a b.in", b"200"), ("-a b.out", b"-56 ")]);
    let run_against_funge = |flags: &str| {
        let command = format!("'{}' run {flags}", env!("CARGO_BIN_EXE_funge"));
        run_test(&directory, &["--against", &command])
    };
    assert!(run_against_funge("").1.ends_with("2 passed, 0 failed\n"));
    let (status, report) = run_against_funge("{} --cell u8");
    assert!(status == 1 && report.contains("+│200"), "{report}");

    let run_against =
        |command| run_test(&directory, &["--against-timeout", "1", "--against", command]);
    assert!(run_against("sh -c 'exec sleep 30'").1.contains("timed out after 1 s"));
    assert!(run_against("yes").1.contains("the output exceeded"));
    assert!(run_against("sh -c 'echo oh >&2; exit 3'").1.contains("stderr: oh\n  exit status 3"));
    assert_eq!(run_against("./no-such-interpreter").0, 2);
}
