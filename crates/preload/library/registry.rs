//! Things that are made at their first use, and last as long as the process.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

/// One value for each key. Finding one that is there holds up no other thread.
pub struct Registry<Key, Value: 'static>(RwLock<HashMap<Key, &'static Value>>);

impl<Key, Value> Default for Registry<Key, Value> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<Key: Eq + Hash, Value: Default> Registry<Key, Value> {
    /// The key's value. If that is new, `introduce` is called with it.
    pub fn get(&self, key: Key, introduce: impl FnOnce(&'static Value)) -> &'static Value {
        if let Some(value) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return value;
        }
        self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(|| {
            let value = Box::leak(Box::default());
            introduce(value);
            value
        })
    }
}
