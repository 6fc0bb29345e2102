//! Random programs that loop, branch and rewrite themselves.

use fastrand::Rng;
use funge_core::syntax::dialect::{CellType, DivZero, NumberLineEnd, Playfield, WordType};
use funge_core::{Dialect, Language, Vector};

use crate::case::Case;
use crate::structured::{self, GeneratorOptions};

const STACK_INSTRUCTIONS: &str = "0123456789+-*/%!`:::\\\\$";
const CONTROL_INSTRUCTIONS: &str = "><^v><^v__||##?";
const OTHER_INSTRUCTIONS: &str = "\"gp,.~&    ";
const FUNGE_98_INSTRUCTIONS: &str = "abf'sjkxw[]r;z{}unIVX";
/// Each fingerprint's name, and snippets that use its instructions.
const FINGERPRINTS: [(&str, &[&str]); 10] = [
    ("FRTH", &["O", "R", "1P", "3P", "2L", "0L", "02-L", ":3%L", "D"]),
    ("BOOL", &["A", "N", "X", "7O", "2kN"]),
    ("MODU", &["7M", "U", "3R"]),
    ("FPDP", &["F", "I", "3FA", "M", "Q"]),
    ("CPLI", &["A", "M", "V"]),
    ("TOYS", &["N", "2N", "L", "R", "Q", "U", "X", "Y", "0T", "1T", "10W", "3A", "12220S"]),
    ("ORTH", &["G", "10P", "Z", "1V", "0W", "3X", "1Y"]),
    ("INDV", &["10G", "10P", "20V", "20W"]),
    ("STRN", &["S", "V", "N", "12P", "12G", "A", "C"]),
    ("SUBR", &["110C", "0R", "1R", "11J", "O", "A", "212C"]),
];

#[derive(Clone, Copy)]
struct InstructionSet {
    is_98: bool,
    fingerprint_snippets: &'static [&'static str],
}

pub fn generate_case(rng: &mut Rng) -> Case {
    use Language::{Befunge93, Befunge93Wide, Befunge98, Trefunge, Unefunge};
    let languages = [Befunge93, Befunge93Wide, Befunge93Wide, Befunge98, Befunge98, Befunge98];
    let is_non_2d = rng.u8(..8) == 0;
    let language = choose_item(rng, if is_non_2d { &[Unefunge, Trefunge] } else { &languages });
    let mut case = Case::new("", language);
    let mut instruction_set = InstructionSet { is_98: language.is_98(), fingerprint_snippets: &[] };
    if instruction_set.is_98 && rng.u8(..3) == 0 {
        let (name, snippets) = choose_item(rng, &FINGERPRINTS);
        (case.fingerprint, instruction_set.fingerprint_snippets) = (Some(name), snippets);
    }
    let is_structured = language == Befunge98 && rng.bool();
    let mut rows = match rng.bool() {
        allows_unbalanced if is_structured => {
            case.fingerprint = None;
            vec![structured::generate_program(
                rng,
                GeneratorOptions { loop_scale: 3, allows_unbalanced },
            )]
        }
        true => generate_random_grid(rng, instruction_set),
        false => generate_loop(rng, instruction_set),
    };
    if rng.u8(..4) == 0 {
        case.dialect = Dialect {
            cell: choose_item(rng, CellType::ALL),
            word: choose_item(rng, WordType::ALL),
            div_zero: choose_item(rng, DivZero::ALL),
            number_line_end: choose_item(rng, NumberLineEnd::ALL),
            ..case.dialect
        };
    }
    if !language.is_98() && rng.bool() {
        let width = rows.iter().map(String::len).max().unwrap_or(0) as u32;
        case.dialect.playfield = Some(Playfield { width: width + 1, height: rows.len() as u32 });
    }
    if language == Trefunge {
        rows.push(format!("\x0c{}", generate_random_grid(rng, instruction_set).join("\n")));
    }
    if instruction_set.is_98 && !is_structured && rng.u8(..3) == 0 {
        // The threads run the same code, so they share variables, streams and code modifications.
        let thread_count = rng.u8(1..5);
        let row = rows.len().min(2) - 1;
        let choose_position = |_| Vector::xy(rng.usize(..rows[row].len()) as i64, row as i64);
        case.thread_positions = (0..thread_count).map(choose_position).collect();
    }
    case.text = rows.join("\n");
    case.input =
        (0..rng.usize(..200)).map(|_| choose_item(rng, b"0123456789 -a\r\n\xff")).collect();
    case.options.seed = rng.u64(..);
    case.options.max_steps = rng.u64(..5000);
    case.options.max_memory = if rng.u8(..4) == 0 { rng.usize(..40_000) } else { 1 << 20 };
    if is_structured {
        // A structured program's text and data need more memory.
        case.options.max_memory += rng.usize(..400_000);
    }
    case.threshold = Some(choose_item(rng, &[0, 0, 3, 50, 500, 2500]));
    // Compilation dominates the test's run time, so only a few programs recompile often.
    case.back_off = case.options.max_steps / if rng.u8(..64) == 0 { 32 } else { 2 };
    case.max_instruction_count =
        if rng.u8(..32) == 0 { 5000 } else { choose_item(rng, &[100, 200, 400]) };
    case.batch_steps = choose_item(rng, &[1, 37, 1000, u64::MAX]);
    case
}

/// Returns code that pushes `number` in any dialect with 64-bit words.
pub fn encode_number(number: i64) -> String {
    match number {
        0..=9 => number.to_string(),
        -9..0 => format!("0{}-", -number),
        _ => format!("{}9*{}+", encode_number(number / 9), encode_number(number % 9)),
    }
}

/// Generates a small grid of random instructions.
fn generate_random_grid(rng: &mut Rng, instruction_set: InstructionSet) -> Vec<String> {
    let (width, control_weight) = (rng.usize(3..16), rng.u8(1..5));
    let rows = (0..rng.usize(1..8)).map(|_| {
        let mut row = String::new();
        while row.len() < width {
            match rng.u8(..10) < control_weight {
                true => row.push(choose_character(rng, CONTROL_INSTRUCTIONS)),
                false => row += &generate_snippet(rng, instruction_set),
            }
        }
        row
    });
    rows.collect()
}

/// Generates a row of variables, and a loop with reconverging branches and finite inner loops.
fn generate_loop(rng: &mut Rng, instruction_set: InstructionSet) -> Vec<String> {
    let generate_snippets = |rng: &mut Rng| -> String {
        (0..rng.usize(..4)).map(|_| generate_snippet(rng, instruction_set)).collect()
    };
    let [mut main_row, mut branch_row] = [">", " "].map(str::to_owned);
    for _ in 0..rng.usize(1..5) {
        main_row += &generate_snippets(rng);
        branch_row = format!("{branch_row:0$}", main_row.len());
        let (a, b) = (generate_snippets(rng), generate_snippets(rng));
        let width = a.len().max(b.len());
        if rng.u8(..3) == 0 {
            main_row += &format!("{}>{a}1-:#v_", rng.u8(1..10));
            branch_row += &format!(" ^{:1$}< ", "", a.len() + 4);
        } else if rng.u8(..6) == 0 {
            let width = width + 1;
            main_row += &format!("#v?{a:width$}>");
            branch_row += &format!(" >>{b:width$}^");
        } else {
            let condition = choose_item(
                rng,
                &["", ":2%", "10g1+:10p20g%", "10g5*3+97%:10p2%", "10g5*3+97%:10p2%"],
            );
            let b = if rng.bool() {
                a.replace(['1', '+'], if rng.bool() { "2" } else { "-" })
            } else {
                b
            };
            // An optional second branch to the same row produces nested branches.
            let inner_branch = choose_item(rng, &["", "", "20g1+:20p3%#v_", "520p:2%#v_"]);
            main_row += &format!("{condition}#v_{inner_branch}{a:width$}>");
            let inner_target = inner_branch.replace(|cell| cell != 'v', " ").replace('v', ">");
            branch_row += &format!("{:1$} > {inner_target}{b:width$}^", "", condition.len());
        }
    }
    vec!["v1234567".to_owned(), main_row, branch_row]
}

fn generate_snippet(rng: &mut Rng, instruction_set: InstructionSet) -> String {
    let (x, y) = (rng.u8(1..10), choose_item(rng, &[0, 0, 0, 1, 2]));
    match rng.u8(..29) {
        15..22 if !instruction_set.fingerprint_snippets.is_empty() => {
            choose_item(rng, instruction_set.fingerprint_snippets).to_owned()
        }
        26 => choose_item(rng, &["30g3+7%:30p", "40g2*1+\"a\"%40p", "50g2+:60g%50p"]).to_owned(),
        27 => choose_item(rng, &[":.", ":.", "&+"]).to_owned(),
        28 => choose_item(rng, &[":*70g%", "::*60g/+", "10g:*1+70g%:10p", "20g*70g%"]).to_owned(),
        0..3 => format!("{x}{y}g"),
        3..5 => format!("{x}{y}p"),
        5 => format!("{x}{y}g1+{x}{y}p"),
        6 => format!(":{x}%{y}{}", choose_character(rng, "gp")),
        7 => format!("\"{}\"{x}{y}p", choose_character(rng, "><^v_|#+-:$ 19")),
        8 => format!("{x}{}", choose_character(rng, "+*/%`")),
        9 => choose_item(rng, &["::**", ":*1+", "0\\-", "1+", "1+:"]).to_owned(),
        10 => choose_character(rng, OTHER_INSTRUCTIONS).into(),
        11..14 if instruction_set.is_98 => choose_character(rng, FUNGE_98_INSTRUCTIONS).into(),
        14 if instruction_set.is_98 => {
            let rare_snippets = [
                "\"AMOR\"4(",
                "\"AMOR\"4)",
                "\"EDOM\"4(",
                "\"UDOM\"4(",
                "\"HTRF\"4)",
                "#@t",
                "#vy",
                "hlm",
            ];
            let common_snippets =
                [":3%j", "2k:", "0k1", "1{", "1}", "10x", ";p;", "\"a  b\"", "01-0p", "ff*:p"];
            let is_rare = rng.u8(..4) == 0;
            choose_item(rng, if is_rare { &rare_snippets[..] } else { &common_snippets }).to_owned()
        }
        _ => choose_character(rng, STACK_INSTRUCTIONS).into(),
    }
}

fn choose_character(rng: &mut Rng, characters: &str) -> char {
    choose_item(rng, characters.as_bytes()).into()
}

fn choose_item<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
