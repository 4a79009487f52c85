//! The hash by which caches and indexes know a text. Stored data holds it, so it never changes.

pub fn hash(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}
