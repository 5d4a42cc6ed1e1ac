//! Finding the last rule that matches a value, in a time that the rules on values, types and classes add nothing to.

use std::hash::BuildHasher;

use foldhash::HashMap;
use moonpen_vm::Handle;

use super::judgement::{Inquiry, Open, Subject, Test};
use crate::gate::identity::Identity;

/// The positions of some rules in their list. A later one is greater than any before, and `None` is less than all.
#[derive(Clone, Default)]
pub(super) struct Index {
    by_type: [Option<usize>; 7],
    /// By the hash of the value, so a rule that is found here has yet to be tested.
    by_value: HashMap<u64, Vec<usize>>,
    /// A bit for each type that is among those values.
    value_types: u8,
    /// The last rule on a class and its subclasses, and the last on it alone.
    by_class: HashMap<Box<str>, [Option<usize>; 2]>,
    by_lua_class: HashMap<Handle, [Option<usize>; 2]>,
    /// Those that have to be tested one by one.
    pub others: Vec<usize>,
    pub is_used: bool,
}

/// The last of a class's rules that holds for an object which is that many levels below it.
fn at_level(rules: Option<&[Option<usize>; 2]>, level: usize) -> Option<usize> {
    let &[wide, exact] = rules?;
    wide.max(exact.filter(|_| level == 0))
}

impl Index {
    pub fn add(&mut self, position: usize, test: &Test) {
        self.is_used = true;
        let place = match test {
            Test::Type(kind) => &mut self.by_type[*kind as usize],
            Test::Class { name, is_exact } => {
                &mut self.by_class.entry(name.as_str().into()).or_default()[*is_exact as usize]
            }
            Test::LuaClass { class, is_exact } => {
                &mut self.by_lua_class.entry(class.clone()).or_default()[*is_exact as usize]
            }
            Test::Value(value) => {
                let (Some(identity), Some(subject)) = (Identity::of(value), Subject::new(value)) else {
                    return;
                };
                self.value_types |= 1 << subject.kind as u8;
                return self
                    .by_value
                    .entry(self.by_value.hasher().hash_one(identity))
                    .or_default()
                    .push(position);
            }
            _ => return self.others.push(position),
        };
        *place = Some(position);
    }

    /// Among the rules on values, types and classes.
    #[inline(always)]
    fn last_filed<'a>(&self, test_at: impl Fn(usize) -> &'a Test, subject: &Subject) -> Option<usize> {
        let mut last = self.by_type[subject.kind as usize];
        if self.value_types & 1 << subject.kind as u8 != 0
            && let Some(identity) = Identity::of(subject.value)
            && let Some(filed) = self.by_value.get(&self.by_value.hasher().hash_one(identity))
        {
            let is_about_it = |position: &usize| matches!(test_at(*position), Test::Value(own) if Identity::of(own) == Some(identity));
            last = last.max(filed.iter().copied().rfind(is_about_it));
        }
        if subject.object.is_some() || !subject.classes.is_empty() {
            last = last.max(self.last_on_classes(subject));
        }
        last
    }

    #[inline(never)]
    fn last_on_classes(&self, subject: &Subject) -> Option<usize> {
        let mut last = None;
        for (level, name) in subject.class_names().enumerate() {
            last = last.max(at_level(self.by_class.get(name), level));
        }
        for (level, class) in subject.classes.as_flattened().iter().enumerate() {
            last = last.max(at_level(self.by_lua_class.get(class), level / 2));
        }
        last
    }

    #[inline(always)]
    pub fn last_match<'a>(
        &self,
        test_at: impl Fn(usize) -> &'a Test,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<Option<usize>, Open> {
        let last = self.last_filed(&test_at, subject);
        for &position in self.others.iter().rev().take_while(|&&position| Some(position) > last) {
            inquiry.work += 2;
            if test_at(position).matches(subject, inquiry)? {
                return Ok(Some(position));
            }
        }
        Ok(last)
    }
}
