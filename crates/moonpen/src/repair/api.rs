//! Choosing the part of a host's API that a failure has to do with.

use std::collections::HashSet;

use super::Repair;
use crate::gate::Registry;
use crate::stubs::entries;

const MOST_ENTRIES: usize = 12;
const LONGEST_ENTRY: usize = 300;

/// First what the failure names, then what the lines around it name, and then the rest of the tables that it names.
pub(crate) fn relevant_api(repair: &Repair, registry: &Registry) -> Vec<String> {
    let failing = repair.source.iter().filter(|line| Some(line.number) == repair.line).map(|line| &line.text);
    let near = words(failing.chain([&repair.message]).chain(&repair.help));
    let around = words(repair.source.iter().map(|line| &line.text));
    let mut ranked = Vec::new();
    for entry in entries(registry) {
        let is_named = |words: &HashSet<&str>| {
            words.contains(entry.name) && entry.table.is_none_or(|table| words.contains(table))
        };
        let ranks =
            [is_named(&near), is_named(&around), entry.table.is_some_and(|table| near.contains(table))];
        ranked.extend(ranks.iter().position(|&holds| holds).map(|rank| (rank, entry.text)));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let shortened = |(_, text): (usize, String)| match text.len() {
        ..=LONGEST_ENTRY => text,
        _ => format!("{}...", &text[..text.floor_char_boundary(LONGEST_ENTRY)]),
    };
    ranked.into_iter().take(MOST_ENTRIES).map(shortened).collect()
}

fn words<'a>(texts: impl Iterator<Item = &'a String>) -> HashSet<&'a str> {
    texts.flat_map(|text| text.split(|one: char| !one.is_ascii_alphanumeric() && one != '_')).collect()
}
