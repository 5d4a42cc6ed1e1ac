//! The part of `debug` that gives a script no more power than it has without.

use super::base;
use crate::heap::{Coroutine, Next, Space, Str, Table, Value};
use crate::machine::{Callee, Level, Machine, Native, Outcome, Task, excerpt};

pub const FUNCTIONS: &[Native] = &[
    Native::new("debug.getinfo", get_info),
    Native::new("debug.getmetatable", base::get_metatable),
    Native::new("debug.setmetatable", base::set_metatable),
    Native::new("debug.traceback", traceback),
];

/// The coroutine that the arguments may start with, and the position of the next one.
fn optional_coroutine(vm: &Machine) -> (Option<Coroutine>, usize) {
    let coroutine = vm.argument(1).as_coroutine();
    (coroutine, 1 + usize::from(coroutine.is_some()))
}

fn traceback(vm: &mut Machine) -> Outcome {
    let (coroutine, first) = optional_coroutine(vm);
    let message = vm.argument(first);
    if !message.is_nil() && message.as_string().is_none() && message.as_number().is_none() {
        return vm.give(message);
    }
    let is_own = coroutine.is_none() || vm.argument(1).is(vm.running().0);
    let level = vm.integer_or(first + 1, is_own.into())?;
    let mut trace = vm.trace(coroutine, usize::try_from(level).unwrap_or(usize::MAX));
    name_members(vm, &mut trace.levels);
    if vm.push_text(message) {
        vm.text.push(b"\n");
    }
    vm.text.push(b"stack traceback:");
    for line in trace.lines() {
        vm.text.push(b"\n\t");
        vm.text.push(&line);
        vm.charge(16 + line.len() / 16);
    }
    vm.give_text()
}

/// The first pairs of a table whose keys are strings, for as long as `looks` remain.
fn named_pairs(space: &Space, table: Table, looks: &mut usize) -> Vec<(Str, Value)> {
    let (mut pairs, mut position) = (Vec::new(), table.size(space) as u32);
    while let Some(left) = looks.checked_sub(1) {
        *looks = left;
        position = match table.next(space, position) {
            Next::Pair(key, value, next) => {
                pairs.extend(key.as_string().map(|name| (name, value)));
                next
            }
            Next::Gap(next) => next,
            Next::End => break,
        };
    }
    pairs
}

/// Names each function that is a loaded module, a member of one or a global, as C Lua's tracebacks do.
fn name_members(vm: &mut Machine, levels: &mut [Level]) {
    const MOST_LOOKS: usize = 4096;
    let Some(loaded) = vm.registered("package.loaded").as_table() else { return };
    let (space, mut looks): (&Space, _) = (&vm.heap, MOST_LOOKS);
    let mut offer = |value: Value, parts: &[&[u8]]| {
        let identity = value.identity(space).filter(|_| value.is_function());
        for level in levels.iter_mut().filter(|level| identity.is_some() && level.identity == identity) {
            level.member_name.get_or_insert_with(|| parts.concat());
        }
    };
    for (module_name, module) in named_pairs(space, loaded, &mut looks) {
        let module_name = excerpt(module_name.bytes(space));
        offer(module, &[module_name]);
        let prefix: [&[u8]; 2] = if module_name == b"_G" { [b"", b""] } else { [module_name, b"."] };
        for (name, member) in
            module.as_table().into_iter().flat_map(|module| named_pairs(space, module, &mut looks))
        {
            offer(member, &[prefix[0], prefix[1], excerpt(name.bytes(space))]);
        }
    }
    vm.charge(4 * (MOST_LOOKS - looks));
}

fn get_info(vm: &mut Machine) -> Outcome {
    let (coroutine, first) = optional_coroutine(vm);
    let options = vm
        .optional_string(first + 1)?
        .map_or(b"flnSrtu".into(), |options| excerpt(options.bytes(&vm.heap)).to_vec());
    if options.starts_with(b">") {
        return Err(vm.bad_argument(first + 1, "invalid option '>'"));
    }
    let (function, level, is_call) = if vm.argument(first).is_function() {
        let (callee, identity, member_name) = (vm.callee(vm.argument(first)), None, None);
        let level =
            Level { callee, instruction: 0, called_as: None, is_tail_call: false, identity, member_name };
        (vm.argument(first), level, false)
    } else {
        let depth = usize::try_from(vm.integer(first)?).unwrap_or(usize::MAX);
        let Some((function, level)) = vm.function_at(coroutine, depth).zip(vm.level(coroutine, depth)) else {
            return vm.give(Value::NIL);
        };
        (function, level, true)
    };
    if !options.iter().all(|option| b"SlnrtufL".contains(option)) {
        return Err(vm.bad_argument(first + 1, "invalid option"));
    }
    vm.charge(16 + options.len());
    let info = vm.heap.table(0, 16);
    for option in b"SlnrtufL".iter().filter(|option| options.contains(option)) {
        for (name, value) in fields(vm, *option, function, &level, is_call) {
            vm.set_field(info, name, value);
        }
    }
    vm.set_height(0);
    vm.push(info);
    let (wants_source, wants_lines) = (options.contains(&b'S'), options.contains(&b'L'));
    vm.start(LargeFields { callee: level.callee, wants_source, copied: None, line: wants_lines.then_some(0) })
}

fn fields(
    vm: &mut Machine,
    option: u8,
    value: Value,
    level: &Level,
    is_call: bool,
) -> Vec<(&'static str, Value)> {
    let mut text = |bytes: &[u8]| Value::from(vm.heap.string(bytes));
    let function = level.callee.function();
    let line = |line: Option<u32>| Value::from(line.map_or(-1, i64::from));
    match option {
        b'S' => vec![
            ("short_src", text(&level.callee.label())),
            ("linedefined", line(function.map(|function| function.first_line))),
            ("lastlinedefined", line(function.map(|function| function.last_line))),
            (
                "what",
                text(
                    function.map_or(b"C", |function| if function.first_line == 0 { b"main" } else { b"Lua" }),
                ),
            ),
        ],
        b'l' => vec![("currentline", line(level.line().filter(|_| is_call)))],
        b'n' => vec![
            ("name", level.called_as.as_ref().map(|(_, name)| text(name)).into()),
            ("namewhat", text(level.called_as.as_ref().map_or("", |(kind, _)| kind).as_bytes())),
        ],
        b'r' => vec![("ftransfer", 0_i64.into()), ("ntransfer", 0_i64.into())],
        b't' => vec![("istailcall", level.is_tail_call.into())],
        b'u' => vec![
            ("nups", function.map_or(0, |function| function.captures.len()).into()),
            ("nparams", function.map_or(0, |function| i64::from(function.parameters)).into()),
            ("isvararg", function.is_none_or(|function| function.is_vararg).into()),
        ],
        b'f' => vec![("func", value)],
        _ => Vec::new(),
    }
}

/// Adds the fields that can be as large as the chunk to the table on the stack.
#[derive(Clone)]
struct LargeFields {
    callee: Callee,
    wants_source: bool,
    copied: Option<usize>,
    /// The next instruction whose line is to be listed.
    line: Option<usize>,
}

impl Task for LargeFields {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let info = vm.slot(1).as_table().expect("`get_info` pushed it");
        if self.wants_source {
            let source = match &self.callee {
                Callee::Lua { loaded, .. } if loaded.is_stripped => b"=?",
                Callee::Lua { loaded, .. } => loaded.program.name(),
                Callee::Native(_) => b"=[C]",
            };
            let source = vm.import_string(source, &mut self.copied)?;
            vm.set_field(info, "source", source);
            self.wants_source = false;
        }
        if let (Some(next), Some(function)) = (&mut self.line, self.callee.function()) {
            if vm.height() == 1 {
                let lines = vm.heap.table(0, 0);
                vm.set_field(info, "activelines", lines);
                vm.push(lines);
            }
            let lines = vm.slot(2).as_table().expect("it was pushed above");
            while let Some(&line) = function.lines.get(*next) {
                vm.checkpoint()?;
                vm.raw_set(lines, i64::from(line), true)?;
                vm.charge(2);
                *next += 1;
            }
        }
        vm.give(info)
    }
}
