//! The API as short lines.

use super::{conditions, one_line};
use crate::gate::{Registry, Signature};

/// The line for one function, class or member.
pub(crate) struct Entry<'a> {
    /// The last word of its name.
    pub name: &'a str,
    /// The word before that, for a function in a table.
    pub table: Option<&'a str>,
    /// What it is about, unless that belongs to a class.
    pub function: Option<&'a Signature>,
    pub text: String,
}

pub(crate) fn entries(registry: &Registry) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for function in registry.functions() {
        let mut words = function.name.rsplit('.');
        let (name, table) = (words.next().unwrap_or_default(), words.next());
        entries.push(Entry { name, table, function: Some(function), text: of_function("", function) });
    }
    for class in registry.classes() {
        let mut add = |name, text| entries.push(Entry { name, table: None, function: None, text });
        let base = class.base.as_ref().map(|base| format!(" extends {base}")).unwrap_or_default();
        add(&class.name, line(&format!("class {}{base}", class.name), &class.description));
        for property in &class.properties {
            let access = if property.is_writable { "" } else { " (read-only)" };
            let head = format!("{}.{}: {}{access}", class.name, property.name, property.type_name);
            add(&property.name, line(&head, &property.description));
        }
        for (sign, functions) in [(':', &class.methods), ('.', &class.operators)] {
            let owner = format!("{}{sign}", class.name);
            functions.iter().for_each(|function| add(&function.name, of_function(&owner, function)));
        }
    }
    entries
}

fn of_function(owner: &str, function: &Signature) -> String {
    let parameters: Vec<_> =
        function.parameters.iter().map(|one| format!("{}: {}", one.name, one.type_name)).collect();
    let arrow = if function.results.is_empty() { "" } else { " -> " };
    let head =
        format!("{owner}{}({}){arrow}{}", function.name, parameters.join(", "), function.results.join(", "));
    line(&head, &format!("{} {}", function.description, conditions(function).join(" ")))
}

fn line(head: &str, comment: &str) -> String {
    match one_line(comment) {
        comment if comment.is_empty() => one_line(head),
        comment => format!("{}  -- {comment}", one_line(head)),
    }
}
