//! The `io` table. What is written to the standard streams is the script's output, and all else is asked of the
//! host's [`System`](crate::System).

mod numeral;
mod object;
mod opening;
mod reading;
mod request;
mod writing;

use std::io::{SeekFrom, Write};

pub use reading::StdinGathering;
pub use request::{PATH_COST, ask, give_failure, give_status, path_at, raise_failure};

use super::catalog::{Constant, Content};
use super::host_error::deny;
use crate::heap::Value;
use crate::host::Host;
use crate::machine::{Machine, Native, Outcome};
use crate::system::{Authority, Buffering, Failure, FileId, FileUse, Mode};
use object::{File, Place, default_file, first_argument, identify, kept, open_argument};
use opening::Purpose;
use request::{SYSTEM_COST, admit};

pub const FUNCTIONS: &[Native] = &[
    Native::new("io.close", close_given_or_default),
    Native::new("io.flush", |vm| {
        default_file(vm, Place::DefaultOutput).and_then(|(file, _)| flush(vm, file))
    }),
    Native::new("io.input", |vm| choose_default(vm, Place::DefaultInput, Mode::Read)),
    Native::new("io.lines", lines),
    Native::new("io.open", open),
    Native::new("io.output", |vm| choose_default(vm, Place::DefaultOutput, Mode::Write)),
    Native::new("io.popen", |vm| Err(deny(vm, Authority::Process))),
    Native::new("io.read", |vm| {
        default_file(vm, Place::DefaultInput).and_then(|(file, _)| reading::read(vm, file, 1))
    }),
    Native::new("io.tmpfile", |vm| opening::open(vm, Purpose::Temporary)),
    Native::new("io.type", type_of),
    Native::new("io.write", |vm| {
        default_file(vm, Place::DefaultOutput).and_then(|(file, object)| writing::write(vm, file, object, 1))
    }),
    Native::new("file:close", |vm| open_argument(vm).and_then(|file| close(vm, file))).unlisted(),
    Native::new("file:flush", |vm| open_argument(vm).and_then(|file| flush(vm, file))).unlisted(),
    Native::new("file:lines", |vm| lines_of(vm, vm.argument(1))).unlisted(),
    Native::new("file:read", |vm| open_argument(vm).and_then(|file| reading::read(vm, file, 2))).unlisted(),
    Native::new("file:seek", seek).unlisted(),
    Native::new("file:setvbuf", set_buffering).unlisted(),
    Native::new("file:write", |vm| {
        open_argument(vm).and_then(|file| writing::write(vm, file, vm.argument(1), 2))
    })
    .unlisted(),
    Native::new("file __close", release).unlisted(),
    Native::new("file __tostring", to_string).unlisted(),
    Native::new("lines iterator", reading::next_line).unlisted(),
];

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "io.stdin", content: Content::Userdata(|vm| kept(vm, Place::Stdin)) },
    Constant { name: "io.stdout", content: Content::Userdata(|vm| kept(vm, Place::Stdout)) },
    Constant { name: "io.stderr", content: Content::Userdata(|vm| kept(vm, Place::Stderr)) },
];

fn choose_default(vm: &mut Machine, default: Place, mode: Mode) -> Outcome {
    let chosen = vm.argument(1);
    if chosen.as_string().is_some() || chosen.as_number().is_some() {
        return opening::open(vm, Purpose::Default(default, mode));
    }
    if !chosen.is_nil() {
        open_argument(vm)?;
        object::keep(vm, default, chosen);
    }
    let file = kept(vm, default);
    vm.give(file)
}

fn open(vm: &mut Machine) -> Outcome {
    vm.string(1)?;
    let mode = vm.optional_string(2)?.map_or(&b"r"[..], |mode| mode.bytes(&vm.heap));
    let mode = match mode.strip_suffix(b"b").unwrap_or(mode) {
        b"r" => Mode::Read,
        b"w" => Mode::Write,
        b"a" => Mode::Append,
        b"r+" => Mode::Update,
        b"w+" => Mode::WriteAndRead,
        b"a+" => Mode::AppendAndRead,
        _ => return Err(vm.bad_argument(2, "invalid mode")),
    };
    opening::open(vm, Purpose::Plain(mode))
}

fn lines(vm: &mut Machine) -> Outcome {
    if vm.optional_string(1)?.is_some() {
        reading::check_format_count(vm)?;
        return opening::open(vm, Purpose::Lines);
    }
    let input = kept(vm, Place::DefaultInput);
    lines_of(vm, input)
}

fn lines_of(vm: &mut Machine, object: Value) -> Outcome {
    object::open_file(vm, object)?;
    reading::check_format_count(vm)?;
    let iterator = reading::iterator(vm, object, false);
    vm.give(iterator)
}

fn close_given_or_default(vm: &mut Machine) -> Outcome {
    let object = if vm.argument_count() == 0 { kept(vm, Place::DefaultOutput) } else { vm.argument(1) };
    let file = object::open_file(vm, object)?;
    close(vm, file)
}

fn close(vm: &mut Machine, file: File) -> Outcome {
    let File::Opened(id) = file else {
        let message = vm.heap.string(b"cannot close standard file");
        return vm.give_all([Value::NIL, message.into()]);
    };
    let closed = ask(vm, PATH_COST, |host, _| host.close(id));
    give_status(vm, closed, None)
}

fn release(vm: &mut Machine) -> Outcome {
    if let File::Opened(id) = first_argument(vm)? {
        ask(vm, PATH_COST, |host, _| host.release(id));
    }
    vm.give_all([])
}

/// Has the host do something to a file that the script opened. The standard ones' buffers are the host's business.
fn control(
    vm: &mut Machine,
    file: File,
    action: impl FnOnce(&mut dyn Host, FileId) -> Result<(), Failure>,
) -> Outcome {
    let File::Opened(id) = file else { return vm.give(true) };
    let done =
        admit(vm, id, FileUse::Control).and_then(|()| ask(vm, SYSTEM_COST, |host, _| action(host, id)));
    give_status(vm, done, None)
}

fn flush(vm: &mut Machine, file: File) -> Outcome {
    control(vm, file, |host, id| host.flush(id))
}

fn set_buffering(vm: &mut Machine) -> Outcome {
    let file = open_argument(vm)?;
    let buffering = match vm.option(2, None, &["no", "full", "line"])? {
        "no" => Buffering::None,
        "line" => Buffering::Line,
        _ => Buffering::Full,
    };
    vm.integer_or(3, 0)?;
    control(vm, file, |host, id| host.set_buffering(id, buffering))
}

fn seek(vm: &mut Machine) -> Outcome {
    let file = open_argument(vm)?;
    let position = match (vm.option(2, Some("cur"), &["set", "cur", "end"])?, vm.integer_or(3, 0)?) {
        // The system takes a negative offset back as one, and refuses it.
        ("set", offset) => SeekFrom::Start(offset as u64),
        ("cur", offset) => SeekFrom::Current(offset),
        (_, offset) => SeekFrom::End(offset),
    };
    let File::Opened(id) = file else {
        return give_failure(vm, Failure::Errno("Illegal seek".into(), 29), None);
    };
    let admitted = admit(vm, id, FileUse::Control);
    match admitted.and_then(|()| ask(vm, SYSTEM_COST, |host, _| host.seek(id, position))) {
        Ok(position) => vm.give(position as i64),
        Err(failure) => give_failure(vm, failure, None),
    }
}

fn type_of(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    let name = identify(vm, value).map(|file| if file == File::Closed { "closed file" } else { "file" });
    let name = name.map(|name| vm.heap.string(name.as_bytes()));
    vm.give(name)
}

fn to_string(vm: &mut Machine) -> Outcome {
    let identity = vm.argument(1).identity(&vm.heap).unwrap_or_default();
    match first_argument(vm)? {
        File::Closed => vm.text.push(b"file (closed)"),
        _ => write!(vm.text.tail(), "file ({identity:#010x})").expect("a vector takes all bytes"),
    }
    vm.charge(16);
    vm.give_text()
}
