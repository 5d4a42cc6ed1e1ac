//! Runs the input as a script.

#![no_main]

use bstr::ByteSlice;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use moonpen::{Call, Program};
use moonpen_fuzz::{Trial, mutate_lua};

/// `os.clock` is here because it follows fuel, which collections use.
const SEES_COLLECTOR: [&str; 4] = ["__gc", "__mode", "collectgarbage", "clock"];

fuzz_target!(|input: &[u8]| -> Corpus {
    let Ok(program) = Program::compile("input.lua", input) else { return Corpus::Reject };
    let sees_collector = SEES_COLLECTOR.iter().any(|word| input.contains_str(word));
    let call = Call::program(&program);
    let call = if input.len().is_multiple_of(2) { call.then_finalize() } else { call };
    // A script may end in any way, as long as it does so each time.
    let _ = Trial { call, fuel: 60_000, sees_collector }.check();
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, _seed: u32| { mutate_lua(data, size, most) });
