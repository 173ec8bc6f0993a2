//! Caches that are bounded by bytes, grow with the memory limit, and are emptied when memory is short.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};
use skep_common::Result;

use crate::memory_limit;

/// Each cache may hold this fraction of the limit.
const SHARE_OF_LIMIT: u64 = 64;
/// What an entry takes besides its value.
const ENTRY_BYTES: usize = 128;

static ALL: Mutex<Vec<Weak<dyn Clear>>> = Mutex::new(Vec::new());

/// The entries that have been used least go first.
pub struct Cache<K, V>(Arc<Entries<K, V>>);

/// Each value is held with its size.
type Entries<K, V> = quick_cache::sync::Cache<K, (Arc<V>, usize), ByBytes>;

#[derive(Clone)]
struct ByBytes;

impl<K, V> Weighter<K, (V, usize)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        (ENTRY_BYTES + bytes) as u64
    }
}

impl<K: Eq + Hash + Send + Sync + 'static, V: Send + Sync + 'static> Default for Cache<K, V> {
    fn default() -> Self {
        // With several shards, each could take only its part of a large entry.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(1024).weight_capacity(memory_limit() / SHARE_OF_LIMIT);
        let options = options.build().expect("both capacities are given");
        let entries =
            Arc::new(Entries::with_options(options, ByBytes, Default::default(), DefaultLifecycle::default()));
        let mut all = ALL.lock();
        all.retain(|cache| cache.strong_count() > 0);
        all.push(Arc::downgrade(&entries) as Weak<dyn Clear>);
        Self(entries)
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// `load` gives the value and its size in bytes.
    pub fn get_or_load(&self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let (value, bytes) = load()?;
        let value = Arc::new(value);
        self.0.insert(key, (Arc::clone(&value), bytes));
        Ok(value)
    }

    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (Arc::new(value), bytes));
    }

    /// Changes an entry, if it is there. `edit` gives the bytes that it adds.
    pub fn edit(&self, key: K, edit: impl FnOnce(&mut V) -> usize)
    where
        V: Clone,
    {
        if let Some((_, (mut value, bytes))) = self.0.remove(&key) {
            let added = edit(Arc::make_mut(&mut value));
            self.0.insert(key, (value, bytes + added));
        }
    }

    pub fn remove(&self, key: &K) {
        self.0.remove(key);
    }

    pub fn retain(&self, is_kept: impl Fn(&K) -> bool) {
        self.0.retain(|key, _| is_kept(key));
    }
}

trait Clear: Send + Sync {
    fn clear(&self);
}

impl<K: Eq + Hash + Send + Sync, V: Send + Sync> Clear for Entries<K, V> {
    fn clear(&self) {
        Entries::clear(self);
    }
}

pub(crate) fn clear_all() {
    for cache in ALL.lock().iter().filter_map(Weak::upgrade) {
        cache.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_never_holds_more_than_its_share_and_is_emptied_with_the_others() {
        let cache = Cache::default();
        let quarter = (memory_limit() / SHARE_OF_LIMIT / 4) as usize;
        let held = || (0..20).filter(|key| cache.get(key).is_some()).count();
        for key in 0..20 {
            assert_eq!(*cache.get_or_load(key, || Ok((key, quarter))).unwrap(), key);
        }
        assert!((1..=4).contains(&held()));
        clear_all();
        assert_eq!(held(), 0);
    }
}
