//! Returns each URI to the client exactly as the client wrote it.
//!
//! `Url` normalises: `file://` gains a slash, and `..` is resolved. A client compares strings, so
//! it would not recognise its document. Inside the server, such a URI therefore stores the original
//! string in its fragment.

use serde_json::Value;
use tower_lsp::lsp_types::Url;
use url::form_urlencoded;

/// The key of the fragment parameter that holds the original string.
pub(crate) const ORIGINAL_KEY: &str = "funge-client-uri";

/// A URL from which [`to_client_string`] recovers `original`.
pub(crate) fn parse_uri(original: &str) -> Url {
    let mut url = match Url::parse(original) {
        Ok(url) if url.as_str() == original => return url,
        Ok(url) => url,
        Err(_) => Url::parse("invalid:").expect("a bare scheme is a URL"),
    };
    let mut fragment = form_urlencoded::Serializer::new(String::new());
    url.set_fragment(Some(&fragment.append_pair(ORIGINAL_KEY, original).finish()));
    url
}

pub(crate) fn to_client_string(uri: &str) -> String {
    let fragment = uri.split_once('#').map_or("", |(_, fragment)| fragment);
    let original = form_urlencoded::parse(fragment.as_bytes()).find(|(key, _)| key == ORIGINAL_KEY);
    original.map_or(uri.into(), |(_, original)| original).into_owned()
}

/// Applies `convert` to every URI in `message`.
pub(crate) fn convert_uris(message: &mut Value, convert: fn(&str) -> String) {
    match message {
        Value::Array(items) => items.iter_mut().for_each(|item| convert_uris(item, convert)),
        Value::Object(fields) => {
            for (key, value) in fields {
                match (key.as_str(), value) {
                    ("uri", Value::String(uri)) => *uri = convert(uri),
                    ("changes", Value::Object(edits_by_uri)) => {
                        let entries = std::mem::take(edits_by_uri).into_iter();
                        edits_by_uri.extend(entries.map(|(uri, edits)| (convert(&uri), edits)));
                    }
                    (_, value) => convert_uris(value, convert),
                }
            }
        }
        _ => {}
    }
}
