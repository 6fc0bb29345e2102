//! The operands and results of one instruction, as Markdown.

use std::cell::LazyCell;

use funge_core::Vector;
use funge_core::analysis::program::{DecodedInstruction, Operand, StackEffect};
use funge_core::analysis::{DepthRange, NodeId, STACK_TOP_SIZE, StackTop, ValueSet};
use funge_core::syntax::text::{format_count, to_printable};

use crate::Program;
use crate::example_values::{ExampleValues, StackSamples};
use crate::markdown::{format_code, format_table};

/// A larger value set is formatted as numbers only.
const MAX_CHARACTER_SET_SIZE: u64 = 3;
/// A larger value set, such as `any` or all bytes, is followed by example values from the tests.
const MAX_INFORMATIVE_SET_SIZE: u64 = 255;
/// The net stack effect is computed only for straight segments shorter than this.
const MAX_SEGMENT_LENGTH: usize = 200;

impl Program {
    /// The direction and the stack on entry to node `id`, a table of its operands and results, and
    /// the stack effect of the straight segment that contains it.
    pub(crate) fn describe_arrival(&self, id: NodeId) -> Vec<String> {
        let (model, graph) = (self.model(), self.analysis.graph());
        let (node, step) = (&graph[id], model.step(id));
        let is_text = step.instruction == DecodedInstruction::StringCharacter
            || step.instruction.signature().is_some_and(|signature| signature.has_text_slot());
        let (before, after) = (graph.stack_before(id), graph.stack_after(id));
        let top = before.filter(|top| top.depth.max > 0).map(|top| format_stack(top, is_text));
        let arrival = format!(
            "Going {}{}, with {}{}.",
            format_direction(node.delta),
            if node.in_string { " in a string" } else { "" },
            format_depth(node.depth),
            top.map(|top| format!(": {}, the top last", format_code(top))).unwrap_or_default(),
        );

        let examples = LazyCell::new(|| self.collect_example_values(id));
        let build_rows =
            |verb: &'static str,
             operands: Vec<Operand>,
             stack: Option<&StackTop>,
             select_samples: fn(&ExampleValues) -> &StackSamples| {
                let depths = (0..operands.len()).rev();
                let table_rows = operands.into_iter().zip(depths).map(|(operand, depth)| {
                    let values = stack.and_then(|top| top.values.get(depth).copied());
                    let get_examples =
                        || select_samples(&examples).get(depth).cloned().unwrap_or_default();
                    self.format_operand_row(verb, &operand, values, get_examples, is_text)
                });
                Vec::from_iter(table_rows)
            };
        // After an instruction that may reflect, the stack is the join of both outcomes.
        let is_after_known = !step.effects.may_reflect || model.edges_from(id).len() == 1;
        let mut operands =
            build_rows("takes", model.get_named_operands(id), before, |it| &it.before);
        operands.extend(build_rows(
            "gives",
            model.get_named_results(id),
            after.filter(|_| is_after_known),
            |it| &it.after,
        ));
        let operands = (step.is_stack_known && !operands.is_empty())
            .then(|| format_table(["", "Value", "From"], &operands));
        [Some(arrival), operands, self.describe_segment(id)].into_iter().flatten().collect()
    }

    fn format_operand_row(
        &self,
        verb: &str,
        Operand { name, value }: &Operand,
        values: Option<ValueSet>,
        get_examples: impl FnOnce() -> Vec<i64>,
        is_text: bool,
    ) -> [String; 3] {
        let model = self.model();
        let values = model
            .fold_constant(*value)
            .map(ValueSet::from_value)
            .or(values)
            .unwrap_or(ValueSet::ANY);
        let is_informative = |text: &String| *text != values.to_string();
        let formula =
            model.describe_value(*value, &|cell| self.get_cell_name(cell)).filter(is_informative);
        let describe_origin = || {
            let producer =
                model.expression(crate::get_single_item(model.find_origins(*value)?)?).node();
            Some(match producer {
                Some(producer) => {
                    format!("the step at {}", self.analysis.graph()[producer].position)
                }
                None => "the empty stack".to_owned(),
            })
        };
        let origin =
            formula.map(format_code).or_else(|| describe_origin().filter(|_| verb == "takes"));
        let name = Some(name).filter(|name| !name.is_empty() && name.parse::<i64>().is_err());
        let mut value_text = format_code(format_values(&values, is_text));
        let examples =
            if values.count() > MAX_INFORMATIVE_SET_SIZE { get_examples() } else { Vec::new() };
        if !examples.is_empty() {
            let format_example = |&it: &i64| format_values(&ValueSet::from_value(it), is_text);
            let examples = Vec::from_iter(examples.iter().map(format_example)).join(", ");
            value_text += &format!("; in tests {}", format_code(examples));
        }
        [
            name.map_or(verb.to_owned(), |name| format!("{verb} {}", format_code(name))),
            value_text,
            origin.unwrap_or_default(),
        ]
    }

    fn describe_segment(&self, id: NodeId) -> Option<String> {
        let (model, graph) = (self.model(), self.analysis.graph());
        let mut segments = model
            .get_containing_block(id)
            .nodes
            .chunk_by(|&a, &b| graph[a].delta == graph[b].delta);
        let segment = segments
            .find(|segment| segment.contains(&id))
            .filter(|it| (3..MAX_SEGMENT_LENGTH).contains(&it.len()))?;
        let StackEffect { popped: inputs, pushed: outputs } =
            model.describe_effect(segment, &|cell| self.get_cell_name(cell))?;
        let format_list = |values: &[String]| format_code(values.join(" "));
        let change = match (&inputs[..], &outputs[..]) {
            (inputs, outputs) if inputs == outputs || outputs.is_empty() => return None,
            ([], outputs) => format!("leaves {} on the stack", format_list(outputs)),
            (inputs, outputs) => {
                format!("turns {} into {}", format_list(inputs), format_list(outputs))
            }
        };
        let [first, last] = [segment[0], segment[segment.len() - 1]].map(|id| graph[id].position);
        Some(format!("The code from {first} to {last} {change}."))
    }
}

/// "east", or "by (1, 1)".
pub fn format_direction(delta: Vector) -> String {
    delta.get_direction_name().map_or_else(|| format!("by {delta}"), str::to_owned)
}

/// Adds characters only if `is_text`, since most small numbers are not character codes.
pub(crate) fn format_values(values: &ValueSet, is_text: bool) -> String {
    // Markdown viewers disagree on how to escape a backtick or `|` in a table.
    let with_character = |value: i64| {
        let character = to_printable(value).filter(|&it| is_text && it != '`' && it != '|')?;
        Some(format!("{value} '{character}'"))
    };
    let members =
        (values.count() <= MAX_CHARACTER_SET_SIZE).then(|| values.iter().map(with_character));
    match members.and_then(Iterator::collect::<Option<Vec<_>>>).as_deref() {
        Some([single]) => single.clone(),
        Some(multiple) => format!("{{{}}}", multiple.join(", ")),
        None => values.to_string(),
    }
}

/// Top last, as in a stack effect.
fn format_stack(top: &StackTop, is_text: bool) -> String {
    let depth = top.depth.max as usize;
    let entries = top.values.iter().take(depth).rev().map(|values| format_values(values, is_text));
    let ellipsis = (depth > STACK_TOP_SIZE).then(|| "…".to_owned());
    ellipsis.into_iter().chain(entries).collect::<Vec<_>>().join(", ")
}

fn format_depth(DepthRange { min, max }: DepthRange) -> String {
    match (min, max) {
        (_, 0) => "an empty stack".to_owned(),
        (0, DepthRange::UNBOUNDED) => "a stack of any depth".to_owned(),
        (_, DepthRange::UNBOUNDED) => format!("{min} or more values on the stack"),
        _ if min == max => format!("{} on the stack", format_count(min as usize, "value")),
        _ => format!("{min} to {max} values on the stack"),
    }
}
