//! Detects Brainfuck, which shares the extension `.bf`.

use funge_core::Source;

pub fn is_brainfuck_command(byte: u8) -> bool {
    b"+-<>[].,".contains(&byte)
}

/// The Brainfuck commands in `source`. Brainfuck treats every other byte as a comment.
pub fn get_brainfuck_commands(source: &Source) -> impl Iterator<Item = u8> {
    source.bytes().iter().copied().filter(|&byte| is_brainfuck_command(byte))
}

/// The confidence that a text loaded as Befunge-93 is Brainfuck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BrainfuckMatch {
    None,
    /// The text is valid Brainfuck with a loop, so an edit must preserve its commands.
    Possible,
    /// The text also has few Befunge-specific characters.
    Probable,
}

pub fn match_brainfuck(source: &Source) -> BrainfuckMatch {
    let bytes = &source.bytes()[source.code_start()..];
    if source.dialect().language.is_98() || !has_balanced_brackets(bytes) {
        return BrainfuckMatch::None;
    }
    let get_commands = || get_brainfuck_commands(source);
    if has_brainfuck_style(bytes) {
        BrainfuckMatch::Probable
    } else if get_commands()
        .zip(get_commands().skip(1))
        .any(|pair| pair.0 != b'[' && pair.1 == b']')
    {
        BrainfuckMatch::Possible
    } else {
        BrainfuckMatch::None
    }
}

fn has_balanced_brackets(bytes: &[u8]) -> bool {
    let depth = bytes.iter().try_fold(0_usize, |depth, byte| match byte {
        b'[' => Some(depth + 1),
        b']' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

fn has_brainfuck_style(bytes: &[u8]) -> bool {
    let mut histogram = [0_usize; 256];
    bytes.iter().for_each(|&byte| histogram[usize::from(byte)] += 1);
    let count_bytes = |predicate: &dyn Fn(&u8) -> bool| -> usize {
        (0..=u8::MAX).filter(predicate).map(|byte| histogram[usize::from(byte)]).sum()
    };
    let command_count = count_bytes(&|&byte| is_brainfuck_command(byte));
    // These characters are common in Befunge and rare in comments.
    let befunge_count = count_bytes(&|byte| b"^_|`$\\@%&~*".contains(byte));
    if command_count < 4 || command_count < 10 * befunge_count {
        return false;
    }
    let has_increments = bytes.windows(4).any(|it| it == b"++++");
    let get_visible_bytes = || bytes.iter().copied().filter(|it| !it.is_ascii_whitespace());
    let has_loop = get_visible_bytes()
        .zip(get_visible_bytes().skip(1))
        .any(|(a, b)| is_brainfuck_command(a) && b == b']');
    let has_no_befunge = befunge_count == 0 && count_bytes(&u8::is_ascii_digit) == 0;
    has_loop || has_increments && (bytes.contains(&b'[') || has_no_befunge)
}
