//! Finding the name that a misspelt one was meant to be.

/// Longer names are not compared, and no more candidates than this.
const LONGEST: usize = 40;
const MOST_CANDIDATES: usize = 10_000;

/// The first of the closest other candidates, if it is within one slip for every three letters. Case is no slip.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST {
        return None;
    }
    let (lowered, most) = (name.to_ascii_lowercase(), (name.len() / 3).min(3));
    candidates
        .into_iter()
        .take(MOST_CANDIDATES)
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= most)
        .map(|candidate| (strsim::osa_distance(&lowered, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= most)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
