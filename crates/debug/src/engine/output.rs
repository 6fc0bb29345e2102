//! The retained part of a program's output.

/// Minimum number of trailing bytes that stay in the buffer when older output is dropped.
const MIN_RETAINED_BYTES: usize = 1 << 20;
/// Number of trailing bytes that each checkpoint stores.
const CHECKPOINT_BYTES: usize = 64 << 10;

/// A contiguous range of the output stream. All offsets count from the start of the stream.
#[derive(Clone, Default)]
pub(super) struct OutputBuffer {
    start: u64,
    bytes: Vec<u8>,
}

impl OutputBuffer {
    pub(super) fn start(&self) -> u64 {
        self.start
    }

    /// The retained bytes before `offset`.
    pub(super) fn get_until(&self, offset: u64) -> &[u8] {
        let length = offset.saturating_sub(self.start).min(self.bytes.len() as u64);
        &self.bytes[..length as usize]
    }

    /// Copies the last [`CHECKPOINT_BYTES`] before `offset`.
    pub(super) fn copy_tail(&self, offset: u64) -> Self {
        let bytes = self.get_until(offset);
        let tail = &bytes[bytes.len().saturating_sub(CHECKPOINT_BYTES)..];
        Self { start: offset - tail.len() as u64, bytes: tail.to_vec() }
    }

    /// Falls back to a checkpoint's `tail` if part of it was dropped. Replay appends the rest.
    pub(super) fn restore_tail(&mut self, tail: &Self) {
        if tail.start < self.start {
            self.clone_from(tail);
        }
    }

    pub(super) fn truncate(&mut self, offset: u64) {
        self.bytes.truncate(self.get_until(offset).len());
    }

    /// Appends the part of `bytes`, which were written at `offset`, that is not in the buffer.
    pub(super) fn write_at(&mut self, offset: u64, bytes: &[u8]) {
        let end = self.start + self.bytes.len() as u64;
        self.bytes.extend_from_slice(skip_until(end, offset, bytes));
        if self.bytes.len() > 2 * MIN_RETAINED_BYTES {
            self.start += self.bytes.drain(..self.bytes.len() - MIN_RETAINED_BYTES).len() as u64;
        }
    }
}

/// The part of `bytes`, which start at `offset`, that lies at or after the offset `end`.
pub(super) fn skip_until(end: u64, offset: u64, bytes: &[u8]) -> &[u8] {
    &bytes[(end - offset).min(bytes.len() as u64) as usize..]
}
