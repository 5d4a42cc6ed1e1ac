//! What run-time errors will call an operand, and the line that they will give.

use crate::accepted;

/// The line and named operands of the last instruction that has any, in the last function.
fn last_named(source: &str) -> (u32, String) {
    let program = accepted(source);
    let function = program.functions().last().unwrap();
    let Some(last) = function.operands.last() else { return (0, String::new()) };
    let names = function.operands.iter().filter(|name| name.instruction == last.instruction).map(|name| {
        format!("{} {} '{}'", name.position, name.kind.word(), program.string(name.name).escape_ascii())
    });
    (function.lines[last.instruction as usize], names.collect::<Vec<_>>().join(", "))
}

#[test]
fn operands_are_named_as_written() {
    for (source, names) in [
        ("f()", "0 global 'f'"),
        ("local _ENV = {} f()", "0 global 'f'"),
        ("t._ENV.f()", "0 field 'f'"),
        ("t:m()", "0 method 'm'"),
        ("t[1]()", "0 field 'integer index'"),
        ("t[256]()", "0 field '?'"),
        ("local k = 1 t[k]()", "0 field '?'"),
        ("local k = 1 t[k + 1]()", "0 field '?'"),
        ("local k <const> = 'x' t[k]()", "0 field 'x'"),
        ("('s')()", "0 constant 's'"),
        ("local n = 1 return n.x", "0 local 'n'"),
        ("local n = 1 return function() n() end", "0 upvalue 'n'"),
        ("local n = 1.5 return x | n", "0 global 'x', 1 local 'n'"),
        ("return 1 - x", "1 global 'x'"),
        ("return x .. 's' .. y", "0 global 'x', 2 global 'y'"),
        ("local z <close> = 1", "0 local 'z'"),
        ("local a, b = ... return (a or b).x", ""),
        ("local a = ... return (nil or a).x", "0 local 'a'"),
        ("local k <const> = 1 return k.x", ""),
    ] {
        assert_eq!(last_named(source).1, names, "{source}");
    }
}

#[test]
fn lines_are_those_of_c_lua() {
    for (source, line) in [
        ("return b\n+\nc", 2),
        ("return -\n\nb", 1),
        ("a\n.\nb\n(\n)", 4),
        ("local a\nreturn a.b\n+ 1", 3),
        ("a\n.b\n=\n1\n\n", 4),
        ("return a\n..\nb\n..\nc", 4),
        ("--[[\r\n\n\r\r]] f()", 4),
        ("local a\nif a.b\nthen end", 3),
        ("local a\nreturn {a.b\n}", 3),
    ] {
        assert_eq!(last_named(source).0, line, "{source}");
    }
}
