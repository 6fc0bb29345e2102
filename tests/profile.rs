//! `funge run --profile`.

use assert_cmd::Command;
use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

/// Counts down from 9 in each of three outer iterations.
const NESTED_LOOPS: &str = "3>9>1-:v\n   ^   _$1-:v\n ^          _.@ idle";

fn create_command(name: &str, program: &str, flag: &str) -> (Command, TempDir) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), program).unwrap();
    let mut command = cargo_bin_cmd!("funge");
    command.current_dir(&directory).env_remove("CLICOLOR_FORCE").args(["run", flag, name]);
    (command, directory)
}

fn capture_stderr(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

#[test]
fn writes_heat_map_and_loops_to_stderr() {
    let (mut command, _directory) = create_command("a.bf", NESTED_LOOPS, "--profile");
    command.assert().success().stdout("0 ");
    let text = capture_stderr(&mut command);
    assert!(text.contains("0 | 3>9>1-:v\n  | 13399999\n"), "{text}");
    let inner_loop_offset =
        text.find("24 iterations of 7 steps, in (3, 0) to (7, 1); starts at a.bf:1:5").unwrap();
    assert!(
        text[inner_loop_offset..].contains("2 iterations of 15 steps, in (1, 0) to (12, 2)"),
        "{text}"
    );
}

#[test]
fn counts_iterations_per_thread_and_profiles_at_step_limit() {
    let (mut command, _directory) = create_command("a.b98", "#vtv\n > >zv\n   ^z<", "--profile");
    command.args(["--max-steps", "1000"]).assert().code(124);
    let text = capture_stderr(&mut command);
    assert!(
        text.contains("a.b98: 1,000 steps") && text.contains("164 iterations of 6 steps"),
        "{text}"
    );
}

#[test]
fn retains_hot_loop_count_during_random_walk() {
    // Counts down from 10,000, then walks randomly in a grid of `?` bounded by `v` and `^` rows.
    let random_grid =
        "v".repeat(200) + "\n" + &("?".repeat(200) + "\n").repeat(200) + &"^".repeat(200);
    let (mut command, _directory) =
        create_command("a.b98", &format!("'d:*>1-:v\n    ^   _v\n{random_grid}"), "--profile");
    let text = capture_stderr(command.args(["--max-steps=500000", "--seed=1"]));
    assert!(text.contains("9,999 iterations of 7 steps"), "{}", &text[text.len() - 600..]);
}

#[test]
fn writes_svg_only_to_svg_path() {
    let (mut command, directory) = create_command("a&b.bf", NESTED_LOOPS, "--profile=heat.svg");
    command.assert().success().stdout("0 ").stderr("");
    let svg = std::fs::read_to_string(directory.path().join("heat.svg")).unwrap();
    assert!(svg.contains(">a&amp;b.bf<") && svg.contains("<title>(4, 0): 27</title>"), "{svg}");

    let (mut command, directory) = create_command("a.bf", NESTED_LOOPS, "--profile=a.bf");
    command.assert().code(2);
    assert_eq!(std::fs::read_to_string(directory.path().join("a.bf")).unwrap(), NESTED_LOOPS);
}
