//! The execution order of threads that are at different ticks.
//!
//! In each *tick* every thread has one time slice, in order of *rank*. A child immediately precedes
//! its parent, so each thread owns a range of ranks and assigns the lower half to a new child.

use super::tournament::TournamentTree;

const RANK_BITS: u32 = 32;
const RANK_COUNT: u64 = 1 << RANK_BITS;

/// A priority queue that is never empty.
pub struct Schedule<T> {
    earliest: TimeSlice<T>,
    pending: TournamentTree<Box<RankedThread<T>>>,
}

/// The sort key, `tick << RANK_BITS | rank`, and the thread.
type TimeSlice<T> = (u64, Box<RankedThread<T>>);

struct RankedThread<T> {
    /// The number of ranks below its own that the thread may assign to children.
    spare_rank_count: u64,
    thread: T,
}

impl<T> Schedule<T> {
    /// Schedules `threads` at tick 0, in iteration order. `threads` must not be empty.
    pub fn new(threads: impl Iterator<Item = T>) -> Self {
        let mut time_slices: Vec<_> = threads
            .map(|thread| (0, Box::new(RankedThread { spare_rank_count: 0, thread })))
            .collect();
        distribute_ranks(time_slices.iter_mut().collect());
        Self { earliest: time_slices.swap_remove(0), pending: TournamentTree::new(time_slices) }
    }

    pub fn count_threads(&self) -> u64 {
        self.pending.len() as u64 + 1
    }

    /// The thread with the earliest time slice.
    #[inline]
    pub fn get_next_thread(&mut self) -> &mut T {
        &mut self.earliest.1.thread
    }

    /// The tick of the earliest time slice.
    #[inline]
    pub fn get_next_tick(&self) -> u64 {
        self.earliest.0 >> RANK_BITS
    }

    /// The last tick in which the next thread still precedes all others.
    #[inline]
    pub fn get_last_safe_tick(&self) -> u64 {
        (self.pending.get_min_key() - get_rank(&self.earliest) - 1) >> RANK_BITS
    }

    /// Moves the next thread's time slice to `tick`.
    #[inline(always)]
    pub fn postpone_next(&mut self, tick: u64) {
        set_tick(&mut self.earliest, tick);
        self.pending.swap_with_min(&mut self.earliest);
    }

    /// Adds a child of the next thread, one tick later. Returns whether all ranks were reassigned.
    pub fn add_child(&mut self, thread: T) -> bool {
        let needs_reranking = self.earliest.1.spare_rank_count == 0;
        if needs_reranking {
            self.reassign_ranks();
        }
        let (key, parent) = &mut self.earliest;
        let child_rank_count = parent.spare_rank_count.div_ceil(2);
        parent.spare_rank_count -= child_rank_count;
        let key = *key + RANK_COUNT - parent.spare_rank_count - 1;
        self.pending
            .push((key, Box::new(RankedThread { spare_rank_count: child_rank_count - 1, thread })));
        needs_reranking
    }

    /// Removes the next thread, unless it is the only one. Returns whether it was removed.
    pub fn remove_next(&mut self) -> bool {
        self.pending.pop().map(|time_slice| self.earliest = time_slice).is_some()
    }

    /// Moves each thread's time slice to the tick that `get_tick` returns.
    pub fn reschedule(&mut self, mut get_tick: impl FnMut(&mut T) -> u64) {
        let mut pending = self.pending.take_all();
        for time_slice in &mut pending {
            let tick = get_tick(&mut time_slice.1.thread);
            set_tick(time_slice, tick);
        }
        self.pending = TournamentTree::new(pending);
        let tick = get_tick(self.get_next_thread());
        self.postpone_next(tick);
    }

    /// Returns the threads in order of rank.
    pub fn into_threads(mut self) -> impl Iterator<Item = T> {
        let mut time_slices = self.pending.take_all();
        time_slices.push(self.earliest);
        time_slices.sort_unstable_by_key(get_rank);
        time_slices.into_iter().map(|(_, ranked_thread)| ranked_thread.thread)
    }

    #[cold]
    fn reassign_ranks(&mut self) {
        let mut pending = self.pending.take_all();
        let mut time_slices: Vec<_> = pending.iter_mut().chain([&mut self.earliest]).collect();
        time_slices.sort_unstable_by_key(|time_slice| get_rank(time_slice));
        distribute_ranks(time_slices);
        self.pending = TournamentTree::new(pending);
    }
}

/// Distributes the ranks evenly over `time_slices`, preserving their order.
fn distribute_ranks<T>(time_slices: Vec<&mut TimeSlice<T>>) {
    let ranks_per_thread = RANK_COUNT / time_slices.len() as u64;
    assert!(ranks_per_thread > 1, "too many threads to rank");
    for (time_slice, ordinal) in time_slices.into_iter().zip(1..) {
        (time_slice.0, time_slice.1.spare_rank_count) = (
            time_slice.0 - get_rank(time_slice) + ordinal * ranks_per_thread - 1,
            ranks_per_thread - 1,
        );
    }
}

#[inline]
fn get_rank<T>(time_slice: &TimeSlice<T>) -> u64 {
    time_slice.0 % RANK_COUNT
}

#[inline]
fn set_tick<T>(time_slice: &mut TimeSlice<T>, tick: u64) {
    time_slice.0 = tick << RANK_BITS | get_rank(time_slice);
}

#[test]
fn matches_round_robin_queue_with_children_before_parents() {
    let mut rng = fastrand::Rng::with_seed(0);
    let (mut queue, mut schedule) = (std::collections::VecDeque::from([0, 1]), Schedule::new(0..2));
    let mut was_reranked = false;
    for child in 2..20_000 {
        let thread = queue.pop_front().unwrap();
        assert_eq!(*schedule.get_next_thread(), thread);
        if thread == 0 || rng.u8(..8) == 0 {
            queue.push_back(child);
            was_reranked |= schedule.add_child(child);
        }
        if thread != 0 && rng.u8(..4) == 0 {
            assert!(schedule.remove_next());
        } else {
            queue.push_back(thread);
            schedule.postpone_next(schedule.get_next_tick() + 1);
        }
    }
    assert!(was_reranked);
}
