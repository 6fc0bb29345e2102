//! Buffered standard input and output.

use super::Stop;
use crate::syntax::dialect::NumberLineEnd;
use crate::vm::host::Host;

/// Output is flushed to the host once this many bytes are buffered.
pub const OUTPUT_FLUSH_THRESHOLD: usize = 1 << 16;
/// The maximum number of bytes that `.` writes.
pub const MAX_NUMBER_LENGTH: usize = "-9223372036854775808 ".len();

/// The input and output buffers between a program and its [`Host`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Console {
    /// Output not yet flushed to the host.
    pub output: Vec<u8>,
    /// The last chunk of input read from the host.
    pub input: Vec<u8>,
    /// The offset in `input` of the next unread byte.
    pub input_offset: usize,
    /// Flushes output before each potentially slow step, such as `k` or a fingerprint instruction.
    /// Intended for a host that has its own buffer and flushes it on a timer.
    pub is_eager: bool,
    /// Whether a line end has been consumed together with the number before it.
    pub(super) has_consumed_line_end: bool,
}

impl Console {
    /// Writes the buffered output to `host`, and clears the buffer even if that fails.
    pub fn flush(&mut self, host: &mut dyn Host) -> Result<(), Stop> {
        if self.output.is_empty() {
            return Ok(());
        }
        let result = host.write(&self.output);
        self.output.clear();
        result
    }

    /// Calls [`Self::flush`] if `is_eager` is set and output is buffered.
    #[inline(always)]
    pub fn flush_if_eager(&mut self, host: &mut dyn Host) -> Result<(), Stop> {
        if self.is_eager && !self.output.is_empty() { self.flush(host) } else { Ok(()) }
    }

    /// Buffers `bytes`, and flushes once [`OUTPUT_FLUSH_THRESHOLD`] is reached.
    #[inline]
    pub fn write(&mut self, host: &mut dyn Host, bytes: &[u8]) -> Result<(), Stop> {
        self.output.extend_from_slice(bytes);
        if self.output.len() >= OUTPUT_FLUSH_THRESHOLD { self.flush(host) } else { Ok(()) }
    }

    /// Buffers `byte`. Returns `false` instead if that would need a flush or an allocation.
    #[inline(always)]
    pub(super) fn try_write(&mut self, byte: u8) -> bool {
        let length = self.output.len();
        let has_capacity = length < self.output.capacity() && length < OUTPUT_FLUSH_THRESHOLD - 1;
        if has_capacity {
            self.output.push(byte);
        }
        has_capacity
    }

    /// Reads one buffered byte; `None` if the buffer is exhausted.
    #[inline(always)]
    pub(super) fn try_read(&mut self) -> Option<u8> {
        let byte = *self.input.get(self.input_offset)?;
        self.input_offset += 1;
        Some(byte)
    }

    /// Writes `value` in decimal followed by a space, as `.` does.
    pub fn write_number(&mut self, host: &mut dyn Host, value: i64) -> Result<(), Stop> {
        let mut text = [0; MAX_NUMBER_LENGTH];
        let length = format_number(value, &mut text);
        self.write(host, &text[..length])
    }

    /// Returns the next byte without consuming it; `None` at the end of input.
    #[inline]
    pub fn peek(&mut self, host: &mut dyn Host) -> Result<Option<u8>, Stop> {
        if self.input_offset == self.input.len() {
            self.refill_input(host)?;
        }
        Ok(self.input.get(self.input_offset).copied())
    }

    /// Consumes and returns the next byte; `None` at the end of input.
    #[inline]
    pub fn read_byte(&mut self, host: &mut dyn Host) -> Result<Option<u8>, Stop> {
        self.read_if(host, |_| true)
    }

    /// Consumes and returns the next byte only if it satisfies `predicate`.
    #[inline]
    pub fn read_if(
        &mut self,
        host: &mut dyn Host,
        predicate: impl FnOnce(u8) -> bool,
    ) -> Result<Option<u8>, Stop> {
        let byte = self.peek(host)?.filter(|&byte| predicate(byte));
        self.input_offset += usize::from(byte.is_some());
        Ok(byte)
    }

    /// Reads a number as C's `scanf("%ld")` does: white space, a sign, then digits, saturating.
    pub fn scan_number(&mut self, host: &mut dyn Host) -> Result<Option<i64>, Stop> {
        let is_space = |byte| matches!(byte, b' ' | b'\t'..=b'\r');
        // A terminal reports the end of input only once, so it must not be read again.
        loop {
            match self.peek(host)? {
                None => return Ok(None),
                Some(byte) if is_space(byte) => self.input_offset += 1,
                Some(_) => break,
            }
        }
        let sign = self.read_if(host, |byte| matches!(byte, b'+' | b'-'))?;
        let sign = if sign == Some(b'-') { -1 } else { 1 };
        let mut number: Option<i64> = None;
        while let Some(digit) = self.read_if(host, |byte| byte.is_ascii_digit())? {
            let scaled = number.unwrap_or(0).saturating_mul(10);
            number = Some(scaled.saturating_add(sign * i64::from(digit - b'0')));
        }
        Ok(number)
    }

    /// Reads a number as Funge-98 does: skips to a digit of `base`, then consumes digits while the
    /// number does not exceed `max_value`.
    pub fn read_number(
        &mut self,
        host: &mut dyn Host,
        base: u32,
        max_value: i64,
    ) -> Result<Option<i64>, Stop> {
        Ok(self.read_signed_number(host, base, max_value)?.map(|(number, _)| number))
    }

    /// As [`Self::read_number`], and also returns whether a minus sign was skipped. A hyphen, as in
    /// `3-5` or `x-1`, is not a minus sign.
    #[inline(always)]
    pub(super) fn read_signed_number(
        &mut self,
        host: &mut dyn Host,
        base: u32,
        max_value: i64,
    ) -> Result<Option<(i64, bool)>, Stop> {
        let mut previous_byte =
            self.input_offset.checked_sub(1).map_or(b' ', |last_index| self.input[last_index]);
        let append_digit = |number: i64, byte: u8| {
            let digit = char::from(byte).to_digit(base)?;
            let scaled = number.checked_mul(base.into())?;
            scaled.checked_add(digit.into()).filter(|&it| it <= max_value)
        };
        let mut is_negative = false;
        loop {
            let Some(byte) = self.peek(host)? else { return Ok(None) };
            if append_digit(0, byte).is_some() {
                break;
            }
            is_negative =
                byte == b'-' && previous_byte != b'-' && !previous_byte.is_ascii_alphanumeric();
            (previous_byte, self.input_offset) = (byte, self.input_offset + 1);
        }
        let mut number = 0;
        while self.peek(host)?.is_some() {
            let remaining_input = self.input[self.input_offset..].iter();
            self.input_offset += remaining_input
                .map_while(|&byte| append_digit(number, byte).map(|it| number = it))
                .count();
            if self.input_offset < self.input.len() {
                break;
            }
        }
        Ok(Some((number, is_negative)))
    }

    /// Applies `line_end` to the input that follows the number just read.
    #[inline]
    pub(super) fn finish_number(
        &mut self,
        host: &mut dyn Host,
        line_end: NumberLineEnd,
    ) -> Result<(), Stop> {
        // An empty buffer means that the input has ended, which a terminal reports only once.
        if line_end == NumberLineEnd::Consume && !self.input.is_empty() {
            for expected in [b'\r', b'\n'] {
                self.has_consumed_line_end |=
                    self.read_if(host, |byte| byte == expected)?.is_some();
            }
        }
        Ok(())
    }

    #[cold]
    fn refill_input(&mut self, host: &mut dyn Host) -> Result<(), Stop> {
        self.flush(host)?;
        self.input.clear();
        self.input_offset = 0;
        host.read(&mut self.input)
    }
}

/// Writes `value` and a space to the start of `text`, as `.` prints it. Returns the byte count.
#[inline]
pub fn format_number(value: i64, text: &mut [u8; MAX_NUMBER_LENGTH]) -> usize {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(value).as_bytes();
    text[..digits.len()].copy_from_slice(digits);
    text[digits.len()] = b' ';
    digits.len() + 1
}
