//! Prints the statement trees. Pseudo-code and C share the layout, and differ in a [`Syntax`].

pub mod c;
mod comments;
pub mod json;
mod names;
pub mod pseudo_code;

use std::collections::BTreeMap;

use funge_core::Vector;

use crate::cfg::{BlockId, Statement, StatementKind};
use crate::expression::Expression;
use crate::tree::{JumpKind, LoopForm, Node, may_fall_through, visit_nodes};

/// Deeper code is not indented further, which keeps the size of a listing linear.
const MAX_INDENT_DEPTH: usize = 40;
const COMMENT_COLUMN: usize = 48;

/// One line of a listing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// The nesting depth.
    pub depth: usize,
    /// The code, without indentation.
    pub code: String,
    /// The cell that the line comes from.
    pub position: Option<Vector>,
    /// What the line assumes without proof.
    pub assumption: Option<String>,
    /// The author's comment, with control characters escaped.
    pub comment: Option<String>,
}

impl Line {
    fn new(depth: usize, code: impl Into<String>, position: Option<Vector>) -> Self {
        Self { depth, code: code.into(), position, ..Self::default() }
    }

    /// The indented code.
    pub fn format_code(&self) -> String {
        "    ".repeat(self.depth.min(MAX_INDENT_DEPTH)) + &self.code
    }
}

/// Formats `lines` as text, with positions, assumptions and comments in a column.
pub fn format_lines(lines: &[Line]) -> String {
    let format_line = |line: &Line| {
        let assumption = line.assumption.as_ref().map(|it| format!("ASSUMED: {it}"));
        let notes = [line.position.map(|it| it.to_string()), assumption, line.comment.clone()];
        let (code, notes) = (line.format_code(), Vec::from_iter(notes.into_iter().flatten()));
        match notes.is_empty() {
            true => code + "\n",
            false => format!("{code:<0$} // {1}\n", COMMENT_COLUMN - 1, notes.join("  ")),
        }
    };
    lines.iter().map(format_line).collect()
}

trait Syntax {
    /// Whether `break` and `continue` take a label.
    const IS_PSEUDO_CODE: bool;

    fn format_expression(&self, expression: &Expression) -> String;
    /// Without the semicolon.
    fn format_statement(&self, statement: &Statement) -> String;
    /// One value of `selector`.
    fn format_case(&self, selector: &Expression, value: i64) -> String;
}

struct Printer<'a, S> {
    syntax: &'a S,
    /// The number of each label in use.
    labels: BTreeMap<BlockId, usize>,
    lines: Vec<Line>,
}

fn number_labels(nodes: &[Node], is_pseudo_code: bool) -> BTreeMap<BlockId, usize> {
    let mut labels = BTreeMap::new();
    visit_nodes(nodes, &mut |node| {
        if let Node::Jump { target, kind } = *node {
            let label = match kind {
                JumpKind::Break(None) | JumpKind::Continue(None) => return,
                JumpKind::Break(Some(header)) if is_pseudo_code => header,
                _ => target,
            };
            let number = labels.len() + 1;
            labels.entry(label).or_insert(number);
        }
    });
    labels
}

fn print_body<S: Syntax>(syntax: &S, nodes: &[Node]) -> Vec<Line> {
    let mut printer =
        Printer { syntax, labels: number_labels(nodes, S::IS_PSEUDO_CODE), lines: Vec::new() };
    printer.print_nodes(nodes, 1);
    printer.lines
}

fn is_unreachable(nodes: &[Node]) -> bool {
    matches!(nodes, [Node::Simple(statement)] if statement.kind == StatementKind::Unreachable)
}

impl<S: Syntax> Printer<'_, S> {
    fn add_line(&mut self, depth: usize, code: impl Into<String>, position: Option<Vector>) {
        self.lines.push(Line::new(depth, code, position));
    }

    fn print_nodes(&mut self, nodes: &[Node], depth: usize) {
        let is_push = |node: &Node| matches!(node, Node::Simple(it) if it.kind == StatementKind::Push && it.get_operand_effects() == Default::default());
        for group in nodes.chunk_by(|a, b| S::IS_PSEUDO_CODE && is_push(a) && is_push(b)) {
            let mut node = std::borrow::Cow::Borrowed(&group[0]);
            for other in &group[1..] {
                if let (Node::Simple(first), Node::Simple(other)) = (node.to_mut(), other) {
                    first.operands.extend_from_slice(&other.operands);
                }
            }
            self.print_node(&node, depth);
        }
    }

    fn print_node(&mut self, node: &Node, depth: usize) {
        match node {
            Node::Simple(statement) if statement.kind == StatementKind::Parameters => {}
            Node::Simple(statement) => {
                let terminator = if statement.kind == StatementKind::Note { "" } else { ";" };
                let line = Line::new(
                    depth,
                    self.syntax.format_statement(statement) + terminator,
                    Some(statement.position),
                );
                self.lines.push(Line { assumption: statement.assumption.map(Into::into), ..line });
            }
            Node::If { .. } => self.print_if(node, depth, "if"),
            Node::Switch { position, value, cases, arms } => {
                self.add_line(
                    depth,
                    format!("switch ({}) {{", self.syntax.format_expression(value)),
                    Some(*position),
                );
                for (cases, arm) in cases.iter().zip(arms) {
                    if S::IS_PSEUDO_CODE && is_unreachable(arm) {
                        continue;
                    }
                    let labels = cases
                        .iter()
                        .map(|&it| format!("case {}:", self.syntax.format_case(value, it)));
                    let head = if cases.is_empty() {
                        "default:".into()
                    } else {
                        Vec::from_iter(labels).join(" ")
                    };
                    self.add_line(depth, head, None);
                    self.print_nodes(arm, depth + 1);
                    if may_fall_through(arm) {
                        self.add_line(depth + 1, "break;", None);
                    }
                }
                self.add_line(depth, "}", None);
            }
            Node::Loop { position, form, body: [body], .. } => {
                let (syntax, position) = (self.syntax, Some(*position));
                let head = match form {
                    LoopForm::Infinite => "for (;;) {".into(),
                    LoopForm::While(condition) => {
                        format!("while ({}) {{", syntax.format_expression(condition))
                    }
                    LoopForm::DoWhile(_) => "do {".into(),
                    LoopForm::For(parts) => {
                        let [initialiser, step] =
                            [&parts.0, &parts.2].map(|it| syntax.format_statement(it));
                        format!(
                            "for ({initialiser}; {}; {step}) {{",
                            syntax.format_expression(&parts.1)
                        )
                    }
                };
                self.add_line(
                    depth,
                    head,
                    position.filter(|_| !matches!(form, LoopForm::DoWhile(_))),
                );
                self.print_nodes(body, depth + 1);
                match form {
                    LoopForm::DoWhile(condition) => {
                        self.add_line(
                            depth,
                            format!("}} while ({});", syntax.format_expression(condition)),
                            position,
                        );
                    }
                    _ => self.add_line(depth, "}", None),
                }
            }
            Node::Label(label) => {
                if let Some(number) = self.labels.get(label) {
                    let terminator = if S::IS_PSEUDO_CODE { "" } else { ";" };
                    self.add_line(depth - 1, format!("label{number}:{terminator}"), None);
                }
            }
            Node::Jump { target, kind } => {
                let code = match *kind {
                    JumpKind::Break(None) => "break;".into(),
                    JumpKind::Continue(None) => "continue;".into(),
                    JumpKind::Break(Some(header)) if S::IS_PSEUDO_CODE => {
                        format!("break label{};", self.labels[&header])
                    }
                    JumpKind::Continue(_) if S::IS_PSEUDO_CODE => {
                        format!("continue label{};", self.labels[target])
                    }
                    _ => format!("goto label{};", self.labels[target]),
                };
                self.add_line(depth, code, None);
            }
        }
    }

    fn print_if(&mut self, node: &Node, depth: usize, keyword: &str) {
        let Node::If { position, condition, arms: [then_arm, else_arm] } = node else { return };
        let head = format!("{keyword} ({})", self.syntax.format_expression(condition));
        let is_short = |node: &Node| match node {
            Node::Simple(it) => {
                matches!(it.kind, StatementKind::Unfollowed(_) | StatementKind::EndThread)
            }
            other => matches!(other, Node::Jump { .. }),
        };
        if let ("if", [only], []) = (keyword, &then_arm[..], &else_arm[..])
            && is_short(only)
        {
            self.print_node(only, depth);
            let line = self.lines.last_mut().expect("the arm was just printed");
            (line.code, line.position) = (format!("{head} {}", line.code), Some(*position));
            return;
        }
        self.add_line(depth, head + " {", Some(*position));
        self.print_nodes(then_arm, depth + 1);
        match &else_arm[..] {
            [] => {}
            [nested @ Node::If { .. }] => return self.print_if(nested, depth, "} else if"),
            _ => {
                self.add_line(depth, "} else {", None);
                self.print_nodes(else_arm, depth + 1);
            }
        }
        self.add_line(depth, "}", None);
    }
}

/// A literal that means `bytes` in both C and pseudo-code, and has only printable ASCII.
fn format_string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => text += "\\n",
            b'\t' => text += "\\t",
            b'\r' => text += "\\r",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            // Two question marks may start a trigraph.
            b'?' if index > 0 && bytes[index - 1] == b'?' => text += "\\?",
            // `##[` starts a CI workflow command.
            b'[' if bytes[..index].ends_with(b"##") => text += "\\133",
            b' '..=b'~' => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}
