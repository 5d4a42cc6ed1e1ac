//! Everything that the library can put into a sandbox. A function's number is its place here.

use super::{
    base, boundary, chunks, coroutine, debug, garbage, host_error, io, json, math, os, package, string,
    table, utf8,
};
use crate::heap::{Value, same_name};
use crate::machine::{INTRINSICS, Machine, Native};

/// Something other than a function that scripts find under a name, such as `math.pi`.
#[derive(Clone, Copy)]
pub struct Constant {
    pub name: &'static str,
    pub content: Content,
}

/// What scripts find under a name.
#[derive(Clone, Copy)]
pub enum Content {
    Function(Value),
    Integer(i64),
    Float(f64),
    Text(&'static [u8]),
    Null,
    Globals,
    /// Each sandbox has its own of these two.
    Table(fn(&mut Machine) -> Value),
    Userdata(fn(&mut Machine) -> Value),
}

const GROUPS: &[&[Native]] = &[
    INTRINSICS,
    base::FUNCTIONS,
    chunks::FUNCTIONS,
    garbage::FUNCTIONS,
    coroutine::FUNCTIONS,
    debug::FUNCTIONS,
    host_error::FUNCTIONS,
    io::FUNCTIONS,
    json::FUNCTIONS,
    math::FUNCTIONS,
    os::FUNCTIONS,
    package::FUNCTIONS,
    string::FUNCTIONS,
    table::FUNCTIONS,
    utf8::FUNCTIONS,
    boundary::FUNCTIONS,
];

pub const CONSTANTS: &[&[Constant]] = &[
    base::CONSTANTS,
    io::CONSTANTS,
    json::CONSTANTS,
    math::CONSTANTS,
    package::CONSTANTS,
    table::CONSTANTS,
    utf8::CONSTANTS,
];

const COUNT: usize = {
    let (mut count, mut group) = (0, 0);
    while group < GROUPS.len() {
        count += GROUPS[group].len();
        group += 1;
    }
    count
};

pub const ALL: [Native; COUNT] = {
    let (mut all, mut count, mut group) = ([INTRINSICS[0]; COUNT], 0, 0);
    while group < GROUPS.len() {
        let (place, _) = all.split_at_mut(count).1.split_at_mut(GROUPS[group].len());
        place.copy_from_slice(GROUPS[group]);
        count += GROUPS[group].len();
        group += 1;
    }
    all
};

pub static NATIVES: [Native; COUNT] = ALL;

/// The library function with this name, as a value. A name that none has does not compile.
macro_rules! native {
    ($name:literal) => {
        const { $crate::library::catalog::find($name) }
    };
}
pub(super) use native;

/// Use it through [`native`].
pub const fn find(name: &str) -> Value {
    let mut id = 0;
    while !same_name(ALL[id].name, name) {
        id += 1;
    }
    Value::native(id as u32)
}
