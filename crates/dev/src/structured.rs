//! Random Funge-98 with the structure of real programs: fingerprints, subroutines that call each
//! other and themselves, frames, strings, blocks and threads.

use fastrand::Rng;
use funge_core::syntax::dialect::WordType;
use funge_core::{Dialect, Language, Source, Text};

/// Distance between routines: in rows, or in cells for Unefunge.
const ROW_STRIDE: usize = 2;
const CELL_STRIDE: usize = 225;
const ROUTINE_COUNT: usize = 4;

/// A recursive countdown with its return offset on the stack: 6 for the first call, otherwise 0.
const RECURSION_BY_JUMP: &str = r"6\:!a*j1-0\zz0f-j\j1+08-j";

/// Placeholders: `n` is a small number, `v` a data address and `d` a small vector.
const CORE_SNIPPETS: &[&str] = &[
    "n",
    "n",
    "n",
    ":",
    ":",
    "\\",
    "$",
    "+",
    "-",
    "1+",
    "1-",
    "n%",
    "!",
    "n`",
    ".",
    "#@&",
    "#@~",
    "#@&n%",
    "vg",
    "vp",
    ":vp",
    "n{",
    "n}",
    "0{",
    "0}",
    "nu",
    "0n-u",
    "nk:",
    "nk$",
    ":k$",
    ":k:",
    ":k1",
    "2%jzz",
    "!!jz",
    "!!3*j12j2z#@&$jzzz",
    RECURSION_BY_JUMP,
    "0\"AB\"",
    "0\"A\"",
    ">:#,_$",
    "ny",
    "0y",
    "vn0\"F\"#@i",
];
const FINGERPRINTS: &[(&str, &[&str])] = &[
    ("STRN", &["vP", "vG", "v#@G", "#@I", "#@IV", "S", "V", "N", "D", "A", "F", "nL", "nnM"]),
    ("FRTH", &["O", "nP", "nL", "0n-L", "D", "P", "L"]),
    (
        "TOYS",
        &[
            "N", "D", "I", "B", "nA", "A", "dvS", "vdvK", "vdvM", "nnvF", "nnvG", "L", "Q", "E",
            "0T", "vW", "U", "X", "H",
        ],
    ),
    ("MODE", &["I", "Q", "IQ", "S", "HH", "InnI"]),
    ("FING", &["'D'NX", "'DY", "'N'DZ"]),
    ("INDV", &["vG", "vP", "vV", "vW"]),
    ("JSTR", &["dvnG", "dvnP"]),
    ("SETS", &["0", "A", "D", "U", "M", "Z", "dvW", "dvG", "X", "S", "I"]),
    ("ORTH", &["vG", "vP", "Z", "S", "A", "1V"]),
    ("IMTH", &["T", "Z", "D", "B", "nS", "nN", "F", "G"]),
    ("FILE", &["vn0\"F\"#@O", "n#@R", "n#@W", "#@G", "#@L", "#@P", "#@S", "#@C"]),
    ("3DSP", &["vvP", "vnnnT", "vX"]),
];

pub fn generate_program(rng: &mut Rng) -> Source {
    let languages =
        [Language::Befunge98, Language::Befunge98, Language::Unefunge, Language::Trefunge];
    let language = languages[rng.usize(..languages.len())];
    let word = if rng.u8(..8) == 0 { WordType::I32 } else { WordType::I64 };
    let fingerprints = std::iter::repeat_with(|| FINGERPRINTS[rng.usize(..FINGERPRINTS.len())]);
    let fingerprints = fingerprints.take(2).collect::<Vec<_>>()[..rng.usize(..3)].to_vec();
    let mut generator =
        ProgramGenerator { rng, dimensions: language.dimension_count(), fingerprints };
    let routines: Vec<String> =
        (0..ROUTINE_COUNT).map(|index| generator.generate_routine(index)).collect();
    let text = match language {
        Language::Unefunge => {
            routines.iter().map(|it| format!("{it:CELL_STRIDE$.CELL_STRIDE$}")).collect()
        }
        _ => routines.join(&"\n".repeat(ROW_STRIDE)),
    };
    Source::new(
        Text::decode(text).expect("generated text is within the size limit"),
        Dialect { word, ..language.into() },
    )
}

struct ProgramGenerator<'a> {
    rng: &'a mut Rng,
    dimensions: usize,
    fingerprints: Vec<(&'static str, &'static [&'static str])>,
}

impl ProgramGenerator<'_> {
    /// Routine 0 is the main program. It may wrap around, and so load its fingerprints in a loop.
    fn generate_routine(&mut self, index: usize) -> String {
        let mut code = String::new();
        if index == 0 {
            // Load SUBR last, so that no other fingerprint rebinds `C` and `R`.
            for name in self.fingerprints.iter().map(|it| it.0).chain(["SUBR"]) {
                code += &format!("\"{}\"4($$", name.chars().rev().collect::<String>());
            }
            code += "#@&";
        }
        let result_count = self.rng.u8(..3);
        for _ in 0..self.rng.usize(1..8) {
            code += &match self.rng.u8(..16) {
                0..3 => self.generate_call(),
                3 => format!("1{{{}1}}", self.generate_call()),
                4 | 5 if index > 0 => format!(":!!2*j{result_count}R1-"),
                6 if self.rng.u8(..4) == 0 => "#@t".to_owned(),
                7 if self.rng.u8(..4) == 0 => "3j@p$t".to_owned(),
                8..12 if !self.fingerprints.is_empty() => {
                    let snippets = self.fingerprints[self.rng.usize(..self.fingerprints.len())].1;
                    self.generate_snippet(snippets)
                }
                _ => self.generate_snippet(CORE_SNIPPETS),
            };
        }
        match index {
            0 if self.rng.u8(..4) == 0 => code,
            0 => code + "@ no",
            _ => format!("{code}{result_count}R no"),
        }
    }

    fn generate_call(&mut self) -> String {
        let callee = self.rng.usize(1..ROUTINE_COUNT);
        let target = match self.dimensions {
            1 => format!("ff*{callee}*"),
            dimensions => format!("0{}{}", callee * ROW_STRIDE, "0".repeat(dimensions - 2)),
        };
        format!("{target}{}C", self.rng.u8(..3))
    }

    fn generate_snippet(&mut self, snippets: &[&str]) -> String {
        let snippet = snippets[self.rng.usize(..snippets.len())];
        let mut code = String::new();
        for character in snippet.chars() {
            match character {
                'n' => code += &self.generate_digits(1),
                'd' => code += &self.generate_digits(self.dimensions),
                'v' => code += &self.generate_address(),
                _ => code.push(character),
            }
        }
        code
    }

    fn generate_digits(&mut self, count: usize) -> String {
        (0..count).map(|_| self.rng.digit(4)).collect()
    }

    /// Generates an address that is usually outside the code, and sometimes inside it or computed
    /// from the stack.
    fn generate_address(&mut self) -> String {
        let x = if self.rng.u8(..6) == 0 { ":".to_owned() } else { self.generate_digits(1) };
        match (self.dimensions, self.rng.u8(..8)) {
            (1, 0) => x,
            (1, _) => format!("{x}ff*5*+"),
            (dimensions, 0) => x + &self.generate_digits(dimensions - 1),
            (dimensions, row) => format!("{x}{:x}{}", 8 + row % 2, "0".repeat(dimensions - 2)),
        }
    }
}
