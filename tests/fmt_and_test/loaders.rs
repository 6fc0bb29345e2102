//! A file that a program may load with `i` is not changed.

use crate::{create_directory, read_file, run_funge};

const LIBRARY: &[u8] = b"1\t.@  \n\tdata\n";

/// A program that loads `path` at row 5 and prints one of its cells.
pub fn create_loader(path: &str) -> Vec<u8> {
    format!("0500\"{}\"i$$$$06g.@\n", String::from_iter(path.chars().rev())).into()
}

#[track_caller]
fn assert_unchanged(library_path: &str, other_files: &[(&str, &[u8])]) {
    let directory = create_directory(&[&[(library_path, LIBRARY)], other_files].concat());
    for arguments in [&["fmt"][..], &["fmt", "--strip-dead", "--compact"]] {
        let stderr = run_funge(&directory, arguments, b"").2;
        assert!(stderr.contains("skipped") && stderr.contains(" load"), "{stderr}");
    }
    run_funge(&directory, &["check", "--fix", "--unsafe-fixes"], b"");
    assert_eq!(run_funge(&directory, &["refactor", library_path, "insert-row", "1"], b"").0, 1);
    assert_eq!(read_file(&directory, library_path), LIBRARY);
}

#[test]
fn detects_loader_in_hidden_or_excluded_paths() {
    let loader = &create_loader("lib.bf")[..];
    let script = [b"#!/usr/bin/env -S funge run --dialect 98\n", loader].concat();
    assert_unchanged("lib.bf", &[("main.b98", loader)]);
    assert_unchanged("lib.bf", &[("main.bf", loader)]);
    assert_unchanged("lib.bf", &[(".hidden/main.b98", loader)]);
    assert_unchanged("lib.bf", &[("main", &script)]);
    assert_unchanged("lib.bf", &[("main.b98", loader), ("funge.toml", b"exclude = ['main.b98']")]);
    assert_unchanged("lib.bf", &[("built/main.b98", loader), (".gitignore", b"built")]);
    assert_unchanged("sub/lib.bf", &[("main.b98", loader), ("sub/funge.toml", b"")]);
    assert_unchanged("lib/lib.bf", &[("src/main.b98", &create_loader("lib/lib.bf"))]);
}

#[test]
fn detects_transitive_loads() {
    let fragment = [b"@               >", &create_loader("lib.bf")[..]].concat();
    assert_unchanged("lib.bf", &[("main.b98", b"0100\"89b.a\"i$$$$v\n"), ("a.b98", &fragment)]);
    assert_unchanged("lib.bf", &[("main.b98", b"0100\"txt.a\"i$$$$v\n"), ("a.txt", &fragment)]);
}

#[test]
fn computed_path_protects_all_project_files() {
    assert_unchanged("lib.bf", &[("main.b98", b"0510\"fb.bi\"~i$$..@\n")]);
}

#[test]
fn formats_file_that_no_program_loads() {
    let loader = create_loader("data.txt");
    let directory =
        create_directory(&[("main.b98", &loader), ("data.txt", b"this is input"), ("a.bf", b"@ ")]);
    assert_eq!(run_funge(&directory, &["fmt", "a.bf"], b"").2, "1 file formatted\n");
}

#[cfg(unix)]
#[test]
fn detects_load_through_symlink() {
    let directory = create_directory(&[("main.b98", &create_loader("alias")), ("lib.bf", LIBRARY)]);
    std::os::unix::fs::symlink("lib.bf", directory.path().join("alias")).unwrap();
    assert!(run_funge(&directory, &["fmt"], b"").2.contains("main.b98 loads it"));
}
