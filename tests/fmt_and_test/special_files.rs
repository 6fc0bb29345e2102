//! Tests with a FIFO or a device where a regular file is expected.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;

use assert_cmd::cargo::cargo_bin_cmd;

use crate::{create_directory, run_funge};

/// Runs funge with `name` as a FIFO, then as a device. Returns each exit status and standard error.
fn run_with_special_file(name: &str, arguments: &[&str]) -> [(Option<i32>, String); 2] {
    [true, false].map(|is_pipe| {
        let directory = create_directory(&[("a.bf", b"@\n"), ("a.out", b"")]);
        std::fs::create_dir(directory.path().join("sub")).unwrap();
        let path = directory.path().join(name);
        _ = std::fs::remove_file(&path);
        match is_pipe {
            true => assert!(Command::new("mkfifo").arg(&path).status().unwrap().success()),
            false => symlink("/dev/null", &path).unwrap(),
        }
        let mut command = cargo_bin_cmd!("funge");
        command.current_dir(&directory).args(arguments).timeout(Duration::from_secs(60));
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    })
}

#[test]
fn rejects_special_file_at_required_path() {
    for (name, arguments) in [
        (".gitignore", &["check"][..]),
        (".gitignore", &["check", "sub"]),
        ("sub/.ignore", &["fmt"]),
        ("funge.toml", &["run", "a.bf"]),
        ("a.in", &["test"]),
        ("a.out", &["test", "--bless"]),
        ("lcov.info", &["test", "--coverage"]),
    ] {
        for (status, stderr) in run_with_special_file(name, arguments) {
            assert!(
                status == Some(2) && ["regular", "symbolic"].iter().any(|it| stderr.contains(it)),
                "{name}: {stderr}"
            );
        }
    }
}

#[test]
fn discovery_skips_special_files() {
    for (status, stderr) in run_with_special_file("sub/b.bf", &["check"]) {
        assert_eq!((status, &*stderr), (Some(0), "Checked 1 file: no findings.\n"));
    }
}

#[test]
fn reads_explicitly_named_pipe() {
    assert_eq!(run_funge(&create_directory(&[]), &["run", "/dev/stdin"], b"1.@").1, "1 ");
}
