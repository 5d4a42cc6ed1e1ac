//! Reflection and loading: a script can look into and load only what is its own.

use moonpen::{Class, ErrorCode, HostFunction, Library, Sandbox, Value};

use crate::offering;

fn sandbox() -> Sandbox {
    let mut sandbox = offering([HostFunction::new("host", |_, ()| Ok(7))]).build();
    let boxes = Class::<u8>::new("Box").method("peek", |_, inside, ()| Ok(*inside));
    sandbox.set_global("object", boxes.instance(7)).unwrap();
    sandbox
}

#[test]
fn debug_has_no_way_to_locals_upvalues_hooks_or_the_registry() {
    let names = "local names = {} for name in pairs(debug) do names[#names + 1] = name end table.sort(names) return names";
    assert_eq!(
        sandbox().eval::<Vec<String>>(names).unwrap(),
        ["getinfo", "getmetatable", "setmetatable", "traceback"]
    );
}

#[test]
fn an_objects_metatable_can_be_neither_read_nor_replaced() {
    let mut sandbox = sandbox();
    for reader in ["getmetatable", "debug.getmetatable"] {
        assert_ne!(sandbox.eval::<String>(format!("return type({reader}(object))")).unwrap(), "table");
    }
    for attempt in [
        "setmetatable(object, {})",
        "debug.setmetatable(object, {})",
        "debug.setmetatable(object, nil)",
        "rawget(object, 'peek')",
        "rawset(object, 'peek', print)",
        "next(object)",
        "json.encode(object)",
    ] {
        assert!(sandbox.run(attempt).is_err(), "{attempt}");
    }
    assert_eq!(sandbox.eval::<u8>("return object:peek()").unwrap(), 7);
}

#[test]
fn the_hosts_functions_cannot_be_dumped_and_show_no_source() {
    let mut sandbox = sandbox();
    for function in ["host", "object.peek", "print"] {
        assert!(sandbox.run(format!("string.dump({function})")).is_err(), "{function}");
        let source = format!(
            "local ok, info = pcall(debug.getinfo, {function}) return ok and info and info.source or '=[C]'"
        );
        assert_eq!(sandbox.eval::<String>(source).unwrap(), "=[C]", "{function}");
    }
}

#[test]
fn bytecode_does_not_load() {
    let bytecode = mlua::Lua::new().load("return 1").into_function().unwrap().dump(false);
    let mut sandbox = Sandbox::builder().module("compiled.lua", &bytecode).build();
    assert_eq!(sandbox.run(&bytecode).unwrap_err().code(), ErrorCode::SyntaxError);
    sandbox.set_global("bytecode", Value::from(bytecode)).unwrap();
    for attempt in ["assert(load(bytecode, 'x', 'b'))", "require 'compiled'", "dofile 'compiled.lua'"] {
        assert!(sandbox.run(attempt).unwrap_err().message().contains("bytecode"), "{attempt}");
    }
}

#[test]
fn loaded_code_has_no_more_than_the_code_that_loaded_it() {
    let library = Library::minimal().with("load").unwrap().with("require").unwrap();
    let mut sandbox = Sandbox::builder().library(library).build();
    assert_eq!(sandbox.run("return load('return io or os or debug')()").unwrap(), [Value::Nil]);
    for name in ["io", "os", "debug", "package"] {
        assert!(sandbox.run(format!("return require '{name}'")).is_err(), "{name}");
    }
    assert_eq!(sandbox.run("return ('').dump").unwrap(), [Value::Nil]);
}

#[test]
fn changing_the_search_path_loads_nothing_from_outside_the_modules() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("modules")).unwrap();
    std::fs::write(root.path().join("private.lua"), "reached = true").unwrap();
    let mut sandbox = Sandbox::builder().module_dir(root.path().join("modules")).unwrap().build();
    sandbox.set_global("root", root.path().to_str().unwrap()).unwrap();
    for attempt in [
        "package.path = root .. '/?.lua' require 'private'",
        "package.path = '../?.lua' require 'private'",
        "dofile(root .. '/private.lua')",
        "assert(loadfile('../private.lua'))()",
    ] {
        assert!(sandbox.run(attempt).is_err(), "{attempt}");
    }
    assert_eq!(sandbox.run("return reached").unwrap(), [Value::Nil]);
}

#[test]
fn what_one_fork_rewrites_no_other_sees() {
    let template = sandbox().into_template().unwrap();
    template.fork().run("host = nil getmetatable('').__index.upper = nil setmetatable(_G, {})").unwrap();
    let intact = "return host() == 7 and ('a'):upper() == 'A' and getmetatable(_G) == nil";
    assert!(template.fork().eval::<bool>(intact).unwrap());
}
