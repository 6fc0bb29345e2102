//! Chooses the names of variables, arrays and locals.

use std::collections::{BTreeMap, BTreeSet};

use funge_core::Vector;
use funge_core::analysis::program::MemoryObjectKind;
use funge_core::syntax::directives::CellNames;

use crate::Decompilation;
use crate::cfg::{Function, FunctionKind, Statement, StatementKind};
use crate::expression::{Expression, LocalId, Operator, get_constant_address};

/// The words of the pseudo-code, which a user's name must not shadow.
const RESERVED_WORDS: &str = "if else for while do switch case default break continue goto return \
    var array function thread spawn grid relative push pop clear_stack print print_int print_char print_stack \
    read_int read_char random failed exit end_thread hang unreachable unfollowed main begin_block \
    end_block transfer_under has_under_stack offset_x offset_y offset_z return_to";

/// A row or a column that some access indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Array {
    Row(i64),
    Column(i64),
}

pub struct GlobalNames {
    pub variables: BTreeMap<Vector, String>,
    pub arrays: BTreeMap<Array, String>,
    /// The cells that are assigned the result of `read_char()`.
    pub character_cells: BTreeSet<Vector>,
    used_names: BTreeSet<String>,
}

fn is_character_read(expression: &Expression) -> bool {
    matches!(expression, Expression::Apply(Operator::ReadCharacter, _))
}

fn visit_addresses(statement: &Statement, visitor: &mut dyn FnMut(&[Expression])) {
    if statement.kind == StatementKind::Store {
        visitor(&statement.operands[..3]);
    }
    for operand in &statement.operands {
        operand.visit(&mut |it| {
            if let Expression::Apply(Operator::Load, address) = it {
                visitor(address);
            }
        });
    }
}

fn reserve_name(used_names: &mut BTreeSet<String>, mut name: String) -> String {
    while !used_names.insert(name.clone()) {
        name.push('_');
    }
    name
}

fn format_coordinates(position: Vector) -> String {
    let layer = if position.z == 0 { String::new() } else { format!("_{}", position.z) };
    format!("{}_{}{layer}", position.x, position.y).replace('-', "m")
}

pub fn format_function_name(function: &Function, index: usize) -> String {
    match function.kind {
        FunctionKind::Main => "main".into(),
        FunctionKind::Thread => format!("thread{index}"),
        FunctionKind::Subroutine { .. } => format!("subroutine{index}"),
    }
}

impl GlobalNames {
    pub fn new(decompilation: &Decompilation<'_>, cell_names: &CellNames) -> Self {
        let program = decompilation.analysis.program();
        let (mut cells, mut arrays, mut character_cells) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for statement in decompilation.functions.iter().flat_map(Function::statements) {
            visit_addresses(statement, &mut |address| match [0, 1, 2]
                .map(|it| address[it].as_constant())
            {
                [None, Some(y), Some(0)] => _ = arrays.insert(Array::Row(y)),
                [Some(x), None, Some(0)] => _ = arrays.insert(Array::Column(x)),
                _ => cells.extend(get_constant_address(address)),
            });
            if statement.kind == StatementKind::Store && is_character_read(&statement.operands[3]) {
                character_cells.extend(get_constant_address(&statement.operands));
            }
        }
        let mut used_names = BTreeSet::from_iter(RESERVED_WORDS.split(' ').map(String::from));
        let mut variables = BTreeMap::new();
        for cell in cells {
            let object = program.find_object_at(cell);
            // A name of its own would hide that an indexed access may reach the cell.
            let is_indexed =
                [Array::Row(cell.y), Array::Column(cell.x)].iter().any(|it| arrays.contains(it));
            let is_separate = decompilation.analysis.is_graph_complete()
                && object.is_some_and(|it| !it.is_aliased);
            let is_element = object.is_some_and(|it| it.kind != MemoryObjectKind::Variable)
                || is_indexed && !is_separate && cell_names.get(cell).is_none();
            let label = object.and_then(|it| it.label).filter(char::is_ascii_alphabetic);
            if !is_element {
                let name = cell_names.get(cell).map(String::from).or(label.map(String::from));
                let name = name.unwrap_or_else(|| format!("v{}", format_coordinates(cell)));
                variables.insert(cell, reserve_name(&mut used_names, name));
            }
        }
        let name_array = |array| {
            let objects =
                program.memory_objects().iter().filter(|it| it.kind != MemoryObjectKind::Variable);
            let objects = Vec::from_iter(objects.filter(|it| match array {
                Array::Row(y) => (it.region.min.y, it.region.max.y) == (y, y),
                Array::Column(x) => (it.region.min.x, it.region.max.x) == (x, x),
            }));
            let name = match (&objects[..], array) {
                ([object], _) if let Some(name) = program.find_object_name(object, cell_names) => {
                    name.into()
                }
                (_, Array::Row(y)) => format!("row{y}").replace('-', "m"),
                (_, Array::Column(x)) => format!("column{x}").replace('-', "m"),
            };
            (array, reserve_name(&mut used_names, name))
        };
        let arrays = arrays.into_iter().map(name_array).collect();
        Self { variables, arrays, character_cells, used_names }
    }

    /// The name of each local of `function`, and whether it is assigned `read_char()`.
    pub fn name_locals(&self, function: &Function) -> BTreeMap<LocalId, (String, bool)> {
        const LETTERS: &[u8] = b"abdefghijklmpqrstuw";
        let (mut names, mut used_names) = (BTreeMap::new(), self.used_names.clone());
        let mut next_indices = [0; 3];
        for statement in function.statements() {
            for (index, &local) in statement.results.iter().enumerate() {
                let class = match statement.operands.first() {
                    Some(Expression::Apply(Operator::ReadCharacter, _)) => 0,
                    Some(Expression::Apply(Operator::ReadNumber, _)) => 1,
                    _ => 2,
                };
                if statement.kind == StatementKind::Parameters && index < function.address_size {
                    let (is_delta, axis) =
                        (index >= function.address_size / 2, index % (function.address_size / 2));
                    let name = format!(
                        "return_{}{}",
                        if is_delta { "d" } else { "" },
                        ["x", "y", "z"][axis]
                    );
                    names.insert(local, (reserve_name(&mut used_names, name), false));
                }
                while !names.contains_key(&local) {
                    let (letters, index) = ([b"c", b"n", LETTERS][class], next_indices[class]);
                    let suffix = index / letters.len() + 1;
                    let mut name = char::from(letters[index % letters.len()]).to_string();
                    name.extend((suffix > 1).then(|| suffix.to_string()));
                    next_indices[class] += 1;
                    if used_names.insert(name.clone()) {
                        names.insert(local, (name, class == 0));
                    }
                }
            }
        }
        names
    }
}
