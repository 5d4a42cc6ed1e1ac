//! Times granted files beside C Lua's, and storage. Prints each row's name and milliseconds as JSON.
#![forbid(unsafe_code)]

use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use moonpen::{Owner, Sandbox, Storage};

/// Each has `file`, open on `path`, and returns a checksum. Those that read get what the row before them wrote.
const FILE_ROWS: &[(&str, &str, &str)] = &[
    (
        "write/large",
        "w",
        "local block = ('x'):rep(1 << 20) for _ = 1, 16 do file:write(block) end return file:seek()",
    ),
    ("read/all", "r", "local n = 0 for _ = 1, 8 do file:seek 'set' n = n + #file:read 'a' end return n"),
    (
        "write/lines",
        "w",
        "for i = 1, 5e5 do file:write('a line of some log, number ', i, '\\n') end return file:seek()",
    ),
    ("read/lines", "r", "local n = 0 for line in file:lines() do n = n + #line end return n"),
    ("read/bytes", "r", "local n = 0 for _ = 1, 1e6 do n = n + #file:read(1) end return n"),
    ("write/numbers", "w", "for i = 1, 5e5 do file:write(i / 8, ' ') end return file:seek()"),
    ("read/numbers", "r", "local n = 0 for x in file:lines 'n' do n = n + x * 8 end return n // 1 | 0"),
    ("open", "r", "for _ = 1, 2e4 do io.open(path):close() end return 0"),
];

/// The number of sandboxes that run at once, and what each does: 1,024 calls in all.
const STORAGE_ROWS: &[(&str, usize, &str)] = &[
    ("storage.set/one", 1, "for i = 1, 1024 do storage.set('key' .. i, { score = i }) end"),
    ("storage.set/many", 64, "for i = 1, 16 do storage.set('key' .. i, { score = i }) end"),
    ("storage.get", 1, "for i = 1, 1024 do assert(storage.get('key' .. i).score == i) end"),
];

fn main() -> Result<()> {
    let rounds: u32 = env::args().nth(1).context("expected the number of rounds")?.parse()?;
    // Beside the executable, since the system's folder for such files may be in memory.
    let scratch = || tempfile::tempdir_in(env::current_exe()?.with_file_name(""));
    let (files, data) = (scratch()?, scratch()?);
    let (folder, mut rows) = (files.path().display(), Vec::new());
    for (name, mode, body) in FILE_ROWS {
        let source =
            format!("local path = [[{folder}/file]] local file <close> = io.open(path, '{mode}') {body}");
        let (mut own, mut peer) = (f64::MAX, f64::MAX);
        for _ in 0..rounds {
            let builder = Sandbox::builder();
            let mut sandbox =
                builder.grant(&format!("fs.read={folder}"))?.grant(&format!("fs.write={folder}"))?.build();
            let lua = mlua::Lua::new();
            let ours = timed(&mut own, || sandbox.eval::<i64>(&source))?;
            let theirs =
                timed(&mut peer, || lua.load(&source).eval::<i64>().map_err(|error| error.to_string()));
            ensure!(Ok(ours) == theirs, "{name}: Moonpen gave {ours}, and C Lua {theirs:?}");
        }
        rows.push((name, own, Some(peer)));
    }
    let storage = Storage::open(data.path().join("data.db"))?;
    for (name, sandboxes, source) in STORAGE_ROWS {
        let mut own = f64::MAX;
        for _ in 0..rounds {
            timed(&mut own, || run_at_once(&storage, *sandboxes, source))?;
        }
        rows.push((name, own, None));
    }
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}

fn timed<T>(least_ms: &mut f64, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *least_ms = least_ms.min(start.elapsed().as_secs_f64() * 1e3);
    result
}

fn run_at_once(storage: &Storage, sandboxes: usize, source: &str) -> Result<(), moonpen::Error> {
    let run = |number: usize| {
        Sandbox::builder().storage(storage, Owner::unsigned(&number.to_string()))?.build().run(source)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..sandboxes).map(|number| scope.spawn(move || run(number))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a sandbox does not panic").map(drop))
    })
}
