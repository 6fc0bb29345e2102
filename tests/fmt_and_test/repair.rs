//! `funge test`: diagnosis, repair and JSON output.

use serde_json::Value;
use tempfile::TempDir;

use crate::{create_directory, read_file, run_funge};

const BROKEN: &[u8] = b"\xef\xbb\xbf&:+.@\r\n";

fn create_project() -> TempDir {
    create_directory(&[
        ("a.bf", BROKEN),
        ("a.in", b"5\n"),
        ("a.out", b"25 "),
        ("a.two.in", b"2\n"),
        ("a.two.out", b"4 "),
    ])
}

#[test]
fn failing_test_is_diagnosed_and_gets_a_suggestion() {
    let directory = create_project();
    let (status, stdout, _) = run_funge(&directory, &["test"], b"");
    assert_eq!((status, &read_file(&directory, "a.bf")[..]), (1, BROKEN));
    for expected in [
        "a.bf:1:4 (3, 0): `.` printed the first wrong byte",
        "to debug: funge debug --seed 0 --input a.in --step 3 a.bf\n",
        "a.bf passes its tests if you replace `+` at (2, 0) with `*`",
    ] {
        assert!(stdout.contains(expected), "{stdout}");
    }
}

#[test]
fn repair_is_previewed_and_then_applied_in_the_file_encoding() {
    let directory = create_project();
    let (status, stdout, _) = run_funge(&directory, &["test", "--repair", "--diff"], b"");
    assert_eq!((status, &read_file(&directory, "a.bf")[..]), (1, BROKEN));
    assert!(stdout.starts_with("--- a.bf") && stdout.ends_with("&:*.@\r\n"), "{stdout}");

    let (status, stdout, _) = run_funge(&directory, &["test", "--repair"], b"");
    assert!(status == 0 && stdout.ends_with("1 passed, 0 failed, 1 repaired\n"), "{stdout}");
    assert_eq!(read_file(&directory, "a.bf"), b"\xef\xbb\xbf&:*.@\r\n");
    assert_eq!(run_funge(&directory, &["test"], b"").0, 0);
}

#[test]
fn program_that_another_loads_is_not_repaired() {
    let directory = create_project();
    std::fs::write(directory.path().join("main.b98"), "0500\"fb.a\"i@").unwrap();
    let (status, _, stderr) = run_funge(&directory, &["test", "--repair", "a.bf"], b"");
    assert!(status == 2 && stderr.contains("main.b98"), "{stderr}");
    assert_eq!(read_file(&directory, "a.bf"), BROKEN);
}

#[test]
fn json_lists_tests_and_their_failures() {
    let directory = create_project();
    let read_records = |arguments: &[&str]| -> Vec<Value> {
        let (_, stdout, _) = run_funge(&directory, arguments, b"");
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let listed = read_records(&["test", "--list", "--format", "json"]);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it["input_file"])), ["a.in", "a.two.in"]);
    let records = read_records(&["test", "--format", "json"]);
    assert_eq!(records[0]["failure"]["step"], 3);
    assert_eq!(records[0]["failure"]["actual_output"], "10 ");
    assert_eq!(records[0]["failure"]["notes"][0]["column"], 4);
    assert_eq!(records[1]["verdict"], "passed");
    assert_eq!(records[2]["type"], "repair");
}

#[test]
fn run_explains_its_step_limit_unless_quiet() {
    let directory = create_directory(&[("a.bf", b"&>1-:v\n ^   _@\n")]);
    let (status, _, stderr) = run_funge(&directory, &["run", "--max-steps", "99", "a.bf"], b"0\n");
    assert!(status == 124 && stderr.contains("which moves away from 0"), "{stderr}");
    let (_, _, stderr) = run_funge(&directory, &["run", "-q", "--max-steps", "99", "a.bf"], b"0\n");
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
}

#[cfg(unix)]
#[test]
fn interrupted_run_explains_its_loop() {
    use std::io::Read;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    // A background job inherits an ignored SIGINT, which funge preserves.
    if Command::new("sh").args(["-c", "kill -INT $$"]).status().unwrap().success() {
        return eprintln!("skipped: SIGINT is ignored in this process");
    }
    // It prints after 7 million steps, by which time Ctrl-C is caught.
    let directory = create_directory(&[("a.bf", b"\"d\"::**>1-:v\n       ^   _1.><\n")]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_funge"));
    command.args(["run", "a.bf"]).current_dir(&directory).stdin(Stdio::null());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("in a loop within (14, 1) to (15, 1)"), "{stderr}");
    assert_eq!(output.status.signal(), Some(2));
}
