//! Searches a subject for a pattern with `find`, `match`, `gmatch` and `gsub`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moonpen_fuzz::Driver;

static DRIVER: Driver = Driver::new(include_str!("patterns.lua"), 4);

fuzz_target!(|input: &[u8]| DRIVER.check(input));
