//! The warnings of `funge run` that depend on values, and the settings that they name.

use std::process::Output;

use assert_cmd::cargo::cargo_bin_cmd;

/// Runs `program` as the file `name` with and without the JIT, and asserts that the results are
/// equal. Returns standard output and standard error.
fn run_program(name: &str, program: &str, flags: &str, input: &str) -> (String, String) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), program).unwrap();
    std::fs::write(directory.path().join("data.txt"), "7 ").unwrap();
    let [compiled, interpreted] = [None, Some("--no-jit")].map(|tier| {
        let mut command = cargo_bin_cmd!("funge");
        command.current_dir(&directory).arg("run").args(tier).args(flags.split_whitespace());
        let Output { stdout, stderr, .. } = command.arg(name).write_stdin(input).output().unwrap();
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    });
    assert_eq!(compiled, interpreted, "{program}");
    compiled.into()
}

#[track_caller]
fn assert_single_warning(stderr: &str, expected: &str) {
    assert!(stderr.contains(expected) && stderr.matches("warning").count() == 1, "{stderr}");
}

#[test]
fn reports_sign_change_on_read() {
    for (flags, input, output, expected) in [
        ("", "130", "-126 ", "(6, 0): the 130 that (3, 0) stored is read back as -126"),
        ("--cell u8", "-1", "255 ", "the -1 that (3, 0) stored is read back as 255"),
        ("", "300", "44 ", "300 does not fit in a cell"),
    ] {
        let (stdout, stderr) =
            run_program("a.bf", "&00p00g.@", &format!("--dialect 93 {flags}"), input);
        assert_eq!(stdout, output);
        assert_single_warning(&stderr, expected);
    }
}

#[test]
fn ignores_sign_change_without_effect() {
    for program in [
        "&00p@",
        "&00p00g,@",
        "&00p100p00g.@",
        "&:00p88*4*-00p00g.@",
        "&00p00g.@ funge: allow(value-truncated)",
    ] {
        assert_eq!(run_program("a.bf", program, "--dialect 93", "130").1, "", "{program}");
    }
}

#[test]
fn reports_sign_change_in_compiled_code() {
    // Stores the counter divided by 1,000, and reads it back.
    let program = "1+:\"d\"/55+/01p01g$";
    let (_, stderr) = run_program("a.bf", program, "--dialect 93 --max-steps 3000000", "");
    assert_single_warning(&stderr, "the 128 that (13, 0) stored is read back as -128");
}

#[test]
fn reports_first_overflow() {
    for (program, flags, input, expected) in [
        (
            "&:*:*:*.@",
            "",
            "100000",
            "10000000000 * 10000000000 overflows 64 bits and wraps to 7766279631452241920",
        ),
        (
            "&:*.@",
            "--word i32",
            "100000",
            "overflows 32 bits and wraps to 1410065408; use --word i64",
        ),
        (
            "&v\n >1+",
            "--max-steps 900000",
            "9223372036854675807",
            "9223372036854775807 + 1 overflows",
        ),
        ("&02pv\n    >02g+", "--max-steps 900000", "92233720368547", "+ 92233720368547 overflows"),
        ("&01-\\-01-/.@", "", "9223372036854775807", "-9223372036854775808 / -1 overflows"),
    ] {
        assert_single_warning(&run_program("a.b98", program, flags, input).1, expected);
    }
}

#[test]
fn intentional_overflow_warns_once_unless_suppressed() {
    let generator = "'e*1+";
    let flags = "--max-steps 300000";
    let (_, stderr) = run_program("a.b98", generator, flags, "");
    assert_single_warning(&stderr, "add the directive `funge: allow(word-overflow)`");
    let suppressed = format!("{generator}\nfunge: allow(word-overflow)");
    assert!(!run_program("a.b98", &suppressed, flags, "").1.contains("warning"));
}

#[test]
fn number_line_end_setting_controls_input() {
    let program = "&.~.@";
    for (name, directive, flags, expected) in [
        ("a.b98", "", "", "12 120 "),
        ("a.b98", "", "--number-line-end keep", "12 10 "),
        ("a.b98", "\nfunge: number-line-end=keep", "", "12 10 "),
        ("a.bf", "", "", "12 10 "),
        ("a.bf", "", "--number-line-end consume", "12 120 "),
    ] {
        let actual = run_program(name, &format!("{program}{directive}"), flags, "12\nx\n");
        assert_eq!(actual, (expected.to_owned(), String::new()), "{name} {directive} {flags}");
    }
}

#[test]
fn reports_repeated_reads_after_end_of_input() {
    // Reads a number, then characters up to a line end.
    let program = "&v <\n >#^~a-!#@_";
    let flags = "--max-steps 200000";
    assert_single_warning(&run_program("a.b98", program, flags, "1\n").1, "--number-line-end keep");
    assert_single_warning(&run_program("a.b98", program, flags, "1 ").1, "reflect there");
    assert_single_warning(&run_program("a.bf", "~$", flags, "").1, "give -1 there");
    assert_eq!(run_program("a.b98", program, "--number-line-end keep", "1\n").1, "");
}

#[test]
fn input_file_replaces_stdin() {
    assert_eq!(run_program("a.bf", "&.@", "--input data.txt", "1").0, "7 ");
    assert_eq!(run_program("a.bf", "&.@", "--input -", "1").0, "1 ");
    for path in ["missing.txt", "."] {
        let (stdout, stderr) = run_program("a.bf", "1.@", &format!("--input {path}"), "");
        assert!(stdout.is_empty() && stderr.contains(&format!("input file {path}")), "{stderr}");
    }
}
