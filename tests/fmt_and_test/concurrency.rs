//! Concurrent or interrupted commands lose no edit and leave no temporary file.

use tempfile::TempDir;

use crate::{create_directory, read_file, run_funge};

const PROGRAM: &[u8] = b"&02p02g:*v\n@,+55.   <\nn\n";
const ATTEMPT_COUNT: usize = 8;

/// Runs `commands` in parallel, and returns whether each succeeded.
fn run_concurrently(directory: &TempDir, commands: [&str; 2]) -> [bool; 2] {
    std::thread::scope(|scope| {
        let spawn_command = |command: &str| {
            let arguments = Vec::from_iter(command.split(' ').map(str::to_owned));
            scope.spawn(move || {
                run_funge(directory, &Vec::from_iter(arguments.iter().map(|it| &**it)), b"").0
            })
        };
        commands.map(spawn_command).map(|thread| thread.join().unwrap() == 0)
    })
}

fn read_text(directory: &TempDir, name: &str) -> String {
    String::from_utf8(read_file(directory, name)).unwrap()
}

#[test]
fn concurrent_edits_of_two_programs_both_update_config() {
    let config =
        b"[programs.'a.bf']\nnames = ['0,2 side']\n[programs.'b.bf']\nnames = ['0,2 side']\n";
    for _ in 0..ATTEMPT_COUNT {
        let directory =
            create_directory(&[("a.bf", PROGRAM), ("b.bf", PROGRAM), ("funge.toml", config)]);
        let commands = ["refactor a.bf insert-row 1", "refactor b.bf insert-row 1"];
        assert_eq!(run_concurrently(&directory, commands), [true; 2]);
        assert_eq!(read_text(&directory, "funge.toml").matches("0,3 side").count(), 2);
    }
}

#[test]
fn concurrent_edits_of_one_program_persist_or_fail() {
    for _ in 0..ATTEMPT_COUNT {
        let directory = create_directory(&[("a.bf", PROGRAM)]);
        let commands = ["refactor a.bf rename 3,0 side", "refactor a.bf insert-column 1"];
        let successes = run_concurrently(&directory, commands);
        let text = read_text(&directory, "a.bf");
        assert!(successes.contains(&true));
        assert_eq!([text.contains("side"), text.starts_with("& ")], successes, "{text}");
    }
}

#[test]
fn program_is_unchanged_if_config_is_read_only() {
    let directory = create_directory(&[
        ("a.bf", PROGRAM),
        ("funge.toml", b"programs.'a.bf'.names = ['0,2 n']"),
    ]);
    let config_path = directory.path().join("funge.toml");
    let mut permissions = config_path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(config_path, permissions).unwrap();
    assert_eq!(run_funge(&directory, &["refactor", "a.bf", "insert-row", "1"], b"").0, 2);
    assert_eq!(read_file(&directory, "a.bf"), PROGRAM);
    assert_eq!(directory.path().read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn signal_leaves_no_temporary_file() {
    use std::process::{Command, Stdio};

    let names = Vec::from_iter((0..300).map(|index| format!("{index}.b98")));
    let directory =
        create_directory(&Vec::from_iter(names.iter().map(|name| (&**name, &b"@ "[..]))));
    let has_temporary_file = || {
        let mut entries = directory.path().read_dir().unwrap().flatten();
        entries.any(|entry| entry.path().extension().is_none())
    };
    for _ in 0..ATTEMPT_COUNT {
        let mut command = Command::new(env!("CARGO_BIN_EXE_funge"));
        let mut child =
            command.arg("fmt").current_dir(&directory).stderr(Stdio::null()).spawn().unwrap();
        while !has_temporary_file() && child.try_wait().unwrap().is_none() {}
        if child.try_wait().unwrap().is_none() {
            Command::new("sh")
                .args(["-c", &format!("kill -TERM {}", child.id())])
                .status()
                .unwrap();
        }
        child.wait().unwrap();
        assert!(!has_temporary_file());
    }
    assert!(names.iter().all(|name| [&b"@ "[..], b"@\n"].contains(&&*read_file(&directory, name))));
}
