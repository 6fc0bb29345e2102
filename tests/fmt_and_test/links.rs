//! Commands do not follow symbolic links out of the directory that they search.

use std::os::unix::fs::symlink;

use crate::{create_directory, read_file, run_funge};

const PRIVATE_TEXT: &[u8] = b"private = 1  \n";

#[test]
fn implicit_symlink_is_neither_read_nor_written() {
    for (link_name, arguments) in [
        ("b.bf", &["fmt"][..]),
        ("b.bf", &["check", "--fix", "--unsafe-fixes", "--hints"]),
        ("a.out", &["test"]),
        ("a.out", &["test", "a.bf", "--bless"]),
        ("a.in", &["test"]),
        ("a.status", &["test", "--bless"]),
        ("lcov.info", &["test", "--coverage"]),
        ("funge.toml", &["check", "--add-allows"]),
    ] {
        let external_directory = create_directory(&[("notes.txt", PRIVATE_TEXT)]);
        let project = create_directory(&[
            ("a.bf", b"~,Q@\n"),
            ("a.out", b"x"),
            (".git/config", PRIVATE_TEXT),
        ]);
        let link = project.path().join(link_name);
        for target in
            [external_directory.path().join("notes.txt"), project.path().join(".git/config")]
        {
            _ = std::fs::remove_file(&link);
            symlink(&target, &link).unwrap();
            let (_, output, stderr) = run_funge(&project, arguments, b"");
            assert!(stderr.contains("symbolic"), "{link_name} {arguments:?}: {stderr}");
            assert!(!(output + &stderr).contains("private"), "{link_name} {arguments:?}");
            assert_eq!(std::fs::read(target).unwrap(), PRIVATE_TEXT);
        }
        std::fs::remove_file(&link).unwrap();
        symlink(external_directory.path().join("missing"), &link).unwrap();
        run_funge(&project, arguments, b"");
        assert!(!external_directory.path().join("missing").exists(), "{link_name} {arguments:?}");
    }
}

#[test]
fn follows_explicit_or_internal_symlink() {
    let external_directory = create_directory(&[("a.txt", b"@ ")]);
    let project = create_directory(&[("data/a.txt", b"1 "), ("src/a.bf", b"1.@\n")]);
    symlink(external_directory.path().join("a.txt"), project.path().join("named.bf")).unwrap();
    symlink("../data/a.txt", project.path().join("src/a.out")).unwrap();
    assert_eq!(run_funge(&project, &["fmt", "named.bf"], b"").0, 0);
    assert_eq!(read_file(&external_directory, "a.txt"), b"@\n");
    assert!(run_funge(&project, &["test"], b"").1.contains("1 passed"));
}
