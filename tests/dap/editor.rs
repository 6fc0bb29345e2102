//! A mock editor: a DAP client that debugs one program.

use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Editor {
    pub adapter: Child,
    messages: Receiver<Value>,
    pub directory: tempfile::TempDir,
    pub program: PathBuf,
    seq: u64,
    /// Accumulated `output` events: category `stdout` here, all others in `console`.
    pub output: String,
    pub console: String,
    pub state: Value,
}

impl Editor {
    pub fn new(name: &str, text: impl AsRef<[u8]>, flags: &[&str]) -> Self {
        let mut editor = Self::spawn(name, text, flags);
        let capabilities = editor.request("initialize", json!({ "adapterID": "funge" }));
        assert_eq!(capabilities["supportsStepBack"], true);
        editor.wait_for_event("initialized");
        editor
    }

    pub fn spawn(name: &str, text: impl AsRef<[u8]>, flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let program = directory.path().join(name);
        std::fs::write(&program, text).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_funge"));
        command.arg("dap").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut adapter = command.spawn().unwrap();
        let mut stdout = BufReader::new(adapter.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| funge_wire::read_message(&mut stdout))
                .try_for_each(|message| sender.send(message.unwrap()))
        });
        let (output, console, state) = Default::default();
        Self { adapter, messages, directory, program, seq: 0, output, console, state }
    }

    /// Launches the program with `stopOnEntry`, and waits for the `stopped` event.
    pub fn open(name: &str, text: impl AsRef<[u8]>) -> Self {
        let mut editor = Self::new(name, text, &[]);
        editor.launch(json!({ "stopOnEntry": true }));
        assert_eq!(editor.wait_for_event("stopped")["reason"], "entry");
        editor
    }

    pub fn launch(&mut self, mut arguments: Value) {
        arguments["program"] = json!(self.program);
        arguments["cwd"] = json!(self.directory.path());
        self.request("launch", arguments);
        self.request("configurationDone", Value::Null);
    }

    pub fn receive_until(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(60)).unwrap();
            let body = &message["body"];
            match (message["event"].as_str(), body["output"].as_str()) {
                (_, Some(text)) if body["category"] == "stdout" => self.output += text,
                (_, Some(text)) => self.console += text,
                (Some("funge/state"), _) => self.state = body.clone(),
                _ => {}
            }
            if predicate(&message) {
                return message;
            }
            assert_ne!(message["event"], "terminated");
        }
    }

    pub fn wait_for_event(&mut self, name: &str) -> Value {
        self.receive_until(|message| message["event"] == name)["body"].take()
    }

    pub fn send(&mut self, command: &str, arguments: Value) -> Value {
        self.seq += 1;
        let seq = self.seq;
        let request =
            json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments });
        funge_wire::write_message(self.adapter.stdin.as_mut().unwrap(), &request).unwrap();
        self.receive_until(|message| message["request_seq"] == seq)
    }

    pub fn send_raw(&mut self, body: &str) {
        let stdin = self.adapter.stdin.as_mut().unwrap();
        write!(stdin, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    pub fn request(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.send(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    pub fn set_breakpoints(&mut self, breakpoints: Value) -> Value {
        let arguments = json!({ "source": { "path": self.program }, "breakpoints": breakpoints });
        self.request("setBreakpoints", arguments)["breakpoints"].take()
    }

    /// Sends `command` for thread 1, and returns `reason line:column` of the thread that stops.
    pub fn resume(&mut self, command: &str) -> String {
        self.request(command, json!({ "threadId": 1 }));
        self.wait_for_stop()
    }

    pub fn wait_for_stop(&mut self) -> String {
        let stopped = self.wait_for_event("stopped");
        let trace = self.request("stackTrace", json!({ "threadId": stopped["threadId"] }));
        let frame = &trace["stackFrames"][0];
        format!("{} {}:{}", stopped["reason"].as_str().unwrap(), frame["line"], frame["column"])
    }

    pub fn run_to_end(&mut self) -> Value {
        self.request("continue", json!({ "threadId": 1 }));
        self.wait_for_event("exited")["exitCode"].take()
    }

    pub fn find_scope(&mut self, name: &str) -> Value {
        let scopes = self.request("scopes", json!({ "frameId": 1 }));
        let scope = scopes["scopes"].as_array().unwrap().iter().find(|scope| scope["name"] == name);
        scope.unwrap()["variablesReference"].clone()
    }

    pub fn list_variables(&mut self, scope: &str) -> Vec<String> {
        let reference = self.find_scope(scope);
        let body = self.request("variables", json!({ "variablesReference": reference }));
        let format_variable =
            |it: &Value| [&it["name"], &it["value"]].map(|it| it.as_str().unwrap()).join(" ");
        body["variables"].as_array().unwrap().iter().map(format_variable).collect()
    }

    pub fn evaluate_in_repl(&mut self, line: &str) -> Value {
        self.request("evaluate", json!({ "expression": line, "context": "repl" }))["result"].take()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.adapter.kill();
        _ = self.adapter.wait();
    }
}
