//! Tests of the compiler through its public interface.

mod checker;
mod code;
mod contract;
mod limits;
mod messages;
mod names;
mod numerals;
mod random_source;
mod watching;

use moonpen_compiler::{Program, compile};

/// Compiles a chunk that must be accepted, and checks what comes out.
fn accepted(source: &str) -> Program {
    let program =
        compile(source.as_bytes(), b"=t").unwrap_or_else(|error| panic!("{error} in {source:.2000}"));
    if let Err(breach) = checker::check(&program) {
        panic!("{breach} in {source:.2000}\n{:.20000}", program.to_string());
    }
    program
}

/// The message for a chunk that must be refused.
fn refusal(source: &str) -> String {
    match compile(source.as_bytes(), b"=t") {
        Ok(_) => panic!("accepted {source:.2000}"),
        Err(error) => error.to_string(),
    }
}
