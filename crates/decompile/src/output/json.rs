//! The statement tree as JSON. Expressions are in pseudo-code.

use std::collections::BTreeMap;

use funge_core::Vector;
use funge_core::syntax::directives::CellNames;
use serde_json::{Value, json};

use super::names::{Array, GlobalNames, format_function_name};
use super::pseudo_code::PseudoCode;
use super::{Syntax, comments, number_labels};
use crate::Decompilation;
use crate::cfg::{BlockId, Statement, StatementKind};
use crate::tree::{JumpKind, LoopForm, Node};

struct TreeEncoder<'a> {
    syntax: PseudoCode<'a>,
    labels: BTreeMap<BlockId, usize>,
}

fn encode_position(position: Vector) -> Value {
    json!(position.to_array()[..if position.z == 0 { 2 } else { 3 }])
}

pub fn encode_program(decompilation: &Decompilation<'_>, cell_names: &CellNames) -> Value {
    let globals = GlobalNames::new(decompilation, cell_names);
    let functions = decompilation.trees.iter().enumerate().map(|(id, tree)| {
        let (syntax, function) =
            (PseudoCode::new(decompilation, &globals, id), &decompilation.functions[id]);
        let encoder = TreeEncoder { syntax, labels: number_labels(tree, true) };
        json!({
            "name": format_function_name(function, id),
            "position": encode_position(function.position),
            "parameters": encoder.syntax.list_parameters(),
            "body": encoder.encode_nodes(tree),
        })
    });
    let variables = globals
        .variables
        .iter()
        .map(|(&cell, name)| json!({ "name": name, "position": encode_position(cell) }));
    let arrays = globals.arrays.iter().map(|(array, name)| match array {
        Array::Row(y) => json!({ "name": name, "row": y }),
        Array::Column(x) => json!({ "name": name, "column": x }),
    });
    let comments = comments::find_comments(decompilation).into_iter();
    let comments = comments.map(
        |((z, y), text)| json!({ "position": encode_position(Vector::new(0, y, z)), "text": text }),
    );
    json!({
        "dialect": decompilation.analysis.source().dialect().language.name(),
        "complete": decompilation.count_gaps() == [0, 0],
        "variables": Value::from_iter(variables),
        "arrays": Value::from_iter(arrays),
        "comments": Value::from_iter(comments),
        "functions": Value::from_iter(functions),
    })
}

impl TreeEncoder<'_> {
    fn encode_nodes(&self, nodes: &[Node]) -> Value {
        nodes.iter().filter_map(|node| self.encode_node(node)).collect()
    }

    fn encode_statement(&self, statement: &Statement) -> Value {
        let is_unfollowed = matches!(statement.kind, StatementKind::Unfollowed(_));
        let mut value = json!({
            "kind": if is_unfollowed { "unfollowed" } else { "statement" },
            "position": encode_position(statement.position),
            "text": self.syntax.format_statement(statement),
        });
        if let Some(assumption) = statement.assumption {
            value["assumption"] = assumption.into();
        }
        value
    }

    fn encode_node(&self, node: &Node) -> Option<Value> {
        let format_label = |label| Some(format!("label{}", self.labels.get(&label)?));
        Some(match node {
            Node::Simple(statement) if statement.kind == StatementKind::Parameters => return None,
            Node::Simple(statement) => self.encode_statement(statement),
            Node::If { position, condition, arms } => json!({
                "kind": "if",
                "position": encode_position(*position),
                "condition": self.syntax.format_expression(condition),
                "then": self.encode_nodes(&arms[0]),
                "else": self.encode_nodes(&arms[1]),
            }),
            Node::Switch { position, value, cases, arms } => {
                let arms = cases
                    .iter()
                    .zip(arms)
                    .map(|(cases, arm)| json!({ "cases": cases, "body": self.encode_nodes(arm) }));
                json!({
                    "kind": "switch",
                    "position": encode_position(*position),
                    "value": self.syntax.format_expression(value),
                    "arms": Value::from_iter(arms),
                })
            }
            Node::Loop { position, form, body: [body], .. } => {
                let mut value = json!({ "kind": "loop", "position": encode_position(*position) });
                value["body"] = self.encode_nodes(body);
                let (kind, condition) = match form {
                    LoopForm::Infinite => return Some(value),
                    LoopForm::While(condition) => ("while", condition),
                    LoopForm::DoWhile(condition) => ("do", condition),
                    LoopForm::For(parts) => {
                        value["init"] = self.encode_statement(&parts.0);
                        value["step"] = self.encode_statement(&parts.2);
                        ("for", &parts.1)
                    }
                };
                value["kind"] = kind.into();
                value["condition"] = self.syntax.format_expression(condition).into();
                value
            }
            Node::Label(label) => json!({ "kind": "label", "label": format_label(*label)? }),
            Node::Jump { target, kind } => {
                let (kind, label) = match *kind {
                    JumpKind::Goto => ("goto", Some(*target)),
                    JumpKind::Break(header) => ("break", header),
                    JumpKind::Continue(header) => ("continue", header),
                };
                json!({ "kind": kind, "label": label.and_then(format_label) })
            }
        })
    }
}
