//! The `string` table, and the strings' metatable.

mod arithmetic;
mod bulk;
mod format;
mod layout;
mod pack;
mod replace;
mod search;
mod shortcuts;
mod slices;
mod specification;
mod unpack;

use moonpen_compiler::Operator;

use super::catalog::native;
use crate::heap::Table;
use crate::machine::{Machine, Native, shortcut};
use arithmetic::calculate;
pub(super) use slices::reserve_results;

pub const FUNCTIONS: &[Native] = &[
    Native::new("string.byte", slices::byte).or(shortcuts::byte),
    Native::new("string.char", slices::char).or(shortcuts::char),
    Native::new("string.find", search::find).or(shortcuts::find),
    Native::new("string.format", format::format),
    Native::new("string.gmatch", search::gmatch),
    Native::new("string.gsub", replace::gsub),
    Native::new("string.len", slices::len)
        .or(shortcut!(|heap, _| [string] => Some(string.as_string()?.len(heap)))),
    Native::new("string.lower", bulk::lower).or(shortcut!(|heap, meter|
        [string] => bulk::transform_small(heap, meter, string.as_string()?, <[u8]>::make_ascii_lowercase)
    )),
    Native::new("string.match", search::first_match).or(shortcuts::first_match),
    Native::new("string.pack", pack::pack),
    Native::new("string.packsize", pack::packsize).or(shortcuts::packsize),
    Native::new("string.rep", bulk::rep),
    Native::new("string.reverse", bulk::reverse).or(shortcut!(|heap, meter|
        [string] => bulk::transform_small(heap, meter, string.as_string()?, <[u8]>::reverse)
    )),
    Native::new("string.sub", slices::sub).or(shortcuts::sub),
    Native::new("string.unpack", unpack::unpack).or(shortcuts::unpack),
    Native::new("string.upper", bulk::upper).or(shortcut!(|heap, meter|
        [string] => bulk::transform_small(heap, meter, string.as_string()?, <[u8]>::make_ascii_uppercase)
    )),
    Native::new("gmatch step", search::gmatch_step).or(shortcuts::gmatch_step).unlisted(),
    Native::new("string add", |vm| calculate(vm, Operator::Add)).unlisted(),
    Native::new("string sub", |vm| calculate(vm, Operator::Sub)).unlisted(),
    Native::new("string mul", |vm| calculate(vm, Operator::Mul)).unlisted(),
    Native::new("string mod", |vm| calculate(vm, Operator::Mod)).unlisted(),
    Native::new("string pow", |vm| calculate(vm, Operator::Pow)).unlisted(),
    Native::new("string div", |vm| calculate(vm, Operator::Div)).unlisted(),
    Native::new("string idiv", |vm| calculate(vm, Operator::FloorDiv)).unlisted(),
    Native::new("string unm", |vm| calculate(vm, Operator::Negate)).unlisted(),
];

/// The longest string that C Lua's `rep` and `packsize` agree to.
const LONGEST: usize = i32::MAX as usize;

/// Gives strings their methods and their arithmetic.
pub(super) fn fill_metatable(vm: &mut Machine, methods: Table) {
    let fields = [
        ("__index", methods.into()),
        ("__add", native!("string add")),
        ("__sub", native!("string sub")),
        ("__mul", native!("string mul")),
        ("__mod", native!("string mod")),
        ("__pow", native!("string pow")),
        ("__div", native!("string div")),
        ("__idiv", native!("string idiv")),
        ("__unm", native!("string unm")),
    ];
    for (name, value) in fields {
        vm.set_field(vm.string_metatable, name, value);
    }
}
