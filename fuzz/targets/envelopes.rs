//! Loads what `string.dump` gives, whole and damaged.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moonpen_fuzz::Driver;

static DRIVER: Driver = Driver::new(include_str!("envelopes.lua"), 3);

fuzz_target!(|input: &[u8]| DRIVER.check(input));
