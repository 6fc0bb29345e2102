//! The C-like pseudo-code.

use std::collections::BTreeMap;

use funge_core::syntax::dialect::DivZero;
use funge_core::syntax::directives::CellNames;
use funge_core::{BLANK, Region, Vector};

use super::names::{Array, GlobalNames, format_function_name};
use super::{Line, Syntax, comments, format_string, print_body};
use crate::Decompilation;
use crate::cfg::{Function, FunctionId, FunctionKind, Statement, StatementKind};
use crate::expression::*;

/// The maximum number of cells shown of an array's initial contents.
const MAX_SHOWN_CELLS: usize = 100;
/// At least this many consecutive printable constants are pushed as a string.
const MIN_STRING_LENGTH: usize = 3;
const ATOM_PRECEDENCE: u8 = 9;

pub(super) struct PseudoCode<'a> {
    decompilation: &'a Decompilation<'a>,
    globals: &'a GlobalNames,
    function: &'a Function,
    locals: BTreeMap<LocalId, (String, bool)>,
}

pub fn print_listing(decompilation: &Decompilation<'_>, cell_names: &CellNames) -> Vec<Line> {
    let globals = GlobalNames::new(decompilation, cell_names);
    let mut code = Vec::new();
    for (id, tree) in decompilation.trees.iter().enumerate() {
        let syntax = PseudoCode::new(decompilation, &globals, id);
        let mut body = print_body(&syntax, tree);
        code.push(Line::default());
        if decompilation.trees.len() == 1 {
            body.iter_mut().for_each(|line| line.depth = line.depth.saturating_sub(1));
            code.extend(body);
        } else {
            let keyword =
                if syntax.function.kind == FunctionKind::Thread { "thread" } else { "function" };
            let (name, parameters) =
                (format_function_name(syntax.function, id), syntax.list_parameters().join(", "));
            code.push(Line::new(
                0,
                format!("{keyword} {name}({parameters}) {{"),
                Some(syntax.function.position),
            ));
            code.extend(body);
            code.push(Line::new(0, "}", None));
        }
    }
    let other_comments =
        comments::attach_comments(&mut code, comments::find_comments(decompilation));
    let mut lines = print_header(decompilation, &globals);
    lines.extend(code);
    lines.extend(other_comments.iter().map(|text| Line::new(0, format!("// {text}"), None)));
    lines
}

fn print_header(decompilation: &Decompilation<'_>, globals: &GlobalNames) -> Vec<Line> {
    let source = decompilation.analysis.source();
    let dialect = source.dialect();
    let division = if dialect.div_zero == DivZero::Ask { "prompts" } else { "gives 0" };
    let mut notes = vec![format!(
        "Dialect {}: {} arithmetic, {} cells, division by zero {division}.",
        dialect.language, dialect.word, dialect.cell
    )];
    let [assumption_count, unfollowed_count] = decompilation.count_gaps();
    if assumption_count + unfollowed_count > 0 {
        notes.push(format!(
            "Not proved complete: {assumption_count} ASSUMED, {unfollowed_count} unfollowed."
        ));
    }
    let mut lines =
        Vec::from_iter(notes.iter().map(|note| Line::new(0, format!("// {note}"), None)));
    for (&cell, name) in &globals.variables {
        let value = source.get_byte(cell).map_or(BLANK, |byte| dialect.cell.wrap(byte.into()));
        let declaration = match source.is_loaded(cell) {
            true => format!("var {name} = {value};"),
            false => format!("var {name} = 0; // outside the playfield: stores are ignored"),
        };
        lines.push(Line::new(0, declaration, Some(cell)));
    }
    for (&array, name) in &globals.arrays {
        let (start, step, cells) = match array {
            Array::Row(y) => (Vector::xy(0, y), Vector::EAST, format!("grid[*, {y}]")),
            Array::Column(x) => (Vector::xy(x, 0), Vector::SOUTH, format!("grid[{x}, *]")),
        };
        let region = Region { min: start, max: start + step * i64::from(i32::MAX) };
        let mut bytes = Vec::new();
        for (position, byte) in
            source.rows_in(region).flat_map(|row| row.cells()).filter(|it| it.1 != b' ')
        {
            let offset = position - start;
            bytes.resize(((offset.x + offset.y) as usize).min(MAX_SHOWN_CELLS), b' ');
            bytes.push(byte);
        }
        let ellipsis = if bytes.len() > MAX_SHOWN_CELLS { "..." } else { "" };
        let text = format_string(&bytes[..bytes.len().min(MAX_SHOWN_CELLS)]);
        lines.push(Line::new(
            0,
            format!("array {name} = {cells}; // initially {text}{ellipsis}"),
            None,
        ));
    }
    lines
}

fn format_character(value: i64) -> String {
    match u8::try_from(value) {
        Ok(byte @ (b'\n' | b'\r' | b'\t' | b' '..=b'~')) if byte != b'"' => {
            format!("'{}'", byte.escape_ascii())
        }
        Ok(b'"') => "'\"'".into(),
        _ => value.to_string(),
    }
}

/// `coordinate` minus the storage offset on `axis`, if that is its first term.
fn remove_offset(coordinate: &Expression, axis: usize) -> Option<Expression> {
    match coordinate {
        Expression::Apply(operator @ (ADD | SUBTRACT), pair) => {
            Some(operator.apply([remove_offset(&pair[0], axis)?, pair[1].clone()]))
        }
        _ => (*coordinate == Operator::StorageOffset(axis).apply([]))
            .then_some(Expression::Constant(0)),
    }
}

/// The symbol and the precedence of a binary operator.
fn get_infix_notation(operator: Operator) -> Option<(&'static str, u8)> {
    Some(match operator {
        Operator::Or => ("||", 1),
        Operator::And => ("&&", 2),
        EQUAL => ("==", 3),
        Operator::NotEqual => ("!=", 3),
        GREATER => (">", 3),
        Operator::LessOrEqual => ("<=", 3),
        ADD => ("+", 4),
        SUBTRACT => ("-", 4),
        MULTIPLY => ("*", 5),
        DIVIDE | Operator::DivideOrPrompt => ("/", 5),
        REMAINDER => ("%", 5),
        _ => return None,
    })
}

impl<'a> PseudoCode<'a> {
    pub(super) fn new(
        decompilation: &'a Decompilation<'a>,
        globals: &'a GlobalNames,
        id: FunctionId,
    ) -> Self {
        let function = &decompilation.functions[id];
        Self { decompilation, globals, function, locals: globals.name_locals(function) }
    }

    /// Excludes the return address.
    pub(super) fn list_parameters(&self) -> Vec<String> {
        let statements =
            self.function.statements().filter(|it| it.kind == StatementKind::Parameters);
        let locals = statements.flat_map(|it| &it.results[self.function.address_size..]);
        locals.map(|local| self.locals[local].0.clone()).collect()
    }

    fn format_list(&self, expressions: &[Expression]) -> String {
        Vec::from_iter(expressions.iter().map(|it| self.format_expression(it))).join(", ")
    }

    fn format_cell(&self, address: &[Expression]) -> String {
        if let Some(name) =
            get_constant_address(address).and_then(|it| self.globals.variables.get(&it))
        {
            return name.clone();
        }
        let dialect = self.decompilation.analysis.source().dialect();
        let axes = address[..dialect.language.dimension_count()].iter().enumerate();
        if let Some(mut axes) =
            axes.map(|(axis, it)| remove_offset(it, axis)).collect::<Option<Vec<_>>>()
        {
            axes.iter_mut().for_each(|axis| axis.simplify(dialect.word));
            return format!("relative[{}]", self.format_list(&axes));
        }
        let find_name = |array: Option<Array>| {
            self.globals.arrays.get(&array?).filter(|_| address[2].as_constant() == Some(0))
        };
        if let Some(name) = find_name(address[1].as_constant().map(Array::Row)) {
            return format!("{name}[{}]", self.format_expression(&address[0]));
        }
        if let Some(name) = find_name(address[0].as_constant().map(Array::Column)) {
            return format!("{name}[{}]", self.format_expression(&address[1]));
        }
        format!(
            "grid[{}]",
            self.format_list(&address[..if address[2].as_constant() == Some(0) { 2 } else { 3 }])
        )
    }

    /// Whether constants beside `expression` are best shown as characters.
    fn is_character(&self, expression: &Expression) -> bool {
        match expression {
            Expression::Local(local) => self.locals.get(local).is_some_and(|it| it.1),
            Expression::Apply(Operator::Load, address) => get_constant_address(address)
                .is_some_and(|cell| {
                    self.globals.character_cells.contains(&cell)
                        || self.decompilation.volatile_cells.contains(&cell)
                }),
            other => matches!(other, Expression::Apply(Operator::ReadCharacter, _)),
        }
    }

    fn format_beside(
        &self,
        expression: &Expression,
        other: &Expression,
        min_precedence: u8,
    ) -> String {
        match expression.as_constant() {
            Some(value) if self.is_character(other) => format_character(value),
            _ => match self.format_with_precedence(expression) {
                (text, precedence) if precedence < min_precedence => format!("({text})"),
                (text, _) => text,
            },
        }
    }

    fn format_with_precedence(&self, expression: &Expression) -> (String, u8) {
        let text = match expression {
            Expression::Constant(value) => value.to_string(),
            Expression::Local(local) => {
                self.locals.get(local).map_or("undefined".into(), |it| it.0.clone())
            }
            Expression::Apply(operator, pair)
                if let Some((symbol, precedence)) = get_infix_notation(*operator) =>
            {
                let (symbol, [left, right]) = match (*operator, &pair[0], &pair[1]) {
                    (GREATER, a @ Expression::Constant(_), b) => ("<", [b, a]),
                    (Operator::LessOrEqual, a @ Expression::Constant(_), b) => (">=", [b, a]),
                    (
                        EQUAL,
                        a @ Expression::Apply(Operator::Failed | Operator::HasUnderStack, _),
                        Expression::Constant(0),
                    ) => {
                        return (format!("!{}", self.format_expression(a)), ATOM_PRECEDENCE);
                    }
                    (SUBTRACT, Expression::Constant(0), b) => {
                        return (
                            format!("-{}", self.format_beside(b, b, ATOM_PRECEDENCE)),
                            ATOM_PRECEDENCE - 1,
                        );
                    }
                    (_, a, b) => (symbol, [a, b]),
                };
                let is_associative = matches!(right, Expression::Apply(inner, _)
                    if inner == operator && matches!(*inner, ADD | Operator::And | Operator::Or));
                let plain = Expression::Constant(0);
                let neighbour = if precedence > 4 { &plain } else { left };
                let left = self.format_beside(left, &plain, precedence + u8::from(precedence == 3));
                let right =
                    self.format_beside(right, neighbour, precedence + u8::from(!is_associative));
                return (format!("{left} {symbol} {right}"), precedence);
            }
            Expression::Apply(operator, operands) => match operator {
                Operator::Load => self.format_cell(operands),
                Operator::Pop => "pop()".into(),
                Operator::ReadNumber => "read_int()".into(),
                Operator::ReadCharacter => "read_char()".into(),
                Operator::Random => format!("random({})", self.format_list(operands)),
                Operator::HasUnderStack => "has_under_stack()".into(),
                Operator::StorageOffset(axis) => ["offset_x", "offset_y", "offset_z"][*axis].into(),
                _ => "failed".into(),
            },
        };
        (text, ATOM_PRECEDENCE)
    }

    fn format_assignment(&self, target: &Expression, value: &Expression) -> String {
        let name = self.format_expression(target);
        if let Expression::Apply(operator, pair) = value
            && let Some((symbol, 4..)) = get_infix_notation(*operator)
            && target.get_effects().writes == 0
        {
            if pair[0] == *target {
                return format!("{name} {symbol}= {}", self.format_expression(&pair[1]));
            }
            if pair[1] == *target && matches!(*operator, ADD | MULTIPLY) {
                return format!("{name} {symbol}= {}", self.format_expression(&pair[0]));
            }
        }
        format!("{name} = {}", self.format_beside(value, target, 0))
    }

    /// A string is written in the order in which it is popped.
    fn format_pushes(&self, operands: &[Expression]) -> String {
        let get_byte = |it: &Expression| {
            u8::try_from(it.as_constant()?).ok().filter(|it| matches!(it, b'\n' | b' '..=b'~'))
        };
        let groups = operands.chunk_by(|a, b| get_byte(a).is_some() == get_byte(b).is_some());
        let format_group =
            |group: &[Expression]| match Vec::from_iter(group.iter().rev().filter_map(get_byte)) {
                bytes if bytes.len() >= MIN_STRING_LENGTH => format_string(&bytes),
                _ => self.format_list(group),
            };
        format!("push({})", Vec::from_iter(groups.map(format_group)).join(", "))
    }
}

impl Syntax for PseudoCode<'_> {
    const IS_PSEUDO_CODE: bool = true;

    fn format_expression(&self, expression: &Expression) -> String {
        self.format_with_precedence(expression).0
    }

    fn format_statement(&self, statement: &Statement) -> String {
        let (operands, address_size) = (&statement.operands[..], self.function.address_size);
        let get_name = |id: FunctionId| format_function_name(&self.decompilation.functions[id], id);
        let format_call = |name: &str, arguments| {
            let results = Vec::from_iter(statement.results.iter().map(|it| &self.locals[it].0[..]));
            let separator = if results.is_empty() { "" } else { " = " };
            format!("{}{separator}{name}({})", results.join(", "), self.format_list(arguments))
        };
        let name = match &statement.kind {
            StatementKind::Assign => {
                return match statement.as_assignment() {
                    Some((local, value)) => {
                        self.format_assignment(&Expression::Local(local), value)
                    }
                    None => self.format_list(operands),
                };
            }
            StatementKind::Store => {
                return self.format_assignment(
                    &Expression::Apply(Operator::Load, operands[..3].into()),
                    &operands[3],
                );
            }
            StatementKind::Push => return self.format_pushes(operands),
            StatementKind::Print(text) => return format!("print({})", format_string(text)),
            StatementKind::Call { function, .. } => {
                return format_call(&get_name(*function), &operands[address_size..]);
            }
            StatementKind::Spawn(function) => return format!("spawn {}()", get_name(*function)),
            StatementKind::Unfollowed(reason) => {
                return format!("unfollowed({})", format_string(reason.as_bytes()));
            }
            StatementKind::Return if statement.assumption.is_none() => {
                return format!("return {}", self.format_list(operands)).trim_end().into();
            }
            StatementKind::Return => {
                let (address, results) = operands.split_at(address_size);
                return format!(
                    "return_to({}) {}",
                    self.format_list(address),
                    self.format_list(results)
                )
                .trim_end()
                .into();
            }
            StatementKind::Note | StatementKind::Parameters | StatementKind::Select(_) => {
                return String::new();
            }
            StatementKind::Intrinsic { name, .. } => name,
            StatementKind::Clear => "clear_stack",
            StatementKind::PrintNumber => "print_int",
            StatementKind::PrintCharacter => "print_char",
            StatementKind::PrintStack => "print_stack",
            StatementKind::BeginBlock => "begin_block",
            StatementKind::EndBlock => "end_block",
            StatementKind::TransferUnder => "transfer_under",
            StatementKind::EndThread if self.decompilation.has_threads() => "end_thread",
            StatementKind::EndThread | StatementKind::Quit => "exit",
            StatementKind::Hang => "hang",
            StatementKind::Unreachable => "unreachable",
        };
        format_call(name, operands)
    }

    fn format_case(&self, selector: &Expression, value: i64) -> String {
        self.format_beside(&Expression::Constant(value), selector, 0)
    }
}
