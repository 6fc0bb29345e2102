//! A minimal LSP client over a subprocess's standard streams. It implements framing independently
//! of `funge-wire`, so that it detects framing bugs in the server.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Client {
    pub process: Child,
    input: ChildStdin,
    messages: Receiver<Value>,
    /// Received messages that no `wait_for` call has consumed.
    pub pending_messages: Vec<Value>,
    /// Maps the method of a server request to the result to reply with; the default is `null`.
    pub replies: Value,
    /// The server's requests of this method get no reply.
    pub ignored_method: Option<&'static str>,
    last_request_id: u64,
}

impl Client {
    /// Starts `funge lsp` and completes the `initialize` handshake.
    pub fn start(funge_path: &Path, capabilities: &Value) -> io::Result<Self> {
        let mut client = Self::spawn(funge_path)?;
        client.request("initialize", json!({ "capabilities": capabilities }))?;
        client.notify("initialized", json!({}))?;
        Ok(client)
    }

    pub fn spawn(funge_path: &Path) -> io::Result<Self> {
        Self::spawn_command(Command::new(funge_path).arg("lsp"))
    }

    pub fn spawn_command(server: &mut Command) -> io::Result<Self> {
        let mut process = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = process.stdin.take().expect("stdin is piped");
        let mut output = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        Ok(Self {
            process,
            input,
            messages,
            pending_messages: Vec::new(),
            replies: Value::Null,
            ignored_method: None,
            last_request_id: 0,
        })
    }

    pub fn send(&mut self, body: &[u8]) -> io::Result<()> {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.input.write_all(&[header.as_bytes(), body].concat())
    }

    pub fn notify(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.send_json(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
    }

    /// Returns the full response, including its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.last_request_id += 1;
        let id = self.last_request_id;
        self.send_json(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn open(&mut self, uri: &str, language: &str, text: &str) -> io::Result<()> {
        let document = json!({ "uri": uri, "languageId": language, "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }))
    }

    pub fn change(&mut self, uri: &str, version: u64, change: Value) -> io::Result<()> {
        let document = json!({ "uri": uri, "version": version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        )
    }

    pub fn wait_for_diagnostics(&mut self, uri: &str, version: u64) -> io::Result<Value> {
        let mut message = self.wait_for(|message| {
            message["params"]["uri"] == uri && message["params"]["version"] == version
        })?;
        Ok(message["params"]["diagnostics"].take())
    }

    /// Returns the first message that satisfies `predicate`, replying to server requests meanwhile.
    pub fn wait_for(&mut self, predicate: impl Fn(&Value) -> bool) -> io::Result<Value> {
        loop {
            if let Some(index) = self.pending_messages.iter().position(&predicate) {
                return Ok(self.pending_messages.remove(index));
            }
            let message = self.messages.recv_timeout(TIMEOUT).map_err(io::Error::other)?;
            let method = message["method"].as_str();
            if method.is_some() && method != self.ignored_method && !message["id"].is_null() {
                let result = self.replies.get(method.unwrap_or_default());
                let reply = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
                self.send_json(&reply)?;
            }
            self.pending_messages.push(message);
        }
    }

    fn send_json(&mut self, message: &Value) -> io::Result<()> {
        self.send(message.to_string().as_bytes())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Creates an LSP range from column `start` to `end` of `line`.
pub fn make_range(line: usize, start: usize, end: usize) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&length| length > 0)?;
    }
    let mut body = vec![0; header.strip_prefix("Content-Length: ")?.trim().parse().ok()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
