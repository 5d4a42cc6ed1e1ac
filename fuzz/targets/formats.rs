//! Gives a format and values to `string.pack`, `packsize`, `unpack` and `format`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moonpen_fuzz::Driver;

static DRIVER: Driver = Driver::new(include_str!("formats.lua"), 12);

fuzz_target!(|input: &[u8]| DRIVER.check(input));
