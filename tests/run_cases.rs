//! Runs every program of `cases/run.jsonl` through the real binary.

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::Value;

#[test]
fn cases_print_expected_output() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("case.bf");
    for line in include_str!("cases/run.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let get_field = |key: &str| case[key].as_str().unwrap().to_owned();
        std::fs::write(&path, get_field("source")).unwrap();
        for tier in [None, Some("--no-jit")] {
            cargo_bin_cmd!("funge")
                .args(["run", "--max-steps", "100000", "--dialect", &get_field("dialect")])
                .args(tier)
                .arg(&path)
                .write_stdin(get_field("stdin"))
                .assert()
                .append_context("case", get_field("name"))
                .stdout(get_field("stdout"))
                .success();
        }
    }
}
