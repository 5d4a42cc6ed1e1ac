//! What a preset chooses from. The names are taken apart while compiling, so that a new sandbox need not.

use super::catalog::{ALL, CONSTANTS};
use crate::data::{Handle, Referent};
use crate::heap::{Value, same_name};
use crate::machine::Machine;

#[derive(Clone, Copy)]
pub enum Origin {
    Function(Value),
    Constant(fn(&mut Machine) -> Value),
}

/// A function or a value that scripts find under a name.
#[derive(Clone, Copy)]
pub struct Member {
    /// Such as `string.rep`.
    pub name: &'static str,
    /// The part before the dot, which is empty for a global.
    pub owner: &'static str,
    pub field: &'static str,
    /// The place of the first member with the same owner.
    pub owner_number: usize,
    pub origin: Origin,
}

impl Member {
    pub fn handle(&self) -> Option<Handle> {
        let Origin::Function(function) = self.origin else { return None };
        Some(Handle(Referent::Function(function.bits() as u32)))
    }
}

const COUNT: usize = gather(&mut []);

pub static MEMBERS: [Member; COUNT] = {
    let origin = Origin::Function(Value::NIL);
    let mut members = [Member { name: "", owner: "", field: "", owner_number: 0, origin }; COUNT];
    gather(&mut members);
    members
};

/// Fills in as many members as there is room for, and returns how many there are.
const fn gather(members: &mut [Member]) -> usize {
    let (mut count, mut id, mut group) = (0, 0, 0);
    while id < ALL.len() {
        if ALL[id].is_listed {
            place(members, count, ALL[id].name, Origin::Function(Value::native(id as u32)));
            count += 1;
        }
        id += 1;
    }
    while group < CONSTANTS.len() {
        let mut constants = CONSTANTS[group];
        while let [constant, rest @ ..] = constants {
            place(members, count, constant.name, Origin::Constant(constant.make));
            (count, constants) = (count + 1, rest);
        }
        group += 1;
    }
    count
}

const fn place(members: &mut [Member], at: usize, name: &'static str, origin: Origin) {
    if at >= members.len() {
        return;
    }
    let (mut dot, mut owner_number) = (0, 0);
    while dot < name.len() && name.as_bytes()[dot] != b'.' {
        dot += 1;
    }
    let (owner, field) =
        if dot < name.len() { (name.split_at(dot).0, name.split_at(dot + 1).1) } else { ("", name) };
    while owner_number < at && !same_name(members[owner_number].owner, owner) {
        owner_number += 1;
    }
    members[at] = Member { name, owner, field, owner_number, origin };
}
