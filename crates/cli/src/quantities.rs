//! Reading the values of options.

use std::time::{Duration, SystemTime};

use bytesize::ByteSize;

/// A budget that `none` lifts.
pub type Liftable<T> = Option<T>;

fn liftable<T>(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Liftable<T>, String> {
    if text == "none" { Ok(None) } else { parse(text).map(Some).map_err(|reason| reason + ", or none") }
}

pub fn count(text: &str) -> Result<u64, String> {
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
    let scientific = || text.parse().ok().filter(is_whole).map(|number| number as u64);
    text.parse().ok().or_else(scientific).ok_or("expected a whole number such as 5000 or 1e9".into())
}

pub fn budget(text: &str) -> Result<Liftable<u64>, String> {
    liftable(text, count)
}

pub fn positive(text: &str) -> Result<u64, String> {
    Some(count(text)?).filter(|&count| count > 0).ok_or("expected at least 1".into())
}

pub fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).or(Err("expected a time such as 100ms or 2s".into()))
}

pub fn deadline(text: &str) -> Result<Liftable<Duration>, String> {
    liftable(text, duration)
}

pub fn size(text: &str) -> Result<usize, String> {
    let size = text.parse().ok().and_then(|ByteSize(bytes)| bytes.try_into().ok());
    size.ok_or("expected a size such as 4096, 512KiB or 64MiB".into())
}

pub fn memory(text: &str) -> Result<usize, String> {
    let most = moonpen::MAX_MEMORY;
    Some(size(text)?).filter(|&bytes| bytes <= most).ok_or(format!("the most is {}GiB", most >> 30))
}

pub fn moment(text: &str) -> Result<SystemTime, String> {
    let moment = chrono::DateTime::parse_from_rfc3339(text);
    moment.map(Into::into).or(Err("expected an RFC 3339 time such as 2030-01-31T12:00:00Z".into()))
}
