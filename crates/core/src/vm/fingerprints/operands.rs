//! Access to strings, value sequences and blocks of cells, charged against the run's limits.

use crate::Vector;
use crate::vm::host::{Reply, Request};
use crate::vm::{Context, Stop};

/// The result of an instruction; `false` reflects.
pub(crate) type Outcome = Result<bool, Stop>;

/// Processing this many values of a stack or a string is charged as one step.
pub(crate) const VALUES_PER_STEP: u64 = 64;

impl Context<'_> {
    pub(crate) fn get_dimension_count(&self) -> usize {
        self.vm.dialect().language.dimension_count()
    }

    #[inline]
    pub(crate) fn charge_value_steps(&mut self, count: usize) -> Result<(), Stop> {
        self.vm.charge_steps(count as u64 / VALUES_PER_STEP)
    }

    /// Pops `N` values, and returns them top last.
    #[inline]
    pub(crate) fn pop_array<const N: usize>(&mut self) -> [i64; N] {
        let mut values = [0; N];
        values.iter_mut().rev().for_each(|value| *value = self.pop());
        values
    }

    /// Pops `count` values, and returns them top last.
    pub(crate) fn pop_values(&mut self, count: u64) -> Result<Vec<i64>, Stop> {
        let count = self.charge_allocation(count, size_of::<i64>())?;
        self.charge_value_steps(count)?;
        let mut values: Vec<i64> = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        Ok(values)
    }

    /// Pops a count; `None` if it is negative.
    pub(crate) fn pop_count(&mut self) -> Option<u64> {
        self.pop().try_into().ok()
    }

    /// Pops a string, and discards its zero terminator.
    pub(crate) fn pop_string(&mut self) -> Result<Vec<i64>, Stop> {
        let string: Vec<i64> = match self.vm.thread.stack.as_vec_mut() {
            Some(values) => {
                let start = values
                    .iter()
                    .rposition(|&value| value == 0)
                    .map_or(0, |terminator_index| terminator_index + 1);
                let string = values[start..].iter().rev().copied().collect();
                values.truncate(start.saturating_sub(1));
                string
            }
            None => std::iter::repeat_with(|| self.pop()).take_while(|&value| value != 0).collect(),
        };
        self.charge_value_steps(string.len())?;
        Ok(string)
    }

    /// Pops a string, and returns the low byte of each value.
    pub(crate) fn pop_text(&mut self) -> Result<Vec<u8>, Stop> {
        Ok(self.pop_string()?.into_iter().map(|value| value as u8).collect())
    }

    #[inline]
    pub(crate) fn push_all(&mut self, values: impl IntoIterator<Item = i64>) {
        values.into_iter().for_each(|value| self.push(value));
    }

    /// Pushes a zero terminator, then `string` with its first character on top.
    pub(crate) fn push_string<T: Copy + Into<i64>>(&mut self, string: &[T]) -> Outcome {
        self.vm.reserve_stack(string.len() as u64 + 1)?;
        self.push(0);
        let word = self.vm.dialect().word;
        let characters = string.iter().rev().map(|&character| word.wrap(character.into()));
        match self.vm.thread.stack.as_allocated_vec_mut() {
            Some((values, _)) => values.extend(characters),
            None => self.push_all(characters),
        }
        Ok(true)
    }

    /// Pushes `values`, or reflects if it is `None`.
    pub(crate) fn push_or_reflect(
        &mut self,
        values: Option<impl IntoIterator<Item = i64>>,
    ) -> Outcome {
        Ok(values.map(|values| self.push_all(values)).is_some())
    }

    /// Reads the cell at `position`, and charges one step.
    pub(crate) fn read_charged(&mut self, position: Vector) -> Result<i64, Stop> {
        self.vm.charge_steps(1)?;
        Ok(self.read(position))
    }

    /// Writes the cell at `position`, and charges one step.
    pub(crate) fn write_charged(&mut self, position: Vector, value: i64) -> Result<(), Stop> {
        self.vm.charge_steps(1)?;
        self.write(position, value);
        Ok(())
    }

    /// Reads the low bytes of `count` cells eastwards from `start`.
    pub(crate) fn read_bytes(&mut self, start: Vector, count: u64) -> Result<Vec<u8>, Stop> {
        let cells = iter_line(start, Vector::EAST).take(self.charge_allocation(count, 1)?);
        cells.map(|position| Ok(self.read_charged(position)? as u8)).collect()
    }

    pub(crate) fn write_bytes(&mut self, start: Vector, bytes: &[u8]) -> Result<(), Stop> {
        let mut cells = iter_line(start, Vector::EAST).zip(bytes);
        cells.try_for_each(|(position, &byte)| self.write_charged(position, byte.into()))
    }

    pub(crate) fn print(&mut self, text: impl AsRef<[u8]>) -> Outcome {
        self.vm.console.write(self.host, text.as_ref())?;
        Ok(true)
    }

    /// Reinterprets `value` as an unsigned word.
    pub(crate) fn to_unsigned(&self, value: i64) -> u64 {
        let (min, max) = self.vm.dialect().word.to_cell_type().get_value_range();
        value as u64 & max.abs_diff(min)
    }

    /// Sends `request`, and returns whether it succeeded.
    pub(crate) fn try_request(&mut self, request: Request<'_>) -> Outcome {
        Ok(self.request(request)? != Reply::Failed)
    }

    /// Sends `request`, and charges the reply's size against the memory limit.
    pub(crate) fn request_data(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        let reply = self.request(request)?;
        self.vm.charge_memory(reply.get_memory_usage())?;
        Ok(reply)
    }

    /// Returns a reply length that is certain to exceed the memory limit.
    pub(crate) fn get_reply_limit(&self) -> u64 {
        let limit = self.vm.options().max_memory as u64;
        limit.saturating_add(limit / 8 + 1)
    }

    /// Reads `clock` without flushing output; 0 if the host has no clock.
    pub(crate) fn read_clock(&mut self, clock: Request<'_>) -> Result<i64, Stop> {
        Ok(self.host.request(clock)?.into_number().unwrap_or(0))
    }

    /// Charges memory for `count` items of `item_size` bytes, and returns `count` as `usize`.
    pub(crate) fn charge_allocation(
        &mut self,
        count: u64,
        item_size: usize,
    ) -> Result<usize, Stop> {
        let count = usize::try_from(count).map_err(|_| Stop::MemoryLimit)?;
        let byte_count =
            count.checked_mul(item_size).filter(|&byte_count| byte_count < isize::MAX as usize / 2);
        self.vm.charge_memory(byte_count.ok_or(Stop::MemoryLimit)?)?;
        Ok(count)
    }
}

pub(super) fn push_from_cells(
    cells: impl Iterator<Item = Vector>,
    cx: &mut Context<'_>,
) -> Outcome {
    for position in cells {
        let value = cx.read_charged(position)?;
        cx.push(value);
    }
    Ok(true)
}

pub(super) fn pop_into_cells(cells: impl Iterator<Item = Vector>, cx: &mut Context<'_>) -> Outcome {
    for position in cells {
        let value = cx.pop();
        cx.write_charged(position, value)?;
    }
    Ok(true)
}

/// Yields `start`, `start + delta`, `start + 2 * delta` and so on.
pub(crate) fn iter_line(start: Vector, delta: Vector) -> impl Iterator<Item = Vector> {
    std::iter::successors(Some(start), move |&position| Some(position + delta))
}

/// Yields the offset of each cell in a block of `size`, in row-major order.
pub(crate) fn iter_block(size: Vector) -> impl Iterator<Item = Vector> {
    let has_cells = size.to_array().iter().all(|&length| length > 0);
    std::iter::successors(has_cells.then_some(Vector::ZERO), move |&Vector { x, y, z }| {
        if x + 1 < size.x {
            Some(Vector::new(x + 1, y, z))
        } else if y + 1 < size.y {
            Some(Vector::new(0, y + 1, z))
        } else {
            (z + 1 < size.z).then(|| Vector::new(0, 0, z + 1))
        }
    })
}

/// Parses the decimal number at the start of `text`, saturating; 0 if there is none.
pub(super) fn parse_leading_number(text: impl Iterator<Item = u8>) -> i64 {
    let mut text = text.skip_while(u8::is_ascii_whitespace).peekable();
    let sign = if text.next_if(|byte| matches!(byte, b'-' | b'+')) == Some(b'-') { -1 } else { 1 };
    text.take_while(u8::is_ascii_digit).fold(0, |number: i64, digit| {
        number.saturating_mul(10).saturating_add(sign * i64::from(digit - b'0'))
    })
}

/// Shifts `value` left by `bit_count`, or arithmetically right if that is negative.
pub(super) fn shift_bits(value: i64, bit_count: i64) -> i64 {
    let distance = bit_count.unsigned_abs().min(64) as u32;
    if bit_count < 0 { value.unbounded_shr(distance) } else { value.unbounded_shl(distance) }
}
