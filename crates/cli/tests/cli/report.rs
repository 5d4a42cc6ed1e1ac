//! `--json`

use serde_json::{Value, json};

use crate::{file, run};

fn report(words: &[&str]) -> (i32, Value) {
    let (status, output, error) = run(&[&["--json"], words].concat());
    assert!(
        error.is_empty() && output.lines().count() == 1 && !output.contains(['\x1b', '\u{9b}']),
        "{error}"
    );
    (status, serde_json::from_str(&output).unwrap())
}

#[test]
fn a_success_has_values_output_and_usage() {
    let (status, mut report) = report(&["--seed", "7", "-e", "print('\\27\\u{9b}') return 1, nil, 2.0"]);
    let usage = report["usage"].take();
    let provenance = report.as_object_mut().unwrap().remove("provenance").unwrap();
    assert_eq!(provenance["source"], "(command line)");
    let output = "\x1b\u{9b}\n";
    let expected = json!({"ok": true, "values": [1, null, 2.0], "output": output, "seed": 7, "error": null, "usage": null});
    assert_eq!((status, report), (0, expected));
    for name in ["fuel", "time_ms", "longest_slice_ms", "peak_memory", "host_calls", "actions"] {
        assert!(usage[name].is_number(), "{name}");
    }
}

#[test]
fn a_failure_keeps_the_output_so_far() {
    let (status, report) = report(&["--fuel", "5000", "-e", "print('hi')\nwhile true do end"]);
    assert_eq!((status, &report["ok"], &report["output"]), (3, &json!(false), &json!("hi\n")));
    let expected = json!({
        "code": "BUDGET_EXCEEDED",
        "budget": "fuel",
        "message": "exceeded the fuel budget of 5000",
        "file": "(command line)",
        "line": 2,
        "help": "if the script needs more, raise `--fuel` (`Limits::fuel` in the library)",
        "traceback": ["(command line):2: in main chunk"],
    });
    assert_eq!(report["error"], expected);
}

#[test]
fn failures_before_the_run_are_reported_too() {
    let (_folder, path) = file("not json, and not Lua");
    for (words, status, code) in [
        (&["absent.lua"][..], 2, "INVALID_ARGUMENT"),
        (&["--fuel", "lots", "-e", ""], 2, "INVALID_ARGUMENT"),
        (&["--input", &path, "-e", ""], 2, "INVALID_ARGUMENT"),
        (&["--source", "5", &path], 3, "BUDGET_EXCEEDED"),
        (&[&path], 1, "SYNTAX_ERROR"),
    ] {
        let (actual, report) = report(words);
        assert_eq!((actual, &report["error"]["code"]), (status, &json!(code)));
    }
}

#[test]
fn what_json_cannot_hold_has_a_stand_in() {
    let script =
        "local t = {} t.t = t return t, 0/0, -1/0, print, 'a\\255', { 1, [3] = true }, {}, json.array()";
    let expected =
        json!([{"t": "<cycle>"}, "<nan>", "<-inf>", "<function>", "a\u{fffd}", {"1": 1, "3": true}, {}, []]);
    assert_eq!(report(&["-e", script]).1["values"], expected);
}

#[test]
fn the_deepest_result_is_written() {
    let (status, output, _) = run(&["--json", "-e", "local t for _ = 1, 1000 do t = { a = t } end return t"]);
    assert_eq!((status, output.matches("{\"a\":").count()), (0, 999));
}

#[test]
fn slices_use_the_same_fuel() {
    let script = "local t = {} for i = 1, 500 do t[i] = tostring(i) end return t";
    let (whole, sliced) = (report(&["-e", script]).1, report(&["--slice", "3", "-e", script]).1);
    assert_eq!((&whole["values"], &whole["usage"]["fuel"]), (&sliced["values"], &sliced["usage"]["fuel"]));
}
