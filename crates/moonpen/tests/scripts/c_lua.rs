//! C Lua 5.4, built by mlua with `LUA_COMPAT_5_3` as the stock interpreter is.
//!
//! It lacks the `debug` library, which mlua opens only for unsafe code.

use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::Failed;
use mlua::{Function, Lua, LuaString};

const CHILD_SCRIPT: &str = "MOONPEN_C_LUA_SCRIPT";

/// What a file prints. It runs in a second copy of this program, so that C Lua's own `print` and `io` do the printing.
pub fn output(file: &Path) -> Result<Vec<u8>, Failed> {
    let child = Command::new(std::env::current_exe()?)
        .current_dir(file.parent().ok_or("the file has no folder")?)
        .env(CHILD_SCRIPT, file.file_name().ok_or("the file has no name")?)
        .env("TZ", "UTC")
        .output()?;
    if !child.status.success() {
        return Err(format!("C Lua: {}: {}", child.status, String::from_utf8_lossy(&child.stderr)).into());
    }
    Ok(child.stdout)
}

/// Runs the file and gives the status to exit with, if [`output`] started this process.
pub fn serve_as_child() -> Option<ExitCode> {
    let file = std::env::var_os(CHILD_SCRIPT)?;
    let outcome = Lua::new().load(Path::new(&file)).exec().inspect_err(|error| eprintln!("{error}"));
    Some(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A chunk that is called many times, each time with one string, and prints one string.
pub struct Reference {
    lua: Lua,
    chunk: Function,
}

impl Reference {
    pub fn new(name: &str, source: &str) -> mlua::Result<Reference> {
        let lua = Lua::new();
        // A program that a grammar has let run away must fail its test, and not exhaust the machine.
        lua.set_memory_limit(256 << 20)?;
        lua.load("function print(text) printed = text .. '\\n' end").exec()?;
        let chunk = lua.load(source).set_name(name).into_function()?;
        Ok(Reference { lua, chunk })
    }

    pub fn output(&self, argument: &str) -> mlua::Result<Vec<u8>> {
        self.chunk.call::<()>(argument)?;
        Ok(self.lua.globals().get::<LuaString>("printed")?.as_bytes().to_vec())
    }
}
