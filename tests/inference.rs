//! End-to-end tests of dialect inference in the commands that use it.

use std::process::Output;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

const WIDE_PROGRAM: &str = "\"d\":*01p01g.@\n";

fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

/// Returns standard output and standard error.
fn run_funge(directory: &TempDir, arguments: &str, input: &str) -> [String; 2] {
    let mut command = cargo_bin_cmd!("funge");
    command.current_dir(directory).args(arguments.split_whitespace()).write_stdin(input);
    let Output { stdout, stderr, .. } = command.output().unwrap();
    [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn create_tall_98() -> String {
    format!("v{}>'A,c.@\n", "\n".repeat(27))
}

#[test]
fn run_test_and_analyze_report_inferred_dialect() {
    let directory = create_directory(&[("a.bf", &create_tall_98()), ("a.out", "A12 ")]);
    let line = "a.bf:28:2 (1, 27): inferred dialect 98: the program executes `'`, which only Funge-98 has\n";
    assert_eq!(run_funge(&directory, "run a.bf", ""), ["A12 ", &format!("note: {line}")]);
    assert_eq!(run_funge(&directory, "run --quiet a.bf", ""), ["A12 ", ""]);
    let [stdout, stderr] = run_funge(&directory, "test", "");
    assert!(stdout.contains("1 passed, 0 failed") && stderr.contains(line), "{stdout}{stderr}");
    let [stdout, _] = run_funge(&directory, "analyze a.bf", "");
    assert!(stdout.starts_with("a.bf: dialect 98") && stdout.contains(line), "{stdout}");
}

#[test]
fn flag_directive_config_or_suppression_disables_inference() {
    for (flags, directive, config) in [
        ("--dialect 93", "", ""),
        ("--cell i8", "", ""),
        ("", "\nfunge: dialect=93", ""),
        ("", "\nfunge: allow(value-truncated)", ""),
        ("", "", "dialect = \"93\""),
        ("", "", "ignore = [\"value-truncated\"]"),
    ] {
        let directory = create_directory(&[
            ("a.bf", &format!("{WIDE_PROGRAM}{directive}")),
            ("funge.toml", config),
        ]);
        let [stdout, stderr] = run_funge(&directory, &format!("run {flags} a.bf"), "");
        assert!(
            stdout == "16 " && !stderr.contains("inferred"),
            "{flags}{directive}{config}: {stderr}"
        );
    }
}

#[test]
fn inference_uses_test_inputs() {
    let directory =
        create_directory(&[("a.bf", "&01p01g.@"), ("b.bf", "&01p01g.@"), ("b.big.in", "900")]);
    assert_eq!(run_funge(&directory, "run a.bf", "1000")[0], "-24 ");
    assert_eq!(run_funge(&directory, "run b.bf", "1000")[0], "1000 ");
}

#[test]
fn late_evidence_restarts_run_without_repeating_io() {
    // Echoes a number, counts down from 10,000, stores and prints 10,000, and echoes another.
    let program = "&.\"d\":*>1-:#v_~$\"d\":*02p02g.&.@\n       ^    <";
    let directory = create_directory(&[("a.bf", program)]);
    for flags in ["", "--no-jit", "--profile"] {
        let [stdout, stderr] = run_funge(&directory, &format!("run {flags} a.bf"), "5\n6\n");
        assert_eq!(stdout, "5 10000 6 ", "{flags}");
        assert!(stderr.matches("inferred").count() == 1 && !stderr.contains("warning"), "{stderr}");
    }
}

#[test]
fn skips_restart_that_would_change_output() {
    // Funge-98 would collapse the two spaces that were printed before the `a`.
    let program = "\"  \",,~$\"d\":*>1-:#v_a.@\n             ^    <";
    let [stdout, stderr] = run_funge(&create_directory(&[("a.bf", program)]), "run a.bf", "x");
    assert!(stdout == "  0 " && stderr.contains("use --dialect 98"), "{stdout}{stderr}");
}

#[test]
fn check_reports_inference_once_with_other_findings() {
    let faulty = "\"d\":*01p01g.10%.@";
    let directory = create_directory(&[("a.bf", &create_tall_98()), ("b.bf", faulty)]);
    let [stdout, _] = run_funge(&directory, "check --format concise", "");
    let count_lines = |text| stdout.lines().filter(|line| line.contains(text)).count();
    let counts =
        ["wrong-dialect", "value-truncated", "division-by-zero", "will not run on `bef`", ".bf:"]
            .map(count_lines);
    assert_eq!(counts, [1, 1, 1, 2, 3], "{stdout}");
}

#[test]
fn prose_and_directives_below_playfield_cause_no_warning() {
    let blank_rows = "\n".repeat(27);
    for text in
        ["Prints five.", "Mail <me@example.org> for help", "# funge: allow(no-exit)", "1997"]
    {
        let directory = create_directory(&[("a.bf", &format!("5.@{blank_rows}{text}"))]);
        assert_eq!(run_funge(&directory, "run a.bf", ""), ["5 ", ""], "{text}");
    }
    let directory = create_directory(&[("a.bf", &format!("5.@{blank_rows}>1.@"))]);
    assert!(run_funge(&directory, "run a.bf", "")[1].contains("is not loaded"));
}

#[test]
fn bf98_is_funge_98_and_tf_requires_explicit_path() {
    let directory = create_directory(&[("a.bf98", "c.@"), ("b.tf", "h\n\x0c>4.@")]);
    assert_eq!(run_funge(&directory, "run a.bf98", ""), ["12 ", ""]);
    assert_eq!(run_funge(&directory, "run b.tf", ""), ["4 ", ""]);
    assert!(run_funge(&directory, "check", "").concat().contains("Checked 1 file"));
}

fn read_file(directory: &TempDir, name: &str) -> String {
    std::fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn fix_sets_one_dialect_for_uniform_directory() {
    let directory = create_directory(&[
        ("a.b93", WIDE_PROGRAM),
        ("sub/b.b93", WIDE_PROGRAM),
        ("plain.b93", "1.@\n"),
    ]);
    run_funge(&directory, "check --fix --unsafe-fixes", "");
    assert_eq!(read_file(&directory, "funge.toml"), "dialect = \"93-wide\"\n");
    assert_eq!(read_file(&directory, "a.b93"), WIDE_PROGRAM);
    assert_eq!(run_funge(&directory, "run sub/b.b93", ""), ["10000 ", ""]);
}

#[test]
fn fix_excludes_programs_with_other_dialects() {
    for (name, text, output) in
        [("other.b98", "a.@\n", "10 "), ("signed.bf", "\"d\"2*00p00g.@\n", "-56 ")]
    {
        let directory = create_directory(&[
            ("wide/a.bf", WIDE_PROGRAM),
            ("wide/b.bf", WIDE_PROGRAM),
            (name, text),
        ]);
        let [_, stderr] =
            run_funge(&directory, "check --fix --unsafe-fixes --ignore value-truncated", "");
        let expected = "[[overrides]]\nfiles = [\"/wide/\"]\ndialect = \"93-wide\"\n";
        assert_eq!(read_file(&directory, "funge.toml"), expected, "{stderr}");
        assert_eq!(run_funge(&directory, "run wide/a.bf", ""), ["10000 ", ""]);
        assert_eq!(run_funge(&directory, &format!("run {name}"), "")[0], output);
    }
}

#[test]
fn add_allows_preserves_inferred_dialect() {
    let directory = create_directory(&[("a.bf", WIDE_PROGRAM)]);
    run_funge(&directory, "check --add-allows", "");
    assert_eq!(run_funge(&directory, "run a.bf", ""), ["10000 ", ""]);
}

#[test]
fn refactoring_accepts_inferred_dialect_unless_evidence_is_removed() {
    let directory =
        create_directory(&[("a.bf", &create_tall_98()), ("b.bf", &format!("{:80}@\n", "1."))]);
    assert_eq!(run_funge(&directory, "refactor a.bf shrink", "")[1], "");
    assert_eq!(run_funge(&directory, "run -q a.bf", "")[0], "A12 ");
    let [_, stderr] = run_funge(&directory, "refactor b.bf shrink", "");
    assert!(
        stderr.contains("dialect 93 would be inferred")
            && stderr.contains("`funge: dialect=93-wide`"),
        "{stderr}"
    );
}

#[test]
fn ambiguous_dialect_error_suggests_directives() {
    let directory = create_directory(&[("cat.bf", "#@~,\n")]);
    let [_, stderr] = run_funge(&directory, "refactor cat.bf shrink", "");
    assert!(
        stderr.contains("write `funge: dialect=93` or `funge: dialect=98` in unreachable cells"),
        "{stderr}"
    );
}

#[test]
fn refactoring_preserves_possible_brainfuck_commands() {
    for (text, action, is_rejected) in [
        ("++++++++>+++.\n[->+<]>.", "insert-column 1", true),
        ("+++++.>+++.\nadds up", "shrink", true),
        ("1.v\n@ <\nwatch[1,0]", "shrink", true),
        ("1.v\n@ <\nwatch[1,0]", "insert-row 1", false),
    ] {
        let directory = create_directory(&[("a.bf", text)]);
        let [_, stderr] = run_funge(&directory, &format!("refactor a.bf {action}"), "");
        assert_eq!(stderr.contains("nothing was changed"), is_rejected, "{text}: {stderr}");
        assert_eq!(read_file(&directory, "a.bf") == text, is_rejected, "{text}: {stderr}");
    }
}
