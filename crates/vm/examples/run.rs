//! Runs a Lua file on the bare engine: `run FILE [ARGS...]`. MODULES (folders, separated by colons), FUEL, TIME_MS,
//! MEMORY_MB, SLICE and STRESS are read from the environment, and the usage is printed if USAGE is set.

use std::io::Write;
use std::time::Duration;

use moonpen_vm::{
    Authority, Budgets, Chunk, Ending, Host, HostError, Library, Lookup, Request, Settings, Slice, Stream, Vm,
};

struct Terminal;

impl Host for Terminal {
    fn write(&mut self, _: Stream, bytes: &[u8]) {
        let _ = std::io::stdout().write_all(bytes);
    }

    fn keeps_output(&self) -> bool {
        false
    }

    fn now(&mut self) -> i64 {
        std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64)
    }

    fn is_clock_fixed(&self) -> bool {
        false
    }

    fn module(&mut self, path: &[u8], _: usize) -> Lookup {
        let (folders, path) = (std::env::var("MODULES").unwrap_or(".".into()), String::from_utf8_lossy(path));
        folders
            .split(':')
            .find_map(|folder| std::fs::read(format!("{folder}/{path}")).ok())
            .map_or(Lookup::Missing, Lookup::Found)
    }

    fn deny(&mut self, function: &str, authority: Authority) -> HostError {
        let grant = match authority {
            Authority::ReadFile => "fs.read",
            Authority::WriteFile => "fs.write",
            Authority::Stdin => "stdin",
            _ => "what no grant gives",
        };
        HostError {
            code: "CAPABILITY_DENIED".into(),
            message: format!("{function} needs {grant}"),
            help: None,
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse::<u64>().ok());
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("which file?")?;
    let program = moonpen_compiler::compile(&std::fs::read(&path)?, format!("@{path}").as_bytes())?;
    let memory = (number("MEMORY_MB").unwrap_or(64) as usize) << 20;
    let mut vm = Vm::new(
        &Settings { memory, seed: 1, library: Library::standard(), stress: number("STRESS") },
        Box::new(Terminal),
    );
    let time = number("TIME_MS").map(Duration::from_millis);
    let budgets = Budgets { fuel: number("FUEL"), time, wall: None, output: 16 << 20, source: 16 << 20 };
    let (chunk, arguments) = (Chunk::Compiled(program), arguments.map(Into::into).collect());
    vm.start(Request { globals: [].into(), chunk, arguments, finalizes: true }, budgets);
    let ending =
        std::iter::repeat_with(|| vm.run(Slice { fuel: number("SLICE"), time: None })).flatten().next();
    if std::env::var_os("USAGE").is_some() {
        eprintln!("{:?}", vm.reading());
    }
    match ending {
        Some((Ending::Returned(_), _)) | None => return Ok(()),
        Some((Ending::Raised(error), traceback)) => {
            eprintln!("{}\n\t{}", error.message, traceback.lines.join("\n\t"))
        }
        Some((Ending::Stopped(stop), _)) => eprintln!("{stop:?}"),
        Some((other, _)) => eprintln!("{other:?}"),
    }
    std::process::exit(1)
}
