//! Mirrors or rotates a block. Each direction instruction is replaced by its transformed
//! equivalent, and the condition of a branch whose arms are swapped is inverted.
//!
//! ```text
//! &#v_1.@     mirrored, excluding the entry path     @.1_v#!&
//! ```

use funge_core::analysis::program::{Successor, enumerate_successors};
use funge_core::syntax::instruction::{INSTRUCTIONS, Instruction, Kind, Op};
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Region, Source, Vector};

use super::blocks::{BLOCK_STRATEGIES, check_size, list_members, move_data, reconnect_wires};
use super::{lines, search_layouts};
use crate::layout::{Axis, CellId, CellRole, Layout};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, RefactorResult, grid};

/// Maximum number of blank lines inserted on each side of the block as routing space.
const MAX_MARGIN: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transform {
    Mirror,
    Rotate,
}

/// The image of an instruction under a transform.
enum MappedInstruction {
    Replaced(u8),
    /// This byte, whose arms are swapped unless the `Op` executes before it.
    Inverted(u8, Op),
    /// The same instruction; its exit directions are not transformed.
    Unchanged,
}

impl Transform {
    fn map_delta(self, delta: Vector) -> Vector {
        match self {
            Self::Mirror => Vector { x: -delta.x, ..delta },
            Self::Rotate => delta.rotate_right(),
        }
    }

    fn map_position(self, block: Region, cell: Vector) -> Vector {
        let diagonal = block.max - block.min;
        let corner =
            block.min + Vector::EAST * if self == Self::Mirror { diagonal.x } else { diagonal.y };
        corner + self.map_delta(cell - block.min)
    }

    fn map_instruction(self, source: &Source, byte: u8) -> MappedInstruction {
        let changes_direction = |it: &&Instruction| {
            matches!(it.kind, Kind::Direction | Kind::Branch) && it.op != Op::SetDelta
        };
        let Some(instruction) = Instruction::lookup(byte.into())
            .filter(|it| it.is_available_in(source.dialect().language))
            .filter(changes_direction)
        else {
            return MappedInstruction::Replaced(byte);
        };
        let list_exit_deltas = |candidate: &Instruction, delta| {
            let exits = enumerate_successors(
                source,
                Cursor { position: Vector::ZERO, delta, mode: Mode::Code },
                candidate.character as i64,
            );
            Vec::from_iter(exits.iter().filter_map(|exit: &Successor| exit.delta))
        };
        // Two incoming deltas distinguish an absolute arrow from a relative turn.
        let exits = |candidate: &Instruction| {
            [Vector::EAST, Vector::SOUTH]
                .map(|delta| list_exit_deltas(candidate, self.map_delta(delta)))
        };
        let expected = [Vector::EAST, Vector::SOUTH].map(|it| {
            Vec::from_iter(
                list_exit_deltas(instruction, it).into_iter().map(|exit| self.map_delta(exit)),
            )
        });
        let mut swapped = expected.clone();
        swapped.iter_mut().filter(|exits| exits.len() > 1).for_each(|exits| {
            // `w` lists its arms in the order straight, left, right.
            let exit_count = exits.len();
            exits.swap(exit_count - 2, exit_count - 1);
        });
        let candidates = INSTRUCTIONS.iter().filter(changes_direction).filter(|candidate| {
            candidate.is_available_in(source.dialect().language)
                && candidate.signature == instruction.signature
        });
        let find_instruction = |expected: &[Vec<Vector>; 2]| {
            candidates
                .clone()
                .find(|candidate| exits(candidate) == *expected)
                .map(|candidate| candidate.character as u8)
        };
        match (find_instruction(&expected), instruction.op) {
            (Some(byte), _) => MappedInstruction::Replaced(byte),
            (None, Op::Random) => MappedInstruction::Unchanged,
            (None, Op::Compare) => MappedInstruction::Inverted(byte, Op::Swap),
            (None, _) => find_instruction(&swapped).map_or(MappedInstruction::Unchanged, |byte| {
                MappedInstruction::Inverted(byte, Op::Not)
            }),
        }
    }
}

pub(crate) fn transform_block(
    original: &OriginalProgram<'_>,
    block: Region,
    transform: Transform,
) -> Result<RefactorResult, RefactorError> {
    check_size(block)?;
    let try_margin = |margin| {
        search_layouts(original, &BLOCK_STRATEGIES, |mut layout| {
            let mut members = list_members(&layout, block);
            // A rotated comment would be unreadable, so it is not moved.
            members.retain(|&cell| {
                transform == Transform::Mirror || !is_comment_or_directive(&layout, cell)
            });
            let first_member =
                *members.first().ok_or(ErrorKind::EmptySelection.with_cell(block.min))?;
            invert_conditions(&mut layout, &mut members, transform)?;
            let get_current_bounds = |layout: &Layout<'_>| {
                let shift = layout.cells[first_member].position - layout.cells[first_member].origin;
                let cells =
                    members.iter().map(|&cell| Region::from_cell(layout.cells[cell].position));
                cells.fold(grid::shift_region(block, shift), |hull, cell| hull.union(&cell))
            };
            for _ in 0..margin {
                let block = get_current_bounds(&layout);
                add_margin(&mut layout, block);
            }
            let block = get_current_bounds(&layout);
            Ok(vec![apply_transform(layout, &members, block, transform)?])
        })
    };
    try_margin(0).or_else(|error| (1..=MAX_MARGIN).find_map(|it| try_margin(it).ok()).ok_or(error))
}

/// Inserts a blank line on each side of `block`, where possible.
fn add_margin(layout: &mut Layout<'_>, block: Region) {
    for axis in [Axis(Vector::EAST), Axis(Vector::SOUTH)] {
        for line in [axis.project(block.max) + 1, axis.project(block.min)] {
            if let Some(widened_layout) = lines::propose_insertions(layout, axis, line)
                .ok()
                .and_then(|it| it.into_iter().next())
            {
                let height = layout.min_height;
                *layout = widened_layout;
                layout.min_height = height;
            }
        }
    }
}

/// Inverts the condition of each branch whose arms are swapped, directly after it is computed.
fn invert_conditions(
    layout: &mut Layout<'_>,
    members: &mut Vec<CellId>,
    transform: Transform,
) -> Result<(), RefactorError> {
    let (original, program) = (layout.original, layout.original.program);
    for cell in members.clone() {
        let origin = layout.cells[cell].origin;
        let MappedInstruction::Inverted(_, op) =
            transform.map_instruction(original.source, layout.cells[cell].byte)
        else {
            continue;
        };
        for node in program
            .graph()
            .find_nodes_at(origin)
            .into_iter()
            .filter(|&it| !program.graph()[it].in_string)
        {
            let block = &program.get_containing_block(node).nodes;
            let mut preceding_nodes =
                block.iter().copied().take_while(|&it| it != node).collect::<Vec<_>>();
            let mut first_node = node;
            while let Some(bridge) = preceding_nodes.pop_if(|it| {
                program.step(*it).is_routing_only() && program.step(*it).effects.uses_next_cell
            }) {
                first_node = bridge;
            }
            let existing_inversion = preceding_nodes.last().filter(|&&it| {
                program.step(it).instruction.op() == Some(op) && original.has_exclusive_cell(it)
            });
            let position =
                program.graph()[existing_inversion.copied().unwrap_or(first_node)].position;
            let target_cell = layout
                .find_cell(position)
                .ok_or(ErrorKind::ConstraintConflict.with_cell(origin))?;
            if existing_inversion.is_some() {
                layout.cells[target_cell].byte = b' ';
                continue;
            }
            let delta = program.graph()[first_node].delta;
            let plan = layout.plan_gap(target_cell, delta, 1)?.remove(0);
            let freed_cells = layout.open_gap(&plan, target_cell, delta, 1);
            layout.write_code(&freed_cells, &[Instruction::from_op(op).character as u8]);
            members.extend(
                freed_cells
                    .into_iter()
                    .filter(|_| members.contains(&target_cell))
                    .collect::<Vec<_>>(),
            );
        }
    }
    Ok(())
}

fn apply_transform<'a>(
    mut layout: Layout<'a>,
    members: &[CellId],
    block: Region,
    transform: Transform,
) -> Result<Layout<'a>, RefactorError> {
    let (source, program) = (layout.original.source, layout.original.program);
    let initially_broken = layout.find_broken_wires();
    move_data(&mut layout, block, false, |region| {
        region.as_cell().map(|cell| transform.map_position(block, cell) - cell)
    })?;
    let positions = Vec::from_iter(
        members.iter().map(|&cell| compute_destination(&layout, block, transform, cell)),
    );
    let mut keeps_exits = vec![false; layout.cells.len()];
    for (&id, position) in members.iter().zip(positions) {
        let cell = &mut layout.cells[id];
        cell.position = position;
        let is_executed = program
            .graph()
            .find_nodes_at(cell.origin)
            .iter()
            .any(|&node| !program.graph()[node].in_string);
        match transform.map_instruction(source, cell.byte) {
            _ if !is_executed || !matches!(cell.role, CellRole::Step | CellRole::Route) => {}
            MappedInstruction::Replaced(byte) | MappedInstruction::Inverted(byte, _) => {
                cell.byte = byte
            }
            MappedInstruction::Unchanged => keeps_exits[id] = true,
        }
    }
    let is_member = |cell: CellId| members.binary_search(&cell).is_ok();
    for wire in &mut layout.wires {
        if is_member(wire.from) && !keeps_exits[wire.from] {
            wire.start_delta = transform.map_delta(wire.start_delta);
        }
        if is_member(wire.to) {
            wire.delta = transform.map_delta(wire.delta);
        }
    }
    reconnect_wires(&mut layout, members, &initially_broken)?;
    Ok(layout)
}

/// The new position of cell `id`. A mirrored comment moves, but keeps its character order.
fn compute_destination(
    layout: &Layout<'_>,
    block: Region,
    transform: Transform,
    id: CellId,
) -> Vector {
    let position = layout.cells[id].position;
    if !is_comment_or_directive(layout, id) {
        return transform.map_position(block, position);
    }
    let find_comment_end = |sign: i64| {
        let next = |&cell: &CellId| {
            let neighbours = layout
                .constraints
                .iter()
                .filter(|constraint| constraint.contains(&cell))
                .flatten()
                .copied();
            neighbours.into_iter().find(|&it| {
                is_comment_or_directive(layout, it)
                    && (layout.cells[it].position.x - layout.cells[cell].position.x) * sign > 0
            })
        };
        layout.cells[std::iter::successors(Some(id), next).last().unwrap_or(id)].position
    };
    transform.map_position(block, find_comment_end(1)) + (position - find_comment_end(-1))
}

fn is_comment_or_directive(layout: &Layout<'_>, cell: CellId) -> bool {
    matches!(layout.cells[cell].role, CellRole::Comment | CellRole::Directive)
}
