//! A compiled pattern: instructions for a nondeterministic automaton, in Thompson's construction.

/// The discriminants are REXP's error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Error {
    InvalidCount = 1,
    NothingToRepeat = 3,
    UnclosedBrace = 4,
    UnclosedBracket = 5,
    UnknownCollatingElement = 6,
    UnknownClass = 7,
    TrailingBackslash = 9,
    UnbalancedParenthesis = 10,
    InvalidRange = 11,
    TooLarge = 13,
    UnknownGroup = 14,
}

/// Jumps are relative, so that a repetition can copy its operand unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Byte(u8),
    /// Matches one byte of the set with this index.
    Set(u32),
    Assert(Anchor),
    /// Records the position in a slot. Group n starts in slot 2n and ends in the next.
    Save(u32),
    /// Succeeds if the position is greater than the one saved in this slot.
    AssertProgress(u32),
    BackReference(u8),
    Jump(i32),
    /// Tries the next instruction first, and then the jump.
    SplitPreferNext(i32),
    /// Tries the jump first, and then the next instruction.
    SplitPreferJump(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    LineStart,
    LineEnd,
    TextStart,
    TextEnd,
    WordStart,
    WordEnd,
    WordBoundary,
    NotWordBoundary,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Syntax {
    pub(super) is_extended: bool,
    pub(super) ignores_case: bool,
    /// A line feed ends a line for `^` and `$`, and neither `.` nor `[^...]` matches it.
    pub(super) is_multiline: bool,
}

/// A match is a path from the first instruction to just past the last.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Program {
    pub(super) syntax: Syntax,
    pub(super) ops: Vec<Op>,
    pub(super) sets: Vec<ByteSet>,
    /// The number of capture groups, excluding the whole match.
    pub(super) group_count: usize,
    /// A bit mask of the groups that back references refer to.
    pub(super) referenced_groups: u16,
}

impl Program {
    pub(super) fn get_memory_usage(&self) -> usize {
        size_of_val(&self.ops[..]) + size_of_val(&self.sets[..])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub(super) fn complement(self) -> Self {
        Self(self.0.map(|bits| !bits))
    }

    pub(super) fn with_both_cases(mut self) -> Self {
        let (set, pairs) = (self, (b'a'..=b'z').zip(b'A'..).map(<[u8; 2]>::from));
        self.extend(pairs.filter(|pair| pair.iter().any(|&it| set.contains(it))).flatten());
        self
    }
}

impl Extend<u8> for ByteSet {
    fn extend<I: IntoIterator<Item = u8>>(&mut self, bytes: I) {
        bytes.into_iter().for_each(|byte| self.0[usize::from(byte / 64)] |= 1 << (byte % 64));
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        set.extend(bytes);
        set
    }
}

pub(super) fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Unlike `is_ascii_whitespace`, this includes the vertical tab.
pub(super) fn is_space(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}
