//! Refactorings preserve comments, names and disconnected code.

use crate::{create_directory, read_file, run_funge};

/// Returns the exit status, standard error and the resulting program.
fn run_refactor(program: &[u8], action: &str) -> (i32, String, Vec<u8>) {
    let directory = create_directory(&[("a.bf", program)]);
    let arguments = Vec::from_iter(["refactor", "a.bf"].into_iter().chain(action.split(' ')));
    let (status, _, stderr) = run_funge(&directory, &arguments, b"");
    (status, stderr, read_file(&directory, "a.bf"))
}

#[track_caller]
fn assert_rejected(program: &[u8], action: &str, reason: &str) {
    let (status, stderr, result) = run_refactor(program, action);
    assert!(status == 1 && stderr.contains(reason), "{status} {stderr}");
    assert_eq!(result, program);
}

#[test]
fn rejects_deleting_nonblank_row_or_column() {
    assert_rejected(
        b"&    v\n@.+1 < add\n\n^ unused\n",
        "delete-row 1",
        "`<` at (5, 1) is on the deleted",
    );
    assert_rejected(b"v\n   note\n@\n", "delete-row 1", "comment at (3, 1) is on the deleted");
    assert_rejected(b"&1+  .v\n@     <\n", "delete-column 2", "`+` at (2, 0) is on the deleted");
    assert_eq!(run_refactor(b"v\n\n@ note\n", "delete-row 1").2, b"v\n@ note\n");
}

#[test]
fn moving_variable_preserves_comment_character() {
    let result = run_refactor(b"&31p31g.@\nSquare a number\n", "move 3,1,1,1 0,3").2;
    assert_eq!(result, b"&03p03g.@\nSquare a number\n");
    let result = run_refactor(b"&71p71g.@\nSquare a number\n", "move 7,1,1,1 0,3").2;
    assert_eq!(result, b"&03p03g.@\nSquare a number\n");
}

#[test]
fn rotation_preserves_comment_text() {
    let shift_jis = b"\x93\xfa\x96\x7b\x8c\xea";
    for comment in [&b"Add one"[..], "日本語".as_bytes(), shift_jis] {
        for block in ["1,0,2,1", "0,0,20,1"] {
            let result =
                run_refactor(&[b"&1+.@  ", comment, b"\n"].concat(), &format!("rotate {block}")).2;
            assert!(
                result.windows(comment.len()).any(|it| it == comment),
                "{}",
                result.escape_ascii()
            );
        }
    }
    let rotated = run_refactor(b"&1+.@  Add one\n", "rotate 1,0,2,1").2;
    assert!(rotated.split(|&byte| byte == b'\n').count() <= 7, "{}", rotated.escape_ascii());
    // At the end of input, Funge-98's `&` reflects into the comment.
    let reachable_comment = b"&02p02g:*v  First words\n@,+55.   <\nfunge: dialect=98\n";
    assert!(
        run_refactor(reachable_comment, "rotate 10,0,17,2")
            .2
            .windows(11)
            .any(|it| it == b"First words")
    );
    let (status, _, result) =
        run_refactor(&[b"&\"", &shift_jis[..], b"\",@\n"].concat(), "rotate 1,0,8,1");
    assert!(status == 1, "{}", result.escape_ascii());
}

#[test]
fn shrink_rejects_disconnected_code() {
    assert_rejected(b"v\n 25*\"ih\",,,@\n", "shrink", "may be disconnected code");
}

#[test]
fn refactoring_preserves_encoding() {
    assert_eq!(run_refactor(b"\xef\xbb\xbf&.@\r\n", "insert-column 1").2, b"\xef\xbb\xbf& .@\r\n");
    assert_eq!(run_refactor(b"\xfe\xff\0&\0.\0@", "insert-column 1").2, b"\xfe\xff\0&\0 \0.\0@");
}

#[test]
fn rename_preserves_config_comments() {
    let config =
        "[programs.'a.bf']\nnames = [\n  \"0,1 width\",  # in cm\n  \"1,1 height\", # signed\n]\n";
    let directory =
        create_directory(&[("a.bf", b"&01p&11p01g11g+.@\n"), ("funge.toml", config.as_bytes())]);
    assert_eq!(run_funge(&directory, &["refactor", "a.bf", "rename", "1,1", "tall"], b"").0, 0);
    assert_eq!(read_file(&directory, "funge.toml"), config.replace("height", "tall").as_bytes());
}

#[test]
fn constant_address_cell_is_named_separately() {
    let directory = create_directory(&[("a.b98", b"v\n\n>&00p&01p00g.01g.&1g.0&g.@\n")]);
    let run_rename =
        |cell, name| run_funge(&directory, &["refactor", "a.b98", "rename", cell, name], b"").0;
    assert_eq!(
        [run_rename("0,0", "size"), run_rename("0,1", "count"), run_rename("19,2", "table")],
        [0; 3]
    );
    assert_eq!(run_rename("19,2", "size"), 1);
    let config = std::fs::read(directory.path().join("funge.toml")).unwrap_or_default();
    let stored = String::from_utf8([read_file(&directory, "a.b98"), config].concat()).unwrap();
    assert!(["0,0 size", "0,1 count", " table"].iter().all(|it| stored.contains(it)), "{stored}");
    assert!(!stored.contains("-9223"), "{stored}");
}
