//! Runs the step function on concrete values, scheduling threads round-robin.

use super::fast_path::{self, SEMICOLON, SlowPathEntry};
use super::thread::QUEUE_GROWTH_DIVISOR;
use super::{Context, Observer, RuntimeWarning, Stop, Thread, scheduler, system};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Fingerprint;
use crate::vm::fingerprints::operands::VALUES_PER_STEP;
use crate::vm::step::{self, Arithmetic, ControlModes, Cursor, Flow, Machine, ResolvePurpose};
use crate::{BLANK, Dialect, Vector};

/// The maximum number of comment cells skipped between the step function's checks for a cycle.
const MAX_COMMENT_STRIDE: usize = 256;

impl<O: Observer + ?Sized> Context<'_, O> {
    pub(super) fn interpret(&mut self) -> Stop {
        loop {
            let outcome = if scheduler::supports_vm(self.vm, self.observer) {
                self.run_time_slices()
            } else {
                let use_fast_path = fast_path::supports_vm(self.vm);
                let entry = if use_fast_path {
                    fast_path::run(self.vm, self.observer)
                } else {
                    SlowPathEntry::Fetch
                };
                self.step_and_schedule(entry)
            };
            if let Err(stop) = outcome {
                return stop;
            }
        }
    }

    #[inline(always)]
    pub(super) fn step_and_schedule(&mut self, entry: SlowPathEntry) -> Result<(), Stop> {
        let flow = self.run_step(entry)?;
        self.end_time_slice(flow)
    }

    #[inline(always)]
    pub(super) fn run_step(&mut self, entry: SlowPathEntry) -> Result<Flow, Stop> {
        self.vm.console.flush_if_eager(self.host)?;
        let cell = match entry {
            SlowPathEntry::Fetch => self.begin_step()?,
            SlowPathEntry::Execute(cell) => cell,
            SlowPathEntry::ObserverStopped => return Err(Stop::ObserverStopped),
        };
        self.vm.step_count += 1;
        step::execute(self, cell)
    }

    #[inline(always)]
    pub(super) fn end_time_slice(&mut self, flow: Flow) -> Result<(), Stop> {
        match flow {
            Flow::Continue if self.vm.waiting_threads.is_empty() => {}
            Flow::Continue => self.vm.switch_threads(),
            Flow::ThreadEnded => {
                self.vm.thread = self.vm.waiting_threads.pop_front().ok_or(Stop::Exited(0))?
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn begin_step(&mut self) -> Result<i64, Stop> {
        let cell = step::fetch(self)?;
        if self.vm.step_count >= self.vm.step_deadline {
            return Err(self.get_deadline_stop());
        }
        if self.observer.before_step(self.vm, cell) { Ok(cell) } else { Err(Stop::ObserverStopped) }
    }

    #[cold]
    fn get_deadline_stop(&self) -> Stop {
        if self.vm.memory_meter.is_exhausted {
            Stop::MemoryLimit
        } else if self.vm.step_count >= self.vm.options.max_steps {
            Stop::StepLimit
        } else {
            Stop::Paused
        }
    }
}

impl<O: Observer + ?Sized> Context<'_, O> {
    /// Not inlined: copying the cursor just after a thread switch stalls the processor.
    #[inline(never)]
    fn seek_non_blank(&mut self, in_comment: bool) -> Result<i64, Stop> {
        let Cursor { position: from, delta, .. } = self.vm.thread.cursor;
        let space = &mut self.vm.space;
        let (position, cell) = match space.seek_cached(from, delta) {
            Some(result) => result,
            None if let Some(cell) = space.get(from).filter(|&cell| cell != BLANK) => {
                return Ok(cell);
            }
            None => space.seek(from, delta).ok_or(Stop::NoInstruction)?,
        };
        self.observer.on_skip(from, delta, position, in_comment);
        self.vm.thread.cursor.position = position;
        Ok(cell)
    }

    /// Advances the cursor over text and single blanks, which cannot end a comment. The observer
    /// receives the same events as from a separate search for each cell.
    #[inline(never)]
    fn skip_comment_text(&mut self) {
        let Cursor { mut position, delta, .. } = self.vm.thread.cursor;
        let dense = self.vm.space.dense();
        let get_cell = |position| dense.get_index(position).map(|index| dense.cells()[index]);
        self.observer.on_comment_cell();
        for _ in 0..MAX_COMMENT_STRIDE {
            let next = position + delta;
            match get_cell(position) {
                None | Some(SEMICOLON) => break,
                Some(BLANK) if get_cell(next).is_none_or(|cell| cell == BLANK) => break,
                Some(BLANK) => self.observer.on_skip(position, delta, next, true),
                Some(_) => self.observer.on_comment_cell(),
            }
            position = next;
        }
        self.vm.thread.cursor.position = position;
    }

    #[inline]
    fn handle_failed_read(&mut self) -> Option<i64> {
        self.record_failed_read();
        (!self.vm.dialect.language.is_98()).then_some(-1)
    }
}

impl<O: Observer + ?Sized> Machine for Context<'_, O> {
    type Value = i64;
    type Stop = Stop;

    #[inline(always)]
    fn dialect(&self) -> &Dialect {
        &self.vm.dialect
    }

    #[inline(always)]
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.vm.thread.cursor
    }

    #[inline(always)]
    fn control_modes(&self) -> ControlModes {
        self.vm.thread.control_modes
    }

    #[inline(always)]
    fn make_constant(&mut self, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn apply_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) -> i64 {
        self.observer.on_arithmetic(operation, a, b);
        if !self.vm.checks.allows_arithmetic(operation, a, b) {
            self.check_arithmetic(operation, a, b);
        }
        operation.apply(a, b, self.vm.dialect.word)
    }

    #[inline(always)]
    fn is_zero(&mut self, value: i64) -> Result<bool, Stop> {
        self.observer.on_zero_test(value == 0);
        Ok(value == 0)
    }

    #[inline(always)]
    fn equals(&mut self, value: i64, number: i64) -> Result<bool, Stop> {
        Ok(value == number)
    }

    #[inline(always)]
    fn resolve(&mut self, value: i64, purpose: ResolvePurpose) -> Result<i64, Stop> {
        if purpose != ResolvePurpose::Instruction {
            self.observer.on_resolve(value);
        }
        if purpose == ResolvePurpose::Repeat && !self.observer.allows_repeat(value.max(0) as u64) {
            return Err(Stop::NeedsHost);
        }
        Ok(value)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, Stop> {
        self.vm.choose_random(count)
    }

    #[inline(always)]
    fn push(&mut self, value: i64) {
        self.push_word(value);
    }

    #[inline(always)]
    fn pop(&mut self) -> i64 {
        self.vm.thread.stack.pop()
    }

    fn discard(&mut self, count: u64) {
        self.vm.thread.stack.discard(count);
    }

    fn has_under_stack(&mut self) -> Result<bool, Stop> {
        Ok(!self.vm.thread.under_stacks.is_empty())
    }

    fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), Stop> {
        self.vm.begin_block(count, offset)
    }

    fn end_block(&mut self, count: i64) -> Result<(), Stop> {
        self.vm.end_block(count)?;
        let offset = self.vm.thread.storage_offset.to_array();
        let axes = &offset[..self.vm.dialect.language.dimension_count()];
        axes.iter().for_each(|&axis| self.observer.on_resolve(axis));
        Ok(())
    }

    fn transfer_under(&mut self, count: i64) -> Result<(), Stop> {
        self.vm.transfer_under(count)
    }

    #[inline(always)]
    fn get_current_cell(&mut self) -> Result<i64, Stop> {
        let position = self.vm.space.wrap(self.vm.thread.cursor.position);
        self.vm.thread.cursor.position = position;
        Ok(self.vm.space.get(position).unwrap_or(BLANK))
    }

    #[inline(always)]
    fn skip_blanks(&mut self, in_comment: bool) -> Result<i64, Stop> {
        if in_comment {
            self.skip_comment_text();
        }
        let dense = self.vm.space.dense();
        match dense.get_index(self.vm.thread.cursor.position).map(|index| dense.cells()[index]) {
            Some(cell) if cell != BLANK => Ok(cell),
            _ => self.seek_non_blank(in_comment),
        }
    }

    fn on_comment_marker(&mut self) {
        self.observer.on_unexecuted_cell(self.vm.thread.cursor.position);
    }

    fn on_skipped_operand(&mut self, position: Vector) {
        self.observer.on_unexecuted_cell(position);
    }

    fn stop_without_instruction(&mut self) -> Stop {
        Stop::NoInstruction
    }

    #[inline(always)]
    fn get(&mut self, address: [i64; 3]) -> i64 {
        self.read(Vector::from(address) + self.vm.thread.storage_offset)
    }

    #[inline(always)]
    fn put(&mut self, address: [i64; 3], value: i64) {
        self.write(Vector::from(address) + self.vm.thread.storage_offset, value);
    }

    fn read_cell(&mut self, position: Vector) -> i64 {
        self.read(position)
    }

    fn write_cell(&mut self, position: Vector, value: i64) {
        self.write(position, value);
    }

    fn output_number(&mut self, value: i64) -> Result<(), Stop> {
        self.vm.console.write_number(self.host, value)
    }

    #[inline]
    fn output_character(&mut self, value: i64) -> Result<(), Stop> {
        self.vm.console.write(self.host, &[value as u8])
    }

    fn input_number(&mut self) -> Result<Option<i64>, Stop> {
        let Dialect { language, word, number_line_end, .. } = self.vm.dialect;
        let number = match language.is_98() {
            true => {
                let signed_number = self.vm.console.read_signed_number(
                    self.host,
                    10,
                    word.to_cell_type().get_value_range().1,
                )?;
                if let Some((number @ 1.., true)) = signed_number {
                    self.report_ignored_minus_sign(number);
                }
                signed_number.map(|(number, _)| number)
            }
            false => self.vm.console.scan_number(self.host)?,
        };
        let Some(number) = number else { return Ok(self.handle_failed_read()) };
        self.vm.console.finish_number(self.host, number_line_end)?;
        Ok(Some(word.wrap(number)))
    }

    #[inline]
    fn input_character(&mut self) -> Result<Option<i64>, Stop> {
        // `bef` reads into a C `char`, so the byte is wrapped to the cell type.
        let byte = self.vm.console.read_byte(self.host)?;
        let value = byte.map(|byte| self.vm.dialect.cell.wrap(byte.into()));
        Ok(value.or_else(|| self.handle_failed_read()))
    }

    #[cold]
    fn prompt_quotient(&mut self, dividend: i64) -> Result<i64, Stop> {
        self.observer.on_arithmetic(Arithmetic::Divide, dividend, 0);
        let prompt = format!("What do you want {dividend}/0 to be? ");
        self.vm.console.write(self.host, prompt.as_bytes())?;
        let quotient = self.vm.console.scan_number(self.host)?;
        Ok(self.vm.dialect.word.wrap(quotient.unwrap_or(dividend)))
    }

    fn begin_iteration(&mut self, position: Vector, cell: i64) -> Result<(), Stop> {
        self.vm.charge_steps(1)?;
        self.observer.before_repeat(self.vm, position, cell);
        Ok(())
    }

    #[inline(never)]
    fn split(&mut self, child: Cursor) -> Result<(), Stop> {
        let byte_count = self.vm.thread.get_child_memory_usage();
        self.vm.charge_memory(byte_count)?;
        let copied_count = (byte_count - size_of::<Thread>()) / size_of::<i64>();
        self.vm.charge_steps(copied_count as u64 / VALUES_PER_STEP)?;
        let queue = &mut self.vm.waiting_threads;
        if queue.len() == queue.capacity() {
            // Doubling would allocate up to twice the memory charged for the threads.
            let additional = 1 + queue.len() / QUEUE_GROWTH_DIVISOR;
            queue.try_reserve_exact(additional).map_err(|_| Stop::MemoryLimit)?;
        }
        let id = self.vm.started_thread_count;
        self.vm.started_thread_count += 1;
        self.vm.waiting_threads.push_back(self.vm.thread.create_child(id, child));
        Ok(())
    }

    fn quit(&mut self, status: i64) -> Stop {
        Stop::Exited(status as i32)
    }

    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, Stop> {
        system::execute_instruction(&mut self.as_dyn(), op)
    }

    fn can_load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<bool, Stop> {
        fingerprint.is_permitted(self)
    }

    fn load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), Stop> {
        let previous_usage = self.vm.thread.bindings.get_memory_usage();
        self.vm.thread.bindings.load(fingerprint);
        self.vm.charge_memory(
            self.vm.thread.bindings.get_memory_usage().saturating_sub(previous_usage),
        )
    }

    fn unload_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), Stop> {
        self.vm.thread.bindings.unload(fingerprint);
        Ok(())
    }

    fn call_fingerprint_instruction(&mut self, opcode: u8) -> Result<bool, Stop> {
        let Some(binding) = self.vm.thread.bindings.get(opcode) else {
            self.report_runtime_warning(RuntimeWarning::UnloadedInstruction { opcode });
            return Ok(false);
        };
        binding.semantic.call(&mut self.as_dyn())
    }

    fn report_unknown_instruction(&mut self, cell: i64) -> Result<(), Stop> {
        self.report_runtime_warning(RuntimeWarning::UnknownInstruction { cell });
        Ok(())
    }

    fn report_unknown_fingerprint(&mut self, id: i64) -> Result<(), Stop> {
        self.report_runtime_warning(RuntimeWarning::UnknownFingerprint { id });
        Ok(())
    }
}
