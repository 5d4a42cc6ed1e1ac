//! Floats as text.

use std::io::Write;

/// Appends a float as `tostring` shows it: C's `%.14g`, with `.0` added to what would look like an integer.
pub fn push_float(out: &mut Vec<u8>, float: f64) {
    let start = out.len();
    if !float.is_finite() {
        out.extend_from_slice(if float.is_sign_negative() { b"-" } else { b"" });
        out.extend_from_slice(if float.is_nan() { b"nan" } else { b"inf" });
        return;
    }
    let scientific = format!("{float:.13e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let trimmed = |text: &str| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        } else {
            text.to_owned()
        }
    };
    let _ = if (-4..14).contains(&exponent) {
        write!(out, "{}", trimmed(&format!("{float:.*}", (13 - exponent) as usize)))
    } else {
        write!(out, "{}e{exponent:+03}", trimmed(digits))
    };
    if out[start..].iter().all(|&byte| byte == b'-' || byte.is_ascii_digit()) {
        out.extend_from_slice(b".0");
    }
}
