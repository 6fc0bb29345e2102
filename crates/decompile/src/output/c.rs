//! A complete C program: constants that describe the dialect, `runtime.c`, and the functions.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use funge_core::syntax::dialect::{CellType, NumberLineEnd, WordType};
use funge_core::{Language, Region, Vector};

use super::names::format_function_name;
use super::{Line, Syntax, format_lines, format_string, print_body};
use crate::Decompilation;
use crate::cfg::{Function, FunctionKind, Statement, StatementKind};
use crate::expression::*;

const RUNTIME: &str = include_str!("runtime.c");
/// The maximum number of cells in the array; the others are in a hash table.
const MAX_DENSE_CELLS: u64 = 1 << 25;
/// The minimum width and height of the array in Funge-98.
const MIN_DENSE_SIZE: i64 = 256;

/// Why a program has no C translation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TranslationError {
    /// The cell responsible.
    pub position: Vector,
    /// A clause that describes the cause.
    pub reason: String,
    /// Whether a run-time check could replace the missing proof.
    pub is_guardable: bool,
}

impl fmt::Display for TranslationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot translate to C: {}", self.reason)
    }
}

impl std::error::Error for TranslationError {}

fn check_statement(statement: &Statement) -> Option<TranslationError> {
    let (reason, is_guardable) = match (&statement.kind, statement.assumption) {
        (StatementKind::Spawn(_), _) => ("threads are not supported".into(), false),
        (StatementKind::Intrinsic { name, .. }, _) => (format!("`{name}` is not supported"), false),
        (StatementKind::Unfollowed(reason), _) => (reason.clone(), true),
        (kind, Some(assumption)) => {
            (format!("it is not proved that {assumption}"), *kind != StatementKind::Note)
        }
        _ => return None,
    };
    Some(TranslationError { position: statement.position, reason, is_guardable })
}

pub fn print_program(
    decompilation: &Decompilation<'_>,
    allows_guards: bool,
) -> Result<String, TranslationError> {
    let errors =
        decompilation.functions.iter().flat_map(Function::statements).filter_map(check_statement);
    if let Some(error) =
        errors.filter(|it| !(allows_guards && it.is_guardable)).min_by_key(|it| it.is_guardable)
    {
        return Err(error);
    }
    if decompilation.analysis.source().dialect().language == Language::Trefunge {
        let reason = "Trefunge is not supported".into();
        return Err(TranslationError { position: Vector::ZERO, reason, is_guardable: false });
    }
    let mut text = String::new();
    write_constants(&mut text, decompilation).expect("writing to a `String` cannot fail");
    text += RUNTIME;
    let mut lines = vec![Line::default()];
    let signatures =
        Vec::from_iter(decompilation.functions.iter().enumerate().map(format_signature));
    lines.extend(signatures[1..].iter().map(|it| Line::new(0, format!("{it};"), None)));
    for ((function, tree), signature) in
        decompilation.functions.iter().zip(&decompilation.trees).zip(&signatures)
    {
        lines.extend([
            Line::default(),
            Line::new(0, format!("{signature} {{"), Some(function.position)),
        ]);
        let mut locals = BTreeSet::new();
        function.statements().for_each(|it| locals.extend(it.results.iter().copied()));
        function.statements().for_each(|it| it.visit_locals(&mut |local| _ = locals.insert(local)));
        let parameters = function.statements().find(|it| it.kind == StatementKind::Parameters);
        for local in locals {
            let index = parameters.and_then(|it| it.results.iter().position(|&it| it == local));
            let value = index.map_or("0".into(), |index| format!("p{index}"));
            lines.push(Line::new(1, format!("word t{local} = {value};"), None));
        }
        if function.kind == FunctionKind::Main {
            lines.push(Line::new(1, "initialize_runtime(argc, argv);", None));
        }
        lines.extend(print_body(&CSyntax { decompilation, function }, tree));
        lines.push(Line::new(0, "}", None));
    }
    Ok(text + &format_lines(&lines))
}

fn format_signature((id, function): (usize, &Function)) -> String {
    let FunctionKind::Subroutine { frame_size } = function.kind else {
        return "int main(int argc, char **argv)".into();
    };
    let parameters = Vec::from_iter((0..frame_size).map(|index| format!("word p{index}")));
    format!("static void {}({})", format_function_name(function, id), parameters.join(", "))
}

fn format_integer(value: i64) -> String {
    if value == i64::MIN { "INT64_MIN".into() } else { value.to_string() }
}

fn write_constants(text: &mut String, decompilation: &Decompilation<'_>) -> fmt::Result {
    let (source, guards) = (decompilation.analysis.source(), &decompilation.guards);
    let dialect = source.dialect();
    let origin = Region::from_cell(Vector::ZERO);
    let extent = source.playfield().or(source.extent()).unwrap_or(origin);
    let min_size = if dialect.language.is_98() { MIN_DENSE_SIZE } else { 0 };
    let [width, height] = [extent.max.x, extent.max.y].map(|max| (max + 1).max(min_size));
    let is_dense = (width as u64).saturating_mul(height as u64) <= MAX_DENSE_CELLS;
    let [dense_width, dense_height] = if is_dense { [width, height] } else { [MIN_DENSE_SIZE; 2] };
    let bounds = guards.bounds.unwrap_or(origin);
    let word_bits = if dialect.word == WordType::I32 { 32 } else { 64 };
    let cell_type = match dialect.cell {
        CellType::I8 => "int8_t",
        CellType::U8 => "uint8_t",
        CellType::I32 => "int32_t",
        CellType::I64 => "int64_t",
    };
    writeln!(text, "/* Generated by funge decompile. The optional argument seeds `?`. */")?;
    writeln!(text, "#include <stdint.h>\n\ntypedef int64_t word;\ntypedef {cell_type} cell;")?;
    writeln!(
        text,
        "#define WRAP(value) ((word)(int{word_bits}_t)(value))\n#define MAX_WORD INT{word_bits}_MAX"
    )?;
    let constants = [
        ("IS_98", dialect.language.is_98().into()),
        ("DIMENSION_COUNT", dialect.language.dimension_count() as i64),
        ("CONSUMES_LINE_END", (dialect.number_line_end == NumberLineEnd::Consume).into()),
        ("TORUS_WIDTH", width),
        ("TORUS_HEIGHT", height),
        ("DENSE_WIDTH", dense_width),
        ("DENSE_HEIGHT", dense_height),
        ("MIN_X", bounds.min.x),
        ("MIN_Y", bounds.min.y),
        ("MAX_X", bounds.max.x),
        ("MAX_Y", bounds.max.y),
    ];
    for (name, value) in constants {
        writeln!(text, "#define {name} ({})", format_integer(value))?;
    }
    writeln!(
        text,
        "\nstatic const struct {{ word x, y, length; const char *bytes; }} rows[] = {{"
    )?;
    for row in source.loaded_rows() {
        let bytes =
            &row.bytes[..row.bytes.iter().rposition(|&it| it != b' ').map_or(0, |it| it + 1)];
        writeln!(
            text,
            "    {{{}, {}, {}, {}}},",
            row.start.x,
            row.start.y,
            bytes.len(),
            format_string(bytes)
        )?;
    }
    writeln!(
        text,
        "    {{0, 0, -1, \"\"}}\n}};\n/* The code that a guarded store must not change; the last entries are padding. */"
    )?;
    write!(
        text,
        "#define GUARDED_CELL_COUNT {}\nstatic const word guarded_cells[][2] = {{",
        guards.cells.len()
    )?;
    for cell in &guards.cells {
        write!(text, "{{{}, {}}}, ", format_integer(cell.x), format_integer(cell.y))?;
    }
    write!(
        text,
        "{{0, 0}}}};\n#define GUARDED_LINE_COUNT {}\nstatic const word guarded_lines[][4] = {{",
        guards.lines.len()
    )?;
    for (position, delta) in &guards.lines {
        write!(
            text,
            "{{{}}}, ",
            [position.x, position.y, delta.x, delta.y].map(format_integer).join(", ")
        )?;
    }
    writeln!(text, "{{0, 0, 0, 0}}}};\n")
}

struct CSyntax<'a> {
    decompilation: &'a Decompilation<'a>,
    function: &'a Function,
}

impl CSyntax<'_> {
    fn format_list(&self, expressions: &[Expression]) -> String {
        Vec::from_iter(expressions.iter().map(|it| self.format_expression(it))).join(", ")
    }
}

impl Syntax for CSyntax<'_> {
    const IS_PSEUDO_CODE: bool = false;

    fn format_expression(&self, expression: &Expression) -> String {
        let (operator, operands) = match expression {
            Expression::Constant(value) => return format_integer(*value),
            Expression::Local(local) => return format!("t{local}"),
            Expression::Apply(operator, operands) => (*operator, &operands[..]),
        };
        let format_infix = |symbol| {
            format!(
                "({} {symbol} {})",
                self.format_expression(&operands[0]),
                self.format_expression(&operands[1])
            )
        };
        let name = match operator {
            EQUAL => return format_infix("=="),
            GREATER => return format_infix(">"),
            Operator::NotEqual => return format_infix("!="),
            Operator::LessOrEqual => return format_infix("<="),
            Operator::And => return format_infix("&&"),
            Operator::Or => return format_infix("||"),
            Operator::Load => return format!("load({})", self.format_list(&operands[..2])),
            Operator::Failed => return "has_failed".into(),
            Operator::HasUnderStack => return "(under_stack_count > 0)".into(),
            Operator::StorageOffset(axis) => return format!("storage_offset[{axis}]"),
            ADD => "add",
            SUBTRACT => "subtract",
            MULTIPLY => "multiply",
            DIVIDE => "divide",
            REMAINDER => "compute_remainder",
            Operator::DivideOrPrompt => "divide_or_prompt",
            Operator::Pop => "pop",
            Operator::ReadNumber => "read_int",
            Operator::ReadCharacter => "read_char",
            Operator::Random => "choose_random",
        };
        format!("{name}({})", self.format_list(operands))
    }

    fn format_statement(&self, statement: &Statement) -> String {
        let operands = &statement.operands[..];
        let format_message =
            |reason: &str| format_string(format!("{}: {reason}", statement.position).as_bytes());
        let name = match &statement.kind {
            StatementKind::Assign => {
                let target =
                    statement.results.first().map_or("(void)".into(), |it| format!("t{it} = "));
                return target + &self.format_list(operands);
            }
            StatementKind::Store => {
                let arguments = self.format_list(&[&operands[..2], &operands[3..]].concat());
                return match statement.assumption {
                    Some(_) => format!(
                        "store_guarded({arguments}, {})",
                        format_message("the store changes code")
                    ),
                    None => format!("store({arguments})"),
                };
            }
            StatementKind::Print(text) => {
                return format!("print({}, {})", format_string(text), text.len());
            }
            StatementKind::Call { function, .. } => {
                let name =
                    format_function_name(&self.decompilation.functions[*function], *function);
                let results = statement.results.iter().enumerate();
                let copies = String::from_iter(
                    results.map(|(index, it)| format!(", t{it} = results[{index}]")),
                );
                let message = format_message("the calls are nested too deeply");
                return format!(
                    "enter_call({message}), {name}({}), call_depth--{copies}",
                    self.format_list(operands)
                );
            }
            StatementKind::Return => {
                let address_size =
                    if statement.assumption.is_some() { self.function.address_size } else { 0 };
                let message = format_message("the subroutine does not return to its caller");
                let operands = operands.iter().map(|it| self.format_expression(it)).enumerate();
                let steps = operands.map(|(index, value)| match index.checked_sub(address_size) {
                    Some(index) => format!("results[{index}] = {value}; "),
                    None => format!("if ({value} != p{index}) fail({message}); "),
                });
                return String::from_iter(steps) + "return";
            }
            StatementKind::Unfollowed(reason) => {
                return format!("fail({})", format_message(reason));
            }
            StatementKind::Unreachable => {
                return format!("fail({})", format_message("unreachable code was reached"));
            }
            StatementKind::Hang => {
                return format!(
                    "fail({})",
                    format_message("the IP never reaches another instruction")
                );
            }
            StatementKind::EndThread => return "quit(0)".into(),
            StatementKind::BeginBlock if operands.len() == 2 => {
                return format!("begin_block({}, 0)", self.format_list(operands));
            }
            StatementKind::Push => "push",
            StatementKind::Clear => "clear_stack",
            StatementKind::PrintNumber => "print_int",
            StatementKind::PrintCharacter => "print_char",
            StatementKind::PrintStack => "print_stack",
            StatementKind::BeginBlock => "begin_block",
            StatementKind::EndBlock => "end_block",
            StatementKind::TransferUnder => "transfer_under",
            StatementKind::Quit => "quit",
            StatementKind::Note
            | StatementKind::Parameters
            | StatementKind::Select(_)
            | StatementKind::Spawn(_)
            | StatementKind::Intrinsic { .. } => {
                unreachable!("{statement:?} is rejected or not printed")
            }
        };
        format!("{name}({})", self.format_list(operands))
    }

    fn format_case(&self, _selector: &Expression, value: i64) -> String {
        format_integer(value)
    }
}
