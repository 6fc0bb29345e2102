//! Rewrites the addresses of data, subroutines and jump targets that have moved.
//!
//! Value provenance identifies the instructions that compute an address. If they have no other use,
//! they are rewritten: `20g` becomes `21g`, and `i5+3g` becomes `i6+3g`. Otherwise a correction is
//! inserted before the access: `g` becomes `1+g`.

use funge_core::analysis::program::{DecodedInstruction, EdgeKind, Expression, ValueId};
use funge_core::analysis::{Node, NodeId};
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::syntax::text::to_printable;
use funge_core::vm::step::Arithmetic;
use funge_core::{Language, Vector};

use super::{Axis, CellId, CellRole, GrowthMode, Jump, Layout};
use crate::numbers::{Quoting, encode_number_with};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError};

/// Iteration limit: expanding one address site may move data, which changes other addresses.
const MAX_SITE_EXPANSIONS: usize = 400;
/// Maximum number of instructions in a sequence that pushes a number.
const MAX_SEQUENCE_LENGTH: usize = 64;

/// The addresses of alias group `group`, or of a subroutine, could not be rewritten.
pub(crate) struct RelocationError {
    pub(crate) group: Option<usize>,
    pub(crate) error: RefactorError,
}

#[derive(Clone, Copy, PartialEq)]
enum AddressTarget {
    AliasGroup(usize),
    Cell(CellId),
    /// The distance of a jump, treated as an x coordinate.
    Jump(Jump),
}

/// Code that encodes an address or a part of one.
#[derive(Clone)]
pub(super) struct AddressSite {
    /// The accessing instruction, and the axis of its address.
    accessor: (NodeId, usize),
    target: AddressTarget,
    form: AddressForm,
    /// The cells that the code may occupy, in execution order.
    pub(super) slots: Vec<CellId>,
    /// The node before which additional cells are inserted.
    pub(super) first_node: NodeId,
    /// The shift that the cells currently encode, if any.
    encoded_shift: Option<Vector>,
}

#[derive(Clone, Copy)]
enum AddressForm {
    /// A full constant address, with its original value.
    Address(Vector),
    /// A `'` or `s` with the original position of its variable; replaced by an address and the
    /// `Op`.
    Access(Vector, Op),
    /// A constant that is added to a coordinate, or subtracted from it if `sign` is -1.
    Number { value: i64, sign: i64 },
    /// Like `Number`, but one character of a longer string.
    Character { value: i64, sign: i64 },
    /// A correction of the coordinate at stack depth `depth`.
    Correction { depth: usize },
}

/// Side-effect-free instructions that push values, on cells that have no other use.
pub(crate) struct PushSequence(pub(crate) Vec<NodeId>);

impl PushSequence {
    /// The shortest sequence that ends with `last_node` and pushes `value_count` values.
    pub(crate) fn find_ending_at(
        original: &OriginalProgram<'_>,
        last_node: NodeId,
        mut value_count: usize,
    ) -> Option<Self> {
        let program = original.program;
        let block = &program.get_containing_block(last_node).nodes;
        let mut end = block.iter().position(|&node| node == last_node)? + 1;
        let mut start = end;
        while value_count > 0 {
            start = start.checked_sub(1).filter(|start| end - start <= MAX_SEQUENCE_LENGTH)?;
            value_count = value_count.checked_sub(program.results(block[start]).len())?
                + program.operands(block[start]).len();
        }
        let is_quoted =
            |index: usize| block.get(index).is_some_and(|&node| program.graph()[node].in_string);
        if is_quoted(start) {
            start = start.checked_sub(1).filter(|&start| !is_quoted(start))?;
        }
        if is_quoted(end) {
            end += (program.step(block[end]).instruction != DecodedInstruction::StringCharacter)
                .then_some(1)?;
        }
        let nodes = Vec::from_iter(
            block[start..end].iter().copied().filter(|&node| !program.step(node).is_routing_only()),
        );
        nodes
            .iter()
            .all(|&node| original.is_pure(node) && original.has_exclusive_cell(node))
            .then_some(Self(nodes))
    }

    /// The sequence's cells in the old program, in execution order.
    pub(crate) fn list_cells(&self, original: &OriginalProgram<'_>) -> Vec<Vector> {
        let cells = self.0.iter().flat_map(|&id| {
            let (node, uses_next_cell) =
                (&original.program.graph()[id], original.program.step(id).effects.uses_next_cell);
            std::iter::once(node.position)
                .chain(uses_next_cell.then_some(node.position + node.delta))
        });
        cells.collect()
    }
}

impl Layout<'_> {
    /// Rewrites every address whose target has moved.
    pub(crate) fn rewrite_addresses(
        &mut self,
        growth_mode: GrowthMode,
    ) -> Result<(), RelocationError> {
        let mut expansion_count = 0;
        'restart: loop {
            self.find_sites()?;
            for index in 0..self.address_sites.len() {
                let Err(missing_count) = self.write_site(index) else { continue };
                expansion_count += 1;
                let (target, node) =
                    (self.address_sites[index].target, self.address_sites[index].accessor.0);
                match expansion_count <= MAX_SITE_EXPANSIONS {
                    true => self
                        .grow_site(index, missing_count, growth_mode)
                        .map_err(|it| create_relocation_error(target, it))?,
                    false => return Err(self.create_rewrite_error(target, node)),
                }
                continue 'restart;
            }
            return Ok(());
        }
    }

    /// Writes `code` into the last of `slots`, and blanks the others.
    pub(crate) fn write_code(&mut self, slots: &[CellId], code: &[u8]) {
        let (unused_slots, used_slots) = slots.split_at(slots.len() - code.len());
        unused_slots.iter().for_each(|&slot| self.cells[slot].byte = b' ');
        for (&slot, &byte) in used_slots.iter().zip(code) {
            (self.cells[slot].byte, self.cells[slot].role) = (byte, CellRole::Step);
        }
        if code.iter().any(|byte| b"\"'".contains(byte)) {
            self.constraints.push([used_slots[0], used_slots[used_slots.len() - 1]]);
        }
    }

    /// Allows strings only if `slots` are contiguous and collinear.
    pub(crate) fn choose_quoting(&self, slots: &[CellId]) -> Quoting {
        let mut deltas = slots
            .windows(2)
            .map(|pair| self.cells[pair[1]].position - self.cells[pair[0]].position);
        let first_delta = deltas.next();
        let is_straight = first_delta.is_none_or(|it| it.get_direction_name().is_some())
            && deltas.all(|delta| Some(delta) == first_delta);
        if is_straight { Quoting::Allowed } else { Quoting::Avoided }
    }

    fn get_target_shift(&self, target: AddressTarget) -> Vector {
        match target {
            AddressTarget::AliasGroup(group) => self.placements[group].shift,
            AddressTarget::Cell(cell) => self.cells[cell].position - self.cells[cell].origin,
            AddressTarget::Jump(Jump { from, last_skipped, delta, .. }) => {
                let [from, last_skipped] = [from, last_skipped]
                    .map(|cell| self.get_target_shift(AddressTarget::Cell(cell)));
                Vector::EAST * Axis(delta).project(last_skipped - from)
            }
        }
    }

    fn create_rewrite_error(&self, target: AddressTarget, node: NodeId) -> RelocationError {
        create_relocation_error(
            target,
            ErrorKind::AddressNotRewritable.with_cell(self.original.program.graph()[node].position),
        )
    }

    fn find_sites(&mut self) -> Result<(), RelocationError> {
        let (original, program) = (self.original, self.original.program);
        let groups = original.alias_groups.iter().enumerate();
        let data_accessors = groups.flat_map(|(index, group)| {
            group
                .accessors
                .iter()
                .map(move |&accessor| (accessor, AddressTarget::AliasGroup(index)))
        });
        let transfers =
            program.edges().iter().filter(|it| matches!(it.kind, EdgeKind::Call | EdgeKind::Jump));
        let calls = transfers.filter_map(|edge| {
            Some((edge.from, AddressTarget::Cell(self.find_cell(edge.departure?)?)))
        });
        let mut accessors = Vec::from_iter(data_accessors.chain(calls));
        accessors.iter().for_each(|&(node, target)| self.add_access_site(node, target));
        accessors.retain(|&(_, target)| self.get_target_shift(target) != Vector::ZERO);
        self.jumps.clone().into_iter().for_each(|jump| self.add_jump_sites(jump));
        for (node, target) in accessors {
            let Some(address) = program.address(node) else { continue };
            for axis in (0..2)
                .filter(|&axis| self.get_target_shift(target).to_array()[axis] != 0)
                .collect::<Vec<_>>()
            {
                let covers = |site: &AddressSite| {
                    site.accessor == (node, axis)
                        || site.accessor.0 == node && site.form.is_full_address()
                };
                if !self.address_sites.iter().any(covers) {
                    let forms = self
                        .find_forms(node, address, axis)
                        .ok_or_else(|| self.create_rewrite_error(target, node))?;
                    forms.into_iter().for_each(|(form, sequence)| {
                        self.add_site((node, axis), target, form, &sequence)
                    });
                }
            }
        }
        Ok(())
    }

    fn add_site(
        &mut self,
        accessor: (NodeId, usize),
        target: AddressTarget,
        form: AddressForm,
        sequence: &PushSequence,
    ) {
        let slots = sequence
            .list_cells(self.original)
            .into_iter()
            .filter_map(|cell| self.find_cell(cell))
            .collect();
        let first_node = sequence.0.first().copied().unwrap_or(accessor.0);
        self.address_sites.push(AddressSite {
            accessor,
            target,
            form,
            slots,
            first_node,
            encoded_shift: Some(Vector::ZERO),
        });
    }

    /// Adds the sites of a `j` whose distance has changed.
    fn add_jump_sites(&mut self, jump: Jump) {
        let (accessor, target) = ((jump.node, 0), AddressTarget::Jump(jump));
        if self.get_target_shift(target) == Vector::ZERO
            || self.address_sites.iter().any(|it| it.accessor == accessor)
        {
            return;
        }
        let distance = self.original.program.operands(jump.node).last();
        let forms = distance.and_then(|&distance| self.find_constants(distance, 1, 0));
        let correction = || vec![(AddressForm::Correction { depth: 0 }, PushSequence(Vec::new()))];
        for (form, sequence) in forms.unwrap_or_else(correction) {
            self.add_site(accessor, target, form, &sequence);
        }
    }

    /// Adds the site of a `'` or `s` whose variable is no longer in the next cell.
    fn add_access_site(&mut self, node: NodeId, target: AddressTarget) {
        let program = self.original.program;
        let op = match program.step(node).instruction.op() {
            Some(Op::FetchCharacter) => Op::Get,
            Some(Op::StoreCharacter) => Op::Put,
            _ => return,
        };
        let Node { position, delta, .. } = program.graph()[node];
        let operand_cells = self.find_cell(position).zip(self.find_cell(position + delta));
        let is_separated = |&(_, operand_cell): &(CellId, CellId)| {
            self.get_target_shift(AddressTarget::Cell(operand_cell))
                != self.get_target_shift(target)
                && self.address_sites.iter().all(|site| site.accessor.0 != node)
        };
        let Some((instruction_cell, operand_cell)) = operand_cells.filter(is_separated) else {
            return;
        };
        // The IP now executes the formerly skipped cell, as may a crossing path, so blank it.
        self.cells[operand_cell].byte = b' ';
        self.relax_constraint(instruction_cell, operand_cell, delta);
        let (accessor, form) = ((node, 0), AddressForm::Access(position + delta, op));
        self.address_sites.push(AddressSite {
            accessor,
            target,
            form,
            slots: vec![instruction_cell],
            first_node: node,
            encoded_shift: None,
        });
    }

    fn find_forms(
        &self,
        node: NodeId,
        address: [ValueId; 3],
        axis: usize,
    ) -> Option<Vec<(AddressForm, PushSequence)>> {
        let (original, program) = (self.original, self.original.program);
        let dimensions = original.source.dialect().language.dimension_count();
        let operands = program.operands(node);
        let is_on_top = operands.ends_with(&address[..dimensions])
            && program.step(node).instruction.op() != Some(Op::Iterate);
        let full_address = || {
            let block = &program.get_containing_block(node).nodes;
            let previous = block[block.iter().position(|&it| it == node)?.checked_sub(1)?];
            let sequence = PushSequence::find_ending_at(original, previous, dimensions)
                .filter(|_| is_on_top)?;
            let [x, y, z] = address.map(|axis| program.fold_constant(axis));
            Some(vec![(AddressForm::Address(Vector::new(x?, y?, z?)), sequence)])
        };
        let correction = || {
            let depth = dimensions.checked_sub(1 + axis).filter(|&depth| is_on_top && depth < 2)?;
            Some(vec![(AddressForm::Correction { depth }, PushSequence(Vec::new()))])
        };
        let has_sites = self.address_sites.iter().any(|site| site.accessor.0 == node);
        let full_address = if has_sites { None } else { full_address() };
        full_address.or_else(|| self.find_constants(address[axis], 1, 0)).or_else(correction)
    }

    /// For each origin of `value`, a constant term that contributes to no other value.
    fn find_constants(
        &self,
        value: ValueId,
        sign: i64,
        depth: usize,
    ) -> Option<Vec<(AddressForm, PushSequence)>> {
        let (original, program) = (self.original, self.original.program);
        let mut constants = Vec::new();
        for origin in program.find_origins(value).filter(|_| depth < 4)? {
            let producer =
                program.expression(origin).node().filter(|_| original.count_uses(origin) == 1)?;
            let constant = program.fold_constant(origin);
            if let Some((value, sequence)) =
                constant.zip(PushSequence::find_ending_at(original, producer, 1))
            {
                constants.push((AddressForm::Number { value, sign }, sequence));
                continue;
            }
            match program.expression(origin) {
                Expression::Literal { value, .. }
                    if program.graph()[producer].in_string
                        && original.has_exclusive_cell(producer) =>
                {
                    constants.push((
                        AddressForm::Character { value, sign },
                        PushSequence(vec![producer]),
                    ));
                }
                Expression::Arithmetic {
                    operation: operation @ (Arithmetic::Add | Arithmetic::Subtract),
                    left,
                    right,
                    ..
                } => {
                    let right_sign = if operation == Arithmetic::Add { sign } else { -sign };
                    let in_right = self.find_constants(right, right_sign, depth + 1);
                    constants
                        .extend(in_right.or_else(|| self.find_constants(left, sign, depth + 1))?);
                }
                _ => return None,
            }
        }
        Some(constants)
    }

    /// Fails with the number of missing cells, or 0 if the address cannot be encoded at all.
    fn write_site(&mut self, index: usize) -> Result<(), usize> {
        let site = &self.address_sites[index];
        let (shift, axis) = (self.get_target_shift(site.target), site.accessor.1);
        let is_full_address = site.form.is_full_address();
        let is_up_to_date = |encoded_shift: Vector| match is_full_address {
            true => shift == encoded_shift,
            false => shift.to_array()[axis] == encoded_shift.to_array()[axis],
        };
        if site.encoded_shift.is_some_and(is_up_to_date) {
            return Ok(());
        }
        let language = self.original.source.dialect().language;
        let code = site
            .form
            .encode(shift, axis, language, self.choose_quoting(&site.slots))
            .ok_or(0_usize)?;
        if code.len() > site.slots.len() {
            return Err(code.len() - site.slots.len());
        }
        let slots = site.slots.clone();
        self.write_code(&slots, code.as_bytes());
        self.address_sites[index].encoded_shift = Some(shift);
        Ok(())
    }
}

impl AddressForm {
    fn is_full_address(self) -> bool {
        matches!(self, Self::Address(_) | Self::Access(..))
    }

    fn encode(
        self,
        shift: Vector,
        axis: usize,
        language: Language,
        quoting: Quoting,
    ) -> Option<String> {
        let amount = shift.to_array()[axis];
        let encode_value = |value| encode_number_with(value, language, quoting);
        let character = |value| to_printable(value).filter(|it| !" \"".contains(*it));
        Some(match self {
            Self::Address(address) => {
                let axes = &(address + shift).to_array()[..language.dimension_count()];
                let separate: String = axes.iter().map(|&axis| encode_value(axis)).collect();
                let quoted = axes.iter().map(|&axis| character(axis)).collect::<Option<String>>();
                let quoted = quoted
                    .filter(|_| quoting == Quoting::Allowed)
                    .map(|text| format!("\"{text}\""));
                let duplicated =
                    matches!(axes, [x, y] if x == y).then(|| encode_value(axes[0]) + ":");
                [Some(separate), quoted, duplicated]
                    .into_iter()
                    .flatten()
                    .min_by_key(String::len)?
            }
            Self::Access(address, op) => {
                let address = Self::Address(address).encode(shift, axis, language, quoting)?;
                format!("{address}{}", Instruction::from_op(op).character)
            }
            Self::Number { value, sign } => encode_value(value.checked_add(sign * amount)?),
            Self::Character { value, sign } => character(value + sign * amount)?.to_string(),
            Self::Correction { .. } if amount == 0 => String::new(),
            Self::Correction { depth } => {
                let swap = "\\".repeat(depth);
                format!(
                    "{swap}{}{}{swap}",
                    encode_value(amount.abs()),
                    if amount < 0 { '-' } else { '+' }
                )
            }
        })
    }
}

fn create_relocation_error(target: AddressTarget, error: RefactorError) -> RelocationError {
    RelocationError {
        group: if let AddressTarget::AliasGroup(group) = target { Some(group) } else { None },
        error,
    }
}
