//! Prints the instructions of the Lua source on standard input.

use std::io::{Read, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut source = Vec::new();
    std::io::stdin().read_to_end(&mut source)?;
    let program = moonpen_compiler::compile(&source, b"=stdin").map_err(|error| error.to_string())?;
    Ok(write!(std::io::stdout(), "{program}")?)
}
