//! The audit trail, the activity record and telemetry.

use std::io;
use std::sync::mpsc;

use moonpen::RecordKind::{self, Denial, Dropped, End, Start};
use moonpen::{
    Activity, Builder, Bundle, Class, ErrorCode, HostFunction, Limits, Matcher, Program, Record, Rule,
    Sandbox, Source, Value, Variadic,
};
use serde_json::json;

use crate::{offering, untimed};

fn builder() -> Builder {
    let things = Class::<()>::new("Thing");
    offering([
        HostFunction::new("echo", |_, values: Variadic<Value>| Ok(values)),
        HostFunction::new("thing", move |_, ()| Ok(things.instance(()))),
        HostFunction::new_async("later", |_, n: i64| async move { Ok(n) }),
    ])
}

fn records(activity: Activity, script: &str) -> Vec<Record> {
    let mut sandbox = builder().activity(activity).build();
    _ = sandbox.run(script);
    sandbox.take_activity()
}

fn lines(activity: Activity, script: &str) -> Vec<String> {
    records(activity, script).iter().skip(1).map(Record::to_string).collect()
}

fn count(records: &[Record], kind: RecordKind) -> usize {
    records.iter().filter(|record| record.event == kind).count()
}

fn hash_of(script: &str) -> moonpen::Hash {
    Bundle::script(Source::new("a.lua", script).unwrap()).unwrap().provenance().hash
}

#[test]
fn by_default_only_denials_are_recorded_and_they_name_the_script() {
    let script = "echo(1)\npcall(storage.get, 'a')";
    let mut sandbox = builder().build();
    sandbox.run(script).unwrap();
    let records: Vec<_> =
        sandbox.take_activity().iter().map(|one| serde_json::to_value(one).unwrap()).collect();
    let expected = json!({
        "number": 1, "event": "denial", "file": "script", "line": 2, "name": "storage.get", "capability": "storage",
        "code": "CAPABILITY_DENIED", "message": "storage.get needs the capability 'storage', which is not granted",
        "hash": hash_of(script),
    });
    assert_eq!(records, [expected]);
    assert_eq!(sandbox.take_activity(), []);
}

#[test]
fn each_record_names_the_script_of_its_own_call() {
    let mut sandbox = builder().build();
    let program = Program::compile("a.lua", "pcall(io.read)").unwrap();
    sandbox.call(&program, &[]).unwrap();
    sandbox.run("pcall(io.tmpfile)").unwrap();
    let hashes: Vec<_> = sandbox.take_activity().iter().map(|record| record.hash.unwrap()).collect();
    assert_eq!(hashes, [hash_of("pcall(io.read)"), hash_of("pcall(io.tmpfile)")]);

    let bundle = Bundle::script(Source::new("a.lua", "\u{feff}pcall(io.read)").unwrap()).unwrap();
    let mut sandbox = builder().build_for(&bundle).unwrap();
    sandbox.perform::<()>(bundle.call()).unwrap();
    assert_eq!(sandbox.take_activity()[0].hash, Some(bundle.provenance().hash));
}

#[test]
fn it_records_kinds_and_sizes_and_values_only_on_request() {
    let script = "echo('hello', { 1, x = 2.5 }, nil)\nlater(7)\nerror('boom', 0)";
    let outlines = [
        "2 script:1 call echo(string(5), table(2), nil)",
        "3 script:1 result echo -> string(5), table(2), nil",
        "4 script:2 call later(number)",
        "5 script:2 result later -> number",
        "6 script:3 end RUNTIME_ERROR",
    ];
    assert_eq!(lines(Activity::new(), script), outlines);
    let lines = lines(Activity::new().with_values(), script);
    assert_eq!(lines[0], r#"2 script:1 call echo("hello", {"1":1,"x":2.5}, nil)"#);
    assert_eq!(lines[4], r#"6 script:3 end RUNTIME_ERROR "boom""#);
}

#[test]
fn later_records_refer_to_earlier_values() {
    let lines =
        lines(Activity::new(), "local a, f = thing(), function() end\necho(f, a)\necho(function() end, f)");
    assert_eq!(lines[1], "3 script:1 result thing -> userdata#1<Thing>");
    assert_eq!(lines[2], "4 script:2 call echo(function#2, userdata#1<Thing> (from 3))");
    assert_eq!(lines[4], "6 script:3 call echo(function#3, function#2 (from 4))");
}

#[test]
fn gets_sets_and_rule_decisions_have_their_lines() {
    let view = crate::views::shared(json!({ "list": [7], "off": true }));
    let rule = Rule::block(Matcher::value(true));
    let mut sandbox =
        builder().activity(Activity::new().with_values()).rule(rule).global("t", &view).unwrap().build();
    sandbox.run("local list = t.list\nlocal _ = list[1], t.off\nlist[1] = 8").unwrap_err();
    let records = sandbox.take_activity();
    let expected = [
        "2 script:1 get table#1.list -> table#2",
        "3 script:2 get table#2 (from 2)[1] -> 7",
        "4 script:2 get table#1 (from 2).off -> true",
        "5 script:2 rule 1: block boolean",
        "6 script:3 set table#2 (from 2)[1] = 8",
    ];
    assert_eq!(Vec::from_iter(records[1..6].iter().map(Record::to_string)), expected);
    assert_eq!((records[6].event, records[6].code), (Denial, Some(ErrorCode::AccessDenied)));
}

#[test]
fn a_new_value_never_passes_for_one_that_has_gone() {
    let mut sandbox = builder().activity(Activity::new()).build();
    for _ in 0..3 {
        sandbox.run("for _ = 1, 20 do thing() collectgarbage() end echo(function() end)").unwrap();
        sandbox.terminate("again");
        sandbox.revive();
    }
    let mut records = sandbox.take_activity();
    records.retain(|record| record.event == RecordKind::Call || record.name.as_deref() == Some("thing"));
    let values: Vec<_> = records.iter().flat_map(|record| &record.values).collect();
    assert_eq!(values.len(), 63);
    assert!(values.iter().all(|value| value.first_seen.is_none()));
}

#[test]
fn a_flood_is_counted_and_hides_no_denial() {
    let script = "for _ = 1, 100 do echo() end for _ = 1, 5000 do pcall(io.read) end pcall(os.execute, '')";
    let records = records(Activity::new().most_records(11), script);
    assert_eq!((records.len(), count(&records, Denial)), (11 + 1001 + 1, 1001));
    let [.., rare, last] = &records[..] else { panic!("too few records") };
    assert_eq!(rare.name.as_deref(), Some("os.execute"));
    assert_eq!((last.event, last.dropped, last.dropped_denials), (Dropped, Some(190 + 4000 + 1), Some(4000)));
}

#[test]
fn a_record_is_small_whatever_it_tells_of() {
    let script = "local long, deep, wide = ('x '):rep(1e5), {}, {}
        for i = 1, 900 do deep = { deep } wide[long .. i] = i if i > 40 then long = '' end end
        echo(deep) echo(wide) echo(table.unpack({}, 1, 5000)) pcall(io.open, ('x '):rep(1e5)) error(('x '):rep(1e5))";
    let records = records(Activity::new().with_values(), script);
    assert_eq!(records[5].dropped, Some(5000 - 16));
    assert!(records.iter().all(|record| record.to_json().len() < 8 << 10));
}

#[test]
fn a_scripts_text_cannot_forge_a_line() {
    let script = r#"local text = '"}\n{"event":"end"}\r\n9 end\27[2K\u{85}\u{2028}\u{202e}\xff'
        echo(text, { [text] = text }) pcall(io.open, text) load('echo()', '=' .. text)() error(text)"#;
    let records = records(Activity::new().with_values(), script);
    assert_eq!(records.len(), 7);
    for line in records.iter().flat_map(|record| [record.to_string(), record.to_json()]) {
        assert!(!line.contains(|one: char| one.is_control() || "\u{2028}\u{202e}".contains(one)), "{line:?}");
    }
    let call: serde_json::Value = serde_json::from_str(&records[1].to_json()).unwrap();
    assert_eq!(
        call["values"][0]["value"],
        "\"}\n{\"event\":\"end\"}\r\n9 end\x1b[2K\u{85}\u{2028}\u{202e}\u{fffd}"
    );
}

#[test]
fn a_sink_gets_the_records_of_every_call_and_fork_as_they_come() {
    let (sender, receiver) = mpsc::channel();
    let activity = Activity::new()
        .most_records(2)
        .sink(move |record| sender.send(record.event).map_err(io::Error::other));
    let template = builder().activity(activity).build().into_template().unwrap();
    for mut sandbox in [template.fork(), template.fork()] {
        for _ in 0..2 {
            sandbox.run("echo() echo() pcall(io.read)").unwrap();
            assert_eq!(Vec::from_iter(receiver.try_iter()), [Start, RecordKind::Call, Denial, Dropped, End]);
        }
        assert_eq!(sandbox.take_activity(), []);
    }
}

#[test]
fn a_call_whose_record_is_lost_fails() {
    let activity = Activity::denials_only().sink(|_| Err(io::Error::other("the disk is full")));
    let mut sandbox = builder().activity(activity).build();
    let error = sandbox.run("pcall(io.read)").unwrap_err();
    assert_eq!(
        (error.code(), error.message()),
        (ErrorCode::HostError, "cannot write the activity record: the disk is full")
    );
    sandbox.run("echo()").unwrap();
}

#[test]
fn recording_changes_no_fuel() {
    let fuel = |activity| {
        let mut sandbox = builder().activity(activity).seed(1).build();
        sandbox.run("for i = 1, 100 do echo(i, { i }) pcall(io.read) end").unwrap();
        sandbox.usage().fuel
    };
    assert_eq!(fuel(Activity::denials_only()), fuel(Activity::new().with_values()));
}

#[test]
fn telemetry_is_a_fixed_set_of_codes_and_counters() {
    let mut sandbox: Sandbox = builder().limits(Limits { actions: Some(2), ..untimed() }).build();
    let error = sandbox.run("pcall(io.read) while true do echo() end").unwrap_err();
    let mut telemetry = serde_json::to_value(sandbox.telemetry(Some(&error))).unwrap();
    for measure in ["fuel", "time_ms", "peak_memory"] {
        assert!(telemetry.as_object_mut().unwrap().remove(measure).unwrap().is_number());
    }
    let expected = json!({ "code": "BUDGET_EXCEEDED", "budget": "actions", "host_calls": 4, "actions": 2, "denials": 2 });
    assert_eq!(telemetry, expected);
    sandbox.run("").unwrap();
    assert_eq!(sandbox.telemetry(None).denials, 0);
}
