//! Applying the rules to each value that is about to enter a sandbox.

use std::any::Any;
use std::slice;
use std::sync::Arc;

use moonpen_vm::{Engine, Field, Handle, Host, HostValue, Origin, Reply, Taker, Value};

use super::access::{denied, record, reply_with, shown};
use super::async_context::{AsyncContext, Purpose, begin_work};
use super::family;
use super::function::HostResult;
use super::outer::Outer;
use super::rules::{Action, Inquiry, Open, Rules, Subject};
use super::{Gate, gate_of};
use crate::audit::Event;
use crate::code::ErrorCode;
use crate::error::Error;

/// What a read of a view costs, besides its rules.
const PEEK_COST: usize = 6;

/// What becomes of a value.
enum Ruling {
    Enters,
    /// Nil blocks it.
    Becomes(Value),
    Refused(Error),
}

impl Open {
    /// Whatever went wrong, the value stays out.
    pub(crate) fn into_error(self, engine: &mut Engine) -> Error {
        let cause = if let Open::Failed(cause) = self { cause } else { "a rule could not be asked".into() };
        shown(engine, "a rule", cause)
    }
}

impl Gate {
    /// The classes of a value, if it is a table of the parent's and any rule is about those.
    fn classes(&mut self, value: &Value) -> Vec<[Handle; 2]> {
        let is_wanted = self.recipe.rules.as_ref().is_some_and(|rules| rules.needs_lua_classes);
        if is_wanted { family::classes_of(self, value) } else { Vec::new() }
    }

    /// Whether the rules let a value in as it is, and the fuel that finding out took. `None` means that they would have
    /// to call the host's code.
    #[inline]
    pub(super) fn lets_in(&mut self, value: &Value) -> Option<(bool, usize)> {
        let Some(rules) = &self.recipe.rules else { return Some((true, 0)) };
        if rules.needs_lua_classes && matches!(value, Value::Host(_)) {
            let classes = self.classes(value);
            return judge_at_once(self.recipe.rules.as_ref()?, value, &classes);
        }
        judge_at_once(rules, value, &[])
    }
}

#[inline(never)]
fn judge_at_once(rules: &Rules, value: &Value, classes: &[[Handle; 2]]) -> Option<(bool, usize)> {
    let Some(subject) = Subject::new(value) else { return Some((true, 0)) };
    let mut inquiry = Inquiry::new(None);
    let rule = rules.deciding(&Subject { classes, ..subject }, &mut inquiry).ok()?;
    Some((rule.is_none_or(|(_, rule)| matches!(rule.action, Action::Allow | Action::Writable)), inquiry.work))
}

pub(super) fn passes(engine: &mut Engine, value: &Value, origin: Origin) -> bool {
    let gate = gate_of(engine);
    let is_at_home = origin.sender == 0 || !matches!(value, Value::Handle(_) | Value::Host(_));
    let Some((true, work)) = (is_at_home && !gate.is_recording()).then(|| gate.lets_in(value)).flatten()
    else {
        return false;
    };
    engine.charge(work as u64);
    true
}

pub(super) fn peek(host: &mut dyn Host, view: &HostValue, field: Field) -> Option<(Value, usize)> {
    let gate = (host as &mut dyn Any).downcast_mut::<Gate>().filter(|gate| !gate.is_recording())?;
    let value = match Outer::of(view) {
        Outer::Shared(contents) => match contents.read().get(field.into()) {
            Some(Value::String(bytes)) if bytes.len() > 1024 => return None,
            found => found.cloned().unwrap_or_default(),
        },
        Outer::Remote(remote) => remote.glance(gate, field)?,
        _ => return None,
    };
    let (true, work) = gate.lets_in(&value)? else { return None };
    Some((value, PEEK_COST + work))
}

pub(super) fn peek_ahead(host: &mut dyn Host, view: &HostValue, first: i64, take: Taker) {
    let Some(gate) = (host as &mut dyn Any).downcast_mut::<Gate>() else { return };
    let rules = gate.recipe.rules.as_deref();
    // Nobody pays for judging an item that is never read.
    if rules.is_some_and(|rules| !rules.are_all_indexed()) {
        return;
    }
    let mut offer = |item: &Value| {
        let judgement = rules.map_or(Some((true, 0)), |rules| judge_at_once(rules, item, &[]));
        judgement.is_some_and(|(enters, work)| enters && take(item, PEEK_COST + work))
    };
    match (Outer::of(view), &mut gate.family) {
        (Outer::Shared(contents), _) => {
            let contents = contents.read();
            let items = (first..).map_while(|index| contents.get(Field::Index(index).into()));
            items.take_while(|item| matches!(item, Value::Integer(_) | Value::Float(_))).all(offer);
        }
        (Outer::Remote(remote), Some(family)) => remote.glance_numbers(family, first, &mut offer),
        _ => {}
    }
}

pub(super) fn screen(
    engine: &mut Engine,
    value: &Value,
    origin: Origin,
    values: &mut Vec<Value>,
) -> Option<Reply> {
    let adopted = if origin.sender == 0 { None } else { family::adopt(engine, value, origin.sender) };
    let value = adopted.as_ref().unwrap_or(value);
    let ruling = match gate_of(engine).recipe.rules.clone().filter(|_| !origin.is_plumbing) {
        None => Ruling::Enters,
        Some(rules) => match rule_on(engine, &rules, slice::from_ref(value), &[]) {
            Ok(ruling) => ruling,
            Err(Open::Ask { .. }) => return Some(screen_slowly(engine, rules, value.clone())),
            Err(open) => Ruling::Refused(open.into_error(engine)),
        },
    };
    let entering = match ruling {
        Ruling::Enters => adopted?,
        Ruling::Becomes(replacement) => replacement,
        Ruling::Refused(error) => return Some(reply_with(engine, error, values)),
    };
    values.extend(unless_nil(entering));
    Some(Reply::Return)
}

fn unless_nil(value: Value) -> Option<Value> {
    (!matches!(value, Value::Nil)).then_some(value)
}

/// Screens a value under rules that call functions of the parent sandbox's.
fn screen_slowly(engine: &mut Engine, rules: Arc<Rules>, value: Value) -> Reply {
    let asker = family::own_id(gate_of(engine));
    begin_work(engine, Purpose::Screening, async move |context| {
        let subject = [value.clone()];
        Ok(
            match inquire(&context, asker, move |engine, answers| rule_on(engine, &rules, &subject, answers))
                .await?
            {
                Ruling::Enters => vec![value],
                Ruling::Becomes(replacement) => Vec::from_iter(unless_nil(replacement)),
                Ruling::Refused(error) => return Err(error.into()),
            },
        )
    })
}

/// Answers a read of a starting table's member, which is only there if the rules let in the `tables` around it.
pub(super) fn reach_through(
    engine: &mut Engine,
    tables: Vec<Value>,
    member: Value,
    purpose: Purpose,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let outcome = move |ruling| match ruling {
        Ruling::Enters => Ok(vec![member]),
        Ruling::Becomes(_) => Ok(Vec::new()),
        Ruling::Refused(error) => Err(error),
    };
    let rules = gate_of(engine).recipe.rules.clone().unwrap_or_default();
    *values = match rule_on(engine, &rules, &tables, &[]) {
        Ok(ruling) => outcome(ruling)?,
        Err(Open::Ask { .. }) => {
            let asker = family::own_id(gate_of(engine));
            return Ok(begin_work(engine, purpose, async move |context| {
                let judge =
                    move |engine: &mut Engine, answers: &[Value]| rule_on(engine, &rules, &tables, answers);
                Ok(outcome(inquire(&context, asker, judge).await?)?)
            }));
        }
        Err(open) => return Err(open.into_error(engine)),
    };
    Ok(Reply::Return)
}

/// Makes a judgement for the child `asker`, with as many goes as it has questions for its parent.
pub(super) async fn inquire<T: Send + 'static>(
    context: &AsyncContext,
    asker: u64,
    judge: impl Fn(&mut Engine, &[Value]) -> Result<T, Open> + Send + Sync + 'static,
) -> HostResult<T> {
    let (judge, mut answers) = (Arc::new(judge), Arc::new(Vec::new()));
    loop {
        let (judge, given) = (judge.clone(), answers.clone());
        match context.with(move |context| judge(&mut context.engine, &given)).await? {
            Ok(judgement) => return Ok(judgement),
            Err(Open::Ask { function, value, is_test }) => {
                let answer = family::ask(context, asker, &function, value).await?;
                Arc::make_mut(&mut answers).push(if is_test { answer.is_true().into() } else { answer });
            }
            Err(open) => {
                return Err(context.with(|context| open.into_error(&mut context.engine)).await?.into());
            }
        }
    }
}

/// Whether the rule that decides for a view lets scripts write through it.
pub(super) fn is_writable(engine: &mut Engine, view: &Value, answers: &[Value]) -> Result<bool, Open> {
    let gate = gate_of(engine);
    let classes = &gate.classes(view);
    let (Some(subject), Some(rules)) = (Subject::new(view), &gate.recipe.rules) else { return Ok(false) };
    let mut inquiry = Inquiry::new(Some(answers));
    let is_writable = |rule: Option<&(_, super::Rule)>| {
        rule.is_some_and(|(_, rule)| matches!(rule.action, Action::Writable))
    };
    let judgement = rules.deciding(&Subject { classes, ..subject }, &mut inquiry).map(is_writable);
    engine.charge(inquiry.work as u64);
    judgement
}

/// The first ruling by which one of some values does not enter as it is.
fn rule_on(engine: &mut Engine, rules: &Rules, values: &[Value], answers: &[Value]) -> Result<Ruling, Open> {
    let mut inquiry = Inquiry::new(Some(answers));
    let mut rulings = values.iter().map(|value| apply(engine, rules, value, &mut inquiry));
    let ruling = rulings.find(|ruling| !matches!(ruling, Ok(Ruling::Enters))).unwrap_or(Ok(Ruling::Enters));
    engine.charge(4 + inquiry.work as u64);
    if inquiry.work > 0 {
        engine.mind_the_host();
    }
    ruling
}

fn apply(engine: &mut Engine, rules: &Rules, value: &Value, inquiry: &mut Inquiry) -> Result<Ruling, Open> {
    let Some(subject) = Subject::new(value) else { return Ok(Ruling::Enters) };
    let subject = Subject { classes: &gate_of(engine).classes(value), ..subject };
    let Some(mut deciding) = rules.deciding(&subject, inquiry)? else { return Ok(Ruling::Enters) };
    let replacement = match &deciding.1.action {
        Action::Redirect(replacement) => replacement.clone(),
        Action::RedirectWith(callback) => inquiry.ask(callback, value, false)?,
        _ => Value::Nil,
    };
    if let Some(subject) = Subject::new(&replacement) {
        let subject = Subject { classes: &gate_of(engine).classes(&replacement), ..subject };
        deciding = rules.forbidding(&subject, inquiry)?.unwrap_or(deciding);
    }
    let (id, action) = (deciding.0, &deciding.1.action);
    if gate_of(engine).is_recording() {
        record(engine, Event::Rule { rule: id.0, action: action.name(), value });
    }
    let mut refusal = |code, message: &str| {
        Ruling::Refused(denied(engine, &format!("rule {}", id.0), Error::new(code, message)))
    };
    Ok(match action {
        Action::Allow | Action::Writable => Ruling::Enters,
        Action::Deny(message) => refusal(ErrorCode::AccessDenied, message),
        Action::Forbid(message) => refusal(ErrorCode::Terminated, message),
        Action::Block | Action::Redirect(_) | Action::RedirectWith(_) => Ruling::Becomes(replacement),
    })
}
