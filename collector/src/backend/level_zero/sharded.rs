//! What we keep for each of the program's objects, such that threads seldom meet at one lock.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crossbeam::utils::CachePadded;

use super::api::Handle;

const SHARD_BITS: u32 = 5;

type Shard<V> = CachePadded<Mutex<BTreeMap<Handle, V>>>;

pub struct Sharded<V>(Box<[Shard<V>]>);

impl<V> Default for Sharded<V> {
    fn default() -> Self {
        Self((0..1 << SHARD_BITS).map(|_| <_>::default()).collect())
    }
}

impl<V> Sharded<V> {
    /// The part of the map that may have this handle. Take no other lock of ours while holding it.
    pub fn around(&self, handle: Handle) -> MutexGuard<'_, BTreeMap<Handle, V>> {
        lock(&self.0[handle.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SHARD_BITS)])
    }

    pub fn insert(&self, handle: Handle, value: V) {
        self.around(handle).insert(handle, value);
    }

    pub fn remove(&self, handle: Handle) -> Option<V> {
        self.around(handle).remove(&handle)
    }

    pub fn update<T>(&self, handle: Handle, change: impl FnOnce(&mut V) -> T) -> Option<T> {
        self.around(handle).get_mut(&handle).map(change)
    }
}

impl<V: Clone> Sharded<V> {
    pub fn get(&self, handle: Handle) -> Option<V> {
        self.update(handle, |value| value.clone())
    }

    /// In order of their handles.
    pub fn all(&self, is_wanted: impl Fn(&V) -> bool) -> Vec<(Handle, V)> {
        let mut all = Vec::new();
        for shard in &self.0 {
            let shard = lock(shard);
            all.extend(shard.iter().filter(|it| is_wanted(it.1)).map(|it| (*it.0, it.1.clone())));
        }
        all.sort_unstable_by_key(|&(handle, _)| handle);
        all
    }
}

/// The tracer stops at the first panic, so poison adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
