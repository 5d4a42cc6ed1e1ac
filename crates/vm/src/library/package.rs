//! `require` and the `package` table. Files are the host's modules, and there is no native code to load.

use bstr::ByteSlice;

use super::catalog::{Constant, Content, native};
use super::chunks::{Loading, Source, read_module};
use super::host_error::deny;
use crate::heap::{Table, Value};
use crate::machine::{Fault, Machine, Native, Outcome, Task, excerpt};
use crate::system::Authority;

pub const FUNCTIONS: &[Native] = &[
    Native::new("require", require),
    Native::new("package.loadlib", |vm| Err(deny(vm, Authority::NativeCode))),
    Native::new("package.searchpath", search_path),
    Native::new("preload searcher", search_preload).unlisted(),
    Native::new("file searcher", search_files).unlisted(),
    Native::new("addition searcher", search_additions).unlisted(),
    Native::new("addition loader", |vm| vm.give(vm.bound(0).get(&vm.heap))).unlisted(),
];

/// The library's tables that Lua lacks. Many programs bring modules of these names, which must win.
const ADDITIONS: [&str; 3] = ["json", "storage", "capabilities"];

const DEFAULT_PATH: &[u8] = b"?.lua;?/init.lua";

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "package.config", content: Content::Text(b"/\n;\n?\n!\n-\n") },
    Constant { name: "package.cpath", content: Content::Text(b"") },
    Constant {
        name: "package.loaded",
        content: Content::Table(|vm| kept_table(vm, "package.loaded").into()),
    },
    Constant { name: "package.path", content: Content::Text(DEFAULT_PATH) },
    Constant {
        name: "package.preload",
        content: Content::Table(|vm| kept_table(vm, "package.preload").into()),
    },
    Constant { name: "package.searchers", content: Content::Table(searchers) },
];

/// No file's name is longer, so a longer one is not looked for.
const LONGEST_PATH: usize = 4096;

fn kept_table(vm: &mut Machine, name: &str) -> Table {
    vm.registered_or(name, |vm| vm.heap.table(0, 0).into())
        .as_table()
        .expect("only tables are kept under these names")
}

/// It is kept, so that `require` still goes by it when the rules have taken it out of `package`.
fn searchers(vm: &mut Machine) -> Value {
    vm.registered_or("package.searchers", make_searchers)
}

fn make_searchers(vm: &mut Machine) -> Value {
    let list = vm.heap.table(3, 0);
    list.set_items_from(
        &mut vm.heap,
        0,
        &[native!("preload searcher"), native!("file searcher"), native!("addition searcher")],
    );
    list.into()
}

/// Lets `require` find the library's own tables.
pub(super) fn note_loaded(vm: &mut Machine, tables: &[(&str, Table)]) {
    let loaded = kept_table(vm, "package.loaded");
    let name = vm.heap.string(b"_G");
    vm.set_field(loaded, "_G", vm.globals.field(&vm.heap, name));
    let starting = vm.heap.table(0, tables.len());
    vm.register("table", starting);
    for &(name, table) in tables {
        vm.set_field(starting, name, table);
        if !ADDITIONS.contains(&name) {
            vm.set_field(loaded, name, table);
        }
    }
}

/// A field of the `package` table, or its default in a sandbox whose library lacks that field.
fn setting(vm: &mut Machine, name: &str, default: fn(&mut Machine) -> Value) -> Value {
    let name = vm.heap.string(name.as_bytes());
    let value = vm.starting_table("package").map_or(Value::NIL, |package| package.field(&vm.heap, name));
    if value.is_nil() { default(vm) } else { value }
}

fn require(vm: &mut Machine) -> Outcome {
    vm.string(1)?;
    vm.set_height(1);
    vm.start(Require::Looking)
}

/// The stack holds the name, the searchers, and then what a call gave.
#[derive(Clone)]
enum Require {
    Looking,
    /// That many searchers have been asked.
    Searching(i64),
    Loading,
    Storing,
}

impl Task for Require {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (name, loaded) = (vm.slot(1), kept_table(vm, "package.loaded"));
        match *self {
            Require::Looking => {
                let module = vm.get(loaded.into(), name)?;
                if module.is_true() {
                    return vm.give(module);
                }
                let searchers = setting(vm, "searchers", searchers);
                searchers.as_table().ok_or_else(|| vm.error("'package.searchers' must be a table"))?;
                vm.push(searchers);
                self.ask_next(vm, 0)
            }
            Require::Searching(asked) => {
                vm.set_height(4);
                let (found, extra) = (vm.slot(3), vm.slot(4));
                if found.is_function() {
                    vm.set_height(2);
                    [extra, found, name, extra].into_iter().for_each(|value| vm.push(value));
                    *self = Require::Loading;
                    return Err(vm.call_stacked(4));
                }
                if let Some(report) = vm.coerce_to_string(found) {
                    vm.text.push(b"\n\t");
                    vm.text.push_string(&vm.heap, report);
                }
                vm.set_height(2);
                self.ask_next(vm, asked)
            }
            Require::Loading | Require::Storing => {
                vm.set_height(4);
                if matches!(self, Require::Loading) && !vm.slot(4).is_nil() {
                    vm.set(loaded.into(), name, vm.slot(4))?;
                }
                *self = Require::Storing;
                if vm.raw_get(loaded, name)?.is_nil() {
                    vm.raw_set(loaded, name, true)?;
                }
                let module = vm.raw_get(loaded, name)?;
                vm.give_all([module, vm.slot(3)])
            }
        }
    }
}

impl Require {
    fn ask_next(&mut self, vm: &mut Machine, asked: i64) -> Outcome {
        let searcher =
            vm.slot(2).as_table().map_or(Value::NIL, |searchers| searchers.get(&vm.heap, (asked + 1).into()));
        if searcher.is_nil() {
            let (name, reports) = (vm.string(1)?, vm.finish_small_text());
            let reports = reports.map_or(&[][..], |reports| reports.bytes(&vm.heap));
            return Err(
                vm.error([b"module '", excerpt(name.bytes(&vm.heap)), b"' not found:", reports].concat())
            );
        }
        vm.push(searcher);
        vm.push(vm.slot(1));
        *self = Require::Searching(asked + 1);
        Err(vm.call_stacked(3))
    }
}

fn search_preload(vm: &mut Machine) -> Outcome {
    let (name, preload) = (vm.string(1)?, kept_table(vm, "package.preload"));
    let loader = vm.get(preload.into(), name)?;
    if loader.is_nil() {
        let report = [b"no field package.preload['", excerpt(name.bytes(&vm.heap)), b"']"].concat();
        vm.text.push(&report);
        return vm.give_text();
    }
    let extra = vm.heap.string(b":preload:");
    vm.give_all([loader, extra.into()])
}

fn search_additions(vm: &mut Machine) -> Outcome {
    let name = vm.string(1)?.bytes(&vm.heap);
    if name == b"sandbox" {
        return vm.give(native!("sandbox loader"));
    }
    let addition = ADDITIONS.into_iter().find(|addition| addition.as_bytes() == name);
    let loader = addition
        .and_then(|name| vm.starting_table(name))
        .map(|table| vm.heap.bind(native!("addition loader"), &[table.into()]));
    vm.give(loader)
}

/// Tries each template of the path at position 2 of the stack, and lists the misses in the text.
#[derive(Clone)]
struct Search {
    name: Vec<u8>,
    /// Where the next template starts.
    at: usize,
}

struct Found {
    file: Vec<u8>,
    text: Vec<u8>,
}

impl Search {
    fn new(vm: &mut Machine, separator: &[u8], replacement: &[u8]) -> Result<Search, Fault> {
        let name = excerpt(vm.string(1)?.bytes(&vm.heap));
        let name =
            if separator.is_empty() { name.to_vec() } else { substitute(name, separator, replacement) };
        vm.charge(name.len());
        Ok(Search { name, at: 0 })
    }

    /// The first file that exists.
    fn step(&mut self, vm: &mut Machine) -> Result<Option<Found>, Fault> {
        let path = vm.slot(2).as_string().expect("the caller checked it");
        while let Some(rest) = path.bytes(&vm.heap).get(self.at..) {
            let template = rest[..rest.len().min(LONGEST_PATH)].split_str(";").next().unwrap_or_default();
            let (file, next) = (substitute(template, b"?", &self.name), self.at + template.len() + 1);
            vm.checkpoint()?;
            let reason = match read_module(vm, &file)? {
                Ok(text) => return Ok(Some(Found { file, text })),
                Err(reason) => reason.map(|reason| format!(" ({reason})")).unwrap_or_default(),
            };
            vm.text.push(if self.at > 0 { b"\n\t" } else { b"" });
            vm.text.push(&[b"no file '", &file[..], b"'", excerpt(reason.as_bytes())].concat());
            self.at = next;
        }
        Ok(None)
    }
}

/// Replaces each `mark`, and stops once the result is too long to be a file's name.
fn substitute(text: &[u8], mark: &[u8], replacement: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    for (index, piece) in text.split_str(mark).enumerate() {
        if result.len() <= LONGEST_PATH {
            result.extend_from_slice(if index > 0 { replacement } else { b"" });
            result.extend_from_slice(piece);
        }
    }
    result
}

fn search_path(vm: &mut Machine) -> Outcome {
    vm.string(1)?;
    vm.string(2)?;
    let mut text = |position, default: &[u8]| {
        Ok(vm.optional_string(position)?.map_or(default, |text| excerpt(text.bytes(&vm.heap))).to_vec())
    };
    let (separator, replacement) = (text(3, b".")?, text(4, b"/")?);
    let search = Search::new(vm, &separator, &replacement)?;
    vm.start(SearchPath(search))
}

#[derive(Clone)]
struct SearchPath(Search);

impl Task for SearchPath {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if let Some(Found { file, .. }) = self.0.step(vm)? {
            let file = vm.heap.string(&file);
            return vm.give(file);
        }
        let misses = vm.finish_text()?;
        vm.give_all([Value::NIL, misses.into()])
    }
}

fn search_files(vm: &mut Machine) -> Outcome {
    let search = Search::new(vm, b".", b"/")?;
    let path = setting(vm, "path", |vm| vm.heap.string(DEFAULT_PATH).into());
    let path = vm.coerce_to_string(path).ok_or_else(|| vm.error("'package.path' must be a string"))?;
    vm.set_height(1);
    vm.push(path);
    vm.push(vm.globals);
    vm.start(SearchFiles { search, found: None })
}

#[derive(Clone)]
struct SearchFiles {
    search: Search,
    found: Option<(Vec<u8>, Loading)>,
}

impl Task for SearchFiles {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (file, loading) = match &mut self.found {
            Some(found) => found,
            None => match self.search.step(vm)? {
                Some(Found { file, text }) => self
                    .found
                    .insert((file.clone(), Loading::new(Source::file(&file, text), b"bt".into(), 3))),
                None => return vm.give_text(),
            },
        };
        match loading.step(vm)? {
            Ok(loader) => {
                let file = vm.heap.string(file);
                vm.give_all([loader, file.into()])
            }
            Err(problem) => {
                let name = excerpt(vm.string(1)?.bytes(&vm.heap));
                let problem = problem.as_string().map_or(&[][..], |problem| problem.bytes(&vm.heap));
                Err(vm.error(
                    [b"error loading module '", name, b"' from file '", file, b"':\n\t", problem].concat(),
                ))
            }
        }
    }
}
