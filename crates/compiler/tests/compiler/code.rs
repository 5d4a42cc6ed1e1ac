//! Common constructs compile to the instructions meant for them.

use moonpen_compiler::{CaptureSource, Op, Op::*};

use crate::accepted;

/// The operations of a function with the parameters `a` and `b`, which can see `u` and the assigned `w`.
fn operations(body: &str) -> Vec<Op> {
    let program = accepted(&format!("local u, w = ... local n = 3 w = 1 return function(a, b) {body} end"));
    program.functions()[1].code.iter().map(|instruction| instruction.op).collect()
}

#[track_caller]
fn compiles_to(body: &str, expected: &[Op]) {
    let operations = operations(body);
    assert_eq!(operations.strip_suffix(&[Return0]).unwrap_or(&operations), expected, "{body}");
}

#[test]
fn operands_are_used_where_they_are() {
    compiles_to("a = a + b", &[Add]);
    compiles_to("a = 1 - b * 2", &[MulK, KSub]);
    compiles_to("a = u.x[b][1]", &[GetUpField, GetIndex, GetItem]);
    compiles_to("u[a] = b; a.x = true; a[b] = 0.5", &[SetUpIndex, SetFieldK, SetIndexK]);
    compiles_to("w = w + 1", &[GetUpCell, AddK, SetUpCell]);
    compiles_to("a = a .. b .. 's'", &[Move, Move, LoadString, Concat]);
    compiles_to("a, b = b, a", &[Move, Move, Move]);
}

#[test]
fn calls_need_no_copies() {
    compiles_to("a = b()", &[Call]);
    compiles_to("a = u()", &[CallUp]);
    compiles_to("return a:m()", &[Method, TailCall, Return]);
    compiles_to("local z <close> = a return b()", &[Move, MarkClose, Call, Close, Return]);
}

#[test]
fn conditions_make_no_booleans() {
    compiles_to(
        "if not (5 < a and b ~= nil or a == 's') then a = b end",
        &[JumpIfGtI, JumpIfIs, JumpIfEqString, Move],
    );
    compiles_to("if a >= 2.0 then a = b end", &[JumpIfGeI, Move]);
    compiles_to("if a >= -0.0 then a = b end", &[Load, JumpIfLe, Move]);
    compiles_to("a = a or b", &[JumpIf, Move]);
    compiles_to("a = a and b or 1", &[JumpIf, MoveJumpIf, Load]);
    compiles_to("while true do if a then break end end", &[JumpIf, Loop]);
}

#[test]
fn constants_fold_unless_they_fail() {
    compiles_to("local k <const> = 2 ^ 3 return a * (k + n)", &[MulK, Return1]);
    compiles_to("return 1 // 0", &[Load, FloorDivK, Return1]);
    compiles_to("return 0 / 0", &[Load, DivK, Return1]);
    compiles_to("local m = 1 m = 2 return a + m", &[Load, Load, Add, Return1]);
}

#[test]
fn constructors() {
    compiles_to("a = {x = 1, y = n}", &[NewRecord]);
    compiles_to("a = {x = a}", &[NewRecord, InitField, Move]);
    compiles_to("return {x = 1, x = 2}", &[NewTable, SetFieldK, SetFieldK, Return1]);
    let batches = operations(&format!("return {{{}}}", "1,".repeat(101)));
    assert_eq!(batches.iter().filter(|&&op| op == SetList).count(), 3);
}

#[test]
fn jumps_take_short_cuts() {
    compiles_to("while a do if b then a = b else b = a end end", &[JumpIf, JumpIf, Move, Loop, Move, Loop]);
    compiles_to("do return a end b = a", &[Return1]);
}

#[test]
fn only_assigned_captures_are_cells() {
    let program = accepted("local a, b, n = f(), f(), 1 local function g() b = n return g, a, x end");
    let captures = program.functions()[1].captures.iter().map(|capture| (capture.source, capture.is_cell));
    let expected = [
        (CaptureSource::Register(1), true),
        (CaptureSource::Itself, false),
        (CaptureSource::Register(0), false),
        (CaptureSource::Capture(0), false),
    ];
    assert_eq!(captures.collect::<Vec<_>>(), expected);
    assert!(!program.functions()[0].captures[0].is_cell);
    assert!(accepted("_ENV = nil").functions()[0].captures[0].is_cell);
}

#[test]
fn string_literals() {
    for (literal, value) in [
        (r#""\a\b\f\n\r\t\v\\\"\'""#, &b"\x07\x08\x0c\n\r\t\x0b\\\"'"[..]),
        (r"'\0\0651\x4a\255'", b"\0A1J\xff"),
        (r"'\u{7F}\u{80}\u{800}\u{10FFFF}'", "\u{7F}\u{80}\u{800}\u{10FFFF}".as_bytes()),
        (r"'\u{D800}\u{7FFFFFFF}'", b"\xED\xA0\x80\xFD\xBF\xBF\xBF\xBF\xBF"),
        ("'a\\z \r\n b\\\r\nc'", b"ab\nc"),
        ("[==[\r\na]]\r]=]\n\rb\n]==]", b"a]]\n]=]\nb\n"),
    ] {
        let program = accepted(&format!("return {literal}"));
        assert_eq!(program.string(program.functions()[0].code[0].y), value, "{literal}");
    }
}

#[test]
fn the_listing_shows_lines_live_counts_and_strings() {
    let listing = accepted("\nreturn x").to_string();
    let words: Vec<_> = listing.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(words.join(" "), r#"0 line 2 live 0 GetUpField 0 0 0 "x" ; 0: upvalue "_ENV""#);
}
