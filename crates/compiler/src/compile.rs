//! Runs the phases in turn: source to tree, tree to instructions.

use std::sync::Arc;

use crate::error::{CompileError, SyntaxError};
use crate::generator::{Excess, Generator, Output};
use crate::lexer::Lexer;
use crate::parser::Parser;
use crate::program::{Chunk, Program};
use crate::strings::Strings;
use crate::watch::{Part, Result, Stop, Watch};

/// Compiles a chunk. `name` is as `load` takes it: `@file`, `=label`, or else the source itself.
///
/// The source is taken as it is: skipping a byte order mark or a `#!` line is up to whoever read the file.
///
/// A function may have 200 locals in scope, 255 upvalues and 254 registers. Syntax may nest 200 levels deep, and
/// blocks and operations together 300. Chains such as `a + b + c` or `a.b.c` do not count as nesting. A chunk may
/// have 512 MiB. Past any of these, the result is a syntax error that says which.
pub fn compile(source: &[u8], name: &[u8]) -> std::result::Result<Program, SyntaxError> {
    compile_watched(source, name, &mut |_| true).map_err(|error| match error {
        CompileError::Syntax(error) => error,
        CompileError::Interrupted => unreachable!("this watcher never interrupts"),
    })
}

/// Compiles a chunk, and tells `watch` every few tens of microseconds how many bytes the compiler holds.
///
/// The calls and their figures depend only on the source and name, and a small chunk may cause none. When `watch`
/// returns false, compilation stops.
pub fn compile_watched(
    source: &[u8],
    name: &[u8],
    watch: &mut dyn FnMut(usize) -> bool,
) -> std::result::Result<Program, CompileError> {
    let failure = |fault: Option<SyntaxError>| fault.map_or(CompileError::Interrupted, CompileError::Syntax);

    let lexer = Lexer::new(source, name, Watch::new(watch)).map_err(|Stop| failure(None))?;
    let mut parser = Parser::new(lexer, source.len());
    parser.parse(source.len()).map_err(|Stop| failure(parser.lexer.fault.take()))?;
    let Parser { lexer: Lexer { strings, mut watch, .. }, mut tree, .. } = parser;

    let mut generator = Generator::new(&mut tree, &strings, &mut watch);
    generator.generate().map_err(|Stop| {
        failure(generator.excess.take().map(|Excess { problem, line, offset }| {
            SyntaxError::new(name, line, offset..offset + 1, problem.as_bytes())
        }))
    })?;
    let output = generator.output;
    assemble(source, name, strings, output, &mut watch).map_err(|Stop| failure(None))
}

fn assemble(
    source: &[u8],
    name: &[u8],
    mut strings: Strings,
    output: Output,
    watch: &mut Watch,
) -> Result<Program> {
    /// The chunk's own fields and reference counts.
    const HEADER_BYTES: usize = 192;

    watch.set(Part::Output, output.held());
    let mut copy = |besides, bytes: &[u8]| {
        let mut copy = Vec::with_capacity(bytes.len());
        watch.append(Part::Text, besides, &mut copy, bytes).map(|()| copy.into_boxed_slice())
    };
    let string_bytes = strings.trim();
    let mut chunk = Chunk {
        name: copy(0, name)?,
        source: copy(name.len(), source)?,
        bytes: HEADER_BYTES + name.len() + source.len() + string_bytes + output.held(),
        functions: output.functions,
        main: 0,
        string_bytes: strings.bytes,
        strings: strings.ranges,
        record_fields: output.record_fields,
        records: output.records,
    };
    chunk.record_fields.shrink_to_fit();
    chunk.records.shrink_to_fit();
    Ok(Program(Arc::new(chunk)))
}
