//! `funge refactor`, on real files.

use std::fs;
use std::path::Path;

/// Returns the exit status, standard output and standard error.
fn run_funge(directory: &Path, arguments: &str) -> (i32, String, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_funge"));
    let output = command.args(arguments.split(' ')).current_dir(directory).output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), decode(output.stdout), decode(output.stderr))
}

fn create_directory(program: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.bf"), program).unwrap();
    directory
}

fn read_file(directory: &tempfile::TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn make_room_prints_free_cell_and_shrink_prints_sizes() {
    let directory = create_directory("12+.@\n");
    assert_eq!(run_funge(directory.path(), "refactor a.bf make-room 3,0 2").1, "3,0\n");
    assert_eq!(read_file(&directory, "a.bf"), "12+  .@\n");
    assert_eq!(run_funge(directory.path(), "refactor a.bf shrink").1, "8 -> 4 bytes\n");
    assert_eq!(read_file(&directory, "a.bf"), "3.@\n");
}

#[test]
fn dialect_flags_may_follow_action() {
    for arguments in [
        "--dialect 98 --cell i32 a.bf make-room 1,0 1",
        "a.bf make-room 1,0 1 --dialect 98 --cell i32",
    ] {
        let directory = create_directory("a.@\n");
        assert_eq!(run_funge(directory.path(), &format!("refactor {arguments}")).1, "1,0\n");
        assert_eq!(read_file(&directory, "a.bf"), "a .@\n");
    }
}

#[test]
fn diff_writes_nothing() {
    let directory = create_directory("1.@\n");
    let (status, diff, _) = run_funge(directory.path(), "refactor a.bf insert-column 1 --diff");
    assert!(status == 0 && diff.contains("+1 .@"), "{diff}");
    assert_eq!(read_file(&directory, "a.bf"), "1.@\n");
}

#[test]
fn error_names_cell_and_writes_nothing() {
    let directory = create_directory("&&&p1.@\n");
    let (status, _, message) = run_funge(directory.path(), "refactor a.bf insert-column 1");
    assert!(status == 1 && message.contains("(3, 0)"), "{message}");
    assert_eq!(read_file(&directory, "a.bf"), "&&&p1.@\n");
    assert_eq!(run_funge(directory.path(), "refactor a.bf move 1,2,0,1 3,3").0, 2);
}

#[test]
fn config_names_track_moved_cells() {
    let directory = create_directory("&01p01g.@\n");
    fs::write(
        directory.path().join("funge.toml"),
        "[programs.\"a.bf\"]\nnames = [\"0,1 total\"]\n",
    )
    .unwrap();
    assert_eq!(run_funge(directory.path(), "refactor a.bf move 0,1,1,1 4,2").0, 0);
    assert_eq!(run_funge(directory.path(), "refactor a.bf rename 4,2 sum").0, 0);
    assert_eq!(read_file(&directory, "a.bf"), "&42p42g.@\n");
    let config = read_file(&directory, "funge.toml");
    assert!(config.contains("4,2 sum") && !config.contains("total"), "{config}");
}

#[test]
fn assume_tests_is_offered_and_lists_its_assumptions() {
    let program = "&&1p&1g.v\n        @\n";
    let directory = create_directory(program);
    let refactor =
        |flag: &str| run_funge(directory.path(), &format!("refactor a.bf insert-row 1{flag}"));
    for flag in ["", " --assume-tests"] {
        let (status, _, message) = refactor(flag);
        assert!(status == 1 && message.contains("write a typical input to a.in"), "{message}");
    }
    fs::write(directory.path().join("a.in"), "7 0 0").unwrap();
    let (status, _, message) = refactor("");
    assert!(status == 1 && message.contains("--assume-tests makes this change"), "{message}");
    assert_eq!(read_file(&directory, "a.bf"), program);

    let (status, _, message) = refactor(" --assume-tests");
    assert!(status == 0 && message.contains("the write at (3, 0) stays within"), "{message}");
    assert_eq!(read_file(&directory, "a.bf"), "&&2p&2g.v\n\n        @\n");
}

#[test]
fn assume_tests_runs_every_test() {
    let directory = create_directory("&.@\n");
    for index in 0..12 {
        fs::write(directory.path().join(format!("a.case{index}.in")), index.to_string()).unwrap();
    }
    let (_, _, message) =
        run_funge(directory.path(), "refactor a.bf insert-column 1 --assume-tests");
    assert!(message.contains("without assumptions") && message.contains("12 tests"), "{message}");
}
