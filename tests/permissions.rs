//! Funge-98 on the real host: each `--allow-*` flag grants only its own permission.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use assert_cmd::assert::Assert;
use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

const FLAGS: [&str; 5] =
    ["--allow-read", "--allow-write", "--allow-exec", "--allow-net", "--allow-env"];

/// Runs `code` in a directory that contains the file `data`. `«text»` pushes a string, `‹NAME›`
/// loads a fingerprint, and `¡` makes the next instruction end the program if it reflects.
fn run_code(code: &str, flags: &[&str]) -> (Assert, TempDir) {
    let mut program = code.replace('¡', "#@");
    for (open, close, prefix, suffix) in [('«', '»', "0\"", "\""), ('‹', '›', "\"", "\"4#@($$")]
    {
        while let Some((head, rest)) = program.split_once(open) {
            let (text, tail) = rest.split_once(close).unwrap();
            program =
                format!("{head}{prefix}{}{suffix}{tail}", String::from_iter(text.chars().rev()));
        }
    }
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("p.b98"), program + "@").unwrap();
    fs::write(directory.path().join("data"), "one\ntwo\n").unwrap();
    let mut command = cargo_bin_cmd!("funge");
    command.current_dir(&directory).env("SECRET", "42").args(["run", "--max-steps", "9999999"]);
    (command.args(flags).arg("p.b98").assert(), directory)
}

/// Asserts that `code` prints `expected` with only `flag`. With all other flags it must print
/// nothing, modify no file, and cause a warning that names `flag`.
#[track_caller]
fn assert_requires_flag(flag: &str, code: &str, expected: &str) -> TempDir {
    let other_flags: Vec<_> = FLAGS.into_iter().filter(|&other| other != flag).collect();
    let (denied, directory) = run_code(code, &other_flags);
    let warning = String::from_utf8_lossy(&denied.get_output().stderr).into_owned();
    assert!(warning.contains(flag) && warning.lines().count() == 1, "{code}: {warning}");
    denied.success().stdout("");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    assert_eq!(read_file(&directory, "data"), "one\ntwo\n");
    let (granted, directory) = run_code(code, &[flag]);
    granted.success().stderr("").stdout(expected.to_owned());
    directory
}

fn read_file(directory: &TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn file_reads_require_allow_read() {
    assert_requires_flag("--allow-read", "050«data»¡i06g,", "t");
    assert_requires_flag("--allow-read", "‹FILE›050«data»¡O G.,,,,$ 2R05g, L.", "4 one\nt6 ");
    assert_requires_flag("--allow-read", "‹DIRF›«.»¡C1.", "1 ");
}

#[test]
fn file_writes_require_allow_write() {
    assert_eq!(read_file(&assert_requires_flag("--allow-write", "21001«new»¡o", ""), "new"), "21");
    let directory = assert_requires_flag("--allow-write", "‹FILE›002«data»¡O«three»PC", "");
    assert_eq!(read_file(&directory, "data"), "one\ntwo\nthree");
    assert!(
        !assert_requires_flag("--allow-write", "‹FILE›«data»¡D", "").path().join("data").exists()
    );
    assert!(assert_requires_flag("--allow-write", "‹DIRF›«new»¡M", "").path().join("new").is_dir());
    assert!(
        read_file(&assert_requires_flag("--allow-write", "‹TURT›1P9FI", ""), "turtle.svg")
            .contains("<path")
    );
}

#[test]
fn update_mode_read_requires_allow_read() {
    run_code("‹FILE›003«data»O¡G.", &["--allow-write"]).0.stdout("");
    let (_, directory) = run_code("‹FILE›003«data»O¡G$$$$$$«T»PC", &["-A"]);
    assert_eq!(read_file(&directory, "data"), "one\nTwo\n");
}

#[test]
fn paths_resolve_against_current_directory() {
    let (_, directory) = run_code("‹DIRF›«d»M«d»C 11001«f»o «echo>g»=", &["-A"]);
    assert!(["d/f", "d/g"].iter().all(|name| directory.path().join(name).exists()));
}

#[test]
fn process_execution_requires_allow_exec() {
    assert_requires_flag("--allow-exec", "«exit 3»¡=.", "3 ");
}

#[test]
#[cfg(unix)]
fn subprocess_output_is_ordered_and_inherits_environment() {
    run_code("‹EVAR›«A=b»P 1.«printf $A»=2.", &["-A"]).0.stdout("1 b2 ");
}

#[test]
fn perl_requires_allow_exec() {
    assert_requires_flag("--allow-exec", "‹PERL›S.", "1 ");
}

#[test]
fn environment_requires_allow_env() {
    assert_requires_flag(
        "--allow-env",
        "‹EVAR›«SECRET»G,, «SECRET=x»P «SECRET»G, «UNSET»G.",
        "42x0 ",
    );
    let dump_system_info = |flags| run_code("0y3ff**:*k,", flags).0.get_output().stdout.clone();
    let has_secret = |output: Vec<u8>| String::from_utf8_lossy(&output).contains("SECRET=42");
    assert!(has_secret(dump_system_info(&["--allow-env"])) && !has_secret(dump_system_info(&[])));
}

#[test]
fn y_reports_granted_permissions() {
    for (flag, expected) in FLAGS.into_iter().zip(["3 ", "5 ", "9 ", "1 ", "1 "]) {
        run_code("1y.", &[flag]).0.stdout(expected);
    }
}

#[test]
fn sockets_require_allow_net() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        let mut byte = [0];
        connection.read_exact(&mut byte).unwrap();
        connection.write_all(&[byte[0] + 1]).unwrap();
    });
    let connect_code = format!("‹SOCK›‹SCKE›221¡S:09p 2‹STRN›«{port}»V\"NRTS\"4)«127.0.0.1»¡H¡C");
    assert_requires_flag(
        "--allow-net",
        &format!("{connect_code} 09gP. 'a05p 05109g¡W. 05909g¡R.05g, 09g¡K"),
        "0 1 1 b",
    );
    server.join().unwrap();
}

#[test]
fn terminal_requires_no_permission() {
    run_code("‹TERM›42G01-U0DL", &[]).0.stderr("").stdout("\x1b[3;5H\x1b[1B\x1b[K");
}

#[test]
#[cfg(unix)]
fn unbounded_file_stops_at_memory_limit() {
    for code in ["050«/dev/zero»i", "‹FILE›000«/dev/zero»OG"] {
        run_code(code, &["--allow-read", "--max-memory", "4M"]).0.code(124);
    }
}
