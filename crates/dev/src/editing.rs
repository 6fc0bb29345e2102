//! Measures the latency of LSP requests to a `funge lsp` subprocess.

pub mod client;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use client::{Client, make_range};
use funge_core::Language;
use serde_json::{Value, json};

const REQUESTS: [&str; 12] = [
    "textDocument/hover",
    "textDocument/documentHighlight",
    "textDocument/definition",
    "textDocument/references",
    "textDocument/documentSymbol",
    "textDocument/completion",
    "textDocument/inlayHint",
    "textDocument/semanticTokens/range",
    "textDocument/semanticTokens/full",
    "textDocument/codeAction",
    "textDocument/formatting",
    "funge/cursor",
];
const SMALL_SIZE_CLASS: &str = "within 80x25";
const LARGE_SIZE_CLASS: &str = "larger";
const SCREEN_LINE_COUNT: usize = 60;
const SOAK_SAMPLE_COUNT: usize = 5;

/// Time edits and every request of `funge lsp` on a directory of programs
#[derive(clap::Args)]
pub struct Args {
    /// Program files or directories
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The binary to measure
    #[arg(long, default_value = "target/release/funge")]
    funge: PathBuf,
    /// Number of edits per program; they alternately overwrite a cell and restore it
    #[arg(long, default_value_t = 10)]
    edits: usize,
    /// Number of edits to the first program while sampling the server's memory
    #[arg(long, default_value_t = 10_000)]
    soak: usize,
    /// Skip the generated program of 2000x1000 cells
    #[arg(long)]
    no_huge: bool,
}

/// An open document and the edits made to it.
struct Session<'a> {
    client: &'a mut Client,
    name: String,
    uri: String,
    /// The line, column and byte of each cell that may be edited.
    cells: Vec<(usize, usize, u8)>,
    rng: fastrand::Rng,
    version: u64,
    /// Time from `didOpen` to the first diagnostics.
    open_latency: Duration,
    overwritten_cell: Option<(usize, usize, u8)>,
}

/// Maps (size class, operation) to samples of (latency, program name).
type Latencies = BTreeMap<(&'static str, &'static str), Vec<(Duration, String)>>;

pub fn run(args: Args) -> crate::CommandResult {
    let mut client = Client::start(&args.funge, &json!({}))?;
    let programs = find_programs(&args.paths)?;
    let mut latencies = Latencies::new();
    for (name, text) in &programs {
        let is_small = text.lines().count() <= 25 && text.lines().all(|line| line.len() <= 80);
        let size_class = if is_small { SMALL_SIZE_CLASS } else { LARGE_SIZE_CLASS };
        Session::open(&mut client, name, text)?.measure_requests(
            size_class,
            args.edits,
            &mut latencies,
        )?;
    }
    if !args.no_huge {
        Session::open(&mut client, "huge.b98", &generate_huge_program())?.measure_requests(
            "2000x1000",
            args.edits.min(4),
            &mut latencies,
        )?;
    }
    print_latencies(latencies);
    if let Some((name, text)) = programs.first().filter(|_| args.soak > 0) {
        let mut client = Client::start(&args.funge, &json!({}))?;
        Session::open(&mut client, name, text)?.run_soak_test(args.soak)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Edits the program at `path` and sends every request. Returns (operation, latency) pairs.
#[cfg(target_os = "linux")]
pub fn time_program(
    client: &mut Client,
    path: &Path,
    edit_count: usize,
) -> io::Result<impl Iterator<Item = (&'static str, Duration)> + use<>> {
    let (name, text) = (path.to_string_lossy(), std::fs::read_to_string(path)?);
    let mut latencies = Latencies::new();
    Session::open(client, &name, &text)?.measure_requests(
        LARGE_SIZE_CLASS,
        edit_count,
        &mut latencies,
    )?;
    Ok(latencies
        .into_iter()
        .flat_map(|((_, operation), samples)| samples.into_iter().map(move |it| (operation, it.0))))
}

impl<'a> Session<'a> {
    fn open(client: &'a mut Client, name: &str, text: &str) -> io::Result<Self> {
        // An untitled URI has no funge.toml, so the language ID selects the dialect.
        let uri = format!("untitled:{}", fastrand::u64(..));
        let is_98 = Language::from_path(Path::new(name)).is_some_and(Language::is_98);
        let start_time = Instant::now();
        client.open(&uri, if is_98 { "befunge98" } else { "befunge" }, text)?;
        client.wait_for_diagnostics(&uri, 0)?;
        let open_latency = start_time.elapsed();
        let lines = text.lines().enumerate().filter(|(_, line)| line.is_ascii());
        let cells =
            lines.flat_map(|(y, line)| line.bytes().enumerate().map(move |(x, byte)| (y, x, byte)));
        let cells = cells.filter(|cell| cell.2.is_ascii_graphic()).collect();
        let rng = fastrand::Rng::with_seed(1);
        Ok(Self {
            client,
            name: name.to_owned(),
            uri,
            cells,
            rng,
            version: 0,
            open_latency,
            overwritten_cell: None,
        })
    }

    fn measure_requests(
        mut self,
        size_class: &'static str,
        edit_count: usize,
        latencies: &mut Latencies,
    ) -> io::Result<()> {
        let name = self.name.clone();
        latencies
            .entry((size_class, "open to diagnostics"))
            .or_default()
            .push((self.open_latency, name.clone()));
        let mut record_latency = |operation, start_time: Instant| {
            latencies
                .entry((size_class, operation))
                .or_default()
                .push((start_time.elapsed(), name.clone()))
        };
        for _ in 0..edit_count {
            let start_time = Instant::now();
            self.edit_cell()?;
            if size_class != SMALL_SIZE_CLASS {
                self.send_request("textDocument/hover")?;
                record_latency("hover during analysis", start_time);
            }
            self.client.wait_for_diagnostics(&self.uri, self.version)?;
            record_latency("edit to diagnostics", start_time);
            // A small program's first hover waits for the stack values.
            self.send_request("textDocument/hover")?;
            record_latency("edit to first hover", start_time);
            for method in REQUESTS {
                let start_time = Instant::now();
                self.send_request(method)?;
                record_latency(method.trim_start_matches("textDocument/"), start_time);
            }
        }
        self.client.pending_messages.clear();
        self.client.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri } }))
    }

    fn run_soak_test(mut self, edit_count: usize) -> io::Result<()> {
        println!("\nmemory while editing {}", self.name);
        for _ in 0..SOAK_SAMPLE_COUNT {
            for _ in 0..edit_count.div_ceil(SOAK_SAMPLE_COUNT) {
                self.edit_cell()?;
                self.client.wait_for_diagnostics(&self.uri, self.version)?;
            }
            let resident_size = crate::memory::get_resident_bytes(&self.client.process);
            let resident_size = resident_size.map(|bytes| format!("{} kB", bytes >> 10));
            let resident_size = resident_size.as_deref().unwrap_or("available only on Linux");
            println!("{:>8} edits  {resident_size}", self.version);
        }
        Ok(())
    }

    fn edit_cell(&mut self) -> io::Result<()> {
        const TYPED_BYTES: &[u8] = b"0123456789+-*/%!`><^v_|\":\\$.,#gp&~@ ";
        let (line, column, byte) = self.overwritten_cell.take().unwrap_or_else(|| {
            let (line, column, _) =
                *self.overwritten_cell.insert(choose_cell(&mut self.rng, &self.cells));
            (line, column, TYPED_BYTES[self.rng.usize(..TYPED_BYTES.len())])
        });
        self.version += 1;
        let change =
            json!({ "range": make_range(line, column, column + 1), "text": char::from(byte) });
        self.client.change(&self.uri, self.version, change)
    }

    /// Sends the union of all requests' parameters; the server ignores unknown fields.
    fn send_request(&mut self, method: &str) -> io::Result<Value> {
        let (line, column, _) = choose_cell(&mut self.rng, &self.cells);
        let mut request_range = make_range(line, column, column + 1);
        if method != "textDocument/codeAction" {
            request_range["end"]["line"] = json!(line + SCREEN_LINE_COUNT);
        }
        let params = json!({
            "textDocument": { "uri": self.uri },
            "position": request_range["start"],
            "range": request_range,
            "context": { "includeDeclaration": true, "diagnostics": [], "triggerKind": 1 },
            "options": { "tabSize": 1, "insertSpaces": true },
        });
        let response = self.client.request(method, params)?;
        // The server rejects `semanticTokens/full` for very large documents.
        match response.get("error").filter(|_| !method.ends_with("/full")) {
            Some(error) => {
                Err(io::Error::other(format!("{method} failed on {}: {error}", self.name)))
            }
            None => Ok(response),
        }
    }
}

fn choose_cell(rng: &mut fastrand::Rng, cells: &[(usize, usize, u8)]) -> (usize, usize, u8) {
    rng.choice(cells).copied().unwrap_or((0, 0, b' '))
}

fn find_programs(paths: &[PathBuf]) -> io::Result<Vec<(String, String)>> {
    let mut programs = Vec::new();
    for entry in paths.iter().flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()) {
        let entry = entry?;
        if entry.file_type().is_file() && Language::from_path(entry.path()).is_some() {
            let text = String::from_utf8_lossy(&std::fs::read(entry.path())?).into_owned();
            programs.push((entry.file_name().to_string_lossy().into_owned(), text));
        }
    }
    Ok(programs)
}

/// Generates a 2000x1000 program with one zigzag path through every row.
fn generate_huge_program() -> String {
    let (east_row, west_row) = ("12+$".repeat(499), "$+21".repeat(499));
    format!(">  {east_row}v\nv  {west_row}<\n").repeat(500) + "@"
}

fn print_latencies(latencies: Latencies) {
    println!(
        "{:<13} {:<22} {:>6} {:>8} {:>8} {:>8}  slowest",
        "programs", "milliseconds", "count", "median", "p99", "max"
    );
    for ((size_class, operation), mut samples) in latencies {
        samples.sort();
        let get_percentile = |percent: usize| &samples[(samples.len() * percent).div_ceil(100) - 1];
        let [median, p99, max] =
            [50, 99, 100].map(|percent| get_percentile(percent).0.as_secs_f64() * 1e3);
        println!(
            "{size_class:<13} {operation:<22} {:>6} {median:>8.2} {p99:>8.2} {max:>8.2}  {}",
            samples.len(),
            get_percentile(100).1
        );
    }
}
