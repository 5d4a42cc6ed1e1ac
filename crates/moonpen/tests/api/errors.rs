//! What an error tells the host.

use moonpen::{Budget, ErrorCode, Limits, Program, Sandbox};

use crate::{failure, limited};

#[test]
fn a_runtime_error_has_its_place_and_traceback() {
    let program = Program::compile("a.lua", "local function f()\r\n  error('no')\r\nend\r\nf()").unwrap();
    let error = Sandbox::new().call(&program, &[]).unwrap_err();
    assert_eq!((error.code(), error.message()), (ErrorCode::RuntimeError, "a.lua:2: no"));
    assert_eq!((error.file(), error.line()), (Some("a.lua"), Some(2)));
    assert_eq!(
        error.traceback(),
        ["[C]: in function 'error'", "a.lua:2: in local 'f'", "a.lua:4: in main chunk"]
    );
    let line = error.source_line().unwrap();
    assert_eq!(&line.text[line.span], "error('no')");
}

#[test]
fn the_place_is_the_one_that_the_message_blames() {
    assert_eq!(failure("local function f() error('x', 2) end\nf()").line(), Some(2));
    assert_eq!(failure("coroutine.wrap(function()\n\nerror('x') end)()").line(), Some(3));
    assert_eq!(failure("error('script:4000000000: forged', 0)").source_line(), None);
}

#[test]
fn a_syntax_error_is_the_same_by_either_way() {
    let source = format!("\n{} x = = 1 {}", "a = 'é' ".repeat(10_000), "b = 1 ".repeat(10_000));
    for error in [failure(&source), Program::compile("=script", &source).unwrap_err()] {
        assert_eq!(
            (error.code(), error.message()),
            (ErrorCode::SyntaxError, "script:2: unexpected symbol near '='")
        );
        let line = error.source_line().unwrap();
        assert!(line.text.len() < 220 && line.text[line.span.start..].starts_with("= 1 b"), "{line:?}");
    }
}

#[test]
fn a_source_line_keeps_its_characters_whole() {
    let line = failure("x = “a”").source_line().unwrap();
    assert_eq!((&*line.text, &line.text[line.span]), ("x = “a”", "“"));
}

#[test]
fn any_error_value_becomes_a_message() {
    for (value, message) in [
        ("42", "42"),
        ("nil", "(error object is a nil value)"),
        ("{ code = 'BUDGET_EXCEEDED' }", "(error object is a table value)"),
        ("setmetatable({}, { __tostring = function() return 'told' end })", "told"),
        ("setmetatable({}, { __tostring = error })", "(error object is a table value)"),
        ("setmetatable({}, { __tostring = function() end })", "(error object is a table value)"),
    ] {
        let error = failure(&format!("error({value})"));
        assert_eq!(
            (error.code(), error.message(), error.line()),
            (ErrorCode::RuntimeError, message, Some(1))
        );
    }
    assert!(failure("error(('x'):rep(1e6), 0)").message().ends_with("x... (934464 more bytes)"));
    assert_eq!(failure("error('a\\27b', 0)").to_string(), "a\\u{1b}b");
}

#[test]
fn describing_an_error_is_under_the_budgets() {
    let script = "error(setmetatable({}, { __tostring = function()\nwhile true do end end }))";
    let error = limited(Limits { fuel: Some(10_000), ..Limits::default() }).run(script).unwrap_err();
    assert_eq!((error.budget(), error.line()), (Some(Budget::Fuel), Some(2)));
}

#[test]
fn a_denial_keeps_its_code_when_rethrown() {
    let error = failure("error(select(2, pcall(io.open, 'x')))");
    assert_eq!(error.code(), ErrorCode::CapabilityDenied);
    assert!(error.message().contains("fs.read") && error.help().is_some());
}

#[test]
fn a_library_function_that_the_host_supplies_is_one_frame() {
    let error = Sandbox::new().run("storage.get 'a'").unwrap_err();
    assert_eq!(error.traceback(), ["[C]: in function 'storage.get'", "script:1: in main chunk"]);
    let script = "return select(2, xpcall(capabilities.has, function() return debug.traceback() end))";
    let traceback: String = Sandbox::new().eval(script).unwrap();
    assert!(traceback.contains("capabilities.has") && !traceback.contains("in ?"), "{traceback}");
}
