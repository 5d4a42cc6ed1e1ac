//! The files of a folder or a pack: which there can be, and the one hash of them all.

use std::collections::BTreeMap;

use crate::hash::Hash;
use crate::limits::size;

pub(crate) const MANIFEST: &str = "moonpen.toml";
pub(crate) const SIGNATURE: &str = "moonpen.sig";

pub(crate) const MOST_FILES: usize = 10_000;
pub(crate) const MOST_BYTES: usize = 256 << 20;
pub(crate) const LONGEST_NAME: usize = 255;

/// Bytes by name. Every name has passed [`check_name`].
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

pub(crate) fn too_many_files() -> String {
    format!("it has more than {MOST_FILES} files")
}

pub(crate) fn too_many_bytes() -> String {
    format!("its files come to more than {}", size(MOST_BYTES))
}

/// A line for each file, in the order of their names' bytes, as `sha256sum` prints it.
pub(crate) fn listing(files: &Files) -> String {
    files.iter().map(|(name, bytes)| format!("{}  {name}\n", Hash::of(&[bytes]))).collect()
}

/// Passes a name that means one file inside the folder, on every system.
pub(crate) fn check_name(name: &[u8]) -> Result<&str, String> {
    let reason = match str::from_utf8(name) {
        _ if name.len() > LONGEST_NAME => "is longer than 255 bytes",
        Err(_) => "is not UTF-8",
        Ok(name) if name.starts_with('/') => "is absolute",
        Ok(name) if name.contains(is_unprintable) => "has a control character",
        Ok(name) if name.contains(['\\', ':']) => "has a '\\' or a ':'",
        Ok(name) if name.split('/').any(|part| part == "..") => "has a '..'",
        Ok(name) if name.split('/').any(|part| part.is_empty() || part.ends_with(['.', ' '])) => {
            "has a part that is empty, or ends with a dot or a space"
        }
        Ok(name) => return Ok(name),
    };
    let shown = String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]);
    Err(format!("the name '{}' {reason}", shown.escape_debug()))
}

/// Whether it would break a line, act on a terminal, or reorder the text around it.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
