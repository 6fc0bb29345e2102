//! Measures the latency of DAP requests to a `funge dap` subprocess.

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Reads and writes a cell in each of 72 million iterations of 15 steps.
const DEFAULT_PROGRAM: &str = r#""d"::**89**>05g1+05p1-:  v
           ^             _@"#;
const REPEAT_COUNT: usize = 10;
const MAX_BREAKPOINTS: usize = 100;
/// Requests that respond immediately and complete with a `stopped` event.
const RESUME_COMMANDS: [&str; 7] =
    ["configurationDone", "continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue"];

/// Time every request of `funge dap`, at the end of a long run
#[derive(clap::Args)]
pub struct Args {
    /// The program [default: a counting loop]
    program: Option<PathBuf>,
    #[arg(long)]
    dialect: Option<String>,
    /// Step limit of the run
    #[arg(long, default_value_t = 1_000_000_000)]
    steps: u64,
    /// The binary to measure
    #[arg(long, default_value = "target/release/funge")]
    funge: PathBuf,
}

pub struct Client {
    pub process: Child,
    pub latencies: BTreeMap<&'static str, Vec<Duration>>,
    /// Peak resident size in bytes; `None` until measured.
    pub peak_memory: Option<u64>,
    requests: ChildStdin,
    messages: BufReader<ChildStdout>,
    step_count: u64,
}

pub fn run(args: Args) -> crate::CommandResult {
    let directory = tempfile::tempdir()?;
    let default_path = directory.path().join("count.bf");
    std::fs::write(&default_path, DEFAULT_PROGRAM)?;
    let mut client = Client::start(&args.funge)?;
    let steps_per_second =
        client.measure_session(&args.program.unwrap_or(default_path), args.dialect, args.steps)?;
    println!("| Request | Median, ms | Max, ms |\n|---|--:|--:|");
    for (request, latencies) in &mut client.latencies {
        latencies.sort();
        let [median, max] =
            [latencies.len() / 2, latencies.len() - 1].map(|it| latencies[it].as_secs_f64() * 1e3);
        println!("| `{request}` | {median:.2} | {max:.2} |");
    }
    println!("\ncontinue: {:.0} million steps per second", steps_per_second / 1e6);
    if let Some(bytes) = client.peak_memory {
        println!("peak memory: {} MB", bytes / 1_000_000);
    }
    Ok(ExitCode::SUCCESS)
}

impl Client {
    pub fn start(funge_path: &Path) -> io::Result<Self> {
        let mut process = Command::new(funge_path)
            .arg("dap")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let requests = process.stdin.take().expect("stdin is piped");
        let messages = BufReader::new(process.stdout.take().expect("stdout is piped"));
        Ok(Self {
            process,
            latencies: BTreeMap::new(),
            peak_memory: None,
            requests,
            messages,
            step_count: 0,
        })
    }

    /// Runs `program` to its end with breakpoints whose conditions are false, then times every
    /// request. Returns the steps per second of the run.
    pub fn measure_session(
        &mut self,
        program: &Path,
        dialect: Option<String>,
        max_steps: u64,
    ) -> io::Result<f64> {
        let launch = json!({
            "program": program, "dialect": dialect, "stopOnEntry": true,
            "input": "", "seed": 1, "maxSteps": max_steps,
        });
        self.time_request("initialize", json!({}), 1)?;
        self.time_request("launch", launch, 1)?;
        self.time_request("setBreakpoints", create_exit_breakpoints(program)?, REPEAT_COUNT)?;
        self.time_request("setExceptionBreakpoints", json!({ "filters": ["end"] }), REPEAT_COUNT)?;
        self.time_request("configurationDone", json!({}), 1)?;
        let run_time = self.time_request("continue", json!({}), 1)?;
        let steps_per_second = self.step_count as f64 / run_time.as_secs_f64();
        // Alternate directions, since a step past the end terminates the session.
        for command in ["stepBack", "next", "stepBack", "stepIn"].repeat(REPEAT_COUNT) {
            self.time_request(command, json!({}), 1)?;
        }
        // The state is read-only once the program has ended.
        self.time_request("stepBack", json!({}), 1)?;
        for command in ["threads", "stackTrace", "scopes"] {
            self.time_request(command, json!({}), REPEAT_COUNT)?;
        }
        for scope in 1..=4 {
            self.time_request("variables", json!({ "variablesReference": scope }), REPEAT_COUNT)?;
        }
        self.time_request("evaluate", json!({ "expression": "top + cell(0, 0)" }), REPEAT_COUNT)?;
        self.time_request("dataBreakpointInfo", json!({ "name": "cell(0, 0)" }), REPEAT_COUNT)?;
        self.time_request("setDataBreakpoints", json!({ "breakpoints": [] }), REPEAT_COUNT)?;
        self.time_request(
            "setExpression",
            json!({ "expression": "cell(0)", "value": "cell(0)" }),
            REPEAT_COUNT,
        )?;
        let scopes = self.send_request("scopes", json!({}))?;
        let mut scopes = scopes["body"]["scopes"].as_array().into_iter().flatten();
        let cells_scope =
            scopes.find(|scope| scope["name"] == "Changed cells").unwrap_or(&Value::Null);
        let variable = json!({
            "variablesReference": cells_scope["variablesReference"], "name": "(0)", "value": "cell(0)",
        });
        self.time_request("setVariable", variable, 1)?;
        self.time_request("reverseContinue", json!({}), 1)?;
        self.time_request("stepOut", json!({}), 1)?;
        self.time_request("pause", json!({}), 1)?;
        self.time_request("terminate", json!({}), 1)?;
        self.peak_memory = crate::memory::get_peak_bytes(&self.process);
        self.time_request("disconnect", json!({}), 1)?;
        Ok(steps_per_second)
    }

    /// Sends the request `repeat_count` times, records each latency and returns the last.
    fn time_request(
        &mut self,
        command: &'static str,
        arguments: Value,
        repeat_count: usize,
    ) -> io::Result<Duration> {
        let mut elapsed = Duration::ZERO;
        for _ in 0..repeat_count {
            let (arguments, start_time) = (arguments.clone(), Instant::now());
            self.send_request(command, arguments)?;
            elapsed = start_time.elapsed();
            self.latencies.entry(command).or_default().push(elapsed);
        }
        Ok(elapsed)
    }

    /// Returns the response, or the `stopped` event if `command` is in `RESUME_COMMANDS`.
    fn send_request(&mut self, command: &str, arguments: Value) -> io::Result<Value> {
        let request =
            json!({ "seq": 1, "type": "request", "command": command, "arguments": arguments });
        funge_wire::write_message(&mut self.requests, &request)?;
        loop {
            let message =
                funge_wire::read_message::<Value>(&mut self.messages).and_then(Result::ok);
            let message =
                message.ok_or_else(|| io::Error::other(format!("no response to {command}")))?;
            if message["success"] == false
                || message["event"] == "exited" && command != "disconnect"
            {
                return Err(io::Error::other(format!("{command} failed: {message}")));
            }
            self.step_count = message["body"]["steps"].as_u64().unwrap_or(self.step_count);
            let is_complete = match RESUME_COMMANDS.contains(&command) {
                true => message["event"] == "stopped",
                false => message["type"] == "response",
            };
            if is_complete {
                return Ok(message);
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn create_exit_breakpoints(program: &Path) -> io::Result<Value> {
    let text = String::from_utf8_lossy(&std::fs::read(program)?).into_owned();
    let breakpoints = (1..).zip(text.lines()).flat_map(|(line, text)| {
        let columns = text.match_indices('@').map(|(offset, _)| offset + 1);
        columns
            .map(move |column| json!({ "line": line, "column": column, "condition": "steps < 0" }))
    });
    let breakpoints = Value::from_iter(breakpoints.take(MAX_BREAKPOINTS));
    Ok(json!({ "source": { "path": program }, "breakpoints": breakpoints }))
}
