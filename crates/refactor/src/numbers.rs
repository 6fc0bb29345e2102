//! Generates short code that pushes a number.
//!
//! A table stores the shortest code for every number that five cells can push. Other numbers are
//! one operation on two entries, or are decomposed into factors and remainders by beam search.

use std::sync::OnceLock;

use funge_core::Language;
use funge_core::syntax::dialect::WordType;
use funge_core::vm::step::Arithmetic;
use rustc_hash::FxHashMap;

const MAX_TABLE_CODE_LENGTH: usize = 5;
/// Maximum code length of the factors and terms that are tried for numbers outside the table.
const MAX_OPERAND_CODE_LENGTH: usize = 3;
/// Number of decompositions that the beam search retains at each level.
const BEAM_WIDTH: usize = 24;

const OPERATIONS: [(char, Arithmetic); 3] =
    [('+', Arithmetic::Add), ('*', Arithmetic::Multiply), ('-', Arithmetic::Subtract)];

struct CodeTable {
    codes: FxHashMap<i64, String>,
    /// The numbers, indexed by code length.
    by_length: [Vec<i64>; MAX_TABLE_CODE_LENGTH + 1],
}

/// Whether code may use a string or `'`, which require contiguous cells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    Allowed,
    Avoided,
}

/// Returns short code that pushes `number` when executed from left to right.
pub fn encode_number(number: i64, language: Language) -> String {
    encode_number_with(number, language, Quoting::Allowed)
}

pub(crate) fn encode_number_with(number: i64, language: Language, quoting: Quoting) -> String {
    static TABLES: [[OnceLock<CodeTable>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
    match number {
        0..10 => return number.to_string(),
        i64::MIN => return encode_number_with(number + 1, language, quoting) + "1-",
        _ if number < 0 => return format!("0{}-", encode_number_with(-number, language, quoting)),
        _ => {}
    }
    let table = &TABLES[usize::from(language.is_98())][quoting as usize];
    let table = table.get_or_init(|| CodeTable::new(language.is_98(), quoting));
    if let Some(code) = table.codes.get(&number) {
        return code.clone();
    }
    let mut best_code: Option<String> = None;
    // Each entry is a number still to encode, and the suffix that computes `number` from it.
    let mut beam = vec![(number, String::new())];
    while !beam.is_empty() {
        let complete_codes = beam
            .iter()
            .filter_map(|(remaining, suffix)| Some(table.find_combination(*remaining)? + suffix));
        best_code = best_code.into_iter().chain(complete_codes).min_by_key(String::len);
        let best_length = best_code.as_ref().map_or(usize::MAX, String::len);
        let mut next_beam: Vec<(i64, String)> = (beam.iter())
            .flat_map(|(remaining, suffix)| {
                table
                    .iter_decompositions(*remaining)
                    .map(move |(remaining, code)| (remaining, code + suffix))
            })
            .filter(|(_, suffix)| suffix.len() + MAX_OPERAND_CODE_LENGTH < best_length)
            .collect();
        // Heuristic: one cell of code encodes about two bits of the number.
        next_beam.sort_by_key(|(remaining, suffix)| {
            (remaining.ilog2() as usize + 2 * suffix.len(), *remaining)
        });
        next_beam.dedup_by_key(|(remaining, _)| *remaining);
        next_beam.truncate(BEAM_WIDTH);
        beam = next_beam;
    }
    best_code.expect("decomposition terminates at a table entry")
}

impl CodeTable {
    fn new(is_98: bool, quoting: Quoting) -> Self {
        let mut table = Self { codes: FxHashMap::default(), by_length: Default::default() };
        let characters =
            || ('!'..='~').filter(|&character| character != '"' && quoting == Quoting::Allowed);
        for length in 1..=MAX_TABLE_CODE_LENGTH {
            for (digit, character) in
                (0..if is_98 { 16 } else { 10 }).zip("0123456789abcdef".chars())
            {
                table.add(digit, || character.to_string());
            }
            // Arithmetic takes precedence, since it also works where a string would cross other
            // code.
            for left_length in 1..length.saturating_sub(1) {
                let (left_operands, right_operands) = (
                    table.by_length[left_length].clone(),
                    table.by_length[length - 1 - left_length].clone(),
                );
                for (&a, &b) in
                    left_operands.iter().flat_map(|a| right_operands.iter().map(move |b| (a, b)))
                {
                    for (operator, operation) in OPERATIONS {
                        let value = operation.apply(a, b, WordType::I64);
                        if !table.codes.contains_key(&value) {
                            let code = format!("{}{}{operator}", table.codes[&a], table.codes[&b]);
                            table.add(value, || code);
                        }
                    }
                }
            }
            for a in table.by_length[length.saturating_sub(2)].clone() {
                let code = table.codes[&a].clone();
                table.add(a * a, || format!("{code}:*"));
                table.add(a + a, || format!("{code}:+"));
            }
            for a in characters() {
                match length {
                    2 if is_98 => table.add(a as i64, || format!("'{a}")),
                    3 => table.add(a as i64, || format!("\"{a}\"")),
                    5 => characters().for_each(|b| {
                        table.add(a as i64 * b as i64, || format!("\"{a}{b}\"*"));
                        table.add(a as i64 + b as i64, || format!("\"{a}{b}\"+"));
                    }),
                    _ => {}
                }
            }
        }
        table
    }

    fn add(&mut self, number: i64, code: impl FnOnce() -> String) {
        if number >= 0 && !self.codes.contains_key(&number) {
            let code = code();
            self.by_length[code.len()].push(number);
            self.codes.insert(number, code);
        }
    }

    fn iter_operands(&self) -> impl Iterator<Item = (i64, &str)> {
        self.by_length[..=MAX_OPERAND_CODE_LENGTH]
            .iter()
            .flatten()
            .map(|operand| (*operand, self.codes[operand].as_str()))
    }

    /// The entry for `number`, or the shortest sum, product or difference with a short operand.
    fn find_combination(&self, number: i64) -> Option<String> {
        if let Some(code) = self.codes.get(&number) {
            return Some(code.clone());
        }
        let candidates = self.iter_operands().flat_map(|(operand, code)| {
            let quotient = (operand > 1 && number % operand == 0).then(|| number / operand);
            [(Some(number - operand), '+'), (quotient, '*'), (number.checked_add(operand), '-')]
                .into_iter()
                .filter_map(move |(remaining, operator)| {
                    Some((self.codes.get(&remaining?)?, code, operator))
                })
        });
        let (remaining, code, operator) =
            candidates.min_by_key(|(remaining, code, _)| remaining.len() + code.len())?;
        Some(format!("{remaining}{code}{operator}"))
    }

    /// Iterates over smaller numbers, each with the suffix that computes `number` from it.
    fn iter_decompositions(&self, number: i64) -> impl Iterator<Item = (i64, String)> {
        let append_remainder =
            move |remaining: i64, product: i64, code: String| match number - product {
                0 => Some((remaining, code)),
                remainder => {
                    let term = self
                        .codes
                        .get(&remainder)
                        .filter(|term| term.len() <= MAX_OPERAND_CODE_LENGTH)?;
                    Some((remaining, format!("{code}{term}+")))
                }
            };
        let root = number.isqrt();
        let square = append_remainder(root, root * root, ":*".to_owned());
        let products = (self
            .iter_operands()
            .filter(move |&(operand, _)| operand > 1 && operand < number))
        .filter_map(move |(operand, code)| {
            append_remainder(number / operand, number - number % operand, format!("{code}*"))
        });
        square
            .into_iter()
            .chain(products)
            .filter(move |&(remaining, _)| 1 < remaining && remaining < number)
    }
}
