//! The language server responds to every request, with no internal error or reversed range.

use serde_json::{Value, json};
use url::Url;

use crate::case::{Case, choose_by_byte, decode_text};
use crate::directory::TestDirectory;
use crate::script::Script;
use crate::session::run_session;

const INTERNAL_ERROR: i64 = -32603;
const PROGRAM_NAME: &str = "saved.bf";

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    let mut config = format!("dialect = \"{}\"\n", case.dialect.language);
    config.extend(case.dialect.playfield.map(|size| format!("playfield = \"{size}\"\n")));
    config += choose_by_byte(&["select = [\"all\"]", "", "", "broken"], case.variant);
    let directory = TestDirectory::new(config.as_bytes());
    directory.write(PROGRAM_NAME, case.file);

    let get_uri = |name| {
        json!(Url::from_file_path(directory.get_path(name)).expect("the path is absolute").as_str())
    };
    let mut uris = vec![get_uri(PROGRAM_NAME); 12];
    uris.extend([
        get_uri("new directory/%[é].B98"),
        get_uri("directory/"),
        json!("untitled:1"),
        json!(""),
    ]);
    // The document text as an editor decodes it from UTF-8, Latin-1 and Shift-JIS.
    let text = decode_text(case.file);
    let encodings = [encoding_rs::UTF_8, encoding_rs::WINDOWS_1252, encoding_rs::SHIFT_JIS];
    let texts = encodings.map(|encoding| json!(encoding.decode(text.bytes()).0));
    let choices = [
        ("$uri", uris),
        ("$program", texts.into()),
        ("$language", vec![json!("befunge"), json!("befunge98"), json!("")]),
    ];
    let script = Script { templates: include_str!("lsp.jsonl"), id_key: "id", choices: &choices };
    let Some(stream) = script.build_stream(case.payload) else { return };
    let received = run_session(
        &stream,
        |input, output| _ = funge_lsp::serve(input, output).expect("the runtime starts"),
        |message| message.get("method").and(message["id"].as_u64()),
        |message| message["id"].as_u64().filter(|_| message.get("method").is_none()),
    );
    for message in &received {
        assert_ne!(message["error"]["code"], INTERNAL_ERROR, "{message}");
        assert!(has_ordered_ranges(message), "reversed range in {message}");
    }
}

fn has_ordered_ranges(value: &Value) -> bool {
    let get_position = |end: &str| (value[end]["line"].as_u64(), value[end]["character"].as_u64());
    match value {
        Value::Array(items) => items.iter().all(has_ordered_ranges),
        Value::Object(fields) => {
            get_position("start") <= get_position("end") && fields.values().all(has_ordered_ranges)
        }
        _ => true,
    }
}
