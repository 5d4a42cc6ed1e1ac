//! Runs Lua scripts on Moonpen and on C Lua: the files in `tests/cases`, generated programs and the official suite.
//! `docs/testing.md` tells how to add a case and how to reproduce a failure.

mod c_lua;
mod cases;
mod generated;
mod modes;
mod official;
mod runaway;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    if let Some(status) = c_lua::serve_as_child() {
        return status;
    }
    let trials = [official::trials(), generated::trials(), cases::trials(), runaway::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
