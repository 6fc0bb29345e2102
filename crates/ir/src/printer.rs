//! The text form of a graph, for `FUNGE_LOG=ir`. Each value is defined before its first use.

use std::fmt::{self, Display, Formatter};

use crate::graph::{BlockId, Effect, Graph, Snapshot, Terminator};
use crate::values::{Expression, Value};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let dominators = self.compute_dominators();
        for &id in dominators.reverse_postorder() {
            let node = &self.nodes[id];
            write!(f, "{id} at {}", node.point.cursor.position)?;
            if let Some(parent) = dominators.get_immediate_dominator(id) {
                write!(f, ", dominated by {parent}")?;
            }
            writeln!(f, ":")?;
            Printer { graph: self, f, printed_values: Vec::new() }.print_tree(node.blocks[0])?;
        }
        Ok(())
    }
}

struct Printer<'a, 'f> {
    graph: &'a Graph,
    f: &'a mut Formatter<'f>,
    printed_values: Vec<Value>,
}

impl Printer<'_, '_> {
    fn print_tree(&mut self, id: BlockId) -> fmt::Result {
        writeln!(self.f, "  {id}:")?;
        let block = &self.graph.blocks[id];
        for effect in &block.effects {
            self.print_values(&effect.get_operands())?;
            let name = match effect {
                Effect::Guard(check, exit) => {
                    let state = self.format_snapshot(&exit.snapshot)?;
                    writeln!(self.f, "    guard {check:?} else exit {state}")?;
                    continue;
                }
                Effect::Load { .. } => "load",
                Effect::Store { .. } => "store",
                Effect::Output(_) => "output",
                Effect::OutputNumber(_) => "output_number",
                Effect::Apply { .. } => "apply",
                Effect::Input(_) => "input",
                Effect::InputNumber(_) => "input_number",
                Effect::Random { .. } => "random",
                Effect::PopUnder(_) => "pop_under",
                Effect::PushUnder(_) => "push_under",
                Effect::PeekUnder { .. } => "peek_under",
                Effect::PushStack { .. } => "push_stack",
                Effect::PopStack { .. } => "pop_stack",
                Effect::AdjustSteps(_) => "add_steps",
            };
            writeln!(
                self.f,
                "    {:?} = {name} {:?}",
                effect.get_results(),
                effect.get_operands()
            )?;
        }
        let (text, arms) = match &block.terminator {
            Terminator::Unterminated => ("unterminated".to_owned(), Vec::new()),
            Terminator::Jump(target, snapshot) => {
                (format!("jump {target} {}", self.format_snapshot(snapshot)?), Vec::new())
            }
            Terminator::Exit(exit) => {
                (format!("exit {}", self.format_snapshot(&exit.snapshot)?), Vec::new())
            }
            Terminator::Branch { condition, arms, .. } => {
                self.print_values(&[*condition])?;
                (format!("if {condition} then {} else {}", arms[0], arms[1]), arms.to_vec())
            }
            Terminator::Switch { value, cases, default_exit } => {
                self.print_values(&[*value])?;
                let state = self.format_snapshot(&default_exit.snapshot)?;
                let labels = cases.iter().map(|(number, arm)| format!(" {number}: {arm},"));
                let text = format!("switch {value}{} else exit {state}", String::from_iter(labels));
                (text, cases.iter().map(|&(_, arm)| arm).collect())
            }
        };
        writeln!(self.f, "    {text}")?;
        arms.into_iter().try_for_each(|arm| self.print_tree(arm))
    }

    fn format_snapshot(&mut self, snapshot: &Snapshot) -> Result<String, fmt::Error> {
        let Snapshot { point, step_count, pop_count, pushed_values, .. } = snapshot;
        self.print_values(pushed_values)?;
        Ok(format!(
            "at {} after {step_count} steps, pop {pop_count}, push {pushed_values:?}",
            point.cursor.position
        ))
    }

    fn print_values(&mut self, values: &[Value]) -> fmt::Result {
        for &value in values {
            let expression = self.graph.values.get_expression(value);
            if expression != Expression::EffectResult && !self.printed_values.contains(&value) {
                self.printed_values.push(value);
                self.print_values(&expression.get_operands())?;
                writeln!(self.f, "    {value} = {expression:?}")?;
            }
        }
        Ok(())
    }
}
