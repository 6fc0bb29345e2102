//! A precedence-climbing parser for expressions.

use funge_core::vm::step::Arithmetic;

use super::{Operator, Register, Term};
use crate::engine::Engine;

/// Bounds the depth of recursion, here and in evaluation.
const MAX_EXPRESSION_LENGTH: usize = 500;

/// Symbol, precedence and operator. Each symbol is listed before its prefixes.
const OPERATORS: [(&str, u8, Operator); 13] = [
    ("||", 1, Operator::Or),
    ("&&", 2, Operator::And),
    ("==", 3, Operator::Arithmetic(Arithmetic::Equal)),
    ("!=", 3, Operator::NotEqual),
    ("<=", 3, Operator::LessOrEqual),
    (">=", 3, Operator::GreaterOrEqual),
    ("<", 3, Operator::Less),
    (">", 3, Operator::Arithmetic(Arithmetic::Greater)),
    ("+", 4, Operator::Arithmetic(Arithmetic::Add)),
    ("-", 4, Operator::Arithmetic(Arithmetic::Subtract)),
    ("*", 5, Operator::Arithmetic(Arithmetic::Multiply)),
    ("/", 5, Operator::Arithmetic(Arithmetic::Divide)),
    ("%", 5, Operator::Arithmetic(Arithmetic::Remainder)),
];

const REGISTERS: [(&str, Register); 9] = [
    ("x", Register::Position(0)),
    ("y", Register::Position(1)),
    ("z", Register::Position(2)),
    ("dx", Register::Delta(0)),
    ("dy", Register::Delta(1)),
    ("dz", Register::Delta(2)),
    ("depth", Register::Depth),
    ("steps", Register::StepCount),
    ("thread", Register::Thread),
];

pub(super) fn parse_term(text: &str, engine: &Engine) -> Result<Term, String> {
    if text.len() > MAX_EXPRESSION_LENGTH {
        return Err(format!("an expression may have at most {MAX_EXPRESSION_LENGTH} characters"));
    }
    let mut parser = Parser { remaining: text.trim(), engine };
    let term = parser.parse_binary(0)?;
    match parser.remaining {
        "" => Ok(term),
        _ => Err(parser.format_error("an operator such as == or +")),
    }
}

struct Parser<'a> {
    /// Never starts with white space.
    remaining: &'a str,
    engine: &'a Engine,
}

impl<'a> Parser<'a> {
    fn parse_binary(&mut self, outer_precedence: u8) -> Result<Term, String> {
        let mut left = self.parse_operand()?;
        while let Some(&(symbol, precedence, operator)) =
            OPERATORS.iter().find(|(symbol, ..)| self.remaining.starts_with(symbol))
            && precedence > outer_precedence
        {
            self.try_consume(symbol);
            left = Term::Binary(operator, Box::new([left, self.parse_binary(precedence)?]));
        }
        Ok(left)
    }

    fn parse_operand(&mut self) -> Result<Term, String> {
        if let [b'\'', byte, b'\'', ..] = *self.remaining.as_bytes() {
            self.remaining = self.remaining[3..].trim_start();
            return Ok(Term::Number(byte.into()));
        }
        if self.try_consume(r"'\n'") {
            return Ok(Term::Number(b'\n'.into()));
        }
        for (symbol, operation) in [("-", Arithmetic::Subtract), ("!", Arithmetic::Equal)] {
            if self.try_consume(symbol) {
                let operands = Box::new([Term::Number(0), self.parse_operand()?]);
                return Ok(Term::Binary(Operator::Arithmetic(operation), operands));
            }
        }
        if self.try_consume("(") {
            return self.parse_until(")");
        }
        // `$x` is the variable; `x` is the instruction pointer's coordinate.
        if self.try_consume("$") {
            return self.parse_variable();
        }
        let word = self.peek_word();
        let number =
            word.strip_prefix("0x").map_or(word.parse(), |hex| u64::from_str_radix(hex, 16));
        let register = REGISTERS.iter().find(|(name, _)| *name == word);
        let atom = (number.ok().map(|number| Term::Number(number as i64)))
            .or(register.map(|&(_, register)| Term::Register(register)))
            .or((word == "top").then(|| Term::Stack(Box::new(Term::Number(0)))));
        if atom.is_none() && !matches!(word, "stack" | "cell") {
            return self.parse_variable();
        }
        self.try_consume(word);
        match atom {
            Some(term) => Ok(term),
            None if word == "cell" => self.parse_cell(),
            None => {
                self.expect_symbol("[")?;
                Ok(Term::Stack(Box::new(self.parse_until("]")?)))
            }
        }
    }

    fn peek_word(&self) -> &'a str {
        self.remaining.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("")
    }

    fn parse_variable(&mut self) -> Result<Term, String> {
        let name = Some(self.peek_word()).filter(|name| !name.is_empty());
        let Some(array) = name.and_then(|name| self.engine.symbols().find_variable(name)) else {
            return Err(self.format_error(
                "a number, 'c', a variable, top, stack[N], cell(X, Y), depth, x, y, dx, dy, steps or thread",
            ));
        };
        self.try_consume(self.peek_word());
        let (mut subarray, mut indices) = (array, Vec::new());
        while let Some(element) = subarray.get_element(0)
            && self.try_consume("[")
        {
            indices.push(self.parse_until("]")?);
            subarray = element;
        }
        Ok(Term::Variable(array, indices))
    }

    fn parse_cell(&mut self) -> Result<Term, String> {
        self.expect_symbol("(")?;
        let mut coordinates = vec![self.parse_binary(0)?];
        while coordinates.len() < 3 && self.try_consume(",") {
            coordinates.push(self.parse_binary(0)?);
        }
        self.expect_symbol(")")?;
        Ok(Term::Cell(coordinates))
    }

    fn parse_until(&mut self, closing_delimiter: &str) -> Result<Term, String> {
        let term = self.parse_binary(0)?;
        self.expect_symbol(closing_delimiter)?;
        Ok(term)
    }

    fn try_consume(&mut self, symbol: &str) -> bool {
        self.remaining
            .strip_prefix(symbol)
            .inspect(|remaining| self.remaining = remaining.trim_start())
            .is_some()
    }

    fn expect_symbol(&mut self, symbol: &str) -> Result<(), String> {
        if self.try_consume(symbol) {
            Ok(())
        } else {
            Err(self.format_error(&format!("`{symbol}`")))
        }
    }

    fn format_error(&self, expected: &str) -> String {
        match self.remaining {
            "" => format!("expected {expected} at the end"),
            remaining => {
                format!(
                    "expected {expected} at `{}`",
                    funge_core::syntax::text::escape_controls(remaining)
                )
            }
        }
    }
}
