//! `funge fmt` on real files.

use std::fs;

use tempfile::TempDir;

use crate::{create_directory, read_file, run_funge};

fn run_fmt(directory: &TempDir, arguments: &[&str], stdin: &[u8]) -> (i32, String, String) {
    run_funge(directory, &[&["fmt"], arguments].concat(), stdin)
}

#[test]
fn formats_directory_and_writes_only_changed_files() {
    let directory =
        create_directory(&[("a.bf", b"1.@  \r\n"), ("b.b98", b"2.@\n"), ("c.txt", b"x  ")]);
    let get_mtime = || directory.path().join("b.b98").metadata().unwrap().modified().unwrap();
    let original_mtime = get_mtime();
    assert_eq!(run_fmt(&directory, &[], b"").2, "1 file formatted, 1 file already formatted\n");
    assert_eq!(
        (read_file(&directory, "a.bf"), read_file(&directory, "c.txt")),
        (b"1.@\r\n".into(), b"x  ".into())
    );
    assert_eq!(get_mtime(), original_mtime);
    assert_eq!(run_fmt(&directory, &["--check"], b"").0, 0);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
}

#[test]
fn check_and_diff_write_nothing() {
    let text = b"v \n@ \x1b[2J";
    let directory = create_directory(&[("a.bf", text)]);
    let (status, listing, _) = run_fmt(&directory, &["--check"], b"");
    assert_eq!((status, listing.as_str()), (1, "would format a.bf\n"));
    let (status, diff, _) = run_fmt(&directory, &["--diff"], b"");
    let hunk = "-v \n-@ \\u{1b}[2J\n\\ No newline at end of file\n+v\n+@ \\u{1b}[2J\n";
    assert_eq!((status, diff), (1, format!("--- a.bf\t\n+++ a.bf\t\n@@ -1,2 +1,2 @@\n{hunk}")));
    assert_eq!(read_file(&directory, "a.bf"), text);
}

#[test]
fn filters_stdin_and_reports_skipped_edits() {
    let arguments = ["--strip-dead", "--compact", "--stdin-filename", "a.b98", "-"];
    let (status, output, stderr) = run_fmt(&create_directory(&[]), &arguments, b"a # . @ note");
    assert_eq!((status, output.as_str()), (0, "a# .@\n"));
    let expected =
        "note: a.b98:1:2 (1, 0): kept 1 blank column: this jump counts blank cells too\n";
    assert_eq!(stderr, expected);
}

#[test]
fn skips_other_languages_and_dialects() {
    let wide = format!("{:80}@\n\n", "1.");
    let files: [(&str, &[u8]); 4] = [
        ("brainfuck.bf", b"++++++++[>++++++++<-]>+.  "),
        ("funge98.bf", b"a\"olleh\"5k,@  "),
        ("wide.bf", wide.as_bytes()),
        ("broken.bf", b"\xff\xfe@\0 \0\x00\xd8"),
    ];
    let directory = create_directory(&files);
    for ((name, bytes), reason) in files.iter().zip(["Brainfuck", "Funge-98", "80x25", "UTF-16"]) {
        let (status, _, stderr) =
            run_fmt(&directory, &["--strip-dead", "--dialect", "93", name], b"");
        assert!(status == 0 && stderr.contains(reason), "{stderr}");
        assert_eq!(read_file(&directory, name), *bytes);
    }
    assert_eq!(run_fmt(&directory, &["-"], files[0].1).1.as_bytes(), files[0].1);
}

#[test]
fn crlf_files_are_already_formatted() {
    let directory = create_directory(&[("a.bf", b"50g.@\r\n"), ("b.b98", b"v\r\n@\tnote\r\n")]);
    assert_eq!(
        run_fmt(&directory, &["--check"], b""),
        (0, String::new(), "2 files already formatted\n".into())
    );
}

#[test]
fn trusts_only_explicit_dialect() {
    let strip_dead = |arguments: &[&str], files: &[(&str, &[u8])]| {
        let arguments = [&["--strip-dead", "--stdin-filename=a.bf", "-"], arguments].concat();
        run_fmt(&create_directory(files), &arguments, b"#@~,\n").1
    };
    assert_eq!(strip_dead(&[], &[]), "#@~,\n");
    assert_eq!(strip_dead(&["--dialect=93"], &[]), "# ~,\n");
    assert_eq!(strip_dead(&[], &[("funge.toml", b"dialect = '93'")]), "# ~,\n");
}

#[test]
fn converts_files_with_bom_to_plain_utf8() {
    let directory =
        create_directory(&[("a.bf", b"\xff\xfe@\0 \0\xe9\0\n\0"), ("b.bf", b"\xef\xbb\xbf@\n")]);
    assert_eq!(run_fmt(&directory, &[], b"").0, 0);
    assert_eq!(read_file(&directory, "a.bf"), "@ \u{e9}\n".as_bytes());
    assert_eq!(read_file(&directory, "b.bf"), b"@\n");
}

#[test]
fn formats_explicit_file_unless_force_exclude() {
    let directory = create_directory(&[("a.bf", b"@ "), ("funge.toml", b"exclude = ['a.bf']")]);
    assert_eq!(run_fmt(&directory, &["--force-exclude", "a.bf"], b"").2, "1 file excluded\n");
    assert_eq!(
        run_fmt(&directory, &["--force-exclude", "--stdin-filename=a.bf", "-"], b"@ ").1,
        "@ "
    );
    assert_eq!(run_fmt(&directory, &["a.bf"], b"").2, "1 file formatted\n");
}

#[test]
fn diff_pairs_rows_by_index() {
    let (_, patch, _) = run_fmt(&create_directory(&[]), &["--diff", "-"], b"v \nv\n@\n\n\n");
    assert!(patch.ends_with("\n@@ -1,5 +1,3 @@\n-v \n+v\n v\n @\n-\n-\n"), "{patch}");
}

#[test]
fn continues_after_read_only_or_missing_file() {
    let directory = create_directory(&[("a.bf", b"@ "), ("b.bf", b"@ ")]);
    let path = directory.path().join("a.bf");
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let (status, _, stderr) = run_fmt(&directory, &["a.bf", "gone.bf", "b.bf"], b"");
    assert!(status == 2 && stderr.contains("read-only") && stderr.contains("gone.bf"), "{stderr}");
    assert_eq!(
        (read_file(&directory, "a.bf"), read_file(&directory, "b.bf")),
        (b"@ ".into(), b"@\n".into())
    );
}

#[cfg(unix)]
#[test]
fn preserves_permissions_and_symlinks() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = create_directory(&[("real.bf", b"@ ")]);
    let (target, link) = (directory.path().join("real.bf"), directory.path().join("link.bf"));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real.bf", &link).unwrap();
    assert_eq!(run_fmt(&directory, &["link.bf"], b"").0, 0);
    assert!(link.is_symlink());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(read_file(&directory, "real.bf"), b"@\n");
}

/// `ulimit -f` simulates a full disk by failing the write partway.
#[cfg(unix)]
#[test]
fn failed_write_preserves_original() {
    let text = "@ note \n".repeat(2000);
    let directory = create_directory(&[("a.b98", text.as_bytes())]);
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" fmt";
    let mut shell = assert_cmd::Command::new("sh");
    shell
        .current_dir(&directory)
        .args(["-c", script, env!("CARGO_BIN_EXE_funge")])
        .assert()
        .code(2);
    assert_eq!(read_file(&directory, "a.b98"), text.as_bytes());
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}
