//! The limits on steps and memory.

use super::{Stop, Thread, Vm};

/// The default of [`super::Options::max_memory`]: 1 GiB.
pub const DEFAULT_MAX_MEMORY: usize = 1 << 30;
const MIN_STACK_GROWTH: usize = 4;

/// Counts allocations outside Funge-space, but not deallocations. Actual usage is recounted only
/// when the count exceeds the limit, since that visits every thread.
#[derive(Clone, Debug, Default)]
pub(super) struct MemoryMeter {
    charged_bytes: usize,
    /// Tolerance above the limit, so that usage just under it is not recounted at every step.
    slack_bytes: usize,
    /// The number of times that actual usage has been recounted.
    pub(super) recount_count: u64,
    pub(super) is_exhausted: bool,
}

impl Vm {
    /// Returns the number of bytes that count against the memory limit.
    pub fn get_memory_usage(&self) -> usize {
        self.space.get_memory_usage() + self.get_non_space_usage()
    }

    /// Charges `step_count` steps for work within an instruction, such as each cell of a block.
    #[inline]
    pub fn charge_steps(&mut self, step_count: u64) -> Result<(), Stop> {
        if self.memory_meter.is_exhausted {
            return Err(Stop::MemoryLimit);
        }
        let requested_total = self.step_count.saturating_add(step_count);
        self.step_count = requested_total.min(self.options.max_steps);
        if requested_total > self.options.max_steps { Err(Stop::StepLimit) } else { Ok(()) }
    }

    /// Whether [`Self::charge_steps`] would succeed for `step_count`.
    #[inline]
    pub fn can_charge_steps(&self, step_count: u64) -> bool {
        !self.memory_meter.is_exhausted
            && step_count <= self.options.max_steps.saturating_sub(self.step_count)
    }

    /// Charges `byte_count` bytes before allocation. A rejected charge also fails on retry.
    #[inline]
    pub fn charge_memory(&mut self, byte_count: usize) -> Result<(), Stop> {
        if self.get_projected_usage(byte_count)
            > self.options.max_memory.saturating_add(self.memory_meter.slack_bytes)
        {
            self.recount_memory(byte_count)?;
        }
        self.memory_meter.charged_bytes += byte_count;
        Ok(())
    }

    /// Reserves capacity for `additional` more values on the current stack.
    #[inline]
    pub fn reserve_stack(&mut self, additional: u64) -> Result<(), Stop> {
        let stack = &self.thread.stack;
        match self.charge_growth(stack.len(), stack.capacity(), additional)? {
            Some(capacity) if !self.thread.stack.grow(capacity) => Err(Stop::MemoryLimit),
            _ => Ok(()),
        }
    }

    /// Charges for `additional` more values on a stack. Returns its new capacity if it must grow.
    #[inline]
    pub(super) fn charge_growth(
        &mut self,
        length: usize,
        capacity: usize,
        additional: u64,
    ) -> Result<Option<usize>, Stop> {
        let required_capacity =
            length.saturating_add(usize::try_from(additional).unwrap_or(usize::MAX));
        if required_capacity <= capacity {
            Ok(None)
        } else {
            self.charge_capacity(capacity, required_capacity).map(Some)
        }
    }

    /// Doubles `capacity` if the limit allows, else adds an eighth, so most of the limit is usable.
    #[cold]
    fn charge_capacity(
        &mut self,
        capacity: usize,
        required_capacity: usize,
    ) -> Result<usize, Stop> {
        for growth in [capacity.max(MIN_STACK_GROWTH), capacity / 8] {
            let new_capacity = required_capacity.max(capacity + growth);
            let byte_count = (new_capacity - capacity).checked_mul(size_of::<i64>());
            let byte_count = byte_count
                .filter(|&byte_count| byte_count < isize::MAX as usize / 2)
                .ok_or(Stop::MemoryLimit)?;
            if self.charge_memory(byte_count).is_ok() {
                return Ok(new_capacity);
            }
        }
        Err(Stop::MemoryLimit)
    }

    #[inline]
    fn get_projected_usage(&self, byte_count: usize) -> usize {
        (self.space.get_memory_usage() + self.memory_meter.charged_bytes).saturating_add(byte_count)
    }

    #[cold]
    fn recount_memory(&mut self, byte_count: usize) -> Result<(), Stop> {
        let limit = self.options.max_memory;
        self.memory_meter.recount_count += 1;
        (self.memory_meter.charged_bytes, self.memory_meter.slack_bytes) =
            (self.get_non_space_usage(), 0);
        if self.get_projected_usage(byte_count) > limit {
            return Err(Stop::MemoryLimit);
        }
        self.memory_meter.slack_bytes = limit / 16;
        Ok(())
    }

    /// For callers that cannot return an error: if the charge failed, stops before the next step.
    pub(super) fn defer_memory_error(&mut self, charge_result: Result<(), Stop>) {
        if charge_result.is_err() {
            self.memory_meter.is_exhausted = true;
            self.step_deadline = 0;
        }
    }

    fn get_non_space_usage(&self) -> usize {
        self.threads().map(Thread::get_memory_usage).sum::<usize>()
            + self.fingerprint_state.get_memory_usage()
    }
}
