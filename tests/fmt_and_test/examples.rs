//! The examples pass their tests, are formatted, and have no findings outside `faulty/`.

use assert_cmd::Command;
use assert_cmd::cargo::cargo_bin_cmd;

fn create_command(arguments: &[&str]) -> Command {
    let mut command = cargo_bin_cmd!("funge");
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).args(arguments);
    command
}

#[test]
fn examples_pass_their_tests() {
    create_command(&["test"]).assert().success();
    create_command(&["test", "--no-jit"]).assert().success();
}

#[test]
fn examples_are_formatted() {
    create_command(&["fmt", "--check"]).assert().success();
}

#[test]
fn only_faulty_example_has_findings() {
    let output =
        create_command(&["check", "--format", "json", ".", "faulty/average.bf"]).output().unwrap();
    let findings: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(findings.len(), 4);
    assert!(findings.iter().all(|it| it["file"].as_str().unwrap().starts_with("faulty")));
}
