//! End-of-line inlay hints: the variables that a row accesses, the constants that it computes, and
//! its strings in output order.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use funge_core::Vector;
use funge_core::analysis::NodeId;
use funge_core::analysis::program::{MemoryObjectKind, StringLiteral};
use funge_core::syntax::text::{escape_controls, to_printable};
use funge_refactor::NumberRewrite;

use crate::Program;

const MAX_LABELS_PER_LINE: usize = 6;
/// Code lengths that get a label. One operation on two digits needs none.
const NUMBER_LENGTH_RANGE: RangeInclusive<usize> = 4..=16;
const MAX_ADDRESS_STEPS: usize = 12;
const MIN_STRING_LETTERS: usize = 3;
const MAX_STRING_LENGTH: usize = 60;
/// Constants are searched for only in basic blocks that end below this node index.
const MAX_SCANNED_NODES: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The 0-based line of the text.
    pub line: usize,
    pub text: String,
}

impl Program {
    /// At most one for each line, in order.
    pub fn get_hints(&self) -> &[Hint] {
        self.hints.get_or_init(|| {
            let labels = self
                .list_name_labels()
                .chain(self.list_number_labels())
                .chain(self.list_string_labels());
            let mut labels: Vec<_> = labels.collect();
            labels.sort();
            let mut lines: BTreeMap<usize, Vec<String>> = BTreeMap::new();
            for (position, label) in labels {
                let Some(offset) = self.source().get_offset(position) else { continue };
                let line = lines.entry(self.source().get_line_index(offset)).or_default();
                if line.len() < MAX_LABELS_PER_LINE && !line.contains(&label) {
                    line.push(label);
                }
            }
            lines
                .into_iter()
                .map(|(line, labels)| Hint { line, text: labels.join(" · ") })
                .collect()
        })
    }

    /// "20g reads total", "0c1C calls swap".
    fn list_name_labels(&self) -> impl Iterator<Item = (Vector, String)> {
        let model = self.model();
        let objects = model
            .memory_objects()
            .iter()
            .filter_map(|object| Some((object, self.get_object_name(object)?)));
        let uses = objects.flat_map(move |(object, name)| {
            let reads = object.readers.iter().map(|&id| (id, "reads"));
            let accessors = reads.chain(object.writers.iter().map(|&id| (id, "writes")));
            // An array also lists the accessors of its aliased variables.
            let accessors = accessors.filter(move |&(id, _)| {
                model
                    .find_objects_used_by(id)
                    .iter()
                    .any(|&accessed| std::ptr::eq(accessed, object))
            });
            accessors.map(move |(id, verb)| {
                (id, verb, name.clone(), object.kind == MemoryObjectKind::Variable)
            })
        });
        let calls = model.subroutines().iter().flat_map(|subroutine| {
            let name = self.names.get(subroutine.position);
            subroutine
                .callers
                .iter()
                .filter_map(move |&id| Some((id, "calls", name?.to_owned(), false)))
        });
        uses.chain(calls).filter_map(move |(id, verb, name, shows_address)| {
            let address = model.address(id).filter(|_| shows_address).into_iter().flatten();
            let mut steps: Vec<NodeId> =
                address.flat_map(|axis| model.find_contributing_nodes(axis)).collect();
            steps.retain(|&step| step != id && model.step(step).block == model.step(id).block);
            steps.truncate(if steps.len() > MAX_ADDRESS_STEPS { 0 } else { steps.len() });
            steps.push(id);
            Some((
                self.analysis.graph()[id].position,
                format!("{} {verb} {name}", self.format_code(&steps)?),
            ))
        })
    }

    fn list_number_labels(&self) -> impl Iterator<Item = (Vector, String)> {
        let model = self.model();
        let blocks = model.blocks().iter().filter(|block| block.last().index() < MAX_SCANNED_NODES);
        blocks.flat_map(move |block| model.find_constant_expressions(block)).filter_map(|number| {
            let code = self
                .format_code(&number.nodes)
                .filter(|it| NUMBER_LENGTH_RANGE.contains(&it.len()))?;
            let position = self.analysis.graph()[number.nodes[0]].position;
            let is_same =
                |it: &&NumberRewrite| it.value == number.value && it.cells.contains(&position);
            let shorter_literal = self.get_shorter_literals().iter().find(is_same);
            let suggestion =
                shorter_literal.map(|it| format!(", shorter as {}", it.code)).unwrap_or_default();
            Some((position, format!("{code} = {}{suggestion}", number.value)))
        })
    }

    /// The source code of `steps` from left to right, without pure direction changes.
    fn format_code(&self, steps: &[NodeId]) -> Option<String> {
        let (model, graph) = (self.model(), self.analysis.graph());
        let get_character = |cell| {
            to_printable(self.get_initial_byte(cell).into())
                .filter(|_| !self.analysis.may_be_written(cell))
        };
        let (mut code, mut in_string) = (String::new(), false);
        for &id in steps.iter().filter(|&&id| !model.step(id).is_routing_only()) {
            let node = &graph[id];
            // Quotes are reinserted wherever string mode changes.
            if model.operands(id).is_empty()
                && model.results(id).is_empty()
                && model.step(id).is_stack_known
            {
                continue;
            }
            code.extend(
                (std::mem::replace(&mut in_string, node.in_string) != in_string).then_some('"'),
            );
            code.push(get_character(node.position)?);
            if model.step(id).effects.uses_next_cell {
                code.push(get_character(node.position + node.delta)?);
            }
        }
        Some(code + if in_string { "\"" } else { "" })
    }

    /// Skips westward strings, whose source text is already in output order.
    fn list_string_labels(&self) -> impl Iterator<Item = (Vector, String)> {
        self.model().find_string_literals().filter_map(|string| {
            let first_node = &self.analysis.graph()[*string.nodes.first()?];
            let text = self.get_popped_text(&string);
            let has_words =
                text.chars().filter(char::is_ascii_alphabetic).count() >= MIN_STRING_LETTERS;
            (first_node.delta != Vector::WEST
                && has_words
                && string.nodes.len() <= MAX_STRING_LENGTH)
                .then(|| (first_node.position, format!("“{text}”")))
        })
    }

    /// The characters of `string` in pop order, which is also output order.
    pub(crate) fn get_popped_text(&self, string: &StringLiteral) -> String {
        let cells = string.nodes.iter().rev().map(|&id| self.analysis.graph()[id].position);
        escape_controls(&String::from_utf8_lossy(&Vec::from_iter(
            cells.map(|it| self.get_initial_byte(it)),
        )))
    }
}

#[cfg(test)]
mod tests {
    use funge_core::Language::Befunge98;

    fn get_hints(text: &str) -> Vec<String> {
        crate::analyze_text(Befunge98, text)
            .get_hints()
            .iter()
            .map(|hint| hint.text.clone())
            .collect()
    }

    #[test]
    fn hints_show_numbers_and_strings() {
        let actual = get_hints("9:*1+.\"olleH\"'A1+v\n@ \"read\" +55*:+55<");
        assert_eq!(
            actual,
            [
                "9:*1+ = 82, shorter as 'R · “Hello” · 'A1+ = 66, shorter as 'B",
                "55+:* = 100, shorter as 'd"
            ]
        );
    }

    #[test]
    fn hints_name_accessed_variables() {
        let actual = get_hints("&21p&31p21g31g+.@\n   n  funge: name(2,1 total)");
        assert_eq!(actual, ["21p writes total · 31p writes n · 21g reads total · 31g reads n"]);
    }
}
