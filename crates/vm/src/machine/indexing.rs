//! Indexing in full: metamethods, keys that must be interned, and tables that must grow.

use moonpen_compiler::Op;

use super::calls::MAX_CHAIN;
use super::chores::Chore;
use super::thread::Then;
use super::{Done, Fault, Machine, Outcome};
use crate::heap::{
    Interning, Key, NotAKey, Pc, Progress, Rebuild, SMALL, Slot, Str, Table, Tag, Value, known,
};

impl Machine {
    #[inline(always)]
    pub fn metatable(&self, value: Value) -> Option<Table> {
        match value.as_table().or(value.as_userdata()) {
            Some(table) => table.metatable(&self.heap),
            None => value.as_string().map(|_| self.string_metatable),
        }
    }

    /// The field of a value's metatable, or nil. The name is a short string.
    #[inline(always)]
    pub fn metamethod(&self, value: Value, name: Str) -> Value {
        let Some(metatable) = self.metatable(value) else { return Value::NIL };
        metatable.field(&self.heap, name)
    }

    /// Has a metamethod of the first argument, which is a view, do the running function's work.
    #[cold]
    pub fn pass_to_view(&mut self, metamethod: &str) -> Outcome {
        let name = self.heap.string(metamethod.as_bytes());
        self.insert(1, self.metamethod(self.argument(1), name));
        Ok(Done::Forward(1))
    }

    /// The value as a key, unless it is nil or NaN. A very long string suspends the step.
    #[inline(always)]
    pub fn key(&mut self, value: Value) -> Result<Option<Key>, Fault> {
        match Key::new(&self.heap, value) {
            Ok(key) => Ok(Some(key)),
            Err(NotAKey::Uninterned(string)) => {
                self.intern(string)?;
                Ok(Key::new(&self.heap, value).ok())
            }
            Err(_) => Ok(None),
        }
    }

    #[inline(never)]
    fn intern(&mut self, string: Str) -> Result<(), Fault> {
        let (len, mut interning) = (string.len(&self.heap), Interning::new(string));
        if len > SMALL {
            self.meter.charge_ahead(8 + len / 8);
            return Err(self.request(Chore::Intern(interning)));
        }
        self.charge(8 + len / 8);
        while !interning.step(&mut self.heap) {}
        Ok(())
    }

    /// `rawget`. It may suspend.
    #[inline(always)]
    pub fn raw_get(&mut self, table: Table, key: Value) -> Result<Value, Fault> {
        let Some(key) = self.key(key)? else { return Ok(Value::NIL) };
        Ok(table.get(&self.heap, key))
    }

    /// `rawset`. It may suspend, before it has changed anything, but never for a table of up to a thousand values.
    #[inline]
    pub fn raw_set(
        &mut self,
        table: Table,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) -> Result<(), Fault> {
        let (given, value) = (key.into(), value.into());
        let Some(key) = self.key(given)? else {
            return Err(self.fail(if given.is_nil() { "table index is nil" } else { "table index is NaN" }));
        };
        let slot = match table.find(&self.heap, key) {
            Some(slot) => slot,
            None if value.is_nil() => return Ok(()),
            None => self.make_place(table, key)?,
        };
        slot.set(&mut self.heap, value);
        Ok(())
    }

    /// Sets a field of a table that is known to be small.
    pub fn set_field(&mut self, table: Table, name: &str, value: impl Into<Value>) {
        let name = self.heap.string(name.as_bytes());
        self.charge(4);
        self.raw_set(table, name, value).expect("a small table grows at once");
    }

    /// `rawset` between two steps, for a key that is a name. False means that there is no room without a collection,
    /// and nothing has changed.
    pub fn set_at_once(&mut self, table: Table, key: Value, value: Value) -> bool {
        // Growing may take room for the new parts, and then a rebuild.
        let is_done = (0..4).any(|_| {
            while let Some(chore) = self.chore.take() {
                self.chore = Some(if let Chore::Room(bytes) = chore { Chore::Prepare(bytes) } else { chore });
                _ = self.work_on_chore();
            }
            self.raw_set(table, key, value).is_ok()
        });
        self.chore = None;
        is_done
    }

    fn make_place(&mut self, table: Table, key: Key) -> Result<Slot, Fault> {
        self.charge(2);
        if let Some(slot) = table.append(&mut self.heap, key).or_else(|| self.heap.grow(table, key)) {
            return Ok(slot);
        }
        self.rebuild(table.is_small(&self.heap), Rebuild::for_key(table, key))?;
        Ok(table.find(&self.heap, key).expect("the rebuild made a place"))
    }

    pub(super) fn rebuild(&mut self, is_small: bool, mut rebuild: Rebuild) -> Result<(), Fault> {
        self.charge(16);
        if !is_small {
            return Err(self.request(Chore::Rebuild(Box::new(rebuild))));
        }
        loop {
            match rebuild.step(&mut self.heap) {
                Progress::Worked(work) => self.charge(work),
                Progress::NeedsRoom(bytes) => return Err(self.request(Chore::Room(bytes))),
                Progress::Done => return Ok(()),
            }
        }
    }

    /// A table with room for that many items, all nil.
    #[inline]
    pub fn new_table(&mut self, items: usize, entries: usize) -> Result<Table, Fault> {
        let bytes = Table::footprint(items, entries);
        self.reserve(bytes)?;
        self.charge(4 + bytes / 32);
        Ok(self.heap.table(items, entries))
    }

    /// The handler for an object that lacks a key, or for one that is not a table, in which case it must have one.
    #[inline(always)]
    fn handler(&mut self, object: Value, event: Str, is_operand: bool) -> Result<Value, Fault> {
        self.charge_reads(4, 2);
        let handler = self.metamethod(object, event);
        if handler.is_nil() && object.as_table().is_none() {
            return Err(self.wrong_operand("index", object, is_operand.then_some(0)));
        }
        Ok(handler)
    }

    /// Follows the chain of `__index`. Gives nil and leaves the result in `object`, or gives a handler to call and
    /// leaves its first argument there.
    #[inline(always)]
    fn follow_index(&mut self, object: &mut Value, key: Value) -> Result<Value, Fault> {
        for step in 0..MAX_CHAIN {
            if let Some(table) = object.as_table() {
                let value = self.raw_get(table, key)?;
                if !value.is_nil() {
                    *object = value;
                    return Ok(Value::NIL);
                }
            } else if object.tag() == Tag::VIEW
                && let Some(value) = self.peek(*object, key)
            {
                *object = value;
                return Ok(Value::NIL);
            }
            let handler = self.handler(*object, known!("__index"), step == 0)?;
            if handler.is_function() {
                return Ok(handler);
            }
            *object = handler;
            if handler.is_nil() {
                return Ok(handler);
            }
        }
        Err(self.fail("'__index' chain too long; possible loop"))
    }

    /// Follows `__newindex` and stores the value, or else gives the function to call with what `object` then is.
    #[inline(always)]
    fn follow_new_index(&mut self, object: &mut Value, key: Value, value: Value) -> Result<Value, Fault> {
        for step in 0..MAX_CHAIN {
            let handler = self.handler(*object, known!("__newindex"), step == 0)?;
            if let Some(table) = object.as_table()
                && (handler.is_nil() || !self.raw_get(table, key)?.is_nil())
            {
                self.raw_set(table, key, value)?;
                return Ok(Value::NIL);
            }
            if handler.is_function() {
                return Ok(handler);
            }
            *object = handler;
        }
        Err(self.fail("'__newindex' chain too long; possible loop"))
    }

    /// `object[key]` for a library function. It may call Lua.
    pub fn get(&mut self, mut object: Value, key: impl Into<Value>) -> Result<Value, Fault> {
        if let Some(answer) = self.take_answer() {
            return Ok(answer);
        }
        let key = key.into();
        let handler = self.follow_index(&mut object, key)?;
        if handler.is_nil() { Ok(object) } else { self.call(handler, &[object, key]) }
    }

    /// `object[key] = value` for a library function. It may call Lua.
    pub fn set(
        &mut self,
        mut object: Value,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) -> Result<(), Fault> {
        let (key, value) = (key.into(), value.into());
        if self.take_answer().is_none()
            && let handler = self.follow_new_index(&mut object, key, value)?
            && !handler.is_nil()
        {
            self.call(handler, &[object, key, value])?;
        }
        Ok(())
    }

    /// The indexing instruction `at`.
    #[inline(never)]
    pub(super) fn index_instruction(&mut self, at: Pc) -> Result<(), Fault> {
        let i = at.fetch(&self.heap);
        let register = |register: u8| self.thread.stack[self.base + usize::from(register)];
        let capture = |capture: u8| self.closure.capture(capture).get(&self.heap);
        let (destination, name, index) = (i.a(), i.field().name.into(), i.immediate().into());
        let (mut object, key, stored) = match i.op() {
            Op::GetIndex => (register(i.b()), register(i.c()), None),
            Op::GetUpIndex => (capture(i.b()), register(i.c()), None),
            Op::GetItem => (register(i.b()), index, None),
            Op::GetField | Op::Method => (register(i.b()), name, None),
            Op::GetUpField => (capture(i.b()), name, None),
            Op::SetIndex => (register(i.a()), register(i.b()), Some(register(i.c()))),
            Op::SetUpIndex => (capture(i.a()), register(i.b()), Some(register(i.c()))),
            Op::SetIndexK => (register(i.a()), register(i.b()), Some(i.constant())),
            Op::SetItem => (register(i.a()), index, Some(register(i.b()))),
            Op::SetField => (register(i.a()), name, Some(register(i.b()))),
            Op::SetUpField => (capture(i.a()), name, Some(register(i.b()))),
            _ => (register(i.a()), name, Some(i.small_constant())),
        };
        let Some(value) = stored else {
            let handler = self.follow_index(&mut object, key)?;
            if handler.is_nil() {
                return self.set_register(destination, object);
            }
            return self.call_for_instruction(
                handler,
                &[object, key],
                Then::Registers { count: 1, destination },
            );
        };
        let handler = self.follow_new_index(&mut object, key, value)?;
        if handler.is_nil() {
            return Ok(());
        }
        // The interpreter returns to registers by itself, and the function's own is free by then.
        let destination = self.closure.registers(&self.heap) as u8;
        self.call_for_instruction(handler, &[object, key, value], Then::Registers { count: 0, destination })
    }

    #[inline(always)]
    pub(super) fn set_register(&mut self, register: u8, value: Value) -> Result<(), Fault> {
        self.thread.stack[self.base + usize::from(register)] = value;
        Ok(())
    }

    /// The `NewTable` and `NewRecord` instructions, for a table that is not small.
    #[cold]
    pub(super) fn new_large_table(
        &mut self,
        destination: u8,
        items: usize,
        entries: usize,
        template: Option<Table>,
    ) -> Result<(), Fault> {
        let bytes = Table::footprint(items, entries);
        self.reserve(bytes)?;
        self.charge(bytes / 32);
        let table = match template {
            Some(template) => self.heap.record(template, items),
            None => self.heap.table(items, entries),
        };
        self.set_register(destination, table.into())
    }

    /// The `SetList` instruction, with `count` values from `first` for the indices after `before`.
    #[inline(never)]
    pub(super) fn set_list(
        &mut self,
        table: Table,
        before: usize,
        first: usize,
        count: usize,
    ) -> Result<(), Fault> {
        if before + count > table.size(&self.heap) {
            let is_small = table.is_small(&self.heap) && Table::footprint(before + count, 0) < SMALL;
            self.rebuild(is_small, Rebuild::for_items(table, before + count))?;
        }
        self.charge(count / 2);
        table.set_items_from(&mut self.heap, before, &self.thread.stack[first..first + count]);
        Ok(())
    }
}
