//! The short form of a chunk's name that messages show.

/// The longest label, in bytes.
const LONGEST: usize = 59;

/// How messages show the chunk called `name`: `=label` as `label`, `@file` as `file` (its end, if it is long),
/// and anything else as `[string "its first line"]`. The result has at most 59 bytes.
pub fn chunk_label(name: &[u8]) -> Vec<u8> {
    const OPENING: &[u8] = b"[string \"";
    const CLOSING: &[u8] = b"\"]";
    const CUT: &[u8] = b"...";
    const ROOM: usize = LONGEST - OPENING.len() - CLOSING.len() - CUT.len();

    let name = memchr::memchr(0, first(name, LONGEST + 2)).map_or(name, |end| &name[..end]);
    match name {
        [b'=', label @ ..] => first(label, LONGEST).to_vec(),
        [b'@', file @ ..] if file.len() <= LONGEST => file.to_vec(),
        [b'@', file @ ..] => [CUT, &file[file.len() - (LONGEST - CUT.len())..]].concat(),
        _ => {
            let shown = first(name, ROOM);
            match memchr::memchr(b'\n', shown) {
                None if name.len() < ROOM => [OPENING, name, CLOSING].concat(),
                end => [OPENING, &shown[..end.unwrap_or(shown.len())], CUT, CLOSING].concat(),
            }
        }
    }
}

fn first(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[..bytes.len().min(count)]
}
