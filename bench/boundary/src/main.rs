//! Measures one row of `bench/run boundary`, and prints the baseline's figure and Moonpen's as JSON.
#![forbid(unsafe_code)]

mod document;
mod engines;
mod scale;

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use engines::{Embedded, Mlua, Moonpen};

/// About how long one timed batch runs, in seconds: so short that some have the processor to themselves.
const BATCH: f64 = 0.001;

/// How many batches of each side make a round.
const BATCHES: u32 = 30;

const CALLS_OUT: i64 = 10_000;

fn check<T: PartialEq + std::fmt::Debug>(result: T, expected: T) -> Result<()> {
    ensure!(result == expected, "the result is {result:?}, not {expected:?}");
    Ok(())
}

/// The least nanoseconds that one run of each takes, over interleaved batches.
fn race(rounds: u32, mut sides: [&mut dyn FnMut() -> Result<()>; 2]) -> Result<[f64; 2]> {
    let (mut best, mut counts) = ([f64::INFINITY; 2], [1; 2]);
    for batch in 0..2 + rounds * BATCHES {
        for (side, work) in sides.iter_mut().enumerate() {
            let start = Instant::now();
            (0..counts[side]).try_for_each(|_| work())?;
            let each = start.elapsed().as_secs_f64() / f64::from(counts[side]);
            counts[side] = (BATCH / each).ceil() as u32;
            if batch >= 2 {
                best[side] = best[side].min(each * 1e9);
            }
        }
    }
    Ok(best)
}

fn fresh<E: Embedded>() -> Result<impl FnMut() -> Result<()>> {
    Ok(|| E::used().map(drop))
}

fn script_to_host<E: Embedded>() -> Result<impl FnMut() -> Result<()>> {
    let mut engine = E::with_add()?;
    let source = "return function(count) local n = 0 for i = 1, count do n = add(n, 2) end return n end";
    let function = engine.function(source)?;
    Ok(move || check(engine.call(&function, CALLS_OUT)?, 2 * CALLS_OUT))
}

fn host_to_script<E: Embedded>() -> Result<impl FnMut() -> Result<()>> {
    let mut engine = E::used()?;
    let function = engine.function("return function(n) return n + 1 end")?;
    Ok(move || check(engine.call(&function, black_box(41))?, 42))
}

fn round_trip<E: Embedded>(bytes: usize) -> Result<impl FnMut() -> Result<()>> {
    let (mut engine, document) = (E::used()?, document::of_size(bytes)?);
    let function = engine.function("return function(document) return document end")?;
    ensure!(engine.round_trip(&function, &document)? == document, "the document has changed");
    Ok(move || engine.round_trip(&function, black_box(&document)).map(drop))
}

/// Memory that one engine has freed would hide some of the other's, so each gets a process.
fn idle_memory(engine: &str) -> Result<f64> {
    let output = Command::new(std::env::current_exe()?).args([engine, "1"]).output()?;
    Ok(serde_json::from_slice::<(Option<f64>, f64)>(&output.stdout)?.1)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [row, rounds, rest @ ..] = &arguments[..] else { bail!("give a row and a number of rounds") };
    let rounds = rounds.parse()?;
    macro_rules! against_mlua {
        ($make:ident($($argument:expr)?)) => {
            race(rounds, [&mut $make::<Mlua>($($argument)?)?, &mut $make::<Moonpen>($($argument)?)?])?
        };
    }
    let both = |[baseline, moonpen]: [f64; 2]| (Some(baseline), moonpen);
    let figures = match row.as_str() {
        "fresh" => both(against_mlua!(fresh())),
        "script_to_host" => both(against_mlua!(script_to_host()).map(|ns| ns / CALLS_OUT as f64)),
        "host_to_script" => both(against_mlua!(host_to_script())),
        "serde_round_trip/1KB" => both(against_mlua!(round_trip(1000))),
        "serde_round_trip/1MB" => both(against_mlua!(round_trip(1_000_000))),
        "idle_memory" => both([idle_memory("idle_mlua")?, idle_memory("idle_moonpen")?]),
        "idle_mlua" => (None, scale::resident_each::<Mlua>(10_000)?),
        "idle_moonpen" => (None, scale::resident_each::<Moonpen>(10_000)?),
        "fork" => both(scale::fork(rounds, rest.first().context("give Penlight's folder")?)?),
        "two_threads" => both(scale::two_threads(rounds)?),
        "live_100000" => (None, scale::resident_each::<Moonpen>(100_000)? * 1e5 / f64::from(1 << 20)),
        "leak" => (None, scale::leak()?),
        _ => bail!("there is no row {row}"),
    };
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}
