//! Decodes fuzzer input: a four-byte header, the program file, `SEPARATOR` and a target-specific
//! payload. Prefixing a header turns a real program into a seed.

use funge_core::syntax::dialect::{CellType, DivZero, Playfield, WordType};
use funge_core::{Dialect, Language, Source, Text};

pub(crate) const MAX_STEPS: u64 = 5_000;
const SEPARATOR: u8 = 0x1e;

pub(crate) struct Case<'a> {
    pub(crate) dialect: Dialect,
    /// Selects target-specific options.
    pub(crate) variant: u8,
    pub(crate) file: &'a [u8],
    pub(crate) payload: &'a [u8],
}

impl<'a> Case<'a> {
    pub(crate) fn new(data: &'a [u8]) -> Self {
        let (&[language, type_byte, size_byte, variant], body) =
            data.split_first_chunk().unwrap_or((&[0; 4], data));
        let mut dialect = Dialect::from(choose_by_byte(Language::ALL, language));
        if type_byte >= 0x80 {
            dialect.cell = choose_by_byte(CellType::ALL, type_byte);
            dialect.word = choose_by_byte(WordType::ALL, type_byte >> 2);
            dialect.div_zero = choose_by_byte(DivZero::ALL, type_byte >> 3);
        }
        if size_byte >= 0x80 {
            let width = choose_by_byte(
                &[1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 40, 81, 300, u32::MAX],
                size_byte,
            );
            let height = choose_by_byte(&[1, 2, 3, 4, 6, 26, 300, u32::MAX], size_byte >> 4);
            dialect.playfield = Some(Playfield { width, height });
        }
        let mut parts = body.splitn(2, |&byte| byte == SEPARATOR);
        let mut next_part = || parts.next().unwrap_or_default();
        Self { dialect, variant, file: next_part(), payload: next_part() }
    }

    pub(crate) fn to_source(&self) -> Source {
        Source::new(decode_text(self.file), self.dialect)
    }
}

pub(crate) fn decode_text(file: impl AsRef<[u8]>) -> Text {
    Text::decode(file).expect("the file is within the size limit")
}

pub(crate) fn choose_by_byte<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}
