//! Steering mutations towards Lua that compiles, since a syntax error never reaches the interpreter.

use libfuzzer_sys::fuzzer_mutate;
use moonpen::Program;

const ATTEMPTS: usize = 12;

/// Gives the first of libFuzzer's own mutations that compiles, or else the last one tried.
pub fn mutate_lua(data: &mut [u8], size: usize, most: usize) -> usize {
    let original = data[..size].to_vec();
    for _ in 1..ATTEMPTS {
        let mutated = fuzzer_mutate(data, size, most);
        if Program::compile("=mutant", &data[..mutated]).is_ok() {
            return mutated;
        }
        data[..size].copy_from_slice(&original);
    }
    fuzzer_mutate(data, size, most)
}
