//! Finds the leftmost-longest match by backtracking with memoisation.
//!
//! From each start offset, the search explores every path through the program, greedy branches and
//! earlier alternatives first. The first of the longest paths determines the groups. With `a|ab` on
//! `ab`, the first path ends at 1, and the second replaces it by ending at 2.
//!
//! Each split is visited once per position, since a second visit reaches no new state, so the cost
//! is at most the program length times the text length. With back references, matching depends on
//! the captured text, so the referenced groups' slots are part of the memoisation key.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::program::{Anchor, Op, Program, is_word_byte};

const UNSET: usize = usize::MAX;
/// The number of operations between calls to [`ResourceMeter::charge_resources`].
const REPORT_INTERVAL: usize = 1 << 12;

pub(super) struct SearchInput<'a> {
    pub(super) text: &'a [u8],
    pub(super) starts_line: bool,
    pub(super) ends_line: bool,
}

/// Enforces the run's step and memory limits on a search.
pub(super) trait ResourceMeter {
    type LimitError;
    /// `operation_count` is the increment since the last call; `byte_count` is the total in use.
    fn charge_resources(
        &mut self,
        operation_count: usize,
        byte_count: usize,
    ) -> Result<(), Self::LimitError>;
}

/// Returns the spans of the match and of each participating group; empty if there is no match.
pub(super) fn search<M: ResourceMeter>(
    program: &Program,
    input: &SearchInput<'_>,
    meter: &mut M,
) -> Result<Vec<Range<usize>>, M::LimitError> {
    let mut split_count = 0;
    let split_index = |op: &Op| {
        let split_index = split_count;
        split_count += u32::from(matches!(op, Op::SplitPreferNext(_) | Op::SplitPreferJump(_)));
        split_index
    };
    let mut search = Search {
        program,
        input,
        split_indices: program.ops.iter().map(split_index).collect(),
        split_count: split_count as usize,
        visited: Vec::new(),
        visited_with_groups: FxHashSet::default(),
        slots: vec![UNSET; 2 * (program.group_count + 1)],
        backtrack_stack: Vec::new(),
        best_slots: Vec::new(),
        operation_count: program.ops.len(),
    };
    for start in 0..=input.text.len() {
        search.explore_paths(start, meter)?;
        if !search.best_slots.is_empty() {
            break;
        }
    }
    search.charge_resources(0, meter)?;
    let spans = search.best_slots.chunks(2).filter(|bounds| !bounds.contains(&UNSET));
    Ok(spans.map(|bounds| bounds[0]..bounds[1]).collect())
}

struct Search<'a> {
    program: &'a Program,
    input: &'a SearchInput<'a>,
    /// For each instruction, the number of splits before it.
    split_indices: Vec<u32>,
    split_count: usize,
    /// One bit per position and split. Kept across start offsets: a failed state fails again.
    visited: Vec<u64>,
    /// Keyed by the instruction, the position and the slots of the referenced groups.
    visited_with_groups: FxHashSet<Box<[usize]>>,
    slots: Vec<usize>,
    backtrack_stack: Vec<BacktrackEntry>,
    /// The slots of the longest match so far.
    best_slots: Vec<usize>,
    operation_count: usize,
}

enum BacktrackEntry {
    Path { op: u32, position: usize },
    Restore { slot: u32, position: usize },
}

impl Search<'_> {
    fn explore_paths<M: ResourceMeter>(
        &mut self,
        start: usize,
        meter: &mut M,
    ) -> Result<(), M::LimitError> {
        self.slots[0] = start;
        self.visited_with_groups = FxHashSet::default();
        self.backtrack_stack.push(BacktrackEntry::Path { op: 0, position: start });
        while let Some(entry) = self.backtrack_stack.pop() {
            match entry {
                BacktrackEntry::Restore { slot, position } => self.slots[slot as usize] = position,
                BacktrackEntry::Path { op, position } => {
                    let Some(end) = self.follow_path(op as usize, position, meter)? else {
                        continue;
                    };
                    if self.best_slots.get(1).is_none_or(|&best_end| best_end < end) {
                        self.operation_count += self.slots.len();
                        self.best_slots.clone_from(&self.slots);
                        self.best_slots[1] = end;
                    }
                    if end == self.input.text.len() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the path's end position if it matches. Pushes untaken branches for backtracking.
    fn follow_path<M: ResourceMeter>(
        &mut self,
        mut index: usize,
        mut position: usize,
        meter: &mut M,
    ) -> Result<Option<usize>, M::LimitError> {
        let (program, text) = (self.program, self.input.text);
        while let Some(&op) = program.ops.get(index) {
            self.operation_count += 1;
            if self.operation_count >= REPORT_INTERVAL {
                self.charge_resources(0, meter)?;
            }
            let mut next = index + 1;
            let length = match op {
                Op::Byte(byte) => (text.get(position) == Some(&byte)).then_some(1),
                Op::Set(set) => {
                    let set = &program.sets[set as usize];
                    text.get(position).is_some_and(|&byte| set.contains(byte)).then_some(1)
                }
                Op::Assert(anchor) => self.matches_anchor(anchor, position).then_some(0),
                Op::AssertProgress(slot) => (self.slots[slot as usize] < position).then_some(0),
                Op::BackReference(group) => self.match_back_reference(group.into(), position),
                Op::Save(slot) => {
                    let position = std::mem::replace(&mut self.slots[slot as usize], position);
                    self.backtrack_stack.push(BacktrackEntry::Restore { slot, position });
                    Some(0)
                }
                Op::Jump(offset) => {
                    next = index.wrapping_add_signed(offset as isize);
                    Some(0)
                }
                Op::SplitPreferNext(offset) | Op::SplitPreferJump(offset) => {
                    let mut deferred_index = index.wrapping_add_signed(offset as isize);
                    if matches!(op, Op::SplitPreferJump(_)) {
                        (next, deferred_index) = (deferred_index, next);
                    }
                    self.is_first_visit(index, position, meter)?.then(|| {
                        self.backtrack_stack
                            .push(BacktrackEntry::Path { op: deferred_index as u32, position });
                        0
                    })
                }
            };
            let Some(length) = length else { return Ok(None) };
            (index, position) = (next, position + length);
        }
        Ok(Some(position))
    }

    fn is_first_visit<M: ResourceMeter>(
        &mut self,
        index: usize,
        position: usize,
        meter: &mut M,
    ) -> Result<bool, M::LimitError> {
        if self.program.referenced_groups != 0 {
            let groups = self.slots.chunks(2).zip(0..u16::BITS);
            let referenced_groups =
                groups.filter(|(_, group)| self.program.referenced_groups >> group & 1 != 0);
            let slots = referenced_groups.flat_map(|(bounds, _)| bounds.iter().copied());
            let visit_key: Box<[usize]> = [index, position].into_iter().chain(slots).collect();
            self.operation_count += size_of_val(&*visit_key);
            return Ok(self.visited_with_groups.insert(visit_key));
        }
        // With a 32-bit `usize`, an overflowing index requests more memory than can be allocated.
        let bit = position as u64 * self.split_count as u64 + u64::from(self.split_indices[index]);
        let (word, mask) = (usize::try_from(bit / 64).unwrap_or(usize::MAX / 16), 1 << (bit % 64));
        if word >= self.visited.len() {
            let length = (word + 1).next_power_of_two();
            self.operation_count += length;
            self.charge_resources(length * size_of::<u64>(), meter)?;
            self.visited.resize(length, 0);
        }
        let is_first = self.visited[word] & mask == 0;
        self.visited[word] |= mask;
        Ok(is_first)
    }

    /// Returns the length of the text captured by `group`, if that text recurs at `position`.
    fn match_back_reference(&mut self, group: usize, position: usize) -> Option<usize> {
        let text = self.input.text;
        let captured = text.get(self.slots[2 * group]..self.slots[2 * group + 1])?;
        let candidate = text[position..].get(..captured.len())?;
        self.operation_count += captured.len();
        let ignores_case = self.program.syntax.ignores_case;
        (captured == candidate || ignores_case && captured.eq_ignore_ascii_case(candidate))
            .then_some(captured.len())
    }

    fn matches_anchor(&self, anchor: Anchor, position: usize) -> bool {
        let SearchInput { text, starts_line, ends_line } = *self.input;
        let (before, after) = (text[..position].last(), text.get(position));
        let is_line_break = |byte: &u8| self.program.syntax.is_multiline && *byte == b'\n';
        let (was_word, is_word) =
            (before.is_some_and(is_word_byte), after.is_some_and(is_word_byte));
        match anchor {
            Anchor::LineStart => before.map_or(starts_line, is_line_break),
            Anchor::LineEnd => after.map_or(ends_line, is_line_break),
            Anchor::TextStart => before.is_none(),
            Anchor::TextEnd => after.is_none(),
            Anchor::WordStart => !was_word && is_word,
            Anchor::WordEnd => was_word && !is_word,
            Anchor::WordBoundary => was_word != is_word,
            Anchor::NotWordBoundary => was_word == is_word,
        }
    }

    /// Each growable table may double before the next call, so it is charged twice.
    fn charge_resources<M: ResourceMeter>(
        &mut self,
        additional_bytes: usize,
        meter: &mut M,
    ) -> Result<(), M::LimitError> {
        let visit_size =
            size_of::<usize>() * (6 + 2 * self.program.referenced_groups.count_ones() as usize);
        let growable_bytes =
            size_of_val(&self.backtrack_stack[..]) + self.visited_with_groups.len() * visit_size;
        let byte_count = 2 * growable_bytes + size_of_val(&self.visited[..]) + additional_bytes;
        meter.charge_resources(std::mem::take(&mut self.operation_count), byte_count)
    }
}
