//! Syntax errors and chunk labels, worded as C Lua words them.

use moonpen_compiler::{chunk_label, compile};

use crate::{accepted, refusal};

#[test]
fn syntax_errors() {
    for (source, message) in [
        ("x = = 1", "1: unexpected symbol near '='"),
        ("x = 1 +", "1: unexpected symbol near <eof>"),
        ("if x then\ny()\nelse", "3: 'end' expected (to close 'if' at line 1) near <eof>"),
        ("t = {1 2}", "1: '}' expected near '2'"),
        ("for i do end", "1: '=' or 'in' expected near 'do'"),
        ("local 1", "1: <name> expected near '1'"),
        ("function f(a, 1) end", "1: <name> or '...' expected near '1'"),
        ("x.y:z = 1", "1: function arguments expected near '='"),
        ("f() = 1", "1: syntax error near '='"),
        ("(a.b) = 1", "1: syntax error near '='"),
        ("(f())", "1: syntax error near <eof>"),
        ("return 1; x = 2", "1: <eof> expected near 'x'"),
        ("function f() return ... end", "1: cannot use '...' outside a vararg function near '...'"),
        ("local x <const> = 1 x = 2", "1: attempt to assign to const variable 'x'"),
        ("local x <close> function x() end", "1: attempt to assign to const variable 'x'"),
        ("local x <big> = 1", "1: unknown attribute 'big'"),
        ("local a <close>, b <close>", "1: multiple to-be-closed variables in local list"),
    ] {
        assert_eq!(refusal(source), format!("t:{message}"));
    }
}

#[test]
fn lexical_errors() {
    for (source, message) in [
        ("x = 'open", "1: unfinished string near <eof>"),
        ("x = 'op\\65\nen'", "1: unfinished string near ''opA'"),
        ("x = [=[\n]]", "2: unfinished long string (starting at line 1) near <eof>"),
        ("--[[ open", "1: unfinished long comment (starting at line 1) near <eof>"),
        ("x = [= 1", "1: invalid long string delimiter near '[='"),
        ("x = 3x", "1: malformed number near '3x'"),
        ("x = 1..2", "1: malformed number near '1..2'"),
        ("x = '\\65\\x4g'", "1: hexadecimal digit expected near ''A\\x4g'"),
        ("x = '\\256'", "1: decimal escape too large near ''\\256''"),
        ("x = '\\q'", "1: invalid escape sequence near ''\\q'"),
        ("x = '\\u{80000000}'", "1: UTF-8 value too large near ''\\u{80000000'"),
        ("x = '\\u1'", "1: missing '{' near ''\\u1'"),
        ("x = '\\u{1'", "1: missing '}' near ''\\u{1''"),
        ("x = \x01", "1: unexpected symbol near '<\\1>'"),
        ("x = 1 [=[a\r\nb]=]", "2: unexpected symbol near '[=[a\nb]=]'"),
    ] {
        assert_eq!(refusal(source), format!("t:{message}"));
    }
}

#[test]
fn jumps_and_labels() {
    for (source, message) in [
        ("break\n", "2: break outside loop at line 1"),
        ("while x do f(function() break end) end", "1: break outside loop at line 1"),
        ("goto a do ::a:: end", "1: no visible label 'a' for <goto> at line 1"),
        ("::a:: f(function() goto a end)", "1: no visible label 'a' for <goto> at line 1"),
        ("::a:: f()\ndo ::a:: end", "2: label 'a' already defined on line 1"),
        (
            "do local x goto a end local y ::a:: f()",
            "1: <goto a> at line 1 jumps into the scope of local 'y'",
        ),
        ("repeat goto a local y ::a:: until y", "1: <goto a> at line 1 jumps into the scope of local 'y'"),
    ] {
        assert_eq!(refusal(source), format!("t:{message}"));
    }
    accepted("goto a local x ::a:: ; ::b:: ;");
    accepted("do ::a:: end ::a:: f(function() ::a:: end)");
}

#[test]
fn an_error_points_at_its_token() {
    let error = compile(b"x = 1\ny = then", b"@a.lua").unwrap_err();
    assert_eq!(error.message, b"a.lua:2: unexpected symbol near 'then'");
    assert_eq!((error.line, error.span), (2, 10..14));
}

#[test]
fn a_long_token_is_quoted_in_part() {
    let long = "a".repeat(100_000);
    for source in
        [format!("x {long}"), format!("x = '{long}\n"), format!("x = 1{long}"), format!("goto {long}")]
    {
        assert!((4096..4200).contains(&refusal(&source).len()));
    }
}

#[test]
fn chunk_labels() {
    let x = |count| "x".repeat(count);
    for (name, label) in [
        ("=label".to_owned(), "label".to_owned()),
        (format!("={}y", x(59)), x(59)),
        (format!("@{}", x(59)), x(59)),
        (format!("@{}y", x(59)), format!("...{}y", x(55))),
        (String::new(), "[string \"\"]".to_owned()),
        ("one\ntwo".to_owned(), "[string \"one...\"]".to_owned()),
        (x(44), format!("[string \"{}\"]", x(44))),
        (x(45), format!("[string \"{}...\"]", x(45))),
    ] {
        assert_eq!(chunk_label(name.as_bytes()), label.as_bytes());
    }
}
