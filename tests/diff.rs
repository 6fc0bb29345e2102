//! `funge diff`, alone and as a git diff driver.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

const SQUARE: &str = "&02p02g:*v\n@,+55.   <\n";
/// [`SQUARE`] with another path, and with its variable in another cell.
const MOVED_SQUARE: &str = "v\n>&34p34g:*.55+,@\n";
const DOUBLE: &str = "&02p02g:+v\n@,+55.   <\n";

fn run_diff(old: &str, new: &str) -> (i32, String) {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("old.bf"), old).unwrap();
    fs::write(directory.path().join("new.bf"), new).unwrap();
    let mut command = cargo_bin_cmd!("funge");
    let output =
        command.args(["diff", "old.bf", "new.bf"]).current_dir(&directory).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn moved_code_and_variables_are_layout_only() {
    assert_eq!(run_diff(SQUARE, MOVED_SQUARE), (0, "layout only\n".into()));
    assert_eq!(run_diff(SQUARE, SQUARE), (0, "identical\n".into()));
}

#[test]
fn changed_operator_has_a_hunk_and_a_witness() {
    let (status, report) = run_diff(SQUARE, DOUBLE);
    assert_eq!(status, 1);
    for expected in [
        "-print_int(v0_2 * v0_2);",
        "+print_int(v0_2 + v0_2);",
        "(3, 0) -> (3, 0)",
        "old: prints \"1 \\n\"",
    ] {
        assert!(report.contains(expected), "expected `{expected}` in:\n{report}");
    }
}

#[test]
fn equal_listings_are_not_a_proof() {
    let (status, report) = run_diff("&&g.@\n\n\n      abc", "&&g.@\n\n\n      abd");
    assert!(status == 1 && report.contains("the listings are the same"), "{report}");
}

#[test]
fn difference_without_a_witness_is_not_equal() {
    let (status, report) = run_diff("&99*9*-!.@", "&99*8*-!.@");
    assert!(status == 1 && report.contains("not proved equivalent"), "{report}");
}

#[test]
fn merged_variables_and_changed_dialects_are_not_equal() {
    assert_eq!(run_diff("&01p&11p01g.@", "&01p&01p01g.@").0, 1);
    assert_eq!(run_diff(SQUARE, &format!("{SQUARE}\nfunge: cell=i64")).0, 1);
}

#[test]
fn argument_count_is_checked() {
    cargo_bin_cmd!("funge").args(["diff", "a.bf"]).assert().code(2);
    cargo_bin_cmd!("funge").args(["diff", "-", "-"]).assert().code(2);
}

#[test]
#[cfg(unix)]
fn git_uses_it_as_a_diff_driver() {
    let directory = TempDir::new().unwrap();
    let write_file = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let run_git = |arguments: &[&str]| {
        let mut command = std::process::Command::new("git");
        // A hook's GIT_DIR would select the developer's repository.
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command.args(arguments).current_dir(&directory).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run_git(&["init", "--quiet"]);
    let driver = format!("'{}' diff --git --", env!("CARGO_BIN_EXE_funge"));
    run_git(&["config", "diff.funge.command", &driver]);
    write_file(".gitattributes", "*.bf diff=funge\n");
    let names = ["-changed.bf", "deleted.bf", "moved.bf"];
    names.iter().for_each(|name| write_file(name, SQUARE));
    run_git(&["add", "."]);
    write_file(names[0], DOUBLE);
    fs::remove_file(directory.path().join(names[1])).unwrap();
    write_file(names[2], MOVED_SQUARE);
    let report = run_git(&["diff"]);
    for expected in
        ["+++ -changed.bf", "+print_int(v0_2 + v0_2);", "--- deleted.bf", "moved.bf: layout only"]
    {
        assert!(report.contains(expected), "expected `{expected}` in:\n{report}");
    }
}
