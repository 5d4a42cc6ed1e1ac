//! A Lua script that is given an input's fields, and asserts properties of the library on them.

use std::sync::OnceLock;

use moonpen::{Call, Program};

use crate::input::fields;
use crate::trial::Trial;

/// Enough to go through the longest field a few times.
const FUEL: u64 = 400_000;

/// A script that takes strings as `...`, and raises an error only if a property is broken.
pub struct Driver {
    source: &'static str,
    most_fields: usize,
    program: OnceLock<Program>,
}

impl Driver {
    pub const fn new(source: &'static str, most_fields: usize) -> Driver {
        Driver { source, most_fields, program: OnceLock::new() }
    }

    /// Panics unless the script returns or a budget stops it.
    pub fn check(&self, input: &[u8]) {
        let program = self.program.get_or_init(|| Program::compile("=driver", self.source).unwrap());
        let call = Call::program(program).arguments(fields(input, self.most_fields));
        if let Err(error) = (Trial { call, fuel: FUEL, sees_collector: false }).check() {
            assert!(error.budget().is_some(), "{error:?}");
        }
    }
}
