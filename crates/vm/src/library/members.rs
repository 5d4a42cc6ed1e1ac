//! What a preset chooses from. The names are taken apart while compiling, so that a new sandbox need not.

use std::sync::Arc;

use super::catalog::{ALL, CONSTANTS, Content};
use super::json::json_null;
use crate::data::{self, Handle, Referent};
use crate::heap::{Value, same_name};
use crate::machine::Machine;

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
    pub content: Content,
}

impl Member {
    /// What it is in one sandbox.
    pub fn make(&self, vm: &mut Machine) -> Value {
        match self.content {
            Content::Function(function) => function,
            Content::Integer(integer) => integer.into(),
            Content::Float(float) => float.into(),
            Content::Text(text) => vm.heap.string(text).into(),
            Content::Null => json_null(vm),
            Content::Globals => vm.globals.into(),
            Content::Table(make) | Content::Userdata(make) => make(vm),
        }
    }

    /// What it is to the host, in any sandbox.
    pub fn value(&self) -> data::Value {
        match self.content {
            Content::Function(function) => Handle(Referent::Function(function.bits() as u32)).into(),
            Content::Integer(integer) => integer.into(),
            Content::Float(float) => float.into(),
            Content::Text(text) => text.into(),
            Content::Null => data::Value::Null,
            Content::Globals => Handle::starting_table("").into(),
            Content::Table(_) => Handle::starting_table(self.name).into(),
            Content::Userdata(_) => Handle(Referent::Userdata(Arc::new(self.name.into()))).into(),
        }
    }
}

const COUNT: usize = gather(&mut []);

pub static MEMBERS: [Member; COUNT] = {
    let content = Content::Function(Value::NIL);
    let mut members = [Member { name: "", owner: "", field: "", owner_number: 0, content }; COUNT];
    gather(&mut members);
    members
};

/// Fills in as many members as there is room for, and returns how many there are.
const fn gather(members: &mut [Member]) -> usize {
    let (mut count, mut id, mut group) = (0, 0, 0);
    while id < ALL.len() {
        if ALL[id].is_listed {
            place(members, count, ALL[id].name, Content::Function(Value::native(id as u32)));
            count += 1;
        }
        id += 1;
    }
    while group < CONSTANTS.len() {
        let mut constants = CONSTANTS[group];
        while let [constant, rest @ ..] = constants {
            place(members, count, constant.name, constant.content);
            (count, constants) = (count + 1, rest);
        }
        group += 1;
    }
    count
}

const fn place(members: &mut [Member], at: usize, name: &'static str, content: Content) {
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
    members[at] = Member { name, owner, field, owner_number, content };
}
