//! `--allow`, `--actions`, and what a manifest makes of them.

use std::fs;

use crate::{Place, moonpen};

#[test]
fn each_capability_is_denied_until_it_is_allowed() {
    let place = Place::with(&[("data/a.txt", "file"), ("out/.keep", "")]);
    for (grant, code, expected) in [
        ("fs.read=data", "return io.open('a.txt'):read('a')", "file\n"),
        ("fs.write=out", "return io.open('b.txt', 'w'):write('new'):close()", "true\n"),
        ("stdin", "return io.read()", "typed\n"),
        ("storage=data.db", "storage.set('k', 7) return storage.get('k')", "7\n"),
        ("sandbox", "return require('sandbox').new {}:run('return 8')", "true\t8\n"),
    ] {
        let (status, _, error) = place.moonpen(&["run", "-e", code], "typed\n");
        assert!(status == 4 && error.contains(grant.split('=').next().unwrap()), "{grant}: {error}");
        for slicing in [&[][..], &["--slice", "3"]] {
            let ran =
                place.moonpen(&[&["run", "--allow", grant], slicing, &["-e", code]].concat(), "typed\n");
            assert_eq!(ran, (0, expected.into(), "".into()), "{grant}");
        }
    }
    assert_eq!(fs::read(place.path("out/b.txt")).unwrap(), b"new");
}

#[test]
fn a_refusal_by_a_rule_keeps_its_code_and_status() {
    let script = "local box = require('sandbox').new { globals = { api = { secret = 7 } } }
                  box:deny { value = 7 }
                  assert(box:run('return api.secret'))";
    let (status, report) = Place::with(&[]).report(&["--allow", "sandbox", "-e", script]);
    assert_eq!((status, &report["error"]["code"]), (4, &"ACCESS_DENIED".into()));
}

#[test]
fn no_script_gives_the_command_the_status_of_a_stop_or_a_bug() {
    let terminated = "local box = require('sandbox').new() box:terminate()
                      local _, stop = box:run('return 1')
                      print(stop.code) error(stop)";
    let place = Place::with(&[]);
    let (status, report) = place.report(&["--allow", "sandbox", "-e", terminated]);
    assert_eq!((status, &report["error"]["code"]), (1, &"RUNTIME_ERROR".into()));
    assert_eq!(report["output"], "TERMINATED\n");
    for code in ["TERMINATED", "CLEANUP_FAILED", "LEASE_CONFLICT", "INTERNAL"] {
        let (status, report) = place.report(&["-e", &format!("error {{ code = '{code}' }}")]);
        assert_eq!((status, &report["error"]["code"]), (1, &"RUNTIME_ERROR".into()), "{code}");
    }
}

#[test]
fn only_the_named_variable_is_seen() {
    let code = "return os.getenv('MOONPEN_HOME') ~= nil, os.getenv('PATH')";
    assert_eq!(Place::with(&[]).run(&["--allow", "env=MOONPEN_HOME", "-e", code]).1, "true\tnil\n");
}

#[test]
fn a_bad_grant_is_wrong_usage() {
    let place = Place::with(&[("lib/a.lua", ""), ("keys/none.pub", "")]);
    for (options, reason) in [
        (&["--allow", "fs.raed=."][..], "fs.read"),
        (&["--allow", "fs.read"], "fs.read="),
        (&["--allow", "fs.read=absent"], "absent"),
        (&["--allow", "fs.write=lib", "--modules", "lib"], "lib"),
        (&["--allow", "fs.write=keys", "--trust", "keys/none.pub"], "none.pub"),
        (&["--allow", "fs.write=lib", "--activity", "lib/log"], "log"),
        (&["--allow", "fs.write=."], "home"),
    ] {
        let (status, output, error) = place.run(&[options, &["-e", "print('ran')"]].concat());
        assert!(status == 2 && output.is_empty() && error.contains(reason), "{options:?}: {status} {error}");
    }
}

#[test]
fn actions_are_a_budget() {
    let place = Place::with(&[]);
    let code = "for i = 1, 5 do pcall(storage.set, 'k', i) end";
    let run = |actions| place.report(&["--allow", "storage=data.db", "--actions", actions, "-e", code]);
    let (status, report) = run("3");
    assert_eq!((status, &report["error"]["budget"]), (3, &"actions".into()));
    let (status, report) = run("none");
    assert_eq!((status, &report["usage"]["actions"]), (0, &5.into()));
}

#[test]
fn a_manifest_gets_only_what_it_asks_for_and_is_allowed() {
    let script = "--[[ moonpen\ncapabilities = ['storage']\n]]\nprint('ran') return io.read()";
    let place = Place::with(&[("a.lua", script), ("b.lua", &script.replace("storage", "storge"))]);
    let (status, output, error) = place.run(&["a.lua"]);
    assert!(status == 4 && output.is_empty() && error.contains("--allow storage="), "{error}");
    let (status, output, error) = place.run(&["--allow", "storage=data.db", "--allow", "stdin", "a.lua"]);
    assert!(status == 4 && output == "ran\n" && error.contains("stdin"), "{error}");
    let (status, report) = place.report(&["b.lua"]);
    assert_eq!(
        (status, &report["error"]["code"], &report["error"]["line"]),
        (5, &"INVALID_MANIFEST".into(), &2.into())
    );
}

#[test]
fn the_repl_takes_grants_but_not_its_own_input() {
    let place = Place::with(&[("data/a.txt", "file")]);
    let (status, output, _) =
        place.moonpen(&["repl", "--allow", "fs.read=data"], "io.open('a.txt'):read('a')\n");
    assert!(status == 0 && output.contains("file"), "{output}");
    assert_eq!(moonpen(&["repl", "--allow", "stdin"], "").0, 2);
}
