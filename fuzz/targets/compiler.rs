//! Compiles the input, as a host does and as a script does.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use moonpen::{ErrorCode, Limits, Program, Sandbox, Value};
use moonpen_fuzz::{expand, read_error, within};

/// Memory must be linear in the source.
const FIXED_BYTES: usize = 256 << 10;
const BYTES_A_BYTE: usize = 256;

/// Starts of a text that the host treats as a file's, and `load` does not.
const PREAMBLES: [u8; 5] = [b'#', 0x1b, 0xef, 0xfe, 0xff];

static LOAD: LazyLock<Program> =
    LazyLock::new(|| Program::compile("=load", "return (select(2, load(..., '=input')))").unwrap());

fuzz_target!(|input: &[u8]| {
    let source = expand(input);
    let compiled = within(FIXED_BYTES + BYTES_A_BYTE * source.len(), || Program::compile("=input", &source));
    if let Err(error) = &compiled {
        assert_eq!(error.code(), ErrorCode::SyntaxError);
        read_error(error);
        let lines = 1 + source.iter().filter(|byte| b"\r\n".contains(byte)).count();
        assert!(error.line().is_none_or(|line| (1..=lines).contains(&(line as usize))), "{error:?}");
    }

    let may_be_utf16 = source.iter().take(2).any(|&byte| byte == 0);
    if may_be_utf16 || source.first().is_some_and(|byte| PREAMBLES.contains(byte)) {
        return;
    }
    let limits = Limits { time: None, wall: None, ..Limits::default() };
    let mut sandbox = Sandbox::builder().limits(limits).build();
    let values = sandbox.call(&LOAD, &[Value::String(source)]).unwrap();
    let message = values[0].as_bytes().map(String::from_utf8_lossy);
    assert_eq!(message.as_deref(), compiled.as_ref().err().map(|error| error.message()), "`load` differs");
});
