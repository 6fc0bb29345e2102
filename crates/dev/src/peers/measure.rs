//! Measures the time, peak memory and output of one run of a command.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use wait4::Wait4;

/// Hash of an output. Outputs are not buffered, since a child's peak RSS includes its parent's.
pub type Digest = u64;

#[derive(Clone, Copy)]
pub struct Measurement {
    pub time: Duration,
    pub peak_bytes: u64,
    /// `None` if the run timed out.
    pub output_digest: Option<Digest>,
}

pub fn measure_command(
    command: &[PathBuf],
    program: &Path,
    input: Option<&Path>,
    timeout: Duration,
) -> io::Result<Measurement> {
    let mut output = tempfile::tempfile()?;
    let input = input.map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
    // The child's standard error closes on exit, which allows waiting with a timeout.
    let (mut stderr_reader, stderr_writer) = io::pipe()?;
    let (exit_sender, exit_receiver) = mpsc::channel();
    thread::spawn(move || exit_sender.send(io::copy(&mut stderr_reader, &mut io::sink())));

    let start_time = Instant::now();
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .arg(program)
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(stderr_writer)
        .spawn()
        .map_err(|error| io::Error::other(format!("{}: {error}", command[0].display())))?;
    let has_finished = exit_receiver.recv_timeout(timeout).is_ok();
    if !has_finished {
        child.kill()?;
    }
    let peak_bytes = child.wait4()?.rusage.maxrss;
    let time = start_time.elapsed();
    output.rewind()?;
    Ok(Measurement {
        time,
        peak_bytes,
        output_digest: has_finished.then(|| compute_digest(output)).transpose()?,
    })
}

/// Hashes the contents of `reader`, excluding trailing whitespace.
pub fn compute_digest(reader: impl Read) -> io::Result<Digest> {
    let (mut reader, mut hasher) = (BufReader::new(reader), DefaultHasher::new());
    let (mut chunk, mut digest) = (Vec::new(), hasher.finish());
    while reader.by_ref().take(1 << 16).read_to_end(&mut chunk)? > 0 {
        let (body, trailing_whitespace) = chunk.split_at(chunk.trim_ascii_end().len());
        hasher.write(body);
        if !body.is_empty() {
            digest = hasher.finish();
        }
        hasher.write(trailing_whitespace);
        chunk.clear();
    }
    Ok(digest)
}

#[test]
fn digest_ignores_only_trailing_whitespace() {
    let hash_text = |text: &str| compute_digest(text.as_bytes()).unwrap();
    assert_eq!(hash_text("1 2"), hash_text(&format!("1 2{}\n", " ".repeat(100_000))));
    assert_ne!(hash_text("1 2"), hash_text("1  2"));
}
