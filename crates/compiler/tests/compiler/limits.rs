//! What is limited is refused with a clear message; what is not may be as long as it likes. Neither needs more than
//! a small stack.

use moonpen_compiler::compile;

use crate::{accepted, refusal};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

fn numbered(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn locals() {
    let declare = |count| format!("\nfunction f() local {} end", numbered(count, ",", |n| format!("v{n}")));
    accepted(&declare(200));
    assert_eq!(
        refusal(&declare(201)),
        "t:2: too many local variables (limit is 200) in function at line 2 near 'end'"
    );
    assert!(refusal(&"local n = 1 ".repeat(201)).contains("(limit is 200) in main function"));
}

#[test]
fn upvalues() {
    let capture = |inner| {
        let (a, b) = (numbered(150, ",", |n| format!("a{n}")), numbered(inner, ",", |n| format!("b{n}")));
        let sum = format!("{a},{b}").replace(',', "+");
        format!("local {a} function f() local {b}\nreturn function() return {sum} end end")
    };
    assert_eq!(accepted(&capture(105)).functions()[2].captures.len(), 255);
    assert_eq!(
        refusal(&capture(106)),
        "t:2: too many upvalues (limit is 255) in function at line 2 near 'end'"
    );
}

#[test]
fn registers() {
    assert_eq!(accepted(&format!("f(x{})", ",x".repeat(252))).functions()[0].registers, 254);
    let message = refusal(&format!("\nf(x{})", ",x".repeat(253)));
    assert_eq!(message, "t:2: function or expression needs too many registers");
    for last in ["a:m(...)", "a < b", "{1, ...}", "a or 1 or b", "a .. b", &format!("a:{}()", "m".repeat(50))]
    {
        for count in 248..258 {
            let source = format!("return {}{last}", "x,".repeat(count));
            if compile(source.as_bytes(), b"=t").is_ok() {
                accepted(&source);
            }
        }
    }
}

#[test]
fn nesting() {
    let shapes = [
        ("return ", "(", "x", ")"),
        ("return ", "{", "x", "}"),
        ("return ", "{x=", "x", "}"),
        ("return ", "{[", "x", "]=1}"),
        ("return ", "f(", "x", ")"),
        ("return ", "f{", "x", "}"),
        ("return ", "a[", "x", "]"),
        ("return ", "a..", "x", ""),
        ("return ", "a^", "x", ""),
        ("return ", "not ", "x", ""),
        ("return ", "- ", "x", ""),
        ("return ", "(", "x", ".a:m()+1<2 and a or b)"),
        ("return ", "(", "x", "..a<2 and a or b)"),
        ("return ", "f(", "x", ").a+1<2 and a or b"),
        ("return ", "a[", "x", "]:m()..a==b and a or b"),
        ("return ", "{[", "x", "]=1}..a==b and a or b"),
        ("return ", "f{x=", "x", "}:m()..a==b and a or b"),
        ("return ", "{[", "x", "]=1}..a"),
        ("return ", "a and b or (", "x", ")"),
        ("", "for i = 1, 2 do return function() ", "", " end end"),
        ("", "do ", "", " end"),
        ("", "while a do ", "", " end"),
        ("", "repeat ", "", " until a"),
        ("", "if a then ", "", " end"),
        ("", "if a then elseif b then ", "", " end"),
        ("", "if a then else f() ", "", " end"),
        ("", "function f() ", "", " end"),
        ("", "local function f() ", "", " end"),
        ("", "a,a = f(function() ", "", " end)"),
        ("", "for k in function() ", "", " end do end"),
        ("a", ",a", "=1", ""),
    ];
    on_small_stack(move || {
        for (start, opening, middle, closing) in shapes {
            let nest = |depth| [start, &opening.repeat(depth), middle, &closing.repeat(depth)].concat();
            let deepest = (1..).take_while(|&depth| compile(nest(depth).as_bytes(), b"=t").is_ok()).count();
            // Some shapes take two registers, or several levels or operations, at each step.
            let is_heavy = opening.contains("f{")
                || opening.contains(" or ")
                || closing.contains("..")
                || opening.contains("function()")
                || closing.contains(" or ");
            assert!(deepest >= if is_heavy { 32 } else { 195 }, "{opening}{closing} only {deepest} deep");
            assert!(refusal(&nest(deepest + 1)).contains("too many"), "{opening}{closing}");
            accepted(&nest(deepest));
            assert!(refusal(&nest(100_000)).contains("too many syntax levels (limit is 200)"), "{opening}");
        }
    });
}

#[test]
fn chains() {
    on_small_stack(|| {
        for (start, link, end) in [
            ("return x", "+x", ""),
            ("return x", ".a()", ""),
            ("return x", ":m'a'[1]", ""),
            ("return x", "==x", ""),
            ("return x", " and x or x", ""),
            ("if x", " or x", " then end"),
            ("if x then ", "elseif x then f() ", "end"),
            ("while x do ", "if x then break end ", "end"),
            ("function a", ".b", "() end"),
            ("return {", "1, x = 1,", "}"),
            ("", "f(function() end) ", ""),
            ("", "if x then goto l end ", "::l::"),
        ] {
            accepted(&[start, &link.repeat(30_000), end].concat());
        }
        let (gotos, labels) =
            (numbered(30_000, " ", |n| format!("goto l{n}")), numbered(30_000, " ", |n| format!("::l{n}::")));
        accepted(&format!("{gotos} {labels} {gotos}"));
    });
}
