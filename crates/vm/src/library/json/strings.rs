//! The content of JSON strings: stretches that stand for themselves, and escapes.

/// The longest stretch that is looked at in one go.
pub(super) const LONGEST_RUN: usize = 4096;

/// The first bytes of a text, as far as they are UTF-8 that needs no escape.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) len: usize,
    pub(super) fuel: usize,
}

/// An empty run means that the text is empty, starts with a byte that needs an escape, or does not start as UTF-8.
#[inline(always)]
pub(super) fn plain_run(text: &[u8]) -> Run {
    let text = &text[..text.len().min(LONGEST_RUN)];
    let (len, is_ascii) = unescaped_prefix(text);
    if is_ascii {
        return Run { len, fuel: len / 8 };
    }
    Run {
        len: str::from_utf8(&text[..len]).map_or_else(|error| error.valid_up_to(), str::len),
        fuel: 2 + len / 2,
    }
}

#[inline(always)]
pub(super) fn needs_escape(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\')
}

/// How many bytes come before the first that needs an escape, and whether they are all ASCII.
#[inline(always)]
fn unescaped_prefix(text: &[u8]) -> (usize, bool) {
    const fn each(byte: u8) -> u64 {
        u64::from_ne_bytes([byte; 8])
    }
    let (mut rest, mut seen) = (text, 0);
    loop {
        // The zeros after the end need an escape, so they end the search.
        let word = rest.first_chunk().map_or_else(|| padded(rest), |&word| u64::from_le_bytes(word));
        // A subtraction borrows from the top bit of a byte that is too small. Only later bytes can be marked wrongly.
        let borrows = word.wrapping_sub(each(b' '))
            | (word ^ each(b'"')).wrapping_sub(each(1))
            | (word ^ each(b'\\')).wrapping_sub(each(1));
        let marks = borrows & !word & each(0x80);
        if marks != 0 {
            seen |= word & (marks ^ (marks - 1));
            return (text.len() - rest.len() + marks.trailing_zeros() as usize / 8, seen & each(0x80) == 0);
        }
        (rest, seen) = (&rest[8..], seen | word);
    }
}

/// Fewer than eight bytes as a little-endian word. Reads that overlap spare a loop.
#[inline(always)]
fn padded(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if let (Some(&low), Some(&high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (len - 4));
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    if len == 0 { 0 } else { byte(0) | byte(len / 2) | byte(len - 1) }
}

/// Appends a text of at most [`LONGEST_RUN`] bytes with escapes, as far as it is UTF-8, and tells how far that is.
#[inline(always)]
pub(super) fn push_escaped(out: &mut Vec<u8>, text: &[u8]) -> Run {
    let (mut rest, mut fuel) = (text, 0);
    loop {
        let run = plain_run(rest);
        let (plain, after) = rest.split_at(run.len);
        out.extend_from_slice(plain);
        fuel += 3 + run.fuel;
        match after {
            [byte, others @ ..] if needs_escape(*byte) => {
                push_escape(out, *byte);
                rest = others;
            }
            _ => return Run { len: text.len() - after.len(), fuel },
        }
    }
}

/// Appends the escape for a byte that needs one.
#[inline]
fn push_escape(out: &mut Vec<u8>, byte: u8) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        0x08 => b'b',
        0x0c => b'f',
        _ => {
            let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
            return out.extend_from_slice(&[b'\\', b'u', b'0', b'0', digit(byte >> 4), digit(byte & 15)]);
        }
    };
    out.extend_from_slice(&[b'\\', letter]);
}

/// The character for the escape that a text starts with, and that escape's length.
#[inline]
pub(super) fn read_escape(text: &[u8]) -> Result<(char, usize), &'static str> {
    let character = match text.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        Some(b'u') => {
            let first = code_unit(text).ok_or("'\\u' needs four hexadecimal digits")?;
            let units =
                std::iter::once(first).chain(std::iter::once_with(|| code_unit(&text[6..])).flatten());
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            return character.map(|found| (found, 6 * found.len_utf16())).ok_or("unpaired surrogate");
        }
        _ => return Err("invalid escape"),
    };
    Ok((character, 2))
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
