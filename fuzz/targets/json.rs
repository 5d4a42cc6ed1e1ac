//! Decodes the input as JSON, and encodes it again.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moonpen_fuzz::Driver;

static DRIVER: Driver = Driver::new(include_str!("json.lua"), 1);

fuzz_target!(|input: &[u8]| DRIVER.check(input));
