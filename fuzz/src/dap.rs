//! The debug adapter responds to every request, and its sequence numbers are consecutive.

use funge_core::vm::host::Permissions;
use serde_json::{Value, json};

use crate::case::{Case, MAX_STEPS};
use crate::directory::TestDirectory;
use crate::script::Script;
use crate::session::run_session;

const PROGRAM_NAME: &str = "saved.bf";

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    let directory = TestDirectory::new(b"");
    directory.write(PROGRAM_NAME, case.file);
    let get_path = |name| json!(directory.get_path(name));
    let mut paths = vec![get_path(PROGRAM_NAME); 14];
    paths.extend([get_path("missing.bf"), get_path("directory/\0")]);
    let dialect = case.dialect;
    let choices = [
        ("$path", paths),
        ("$steps", to_array(json!([MAX_STEPS, MAX_STEPS, MAX_STEPS, 40, 1, 0, -1]))),
        ("$memory", to_array(json!([1 << 20, 1 << 20, 1 << 20, 20_000, 0]))),
        ("$dialect", vec![json!(dialect.language.name())]),
        ("$cell", vec![json!(dialect.cell.name())]),
        ("$word", vec![json!(dialect.word.name())]),
        ("$playfield", vec![json!(dialect.playfield.map(|size| size.to_string()))]),
        ("$input", to_array(json!([null, "", "3 1\nv@"]))),
        ("$context", to_array(json!(["repl", "watch", "hover", "other"]))),
        ("$access", to_array(json!(["write", "read", "readWrite", null]))),
        ("$filter", to_array(json!(["end", "warnings", ""]))),
        ("$thread", to_array(json!([1, 1, 1, 1, 2, 3, 0, null, u64::MAX]))),
        ("$name", to_array(json!(["[0]", "[1]", "[99]", "(0, 0)", "(1, 0)", "(-9, 9, 9)", ""]))),
        ("$watched", to_array(json!(["[0,0,0]", "[1,0,0]", "[0,1,0]", "[-1,9,9]", "[]"]))),
    ];
    let script = Script { templates: include_str!("dap.jsonl"), id_key: "seq", choices: &choices };
    let Some(stream) = script.build_stream(case.payload) else { return };
    let received = run_session(
        &stream,
        |input, mut output| funge_dap::serve(input, &mut output, Permissions::default()),
        |message| message.get("command").and(message["seq"].as_u64()),
        |message| message["request_seq"].as_u64(),
    );
    for (seq, message) in (1..).zip(&received) {
        assert_eq!(message["seq"], seq, "{message}");
    }
}

fn to_array(array: Value) -> Vec<Value> {
    serde_json::from_value(array).expect("the value is a JSON array")
}
