//! Redaction of logs and of what goes to a model: a planted secret is in no record, payload or telemetry.

use moonpen::{
    Activity, Call, Capability, Class, Error, ErrorCode, HostFunction, Redactor, Registry, Sandbox, Source,
    Table, Value, Variadic,
};

/// Each has `QZ` at both ends and in the middle, so that a part that is left shows too.
const SECRETS: [&str; 6] = [
    "QZ blue heron QZ of the marsh QZ",
    "sk-QZ0123456789QZ0123456789QZ",
    "QZ.adaQZ@QZ.example.org",
    "QZ4F-7KQZ-92QZ",
    "QZ.playQZ.example.net:25565",
    "/home/QZadaQZ",
];

/// `S` stands for the secret.
const PLANTINGS: [&str; 17] = [
    "echo('S') error('S')",
    "echo({ 'S', key = 'S', nested = { 'S' } }) error({ 'S' })",
    "echo({ ['S'] = 1, [{ 'S' }] = 2 }) error()",
    "echo(('x '):rep(95) .. 'S') error(('x '):rep(490) .. 'S')",
    "refuse('S')",
    "scoped('S')",
    "io.open('S')",
    "os.getenv('S') require('S')",
    "object['S'] = 'S'",
    "error(setmetatable({}, { __tostring = function() return 'S' end }))",
    "local t = { ['S'] = function() error('here') end } t['S']()",
    "local t = {} t['S']()",
    "load('echo() error()', '=S')()",
    "load('echo() error()                  -- S')()",
    "-- S\n\nlocal before = 'S'\nerror()\nlocal after = [[S]]",
    "return 'S\n",
    "return 1 'S'",
];

fn sandbox(redactor: Redactor) -> Sandbox {
    let refuse = |_: &mut moonpen::Context, text: String| {
        Err::<(), _>(Error::new(ErrorCode::InvalidArgument, text).into())
    };
    let registry = Registry::builder()
        .capability(Capability::new("places", "Go places").scoped())
        .function(HostFunction::new("echo", |_, values: Variadic<Value>| Ok(values)))
        .function(HostFunction::new("refuse", refuse))
        .function(HostFunction::new("scoped", |_, _: String| Ok(())).capability("places").scoped_by(0))
        .function(
            HostFunction::new("login", |_, _: (String, String)| Ok(())).parameters(["user", "password"]),
        )
        .function(HostFunction::new("chat.last", |_, ()| Ok("QZ hello")))
        .function(HostFunction::new("session.token", |_, ()| Ok("QZ")))
        .function(HostFunction::new("issue", |context, ()| {
            context.add_secret("QZ issued");
            Ok("QZ issued")
        }));
    let builder = Sandbox::builder().registry(&registry.build().unwrap());
    let mut sandbox = builder.redactor(redactor).activity(Activity::new().with_values()).build();
    sandbox.set_global("object", Class::<()>::new("Thing").instance(())).unwrap();
    sandbox
}

/// Everything that Moonpen would tell of a run that fails.
fn all_that_is_told(sandbox: &mut Sandbox, name: &str, script: &str) -> String {
    sandbox.start_call(Call::source(Source::new(name, script).unwrap()));
    let error = sandbox.finish().unwrap_err();
    let (repair, telemetry) = (sandbox.repair(&error), sandbox.telemetry(Some(&error)));
    let records =
        sandbox.take_activity().into_iter().map(|record| format!("{record}\n{}\n", record.to_json()));
    format!("{}{repair}\n{}\n{telemetry:?}", records.collect::<String>(), repair.to_json())
}

#[test]
fn planted_secrets_appear_nowhere() {
    for (secret, planting) in SECRETS.iter().flat_map(|secret| PLANTINGS.map(|planting| (secret, planting))) {
        let script = planting.replace('S', secret);
        let told = all_that_is_told(&mut sandbox(Redactor::new().secret(SECRETS[0])), "a.lua", &script);
        assert!(!told.contains("QZ") && told.contains("[redacted]"), "{script}\n{told}");
        assert!(
            all_that_is_told(&mut sandbox(Redactor::without_patterns()), "a.lua", &script).contains("QZ")
        );
    }
}

#[test]
fn a_secret_that_a_message_cuts_short_leaves_no_part() {
    let secret = "QZ heron ".repeat(50);
    for script in
        ["scoped(secret)", "object[secret] = 1", "io.open(secret)", "json.encode { [secret] = print }"]
    {
        let mut sandbox = sandbox(Redactor::new().secret(&secret));
        sandbox.set_global("secret", &*secret).unwrap();
        let told = all_that_is_told(&mut sandbox, "a.lua", script);
        assert!(!told.contains("QZ"), "{told}");
    }
}

#[test]
fn a_home_folder_is_kept_out_of_file_names() {
    for length in 0..70 {
        let name = format!("/home/QZadaQZ/{}/a.lua", "x".repeat(length));
        let told = all_that_is_told(&mut sandbox(Redactor::new()), &name, "echo() error('boom')");
        assert!(!told.contains("QZ") && told.contains("a.lua"), "{told}");
    }
}

#[test]
fn private_fields_parameters_and_functions_are_hidden_by_name() {
    for script in [
        "echo({ user_id = ('qz'):upper(), password = ('qz'):upper() }) error()",
        "login('ada', ('qz'):upper()) error()",
        "echo('api_key', 1) chat.last() session.token() error()",
        "error(issue())",
        "local password = 'QZ-QZ'\nerror('wrong: ' .. password)",
        "local password = 'QZ-QZ\n",
        "local credentials = {\n'QZ',\n\n\n\n\n\n\n'QZ' }\nerror()",
    ] {
        let redactor = Redactor::new().private_field("user_id").private_field("chat");
        let told = all_that_is_told(&mut sandbox(redactor), "a.lua", script);
        assert!(!told.contains("QZ"), "{script}\n{told}");
    }
}

#[test]
fn private_input_stays_hidden_wherever_the_script_moves_it() {
    let input =
        Value::from(Table::new().with("world", Table::new().with("seed", "QZ seed")).with("hp", "full"));
    let mut sandbox = sandbox(Redactor::new().private_field("world").secrets_of(&input));
    sandbox.set_global("input", input).unwrap();
    let told =
        all_that_is_told(&mut sandbox, "a.lua", "echo(input.world.seed) error(input.world.seed .. input.hp)");
    assert!(!told.contains("QZ") && told.contains("[redacted]full"), "{told}");
}

#[test]
fn all_that_is_read_through_a_private_field_of_a_view_is_hidden() {
    let mut sandbox = sandbox(Redactor::new().private_field("chat"));
    let view =
        crate::views::shared(serde_json::json!({ "chat": [{ "QZ ada": "QZ hello" }], "zone": "harbour" }));
    sandbox.set_global("view", &view).unwrap();
    let told =
        all_that_is_told(&mut sandbox, "a.lua", "for _ in pairs(view.chat[1]) do end error(view.zone)");
    assert!(!told.contains("QZ") && told.contains(r#".zone -> "harbour""#), "{told}");
}

#[test]
fn a_guess_at_the_beginning_of_a_secret_learns_nothing() {
    let mut sandbox = sandbox(Redactor::new().secret("blue heron of the marsh"));
    let error = sandbox.run("error('blue heron o', 0)").unwrap_err();
    assert_eq!(sandbox.repair(&error).message, "blue heron o");
}

#[test]
fn what_an_env_grant_hands_out_is_a_secret_in_forks_too() {
    let value = std::env::var("PATH").unwrap();
    let mut first = sandbox(Redactor::new());
    first.grant("env=PATH").unwrap();
    first.run("kept = os.getenv('PATH')").unwrap();
    let mut fork = first.into_template().unwrap().builder().redactor(Redactor::without_patterns()).build();
    let error = fork.run("error(kept, 0)").unwrap_err();
    assert_eq!((error.message(), &*fork.repair(&error).message), (&*value, "[redacted]"));
}

#[test]
fn results_and_output_reach_the_host_unchanged() {
    let mut sandbox = sandbox(Redactor::new().secret(SECRETS[0]));
    for secret in SECRETS {
        assert_eq!(
            sandbox.eval::<String>(format!("io.write('{secret}') return echo('{secret}')")).unwrap(),
            secret
        );
        assert_eq!(sandbox.take_output(), secret.as_bytes());
    }
}
