//! The outline of a program: nested loops and subroutines, variables and strings.

use funge_core::analysis::NodeId;
use funge_core::analysis::program::{
    Condition, DecodedInstruction, Edge, EdgeKind, Loop, MemoryObject, MemoryObjectKind,
    StringLiteral,
};
use funge_core::syntax::text::format_count;
use funge_core::{Region, Vector};

use crate::Program;
use crate::names;

const MAX_SYMBOLS_PER_KIND: usize = 1000;
const MAX_NAME_LENGTH: usize = 60;
/// Loops nested deeper than this are omitted.
const MAX_LOOP_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub detail: String,
    pub kind: SymbolKind,
    /// The navigation target.
    pub position: Vector,
    pub region: Region,
    /// In row-major order.
    pub children: Vec<Self>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Group,
    Subroutine,
    Loop,
    Variable,
    Array,
    String,
}

impl Program {
    /// The main program's loops, the subroutines, then a group each of variables and strings.
    pub fn list_symbols(&self) -> Vec<Symbol> {
        let model = self.model();
        let mut subroutines =
            Vec::from_iter(model.subroutines().iter().take(MAX_SYMBOLS_PER_KIND).map(|it| {
                Symbol {
                    name: self
                        .get_cell_name(it.position)
                        .unwrap_or_else(|| format!("subroutine {}", it.position)),
                    detail: format!("called from {}", format_count(it.callers.len(), "call site")),
                    kind: SymbolKind::Subroutine,
                    position: it.position,
                    region: it.region,
                    children: Vec::new(),
                }
            }));
        let loops = &model.loops()[..model.loops().len().min(MAX_SYMBOLS_PER_KIND)];
        let mut symbols = Vec::new();
        for (header, symbol) in self.list_loop_symbols(loops, None, 0) {
            let block = model.step(header).block;
            let owner =
                model.subroutines().iter().position(|it| it.blocks.binary_search(&block).is_ok());
            owner
                .and_then(|it| subroutines.get_mut(it))
                .map_or(&mut symbols, |it| &mut it.children)
                .push(symbol);
        }
        subroutines.sort_by_key(|symbol| symbol.position);
        symbols.extend(subroutines);
        let objects = model
            .memory_objects()
            .iter()
            .take(MAX_SYMBOLS_PER_KIND)
            .map(|object| self.create_object_symbol(object));
        symbols.extend(create_group("Variables", objects.collect()));
        symbols.extend(create_group(
            "Strings",
            self.list_string_symbols().take(MAX_SYMBOLS_PER_KIND).collect(),
        ));
        symbols
    }

    /// The symbols of the loops nested in `parent`, each with its header, in row-major order.
    fn list_loop_symbols(
        &self,
        loops: &[Loop],
        parent: Option<usize>,
        depth: usize,
    ) -> Vec<(NodeId, Symbol)> {
        let is_child = |it: &Loop| depth < MAX_LOOP_DEPTH && it.parent == parent;
        let nested = loops.iter().enumerate().filter(|(_, it)| is_child(it));
        let (intentional, incidental): (Vec<_>, Vec<_>) =
            nested.partition(|(_, it)| self.is_intentional_loop(it));
        let mut symbols = Vec::from_iter(intentional.into_iter().map(|(index, it)| {
            let (name, detail) = match (self.names.get(it.position), self.describe_loop(it)) {
                (Some(name), description) => (name.to_owned(), description),
                (None, description) => (description, it.position.to_string()),
            };
            let children = self
                .list_loop_symbols(loops, Some(index), depth + 1)
                .into_iter()
                .map(|it| it.1)
                .collect();
            let (kind, position, region) = (SymbolKind::Loop, it.position, it.region);
            (it.header, Symbol { name, detail, kind, position, region, children })
        }));
        symbols.extend(
            incidental.iter().flat_map(|it| self.list_loop_symbols(loops, Some(it.0), depth + 1)),
        );
        symbols.sort_by_key(|(_, symbol)| symbol.position);
        symbols
    }

    /// False for a cycle that arises only from an unhandled reflection, or from retrying a `?`.
    pub(crate) fn is_intentional_loop(&self, loop_info: &Loop) -> bool {
        let model = self.model();
        let is_random = |exit: &Edge| exit.kind == EdgeKind::Branch(Condition::Random);
        let mut nodes = loop_info.blocks.iter().flat_map(|&block| &model.block(block).nodes);
        if loop_info.exits.iter().any(is_random) && nodes.all(|&id| model.operands(id).is_empty()) {
            return false;
        }
        model.edges_to(loop_info.header).any(|edge| {
            loop_info.contains(model.step(edge.from).block)
                && model.is_normally_reachable(edge.from)
                && !model.is_unhandled_reflection(edge)
        })
    }

    /// "output loop while n>0".
    pub(crate) fn describe_loop(&self, loop_info: &Loop) -> String {
        let model = self.model();
        let nodes = || loop_info.blocks.iter().flat_map(|&block| &model.block(block).nodes);
        let effects = || nodes().map(|&id| model.step(id).effects);
        let noun = match (effects().any(|it| it.reads_input), effects().any(|it| it.writes_output))
        {
            (true, true) => "input and output loop",
            (true, false) => "input loop",
            (false, true) => "output loop",
            (false, false) => "loop",
        };
        let format_condition = |value, [if_true, if_negated]: [&str; 2]| {
            let formula = model.describe_value(value, &|cell| self.get_cell_name(cell));
            let formula = formula.filter(|it| it.parse::<i64>().is_err())?;
            Some(match formula.strip_prefix("!(").and_then(|it| it.strip_suffix(')')) {
                Some(inner) if is_balanced(inner) => format!("{if_negated} {inner}"),
                _ => format!("{if_true} {formula}"),
            })
        };
        let exits = || loop_info.exits.iter().filter(|exit| !model.is_unhandled_reflection(exit));
        let condition = exits().find_map(|exit| match exit.kind {
            EdgeKind::Branch(Condition::Zero(value)) => format_condition(value, ["while", "until"]),
            EdgeKind::Branch(Condition::NotZero(value)) => {
                format_condition(value, ["until", "while"])
            }
            EdgeKind::Reflect => Some(format!(
                "until {} fails",
                char::from(self.get_initial_byte(self.analysis.graph()[exit.from].position))
                    .escape_default()
            )),
            _ => None,
        });
        let describe_write = || {
            let is_inside = |&id: &NodeId| loop_info.contains(model.step(id).block);
            let objects =
                model.memory_objects().iter().filter(|it| it.writers.iter().any(is_inside));
            let object = objects.min_by_key(|object| self.get_object_name(object).is_none())?;
            let unnamed = || {
                format!("the {} at {}", names::get_kind_name(object.kind), get_first_cell(object))
            };
            Some(format!("that writes {}", self.get_object_name(object).unwrap_or_else(unnamed)))
        };
        let describe_output = || {
            let text = self.find_preceding_string(loop_info).filter(|_| noun == "output loop")?;
            Some(format!("for {}", self.format_quoted(&text)))
        };
        match condition.or_else(describe_write).or_else(describe_output) {
            Some(clause) => format!("{noun} {clause}"),
            None if exits().next().is_none() => format!("endless {noun}"),
            None => noun.to_owned(),
        }
    }

    /// The last string in the single basic block that enters `loop_info`.
    fn find_preceding_string(&self, loop_info: &Loop) -> Option<StringLiteral> {
        let model = self.model();
        let blocks = model.edges_to(loop_info.header).map(|edge| model.step(edge.from).block);
        let preheader = crate::get_single_item(blocks.filter(|&block| !loop_info.contains(block)))?;
        let nodes = &model.block(preheader).nodes;
        let is_quoted =
            |&id: &NodeId| model.step(id).instruction == DecodedInstruction::StringCharacter;
        let last = nodes.iter().rposition(is_quoted)?;
        let opening = nodes[..last].iter().rposition(|id| !is_quoted(id))?;
        Some(StringLiteral {
            opening_quote: nodes[opening],
            nodes: nodes[opening + 1..=last].to_vec(),
            closing_quote: nodes.get(last + 1).copied(),
        })
    }

    fn format_quoted(&self, string: &StringLiteral) -> String {
        let text: String = self.get_popped_text(string).chars().take(MAX_NAME_LENGTH).collect();
        format!("\"{text}\"")
    }

    fn create_object_symbol(&self, object: &MemoryObject) -> Symbol {
        let count_cells = |nodes: &[NodeId]| self.get_positions(nodes).len();
        let usage = format!(
            "written by {}, read by {}",
            count_cells(&object.writers),
            count_cells(&object.readers)
        );
        let location = crate::format_region(object.region);
        let (name, detail) = match self.get_object_name(object) {
            Some(name) => (name, format!("{location}, {usage}")),
            None => (format!("{} {location}", names::get_kind_name(object.kind)), usage),
        };
        let is_variable = object.kind == MemoryObjectKind::Variable;
        let kind = if is_variable { SymbolKind::Variable } else { SymbolKind::Array };
        let position = get_first_cell(object);
        Symbol { name, detail, kind, position, region: object.region, children: Vec::new() }
    }

    fn list_string_symbols(&self) -> impl Iterator<Item = Symbol> {
        let graph = self.analysis.graph();
        let strings = self.model().find_string_literals();
        strings
            .filter(|it| it.nodes.len() > 1 && self.model().is_normally_reachable(it.opening_quote))
            .map(|string| {
                let cells = string.nodes.iter().map(|&id| Region::from_cell(graph[id].position));
                let first = &graph[string.nodes[0]];
                Symbol {
                    name: self.format_quoted(&string),
                    detail: format!("going {}", crate::format_direction(first.delta)),
                    kind: SymbolKind::String,
                    position: first.position,
                    region: cells
                        .fold(Region::from_cell(first.position), |hull, cell| hull.union(&cell)),
                    children: Vec::new(),
                }
            })
    }
}

/// Clamped to the origin, since an array with an unbounded index starts far outside the text.
fn get_first_cell(object: &MemoryObject) -> Vector {
    object.region.min.zip_with(Vector::ZERO, i64::max)
}

fn create_group(name: &str, mut children: Vec<Symbol>) -> Option<Symbol> {
    children.sort_by_key(|symbol| symbol.position);
    children.dedup();
    let region = children.iter().map(|symbol| symbol.region).reduce(|a, b| a.union(&b))?;
    let (name, detail) = (name.to_owned(), children.len().to_string());
    Some(Symbol {
        name,
        detail,
        kind: SymbolKind::Group,
        position: children[0].position,
        region,
        children,
    })
}

/// Whether every `)` in `text` has a matching `(` before it.
fn is_balanced(text: &str) -> bool {
    let depth_change = |it| i32::from(it == '(') - i32::from(it == ')');
    text.chars()
        .try_fold(0, |depth, it| Some(depth + depth_change(it)).filter(|&depth| depth >= 0))
        .is_some()
}
