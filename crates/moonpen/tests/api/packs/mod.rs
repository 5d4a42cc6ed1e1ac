//! Building packs, and the keys and answers that are kept for them.

mod building;
mod consent;
mod formats;
mod keys;

use moonpen::{Bundle, Pack, SecretKey, TrustStore};

use crate::manifests::{MANIFEST, folder};

pub const FILES: [(&str, &str); 4] = [
    ("moonpen.toml", MANIFEST),
    ("main.lua", "return require('lib.greet')('world')"),
    ("lib/greet.lua", "return function(name) return 'hello, ' .. name end"),
    ("data/motto.txt", "Per aspera"),
];

/// A key, and a store that trusts it.
pub struct Author {
    pub key: SecretKey,
    pub trust: TrustStore,
}

impl Author {
    pub fn new() -> Author {
        let (key, mut trust) = (SecretKey::generate().unwrap(), TrustStore::default());
        trust.add(key.public_key(), "author").unwrap();
        Author { key, trust }
    }

    pub fn build(&self, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
        Pack::build(&Bundle::folder(folder(files)).unwrap(), &self.key).unwrap()
    }

    pub fn verified(&self, manifest: &str, main: &str) -> Bundle {
        let pack = self.build(&[("moonpen.toml", manifest), ("main.lua", main)]);
        Bundle::pack("a.mpack", &pack, &self.trust).unwrap()
    }
}
