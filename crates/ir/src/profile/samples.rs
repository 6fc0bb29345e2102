//! A bounded set of distinct sampled values for each instruction.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Also the maximum number of specializations of one instruction.
pub const MAX_SAMPLES_PER_KEY: usize = 64;
/// The table is cleared when it has this many keys.
const MAX_KEY_COUNT: usize = 1 << 14;

pub struct SampleTable<K, V> {
    samples_by_key: FxHashMap<K, Vec<V>>,
    /// The number of calls of `add`, including duplicates.
    pub(super) add_count: u64,
}

impl<K: Eq + Hash, V: PartialEq> SampleTable<K, V> {
    pub(super) fn new() -> Self {
        Self { samples_by_key: FxHashMap::default(), add_count: 0 }
    }

    pub fn get_samples(&self, key: &K) -> &[V] {
        self.samples_by_key.get(key).map_or(&[], Vec::as_slice)
    }

    #[inline(never)]
    pub fn add(&mut self, key: K, sample: V) {
        self.add_count += 1;
        if self.samples_by_key.len() == MAX_KEY_COUNT {
            self.samples_by_key.clear();
        }
        let samples = self.samples_by_key.entry(key).or_default();
        if samples.len() < MAX_SAMPLES_PER_KEY && !samples.contains(&sample) {
            samples.push(sample);
        }
    }
}
