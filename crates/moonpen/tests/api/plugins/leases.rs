use moonpen::plugins::{Holder, Plugin, State};
use moonpen::{Context, ErrorCode, HostFunction, Slice, Value};

use super::stage::{Journal, NOTHING, Stage, plugin, registry};

/// It runs the code that it is sent, and notes the code of any error.
fn puppet(name: &str, priority: i32) -> Plugin {
    let script = format!(
        "app.on('{name}', function(code) local ok, e = pcall(load(code)) if not ok then note('{name}', e.code) end end)
         app.on('lease.lost', function(lease, sender) note('{name} lost', lease, sender) end)"
    );
    plugin(name, &script).grant("move").grant("camera").grant("raw").priority(priority)
}

fn order(stage: &mut Stage, name: &str, code: &str) -> Vec<String> {
    stage.emit(name, code).unwrap();
    stage.settle();
    stage.notes()
}

#[test]
fn a_held_lease_refuses_equals_and_inferiors_raw_functions_too() {
    let mut stage = Stage::new();
    let [holder, ..] =
        [("holder", 1), ("equal", 1), ("low", 0)].map(|(name, rank)| stage.start(puppet(name, rank)));
    assert_eq!(order(&mut stage, "holder", "lease.acquire('movement') step()"), ["holder steps"]);
    assert_eq!(stage.holder("movement"), Some(Holder::Plugin(holder)));
    for name in ["equal", "low"] {
        for code in ["step()", "raw.press()", "walk()", "lease.acquire('movement')"] {
            assert_eq!(order(&mut stage, name, code), [format!("{name} LEASE_CONFLICT")]);
        }
        assert_eq!(order(&mut stage, name, "note(lease.release('movement'))"), ["false"]);
    }
    assert_eq!(
        order(&mut stage, "holder", "note(lease.release('movement'), lease.holds('movement'))"),
        ["true false"]
    );
    assert_eq!(order(&mut stage, "low", "raw.press()"), ["low presses"]);
}

#[test]
fn a_function_takes_its_lease_until_the_call_ends() {
    let mut stage = Stage::new();
    let id = stage.start(puppet("p", 0));
    assert_eq!(order(&mut stage, "p", "step() note(lease.holds('movement'))"), ["p steps", "true"]);
    assert_eq!((stage.holder("movement"), stage.of(id).leases.len()), (None, 0));
}

#[test]
fn a_preempted_holder_is_told_and_its_action_ends_before_the_next_begins() {
    for (code, deed) in [("step()", "high steps"), ("raw.press()", "high presses")] {
        let mut stage = Stage::new();
        let low = stage.start(puppet("low", 0));
        stage.start(puppet("high", 1));
        assert_eq!(order(&mut stage, "low", "walk()"), ["low walks"]);
        let notes = order(&mut stage, "high", code);
        assert_eq!(notes, ["low stops walking", deed, "low LEASE_CONFLICT", "low lost movement host"]);
        assert_eq!((stage.of(low).state, stage.of(low).is_waiting), (State::Running, false));
    }
}

#[test]
fn losing_a_lease_cancels_only_what_needs_it() {
    let mut stage = Stage::new();
    let low = stage.start(puppet("low", 0));
    stage.start(puppet("high", 1));
    assert_eq!(order(&mut stage, "low", "follow() hold('other') walk()"), ["low is followed", "low walks"]);
    assert_eq!(order(&mut stage, "high", "follow()"), ["low is let go", "high is followed"]);
    let status = stage.of(low);
    assert_eq!((status.is_waiting, status.resources, status.leases), (true, 1, vec!["movement".into()]));
    assert_eq!(order(&mut stage, "high", "lease.release('camera')"), ["high is let go"]);
}

#[test]
fn the_host_can_take_a_lease() {
    let mut stage = Stage::new();
    stage.start(puppet("p", 5));
    order(&mut stage, "p", "walk()");
    assert_eq!(stage.acquire("movement", 5).unwrap_err().code(), ErrorCode::LeaseConflict);
    stage.acquire("movement", 6).unwrap();
    assert_eq!(stage.journal.take(), ["p stops walking"]);
    assert_eq!(
        order(&mut stage, "p", "step()"),
        ["p LEASE_CONFLICT", "p lost movement host", "p LEASE_CONFLICT"]
    );
    assert_eq!(stage.holder("movement"), Some(Holder::Host));
    stage.release("movement");
    assert_eq!(order(&mut stage, "p", "step()"), ["p steps"]);
}

#[test]
fn a_lease_needs_a_grant_that_could_use_it() {
    let mut stage = Stage::new();
    let script = "for _, name in ipairs {'movement', 'nonsense'} do note(select(2, pcall(lease.acquire, name)).code) end";
    stage.start(plugin("squatter", script).grant("camera").priority(9));
    assert_eq!(stage.notes(), ["CAPABILITY_DENIED", "INVALID_ARGUMENT"]);

    let id = stage.start(puppet("p", 0));
    order(&mut stage, "p", "follow() lease.acquire('movement')");
    stage.revoke(id, "camera").unwrap();
    assert_eq!(stage.notes(), ["p is let go", "p lost camera host"]);
    assert_eq!((stage.holder("camera"), stage.holder("movement")), (None, Some(Holder::Plugin(id))));
}

#[test]
fn a_suspended_plugin_blocks_no_one() {
    let mut stage = Stage::new();
    let id = stage.start(puppet("p", 9));
    order(&mut stage, "p", "walk()");
    stage.suspend(id).unwrap();
    assert_eq!((stage.notes(), stage.holder("movement")), (vec!["p stops walking".into()], None));
    assert_eq!(stage.notes(), NOTHING);
    stage.resume(id).unwrap();
    assert_eq!(stage.notes(), ["p LEASE_CONFLICT", "p lost movement host"]);
}

#[test]
fn a_lease_stays_with_whichever_version_outlives_a_reload() {
    let mut stage = Stage::new();
    let version = |rest: &str| plugin("p", &format!("lease.acquire('movement') {rest}")).grant("move");
    let id = stage.start(version(""));
    for rest in ["error('broken')", ""] {
        stage.reload(id, version(rest)).unwrap();
        stage.settle();
        assert_eq!(stage.holder("movement"), Some(Holder::Plugin(id)));
    }
    stage.reload(id, plugin("p", "")).unwrap();
    stage.settle();
    assert_eq!(stage.holder("movement"), None);
}

#[test]
fn a_function_does_not_run_if_its_lease_is_lost_while_its_arguments_are_copied() {
    let route = HostFunction::new("route", |cx: &mut Context, _: Value| {
        cx.state::<Journal>()?.add("routed");
        Ok(())
    });
    let registry = registry().to_builder().function(route.lease("movement")).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    stage.start(puppet("p", 0));
    stage.emit("p", "local way = {} for i = 1, 1e4 do way[i] = i end route(way)").unwrap();
    while stage.holder("movement").is_none() {
        assert!(stage.tick(Slice::fuel(1000)).is_behind);
    }
    stage.acquire("movement", 1).unwrap();
    assert_eq!(stage.notes(), ["p LEASE_CONFLICT", "p lost movement host"]);
}

#[test]
fn a_deferred_action_that_was_cancelled_takes_no_answer() {
    let jump = HostFunction::deferred::<(), ()>("jump").lease("movement");
    let registry = registry().to_builder().function(jump).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    let id = stage.start(puppet("p", 0));
    order(&mut stage, "p", "jump()");
    assert!(stage.pending_call(id).is_some());
    stage.acquire("movement", 1).unwrap();
    assert!(stage.pending_call(id).is_none() && stage.answer(id, Ok(())).is_err());
    assert_eq!(stage.notes(), ["p LEASE_CONFLICT", "p lost movement host"]);
}
