//! A single stack of values.

use std::collections::VecDeque;

/// The ends of a stack at which pushes and pops occur, as selected by MODE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackEnds {
    /// Invert mode, toggled by MODE's `I`.
    pub push_at_bottom: bool,
    /// Queue mode, toggled by MODE's `Q`.
    pub pop_at_bottom: bool,
}

/// A stack that pops 0 when empty, and becomes a deque under non-default [`StackEnds`].
#[derive(Clone, Debug, Default, Eq)]
pub struct Stack {
    /// Has zero capacity while `queue` is in use, so that push and pop detect the queue through
    /// their existing capacity and emptiness checks.
    values: Vec<i64>,
    queue: Option<Box<Queue>>,
    capacity: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Queue {
    values: VecDeque<i64>,
    ends: StackEnds,
}

impl PartialEq for Stack {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values && self.queue == other.queue
    }
}

/// The last element of `values` is the top of the stack.
impl From<Vec<i64>> for Stack {
    fn from(values: Vec<i64>) -> Self {
        Self { capacity: values.len(), values, queue: None }
    }
}

impl Stack {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { values: Vec::with_capacity(capacity), queue: None, capacity }
    }

    /// Returns a clone whose capacity equals its length.
    pub(super) fn clone_compact(&self) -> Self {
        Self { capacity: self.len(), ..self.clone() }
    }

    /// The number of values charged against the memory limit. It is part of the run's state, and
    /// independent of the actual allocation.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Raises the capacity to `capacity` and allocates it. Returns `false` if allocation fails.
    pub(super) fn grow(&mut self, capacity: usize) -> bool {
        let additional = capacity.saturating_sub(self.len());
        let reserve_result = match &mut self.queue {
            None => self.values.try_reserve_exact(additional),
            Some(queue) => queue.values.try_reserve_exact(additional),
        };
        reserve_result.map(|()| self.capacity = capacity).is_ok()
    }

    /// Allocates the full capacity, and returns the values (top last) and it; `None` in queue form.
    #[inline(always)]
    #[doc(hidden)]
    pub fn as_allocated_vec_mut(&mut self) -> Option<(&mut Vec<i64>, usize)> {
        if self.values.capacity() < self.capacity {
            self.allocate_capacity();
        }
        self.queue.is_none().then_some((&mut self.values, self.capacity))
    }

    /// A clone inherits `capacity`, but not the allocation.
    #[cold]
    fn allocate_capacity(&mut self) {
        if self.queue.is_none() {
            self.values.reserve_exact(self.capacity.saturating_sub(self.values.len()));
        }
    }

    /// The number of stored values, in either representation.
    #[inline]
    pub fn len(&self) -> usize {
        self.queue.as_ref().map_or(self.values.len(), |queue| queue.values.len())
    }

    /// Whether no value is stored, so that [`Self::pop`] would return an implicit 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Iterates from the bottom to the top.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = i64> {
        self.values.iter().chain(self.queue.iter().flat_map(|queue| &queue.values)).copied()
    }

    /// Returns the value `depth` entries below the top; 0 below the bottom.
    #[inline]
    pub fn peek(&self, depth: usize) -> i64 {
        let Some(index) = self.len().checked_sub(depth.saturating_add(1)) else { return 0 };
        self.queue.as_ref().map_or_else(|| self.values[index], |queue| queue.values[index])
    }

    /// Returns the values, top last; `None` in queue form. Reserve capacity before adding any.
    #[inline]
    #[doc(hidden)]
    pub fn as_vec_mut(&mut self) -> Option<&mut Vec<i64>> {
        self.queue.is_none().then_some(&mut self.values)
    }

    /// Applies `mutate` to the values, top last, regardless of the [`StackEnds`].
    pub fn mutate_values<R>(&mut self, mutate: impl FnOnce(&mut Vec<i64>) -> R) -> R {
        let ends = self.get_ends();
        self.set_ends(StackEnds::default());
        let result = mutate(&mut self.values);
        self.capacity = self.capacity.max(self.values.len());
        self.set_ends(ends);
        result
    }

    /// Returns the ends that push and pop currently use.
    #[inline]
    pub fn get_ends(&self) -> StackEnds {
        self.queue.as_ref().map_or(StackEnds::default(), |queue| queue.ends)
    }

    /// Selects `ends`. Switching to or from the default converts the storage, and may move values.
    #[inline]
    pub fn set_ends(&mut self, ends: StackEnds) {
        if ends != self.get_ends() {
            self.convert_storage(ends);
        }
    }

    #[cold]
    fn convert_storage(&mut self, ends: StackEnds) {
        match (&mut self.queue, ends == StackEnds::default()) {
            (None, true) => {}
            (None, false) => {
                let values = std::mem::take(&mut self.values).into();
                self.queue = Some(Box::new(Queue { values, ends }));
            }
            (Some(queue), false) => queue.ends = ends,
            (Some(queue), true) => {
                self.values = std::mem::take(&mut queue.values).into();
                self.queue = None;
            }
        }
    }

    /// Removes and returns the value at the pop end; 0 if the stack is empty.
    #[inline(always)]
    pub fn pop(&mut self) -> i64 {
        match self.values.pop() {
            Some(value) => value,
            None => self.pop_queue(),
        }
    }

    /// Pops `count` values.
    #[inline]
    pub fn discard(&mut self, count: u64) {
        let count = usize::try_from(count).unwrap_or(usize::MAX).min(self.len());
        match self.queue {
            None => self.values.truncate(self.values.len() - count),
            Some(_) => (0..count).for_each(|_| _ = self.pop_queue()),
        }
    }

    /// Returns the values, top last; empty in queue form.
    #[inline(always)]
    pub(super) fn as_lifo_slice(&self) -> &[i64] {
        &self.values
    }

    #[inline(always)]
    pub(super) fn get_lifo_capacity(&self) -> usize {
        self.capacity.min(self.values.capacity())
    }

    #[inline(always)]
    pub(super) fn truncate_lifo(&mut self, length: usize) {
        self.values.truncate(length);
    }

    /// Overwrites the value at `index`, or else behaves as [`Self::try_push`].
    #[inline(always)]
    pub(super) fn try_store(&mut self, index: usize, value: i64) -> bool {
        match self.values.get_mut(index) {
            Some(slot) => *slot = value,
            None => return self.try_push(value),
        }
        true
    }

    /// Pushes `value`. Returns `false` instead if the stack is full or in queue form.
    #[inline(always)]
    pub(super) fn try_push(&mut self, value: i64) -> bool {
        let has_capacity =
            self.values.len() < self.capacity && self.values.len() < self.values.capacity();
        if has_capacity {
            self.values.push(value);
        }
        has_capacity
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: i64) {
        if !self.try_push(value) {
            self.push_slow_path(value);
        }
    }

    #[cold]
    fn push_slow_path(&mut self, value: i64) {
        self.allocate_capacity();
        match &mut self.queue {
            None => self.values.push(value),
            Some(queue) if queue.ends.push_at_bottom => queue.values.push_front(value),
            Some(queue) => queue.values.push_back(value),
        }
    }

    #[cold]
    fn pop_queue(&mut self) -> i64 {
        let popped = self.queue.as_mut().and_then(|queue| match queue.ends.pop_at_bottom {
            true => queue.values.pop_front(),
            false => queue.values.pop_back(),
        });
        popped.unwrap_or(0)
    }
}
