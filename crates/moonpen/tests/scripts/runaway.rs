//! The cases that never end, and the check that every library function has one.

use bstr::ByteSlice;
use libtest_mimic::{Failed, Trial};
use moonpen::{Budget, ErrorCode, Library, Limits, Value};

use crate::cases::Case;
use crate::modes::{check_next_call, describe, granted, repeatable, timeless};

/// Enough to build inputs that fill the memory limit and then to reach the loop.
const FUEL: u64 = 30_000_000;

/// The most fuel that may be used past the limit: the last piece of work before a checkpoint.
const OVERSHOOT: u64 = 100_000;

/// The same for the `indivisible_*` cases, whose last step may move a million values twice, at two a unit.
const INDIVISIBLE_OVERSHOOT: u64 = 1_000_000;

/// The functions whose work cannot grow with their input, and the names that are no functions.
const CONSTANT_WORK: &str = "
    getmetatable type coroutine.isyieldable coroutine.running coroutine.status debug.getmetatable
    debug.setmetatable io.close io.flush io.tmpfile io.type json.array math.type os.clock os.exit os.tmpname
    string.len

    _VERSION io.stdin json.null math.huge math.mininteger math.pi package.config package.cpath package.loaded
    package.path package.preload package.searchers utf8.charpattern";

pub fn trials() -> Vec<Trial> {
    let cases: Vec<_> = ["runaway", "runaway_granted"].into_iter().flat_map(Case::all_in).collect();
    let mut trials = Vec::new();
    for case in &cases {
        let parts = numbered_parts(case).map(|(number, name)| (Some(number.to_owned()), name));
        for (number, part) in [(None, "all")].into_iter().chain(parts) {
            let (name, case) = (format!("runaway::{}::{part}", case.name), case.clone());
            trials.push(Trial::test(name, move || check(&case, number.as_deref())));
        }
    }
    trials.push(Trial::test("runaway::every_function_has_a_case", move || check_coverage(&cases)));
    trials
}

/// Reads a second line such as `-- Cases: 1 first, 2 second`.
fn numbered_parts(case: &Case) -> impl Iterator<Item = (&str, &str)> {
    let list = case.source.lines().nth(1).and_then(|line| line.to_str().ok()?.strip_prefix("-- Cases: "));
    let parts = list.into_iter().flat_map(|list| list.split(", "));
    parts.map(|part| part.split_once(' ').expect("a part has a number and a name"))
}

fn check(case: &Case, number: Option<&str>) -> Result<(), Failed> {
    let is_about_memory = case.name.starts_with("memory_");
    let limits = if is_about_memory { timeless() } else { Limits { fuel: Some(FUEL), ..timeless() } };
    let mut sandbox = if case.folder == "runaway" { repeatable(limits) } else { granted(limits)? }.build();
    let arguments = Vec::from_iter(number.map(Value::from));
    let error = sandbox.call(&case.compile()?, &arguments).err().ok_or("it ended by itself")?;
    if error.code() != ErrorCode::BudgetExceeded || is_about_memory && error.budget() != Some(Budget::Memory)
    {
        return Err(describe(&error));
    }
    let usage = sandbox.usage();
    let overshoot = if case.name.starts_with("indivisible_") { INDIVISIBLE_OVERSHOOT } else { OVERSHOOT };
    if limits.fuel.is_some_and(|fuel| usage.fuel > fuel + overshoot) {
        return Err(format!("it used {} fuel, of {:?}", usage.fuel, limits.fuel).into());
    }
    // Garbage may take a sandbox this far past its limit before a collection judges what is alive.
    if usage.peak_memory > limits.memory + limits.memory / 4 {
        return Err(format!("it used {} bytes, of {}", usage.peak_memory, limits.memory).into());
    }
    check_next_call(&mut sandbox)
}

fn check_coverage(cases: &[Case]) -> Result<(), Failed> {
    let lines = cases.iter().flat_map(|case| case.source.lines());
    let code: Vec<_> = lines.filter(|line| !line.trim_ascii_start().starts_with(b"--")).collect();
    let is_used = |name: &str| {
        let method = name.strip_prefix("string.").map(|method| format!(":{method}"));
        code.iter()
            .any(|line| mentions(line, name) || method.as_ref().is_some_and(|text| mentions(line, text)))
    };
    let names: Vec<_> = Library::standard().names().collect();
    let exempt: Vec<_> = CONSTANT_WORK.split_whitespace().collect();
    if let Some(stale) = exempt.iter().find(|name| !names.contains(name)) {
        return Err(format!("the library has no {stale}").into());
    }
    let uncovered: Vec<_> =
        names.into_iter().filter(|name| !exempt.contains(name) && !is_used(name)).collect();
    if uncovered.is_empty() {
        Ok(())
    } else {
        Err(format!("no runaway case uses {}", uncovered.join(" ")).into())
    }
}

/// Whether a line has a name or a `:method` as a whole, not as a part of a longer name or as another table's field.
fn mentions(line: &[u8], name: &str) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    line.find_iter(name).any(|at| {
        let is_tail = line[..at].last().is_some_and(|byte| is_word(byte) || b".:".contains(byte));
        (name.starts_with(':') || !is_tail) && !line.get(at + name.len()).is_some_and(is_word)
    })
}
