//! `funge decompile`. `.ci/decompile` compiles and runs the C output.

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

/// Returns the exit status, standard output and standard error.
fn run_decompile(source: &str, arguments: &str) -> (i32, String, String) {
    let mut command = cargo_bin_cmd!("funge");
    command.args(["decompile", "-"]).args(arguments.split_whitespace());
    let output = command.env("NO_COLOR", "1").write_stdin(source).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let stderr = Vec::from_iter(stderr.split_whitespace().filter(|&word| word != "│")).join(" ");
    (output.status.code().unwrap(), stdout, stderr)
}

/// Asserts that the code, on one line and without comments, contains `expected`.
#[track_caller]
fn assert_listing_contains(source: &str, dialect: &str, expected: &str) {
    let (status, listing, stderr) = run_decompile(source, &format!("--dialect {dialect}"));
    assert_eq!(status, 0, "{stderr}");
    let lines = listing.lines().map(|line| line.split("//").next().unwrap().trim());
    let code = Vec::from_iter(lines.filter(|line| !line.is_empty())).join(" ");
    assert!(code.contains(expected), "expected `{expected}` in:\n{listing}");
}

#[test]
fn stack_counter_becomes_a_local() {
    let expected = "for (n = read_int(); n != 0; n -= 1)";
    assert_listing_contains("&>:!#@_:.:.1-v\n ^           <", "93", expected);
}

#[test]
fn print_loop_becomes_one_print() {
    assert_listing_contains("55+\"olleH\">:#,_@", "93", "print(\"Hello\\n\"); exit();");
}

#[test]
fn strings_that_share_a_print_loop_are_separate() {
    let source = "&#v_0\"on\" v\n  >0\"sey\" >>:#,_@";
    assert_listing_contains(source, "93", "print(\"no\");");
    assert_listing_contains(source, "93", "print(\"yes\");");
}

#[test]
fn varying_depth_uses_push() {
    assert_listing_contains(">~:1+v\n^    _$>:#,_@", "93", "push(c);");
}

#[test]
fn names_and_comments_are_shown() {
    let source = "&01p01g:*.@ prints the square\n\nfunge: name(0,1 side)";
    assert_listing_contains(source, "93", "side = read_int(); print_int(side * side);");
    assert!(run_decompile(source, "").1.contains("prints the square"));
}

#[test]
fn rewritten_cell_becomes_a_switch() {
    let source = "&!&!+\"0\"+a1p v\n        @.0  <";
    assert_listing_contains(source, "98", "case '1':");
}

#[test]
fn subroutine_has_parameters_and_results() {
    let source = "\"RBUS\"4($$&011C.@\n:*1R";
    assert_listing_contains(source, "98", "function subroutine1(a) { return a * a; }");
}

#[test]
fn thread_becomes_a_function() {
    assert_listing_contains("t1.@@.2", "98", "thread thread1() { print(\"2 \"); end_thread(); }");
}

#[test]
fn unproved_store_is_marked_and_needs_a_guard_in_c() {
    let source = "&&&p1.@";
    assert!(run_decompile(source, "").1.contains("ASSUMED: it does not change code"));
    let (status, stdout, stderr) = run_decompile(source, "--format c");
    assert_eq!((status, &stdout[..]), (2, ""));
    assert!(stderr.contains("(3, 0)") && stderr.contains("--guarded"), "{stderr}");
    assert!(
        run_decompile(source, "--format c --guarded").1.contains("(3, 0): the store changes code")
    );
}

#[test]
fn c_refuses_threads_even_with_guards() {
    let (status, _, stderr) = run_decompile("t1.@@.2", "--dialect 98 --format c --guarded");
    assert!(status == 2 && stderr.contains("(0, 0)") && stderr.contains("threads"), "{stderr}");
}

#[test]
fn program_text_is_escaped() {
    let source = "0\"/??/*\\\x1b\">:#,_@ some \x1b[31m words */\n##[error]x";
    for format in ["text", "c", "json"] {
        let (status, stdout, _) = run_decompile(source, &format!("--format {format}"));
        assert!(status == 0 && !stdout.contains('\x1b') && !stdout.contains("##["), "{stdout}");
    }
    assert!(run_decompile(source, "--format c").1.contains(r#"print("\033\\*/?\?/", 7);"#));
}

#[test]
fn json_has_the_tree_with_positions() {
    let report: Value = serde_json::from_str(&run_decompile("&#@_1.@", "--format json").1).unwrap();
    let node = &report["functions"][0]["body"][0];
    assert_eq!((&node["kind"], &node["position"]), (&json!("if"), &json!([3, 0])));
    assert_eq!(report["complete"], true);
}

#[test]
fn degenerate_programs_have_listings() {
    assert_listing_contains("", "93", "hang();");
    assert_listing_contains(">", "93", "for (;;) { }");
    assert_listing_contains("&&x", "98", "unfollowed(");
}
