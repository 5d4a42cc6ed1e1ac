//! Advice for a call that was refused: for a lack of its capability, or for how its arguments were written.

use super::is_name_byte;
use crate::gate::Registry;
use crate::location::Location;
use crate::provenance::Manifest;

/// `None` leaves the gate's own advice, which is right for the capabilities that the command can grant.
pub(crate) fn for_denial(message: &str, manifest: Option<&Manifest>) -> Option<String> {
    let needed = message.split_once(" needs the capability '")?.1.strip_suffix("', which is not granted")?;
    let (capability, scope) = needed.split_once("' for '").map_or((needed, None), |(a, b)| (a, Some(b)));
    let grant = scope.map_or(capability.into(), |scope| format!("{capability}={scope}"));
    if let Some(advice) = manifest.and_then(|manifest| for_manifest(manifest, capability, &grant)) {
        return Some(advice);
    }
    let means = match capability {
        _ if Registry::default().capabilities().any(|built_in| built_in.name == capability) => return None,
        "events.hear" => "`Plugin::hears`",
        "events.emit" => "`Plugin::emits`",
        _ => "`grant` in Rust, `allow` in Python",
    };
    Some(format!("only the host can grant it ({means})"))
}

/// No grant of the host's would help if the manifest does not ask for it.
fn for_manifest(manifest: &Manifest, capability: &str, grant: &str) -> Option<String> {
    let asked: Vec<_> = manifest.capabilities.iter().filter(|it| it.capability == capability).collect();
    if asked.iter().any(|request| request.is_for_folder() || request.is_met_by(grant)) {
        return None;
    }
    let fault = match &*asked.iter().map(ToString::to_string).collect::<Vec<_>>() {
        [] => "does not ask for it".into(),
        others => format!("asks only for `{}`", others.join("`, `")),
    };
    let file = manifest.file();
    Some(format!(
        "the manifest {fault}: add \"{grant}\" to `capabilities` in {file}, and have the host grant it"
    ))
}

/// `functions` are the full names of those that stand in tables, and so are no methods.
pub(crate) fn for_bad_argument<'a>(
    message: &str,
    location: &Location,
    mut functions: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let (subject, why) = message.split_once(" (")?;
    let quoted: Vec<_> = subject.split('\'').skip(1).step_by(2).collect();
    if !subject.contains("bad argument #") && !subject.ends_with("on bad self") || !why.contains("got table")
    {
        return None;
    }
    let line = location.source_line()?.text;
    let name = quoted.last()?.rsplit('.').next()?;
    let is_called_as_method = |full: &&str| {
        full.rsplit_once('.').is_some_and(|(owner, own)| {
            own == name && after_word(&line, &format!("{owner}:{own}")).next().is_some()
        })
    };
    if let Some(full) = functions.find(is_called_as_method) {
        return Some(format!("`{full}` is not a method: call it with a dot, as `{full}(...)`"));
    }
    let [parameter, function] = quoted[..] else { return None };
    let is_assigned = |rest: &str| rest.starts_with('=') && !rest.starts_with("==");
    let opens_table = |rest: &&str| rest.trim_start_matches(['(', ' ']).starts_with('{');
    let table = after_word(&line, name).find(opens_table)?;
    let is_by_name = after_word(table, parameter).any(is_assigned);
    is_by_name.then(|| format!("`{function}` takes its arguments in order, not as a table of names"))
}

/// What follows each place where a line has this whole word.
fn after_word<'a>(line: &'a str, word: &str) -> impl Iterator<Item = &'a str> {
    let sides = line.match_indices(word).map(|(at, found)| (&line[..at], &line[at + found.len()..]));
    let is_whole = |(before, after): &(&str, &str)| {
        ![before.as_bytes().last(), after.as_bytes().first()].into_iter().flatten().any(is_name_byte)
    };
    sides.filter(is_whole).map(|(_, after)| after.trim_start())
}
