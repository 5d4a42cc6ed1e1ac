//! The output keeps the promises of the instruction set, whatever the source.

use moonpen_compiler::compile;

use crate::accepted;
use crate::checker::check;
use crate::random_source::Author;

#[test]
fn random_programs() {
    for seed in 0..1500 {
        accepted(&Author::new(seed).chunk());
    }
}

#[test]
fn damaged_programs_are_refused_or_sound() {
    for seed in 0..12 {
        let source = Author::new(seed).chunk().into_bytes();
        for cut in 0..source.len().min(600) {
            for damaged in [source[..cut].to_vec(), [&source[..cut], &source[cut + 1..]].concat()] {
                match compile(&damaged, b"=t") {
                    Ok(program) => assert_eq!(check(&program), Ok(())),
                    Err(error) => assert!(damaged.get(error.span).is_some()),
                }
            }
        }
    }
}

#[test]
fn a_charge_can_fall_anywhere() {
    let endings = [
        "local z <close> = a return ...",
        "return f(...)",
        "a = {...}",
        "a = a < 1 or b",
        "for k in a do a = a + 1 end",
        "for i = 1, 2 do a = a + 1 end",
        "if a then goto l end b = 1 ::l:: a = a + 1 if b then goto l end",
        "local c, d, e, f, g, h, i, j, k",
    ];
    for length in 0..135 {
        let filler = "a = a + 1 ".repeat(length);
        for ending in endings {
            accepted(&format!("local a, b = ... {filler} {ending}"));
        }
        accepted(&format!("local a = ... for k in a do {filler} end"));
    }
}

#[test]
fn code_that_control_cannot_reach() {
    for source in [
        "do return end local x <close> = f() ::l:: g(function() return x end) goto l",
        "goto e local x <close> = f() ::e::",
        "goto b ::a:: f() ::b:: if g() then goto a end",
        "while true do end f()",
        "for i = 1, 2 do break end for k in f do return end",
        "repeat local x <close> = f() break until x",
        "repeat break local x = f() until x",
        "if false then for i = 1, 2 do ::l:: goto l end end",
        "x = false and f(...) or {...}",
    ] {
        accepted(source);
    }
}

#[test]
fn programs_can_be_shared_between_threads() {
    let program = accepted("return 1");
    assert_eq!(std::thread::spawn(move || program.source().to_vec()).join().unwrap(), b"return 1");
}
