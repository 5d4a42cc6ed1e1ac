//! Advice for a name that turned out to be nil, and for a module that was not found.

use std::sync::Arc;

use bstr::ByteSlice;
use moonpen_vm::{Library, Lookup};

use super::habits::instead_of;
use super::refusal::for_bad_argument;
use super::syntax::for_syntax_error;
use super::{is_name_byte, last_name};
use crate::location::Location;
use crate::modules::Modules;
use crate::nearest::nearest;

/// The most strings of a program that are searched for a name.
const MOST_STRINGS: usize = 8000;

/// The largest module that is compiled again for the sake of advice, and the most source that is searched.
const MOST_SOURCE: usize = 1 << 20;

/// The most members of a host's table that are listed.
const MOST_LISTED: usize = 20;

const NO_MODULES: &str =
    "this sandbox has no modules; give it a folder with `--modules` (`Builder::module_dir` in the library)";

const NO_INPUT: &str = "no `input` was given; it is set by `--input FILE`, by the argument `input` of `run_lua`, \
    or by `Call::json_global` in the library";

/// What is known of an error that a script raised.
pub(crate) struct Clues {
    pub message: String,
    pub location: Option<Location>,
    pub globals: Vec<String>,
    pub library: Library,
    /// The full names of the host's functions.
    pub functions: Vec<String>,
    pub modules: Arc<Modules>,
}

/// The message is what gets read, and not the instruction that failed: it also tells which operand was nil, and it
/// survives a rethrow from `pcall` or a coroutine.
pub(crate) fn for_runtime_error(clues: &Clues) -> Option<String> {
    let first_line = clues.message.lines().next()?;
    if let Some((_, rest)) = first_line.split_once("' from file '") {
        return for_malformed_module(rest.strip_suffix("':")?, clues);
    }
    if first_line.contains("cannot open ") && first_line.ends_with(": No such file or directory") {
        return clues.modules.is_empty().then(|| NO_MODULES.into());
    }
    if let Some((_, rest)) = first_line.split_once("module '") {
        return for_module(rest.strip_suffix("' not found:")?, clues);
    }
    if first_line.ends_with("for iterator 'for iterator')") && first_line.contains("call a table value") {
        return Some("in Lua 5.4 a loop over a table is written `for key, value in pairs(t) do`".into());
    }
    let functions = clues.library.names().map(|full| full as &str);
    if let Some(advice) = clues.location.as_ref().and_then(|at| for_bad_argument(first_line, at, functions)) {
        return Some(advice);
    }
    match first_line.rsplit_once(" a nil value (")?.1.strip_suffix("')")?.split_once(" '")? {
        ("global", name) => for_global(name, clues),
        ("field", name) => for_member(&owner_of(name, clues).unwrap_or_default(), name, clues),
        ("method", name) => for_method(name, clues),
        ("local" | "upvalue", name) => for_alias(name, clues),
        _ => None,
    }
}

fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, candidates).map(|found| format!("did you mean `{found}`?"))
}

/// The names in the program that failed: its locals, fields and globals.
fn own_names(clues: &Clues) -> impl Iterator<Item = &str> {
    let strings = clues.location.iter().filter_map(Location::program).flat_map(|program| program.strings());
    let names = strings.take(MOST_STRINGS).filter(|name| name.len() < 64 && name.iter().all(is_name_byte));
    names.filter_map(|name| name.to_str().ok())
}

fn members<'a>(library: &'a Library, owner: &'a str) -> impl Iterator<Item = &'a str> {
    library.names().filter_map(move |name| name.strip_prefix(owner)?.strip_prefix('.'))
}

/// Advice for a full name that the sandbox's library lacks, though another library has it.
fn for_absent(name: &str, library: &Library) -> Option<String> {
    let has =
        |library: &Library| library.names().any(|own| own == name) || members(library, name).next().is_some();
    if has(library) {
        None
    } else if has(&Library::standard()) {
        let preset = if has(&Library::minimal()) { "minimal" } else { "standard" };
        Some(format!(
            "this sandbox's library leaves out `{name}`; the `{preset}` preset has it (`--preset {preset}`)"
        ))
    } else {
        instead_of(name).map(|advice| format!("Lua 5.4 has no `{name}`: {advice}"))
    }
}

pub(crate) fn for_global(name: &str, clues: &Clues) -> Option<String> {
    let globals = clues.globals.iter().map(String::as_str);
    let full_names =
        clues.library.names().map(|full| full as &str).chain(clues.functions.iter().map(String::as_str));
    let member =
        || full_names.into_iter().find(|full| full.rsplit_once('.').is_some_and(|(_, own)| own == name));
    if name == "input" {
        return Some(NO_INPUT.into());
    }
    for_absent(name, &clues.library)
        .or_else(|| member().map(|full| format!("did you mean `{full}`?")))
        .or_else(|| suggest(name, globals.chain(own_names(clues))))
}

/// Scripts for Lua 5.1 often start with `local unpack = unpack` or `local getn = table.getn`.
fn for_alias(name: &str, clues: &Clues) -> Option<String> {
    let source = clues.location.as_ref()?.program()?.source();
    let (_, rest) = source[..source.len().min(MOST_SOURCE)].split_once_str(&format!("local {name} = "))?;
    let path = rest.split(|byte| !is_name_byte(byte) && *byte != b'.').next()?.to_str().ok()?;
    match path.split_once('.') {
        Some((owner, member)) if members(&Library::standard(), owner).next().is_some() => {
            let is_present = members(&clues.library, owner).any(|own| own == member);
            if is_present { None } else { for_member(owner, member, clues) }
        }
        _ => for_absent(path, &clues.library),
    }
}

/// The name before `.field` in the line that failed.
fn owner_of(field: &str, clues: &Clues) -> Option<String> {
    let line = clues.location.as_ref()?.source_line()?.text;
    let is_whole =
        |(at, found): &(usize, &str)| !line.as_bytes().get(at + found.len()).is_some_and(is_name_byte);
    let (at, _) = line.match_indices(&format!(".{field}")).find(is_whole)?;
    Some(last_name(&line.as_bytes()[..at]).to_str_lossy().into_owned())
}

pub(crate) fn for_member(owner: &str, name: &str, clues: &Clues) -> Option<String> {
    let tables = clues.functions.iter().filter_map(|full| full.rsplit_once('.'));
    let hosts = tables.filter(|(table, _)| *table == owner || table.rsplit('.').next() == Some(owner));
    let hosts: Vec<_> = hosts.map(|(_, member)| member).filter(|&member| member != name).collect();
    if let Some(found) = nearest(name, hosts.iter().copied()) {
        return Some(format!("did you mean `{owner}.{found}`?"));
    }
    if members(&Library::standard(), owner).next().is_none() {
        if !hosts.is_empty() {
            return Some(format!("`{owner}` has `{}`", hosts[..hosts.len().min(MOST_LISTED)].join("`, `")));
        }
        return suggest(name, own_names(clues));
    }
    let withheld = || (owner == "debug").then(|| format!("a sandbox has no `debug.{name}`"));
    for_absent(&format!("{owner}.{name}"), &clues.library)
        .or_else(|| {
            nearest(name, members(&clues.library, owner))
                .map(|found| format!("did you mean `{owner}.{found}`?"))
        })
        .or_else(withheld)
}

fn for_method(name: &str, clues: &Clues) -> Option<String> {
    let of_table = || members(&clues.library, "table").any(|own| own == name);
    suggest(name, own_names(clues).chain(members(&clues.library, "string")))
        .or_else(|| for_absent(&format!("string.{name}"), &clues.library))
        .or_else(|| {
            instead_of(&format!("table.{name}"))
                .map(|advice| format!("there is no method `{name}`: {advice}"))
        })
        .or_else(|| {
            of_table().then(|| format!("tables have no methods of their own: use `table.{name}(t, ...)`"))
        })
}

/// `require` passes on only the text of a syntax error, so its place has to be found again.
fn for_malformed_module(path: &str, clues: &Clues) -> Option<String> {
    let Lookup::Found(text) = clues.modules.find(path.as_bytes(), MOST_SOURCE) else { return None };
    let error = moonpen_compiler::compile(&text, path.as_bytes()).err()?;
    for_syntax_error(
        &error.message.to_str_lossy(),
        &Location::in_text(path.as_bytes(), Arc::new(text), error.line, error.span),
    )
}

fn for_module(name: &str, clues: &Clues) -> Option<String> {
    if let Some(advice) = for_absent(name, &clues.library) {
        return Some(advice);
    }
    if let Some(stem) = name.strip_suffix(".lua") {
        return Some(format!("`require` takes a module's name, without `.lua`: `{stem}`"));
    }
    let (parent, last) = name.split_at(name.rfind(['.', '/']).map_or(0, |at| at + 1));
    let mut files = clues.modules.list(&parent.replace('.', "/"));
    files.sort();
    let tables = clues.library.names().filter_map(|name| Some(name.split_once('.')?.0));
    let candidates =
        files.iter().map(|file| file.trim_end_matches(".lua")).chain(tables.filter(|_| parent.is_empty()));
    let found = nearest(last, candidates).map(|found| format!("did you mean `{parent}{found}`?"));
    found.or_else(|| clues.modules.is_empty().then(|| NO_MODULES.into()))
}
