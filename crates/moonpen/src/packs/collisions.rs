//! Finding names that some file system would take for the same.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

/// Passes the names of files if no two of them or of their folders are equal, case and composition of accents aside.
pub(super) fn check<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    // The key is a folder's number and a folded part. The value is the part's own number, and its path as first
    // spelt, which ends with a slash if it is a folder.
    let mut seen: HashMap<(usize, String), (usize, &str)> = HashMap::new();
    for name in names {
        let (mut folder, mut length) = (0, 0);
        for part in name.split_inclusive('/') {
            length += part.len();
            let (path, number) = (&name[..length], seen.len() + 1);
            folder = match seen.entry((folder, folded(part.trim_end_matches('/')))) {
                Entry::Vacant(entry) => entry.insert((number, path)).0,
                Entry::Occupied(entry) => match *entry.get() {
                    (_, first) if first == name => return Err(format!("it has '{name}' twice")),
                    (number, first) if first == path => number,
                    (_, first) => return Err(format!("the names '{first}' and '{path}' collide")),
                },
            };
        }
    }
    Ok(())
}

fn folded(part: &str) -> String {
    if part.is_ascii() {
        return part.to_ascii_lowercase();
    }
    UniCase::new(part.nfd().collect::<String>()).to_folded_case().nfd().collect()
}
