//! Rules on the values that enter a sandbox. This folder only decides: `screen` acts on what it says.

mod index;
mod judgement;
mod matcher;

use std::fmt;
use std::sync::Arc;

use index::Index;
pub use judgement::Type;
pub(crate) use judgement::{Callback, Inquiry, Open, Subject, Test};
pub use matcher::Matcher;
use moonpen_vm::Value;

/// How many classes a table may have above it. With more, a rule on classes keeps it out.
pub(crate) const MOST_CLASSES: usize = 100;

#[derive(Clone)]
pub(crate) enum Action {
    Allow,
    Writable,
    Block,
    Deny(String),
    Forbid(String),
    Redirect(Value),
    RedirectWith(Callback),
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Action::Allow => "allow",
            Action::Writable => "writable",
            Action::Block => "block",
            Action::Deny(_) => "deny",
            Action::Forbid(_) => "forbid",
            Action::Redirect(_) | Action::RedirectWith(_) => "redirect",
        }
    }
}

/// What happens to some of the values that would enter a sandbox, by whatever route.
///
/// The last rule that matches a value decides, except that [`Rule::forbid`] beats all. A value that none matches enters.
///
/// ```
/// use moonpen::{ErrorCode, Matcher, Rule, Sandbox, SharedTable};
///
/// let (account, card) = (SharedTable::new(), SharedTable::new());
/// account.set("card", &card)?;
/// let mut sandbox = Sandbox::builder().global("account", account)?.build();
///
/// let hidden = sandbox.add_rule(Rule::block(Matcher::value(card)));
/// assert!(sandbox.eval::<bool>("return account.card == nil and next(account) == nil")?);
/// sandbox.remove_rule(hidden);
/// assert!(sandbox.eval::<bool>("return account.card ~= nil")?);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Rule {
    pub(crate) test: Test,
    pub(crate) action: Action,
}

impl Rule {
    /// The values enter as they are. A view of one is read-only.
    pub fn allow(values: Matcher) -> Rule {
        Rule { test: values.0, action: Action::Allow }
    }

    /// They enter, and scripts can write through a view of one.
    pub fn writable(values: Matcher) -> Rule {
        Rule { test: values.0, action: Action::Writable }
    }

    /// They read as nil, and iteration skips them.
    pub fn block(values: Matcher) -> Rule {
        Rule { test: values.0, action: Action::Block }
    }

    /// Coming upon one raises `ACCESS_DENIED` with this message.
    pub fn deny(values: Matcher, message: &str) -> Rule {
        Rule { test: values.0, action: Action::Deny(message.into()) }
    }

    /// Coming upon one [terminates](crate::Sandbox::terminate) the sandbox with this message, even under `pcall`.
    pub fn forbid(values: Matcher, message: &str) -> Rule {
        Rule { test: values.0, action: Action::Forbid(message.into()) }
    }

    /// Another value enters in their place. Of the rules, only those that forbid are asked about that one.
    pub fn redirect(values: Matcher, replacement: impl Into<Value>) -> Rule {
        Rule { test: values.0, action: Action::Redirect(replacement.into()) }
    }

    /// The same, with what a function makes of each.
    pub fn redirect_with(values: Matcher, replace: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Rule {
        Rule { test: values.0, action: Action::RedirectWith(Callback::Rust(Arc::new(replace))) }
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Rule").field(&self.action.name()).finish()
    }
}

/// Names one of a sandbox's rules. They are numbered from 1 as they are added, and activity records give that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub u64);

/// A sandbox's rules, oldest first.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    list: Vec<(RuleId, Rule)>,
    added: u64,
    forbidding: Index,
    others: Index,
    pub needs_lua_classes: bool,
}

impl Rules {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Whether a judgement takes little work, however many rules there are.
    pub fn are_all_indexed(&self) -> bool {
        self.forbidding.others.is_empty() && self.others.others.is_empty()
    }

    pub fn add(&mut self, rule: Rule) -> RuleId {
        self.added += 1;
        self.list.push((RuleId(self.added), rule));
        self.file(self.list.len() - 1);
        RuleId(self.added)
    }

    fn file(&mut self, position: usize) {
        let Rule { test, action } = &self.list[position].1;
        self.needs_lua_classes |= test.needs_lua_classes();
        if matches!(action, Action::Forbid(_)) { &mut self.forbidding } else { &mut self.others }
            .add(position, test);
    }

    pub fn remove(&mut self, id: RuleId) -> bool {
        let Ok(position) = self.list.binary_search_by_key(&id, |(own, _)| *own) else { return false };
        drop(self.list.remove(position));
        (self.forbidding, self.others, self.needs_lua_classes) = Default::default();
        (0..self.list.len()).for_each(|position| self.file(position));
        true
    }

    #[inline(always)]
    fn last_in(
        &self,
        index: &Index,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<Option<&(RuleId, Rule)>, Open> {
        if !index.is_used {
            return Ok(None);
        } else if subject.classes.len() > MOST_CLASSES {
            return Err(Open::Failed("a table has too many classes".into()));
        }
        let position = index.last_match(|position| &self.list[position].1.test, subject, inquiry)?;
        Ok(position.map(|position| &self.list[position]))
    }

    #[inline(always)]
    pub fn forbidding(
        &self,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<Option<&(RuleId, Rule)>, Open> {
        self.last_in(&self.forbidding, subject, inquiry)
    }

    #[inline(always)]
    pub fn deciding(
        &self,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<Option<&(RuleId, Rule)>, Open> {
        match self.forbidding(subject, inquiry)? {
            None => self.last_in(&self.others, subject, inquiry),
            forbidding => Ok(forbidding),
        }
    }
}
