//! The decoded instruction and effects of one node.

use std::ops::Range;

use super::{BlockId, Program, ValueId};
use crate::analysis::NodeId;
use crate::syntax::Signature;
use crate::syntax::instruction::{Instruction, Op};
use crate::vm::fingerprints::Binding;
use crate::vm::host::Permission;

/// The result of executing one node symbolically.
#[derive(Clone, Debug)]
pub struct Step {
    /// The basic block that contains the node.
    pub block: BlockId,
    /// What the node's cell decodes to.
    pub instruction: DecodedInstruction,
    /// The union of the effects of all outcomes.
    pub effects: Effects,
    /// Whether [`Program::operands`] and [`Program::results`] are its complete stack effect.
    pub is_stack_known: bool,
    pub(super) operands: Range<u32>,
    pub(super) results: Range<u32>,
    pub(super) edges: Range<u32>,
    pub(super) address: Option<[ValueId; 3]>,
}

/// What a node executes, given its mode and fingerprint bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodedInstruction {
    /// A core instruction, which includes a closing quote.
    Core(&'static Instruction),
    /// A fingerprint instruction with exactly one binding.
    Fingerprint(Binding),
    /// A fingerprint instruction that no loaded fingerprint defines.
    Unbound,
    /// Not an instruction of the language.
    Unknown,
    /// A cell that is pushed in string mode.
    StringCharacter,
    /// The program rewrites the cell, or the fingerprint instruction has several bindings.
    Dynamic,
}

/// The possible effects of a step besides moving the IP. For `k`, includes those of its operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// Pushes, pops or otherwise changes the stack.
    pub uses_stack: bool,
    /// Reads standard input.
    pub reads_input: bool,
    /// Writes standard output.
    pub writes_output: bool,
    /// Reads or writes a cell as data.
    pub uses_cells: bool,
    /// Runs a fingerprint instruction, loads or unloads a fingerprint, or calls the host.
    pub makes_external_call: bool,
    /// May fail and reflect, whether or not any run does.
    pub may_reflect: bool,
    /// Tests a value or makes a random choice.
    pub branches: bool,
    /// Starts or terminates a thread.
    pub changes_threads: bool,
    /// Uses the adjacent cell as its operand, or skips it, even if it is blank.
    pub uses_next_cell: bool,
    /// Moves the IP by values from the stack.
    pub jumps: bool,
    /// Sets the storage offset from its own position.
    pub sets_storage_offset: bool,
    /// Can observe positions or bounds, or uses them in a way that is not modelled.
    pub observes_layout: bool,
    /// The permission that the step requires.
    pub permission: Option<Permission>,
}

/// A value that a step pops or pushes, with its name from the instruction table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Empty if the signature has no name for it.
    pub name: String,
    /// The symbolic value.
    pub value: ValueId,
}

impl Effects {
    /// Whether the step may perform I/O, call the host or use a fingerprint.
    pub fn has_external_effect(self) -> bool {
        self.reads_input || self.writes_output || self.makes_external_call
    }
}

impl DecodedInstruction {
    /// The operation; `None` for a string character or a dynamic instruction.
    pub fn op(self) -> Option<Op> {
        match self {
            Self::Core(instruction) => Some(instruction.op),
            Self::Fingerprint(_) | Self::Unbound => Some(Op::FingerprintInstruction),
            Self::Unknown => Some(Op::Unknown),
            Self::StringCharacter | Self::Dynamic => None,
        }
    }

    /// The declared operands and results, if the instruction is known.
    pub fn signature(self) -> Option<&'static Signature> {
        match self {
            Self::Core(instruction) => Some(&instruction.signature),
            Self::Fingerprint(binding) => Some(&binding.semantic.signature),
            _ => None,
        }
    }
}

impl Step {
    /// Whether the step only redirects or advances the IP: an arrow, `#`, `r` or `z`.
    pub fn is_routing_only(&self) -> bool {
        matches!(self.instruction, DecodedInstruction::Core(instruction) if instruction.op != Op::Quote)
            && Effects { uses_next_cell: false, ..self.effects } == Effects::default()
    }
}

impl<'a> Program<'a> {
    /// The values that `node` pops when it succeeds, top last.
    pub fn operands(self, node: NodeId) -> &'a [ValueId] {
        self.get_values(&self.step(node).operands)
    }

    /// The values that `node` pushes when it succeeds, top last.
    pub fn results(self, node: NodeId) -> &'a [ValueId] {
        self.get_values(&self.step(node).results)
    }

    /// [`Self::operands`] with their names from the signature.
    pub fn get_named_operands(self, node: NodeId) -> Vec<Operand> {
        self.attach_names(node, self.operands(node), Signature::get_operand_names)
    }

    /// [`Self::results`] with their names from the signature.
    pub fn get_named_results(self, node: NodeId) -> Vec<Operand> {
        self.attach_names(node, self.results(node), Signature::get_result_names)
    }

    /// The address that `node` reads, writes, calls or jumps to, as x, y and z. A data address is
    /// relative to the storage offset.
    pub fn address(self, node: NodeId) -> Option<[ValueId; 3]> {
        self.step(node).address
    }

    fn attach_names(
        self,
        node: NodeId,
        values: &[ValueId],
        names: fn(&Signature, usize) -> Option<Vec<String>>,
    ) -> Vec<Operand> {
        let dimension_count = self.analysis.source().dialect().language.dimension_count();
        let names =
            self.step(node).instruction.signature().and_then(|it| names(it, dimension_count));
        let mut names = names.filter(|names| names.len() == values.len()).into_iter().flatten();
        let build_operand = |&value| Operand { name: names.next().unwrap_or_default(), value };
        values.iter().map(build_operand).collect()
    }

    fn get_values(self, range: &Range<u32>) -> &'a [ValueId] {
        &self.model.values[range.start as usize..range.end as usize]
    }
}
