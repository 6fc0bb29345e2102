//! Symbolic execution of fingerprint and system instructions as events.

use std::collections::BTreeSet;

use funge_core::analysis::program::EdgeKind;
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::vm::fingerprints::{Behaviour, Binding, StackOperation};
use funge_core::vm::step::{
    AccessPattern, Address, BulkOperation, ControlTransfer, Cursor, ExtendedMachine, Extent,
    FileOperation, Machine, ResolvePurpose, ThreadFlag, ValueCount, ValueSource,
};
use funge_core::{Vector, vm};

use super::executor::{Event, ExecutorStop, MAX_EVENTS_PER_STEP, SymbolicExecutor};
use super::terms::Term;
use crate::ErrorKind;

/// The number of `y` items that describe the interpreter. Five vectors of positions and bounds
/// follow, and then the date, the time, the stack count and the depth of the top stack.
const INTERPRETER_ITEM_COUNT: i64 = 9;
const LAYOUT_VECTOR_COUNT: i64 = 5;
const RUNTIME_ITEM_COUNT: i64 = 4;

const UNVERIFIABLE: ExecutorStop = ExecutorStop::Rejected(ErrorKind::Unverifiable);

impl SymbolicExecutor<'_, '_> {
    /// Returns `false` if the instruction reflects.
    pub(super) fn record_system_call(&mut self, op: Op) -> Result<bool, ExecutorStop> {
        let name = Instruction::from_op(op).name;
        if op == Op::SystemInfo {
            let item_index = self.pop();
            let last_layout_item = INTERPRETER_ITEM_COUNT
                + LAYOUT_VECTOR_COUNT * self.dialect().language.dimension_count() as i64;
            let layout_independent_ranges = [
                1..=INTERPRETER_ITEM_COUNT,
                last_layout_item + 1..=last_layout_item + RUNTIME_ITEM_COUNT,
            ];
            if !item_index.as_constant().is_some_and(|item_index| {
                layout_independent_ranges.iter().any(|it| it.contains(&item_index))
            }) {
                return Err(ExecutorStop::Rejected(ErrorKind::ObservesLayout));
            }
            self.record_event(Event::Operand(name, item_index))?;
            self.push_results(1);
            return Ok(true);
        }
        match op {
            _ if !self.branch_on_success(name)? => Ok(false),
            Op::InputFile => self.run_routine(vm::input_file),
            Op::OutputFile => self.run_routine(vm::output_file),
            _ => self.record_whole_stack().and_then(|()| self.branch_on_success(name)),
        }
    }

    /// Both programs load the same fingerprints, so `instruction` has the same binding in both.
    pub(super) fn record_fingerprint_call(
        &mut self,
        instruction: u8,
    ) -> Result<bool, ExecutorStop> {
        let bindings =
            self.bisimulation.original.program.graph().bindings(self.get_current_node()?);
        let indices = Vec::from_iter(0..bindings.len() as i64);
        let index = self.branch_on_event(
            Event::Operand("fingerprint", Term::from_constant(instruction.into())),
            &indices,
        )?;
        let Some(binding) = bindings[index as usize] else { return Ok(false) };
        match &binding.semantic.behaviour {
            &Behaviour::Constant(value) => {
                self.push(Term::from_constant(self.dialect().word.wrap(value)))
            }
            Behaviour::Reflect => return Ok(false),
            Behaviour::Generic(routine) => {
                return self.run_routine(|executor| routine.perform(executor));
            }
            Behaviour::Fixed {
                operation: StackOperation::Shuffle { pop_count: pops, order },
                ..
            } => self.shuffle_stack(*pops, order)?,
            Behaviour::Fixed {
                operation: StackOperation::IndexedShuffle { order, .. }, ..
            }
            | Behaviour::Stack {
                operation: StackOperation::IndexedShuffle { order, .. }, ..
            } => {
                let count = self.pop();
                self.record_event(Event::Operand("depth", count))?;
                let constant_count = count.as_constant().and_then(|count| i8::try_from(count).ok());
                // Interpreters disagree on a negative count.
                match constant_count
                    .filter(|&count| count >= 0)
                    .and_then(|count| Some((count, order(count)?)))
                {
                    Some((count, order)) => self.shuffle_stack(count as usize + 1, &order)?,
                    None => {
                        return self
                            .record_whole_stack()
                            .and_then(|()| self.branch_on_success("fingerprint"));
                    }
                }
            }
            Behaviour::Fixed { may_reflect: true, .. }
                if !self.branch_on_success("fingerprint")? =>
            {
                return self.record_whole_stack().map(|()| false);
            }
            Behaviour::Fixed { pop_count: pops, push_count: pushes, .. } => {
                let dimensions = self.dialect().language.dimension_count();
                self.pop_operands(pops.get_value_count(dimensions))?;
                self.push_results(pushes.get_value_count(dimensions));
            }
            Behaviour::Stack { may_reflect, .. } => {
                self.record_whole_stack()?;
                return Ok(!may_reflect || self.branch_on_success("fingerprint")?);
            }
        }
        Ok(true)
    }

    /// A routine that fails at its first invalid operand has not read the others. Another
    /// interpreter may validate them in a different order, so all operands must be equal.
    fn run_routine(
        &mut self,
        routine: impl FnOnce(&mut Self) -> Result<bool, ExecutorStop>,
    ) -> Result<bool, ExecutorStop> {
        let (first_operand, initial_address_count) = (self.popped.len(), self.address_count);
        let succeeds = routine(self)?;
        if !succeeds && self.address_count == initial_address_count {
            let edges = self.bisimulation.original.program.edges_from(self.get_current_node()?);
            if edges.iter().any(|edge| edge.kind == EdgeKind::Reflect) {
                let operands = self.popped[first_operand..].to_vec();
                self.record_operands(&operands)?;
            }
        }
        Ok(succeeds)
    }

    fn shuffle_stack(&mut self, pops: usize, order: &[usize]) -> Result<(), ExecutorStop> {
        let values = self.pop_values(pops as u64)?;
        order.iter().for_each(|&index| self.push(values[index]));
        Ok(())
    }

    fn pop_operands(&mut self, count: usize) -> Result<(), ExecutorStop> {
        let values = self.pop_values(count as u64)?;
        self.record_operands(&values)
    }

    fn record_operands(&mut self, values: &[Term]) -> Result<(), ExecutorStop> {
        values.iter().try_for_each(|&value| self.record_event(Event::Operand("operand", value)))
    }

    fn push_results(&mut self, count: usize) {
        for index in 0..count {
            let result = self.get_event_result(index);
            self.push(result);
        }
    }

    fn record_shape(&mut self, shape: &AccessPattern<Term>) -> Result<(), ExecutorStop> {
        self.record_address("cells", shape.start.axes, shape.start.is_relative);
        match shape.extent {
            Extent::Block(size) => self.record_operands(&size),
            Extent::Row(length) => self.record_operands(&[length]),
            Extent::Line { delta, count } => {
                self.record_operands(&delta).and_then(|()| self.record_operands(count.as_slice()))
            }
            Extent::String | Extent::Quadrant | Extent::Axis(_) => Ok(()),
        }
    }
}

impl ExtendedMachine for SymbolicExecutor<'_, '_> {
    type Text = ();

    fn get_storage_offset(&mut self) -> [Term; 3] {
        let shift =
            self.pair.offset_shifts.last().filter(|_| !self.is_old()).copied().unwrap_or_default();
        // These indices cannot collide with those of real event results.
        [0, 1, 2]
            .map(|axis| self.get_event_result(usize::MAX - axis).add_offset(shift.to_array()[axis]))
    }

    fn get_absolute(&mut self, position: [Term; 3]) -> Term {
        self.record_load(position, false)
    }

    fn put_absolute(&mut self, position: [Term; 3], value: Term) {
        self.record_store(position, false, value);
    }

    /// Both stacks have the same depth after every event.
    fn get_stack_depth(&mut self) -> Term {
        self.get_event_result(0)
    }

    fn pop_values(&mut self, count: u64) -> Result<Vec<Term>, ExecutorStop> {
        if count > MAX_EVENTS_PER_STEP as u64 {
            return Err(UNVERIFIABLE);
        }
        let mut values = Vec::from_iter((0..count).map(|_| self.pop()));
        values.reverse();
        Ok(values)
    }

    fn pop_string(&mut self) -> Result<(), ExecutorStop> {
        loop {
            let value = self.pop();
            self.record_operands(&[value])?;
            match value.as_constant() {
                Some(0) => return Ok(()),
                Some(_) => {}
                None => return self.record_whole_stack(),
            }
        }
    }

    fn execute_bulk(
        &mut self,
        operation: BulkOperation<'_, Term, ()>,
    ) -> Result<bool, ExecutorStop> {
        operation
            .reads
            .iter()
            .chain(operation.writes)
            .try_for_each(|shape| self.record_shape(shape))?;
        self.record_operands(operation.operands)?;
        if let ValueSource::Value(value) = operation.value_source {
            self.record_operands(&[value])?;
        }
        if let Some(FileOperation::Open { buffer }) = operation.file {
            // The buffer address may or may not be relative to the storage offset, so it must not
            // move.
            self.record_operands(&buffer)?;
            self.record_address("buffer", buffer, true);
        }
        for amount in [operation.pop_count, operation.push_count] {
            if let ValueCount::Dynamic(count) = amount {
                self.record_operands(&[count])?;
            }
        }
        if operation.may_reflect && !self.branch_on_success("cells")? {
            return Ok(false);
        }
        match (operation.pop_count, operation.push_count) {
            (ValueCount::Fixed(pops), ValueCount::Fixed(pushes)) => {
                self.pop_operands(pops)?;
                self.record_event(Event::Effect("cells"))?;
                self.push_results(pushes);
            }
            _ => self.record_whole_stack()?,
        }
        Ok(true)
    }

    fn get_file_buffer(&mut self, handle: Term) -> Result<Option<[Term; 3]>, ExecutorStop> {
        self.record_operands(&[handle])?;
        Ok(self
            .branch_on_success("file")?
            .then(|| [0, 1, 2].map(|axis| self.get_event_result(axis))))
    }

    fn get_flag(&mut self, flag: ThreadFlag) -> Result<bool, ExecutorStop> {
        Ok(flag == ThreadFlag::RelativeCalls && self.state.has_relative_calls)
    }

    /// Only `RelativeCalls` is supported: the MODE flags change the semantics even of arrows.
    fn set_flag(&mut self, flag: ThreadFlag, is_on: bool) -> Result<(), ExecutorStop> {
        self.state.has_relative_calls = is_on;
        if flag == ThreadFlag::RelativeCalls { Ok(()) } else { Err(UNVERIFIABLE) }
    }

    /// Bindings come from the graph, which records them for each node.
    fn get_binding(&mut self, _instruction: u8) -> Result<Option<Binding>, ExecutorStop> {
        Ok(None)
    }

    fn pop_binding(&mut self, instruction: u8) -> Result<Option<Binding>, ExecutorStop> {
        self.get_binding(instruction)
    }

    fn push_binding(&mut self, _instruction: u8, _binding: Binding) -> Result<(), ExecutorStop> {
        Ok(())
    }

    fn on_control_transfer(
        &mut self,
        transfer: ControlTransfer,
        _from: Cursor,
    ) -> Result<(), ExecutorStop> {
        self.has_transferred = true;
        match transfer {
            ControlTransfer::Call { frame_size: frame } => {
                let address_length = 2 * self.dialect().language.dimension_count();
                let values = &mut self.state.stack.values;
                let start = values.len() - frame as usize;
                values[start..start + address_length]
                    .iter_mut()
                    .for_each(|value| value.atom = Term::RETURN_ADDRESS);
                Ok(())
            }
            // cfunge skips the target's cell.
            ControlTransfer::Jump => {
                let target = self.state.cursor.position + self.state.cursor.delta;
                self.record_event(Event::EdgeCrossing([
                    self.get_playfield_model().get_initial_value(target),
                    0,
                ]))
            }
            ControlTransfer::Return => Ok(()),
        }
    }

    fn resolve_target(&mut self, target: Address<Term>) -> Result<Vector, ExecutorStop> {
        if target.is_relative && self.bisimulation.original.sets_offset {
            return Err(UNVERIFIABLE);
        }
        let [x, y, z] = target.axes;
        Ok(Vector::new(
            self.resolve(x, ResolvePurpose::Target)?,
            self.resolve(y, ResolvePurpose::Target)?,
            self.resolve(z, ResolvePurpose::Target)?,
        ))
    }

    /// A non-constant return address must be equal in both programs, and may be any analysed return
    /// site.
    fn resolve_return(
        &mut self,
        position: [Term; 3],
        delta: [Term; 3],
    ) -> Result<(Vector, Vector), ExecutorStop> {
        let to_constant_vector = |[x, y, z]: [Term; 3]| {
            Some(Vector::new(x.as_constant()?, y.as_constant()?, z.as_constant()?))
        };
        if let Some(return_target) = to_constant_vector(position).zip(to_constant_vector(delta)) {
            return self.record_event(Event::Effect("return")).map(|()| return_target);
        }
        self.record_operands(&[position, delta].concat())?;
        let (graph, node) = (self.bisimulation.original.program.graph(), self.get_current_node()?);
        // If the IP may find no instruction, its delta is missing from the graph.
        if graph[node].may_loop_on_blanks {
            return Err(UNVERIFIABLE);
        }
        let deltas = BTreeSet::from_iter(graph.successors(node).map(|next| graph[next].delta));
        let sites = graph.return_sites(node).iter();
        let return_targets =
            Vec::from_iter(sites.flat_map(|&site| deltas.iter().map(move |&it| (site, it))));
        let index = self.branch_on_event(
            Event::Effect("return to any"),
            &Vec::from_iter(0..return_targets.len() as i64),
        )?;
        Ok(return_targets[index as usize])
    }
}
