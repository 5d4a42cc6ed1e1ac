//! Checking scripts without running them.

use std::assert_matches;
use std::fs;
use std::path::Path;

use moonpen::FindingKind::{
    InvalidManifest, SyntaxError, Unavailable, UndeclaredCapability, UnknownGlobal, UnknownMember,
    UnusedCapability,
};
use moonpen::{Bundle, CheckReport, Checker, FindingKind, Library, Severity, Source, Validation};

fn check_with(checker: Checker, text: &str) -> CheckReport {
    checker.check(&Source::new("a.lua", text).unwrap())
}

fn check(text: &str) -> CheckReport {
    check_with(Checker::new(), text)
}

fn declaring(capabilities: &[&str], text: &str) -> CheckReport {
    check(&format!("--[[ moonpen\ncapabilities = {capabilities:?}\n]]\n{text}"))
}

fn found(report: &CheckReport) -> Vec<(FindingKind, &str, u32)> {
    let findings = report.findings.iter();
    findings.map(|own| (own.kind, own.name.as_deref().unwrap_or(""), own.line.unwrap_or(0))).collect()
}

#[test]
fn it_runs_nothing() {
    assert_eq!(check("while true do end error('reached')").to_string(), "check passed");
}

#[test]
fn a_syntax_error_has_its_line_and_advice() {
    let report = check("local a = 1\nif a != 2 then end");
    assert_eq!(found(&report), [(SyntaxError, "", 2)]);
    let expected =
        "a.lua:2: error[syntax_error]: 'then' expected near '!'\n  help: Lua writes \"not equal\" as `~=`\n";
    assert_eq!(report.to_string(), format!("{expected}check failed"));
}

#[test]
fn unknown_globals_are_found_wherever_they_are_used() {
    for text in [
        "return totl",
        "print(totl)",
        "totl()",
        "local x = totl",
        "return totl.x",
        "totl.x = 1",
        "totl[1] = 1",
        "totl:go()",
        "return 1 + totl",
        "if totl > 1 then end",
        "if totl.x then end",
        "for _ in pairs(totl) do end",
        "return { key = totl }",
        "return function() return _G.totl() end",
        "do local totl end return totl",
        "local n = totl n = n + 1",
    ] {
        let report = check(&format!("local total = 1\n{text}\n\n"));
        assert_eq!(found(&report), [(UnknownGlobal, "totl", 2)], "{text}");
        assert_eq!(report.findings[0].help.as_deref(), Some("did you mean `total`?"));
        assert_eq!(report.validation, Validation::Failed);
    }
}

#[test]
fn unknown_members_are_found_through_locals_and_require() {
    let report =
        check("string.fromat('')\nlocal m = math\nm.round(1)\nlocal j = require 'json'\nj.parse('')");
    let expected = [("string.fromat", 1), ("math.round", 3), ("json.parse", 5)];
    assert_eq!(found(&report), expected.map(|(name, line)| (UnknownMember, name, line)));
    assert_eq!(report.findings[0].help.as_deref(), Some("did you mean `string.format`?"));
}

#[test]
fn the_idioms_of_working_code_raise_no_alarm() {
    for text in [
        "function later() return helper() end function helper() end",
        "count = (count or 0) + 1",
        "_G.shared = 1 return shared",
        "local unpack = table.unpack or unpack return unpack {}",
        "local unpack = unpack if not unpack then unpack = table.unpack end",
        "if jit then jit.off() end",
        "if type(love) == 'table' then love.run() end",
        "if ngx ~= nil then ngx.say() end",
        "if _VERSION == 'Lua 5.1' then setfenv(1, {}) end",
        "local f = rawget(_G, 'loadstring')",
        "function string.trim(s) end return string.trim(' ')",
        "for name, f in pairs(math) do _G[name] = f end return sin(1)",
        "local _ENV = { x = 1 } return x",
        "_ENV = { x = 1 } return x",
        "local string = {} return string.anything",
        "local m = math m = {} return m.anything",
        "local m = require 'other' return m.anything",
        "return package.loaded.anything, io.stdout:write('')",
    ] {
        assert_eq!(found(&check(text)), [], "{text}");
    }
}

#[test]
fn what_unseen_code_might_define_is_only_a_warning() {
    for text in ["require 'setup' go()", "load('function go() end')() go()", "setmetatable(_G, {}) go()"] {
        let report = check(text);
        assert_eq!(found(&report), [(UnknownGlobal, "go", 1)], "{text}");
        assert!(report.is_ok());
    }
}

#[test]
fn it_goes_by_the_hosts_library_globals_and_modules() {
    let minimal = Checker::new().library(Library::minimal()).global("input");
    let report = check_with(minimal, "return input.x, unpack {}, os.time()");
    assert_eq!(found(&report), [(UnknownGlobal, "os", 1)]);
    assert!(report.findings[0].help.as_ref().unwrap().contains("`standard` preset"));

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("setup.lua"), "require 'setup' function go() return broken() end").unwrap();
    let report = check_with(Checker::new().module_dir(folder.path()).unwrap(), "require 'setup' go() stop()");
    assert_eq!(found(&report), [(UnknownGlobal, "stop", 1)]);
    assert!(!report.is_ok());
}

#[test]
fn capabilities_are_compared_with_the_manifest() {
    let report =
        declaring(&["fs.read", "stdin", "env=LANG"], "io.open('a')\nio.open('b', 'w')\nos.getenv('HOME')");
    let expected = [
        (UndeclaredCapability, "fs.write", 5),
        (UndeclaredCapability, "env", 6),
        (UnusedCapability, "stdin", 2),
    ];
    assert_eq!(found(&report), expected);
    assert_eq!(report.capabilities, ["env", "fs.read", "fs.write"]);
    assert!(declaring(&["stdin"], "").is_ok());
    assert!(!declaring(&[], "local read = io.read return pcall(read)").is_ok());
    assert!(!check_with(Checker::new().declared(["env"]), "require 'sandbox'").is_ok());
}

#[test]
fn a_capability_that_may_be_used_is_neither_missing_nor_unused() {
    for text in ["io.open('a', ...)", "return io[...]", "return io", "return pcall(io.open, 'a')"] {
        assert_eq!(found(&declaring(&["fs.write"], text)), [], "{text}");
    }
}

#[test]
fn a_script_that_declares_nothing_only_gets_warnings() {
    let report = check("io.read()\nos.execute('ls')\ndebug.sethook()");
    let expected = [
        (UndeclaredCapability, "stdin", 1),
        (Unavailable, "os.execute", 2),
        (Unavailable, "debug.sethook", 3),
    ];
    assert_eq!(found(&report), expected);
    assert!(report.is_ok());
}

#[test]
fn a_bad_header_is_a_finding() {
    assert_eq!(found(&check("--[[ moonpen\ncapabilites = []\n]]")), [(InvalidManifest, "", 2)]);
}

#[test]
fn all_files_of_a_bundle_are_checked_together_and_its_status_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write(
        "moonpen.toml",
        "name = 'a'\nversion = '1.0.0'\nauthor = 'b'\ncontract = '1'\ncapabilities = ['stdin']",
    );
    write("main.lua", "require 'setup' return go()");
    write("setup.lua", "function go() return io.read() end");
    let mut bundle = Bundle::folder(folder.path()).unwrap();
    let report = Checker::new().check_bundle(&mut bundle);
    assert_eq!((found(&report), report.hash), (vec![], bundle.provenance().hash));
    assert_eq!(bundle.provenance().validation, Validation::Passed);

    write("setup.lua", "function go() return io.reed() end");
    let mut bundle = Bundle::folder(folder.path()).unwrap();
    assert_eq!(Checker::new().check_bundle(&mut bundle).findings[0].file, "setup.lua");
    assert_eq!(bundle.provenance().validation, Validation::Failed);
}

#[test]
fn a_report_is_bounded_and_cannot_act_on_a_terminal() {
    let text: String = (0..5000).map(|index| format!("_G['a{index}\\27[2J\\n\\u{{202e}}']()\n")).collect();
    let report = check(&text);
    assert_eq!((report.findings.len(), report.omitted), (100, 4900));
    for shown in [report.to_string(), report.to_json()] {
        assert!(!shown.contains(['\x1b', '\u{202e}']));
    }
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(
        (&json["validation"], &json["findings"][0]["kind"]),
        (&"failed".into(), &"unknown_global".into())
    );
}

#[test]
fn long_chains_need_no_deep_stack() {
    assert!(!check(&format!("return x{}", ".y".repeat(200_000))).is_ok());
    assert!(check(&format!("return x{}", " or x".repeat(200_000))).is_ok());
}

#[test]
fn a_long_constant_is_not_copied_for_each_use() {
    let text = format!(
        "local name <const> = '{}' {}",
        "x".repeat(1 << 20),
        "require(name) os.getenv(name) ".repeat(50_000)
    );
    assert_eq!(found(&check(&text)), [(UndeclaredCapability, "env", 1)]);
}

#[test]
fn installed_libraries_have_no_unknown_names() {
    let modules = Path::new("/usr/share/lua/5.4");
    let Ok(checker) = Checker::new().global("arg").module_dir(modules) else { return };
    let files = ["pl", "luassert", "say"].iter().flat_map(|name| fs::read_dir(modules.join(name))).flatten();
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.is_file()) {
        for finding in checker.check(&Source::open(&path, 1 << 20).unwrap()).findings {
            assert_matches!(finding.kind, UndeclaredCapability | Unavailable, "{finding}");
            assert_eq!(finding.severity, Severity::Warning);
        }
    }
}
