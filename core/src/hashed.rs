//! Maps for many keys that come in no order. A key is a hash already, or a `seq`, so it is not hashed again.
//!
//! The table holds only positions, so the WebAssembly has one copy of it, whatever the types of the values.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

pub struct ByHash<T> {
    keys: Keys,
    values: Vec<T>,
}

/// A set of texts, which keeps only their hashes.
#[derive(Default)]
pub struct Seen(Keys);

#[derive(Default)]
struct Keys {
    list: Vec<u64>,
    positions: HashTable<u32>,
}

pub fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// The table reads the highest bits too, in which one `seq` does not differ from the next.
fn spread(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Keys {
    fn position(&self, key: u64) -> Option<usize> {
        self.positions.find(spread(key), |at| self.list[*at as usize] == key).map(|at| *at as usize)
    }

    fn push(&mut self, key: u64) {
        self.list.push(key);
        self.index(self.list.len() - 1);
    }

    fn swap_remove(&mut self, at: usize) {
        self.unindex(at);
        self.unindex(self.list.len() - 1);
        self.list.swap_remove(at);
        if at < self.list.len() {
            self.index(at);
        }
    }

    fn index(&mut self, at: usize) {
        self.positions.insert_unique(spread(self.list[at]), at as u32, |at| spread(self.list[*at as usize]));
    }

    fn unindex(&mut self, at: usize) {
        if let Ok(entry) = self.positions.find_entry(spread(self.list[at]), |own| *own as usize == at) {
            entry.remove();
        }
    }
}

impl Seen {
    pub fn contains(&self, text: &str) -> bool {
        self.0.position(hash(text)).is_some()
    }

    /// Whether `text` is new.
    pub fn insert(&mut self, text: &str) -> bool {
        let is_new = !self.contains(text);
        if is_new {
            self.0.push(hash(text));
        }
        is_new
    }
}

impl<T> Default for ByHash<T> {
    fn default() -> Self {
        Self { keys: Keys::default(), values: Vec::new() }
    }
}

impl<T> ByHash<T> {
    /// In an order that depends only on the calls so far.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn get(&self, key: u64) -> Option<&T> {
        self.values.get(self.keys.position(key)?)
    }

    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.values.get_mut(self.keys.position(key)?)
    }

    pub fn insert(&mut self, key: u64, value: T) -> &mut T {
        let at = self.keys.position(key);
        match at {
            Some(at) => self.values[at] = value,
            None => {
                self.keys.push(key);
                self.values.push(value);
            }
        }
        let at = at.unwrap_or(self.values.len() - 1);
        &mut self.values[at]
    }

    pub fn remove(&mut self, key: u64) -> Option<T> {
        let at = self.keys.position(key)?;
        self.keys.swap_remove(at);
        Some(self.values.swap_remove(at))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        for at in (0..self.values.len()).rev() {
            if !keep(&mut self.values[at]) {
                self.keys.swap_remove(at);
                self.values.swap_remove(at);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::ByHash;

    #[test]
    fn agrees_with_a_b_tree() {
        let (mut own, mut tree, mut random) = (ByHash::default(), BTreeMap::new(), fastrand::Rng::with_seed(1));
        for value in 0..20_000 {
            let key = random.u64(..300);
            match random.u8(..100) {
                0 => {
                    own.retain(|value| *value % 3 > 0);
                    tree.retain(|_, value| *value % 3 > 0);
                }
                1..40 => assert_eq!(own.remove(key), tree.remove(&key)),
                _ => _ = tree.insert(key, *own.insert(key, value)),
            }
            let key = random.u64(..300);
            assert_eq!((own.get(key), own.values().len()), (tree.get(&key), tree.len()));
        }
    }
}
