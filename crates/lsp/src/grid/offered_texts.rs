//! The results of the edits that the server has offered, which grid typing must not revert.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use funge_core::Source;
use funge_core::syntax::text;

const MAX_OFFER_COUNT: usize = 256;

/// Digests of the latest results for one document, shared by its revisions.
#[derive(Clone, Default)]
pub(crate) struct OfferedTexts(Arc<Mutex<VecDeque<u64>>>);

impl OfferedTexts {
    pub(crate) fn record_offer(&self, result: &Source) {
        let mut digests = self.lock_digests();
        digests.truncate(MAX_OFFER_COUNT - 1);
        digests.push_front(compute_digest(result));
    }

    /// Removes the offers whose result is `source`, and returns whether there were any.
    pub(crate) fn take_offer(&self, source: &Source) -> bool {
        let (mut digests, digest) = (self.lock_digests(), compute_digest(source));
        let old_count = digests.len();
        digests.retain(|&it| it != digest);
        digests.len() < old_count
    }

    fn lock_digests(&self) -> MutexGuard<'_, VecDeque<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Ignores line ends, which editors normalise.
fn compute_digest(source: &Source) -> u64 {
    let (bytes, mut hasher) = (source.bytes().trim_ascii_end(), DefaultHasher::new());
    text::split_lines(bytes).for_each(|line| bytes[line].hash(&mut hasher));
    hasher.finish()
}
