//! End-to-end tests of `funge run`: buffering, flags, warnings and limits.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

/// Maximum wait for a subprocess to exit or print.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Pushes 15 to the 16th power, which is close to `i64::MAX`.
const PUSH_HUGE_NUMBER: &str = "ff*:*:*:*";

#[derive(Debug, PartialEq)]
struct RunResult {
    status: i32,
    stdout: String,
    stderr: String,
}

fn create_command(program: &str, flags: &str) -> (TempDir, Command) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("p.bf"), program).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_funge"));
    command.current_dir(&directory).arg("run").args(flags.split_whitespace()).arg("p.bf");
    (directory, command)
}

/// Runs `program` with and without the JIT, and asserts that the results are equal.
fn run_program(program: &str, flags: &str) -> RunResult {
    let [compiled, interpreted] = ["", "--no-jit"].map(|tier| {
        let (_directory, command) = create_command(program, &format!("{flags} {tier}"));
        let output = assert_cmd::Command::from_std(command).timeout(TIMEOUT).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        RunResult { status: output.status.code().expect(program), stdout, stderr }
    });
    assert_eq!(compiled, interpreted, "{program}");
    compiled
}

/// A running `funge` subprocess, which is killed on drop.
struct RunningProgram {
    child: Child,
    _directory: TempDir,
}

impl RunningProgram {
    fn start(program: &str) -> Self {
        let (_directory, mut command) = create_command(program, "");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { child: command.spawn().unwrap(), _directory }
    }

    fn expect_output(&mut self, text: &str) {
        let (mut stdout, mut bytes) = (self.child.stdout.take().unwrap(), vec![0; text.len()]);
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            sender.send(stdout.read_exact(&mut bytes).map(|()| (stdout, bytes)))
        });
        let (stdout, bytes) = receiver.recv_timeout(TIMEOUT).unwrap().unwrap();
        assert_eq!(bytes, text.as_bytes());
        self.child.stdout = Some(stdout);
    }
}

impl Drop for RunningProgram {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn assert_stops(program: &str, flags: &str, reason: &str) {
    let result = run_program(program, flags);
    assert_eq!(result.status, 124, "{program}: {result:?}");
    assert!(result.stderr.contains(reason), "{program}: {result:?}");
}

#[test]
fn flushes_prompt_before_reading_input() {
    let mut process = RunningProgram::start("\"?\",&2*.~~,@");
    process.expect_output("?");
    process.child.stdin.as_mut().unwrap().write_all(b"21\n").unwrap();
    process.expect_output("42 ");
    process.child.stdin.as_mut().unwrap().write_all(b"!").unwrap();
    process.expect_output("!");
}

#[test]
fn flushes_output_during_computation() {
    RunningProgram::start("7.><").expect_output("7 ");
}

#[test]
fn flushes_output_during_long_step() {
    // The second program prints 100 times first, so that its output is buffered.
    for (print_code, expected) in [("7.", "7 ".to_owned()), (&"7.".repeat(100), "7 ".repeat(100))] {
        RunningProgram::start(&format!("{print_code}{PUSH_HUGE_NUMBER}kz funge: dialect=98"))
            .expect_output(&expected);
    }
}

#[test]
#[cfg(unix)]
fn flushes_output_on_signal() {
    use std::os::unix::process::ExitStatusExt;
    let printed = "7 ".repeat(100);
    for blocking_code in ["><", &format!("{PUSH_HUGE_NUMBER}kz"), "~"] {
        let mut process = RunningProgram::start(&format!(
            "{}{blocking_code} funge: dialect=98",
            "7.".repeat(100)
        ));
        process.expect_output(&printed[..80]);
        let pid = process.child.id().to_string();
        assert!(Command::new("sh").args(["-c", "kill $0", &pid]).status().unwrap().success());
        process.expect_output(&printed[80..]);
        // `wait` closes stdin; take it first, so that EOF cannot be what ends the program.
        let _input = process.child.stdin.take();
        assert_eq!(process.child.wait().unwrap().signal(), Some(15), "{blocking_code}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn default_memory_limit_respects_system_limit() {
    for (program, flags) in [("\"ih\",,>1<", ""), ("\"ih\",,>#<t<", "--dialect 98")] {
        let (directory, _) = create_command(program, "");
        let script = format!("ulimit -v 262144 && exec \"$0\" run {flags} p.bf");
        let mut shell = Command::new("sh");
        shell.current_dir(&directory).args(["-c", &script, env!("CARGO_BIN_EXE_funge")]);
        let output = shell.output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..2]), (Some(124), &b"hi"[..]));
        assert!(String::from_utf8_lossy(&output.stderr).contains("memory limit of 96 MiB"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_limit_above_system_limit_ends_in_error() {
    // A growing stack, sparse cells, and a growing dense array.
    for allocating_code in [">1<", "v\n      >1+::f*:*:p", "v\n      >1+::::d%\\d/3+p"] {
        let (directory, _) = create_command(&format!("\"ih\",,{allocating_code}"), "");
        let script = "ulimit -v 262144 && exec \"$0\" run --dialect 98 --max-memory 99G p.bf";
        let mut shell = Command::new("sh");
        shell.current_dir(&directory).args(["-c", script, env!("CARGO_BIN_EXE_funge")]);
        let output = shell.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (output.status.code(), &output.stdout[..2]),
            (Some(124), &b"hi"[..]),
            "{stderr}"
        );
        assert!(stderr.contains("memory") && !stderr.contains("raise"), "{stderr}");
    }
}

#[test]
fn late_runtime_warning_is_reported_once() {
    // Each loop is JIT-compiled before its counter triggers the warning.
    for (program, flags, expected) in [
        ("1+:55*:*4*/01p", "", "1:14 (13, 0): 256 does not fit in a cell and is stored as 0"),
        ("1+:55*:*4*/9-7\\%$", "", "1:16 (15, 0): `%` by zero gives 0"),
    ] {
        let stderr = run_program(program, &format!("{flags} --max-steps 10000000")).stderr;
        assert!(stderr.contains(expected) && stderr.matches("warning").count() == 1, "{stderr}");
    }
    for program in ["55*8*00p@", "01-00p@", "70%@ funge: dialect=98"] {
        assert_eq!(run_program(program, "").stderr, "", "{program}");
    }
}

#[test]
fn warns_on_dropped_minus_sign_but_not_hyphen() {
    for (input, warning_count) in
        [("-5 -6", 1), ("4, -5", 1), ("3-5", 0), ("1 x-5", 0), ("1 - 5", 0)]
    {
        let (_directory, command) = create_command("&&@", "--dialect 98");
        let output = assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.matches("-5 is read as 5").count(), warning_count, "{input}: {stderr}");
        assert_eq!(stderr.lines().count(), warning_count, "{input}: {stderr}");
    }
}

#[test]
fn trace_prints_one_line_per_step() {
    let result = run_program("\"a\"1k.@", "--dialect 98 --trace");
    let lines: Vec<_> = result
        .stderr
        .lines()
        .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(result.stdout, "97 0 ");
    assert_eq!(lines[1], "2 (1, 0) 'a' []");
    assert_eq!(
        lines[4..],
        ["5 (4, 0) k [97 1]", "6 (5, 0) . [97]", "7 (5, 0) . []", "8 (6, 0) @ []"]
    );
    assert!(run_program("t@", "--dialect 98 --trace").stderr.contains("thread 1 "));
}

#[test]
fn closed_pipe_exits_silently() {
    let mut process = RunningProgram::start("1.");
    process.expect_output("1 1 ");
    process.child.stdout = None;
    let stderr = std::io::read_to_string(process.child.stderr.take().unwrap()).unwrap();
    assert_eq!((process.child.wait().unwrap().code(), &*stderr), (Some(0), ""));
}

#[test]
fn propagates_program_exit_status() {
    assert_eq!(run_program("7q", "--dialect 98").status, 7);
    assert_eq!(run_program("7@", "").status, 0);
}

#[test]
fn seed_determines_random_choices() {
    let run_with_seed =
        |seed| run_program(">?1.v\n^.2< <\n ^", &format!("--max-steps 2000 --seed {seed}")).stdout;
    assert_eq!(run_with_seed(1), run_with_seed(1));
    assert_ne!(run_with_seed(1), run_with_seed(2));
}

#[test]
fn step_limit_counts_instructions_and_flushes_output() {
    assert_eq!(run_program("1  .  @", "--max-steps 3").status, 0);
    let result = run_program("1  .  @", "--max-steps 2");
    assert_eq!((result.status, &*result.stdout), (124, "1 "));
    assert!(result.stderr.contains("p.bf:1:7 (6, 0): stopped after 2 steps"), "{result:?}");
}

#[test]
fn step_limit_bounds_huge_counts() {
    for body in ["kz", "k#", "::kkkz", "j", "kt", "y"] {
        assert_stops(
            &format!("{PUSH_HUGE_NUMBER}{body}"),
            "--dialect 98 --max-steps 9999",
            "--max-steps",
        );
    }
}

#[test]
fn memory_limit_bounds_all_allocations() {
    let flags = "--dialect 98 --max-memory 1M --max-steps 10000000";
    let allocating_programs = ["1", "\"a", "1+::f+:p", "1+::0p", "#<t", "0{", "0y", "\"AMOR\"4($$"];
    for program in allocating_programs {
        assert_stops(&format!("v\n>{program}"), flags, "memory limit of 1 MiB");
    }
    for body in ["k1", "kt", "{", "0\\-{", "1{u", "1{0\\-u", "1{}"] {
        assert_stops(&format!("{PUSH_HUGE_NUMBER}{body}@"), flags, "memory limit of 1 MiB");
    }
    assert_stops("1", "--max-memory 1M", "--max-memory");
}

#[test]
fn default_memory_limit_rejects_huge_count() {
    assert_stops(&format!("{PUSH_HUGE_NUMBER}{{@"), "--dialect 98", "memory limit of 1 GiB");
}

#[test]
fn freed_memory_is_reusable() {
    assert_stops("ff*f*{0}", "--dialect 98 --max-memory 1M --max-steps 100000", "--max-steps");
}

#[test]
fn reports_thread_in_empty_space() {
    for program in ["\n@", ";", "; ;"] {
        assert_stops(program, "--dialect 98", "thread 0 cannot reach an instruction");
    }
    assert_stops("\n@", "", "thread 0 cannot reach an instruction");
}

#[test]
fn reports_each_warning_once_with_location_and_remedy() {
    let wide = format!("@{}>\n{}@", " ".repeat(80), " ".repeat(90));
    for (program, location, remedy) in [
        ("1aa@", "p.bf:1:2 (1, 0)", "--dialect 98"),
        ("099*g099*g@", "p.bf:1:5 (4, 0)", "--playfield"),
        ("001-0p001-0p@", "p.bf:1:6 (5, 0)", "--dialect 98"),
        (&wide, "p.bf:1:82 (81, 0)", "--dialect 93-wide"),
    ] {
        let RunResult { status, stdout, stderr } = run_program(program, "");
        assert_eq!((status, &*stdout, stderr.lines().count()), (0, "", 1), "{stderr}");
        assert!(stderr.contains(location) && stderr.contains(remedy), "{stderr}");
        assert_eq!(run_program(program, "--quiet").stderr, "");
    }
}

#[test]
fn flags_override_dialect() {
    let (store, square) = ("55*8*00p00g.@", "44*:*:*:*.@");
    for (program, flags, expected) in [
        (store, "", "-56 "),
        (store, "--cell u8", "200 "),
        (store, "--dialect 93-wide", "200 "),
        (square, "", "4294967296 "),
        (square, "--word i32", "0 "),
        ("70/.@", "", "What do you want 7/0 to be? 7 "),
        ("70/.@", "--div-zero zero", "0 "),
        ("099*g.@", "--quiet", "0 "),
        ("099*g.@", "--playfield 80x100", "32 "),
        ("099*g.@", "--playfield 4000000000x4000000000", "32 "),
    ] {
        assert_eq!(run_program(program, flags).stdout, expected, "{program} {flags}");
    }
}

#[test]
fn warns_on_invalid_directive() {
    let result = run_program("1.@ funge: dialect=89", "");
    assert_eq!(result.stdout, "1 ");
    assert!(result.stderr.contains("p.bf:1:20 (19, 0): this setting is ignored"), "{result:?}");
}

#[test]
fn reports_unterminated_comment_after_position_overflow() {
    // The delta is `i64::MAX`: each move overflows and ends two cells further west.
    let jump = "2:*:*:*:*:*:2/*1-0";
    let result = run_program(&format!("v\n>{jump}#;zx"), "--dialect 98 --max-steps 1000");
    assert_eq!(result.status, 124);
    assert!(result.stderr.contains("cannot reach an instruction"), "{result:?}");
}

#[test]
fn diagnoses_empty_program_and_no_break_space() {
    assert_stops("", "", "the program is empty");
    for flags in ["", "--dialect 98"] {
        let result = run_program("1\u{a0}.@", flags);
        assert!(result.stderr.contains("pasted no-break space"), "{result:?}");
    }
}
