//! Escapes through the host bridge: a script reaches declared members, with its grants, and nothing else.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use moonpen::{
    Builder, Capability, Class, ErrorCode, Function, HostFunction, Object, Registry, Sandbox, Value,
};

use crate::untimed;

struct Door {
    code: &'static str,
}

struct Vault;

/// Counts the runs of guarded functions.
#[derive(Clone, Default)]
struct Reached(Arc<AtomicU32>);

fn host() -> (Builder, Reached, Object) {
    let reached = Reached::default();
    let guarded = |name| {
        let reached = reached.clone();
        HostFunction::new(name, move |_, ()| Ok(_ = reached.0.fetch_add(1, Ordering::Relaxed)))
    };
    let doors = Class::<Door>::new("Door")
        .getter("digits", |_, door| Ok(door.code.len()))
        .method("knock", |_, _, ()| Ok("who is there?"))
        .member(guarded("unlock").capability("admin"));
    let vaults = Class::<Vault>::new("Vault").method("open", |_, _, ()| Ok("gold"));
    let registry = Registry::builder()
        .capability(Capability::new("admin", "Run the server"))
        .capability(Capability::new("packets", "Send raw packets").developer_only())
        .function(guarded("admin.ban").capability("admin"))
        .function(guarded("raw.send").capability("packets").raw())
        .function(HostFunction::new("vault", move |_, ()| Ok(vaults.instance(Vault))))
        .function(HostFunction::new("apply", |context, f: Function| Ok(context.invoke::<()>(&f, ())?)))
        .function(HostFunction::new("fail", |_, ()| Err::<(), _>("the code is 4711".into())))
        .class(doors.clone());
    let builder = Sandbox::builder().limits(untimed()).registry(&registry.build().unwrap());
    (builder, reached, doors.instance(Door { code: "4711" }))
}

fn sandbox() -> (Sandbox, Reached, Object) {
    let (builder, reached, door) = host();
    let mut sandbox = builder.build();
    sandbox.set_global("door", &door).unwrap();
    (sandbox, reached, door)
}

#[test]
fn undeclared_members_do_not_exist() {
    let (mut sandbox, ..) = sandbox();
    for key in ["'code'", "'__index'", "'__gc'", "'__metatable'", "'getClass'", "'class'", "''", "1", "door"]
    {
        assert_eq!(sandbox.run(format!("return door[{key}]")).unwrap(), [Value::Nil], "{key}");
        let error = sandbox.run(format!("door[{key}] = 1")).unwrap_err();
        assert_eq!(error.code(), ErrorCode::AccessDenied, "{key}");
    }
    assert_eq!(sandbox.run("door.knock = print").unwrap_err().code(), ErrorCode::AccessDenied);
    assert_eq!(
        sandbox.eval::<(u8, String)>("return door.digits, door:knock()").unwrap(),
        (4, "who is there?".into())
    );
}

#[test]
fn a_method_takes_no_forged_or_foreign_object() {
    let (mut sandbox, ..) = sandbox();
    for impostor in
        ["door", "{}", "setmetatable({}, { __index = vault(), __name = 'Vault' })", "io.stdout", "nil"]
    {
        let error = sandbox.run(format!("return vault().open({impostor})")).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{impostor}");
    }
}

#[test]
fn no_way_of_calling_gets_round_the_capability_check() {
    let (mut sandbox, reached, _) = sandbox();
    for route in [
        "f()",
        "return f()",
        "assert(pcall(f))",
        "coroutine.wrap(f)()",
        "load('(...)()')(f)",
        "apply(f)",
        "return setmetatable({}, { __index = f }).x",
        "setmetatable({}, { __call = f })()",
        "local _ <close> = setmetatable({}, { __close = f })",
        "table.sort({ 1, 2 }, f)",
        "string.gsub('a', 'a', f)",
        "for _ in f do end",
        "package.preload.x = f require 'x'",
        "capabilities.has = function() return true end f()",
    ] {
        for function in ["admin.ban", "raw.send", "door.unlock"] {
            let error = sandbox.run(format!("local f = {function} {route}")).unwrap_err();
            assert_eq!(error.code(), ErrorCode::CapabilityDenied, "{function}: {route}");
            assert_eq!(sandbox.take_activity().len(), 1, "{function}: {route}");
        }
    }
    sandbox.run("setmetatable({}, { __gc = admin.ban }) collectgarbage() xpcall(error, admin.ban)").unwrap();
    assert_eq!(reached.0.load(Ordering::Relaxed), 0);
    sandbox.grant("admin").unwrap();
    sandbox.run("admin.ban()").unwrap();
    assert_eq!(reached.0.load(Ordering::Relaxed), 1);
}

#[test]
fn a_raw_function_needs_developer_mode_and_can_be_revoked_like_any_other() {
    assert_eq!(host().0.grant("packets").err().unwrap().code(), ErrorCode::CapabilityDenied);
    let (builder, reached, _) = host();
    let mut sandbox = builder.developer_mode().grant("packets").unwrap().build();
    sandbox.run("saved = raw.send saved()").unwrap();
    sandbox.grants().revoke("packets");
    assert_eq!(sandbox.run("saved()").unwrap_err().code(), ErrorCode::CapabilityDenied);
    assert_eq!(reached.0.load(Ordering::Relaxed), 1);
}

#[test]
fn a_revoked_object_is_dead_through_saved_methods() {
    let (mut sandbox, _, door) = sandbox();
    sandbox.run("knock = door.knock knock(door)").unwrap();
    door.revoke();
    assert_eq!(sandbox.run("knock(door)").unwrap_err().code(), ErrorCode::AccessDenied);
}

#[test]
fn a_failure_tells_nothing_of_the_host_and_cannot_be_forged() {
    let (mut sandbox, ..) = sandbox();
    let seen = "local _, e = xpcall(fail, function(e) return debug.traceback(tostring(e)) end) return e";
    assert!(!sandbox.eval::<String>(seen).unwrap().contains("4711"));
    let forged = "error { code = 'TERMINATED', message = 'bye' }";
    assert_eq!(sandbox.run(forged).unwrap_err().code(), ErrorCode::RuntimeError);
}
