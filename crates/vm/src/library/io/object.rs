//! Files as Lua values. A standard one is known by its identity, and any other holds the host's number for it.

use crate::heap::{Slot, Table, Value, known};
use crate::host::Stream;
use crate::library::catalog::native;
use crate::machine::{Fault, Machine};
use crate::system::FileId;

#[derive(Clone, Copy, PartialEq)]
pub enum File {
    Stdin,
    Output(Stream),
    Opened(FileId),
    Closed,
}

/// Where a file object is kept in a registered list.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Stdin,
    Stdout,
    Stderr,
    DefaultInput,
    DefaultOutput,
}

impl Place {
    #[inline(always)]
    fn within(self, vm: &Machine, list: Table) -> Slot {
        list.item(&vm.heap, self as i64 + 1).expect("the list has every place")
    }
}

/// The list is made when it is first asked for.
#[inline(always)]
fn files(vm: &mut Machine) -> Table {
    vm.registry.field(&vm.heap, known!("FILE*")).as_table().unwrap_or_else(|| make_files(vm))
}

pub fn kept(vm: &mut Machine, place: Place) -> Value {
    let list = files(vm);
    place.within(vm, list).get(&vm.heap)
}

pub fn keep(vm: &mut Machine, place: Place, object: Value) {
    let list = files(vm);
    place.within(vm, list).set(&mut vm.heap, object);
}

#[cold]
fn make_files(vm: &mut Machine) -> Table {
    let (metatable, methods, list) = (vm.heap.table(0, 5), vm.heap.table(0, 7), vm.heap.table(5, 0));
    // The files get the metatable while it is empty, so that its `__gc` does not give them finalizers.
    let [stdin, stdout, stderr] = [(); 3].map(|()| {
        let file = vm.heap.table(0, 0);
        vm.heap.set_metatable(file, Some(metatable));
        file.hide(&mut vm.heap)
    });
    list.set_items_from(&mut vm.heap, 0, &[stdin, stdout, stderr, stdin, stdout]);
    for (table, field, value) in [
        (methods, "write", native!("file:write")),
        (methods, "flush", native!("file:flush")),
        (methods, "close", native!("file:close")),
        (methods, "lines", native!("file:lines")),
        (methods, "read", native!("file:read")),
        (methods, "seek", native!("file:seek")),
        (methods, "setvbuf", native!("file:setvbuf")),
        (metatable, "__index", methods.into()),
        (metatable, "__name", known!("FILE*").into()),
        (metatable, "__tostring", native!("file __tostring")),
        (metatable, "__close", native!("file __close")),
        (metatable, "__gc", native!("file __close")),
    ] {
        vm.set_field(table, field, value);
    }
    vm.register("FILE*", list);
    list
}

fn metatable(vm: &Machine, list: Table) -> Option<Table> {
    Place::Stdin.within(vm, list).get(&vm.heap).as_userdata()?.metatable(&vm.heap)
}

/// The value for a file that the host has opened.
pub fn make(vm: &mut Machine, id: FileId) -> Value {
    let (object, list) = (vm.heap.table(1, 0), files(vm));
    object.set_items_from(&mut vm.heap, 0, &[id.0.into()]);
    vm.heap.set_metatable(object, metatable(vm, list));
    object.hide(&mut vm.heap)
}

/// Which file a value is, if it is one.
pub fn identify(vm: &mut Machine, value: Value) -> Option<File> {
    let list = files(vm);
    identify_among(vm, list, value)
}

#[inline(always)]
fn identify_among(vm: &Machine, list: Table, value: Value) -> Option<File> {
    let is_kept = |place: Place| place.within(vm, list).get(&vm.heap).is(value);
    if is_kept(Place::Stdout) {
        return Some(File::Output(Stream::Out));
    }
    let object = value.as_userdata()?;
    if !Value::from(object.metatable(&vm.heap)).is(metatable(vm, list).into()) {
        return None;
    }
    Some(match object.item(&vm.heap, 1).and_then(|id| id.get(&vm.heap).as_integer()).map(FileId) {
        Some(id) if vm.host.is_open(id) => File::Opened(id),
        Some(_) => File::Closed,
        None if is_kept(Place::Stdin) => File::Stdin,
        None => File::Output(Stream::Err),
    })
}

pub fn first_argument(vm: &mut Machine) -> Result<File, Fault> {
    identify(vm, vm.argument(1)).ok_or_else(|| vm.wrong_type(1, "FILE*"))
}

/// The first argument or what stands in for it, which must be a file that is not closed.
#[inline]
pub fn open_file(vm: &mut Machine, value: Value) -> Result<File, Fault> {
    match identify(vm, value) {
        Some(File::Closed) => Err(vm.error("attempt to use a closed file")),
        Some(file) => Ok(file),
        None => Err(vm.wrong_type(1, "FILE*")),
    }
}

#[inline]
pub fn open_argument(vm: &mut Machine) -> Result<File, Fault> {
    open_file(vm, vm.argument(1))
}

/// A default file that is not closed, and its value.
#[inline(always)]
pub fn default_file(vm: &mut Machine, default: Place) -> Result<(File, Value), Fault> {
    let list = files(vm);
    let object = default.within(vm, list).get(&vm.heap);
    match identify_among(vm, list, object) {
        Some(File::Closed) | None if default == Place::DefaultInput => {
            Err(vm.error("default input file is closed"))
        }
        Some(File::Closed) | None => Err(vm.error("default output file is closed")),
        Some(file) => Ok((file, object)),
    }
}
