//! Keys and identifiers of no known maker: long runs of hexadecimal or Base64 digits.

use super::{Spans, is_word, run_end, run_start};

const SHORTEST: usize = 32;

pub(super) fn find(text: &[u8], spans: &mut Spans) {
    let belongs = |byte: &u8| is_word(byte) || b"-+/".contains(byte);
    // Looking back from the far end lets most of the text go unread.
    let mut end = SHORTEST;
    while end <= text.len() {
        let start = run_start(text, end, SHORTEST, belongs);
        if end - start < SHORTEST {
            end = start + SHORTEST;
            continue;
        }
        end = run_end(text, end, belongs);
        if is_random(&text[start..end]) {
            spans.push(start..run_end(text, end, |byte| *byte == b'='));
        } else {
            let mut at = start;
            for part in text[start..end].split(|byte| *byte == b'/') {
                if part.len() >= SHORTEST && has_many_digits(part) {
                    spans.push(at..at + part.len());
                }
                at += part.len() + 1;
            }
        }
        end += SHORTEST;
    }
}

/// Base64 changes between capitals, small letters and digits at two places in three. Names and paths seldom do.
fn is_random(run: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let is_change = |two: &&[u8]| two.iter().all(u8::is_ascii_alphanumeric) && class(two[0]) != class(two[1]);
    run.iter().any(u8::is_ascii_uppercase) && 5 * run.windows(2).filter(is_change).count() >= 2 * run.len()
}

/// A long name may hold a number or two, such as `utf8` or `sha256`.
fn has_many_digits(part: &[u8]) -> bool {
    part.iter().filter(|byte| byte.is_ascii_digit()).count() >= 4 && part.iter().any(u8::is_ascii_alphabetic)
}
