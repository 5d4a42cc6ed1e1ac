//! Registries, grants, scopes and the budget of actions.

use moonpen::{Budget, Capability, ErrorCode, Grants, HostFunction, Limits, Registry, Sandbox};

fn registry() -> Registry {
    let send = HostFunction::new("mail.send", |_, (_to, _text): (String, String)| Ok(true));
    let checked = HostFunction::new("mail.checked", |context, to: String| {
        context.require_scope(&to)?;
        Ok(context.scopes())
    });
    Registry::builder()
        .capability(Capability::new("mail", "Send mail").scoped())
        .capability(Capability::new("memory", "Poke at memory").developer_only())
        .function(send.capability("mail").scoped_by(0).actions(10))
        .function(checked.capability("mail"))
        .function(HostFunction::new("raw.poke", |_, ()| Ok(true)).capability("memory").raw())
        .function(HostFunction::new("revoke", |context, grant: String| {
            Ok(context.state::<Grants>()?.revoke(&grant))
        }))
        .build()
        .unwrap()
}

fn granted(grants: &[&str]) -> Sandbox {
    let builder = Sandbox::builder().registry(&registry()).developer_mode();
    let mut sandbox = grants.iter().try_fold(builder, |builder, grant| builder.grant(grant)).unwrap().build();
    let grants = sandbox.grants();
    sandbox.set_state(grants);
    sandbox
}

#[track_caller]
fn is_denied(sandbox: &mut Sandbox, script: &str) -> bool {
    sandbox.run(script).is_err_and(|error| error.code() == ErrorCode::CapabilityDenied)
}

#[test]
fn a_function_needs_its_grant_in_the_right_scope() {
    for (grants, ours, theirs) in
        [(&[][..], false, false), (&["mail=ours"], true, false), (&["mail"], true, true)]
    {
        let sandbox = &mut granted(grants);
        for call in ["mail.send('%s', '')", "mail.checked('%s')"] {
            assert_eq!(is_denied(sandbox, &call.replace("%s", "ours")), !ours);
            assert_eq!(is_denied(sandbox, &call.replace("%s", "theirs")), !theirs);
        }
    }
    let mut sandbox = granted(&["mail=a", "mail=b"]);
    assert_eq!(sandbox.eval::<Vec<String>>("return mail.checked('a')").unwrap(), ["a", "b"]);
    assert_eq!(sandbox.run("mail.send({}, '')").unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn revoking_reaches_saved_references_in_the_middle_of_a_run() {
    let mut sandbox = granted(&["mail=a", "mail=b", "memory"]);
    let script = "local send, poke = mail.send, raw.poke
        assert(send('a', '') and poke() and revoke('mail=a') and revoke('memory') and send('b', ''))
        return select(2, pcall(send, 'a', '')).code, select(2, pcall(poke)).code";
    assert_eq!(sandbox.run(script).unwrap(), ["CAPABILITY_DENIED".into(), "CAPABILITY_DENIED".into()]);
    sandbox.grant("memory").unwrap();
    assert!(!is_denied(&mut sandbox, "raw.poke()"));
    assert!(is_denied(&mut sandbox, "revoke('memory') raw.poke()"));
    assert_eq!(sandbox.grants().list(), ["mail=b"]);
}

#[test]
fn a_function_that_another_sandbox_held_brings_no_grant_along() {
    let poke: moonpen::Value = granted(&["memory"]).eval("return raw.poke").unwrap();
    let mut stranger = Sandbox::new();
    stranger.set_global("poke", poke).unwrap();
    assert!(is_denied(&mut stranger, "poke()"));
}

#[test]
fn scripts_can_ask_what_they_hold() {
    let script = "return capabilities.has('mail'), capabilities.has('mail', 'a'), capabilities.has('mail=c'),
        capabilities.has('memory'), table.concat(capabilities.list(), ' ')";
    let held =
        granted(&["sandbox", "mail=a", "mail=b"]).eval::<(bool, bool, bool, bool, String)>(script).unwrap();
    assert_eq!(held, (true, true, false, false, "mail sandbox".into()));
}

#[test]
fn a_grant_that_cannot_be_meant_is_refused() {
    let refusal = |grant| Sandbox::builder().registry(&registry()).grant(grant).err().unwrap();
    assert_eq!(refusal("memory").code(), ErrorCode::CapabilityDenied);
    assert_eq!(refusal("mial").message(), "there is no capability 'mial'; did you mean 'mail'?");
    assert_eq!(refusal("sandbox=x").message(), "the capability 'sandbox' takes no scope");
    assert_eq!(refusal("mail=").code(), ErrorCode::InvalidArgument);
}

#[test]
fn a_registry_that_cannot_be_meant_is_refused() {
    let function = |name| HostFunction::new(name, |_, ()| Ok(()));
    for (functions, expected) in [
        (vec![function("f").capability("nope")], "no capability 'nope'"),
        (vec![function("f").raw()], "names no capability"),
        (vec![function("f").capability("sandbox").scoped_by(0)], "takes a scope"),
        (vec![function("f"), function("f")], "two of the function 'f'"),
        (vec![function("f.g"), function("f")], "cannot hold 'f.g'"),
        (vec![function("a..b")], "cannot be the name"),
        (vec![function("end")], "cannot be the name"),
    ] {
        let error = functions
            .into_iter()
            .fold(Registry::builder(), |all, one| all.function(one))
            .build()
            .unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}

#[test]
fn actions_are_a_budget_of_each_call() {
    let mut sandbox = granted(&["mail", "memory"]);
    sandbox.set_limits(Limits { actions: Some(25), ..Limits::default() });
    for _ in 0..2 {
        let error =
            sandbox.run("sent = 0 while pcall(mail.send, '', '') do sent = sent + 1 end").unwrap_err();
        assert_eq!((error.budget(), sandbox.usage().actions), (Some(Budget::Actions), 20));
        assert_eq!(sandbox.global::<i64>("sent").unwrap(), 2);
    }
    assert_eq!(sandbox.run("while true do raw.poke() end").unwrap_err().budget(), Some(Budget::Actions));
}

#[test]
fn a_large_registry_is_installed_whole_and_costs_no_call_its_fuel() {
    let function = |number| HostFunction::new(&format!("api.f{number}"), move |_, ()| Ok(number));
    let limits = Limits { fuel: Some(2000), ..Limits::default() };
    let mut sandbox = crate::offering((0..5000).map(function)).limits(limits).build();
    assert_eq!(sandbox.eval::<i64>("return api.f4999()").unwrap(), 4999);
}
