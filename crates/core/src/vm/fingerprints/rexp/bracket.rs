//! Bracket expressions, such as `[^a-z[:digit:]]`, in the POSIX locale.

use super::program::{ByteSet, Error, Syntax, is_space};

enum Element {
    Byte(u8),
    /// A class, which cannot be the end of a range.
    Class(ByteSet),
}

/// `rest` must start after the `[`, and is advanced past the `]`.
pub(super) fn parse_bracket(rest: &mut &[u8], syntax: Syntax) -> Result<ByteSet, Error> {
    let is_negated = rest.starts_with(b"^");
    *rest = &rest[usize::from(is_negated)..];
    let mut set = ByteSet::default();
    loop {
        let first_element = parse_element(rest)?;
        let starts_range = |rest: &[u8]| matches!(rest, [b'-', next, ..] if *next != b']');
        match first_element {
            Element::Byte(from) if starts_range(rest) => {
                *rest = &rest[1..];
                match parse_element(rest)? {
                    Element::Byte(to) if from <= to => set.extend(from..=to),
                    _ => return Err(Error::InvalidRange),
                }
            }
            Element::Byte(byte) => set.extend([byte]),
            Element::Class(class) => set.extend((0..=u8::MAX).filter(|&it| class.contains(it))),
        }
        if starts_range(rest) {
            return Err(Error::InvalidRange);
        }
        if let Some(remainder) = rest.strip_prefix(b"]") {
            *rest = remainder;
            break;
        }
    }
    if syntax.ignores_case {
        set = set.with_both_cases();
    }
    set.extend((is_negated && syntax.is_multiline).then_some(b'\n'));
    Ok(if is_negated { set.complement() } else { set })
}

fn parse_element(rest: &mut &[u8]) -> Result<Element, Error> {
    let [b'[', marker @ (b':' | b'.' | b'='), content @ ..] = *rest else {
        return rest.split_off_first().map(|&it| Element::Byte(it)).ok_or(Error::UnclosedBracket);
    };
    let length = content.windows(2).position(|pair| pair == [*marker, b']']);
    let (name, remainder) = content.split_at(length.ok_or(Error::UnclosedBracket)?);
    *rest = &remainder[2..];
    match (marker, name) {
        (b':', _) => lookup_class(name).map(Element::Class).ok_or(Error::UnknownClass),
        (b'.', &[byte]) => Ok(Element::Byte(byte)),
        (_, &[byte]) => Ok(Element::Class([byte].into_iter().collect())),
        _ => Err(Error::UnknownCollatingElement),
    }
}

fn lookup_class(name: &[u8]) -> Option<ByteSet> {
    let is_member: fn(&u8) -> bool = match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| b" \t".contains(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => is_space,
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    };
    Some((0..=127).filter(is_member).collect())
}
