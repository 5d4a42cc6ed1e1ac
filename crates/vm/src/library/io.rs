//! The `io` table. The only files are the three standard ones: what is written goes to the host, and whatever needs
//! any other file, standard input or a process is refused.

use std::io::Write;

use super::catalog::{Constant, native};
use super::host_error::deny;
use crate::heap::{SMALL, Slot, Table, Tag, Value, known};
use crate::host::{Authority, Stream};
use crate::machine::{Fault, Machine, Native, Outcome, Task};

pub const FUNCTIONS: &[Native] = &[
    Native::new("io.close", |vm| if vm.argument_count() == 0 { refuse_to_close(vm) } else { close(vm) }),
    Native::new("io.flush", |vm| vm.give(true)),
    Native::new("io.input", |vm| choose_default(vm, Place::DefaultInput, Authority::ReadFile)),
    Native::new("io.lines", lines),
    Native::new("io.open", open),
    Native::new("io.output", |vm| choose_default(vm, Place::DefaultOutput, Authority::WriteFile)),
    Native::new("io.popen", |vm| Err(deny(vm, Authority::Process))),
    Native::new("io.read", |vm| with_default(vm, Place::DefaultInput, read)),
    Native::new("io.tmpfile", |vm| Err(deny(vm, Authority::WriteFile))),
    Native::new("io.type", type_of),
    Native::new("io.write", |vm| with_default(vm, Place::DefaultOutput, |vm, file| write(vm, file, 1))),
    Native::new("file:close", close).unlisted(),
    Native::new("file:flush", |vm| with_self(vm, |vm, _| vm.give(true))).unlisted(),
    Native::new("file:lines", |vm| with_self(vm, read_lines)).unlisted(),
    Native::new("file:read", |vm| with_self(vm, read)).unlisted(),
    Native::new("file:seek", seek).unlisted(),
    Native::new("file:setvbuf", set_buffering).unlisted(),
    Native::new("file:write", |vm| with_self(vm, |vm, file| write(vm, file, 2))).unlisted(),
    Native::new("file __close", |vm| with_self(vm, |vm, _| vm.give_all([]))).unlisted(),
    Native::new("file __tostring", to_string).unlisted(),
];

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "io.stdin", make: |vm| kept(vm, Place::Stdin) },
    Constant { name: "io.stdout", make: |vm| kept(vm, Place::Stdout) },
    Constant { name: "io.stderr", make: |vm| kept(vm, Place::Stderr) },
];

/// A failure as C reports it on Linux.
type Errno = (&'static str, i64);
const WRONG_DIRECTION: Errno = ("Bad file descriptor", 9);
const NOT_SEEKABLE: Errno = ("Illegal seek", 29);

/// Where a file object is kept in a registered list. The first three places also name the files.
#[derive(Clone, Copy, PartialEq)]
enum Place {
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

fn kept(vm: &mut Machine, place: Place) -> Value {
    let list = files(vm);
    place.within(vm, list).get(&vm.heap)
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

/// Which file a value is, if it is one.
#[inline]
fn identify(vm: &mut Machine, value: Value) -> Option<Place> {
    let list = files(vm);
    [Place::Stdout, Place::Stderr, Place::Stdin]
        .into_iter()
        .find(|&file| file.within(vm, list).get(&vm.heap).is(value))
}

fn first_argument(vm: &mut Machine) -> Result<Place, Fault> {
    identify(vm, vm.argument(1)).ok_or_else(|| vm.wrong_type(1, "FILE*"))
}

fn with_self(vm: &mut Machine, action: impl FnOnce(&mut Machine, Place) -> Outcome) -> Outcome {
    let file = first_argument(vm)?;
    action(vm, file)
}

fn with_default(
    vm: &mut Machine,
    default: Place,
    action: impl FnOnce(&mut Machine, Place) -> Outcome,
) -> Outcome {
    let object = kept(vm, default);
    let file = identify(vm, object).expect("only files become defaults");
    action(vm, file)
}

fn give_failure(vm: &mut Machine, (message, number): Errno) -> Outcome {
    let message = vm.heap.string(message.as_bytes());
    vm.give_all([Value::NIL, message.into(), number.into()])
}

fn choose_default(vm: &mut Machine, default: Place, needed_for_path: Authority) -> Outcome {
    let (chosen, list) = (vm.argument(1), files(vm));
    let slot = default.within(vm, list);
    if chosen.as_string().is_some() || chosen.as_number().is_some() {
        return Err(deny(vm, needed_for_path));
    }
    if !chosen.is_nil() {
        first_argument(vm)?;
        slot.set(&mut vm.heap, chosen);
    }
    vm.give(slot.get(&vm.heap))
}

fn open(vm: &mut Machine) -> Outcome {
    vm.string(1)?;
    let mode = vm.optional_string(2)?.map_or(&b"r"[..], |mode| mode.bytes(&vm.heap));
    Err(match mode.strip_suffix(b"b").unwrap_or(mode) {
        b"r" => deny(vm, Authority::ReadFile),
        b"w" | b"a" | b"r+" | b"w+" | b"a+" => deny(vm, Authority::WriteFile),
        _ => vm.bad_argument(2, "invalid mode"),
    })
}

fn lines(vm: &mut Machine) -> Outcome {
    match vm.optional_string(1)? {
        Some(_) => Err(deny(vm, Authority::ReadFile)),
        None => with_default(vm, Place::DefaultInput, read_lines),
    }
}

fn read(vm: &mut Machine, file: Place) -> Outcome {
    if file == Place::Stdin { Err(deny(vm, Authority::Stdin)) } else { give_failure(vm, WRONG_DIRECTION) }
}

fn read_lines(vm: &mut Machine, file: Place) -> Outcome {
    Err(if file == Place::Stdin { deny(vm, Authority::Stdin) } else { vm.error(WRONG_DIRECTION.0) })
}

fn close(vm: &mut Machine) -> Outcome {
    first_argument(vm)?;
    refuse_to_close(vm)
}

fn refuse_to_close(vm: &mut Machine) -> Outcome {
    let message = vm.heap.string(b"cannot close standard file");
    vm.give_all([Value::NIL, message.into()])
}

fn seek(vm: &mut Machine) -> Outcome {
    first_argument(vm)?;
    vm.option(2, Some("cur"), &["set", "cur", "end"])?;
    vm.integer_or(3, 0)?;
    give_failure(vm, NOT_SEEKABLE)
}

/// Buffering is the host's business.
fn set_buffering(vm: &mut Machine) -> Outcome {
    first_argument(vm)?;
    vm.option(2, None, &["no", "full", "line"])?;
    vm.integer_or(3, 0)?;
    vm.give(true)
}

fn type_of(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    let name = identify(vm, value).map(|_| vm.heap.string(b"file"));
    vm.give(name)
}

fn to_string(vm: &mut Machine) -> Outcome {
    first_argument(vm)?;
    let identity = vm.argument(1).identity(&vm.heap).unwrap_or_default();
    vm.charge(16);
    write!(vm.text.tail(), "file ({identity:#010x})").expect("a vector takes all bytes");
    vm.give_text()
}

/// Writes the arguments from `first` on.
fn write(vm: &mut Machine, file: Place, first: usize) -> Outcome {
    let stream = match file {
        Place::Stdout => Stream::Out,
        Place::Stderr => Stream::Err,
        _ => return give_failure(vm, WRONG_DIRECTION),
    };
    vm.charge(8);
    vm.start(Writing { file, stream, next: first })
}

#[derive(Clone)]
struct Writing {
    file: Place,
    stream: Stream,
    next: usize,
}

impl Task for Writing {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.next <= vm.argument_count() {
            // Much text goes out as it comes, so that it meets the output budget and not the memory limit.
            if vm.text.len() > SMALL {
                vm.write_text(self.stream)?;
            }
            vm.checkpoint()?;
            let value = vm.argument(self.next);
            if !vm.push_text(value) {
                vm.write_text(self.stream)?;
                return Err(vm.wrong_type(self.next, "string"));
            }
            // Unlike `tostring`, it does not mark a whole float as one.
            let text = vm.text.tail();
            if value.tag() == Tag::FLOAT && text.ends_with(b".0") {
                text.truncate(text.len() - 2);
            }
            vm.charge(2);
            self.next += 1;
        }
        vm.write_text(self.stream)?;
        let file = kept(vm, self.file);
        vm.give(file)
    }
}
