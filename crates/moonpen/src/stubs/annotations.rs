//! The API as a definition file for LuaLS. It is valid Lua, whatever the names and descriptions are.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use moonpen_vm::Library;

use super::{conditions, one_line};
use crate::gate::{ClassSignature, Registry, Signature};

/// The operators that `@operator` can declare, and whose first operand is the object.
const OPERATORS: [&str; 16] = [
    "add", "sub", "mul", "div", "mod", "pow", "idiv", "band", "bor", "bxor", "shl", "shr", "concat", "unm",
    "bnot", "len",
];

/// The tables of the standard library that LuaLS does not know already.
const OWN_TABLES: [&str; 3] = ["capabilities", "json", "storage"];

const JSON: &str = "
json = {}

---Stands for JSON's `null`.
---@type userdata
json.null = nil

---Writes a value as JSON.
---@param value any
---@return string
function json.encode(value) end

---Reads a JSON text.
---@param text string
---@return any
function json.decode(text) end

---Marks a table, or a new one, as an array.
---@param items? table
---@return table
function json.array(items) end
";

pub(super) struct Annotations<'a>(pub &'a Registry);

impl Display for Annotations<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "---@meta _\n{JSON}")?;
        let standard =
            Library::standard().names().filter_map(|name| Some(name.split_once('.')?.0)).collect::<Vec<_>>();
        let mut tables: BTreeSet<_> =
            standard.into_iter().filter(|name| !OWN_TABLES.contains(name)).collect();
        tables.insert("json");
        for function in self.0.functions() {
            let name = &function.name;
            for table in name.match_indices('.').map(|(end, _)| &name[..end]) {
                if tables.insert(table) {
                    writeln!(out, "\n{table} = {{}}")?;
                }
            }
            let parameters = annotate(function, out)?;
            writeln!(out, "function {name}({}) end", parameters.join(", "))?;
        }
        self.0.classes().try_for_each(|class| write_class(class, out))
    }
}

/// Writes what stands above a function, and gives the names of its parameters.
fn annotate(function: &Signature, out: &mut Formatter) -> Result<Vec<String>, fmt::Error> {
    writeln!(out)?;
    comment(&function.description, out)?;
    comment(&conditions(function).join(" "), out)?;
    let mut names = Vec::new();
    for parameter in &function.parameters {
        let name = if parameter.name == "..." { "...".into() } else { lua_name(&parameter.name) };
        writeln!(out, "---@param {name} {}", one_line(&parameter.type_name))?;
        names.push(name);
    }
    for result in &function.results {
        match result.strip_prefix("...") {
            Some(each) => writeln!(out, "---@return {} ...", one_line(each))?,
            None => writeln!(out, "---@return {}", one_line(result))?,
        }
    }
    Ok(names)
}

/// A class is no global, so its table is a local. Each has a block of its own, as a chunk may have only 200 locals.
fn write_class(class: &ClassSignature, out: &mut Formatter) -> fmt::Result {
    writeln!(out, "\ndo")?;
    comment(&class.description, out)?;
    let base = class.base.as_ref().map(|base| format!(": {base}")).unwrap_or_default();
    writeln!(out, "---@class {}{}", class.name, one_line(&base))?;
    for property in &class.properties {
        let key = if lua_name(&property.name) == property.name {
            property.name.clone()
        } else {
            quoted(&property.name)
        };
        let note =
            format!("{} {}", property.description, if property.is_writable { "" } else { "Read-only." });
        let note = Some(one_line(&note)).filter(|note| !note.is_empty()).map(|note| format!(" # {note}"));
        writeln!(out, "---@field {key} {}{}", one_line(&property.type_name), note.unwrap_or_default())?;
    }
    class.operators.iter().try_for_each(|operator| write_operator(operator, out))?;
    let table = lua_name(&class.name);
    writeln!(out, "local {table} = {{}}")?;
    for method in &class.methods {
        let parameters = annotate(method, out)?;
        if lua_name(&method.name) == method.name {
            writeln!(out, "function {table}:{}({}) end", method.name, parameters.join(", "))?;
        } else {
            let parameters = [vec!["self".into()], parameters].concat().join(", ");
            writeln!(out, "{table}{} = function({parameters}) end", quoted(&method.name))?;
        }
    }
    writeln!(out, "end")
}

fn write_operator(operator: &Signature, out: &mut Formatter) -> fmt::Result {
    let name = operator.name.trim_start_matches('_');
    let result =
        operator.results.first().map_or("nil".into(), |first| one_line(first.trim_start_matches('.')));
    let operand = operator.parameters.get(1).map(|second| one_line(&second.type_name));
    match (name, operand) {
        ("index", Some(key)) => writeln!(out, "---@field [{key}] {result}"),
        ("call", _) => writeln!(out, "---@overload fun(...): {result}"),
        _ if !OPERATORS.contains(&name) => Ok(()),
        (_, Some(operand)) => writeln!(out, "---@operator {name}({operand}): {result}"),
        (_, None) => writeln!(out, "---@operator {name}: {result}"),
    }
}

/// A line that starts with `@` or `|` would be read as an annotation, so Markdown's escape comes before it.
fn comment(text: &str, out: &mut Formatter) -> fmt::Result {
    text.lines().map(one_line).try_for_each(|line| {
        writeln!(out, "---{}{line}", if line.starts_with(['@', '|']) { "\\" } else { "" })
    })
}

fn lua_name(text: &str) -> String {
    let name = text.replace(|one: char| !one.is_ascii_alphanumeric(), "_");
    if moonpen_compiler::is_name(&name) { name } else { format!("_{name}") }
}

fn quoted(key: &str) -> String {
    format!("[\"{}\"]", key.as_bytes().escape_ascii())
}
