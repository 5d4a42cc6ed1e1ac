//! Hashes, keyed with a secret of the process so that colliding keys cannot be prepared. Nothing that a script
//! can observe depends on them, other than time.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::OnceLock;

use foldhash::{SharedSeed, fast, quality};

use super::space::corrupt;

struct Secret {
    seed: u64,
    shared: SharedSeed,
}

static SECRET: OnceLock<Secret> = OnceLock::new();

/// Draws the secret. Doing that here and not on first use keeps all calls out of the functions that hash.
pub(super) fn prepare() {
    SECRET.get_or_init(|| {
        let entropy = RandomState::new();
        Secret { seed: entropy.hash_one(0), shared: SharedSeed::from_u64(entropy.hash_one(1)) }
    });
}

/// The thorough variant, because linear probing suffers when evenly spaced numbers stay evenly spaced.
#[inline(always)]
pub(super) fn of_word(word: u64) -> u32 {
    let secret = SECRET.get().unwrap_or_else(|| corrupt());
    let mut hasher = quality::FoldHasher::with_seed(secret.seed, &secret.shared);
    hasher.write_u64(word);
    hasher.finish() as u32
}

/// Long strings are hashed piece by piece, each with the hash of those before it.
#[inline(always)]
pub(super) fn of_bytes(before: u64, bytes: &[u8]) -> u64 {
    let secret = SECRET.get().unwrap_or_else(|| corrupt());
    let mut hasher = fast::FoldHasher::with_seed(secret.seed ^ before, &secret.shared);
    hasher.write(bytes);
    hasher.finish()
}
