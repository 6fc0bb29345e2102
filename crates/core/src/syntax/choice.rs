//! The partial dialect that one configuration source specifies.

use crate::syntax::dialect::{CellType, DivZero, NumberLineEnd, Playfield, WordType};
use crate::{Dialect, Language};

/// The dialect settings from flags, a directive or `funge.toml`; `None` means unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DialectChoice {
    /// The `dialect` setting.
    pub language: Option<Language>,
    /// The `cell` setting.
    pub cell: Option<CellType>,
    /// The `word` setting.
    pub word: Option<WordType>,
    /// The `playfield` setting.
    pub playfield: Option<Playfield>,
    /// The `div-zero` setting.
    pub div_zero: Option<DivZero>,
    /// The `number-line-end` setting.
    pub number_line_end: Option<NumberLineEnd>,
}

impl DialectChoice {
    /// Takes each unset field from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            language: self.language.or(fallback.language),
            cell: self.cell.or(fallback.cell),
            word: self.word.or(fallback.word),
            playfield: self.playfield.or(fallback.playfield),
            div_zero: self.div_zero.or(fallback.div_zero),
            number_line_end: self.number_line_end.or(fallback.number_line_end),
        }
    }

    /// Gives each unset field the language's default. The default language is Befunge-93.
    pub fn to_dialect(self) -> Dialect {
        let default = Dialect::from(self.language.unwrap_or(Language::Befunge93));
        Dialect {
            language: default.language,
            cell: self.cell.unwrap_or(default.cell),
            word: self.word.unwrap_or(default.word),
            playfield: self.playfield.or(default.playfield),
            div_zero: self.div_zero.unwrap_or(default.div_zero),
            number_line_end: self.number_line_end.unwrap_or(default.number_line_end),
        }
    }
}
