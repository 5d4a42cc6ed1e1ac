//! Which capability a use of a function needs.

use bstr::ByteSlice;
use moonpen_compiler::Argument;

use super::surface::Surface;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Need {
    /// `None` means that no grant would do.
    pub capability: Option<String>,
    pub scope: Option<String>,
    /// Whether it is needed whatever the arguments turn out to be.
    pub is_certain: bool,
}

/// `arguments` are those of a call. A function that is only passed on has none.
pub(super) fn needs(function: &str, arguments: Option<[Argument; 2]>, surface: &Surface) -> Vec<Need> {
    use Argument::{Absent, Computed, Literal};

    let need =
        |capability: &str, is_certain| Need { capability: Some(capability.into()), scope: None, is_certain };
    let (certain, possible) = (|capability| need(capability, true), |capability| need(capability, false));
    if surface.missing_part(function).is_some() {
        return Vec::new();
    }
    match (function, arguments.unwrap_or([Computed; 2])) {
        ("io.open", [_, Absent]) | ("io.lines" | "io.input", [Literal(_), _]) => vec![certain("fs.read")],
        ("io.open", [_, Literal([b'r' | b'a', b'+', ..])]) => {
            vec![certain("fs.write"), certain("fs.read")]
        }
        ("io.open", [_, Literal([b'r', ..])]) => vec![certain("fs.read")],
        ("io.open", [_, Literal(_)]) | ("io.output", [Literal(_), _]) => vec![certain("fs.write")],
        ("io.open", _) => vec![possible("fs.read"), possible("fs.write")],
        ("io.output", [Computed, _]) => vec![possible("fs.write")],
        ("os.remove" | "os.rename" | "os.tmpname" | "io.tmpfile", _) => vec![certain("fs.write")],
        ("io.lines", [Computed, _]) if arguments.is_some() => vec![certain("fs.read")],
        ("io.lines", [Absent, _]) | ("io.read" | "io.stdin.read" | "io.stdin.lines", _) => {
            vec![certain("stdin")]
        }
        ("io.lines" | "io.input", _) => vec![possible("fs.read"), possible("stdin")],
        ("io.stdin", _) => vec![possible("stdin")],
        ("os.getenv", [Literal(name), _]) => {
            vec![Need { scope: Some(name.to_str_lossy().into_owned()), ..certain("env") }]
        }
        ("os.getenv", _) => vec![certain("env")],
        ("require", [Literal(b"sandbox"), _]) => vec![certain("sandbox")],
        ("require", [Computed, _]) => vec![possible("sandbox")],
        ("os.execute" | "io.popen" | "package.loadlib", _) => {
            vec![Need { capability: None, scope: None, is_certain: arguments.is_some() }]
        }
        _ => surface.members.get(function).into_iter().flatten().map(|own| certain(own)).collect(),
    }
}

/// The capabilities of a table's members, for a table that is passed on or searched as a whole.
pub(super) fn needs_within(table: &str, surface: &Surface) -> impl Iterator<Item = String> {
    let is_inside = move |name: &&String| {
        table.is_empty() || name.strip_prefix(table).is_some_and(|rest| rest.starts_with('.'))
    };
    let members = surface.members.keys().filter(is_inside);
    members.flat_map(|name| needs(name, None, surface)).filter_map(|need| need.capability)
}
