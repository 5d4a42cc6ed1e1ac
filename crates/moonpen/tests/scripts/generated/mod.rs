//! Seeded programs, which must print the same on Moonpen as on C Lua.

mod grammar;
mod writer;

use std::ops::Range;

use bstr::ByteSlice;
use libtest_mimic::{Failed, Trial};
use moonpen::{Program, Value};

use crate::c_lua::Reference;
use crate::modes::{Script, compare};
use grammar::Grammar;

const DRIVER: &str = include_str!("driver.lua");

const GRAMMARS: [(&str, &str); 6] = [
    ("programs", include_str!("programs.grammar")),
    ("syntax", include_str!("syntax.grammar")),
    ("patterns", include_str!("patterns.grammar")),
    ("formats", include_str!("formats.grammar")),
    ("numerals", include_str!("numerals.grammar")),
    ("tables", include_str!("tables.grammar")),
];

const DEFAULT_COUNT: u64 = 2000;

/// One seed in this many also runs sliced, and one stressed and starved.
const SLICED_ONE_IN: u64 = 10;
const STRESSED_ONE_IN: u64 = 100;

/// A run stops after this many failures, since one fault tends to show in many programs.
const MOST_FAILURES: usize = 3;

pub fn trials() -> Vec<Trial> {
    let setting = |name, default| {
        std::env::var(name)
            .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
    };
    let first = setting("MOONPEN_SEED", 0);
    let end = first + setting("MOONPEN_COUNT", DEFAULT_COUNT);
    let trial = |(name, text)| Trial::test(format!("generated::{name}"), move || check_all(text, first..end));
    GRAMMARS.map(trial).into()
}

fn check_all(grammar: &str, seeds: Range<u64>) -> Result<(), Failed> {
    let grammar = Grammar::read(grammar);
    let (driver, reference) = (Program::compile("=driver", DRIVER)?, Reference::new("=driver", DRIVER)?);
    let failures = seeds.filter_map(|seed| {
        let source = writer::write(&grammar, seed);
        let failure = check(&driver, &reference, &source, seed).err()?;
        let listing: String = source.lines().zip(1..).map(|(line, n)| format!("{n:4}  {line}\n")).collect();
        Some(format!("MOONPEN_SEED={seed}\n{listing}{}\n", failure.message().unwrap_or_default()))
    });
    let report: String = failures.take(MOST_FAILURES).collect();
    if report.is_empty() { Ok(()) } else { Err(report.into()) }
}

fn check(driver: &Program, reference: &Reference, source: &str, seed: u64) -> Result<(), Failed> {
    let script = Script { arguments: vec![Value::from(source)], ..Script::new(driver.clone()) };
    let expected = reference.output(source)?;
    let plain = script.run()?;
    // The sign of a NaN depends on the processor.
    let (expected, actual) = (expected.replace("-nan", "nan"), plain.output.replace("-nan", "nan"));
    compare("Moonpen", &actual, &expected).map_err(|difference| {
        let difference = difference.message().unwrap_or_default();
        format!("{difference}\nC Lua:\n{}\nMoonpen:\n{}", expected.as_bstr(), actual.as_bstr())
    })?;
    if seed.is_multiple_of(SLICED_ONE_IN) {
        script.check_sliced(&plain)?;
    }
    if seed.is_multiple_of(STRESSED_ONE_IN) {
        script.check_stressed(&plain)?;
        script.check_starved(&plain)?;
    }
    Ok(())
}
