//! Runs a test on an external interpreter.

use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// The command argument that is replaced with the program's path.
const PLACEHOLDER: &str = "{}";
const MAX_STDERR_BYTES: u64 = 2 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The timeout for reading standard error after the process has exited.
const STDERR_TIMEOUT: Duration = Duration::from_millis(100);

/// An interpreter command, split into words by shell rules but executed without a shell.
#[derive(Clone)]
pub struct ExternalInterpreter {
    pub command: String,
    executable: String,
    arguments: Vec<String>,
}

pub struct ProcessOutput {
    pub output: Vec<u8>,
    /// The first `MAX_STDERR_BYTES` of standard error.
    pub stderr: Vec<u8>,
    /// The exit status, or the reason why the process has none.
    pub exit_status: Result<u8, String>,
}

impl FromStr for ExternalInterpreter {
    type Err = &'static str;

    fn from_str(command: &str) -> Result<Self, Self::Err> {
        let mut words =
            shlex::split(command).ok_or("unterminated quote in the command")?.into_iter();
        let executable = words.next().ok_or("expected a command, such as `cfunge`")?;
        let mut arguments: Vec<_> = words.collect();
        if !arguments.iter().any(|word| word == PLACEHOLDER) {
            arguments.push(PLACEHOLDER.to_owned());
        }
        Ok(Self { command: command.to_owned(), executable, arguments })
    }
}

impl ExternalInterpreter {
    pub fn run(
        &self,
        program: &Path,
        input: &[u8],
        max_output_bytes: usize,
        timeout: Duration,
    ) -> io::Result<ProcessOutput> {
        let start_time = Instant::now();
        let mut child = self.spawn_process(program, input)?;
        let output = read_in_background(child.stdout.take(), max_output_bytes as u64 + 1);
        let stderr = read_in_background(child.stderr.take(), MAX_STDERR_BYTES);
        let output = output.recv_timeout(timeout).unwrap_or_default();
        let exit_status = loop {
            if output.len() > max_output_bytes {
                break Err(format!("stopped: the output exceeded {max_output_bytes} bytes"));
            }
            if start_time.elapsed() >= timeout {
                let seconds = timeout.as_secs();
                break Err(format!("timed out after {seconds} s; raise `--against-timeout`"));
            }
            match child.try_wait()? {
                Some(status) => {
                    break status
                        .code()
                        .map(|it| it as u8)
                        .ok_or(format!("terminated by {status}"));
                }
                None => std::thread::sleep(POLL_INTERVAL),
            }
        };
        _ = child.kill();
        child.wait()?;
        Ok(ProcessOutput {
            output,
            stderr: stderr.recv_timeout(STDERR_TIMEOUT).unwrap_or_default(),
            exit_status,
        })
    }

    fn spawn_process(&self, program: &Path, input: &[u8]) -> io::Result<Child> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        // Prefixed with `./` so that a file name is never parsed as a flag.
        let program = Path::new(".").join(program);
        let arguments = self.arguments.iter().map(|word| match word.as_str() {
            PLACEHOLDER => program.as_os_str(),
            word => OsStr::new(word),
        });
        let mut command = Command::new(&self.executable);
        command.args(arguments).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }
}

/// Sends the first `max_bytes` of `stream`, then drains it so that its writer never blocks.
fn read_in_background(
    stream: Option<impl Read + Send + 'static>,
    max_bytes: u64,
) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let (mut stream, mut bytes) = (stream?, Vec::new());
        _ = stream.by_ref().take(max_bytes).read_to_end(&mut bytes);
        _ = sender.send(bytes);
        io::copy(&mut stream, &mut io::sink()).ok()
    });
    receiver
}
