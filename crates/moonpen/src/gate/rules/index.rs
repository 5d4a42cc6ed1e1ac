//! Finding the last rule that matches a value, in a time that the rules on values, types and classes add nothing to.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use moonpen_vm::Handle;

use super::matcher::{Inquiry, Open, Subject, Test};
use crate::gate::identity::Identity;

/// What a rule is filed under.
#[derive(Hash)]
enum Heading<'a> {
    Value(Identity<'a>),
    Class(&'a str, bool),
    LuaClass(&'a Handle, bool),
}

/// The positions of some rules in their list. A later one is greater than any before, and `None` is less than all.
#[derive(Clone, Default)]
pub(super) struct Index {
    by_type: [Option<usize>; 7],
    /// By the hash of a heading, so a rule that is found here has yet to be tested.
    filed: HashMap<u64, Vec<usize>>,
    /// A bit for each type of which a value is filed.
    types_filed: u8,
    /// Those that have to be tested one by one.
    others: Vec<usize>,
    is_used: bool,
}

impl Index {
    pub fn add(&mut self, position: usize, test: &Test) {
        self.is_used = true;
        let heading = match test {
            Test::Type(kind) => return self.by_type[*kind as usize] = Some(position),
            Test::Value(value) => {
                let (Some(identity), Some(subject)) = (Identity::of(value), Subject::new(value)) else {
                    return;
                };
                self.types_filed |= 1 << subject.kind as u8;
                Heading::Value(identity)
            }
            Test::Class { name, is_exact } => Heading::Class(name, *is_exact),
            Test::LuaClass { class, is_exact } => Heading::LuaClass(class, *is_exact),
            _ => return self.others.push(position),
        };
        self.filed.entry(self.filed.hasher().hash_one(heading)).or_default().push(position);
    }

    #[inline]
    pub fn last_match<'a>(
        &self,
        test_at: impl Fn(usize) -> &'a Test,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<Option<usize>, Open> {
        if !self.is_used {
            return Ok(None);
        }
        let mut last = self.by_type[subject.kind as usize];
        let mut look_under = |heading: Heading| {
            let filed = self.filed.get(&self.filed.hasher().hash_one(heading)).into_iter().flatten().rev();
            let mut later = filed.copied().take_while(|&position| Some(position) > last);
            last = later
                .find(|&position| matches!(test_at(position).matches(subject, inquiry), Ok(true)))
                .or(last);
        };
        if self.types_filed & 1 << subject.kind as u8 != 0
            && let Some(identity) = Identity::of(subject.value)
        {
            look_under(Heading::Value(identity));
        }
        if subject.object.is_some() || !subject.classes.is_empty() {
            subject.class_names().take(1).for_each(|name| look_under(Heading::Class(name, true)));
            subject.class_names().for_each(|name| look_under(Heading::Class(name, false)));
            subject
                .classes
                .iter()
                .take(1)
                .flatten()
                .for_each(|class| look_under(Heading::LuaClass(class, true)));
            subject.classes.iter().flatten().for_each(|class| look_under(Heading::LuaClass(class, false)));
        }
        for &position in self.others.iter().rev().take_while(|&&position| Some(position) > last) {
            inquiry.work += 2;
            if test_at(position).matches(subject, inquiry)? {
                return Ok(Some(position));
            }
        }
        Ok(last)
    }
}
