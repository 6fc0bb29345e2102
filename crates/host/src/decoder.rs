//! Converts a program's output to text, for consumers that accept only valid UTF-8.

/// A streaming UTF-8 decoder that replaces invalid sequences with U+FFFD.
#[derive(Default)]
pub struct Utf8Decoder {
    /// The leading bytes of a character that the next chunk may complete.
    incomplete_sequence: Vec<u8>,
}

impl Utf8Decoder {
    /// If `is_last`, an incomplete trailing sequence is replaced instead of buffered.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool) -> String {
        let mut bytes = [&self.incomplete_sequence, bytes].concat();
        let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_incomplete = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let retained_len = if is_incomplete && !is_last { tail.len() } else { 0 };
        self.incomplete_sequence = bytes.split_off(bytes.len() - retained_len);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_character_split_across_chunks() {
        let mut decoder = super::Utf8Decoder::default();
        assert_eq!(decoder.decode(b"a\xff\xc3", false), "a\u{fffd}");
        assert_eq!(decoder.decode(b"\xa9\xc3", false), "é");
        assert_eq!(decoder.decode(b"", true), "\u{fffd}");
    }
}
