//! Many sandboxes: at once, one after another, as forks, and on two threads.

use std::path::Path;
use std::thread;

use anyhow::{Context, Result};
use moonpen::{Function, Sandbox, Template};

use crate::check;
use crate::engines::{Embedded, Moonpen, REGISTRY};
use crate::race;

/// How many requests the threads share in one timed run.
const REQUESTS: u32 = 10_000;

fn resident() -> Result<f64> {
    Ok(bench_protocol::process_kib("VmRSS").context("resident memory is known on Linux only")? * 1024.0)
}

/// The resident bytes for each of that many engines, all of which have evaluated something and still work.
pub fn resident_each<E: Embedded>(count: u32) -> Result<f64> {
    E::used()?;
    let before = resident()?;
    let mut engines = (0..count).map(|_| E::used()).collect::<Result<Vec<E>>>()?;
    let grown = resident()? - before;
    engines.iter_mut().try_for_each(|engine| check(engine.integer("return 7")?, 7))?;
    Ok(grown / f64::from(count))
}

/// The resident bytes that a million cycles add, after a thousand.
pub fn leak() -> Result<f64> {
    let after = |cycles| (0..cycles).try_for_each(|_| Moonpen::used().map(drop)).and_then(|()| resident());
    // The first reading takes memory of its own.
    after(1000)?;
    let before = after(1000)?;
    Ok(after(1_000_000)? - before)
}

/// The time to load Penlight into a new sandbox, and to fork one that has it. Each then uses it.
pub fn fork(rounds: u32, folder: &str) -> Result<[f64; 2]> {
    const LOAD: &str = "
        for name in ('utils stringx tablex List Map Set OrderedMap class func seq pretty template lexer \\z
            array2d comprehension operator types'):gmatch '%S+' do _G[name] = require('pl.' .. name) end";
    // Debian's folder for each version of Lua has links into that of the oldest.
    let file = Path::new(folder).join("pl/utils.lua").canonicalize()?;
    let modules = file.ancestors().nth(2).context("Penlight is in no folder")?;
    let loaded = || -> Result<Sandbox> {
        let mut sandbox = Sandbox::builder().module_dir(modules)?.build();
        sandbox.run(LOAD).with_context(|| format!("cannot load Penlight from {folder}"))?;
        Ok(sandbox)
    };
    let try_out = |mut sandbox: Sandbox| check(sandbox.eval::<i64>("return List { 1, 2 }:len()")?, 2);
    let template = loaded()?.into_template()?;
    race(rounds, [&mut || try_out(loaded()?), &mut || try_out(template.fork())])
}

/// The time for a request, which forks a template and calls the host from it, on one thread and on two.
pub fn two_threads(rounds: u32) -> Result<[f64; 2]> {
    let mut sandbox = Sandbox::builder().registry(&REGISTRY).grant("math")?.build();
    let rule: Function = sandbox.eval("return function(n) return add(n, #('x'):rep(n % 10)) end")?;
    let template = sandbox.into_template()?;
    let serve = |template: &Template, count| {
        (0..count).try_for_each(|_| check(template.fork().invoke::<i64>(&rule, 42)?, 44))
    };
    let on = |threads: u32| -> Result<()> {
        thread::scope(|scope| {
            let pool =
                Vec::from_iter((0..threads).map(|_| scope.spawn(|| serve(&template, REQUESTS / threads))));
            pool.into_iter().try_for_each(|thread| thread.join().expect("a request has panicked"))
        })
    };
    Ok(race(rounds, [&mut || on(1), &mut || on(2)])?.map(|ns| ns / f64::from(REQUESTS)))
}
