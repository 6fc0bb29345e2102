//! The hover text of a cell, as Markdown.

use funge_core::analysis::program::{
    DecodedInstruction, EdgeKind, TraversalKind, enumerate_successors,
};
use funge_core::analysis::{Access, AccessKind, CellClass, NodeId, PrecisionLoss, ValueSet};
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::vm::fingerprints::Binding;
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Language, Source, Vector};

use crate::markdown::{escape_text, format_character, format_code, format_list};
use crate::names::get_kind_name;
use crate::operands::{format_direction, format_values};
use crate::{Program, format_region, get_single_item};

/// Maximum number of arrival directions, accesses or structure descriptions in one hover.
const MAX_SECTION_ENTRIES: usize = 4;
/// Maximum distance from a dead cell at which the branch that bypasses it is searched for.
const MAX_BRANCH_DISTANCE: i64 = 200;

/// The hover text from the instruction table alone, for use while the analysis runs.
pub fn describe_unanalysed(source: &Source, position: Vector) -> Option<String> {
    let byte = source.get_byte(position).filter(|&byte| byte != b' ')?;
    let (title, description) = describe_instruction(byte, source.dialect().language);
    Some(format!("{title} at {position}\n\n{description}\n\n*The analysis is still running.*"))
}

impl Program {
    pub fn describe_cell(&self, position: Vector) -> Option<String> {
        let byte = self.get_initial_byte(position);
        let nodes = self.analysis.graph().find_nodes_at(position);
        let with_title =
            |title: &str, text: String| vec![format!("**{title}** at {position}"), text];
        let mut paragraphs = match self.analysis.classify_cell(position) {
            _ if !nodes.is_empty() => self.describe_steps(position, &nodes),
            CellClass::Code | CellClass::String if byte == b' ' => {
                with_title("Blank", self.describe_crossings(position))
            }
            CellClass::Code | CellClass::String => {
                let (title, description) = describe_instruction(byte, self.language());
                let other_interpreter_nodes =
                    self.analysis.for_all_interpreters().graph().find_nodes_at(position);
                let caveat = (!other_interpreter_nodes.is_empty())
                    .then_some("Only another interpreter may run it.");
                vec![format!("{title} at {position}"), description, caveat.unwrap_or("").to_owned()]
            }
            CellClass::Data => self.describe_data(position),
            CellClass::Dead => with_title("Dead", self.explain_dead(position)),
            CellClass::Unproved => with_title("Not reached", self.explain_unproved(position)?),
            CellClass::Blank if byte == b' ' => return None,
            CellClass::Blank => {
                with_title("Not loaded", "It lies outside the playfield.".to_owned())
            }
        };
        paragraphs.extend(self.describe_accessors(position));
        paragraphs.extend(
            self.get_unchecked_code().map(|unchecked| escape_text(&format!("{unchecked}."))),
        );
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        Some(paragraphs.join("\n\n"))
    }

    fn language(&self) -> Language {
        self.source().dialect().language
    }

    fn describe_steps(&self, position: Vector, nodes: &[NodeId]) -> Vec<String> {
        let (model, graph) = (self.model(), self.analysis.graph());
        let byte = self.get_initial_byte(position);
        let mut bindings: Vec<_> = nodes.iter().flat_map(|&id| graph.bindings(id)).collect();
        bindings.dedup();
        let (title, description) = if nodes
            .iter()
            .all(|&id| model.step(id).instruction == DecodedInstruction::StringCharacter)
        {
            (format!("**String character** {}", format_character(byte)), String::new())
        } else if let Some(Some(Binding { fingerprint, semantic })) = get_single_item(&bindings) {
            let origin =
                format!("From the fingerprint {}: {}.", fingerprint.name, fingerprint.summary);
            let title = format!("**{}** {}", escape_text(semantic.name), format_character(byte));
            (
                title,
                format!(
                    "{} Its stack effect is {}.",
                    escape_text(&origin),
                    format_code(semantic.effect)
                ),
            )
        } else if bindings.is_empty() {
            describe_instruction(byte, self.language())
        } else {
            let descriptions: Vec<_> =
                bindings.iter().map(|binding| describe_binding(binding)).collect();
            (
                describe_instruction(byte, self.language()).0,
                format!("Here: {}.", format_list(&descriptions)),
            )
        };
        // Omit nodes that are reachable only through an unhandled reflection.
        let reachable =
            Vec::from_iter(nodes.iter().copied().filter(|&id| model.is_normally_reachable(id)));
        let shown = if reachable.is_empty() { nodes } else { &reachable };
        let mut paragraphs = vec![format!("{title} at {position}"), description];
        paragraphs.extend(self.describe_rewrites(position, nodes));
        let mut accesses =
            Vec::from_iter(self.get_accesses_by(shown).map(|it| self.describe_access(it)));
        accesses.dedup();
        paragraphs.extend(accesses.into_iter().take(MAX_SECTION_ENTRIES));
        paragraphs.extend(self.describe_structure(position, shown));
        paragraphs.extend(
            shown.iter().take(MAX_SECTION_ENTRIES).flat_map(|&id| self.describe_arrival(id)),
        );
        if !self.analysis.is_graph_complete() && self.get_unchecked_code().is_none() {
            paragraphs.push("*This holds on the paths that the analysis could follow.*".to_owned());
        }
        paragraphs
    }

    /// The loop or subroutine that starts here, and the subroutines that are called.
    fn describe_structure(&self, position: Vector, nodes: &[NodeId]) -> Vec<String> {
        let model = self.model();
        let format_name =
            |cell| self.names.get(cell).map_or_else(|| format!("at {cell}"), format_code);
        let mut sentences = Vec::new();
        for subroutine in model.subroutines() {
            if nodes.contains(&subroutine.entry) {
                let callers = format_list(&self.get_positions(&subroutine.callers));
                let name = format_name(subroutine.position);
                sentences
                    .push(format!("The subroutine {name} starts here. It is called at {callers}."));
            }
            if subroutine.callers.iter().any(|caller| nodes.contains(caller)) {
                sentences
                    .push(format!("Calls the subroutine {}.", format_name(subroutine.position)));
            }
        }
        sentences.extend(
            model
                .loops()
                .iter()
                .find(|it| it.position == position && self.is_intentional_loop(it))
                .map(|it| {
                    let name = self
                        .names
                        .get(position)
                        .map(|it| format!(" {}", format_code(it)))
                        .unwrap_or_default();
                    format!("The loop{name} starts here: {}.", escape_text(&self.describe_loop(it)))
                }),
        );
        sentences.truncate(MAX_SECTION_ENTRIES);
        sentences
    }

    fn describe_data(&self, position: Vector) -> Vec<String> {
        let model = self.model();
        let initial_value = format_code(format_values(
            &ValueSet::from_value(self.get_initial_byte(position).into()),
            true,
        ));
        let Some(object) = model.find_object_at(position) else {
            return vec![
                format!("**Data** at {position}"),
                format!("It starts as {initial_value}."),
            ];
        };
        let name = self
            .get_object_name(object)
            .map(|name| format!(" {}", format_code(name)))
            .unwrap_or_default();
        let kind = get_kind_name(object.kind);
        let title = format!(
            "**{}{}**{name} at {}",
            kind[..1].to_uppercase(),
            &kind[1..],
            format_region(object.region)
        );
        let description = match (object.region.as_cell(), model.may_read_initial_value(object)) {
            (Some(_), true) => format!("It starts as {initial_value}."),
            (Some(_), false) => format!("It starts as {initial_value}, which is never read."),
            (None, _) => format!("The cell {position} starts as {initial_value}."),
        };
        vec![title, description]
    }

    fn describe_rewrites(&self, position: Vector, nodes: &[NodeId]) -> Option<String> {
        let graph = self.analysis.graph();
        let mut other_values: Vec<u8> =
            nodes.iter().flat_map(|&id| graph[id].instructions()).collect();
        other_values.retain(|&other| other != self.get_initial_byte(position));
        other_values.sort_unstable();
        other_values.dedup();
        let format_value = |&other: &u8| {
            if other == 0 { "other values".to_owned() } else { format_character(other) }
        };
        let names: Vec<String> = other_values.iter().map(format_value).collect();
        (!names.is_empty()).then(|| format!("May run {} here.", format_list(&names)))
    }

    fn describe_access(&self, access: &Access) -> String {
        let cells =
            format_list(&Vec::from_iter(access.targets.iter().map(|&it| format_region(it))));
        let cells = match access.is_bounded {
            true if access.targets.iter().all(|it| it.as_cell().is_some()) => cells,
            true => format!("a cell within {cells}"),
            false => "a cell that could not be bounded".to_owned(),
        };
        let object = get_single_item(self.model().find_objects_used_by(access.node));
        let target =
            match object.and_then(|object| Some((object.kind, self.get_object_name(object)?))) {
                Some((kind, name)) => {
                    format!("the {} {}, at {cells}", get_kind_name(kind), format_code(name))
                }
                None => cells,
            };
        let values = format_code(format_values(&access.values, true));
        match access.kind {
            AccessKind::Read => format!("Reads {values} from {target}."),
            AccessKind::Write => format!("Writes {values} to {target}."),
        }
    }

    fn describe_accessors(&self, position: Vector) -> impl Iterator<Item = String> {
        [AccessKind::Write, AccessKind::Read].into_iter().filter_map(move |kind| {
            let accesses: Vec<_> =
                self.get_accesses_to(position).filter(|access| access.kind == kind).collect();
            let values = accesses.iter().map(|access| access.values).reduce(|a, b| a.union(&b))?;
            let accessors = format_list(
                &self.get_positions(&Vec::from_iter(accesses.iter().map(|it| it.node))),
            );
            Some(match kind {
                AccessKind::Write => {
                    format!(
                        "Written at {accessors}, with {}.",
                        format_code(format_values(&values, true))
                    )
                }
                AccessKind::Read => format!("Read at {accessors}."),
            })
        })
    }

    fn describe_crossings(&self, position: Vector) -> String {
        let edges = self.model().find_edges_over(position);
        let mut directions: Vec<_> =
            edges.map(|edge| format_direction(self.analysis.graph()[edge.to].delta)).collect();
        directions.sort();
        directions.dedup();
        match directions.is_empty() {
            true => "The pointer passes here.".to_owned(),
            false => format!("The pointer passes here going {}.", format_list(&directions)),
        }
    }

    fn explain_dead(&self, position: Vector) -> String {
        let proof = match self.analysis.is_exact() {
            true => "Proved: the program has only one run, which neither executes nor reads it.",
            false => "Proved: no run executes or reads it, whatever the input.",
        };
        let find_untaken =
            || Vector::CARDINALS.iter().find_map(|&it| self.describe_untaken_arm(position, it));
        format!("{proof}{}", self.describe_skip(position).or_else(find_untaken).unwrap_or_default())
    }

    /// Describes the instruction or comment that skips the dead cell at `position`.
    fn describe_skip(&self, position: Vector) -> Option<String> {
        let model = self.model();
        let edge = model.find_edges_over(position).next()?;
        let from = self.analysis.graph()[edge.from].position;
        let mut crossed_cells = model.traverse_edge(edge).take(MAX_BRANCH_DISTANCE as usize);
        Some(match crossed_cells.find(|&(cell, _)| cell == position)?.1 {
            TraversalKind::Skipped => format!(
                " The {} at {from} skips it.",
                format_character(self.get_initial_byte(from))
            ),
            _ => " It is part of a comment that the pointer jumps over.".to_owned(),
        })
    }

    /// Describes the branch before `position` whose arm along `delta` is never taken.
    fn describe_untaken_arm(&self, position: Vector, delta: Vector) -> Option<String> {
        let mut preceding = (1..=MAX_BRANCH_DISTANCE).map(|distance| position - delta * distance);
        let cell = preceding.find(|&cell| {
            self.get_initial_byte(cell) != b' '
                && self.analysis.classify_cell(cell) != CellClass::Dead
        })?;
        let graph = self.analysis.graph();
        let node =
            graph.find_nodes_at(cell).into_iter().map(|id| &graph[id]).find(|it| !it.in_string)?;
        let cursor = Cursor { position: cell, delta: node.delta, mode: Mode::Code };
        let successors =
            enumerate_successors(self.source(), cursor, self.get_initial_byte(cell).into());
        successors
            .iter()
            .any(|successor| {
                matches!(successor.kind, EdgeKind::Branch(_)) && successor.delta == Some(delta)
            })
            .then(|| {
                format!(
                    " The {} at {cell} never goes {}.",
                    format_character(self.get_initial_byte(cell)),
                    format_direction(delta)
                )
            })
    }

    fn explain_unproved(&self, position: Vector) -> Option<String> {
        let PrecisionLoss { position: loss_position, cause, .. } =
            self.analysis.find_precision_loss(position)?;
        Some(format!(
            "No known path runs or reads it, but that is not proved, because of the instruction \
             at {loss_position}: {}.",
            escape_text(&cause.to_string())
        ))
    }
}

/// A title and a description.
fn describe_instruction(byte: u8, language: Language) -> (String, String) {
    let (name, description) =
        match (Op::decode(byte.into(), language), Instruction::lookup(byte.into())) {
            (Op::FingerprintInstruction, _) => (
                "Fingerprint instruction",
                "Does what the loaded fingerprints bind to this letter.",
            ),
            (Op::Unknown, _) | (_, None) => {
                ("Not an instruction", if language.is_98() { "Reflects." } else { "Does nothing." })
            }
            (_, Some(instruction)) => (instruction.name, instruction.description),
        };
    (format!("**{name}** {}", format_character(byte)), description.to_owned())
}

fn describe_binding(binding: &Option<Binding>) -> String {
    match binding {
        Some(Binding { fingerprint, semantic }) => {
            format!(
                "{}'s **{}** {}",
                fingerprint.name,
                escape_text(semantic.name),
                format_code(semantic.effect)
            )
        }
        None => "nothing is loaded, so it reflects".to_owned(),
    }
}
