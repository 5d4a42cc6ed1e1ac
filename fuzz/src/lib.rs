//! What the fuzz targets share: reading an input, and running Lua while checking Moonpen's promises.

#![forbid(unsafe_code)]

mod driver;
mod input;
mod memory;
mod mutation;
mod trial;

pub use driver::Driver;
pub use input::{expand, fields};
pub use memory::within;
pub use mutation::mutate_lua;
pub use trial::{Trial, read_error};
