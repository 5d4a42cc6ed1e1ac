//! `write`

use super::object::File;
use super::request::{PIECE, SYSTEM_COST, admit, charge_system, give_failure};
use crate::heap::{SMALL, Tag, Value};
use crate::host::Stream;
use crate::machine::{Machine, Outcome, Task};
use crate::system::{Failure, FileId, FileUse, Served};

/// Writes the arguments from `first` on. The file's value waits on top of the stack, to be the result.
#[inline(always)]
pub fn write(vm: &mut Machine, file: File, object: Value, first: usize) -> Outcome {
    vm.push(object);
    vm.charge(8);
    match file {
        File::Output(stream) => vm.start(ToStream { stream, next: first }),
        File::Opened(id) => write_to_file(vm, id, first),
        File::Stdin | File::Closed => give_failure(vm, Failure::wrong_direction(), None),
    }
}

/// Appends a string or a number to the text. Unlike `tostring`, it does not mark a whole float as one.
#[inline(always)]
fn push_written(vm: &mut Machine, value: Value) -> bool {
    let is_text = vm.push_text(value);
    let text = vm.text.tail();
    if value.tag() == Tag::FLOAT && text.ends_with(b".0") {
        text.truncate(text.len() - 2);
    }
    is_text
}

#[derive(Clone)]
struct ToStream {
    stream: Stream,
    next: usize,
}

impl Task for ToStream {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.next <= vm.argument_count() {
            // Much text goes out as it comes, so that it meets the output budget and not the memory limit.
            if vm.text.len() > SMALL {
                vm.write_text(self.stream)?;
            }
            vm.checkpoint()?;
            if !push_written(vm, vm.argument(self.next)) {
                vm.write_text(self.stream)?;
                return Err(vm.wrong_type(self.next, "string"));
            }
            vm.charge(2);
            self.next += 1;
        }
        vm.write_text(self.stream)?;
        vm.give_from(vm.height())
    }
}

fn write_to_file(vm: &mut Machine, file: FileId, first: usize) -> Outcome {
    if let Err(failure) = admit(vm, file, FileUse::Write) {
        return give_failure(vm, failure, None);
    }
    vm.start(ToFile { file, next: first, written: 0 })
}

#[derive(Clone)]
struct ToFile {
    file: FileId,
    next: usize,
    /// How much of the next argument has been written.
    written: usize,
}

impl Task for ToFile {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.next <= vm.argument_count() {
            vm.checkpoint()?;
            let value = vm.argument(self.next);
            let rest = match value.as_string() {
                Some(string) => &string.bytes(&vm.heap)[self.written..],
                None if push_written(vm, value) => vm.text.tail(),
                None => return Err(vm.wrong_type(self.next, "string")),
            };
            let (left, len) = (rest.len(), rest.len().min(PIECE));
            match vm.host.write_file(self.file, &rest[..len]) {
                Ok(Served::BySystem) => charge_system(vm, SYSTEM_COST),
                Ok(_) => {}
                Err(failure) => return give_failure(vm, failure, None),
            }
            vm.discard_text();
            vm.charge(6 + len / 4);
            (self.next, self.written) =
                if len < left { (self.next, self.written + len) } else { (self.next + 1, 0) };
        }
        vm.give_from(vm.height())
    }
}
