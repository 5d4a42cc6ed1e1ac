//! `--activity`, `--repair`, and provenance in the report.

use std::fs;

use serde_json::{Value, json};

use crate::Place;

const SCRIPT: &str = "storage.set('key', 'plain\\n{\"event\": \"end\"}')\npcall(io.open, 'a.txt')";

fn activity(options: &[&str]) -> String {
    let place = Place::with(&[("a.lua", SCRIPT), ("log", "from before\n")]);
    let ran =
        place.run(&[&["--allow", "storage=data.db", "--activity", "log"], options, &["a.lua"]].concat());
    assert_eq!(ran, (0, "".into(), "".into()));
    fs::read_to_string(place.path("log")).unwrap()
}

#[test]
fn activity_has_calls_and_denials_and_values_only_on_request() {
    let (plain, with_values) = (activity(&[]), activity(&["--activity-values"]));
    assert!(!plain.contains("plain") && with_values.contains("plain"));
    let records: Vec<Value> = with_values.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events: Vec<_> = records.iter().map(|record| &record["event"]).collect();
    assert_eq!(events, ["start", "call", "result", "denial", "end"]);
    assert_eq!((&records[1]["name"], &records[3]["line"]), (&json!("storage.set"), &json!(2)));

    let text = activity(&["--activity-values", "--activity-format", "text"]);
    assert!(text.lines().count() == 5 && text.contains("a.lua:1") && !text.starts_with('{'), "{text}");
}

#[test]
fn activity_that_cannot_be_written_fails_the_run() {
    let place = Place::with(&[]);
    assert_eq!(place.run(&["--activity", "absent/log", "-e", ""]).0, 2);
    assert_eq!(place.run(&["--activity-values", "-e", ""]).0, 2);
    if cfg!(target_os = "linux") {
        assert_eq!(place.report(&["--activity", "/dev/full", "-e", ""]).1["error"]["code"], "HOST_ERROR");
    }
}

#[test]
fn activity_replaces_neither_the_script_nor_its_input() {
    let place = Place::with(&[("a.lua", "return 1"), ("a.json", "2")]);
    for name in ["./a.lua", "a.json"] {
        assert_eq!(place.run(&["--activity", name, "--input", "a.json", "a.lua"]).0, 2);
    }
    assert_eq!(place.run(&["--input", "a.json", "-e", "return input"]).1, "2\n");
    assert_eq!(place.run(&["a.lua"]).1, "1\n");
}

#[test]
fn the_report_and_the_activity_name_the_hash_of_the_file() {
    let place = Place::with(&[("empty.lua", "")]);
    let hash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let provenance = &place.report(&["--activity", "log", "empty.lua"]).1["provenance"];
    assert_eq!((&provenance["hash"], &provenance["origin"]), (&json!(hash), &json!("script")));
    assert!(fs::read_to_string(place.path("log")).unwrap().contains(hash));
}

#[test]
fn a_repair_payload_is_redacted_and_the_output_is_not() {
    let place = Place::with(&[("a.lua", "local to = 'ada@example.org'\nprint(to)\nerror('no ' .. to)")]);
    let (status, output, payload) = place.run(&["--repair", "a.lua"]);
    assert_eq!((status, &*output), (1, "ada@example.org\n"));
    assert!(payload.contains("RUNTIME_ERROR") && payload.contains("error('no ' .. to)"), "{payload}");
    assert!(!payload.contains("ada@"), "{payload}");

    let (status, mut report) = place.report(&["--repair", "a.lua"]);
    assert_eq!((status, report["output"].take()), (1, json!("ada@example.org\n")));
    assert!(report["repair"]["line"] == 3 && !report.to_string().contains("ada@"), "{report}");
}

#[test]
fn every_failure_has_a_repair_payload_and_no_success_has() {
    let place = Place::with(&[]);
    let (status, report) = place.report(&["--repair", "-e", "--[[ moonpen\nnmae = 'a'\n]]"]);
    assert_eq!((status, &report["repair"]["code"]), (5, &json!("INVALID_MANIFEST")));
    assert!(place.report(&["--repair", "-e", "return 1"]).1["repair"].is_null());
    assert_eq!(place.run(&["--repair", "-e", "return 1"]), (0, "1\n".into(), "".into()));
}
