//! The benchmarked command lines, and the measurement of one run.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use rustix::pty;
use rustix::termios::{Winsize, tcsetwinsize};
use wait4::Wait4;

use super::shapes::Input;
use super::table::Cost;

const MAX_CPU_SECONDS: u64 = 10;
const MAX_DATA_BYTES: u64 = 4 << 30;
/// The step limit of a run is this value times the input's cell count.
pub const STEPS_PER_CELL: usize = 10;
/// Success, findings reported, and resource limit reached.
const EXPECTED_STATUSES: [i32; 3] = [0, 1, 124];

pub const COMMANDS: [&str; 27] = [
    "check",
    "check --format concise",
    "check --format json",
    "check --format sarif",
    "check --format github",
    "check --select all",
    "check --fix",
    "check --watch",
    "run",
    "run --no-jit",
    "run --profile",
    "run --profile=heat.svg",
    "analyze",
    "analyze --format json",
    "analyze --format svg",
    "fmt",
    "fmt --check",
    "fmt --diff",
    "fmt --strip-dead --diff",
    "fmt --compact --diff",
    "test",
    "test --coverage",
    "test --bless",
    "debug",
    "explain",
    "completions bash",
    "man",
];
/// Commands that read no program, and so are timed on only one shape.
const COMMANDS_WITHOUT_INPUT: [&str; 3] = ["explain", "completions bash", "man"];

pub fn accepts_input(command: &str, input: &Input) -> bool {
    let takes_one_file = ["run", "analyze", "debug"].iter().any(|name| command.starts_with(name));
    match input.path.is_dir() {
        true => !takes_one_file,
        false => !COMMANDS_WITHOUT_INPUT.contains(&command),
    }
}

pub fn changes_input(command: &str) -> bool {
    ["fmt", "check --fix", "test --bless"].contains(&command)
}

/// Returns `Err` if the benchmark itself fails; a failure of `command` is recorded in the `Cost`.
pub fn measure_command(funge_path: &Path, command: &str, input: &Input) -> io::Result<Cost> {
    let directory = tempfile::tempdir()?;
    let mut process = Command::new(funge_path);
    process.args(command.split(' ')).current_dir(&directory);
    process.args((!COMMANDS_WITHOUT_INPUT.contains(&command)).then_some(&input.path));
    if command.starts_with("run") || command.starts_with("test") {
        process.args(["--seed=1", &format!("--max-steps={}", input.cell_count * STEPS_PER_CELL)]);
    }
    let (reader, writer, stdin) = match command {
        "debug" => open_pty_with_quit_key()?,
        _ => io::pipe().map(|(reader, writer)| (reader.into(), writer.into(), Stdio::null()))?,
    };
    let mut child = process.stdin(stdin).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // `process` holds the write end of the pipe, which would prevent EOF.
    drop(process);
    set_resource_limits(&child)?;
    let (mut output_bytes, mut is_watching) = (0, false);
    // A pseudoterminal returns an error instead of EOF.
    for line in BufReader::new(File::from(reader)).split(b'\n').map_while(Result::ok) {
        output_bytes += line.len() as u64 + 1;
        if line.starts_with(b"Watching for changes") {
            is_watching = true;
            child.kill()?;
        }
    }
    let usage = child.wait4()?;
    for file in std::fs::read_dir(&directory)? {
        output_bytes += file?.metadata()?.len();
    }
    let is_expected = usage.status.code().is_some_and(|code| EXPECTED_STATUSES.contains(&code));
    Ok(Cost {
        time: usage.rusage.utime + usage.rusage.stime,
        peak_bytes: usage.rusage.maxrss,
        output_bytes: Some(output_bytes),
        failure: (!is_expected && !is_watching).then(|| usage.status.to_string()),
    })
}

/// Opens a pseudoterminal with `q` queued as input. Returns the master, the slave and stdin.
fn open_pty_with_quit_key() -> io::Result<(OwnedFd, OwnedFd, Stdio)> {
    let flags = pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    pty::unlockpt(&master)?;
    let slave = pty::ioctl_tiocgptpeer(&master, flags)?;
    tcsetwinsize(&master, Winsize { ws_row: 50, ws_col: 160, ws_xpixel: 0, ws_ypixel: 0 })?;
    rustix::io::write(&master, b"q\n")?;
    let stdin = slave.try_clone()?.into();
    Ok((master, slave, stdin))
}

/// Limits `child` to `MAX_CPU_SECONDS` of CPU time and `MAX_DATA_BYTES` of data.
pub fn set_resource_limits(child: &Child) -> io::Result<()> {
    for (resource, max) in [(Resource::Cpu, MAX_CPU_SECONDS), (Resource::Data, MAX_DATA_BYTES)] {
        let limit = Rlimit { current: Some(max), maximum: Some(max) };
        prlimit(Some(Pid::from_child(child)), resource, limit)?;
    }
    Ok(())
}
