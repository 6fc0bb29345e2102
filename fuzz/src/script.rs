//! Decodes fuzzer input into client messages: instantiated templates, interleaved with raw bytes.
//!
//! A template is a line of JSON in which a string such as `"$number"` is a placeholder. Paths and
//! limits come from the target's `choices`, never from the fuzzer's bytes.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

const MAX_MESSAGES: usize = 40;
const BOUNDARY_VALUES: [i64; 9] =
    [-1, 80, 65_536, (1 << 31) - 1, 1 << 31, (1 << 32) - 1, 1 << 32, i64::MAX, i64::MIN];

pub(crate) struct Script<'a> {
    /// One template per line. Those before the blank line are the handshake, sent in order.
    pub(crate) templates: &'a str,
    /// The JSON key of a request's ID.
    pub(crate) id_key: &'a str,
    /// Target-specific placeholders, each with its possible values.
    pub(crate) choices: &'a [(&'a str, Vec<Value>)],
}

/// The bytes that a client sends, and the offsets at which it waits for responses.
#[derive(Default)]
pub(crate) struct Stream {
    pub(crate) bytes: Vec<u8>,
    pub(crate) sync_offsets: Vec<usize>,
}

impl Script<'_> {
    /// Returns `None` if the raw bytes form a request, since that could name any file.
    pub(crate) fn build_stream(&self, data: &[u8]) -> Option<Stream> {
        let mut data = Unstructured::new(data);
        let (handshake, other_templates) =
            self.templates.split_once("\n\n").expect("a blank line ends the handshake");
        let templates: Vec<&str> = handshake.lines().chain(other_templates.lines()).collect();
        let (mut stream, mut sent) = (Stream::default(), Vec::new());
        let mut handshake = handshake.lines();
        while sent.len() < MAX_MESSAGES {
            let is_handshake = handshake.clone().next().is_some();
            if data.is_empty() && !is_handshake {
                break;
            }
            let send_mode: u8 = data.arbitrary().ok()?;
            let template = handshake.next().or_else(|| data.choose(&templates).ok().copied())?;
            let mut message = serde_json::from_str(template).expect("a template is JSON");
            self.instantiate(&mut message, &mut data).ok()?;
            if let Some(id @ Value::Null) = message.get_mut(self.id_key) {
                *id = json!(sent.len());
            }
            match send_mode {
                0xfd => {}
                0xfe => stream.bytes.extend(take_bytes(&mut data).ok()?),
                0xff => {
                    let body = take_bytes(&mut data).ok()?;
                    stream.bytes.extend(format!("Content-Length: {}\r\n\r\n", body.len()).bytes());
                    stream.bytes.extend(body);
                }
                _ => funge_wire::write_message(&mut stream.bytes, &message)
                    .expect("writing to a Vec cannot fail"),
            }
            if is_handshake || send_mode % 4 != 3 {
                stream.sync_offsets.push(stream.bytes.len());
            }
            sent.push(message);
        }
        stream.sync_offsets.push(stream.bytes.len());
        let is_request =
            |message: &Value| message.get("method").or(message.get("command")).is_some();
        let is_from_templates =
            parse_messages(&stream.bytes).filter(is_request).all(|it| sent.contains(&it));
        is_from_templates.then_some(stream)
    }

    fn instantiate(&self, value: &mut Value, data: &mut Unstructured) -> Result<()> {
        match value {
            Value::Array(items) => {
                items.iter_mut().try_for_each(|item| self.instantiate(item, data))?
            }
            Value::Object(fields) => {
                fields.values_mut().try_for_each(|it| self.instantiate(it, data))?
            }
            Value::String(placeholder)
                if placeholder.starts_with('$') && !placeholder.starts_with("$/") =>
            {
                *value = match self.choices.iter().find(|(name, _)| name == placeholder) {
                    Some((_, choices)) => data.choose(choices)?.clone(),
                    None => self.generate_value(placeholder, data)?,
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn generate_value(&self, placeholder: &str, data: &mut Unstructured) -> Result<Value> {
        let byte: u8 = data.arbitrary()?;
        let mut value = match (placeholder, byte) {
            (_, 0xf8..) => {
                let ill_typed_values =
                    [json!(null), json!([]), json!({}), json!(0.5), json!(u64::MAX)];
                data.choose(&ill_typed_values)?.clone()
            }
            ("$number", 0xe0..) => json!(data.choose(&BOUNDARY_VALUES)?),
            ("$number", 0xc0..) => json!(data.arbitrary::<u8>()?),
            ("$number", _) => json!(byte % 8),
            ("$flag", _) => json!(byte % 2 == 1),
            ("$text", _) => return Ok(json!(String::from_utf8_lossy(take_bytes(data)?))),
            ("$position", _) => json!({ "line": "$number", "character": "$number" }),
            ("$range", _) => json!({ "start": "$position", "end": "$position" }),
            _ => panic!("a template has the unknown placeholder {placeholder}"),
        };
        self.instantiate(&mut value, data)?;
        Ok(value)
    }
}

/// Parses the well-formed messages in `bytes`.
pub(crate) fn parse_messages(mut bytes: &[u8]) -> impl Iterator<Item = Value> {
    std::iter::from_fn(move || funge_wire::read_message(&mut bytes)).flatten()
}

/// Reads up to a NUL byte, so that inserting a dictionary word does not shift later fields.
fn take_bytes<'a>(data: &mut Unstructured<'a>) -> Result<&'a [u8]> {
    let remaining = data.peek_bytes(data.len()).unwrap_or_default();
    let taken =
        data.bytes(remaining.iter().position(|&byte| byte == 0).unwrap_or(remaining.len()))?;
    data.arbitrary::<u8>()?;
    Ok(taken)
}
