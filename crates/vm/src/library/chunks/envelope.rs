//! What `string.dump` gives: the chunk's source and which of its functions was dumped. No bytecode ever comes in,
//! so an envelope can do nothing that its source could not.
//!
//! Format 1 is the signature, the version byte, a byte that is 1 if it is stripped, and three little-endian 32-bit
//! numbers: the function's place among the chunk's functions, the length of the chunk's name and that of its source.
//! The name and the source follow.

use crate::machine::Loaded;

/// Starts with the byte by which `load` tells a binary chunk.
const SIGNATURE: &[u8] = b"\x1bMoonpen";
const VERSION: u8 = 1;

pub(super) struct Envelope<'a> {
    pub is_stripped: bool,
    pub function: u32,
    pub name: &'a [u8],
    pub source: &'a [u8],
}

pub(super) fn is_binary(chunk: &[u8]) -> bool {
    chunk.first() == SIGNATURE.first()
}

pub(super) fn header(loaded: &Loaded, function: u32) -> Vec<u8> {
    let [name, source] = body(loaded).map(|part| part.len() as u32);
    [
        SIGNATURE,
        &[VERSION, loaded.is_stripped.into()],
        [function, name, source].map(u32::to_le_bytes).as_flattened(),
    ]
    .concat()
}

pub(super) fn body(loaded: &Loaded) -> [&[u8]; 2] {
    [if loaded.is_stripped { b"=?" } else { loaded.program.name() }, loaded.program.source()]
}

/// Reads an envelope, or says what is wrong with it.
pub(super) fn open(chunk: &[u8]) -> Result<Envelope<'_>, &'static str> {
    const TRUNCATED: &str = "truncated chunk";
    let Some(rest) = chunk.strip_prefix(SIGNATURE) else {
        return Err(if SIGNATURE.starts_with(chunk) {
            TRUNCATED
        } else {
            "bytecode is not accepted; load the source instead"
        });
    };
    let (&[version, is_stripped], rest) = rest.split_first_chunk().ok_or(TRUNCATED)?;
    if version != VERSION {
        return Err("dumped by a later version");
    }
    let (numbers, rest) = rest.split_first_chunk::<12>().ok_or(TRUNCATED)?;
    let [function, name, source] =
        std::array::from_fn(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
    let (name, rest) = rest.split_at_checked(name as usize).ok_or(TRUNCATED)?;
    let source = rest.get(..source as usize).ok_or(TRUNCATED)?;
    Ok(Envelope { is_stripped: is_stripped != 0, function, name, source })
}
