//! Options, output and exit statuses.

use crate::{file, moonpen, run};

#[track_caller]
fn assert_prints(words: &[&str], output: &str) {
    assert_eq!(run(words), (0, output.into(), String::new()));
}

#[test]
fn output_comes_before_the_returned_values() {
    assert_prints(
        &["-e", "print(math.sqrt(144)) return nil, 'a', { 1, b = 'c' }"],
        "12.0\nnil\ta\t{1, b = \"c\"}\n",
    );
    assert_prints(&["-e", "kept = setmetatable({}, { __gc = function() print('closed') end })"], "closed\n");
}

#[test]
fn all_after_the_script_is_for_the_script() {
    let (_folder, path) = file("print(#arg, arg[1], ...)");
    assert_prints(&[&path, "--json", "-e", "--"], "3\t--json\t--json\t-e\t--\n");
    assert_prints(&["-e", "print(arg[0], ...)", "-5", "--help"], "-e\t-5\t--help\n");
    assert_prints(&["-e", "print(...)", "--", "--x"], "--x\n");
    assert_eq!(moonpen(&["run", "-", "-x"], "#!lua\nprint(...)").1, "-x\n");
}

#[test]
fn options_shape_the_sandbox() {
    assert_prints(&["--now", "1970-01-01T02:00:00+01:00", "-e", "return os.time()"], "3600\n");
    assert_prints(&["--preset", "minimal", "-e", "return load"], "nil\n");
    assert_prints(
        &["--fuel", "none", "--time", "none", "--wall", "1.5h", "--slice", "1e1", "-e", "return 1"],
        "1\n",
    );
    let random = |seed| run(&["--seed", seed, "-e", "return math.random(0)"]);
    assert!(random("7") == random("7") && random("7") != random("8"));

    let (folder, path) = file("\u{feff}{\"n\": [1, 2]}");
    assert_prints(&["--preset", "empty", "-e", "return _ENV"], "{}\n");
    assert_prints(&["--preset", "empty", "-e", "return arg[1]", "given"], "given\n");
    assert_prints(&["--preset", "empty", "--input", &path, "-e", "return input.n[2]"], "2\n");
    std::fs::write(folder.path().join("m.lua"), "return 5").unwrap();
    assert_prints(&["--modules", folder.path().to_str().unwrap(), "-e", "return (require 'm')"], "5\n");
}

#[test]
fn each_code_has_its_status() {
    for (script, code, status) in [
        ("x =", "SYNTAX_ERROR", 1),
        ("error { code = 'BUDGET_EXCEEDED' }", "RUNTIME_ERROR", 1),
        ("os.exit(3)", "RUNTIME_ERROR", 1),
        ("while true do end", "BUDGET_EXCEEDED", 3),
        ("return ('x'):rep(2^30)", "BUDGET_EXCEEDED", 3),
        ("os.execute('true')", "CAPABILITY_DENIED", 4),
    ] {
        let ran = run(&["--fuel", "1e8", "-e", script]);
        assert!(ran.0 == status && ran.2.starts_with(&format!("error[{code}]")), "{script}: {ran:?}");
    }
    assert_prints(&["-e", "os.exit(true)"], "");
}

#[test]
fn an_error_shows_its_line_help_and_traceback() {
    let expected = "\
error[RUNTIME_ERROR]: stdin:2: attempt to call a nil value (global 'prnt')
 --> stdin:2:3
  |
2 |   prnt(2)
  |   ^^^^^^^
  |
  = help: did you mean `print`?
stack traceback:
\tstdin:2: in main chunk
";
    assert_eq!(moonpen(&["run", "-"], "print(1)\n  prnt(2)"), (1, "1\n".into(), expected.into()));
}

#[test]
fn an_error_is_short_and_inert_whatever_the_source() {
    let long = "x = 1 ".repeat(100_000);
    for script in [
        format!("{long} = {long}"),
        format!("error('\x1b[2J\u{9b}') {long}"),
        "load('error() -- \x1b', '@\x1b')()".into(),
        "x = 'é\u{202e}\n".into(),
        "x = [[\n\n".into(),
        "é".into(),
        "if x then\n".into(),
    ] {
        let (status, _, error) = moonpen(&["run", "-"], &script);
        assert!(
            status == 1 && error.len() < 1000 && !error.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{error}"
        );
    }
}

#[test]
fn wrong_usage_gets_one_line() {
    let (folder, bad_json) = file("{\"a\": }");
    let (_folder, utf16) = file(b"\xff\xfe1\0");
    let folder = folder.path().to_str().unwrap();
    for (words, cause) in [
        (&[][..], "no script"),
        (&["absent.lua"], "absent.lua"),
        (&[folder], folder),
        (&["--fule", "1", "a.lua"], "--fuel"),
        (&["-e", "print(1)", "--fule", "1"], "--fuel"),
        (&["--fuel", "-1", "-e", ""], "whole number"),
        (&["--seed", "-1", "-e", ""], "whole number"),
        (&["--time", "-1s", "-e", ""], "100ms"),
        (&["--memory", "-1", "-e", ""], "64MiB"),
        (&["--fuel", "1.5", "-e", ""], "whole number"),
        (&["--time", "5", "-e", ""], "100ms"),
        (&["--memory", "4GiB", "-e", ""], "3GiB"),
        (&["--slice", "0", "-e", ""], "at least 1"),
        (&["--now", "today", "-e", ""], "RFC 3339"),
        (&["--preset", "full", "-e", ""], "minimal"),
        (&["--modules", "absent", "-e", ""], "module folder absent"),
        (&["--input", "absent.json", "-e", ""], "absent.json"),
        (&["--input", &bad_json, "-e", "print(1)"], "line 1"),
        (&["--input", &utf16, "-e", ""], "UTF-16"),
    ] {
        let (status, output, error) = run(words);
        assert!(
            status == 2 && output.is_empty() && error.lines().count() == 1 && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn the_examples_run() {
    let example = |name| format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"));
    assert_prints(&[&example("primes.lua"), "20"], "8 primes up to 20; the largest is 19\n");
    let ran = run(&["--input", &example("order.json"), &example("order.lua")]);
    assert_eq!(ran.1, "{customer = \"Ada\", subtotal = 6250, discount = 625, total = 5625}\n");
    assert_eq!(run(&["--time", "50ms", &example("runaway.lua")]).0, 3);
}

#[test]
fn bytecode_is_named_even_after_a_first_line() {
    let (_folder, path) = file(b"#!lua\n\x1bLuaT\0");
    let (status, _, error) = run(&[&path]);
    assert!(status == 1 && error.contains("bytecode"), "{error}");
}
