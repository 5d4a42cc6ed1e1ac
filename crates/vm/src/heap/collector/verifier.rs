//! Checks for the stress mode, which make a stale handle or a broken object fail at once.

use super::tracer::Tracer;
use crate::heap::Heap;
use crate::heap::closure::{self, CELL_BYTES, Cell, Closure};
use crate::heap::code::{self, Code, Pc};
use crate::heap::key::Key;
use crate::heap::space::{ALIGNMENT, FIRST_OBJECT, KIND, Slot, Space};
use crate::heap::string::Str;
use crate::heap::table::{self, Table};
use crate::heap::value::{Tag, Value};

const SHIFTS: usize = 7;
pub(super) const LARGEST_SHIFT: usize = SHIFTS * CELL_BYTES;

/// Puts a varying number of empty cells first, so that objects do not land where they were before.
pub(super) fn shift(tracer: &mut Tracer, seed: usize) {
    for _ in 0..(seed / ALIGNMENT + 1) % SHIFTS {
        tracer.new[tracer.top + KIND] = Tag::CELL.0;
        Cell(tracer.top as u32).slot().set(tracer.new, Value::NIL);
        tracer.top += CELL_BYTES;
    }
}

/// Panics unless the heap, fresh from a collection, is a row of whole objects that refer only to each other.
pub(super) fn poison_and_verify(heap: &mut Heap) {
    let poisoned = heap.spare.len().min(2 * heap.top);
    heap.spare[FIRST_OBJECT..poisoned].fill(0x3e);
    let mut starts = vec![false; heap.top / ALIGNMENT];
    let mut references = Vec::new();
    let mut at = FIRST_OBJECT;
    while at < heap.top {
        starts[at / ALIGNMENT] = true;
        at += inspect(&heap.space, at as u32, &mut references);
    }
    assert_eq!(at, heap.top, "the last object runs past the top");
    for value in references.into_iter().filter(|value| value.is_object()) {
        let at = value.bits() as usize;
        assert!(at.is_multiple_of(ALIGNMENT) && starts[at / ALIGNMENT], "{value:?} refers to no object");
        assert_eq!(heap.space[at + KIND], value.tag().0, "{value:?} refers to another kind of object");
    }
}

/// Lists what one object refers to, and returns its size.
fn inspect(space: &Space, at: u32, references: &mut Vec<Value>) -> usize {
    let values = |first: Slot, count| (0..count).map(move |index| first.skip(index).get(space));
    let tag = Tag(space[at as usize + KIND]);
    match tag {
        Tag::SHORT | Tag::LONG => Str::footprint(Str::short(at).len(space)),
        Tag::TABLE | Tag::USERDATA | Tag::VIEW => {
            let table = Table(at);
            let entries = table.entries(space);
            references.extend(values(table.items(space), table.size(space)));
            references.extend(values(entries.key(0), 2 * entries.count()));
            references.push(table.metatable(space).into());
            for entry in (0..entries.count()).map(|number| entries.key(number)) {
                let (key, value) = (entry.get(space), entry.skip(1).get(space));
                let found = match key.as_string() {
                    Some(name) if key.tag() == Tag::SHORT => table.field(space, name),
                    _ => table.get(space, Key(key)),
                };
                assert!(value.is_nil() || found.is(value), "the entry for {key:?} cannot be found");
            }
            table::footprint(table.size(space), entries.shape)
        }
        Tag::CLOSURE | Tag::BOUND | Tag::COROUTINE => {
            let count = space[at as usize + closure::COUNT].into();
            references.extend(values(Closure(at).capture(0), count));
            references.extend((tag == Tag::CLOSURE).then(|| Value::from(Closure(at).code(space))));
            closure::footprint(count)
        }
        Tag::CELL => {
            references.push(Cell(at).slot().get(space));
            CELL_BYTES
        }
        Tag::CODE => {
            let pcs = std::iter::successors(Some(Code(at).entry()), |pc| Some(pc.next()));
            let instructions = pcs.take(Code(at).linked(space)).map(|pc: Pc| pc.fetch(space));
            let objects = instructions.filter(|linked| code::holds_object(linked.op()) && linked.y() != 0);
            references
                .extend(objects.map(|linked| Value::object(Tag(space[linked.y() as usize]), linked.y())));
            Code(at).bytes(space)
        }
        _ => panic!("{tag:?} is no kind of object"),
    }
}
