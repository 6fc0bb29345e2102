//! Generates small random programs that stress the analysis, and inputs for them.

use fastrand::Rng;
use funge_core::syntax::dialect::{CellType, DivZero, Playfield, WordType};
use funge_core::{Dialect, Language, Source, Text};

/// `N` is a placeholder for a digit, biased towards valid coordinates, and `C` for an instruction.
const SNIPPETS_93: &[&str] = &[
    "N",
    "N",
    "N",
    " ",
    "  ",
    "+",
    "-",
    "*",
    "/",
    "%",
    "!",
    "`",
    ":",
    ":",
    "\\",
    "$",
    ">",
    ">",
    "<",
    "^",
    "v",
    "v",
    "_",
    "|",
    "?",
    "#",
    "\"",
    "&",
    "~",
    ".",
    "@",
    "g",
    "p",
    "NNg",
    "NNp",
    ":NNp",
    "\"C\"NNp",
    "\"CC\"",
    "#v_",
    "#^_",
    ":#v_",
    "!#@_",
    "1+",
    "1-",
    "N%",
    "N/",
    "N*",
    ":N-",
    ":N`",
    ":N\\`",
    "N-!",
    "&N%",
    "~N%",
    "NNg1+:NNp",
    ":Ng",
    ":Np",
    "&!",
    ":*",
    "88**",
    "0\\-",
    "NNgNNg`",
    "NNgNNg-",
];
const SNIPPETS_98: &[&str] = &[
    "a",
    "f",
    "'C",
    "'CNNp",
    "s",
    "'Cs",
    ";",
    ";C;",
    "j",
    "Nj",
    "2%j",
    "0N-j",
    "k",
    "Nk",
    "3%k",
    "x",
    "11x",
    "[",
    "]",
    "r",
    "w",
    "n",
    "z",
    "{",
    "}",
    "u",
    "N{",
    "N}",
    "0N-u",
    "t",
    "#vt",
    "q",
    "y",
    "Ny",
    "\"AMOR\"4(",
    "\"AMOR\"4)",
    "X",
    "M",
    "\"UDOM\"4(",
    "\"HTRO\"4(",
    "G",
    "A",
    "\"NRTS\"4(",
    "h",
    "l",
    "m",
    "#@~",
    "#@&",
];
const INSTRUCTIONS: &[u8] = b"><^v_|#\"@ 019:$gp;j'";

pub fn generate_program(rng: &mut Rng) -> Source {
    let language = [
        Language::Befunge93,
        Language::Befunge93,
        Language::Befunge93Wide,
        Language::Befunge98,
        Language::Befunge98,
        Language::Befunge98,
        Language::Unefunge,
        Language::Trefunge,
    ][rng.usize(..8)];
    let (width, height) = (rng.usize(4..28), rng.usize(1..7));
    let mut dialect = Dialect::from(language);
    if !language.is_98() && rng.bool() {
        dialect.playfield = Some(Playfield {
            width: width as u32 + rng.u32(..3),
            height: height as u32 + rng.u32(..3),
        });
    }
    if rng.u8(..4) == 0 {
        dialect.cell = CellType::ALL[rng.usize(..CellType::ALL.len())];
        dialect.word = WordType::ALL[rng.usize(..WordType::ALL.len())];
        dialect.div_zero = DivZero::ALL[rng.usize(..DivZero::ALL.len())];
    }

    // Most programs start by reading input, which ends the exact run and starts the abstract phase.
    let mut rows = vec![[&b""[..], b"&", b"~", b"&$", b"&N%"][rng.usize(..5)].to_vec()];
    rows.resize(height, Vec::new());
    let has_loop = height > 1 && rng.bool();
    for row in &mut rows {
        while row.len() < width {
            let snippets =
                if language.is_98() && rng.u8(..3) == 0 { SNIPPETS_98 } else { SNIPPETS_93 };
            row.extend(snippets[rng.usize(..snippets.len())].bytes());
        }
        row.truncate(width);
        for cell in row {
            *cell = match *cell {
                b'N' => b'0' + rng.u8(..10).min(rng.u8(..10)),
                b'C' => INSTRUCTIONS[rng.usize(..INSTRUCTIONS.len())],
                other => other,
            };
        }
    }
    if has_loop {
        let start_x = rng.usize(..width / 2);
        for (x, y, arrow) in
            [(start_x, 0, b'>'), (width - 1, 0, b'v'), (width - 1, 1, b'<'), (start_x, 1, b'^')]
        {
            rows[y][x] = arrow;
        }
    }
    let separator = if language == Language::Trefunge && rng.bool() { b'\x0c' } else { b'\n' };
    Source::new(
        Text::decode(rows.join(&separator)).expect("generated text is within the size limit"),
        dialect,
    )
}

/// Generates random numbers and characters, including boundary values.
pub fn generate_input(rng: &mut Rng) -> Vec<u8> {
    let mut input = Vec::new();
    for _ in 0..rng.usize(..24) {
        match rng.u8(..8) {
            0 => input.push(rng.u8(..)),
            1 => input.push(INSTRUCTIONS[rng.usize(..INSTRUCTIONS.len())]),
            2 => {
                let extremes =
                    [i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 127, 128, 256, -129];
                input.extend(format!("{} ", extremes[rng.usize(..extremes.len())]).bytes());
            }
            3 => input.extend(format!("{}\n", rng.i64(-130..130)).bytes()),
            _ => input.extend(format!("{} ", rng.i64(-2..10)).bytes()),
        }
    }
    input
}
