//! `moonpen check`, and the other commands that run nothing.

use serde_json::{Value, json};

use crate::{Place, moonpen};

fn findings(words: &[&str], script: &str) -> (i32, Value) {
    let (status, output, _) = moonpen(&[&["check", "--json"], words, &["-"]].concat(), script);
    let report: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(report["ok"], status == 0);
    assert_eq!(report["provenance"]["validation"], if status == 0 { "passed" } else { "failed" });
    let kinds = report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].clone());
    (status, kinds.collect())
}

#[test]
fn a_check_runs_nothing_and_fails_only_on_errors() {
    let (status, output, _) = moonpen(&["check", "-e", "print('ran', arg, input) while true do end"], "");
    assert_eq!((status, &*output), (0, "check passed\n"));
    let (status, output, _) = moonpen(&["check", "-e", "\nreturn math.flor(1)"], "");
    assert!(status == 1 && output.contains(":2: error") && output.contains("math.floor"), "{output}");
    assert_eq!(findings(&[], "return +"), (1, json!(["syntax_error"])));
    assert_eq!(moonpen(&["check", "absent.lua"], "").0, 2);
    assert_eq!(moonpen(&["check", "--allow", "storge", "-e", ""], "").0, 2);
}

#[test]
fn a_check_follows_the_options() {
    assert_eq!(findings(&[], "return player"), (1, json!(["unknown_global"])));
    assert_eq!(findings(&["--global", "player"], "return player"), (0, json!([])));
    assert_eq!(findings(&["--preset", "minimal"], "return load"), (1, json!(["unknown_global"])));
    let kinds = json!(["undeclared_capability", "unused_capability"]);
    assert_eq!(findings(&["--allow", "stdin"], "io.open('a.txt')"), (1, kinds));
}

#[test]
fn all_files_of_a_folder_are_checked() {
    let manifest = "name = 'a'\nversion = '1.0.0'\nauthor = 'A'\ncontract = '1'";
    let place = Place::with(&[("a/moonpen.toml", manifest), ("a/main.lua", ""), ("a/more.lua", "prnt()")]);
    let (status, output, _) = place.moonpen(&["check", "a"], "");
    assert!(status == 1 && output.starts_with("more.lua:1: error"), "{output}");
}

#[test]
fn stubs_are_lua_and_the_text_is_shorter() {
    let (stubs, text) = (moonpen(&["stubs"], "").1, moonpen(&["stubs", "--text"], "").1);
    assert!(stubs.starts_with("---@meta") && stubs.contains("function storage.get("), "{stubs}");
    assert!(text.contains("storage.get(") && text.len() < stubs.len(), "{text}");
    assert!(moonpen::Program::compile("stubs.lua", stubs).is_ok());
}

#[test]
fn completions_know_the_options_of_each_command() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let (status, script, _) = moonpen(&["completions", shell], "");
        assert!(
            status == 0 && ["fuel", "session-idle", "keygen"].iter().all(|word| script.contains(word)),
            "{shell}"
        );
    }
}
