//! The languages, and the settings in which their interpreters differ.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// A language with a value for every setting. Change a field to override the language's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// Determines the instruction set and the number of dimensions.
    pub language: Language,
    /// The type to which a stored value is truncated.
    pub cell: CellType,
    /// The type at which arithmetic wraps.
    pub word: WordType,
    /// The size of the Befunge-93 torus. `None` fits it to the text; Funge-98 has no playfield.
    pub playfield: Option<Playfield>,
    /// The behaviour of `/` with a zero divisor.
    pub div_zero: DivZero,
    /// Whether `&` consumes a line terminator after the number.
    pub number_line_end: NumberLineEnd,
}

impl From<Language> for Dialect {
    fn from(language: Language) -> Self {
        let is_befunge93 = language == Language::Befunge93;
        Self {
            language,
            cell: if is_befunge93 { CellType::I8 } else { CellType::I64 },
            word: WordType::I64,
            playfield: is_befunge93.then_some(Playfield::STANDARD),
            div_zero: if is_befunge93 { DivZero::Ask } else { DivZero::Zero },
            number_line_end: if language.is_98() {
                NumberLineEnd::Consume
            } else {
                NumberLineEnd::Keep
            },
        }
    }
}

/// A setting's value is not one of the accepted values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}")]
pub struct InvalidSetting {
    expected: String,
}

/// Defines an enum whose variants users name on the command line and in `funge.toml`.
macro_rules! setting {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("Written `", $text, "` in flags and configuration.")] $variant),+
        }

        impl $name {
            /// Every variant, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            /// The name of each variant, in the order of [`Self::ALL`].
            pub const NAMES: &[&str] = &[$($text),+];

            /// The spelling in flags, directives and `funge.toml`.
            pub const fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl FromStr for $name {
            type Err = InvalidSetting;
            fn from_str(text: &str) -> Result<Self, InvalidSetting> {
                Self::ALL.iter().copied().find(|value| value.name() == text).ok_or_else(|| {
                    InvalidSetting { expected: format!("one of {}", Self::NAMES.join(", ")) }
                })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

setting! {
    /// The value of `--dialect`.
    Language {
        Befunge93 = "93",
        Befunge93Wide = "93-wide",
        Befunge98 = "98",
        Unefunge = "unefunge",
        Trefunge = "trefunge",
    }
}

setting! {
    /// The integer type of a playfield cell.
    CellType { I8 = "i8", U8 = "u8", I32 = "i32", I64 = "i64" }
}

setting! {
    /// The integer type of a stack value.
    WordType { I32 = "i32", I64 = "i64" }
}

setting! {
    /// What `/` does when the divisor is zero.
    DivZero { Ask = "ask", Zero = "zero" }
}

setting! {
    /// What `&` does with a line terminator directly after the number. cfunge consumes it; `bef`
    /// and the Funge-98 specification keep it in the input.
    NumberLineEnd { Consume = "consume", Keep = "keep" }
}

impl Language {
    /// File extensions, in lower case and without the dot.
    pub const EXTENSIONS: &[(&str, Self)] = &[
        ("bf", Self::Befunge93),
        ("b93", Self::Befunge93),
        ("bf93", Self::Befunge93),
        ("befunge", Self::Befunge93),
        ("bef", Self::Befunge93),
        ("be", Self::Befunge93),
        ("b98", Self::Befunge98),
        ("bf98", Self::Befunge98),
        ("u98", Self::Unefunge),
        ("uf", Self::Unefunge),
        ("t98", Self::Trefunge),
    ];

    /// Extensions that usually belong to another language (`.tf` to Terraform), which file
    /// discovery therefore ignores.
    const EXPLICIT_ONLY_EXTENSIONS: &[(&str, Self)] = &[("tf", Self::Trefunge)];

    /// The language for the extension of `path`, compared case-insensitively.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::find_by_extension(Self::EXTENSIONS, path)
    }

    /// Like [`Self::from_path`], for a file that the user has explicitly named as a program.
    pub fn from_explicit_path(path: &Path) -> Option<Self> {
        Self::from_path(path)
            .or_else(|| Self::find_by_extension(Self::EXPLICIT_ONLY_EXTENSIONS, path))
    }

    fn find_by_extension(extensions: &[(&str, Self)], path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        let entry = extensions.iter().find(|(name, _)| name.eq_ignore_ascii_case(extension));
        entry.map(|&(_, language)| language)
    }

    /// Whether this is Funge-98, in any number of dimensions.
    #[inline]
    pub const fn is_98(self) -> bool {
        !matches!(self, Self::Befunge93 | Self::Befunge93Wide)
    }

    /// The number of axes of Funge-space: 1, 2 or 3.
    #[inline]
    pub const fn dimension_count(self) -> usize {
        match self {
            Self::Unefunge => 1,
            Self::Trefunge => 3,
            _ => 2,
        }
    }
}

impl CellType {
    /// Truncates `value` to this type.
    #[inline]
    pub const fn wrap(self, value: i64) -> i64 {
        match self {
            Self::I64 => value,
            Self::I8 => value as i8 as i64,
            Self::U8 => value as u8 as i64,
            Self::I32 => value as i32 as i64,
        }
    }

    /// The minimum and maximum value.
    pub const fn get_value_range(self) -> (i64, i64) {
        match self {
            Self::I8 => (i8::MIN as i64, i8::MAX as i64),
            Self::U8 => (0, u8::MAX as i64),
            Self::I32 => (i32::MIN as i64, i32::MAX as i64),
            Self::I64 => (i64::MIN, i64::MAX),
        }
    }
}

impl WordType {
    /// The cell type with the same range.
    #[inline]
    pub const fn to_cell_type(self) -> CellType {
        match self {
            Self::I32 => CellType::I32,
            Self::I64 => CellType::I64,
        }
    }

    /// Truncates `value` to this type.
    #[inline]
    pub const fn wrap(self, value: i64) -> i64 {
        self.to_cell_type().wrap(value)
    }
}

/// The size of a Befunge-93 torus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Playfield {
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Playfield {
    /// The size in the Befunge-93 specification.
    pub const STANDARD: Self = Self { width: 80, height: 25 };
}

impl FromStr for Playfield {
    type Err = InvalidSetting;
    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let parse_length = |text: &str| text.parse().ok().filter(|&length: &u32| length > 0);
        text.split_once(['x', 'X'])
            .and_then(|(width, height)| {
                Some(Self { width: parse_length(width)?, height: parse_length(height)? })
            })
            .ok_or_else(|| InvalidSetting { expected: "WIDTHxHEIGHT, such as 80x25".to_owned() })
    }
}

impl fmt::Display for Playfield {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}
