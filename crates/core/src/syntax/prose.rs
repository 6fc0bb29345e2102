//! Heuristics that distinguish prose from code, since Befunge has no comment syntax.

use std::ops::Range;

use crate::syntax::directives;

/// Exclusive limit on the length of a word, which also bounds the work on a long row.
const MAX_WORD_LENGTH: usize = 32;
/// Maximum number of bytes examined on each side of an offset to find its phrase.
const MAX_PHRASE_RADIUS: usize = 64;
/// Minimum length of a run of one character that counts as a ruler or an array placeholder.
const MIN_FILLER_LENGTH: usize = 4;

/// Whether the byte at `offset` is a letter of a word, or the punctuation after one.
pub fn is_in_word(bytes: &[u8], offset: usize) -> bool {
    let follows_word = || offset > 0 && find_word_at(bytes, offset - 1).is_some();
    match bytes[offset] {
        b'.' | b',' | b':' | b'!' | b'?' | b'-' | b'\'' | b')' | b';' => follows_word(),
        _ => find_word_at(bytes, offset).is_some(),
    }
}

/// Whether the byte at `offset` is in or near a word, as "a" and "2" are in a sentence.
pub fn is_in_prose(bytes: &[u8], offset: usize) -> bool {
    const MAX_WORD_DISTANCE: usize = 5;
    let is_in_segment =
        |index: &usize| bytes.get(*index).is_some_and(|byte| !b"\r\n\"".contains(byte));
    let mut preceding =
        (offset.saturating_sub(MAX_WORD_DISTANCE)..offset).rev().take_while(is_in_segment);
    let mut following = (offset + 1..=offset + MAX_WORD_DISTANCE).take_while(is_in_segment);
    is_in_word(bytes, offset)
        || !bytes[offset].is_ascii()
        || preceding.any(|index| is_in_word(bytes, index))
        || following.any(|index| is_in_word(bytes, index))
}

/// Whether the byte at `offset` is in a word, or in a phrase that is mostly words, as "r" is in "or
/// else print r". Two spaces or a character that occurs only in code delimit a phrase.
pub fn is_in_sentence(bytes: &[u8], offset: usize) -> bool {
    let is_code_byte = |byte: &u8| b"\";@#_|^\\$`".contains(byte);
    let is_boundary = |&index: &usize| {
        bytes[index] < b' ' || is_code_byte(&bytes[index]) || bytes[index..].starts_with(b"  ")
    };
    let (min, max) =
        (offset.saturating_sub(MAX_PHRASE_RADIUS), bytes.len().min(offset + MAX_PHRASE_RADIUS));
    let start = (min..offset).rfind(is_boundary).map_or(min, |index| index + 1);
    let end = (offset..max).find(is_boundary).unwrap_or(max);
    let non_blank = (start..end).filter(|&index| bytes[index] != b' ');
    let word_byte_count = non_blank.clone().filter(|&index| is_in_word(bytes, index)).count();
    is_in_word(bytes, offset) || word_byte_count > 0 && 3 * word_byte_count >= non_blank.count()
}

/// Whether the byte at `offset` is in a run of at least `MIN_FILLER_LENGTH` equal bytes.
pub fn is_filler(bytes: &[u8], offset: usize) -> bool {
    let is_same = |byte: &&u8| **byte == bytes[offset];
    let preceding_count =
        bytes[..offset].iter().rev().take(MIN_FILLER_LENGTH).take_while(is_same).count();
    preceding_count + bytes[offset..].iter().take(MIN_FILLER_LENGTH).take_while(is_same).count()
        >= MIN_FILLER_LENGTH
}

/// Whether `range`, a span within one row, has a control-flow instruction or a quote, and less
/// prose than other text. A `funge:` directive counts as prose.
pub fn is_code(bytes: &[u8], range: Range<usize>) -> bool {
    let row = &bytes[range.clone()];
    if !row.iter().any(|byte| b"<>^v_|@\"".contains(byte)) {
        return false;
    }
    let end = directives::parse_all(row)
        .first()
        .map_or(range.end, |directive| range.start + directive.range.start);
    let non_blank = (range.start..end).filter(|&it| bytes[it] > b' ' && !is_filler(bytes, it));
    let (prose, non_prose): (Vec<_>, Vec<_>) = non_blank.partition(|&it| is_in_prose(bytes, it));
    non_prose.len() > prose.len() && non_prose.iter().any(|&it| !b"#;/()".contains(&bytes[it]))
}

/// Whether `bytes` contains a word outside string literals.
pub fn has_words(bytes: &[u8]) -> bool {
    split_unquoted(bytes)
        .any(|part| (0..part.len()).any(|offset| find_word_at(part, offset).is_some()))
}

/// The parts of the row `bytes` that are outside string literals.
pub fn split_unquoted(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'"').step_by(2)
}

/// The span of the word at `offset`: at least 3 letters including a vowel, or 5 if no whitespace is
/// adjacent. A run of only hexadecimal digits, `g`, `p`, `v`, `k` and `j` is code.
fn find_word_at(bytes: &[u8], offset: usize) -> Option<Range<usize>> {
    let is_letter = |byte: &&u8| byte.is_ascii_alphabetic();
    let preceding_count =
        bytes[..offset].iter().rev().take(MAX_WORD_LENGTH).take_while(is_letter).count();
    let following_count =
        bytes[offset..].iter().take(MAX_WORD_LENGTH).take_while(is_letter).count();
    let range = offset - preceding_count..offset + following_count;
    let word = &bytes[range.clone()];
    let adjacent_bytes =
        [range.start.checked_sub(1), Some(range.end)].map(|index| bytes.get(index?));
    let is_delimited = adjacent_bytes.iter().any(|byte| byte.is_none_or(u8::is_ascii_whitespace));
    let is_word = following_count > 0
        && (if is_delimited { 3 } else { 5 }..MAX_WORD_LENGTH).contains(&word.len())
        && word.iter().any(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase()))
        && !word.iter().all(|byte| b"abcdefgpvkj".contains(byte));
    is_word.then_some(range)
}
