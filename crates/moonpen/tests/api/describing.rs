//! What a host's API is told as: stubs, prompts, repair payloads and the check.

use moonpen::{
    Call, Capability, Checker, Class, FindingKind, HostFunction, Library, Object, Operator, Program,
    Redactor, Registry, Repair, Sandbox, Source, Value, Variadic,
};

fn registry() -> Registry {
    let find = HostFunction::new("shop.orders.find", |_, _: (i64, Option<bool>)| Ok(vec![1]))
        .parameters(["id", "full"])
        .description("Finds an order.\n@deprecated soon")
        .capability("orders")
        .actions(5);
    let items =
        Class::<u8>::new("Item").description("A thing for sale.").getter("price", |_, price| Ok(*price));
    let books = Class::<u8>::new("Book")
        .extends(&items, |book| book)
        .member(
            HostFunction::method("open", |_, _: &mut u8, _: i64| Ok("text"))
                .parameters(["end"])
                .capability("read"),
        )
        .method("two words", |_, _, ()| Ok(()))
        .operator(Operator::Add, |_, _: (Object, f64)| Ok(1.5));
    Registry::builder()
        .capability(Capability::new("orders", "See orders"))
        .capability(Capability::new("read", "Read books"))
        .function(find)
        .function(HostFunction::new("shop.orders.count", |_, ()| Ok(1)))
        .function(HostFunction::new("string.echo", |_, all: Variadic<Value>| Ok(all)))
        .class(items)
        .class(books)
        .build()
        .unwrap()
}

const FIND: &str = "shop.orders.find(id: integer, full: boolean?) -> integer[]  \
    -- Finds an order. @deprecated soon Needs `orders`. Costs 5 actions.";

fn repair(script: &str) -> Repair {
    let mut sandbox = Sandbox::builder().registry(&registry()).grant("orders").unwrap().build();
    let error = sandbox.run(script).unwrap_err();
    sandbox.repair(&error)
}

#[test]
fn stubs_are_lua_that_defines_every_function() {
    let stubs = registry().stubs();
    let mut sandbox = Sandbox::builder().library(Library::minimal()).build();
    sandbox.run(&stubs).unwrap();
    let own = Library::standard()
        .names()
        .filter(|name| name.starts_with("json.") && *name != "json.null")
        .collect::<Vec<_>>();
    for name in registry().functions().map(|function| &*function.name).chain(own).chain(["string.rep"]) {
        assert_eq!(sandbox.eval::<String>(format!("return type({name})")).unwrap(), "function", "{name}");
    }
    for part in [
        "---Finds an order.\n---\\@deprecated soon\n---Needs `orders`. Costs 5 actions.\n---@param id integer\n\
         ---@param full boolean?\n---@return integer[]\nfunction shop.orders.find(id, full) end\n",
        "---@param ... any\n---@return any ...\nfunction string.echo(...) end\n",
        "---A thing for sale.\n---@class Item\n---@field price integer # Read-only.\nlocal Item = {}\n",
        "---@class Book: Item\n---@operator add(number): number\n",
        "function Book:open(_end) end\n",
    ] {
        assert!(stubs.contains(part), "{part}\n{stubs}");
    }
}

#[test]
fn the_prompt_has_a_line_for_each_function_and_member() {
    let text = registry().api_text();
    for line in [
        FIND,
        "class Book extends Item",
        "Item.price: integer (read-only)",
        "Book:open(end: integer) -> string  -- Needs `read`.",
    ] {
        assert!(text.lines().any(|own| own == line), "{line}\n{text}");
    }
}

#[test]
fn a_repair_has_the_lines_the_advice_and_the_signatures() {
    let repair = repair("local id = 7\r\nreturn shop.orders.fnid(id)\r\n");
    let expected = format!(
        "error[RUNTIME_ERROR]: script:2: attempt to call a nil value (field 'fnid')\n\
         help: did you mean `orders.find`?\nat script:2\n  1 | local id = 7\n> 2 | return shop.orders.fnid(id)\n\
         traceback:\n  script:2: in main chunk\napi:\n  {FIND}\n  shop.orders.count() -> integer\nusage: "
    );
    assert!(repair.to_string().starts_with(&expected), "{repair}");
    assert!(repair.hash.is_some() && repair.usage.unwrap().fuel > 0);
}

#[test]
fn a_repair_leaves_out_the_api_that_has_nothing_to_do_with_it() {
    assert_eq!(repair("shop.orders.find('seven')").api[0], FIND);
    assert_eq!(repair("error('boom')").api, [""; 0]);
}

#[test]
fn a_repair_shows_the_part_of_a_long_line_that_is_at_fault() {
    let error = Program::compile("a.lua", format!("{}if a != b{}", "x = 1 ".repeat(500), " y".repeat(500)))
        .unwrap_err();
    let repair = Repair::new(&error, &Redactor::new());
    let text = &repair.source[0].text;
    assert!(text.starts_with("...") && text.contains("if a != b") && text.ends_with("..."), "{text}");
}

#[test]
fn a_repair_is_bounded_and_cannot_act_on_a_terminal() {
    let filler = format!("-- \x1b[2J\u{202e} {}\n", "1 ".repeat(5000)).repeat(50);
    let script = format!(
        "{filler}local function down(n) if n > 500 then error(('\\27 1 \\xff'):rep(1e4)) end down(n + 1) end down(1)\n{filler}"
    );
    let mut sandbox = Sandbox::builder().redactor(Redactor::new().secret("1")).build();
    let error =
        sandbox.perform::<()>(Call::source(Source::new(&"n ".repeat(2000), script).unwrap())).unwrap_err();
    let repair = sandbox.repair(&error);
    assert_eq!((repair.source.len(), repair.traceback.len()), (11, 10));
    let lines = repair.source.iter().map(|line| &line.text).chain(&repair.traceback).chain(&repair.file);
    assert!(lines.map(String::len).sum::<usize>() + repair.message.len() < 6 << 10);
    assert!(!format!("{repair}{}", repair.to_json()).contains(['\x1b', '\u{202e}']));
}

#[test]
fn the_check_knows_the_hosts_functions_and_capabilities() {
    let check = |capabilities: &str, text: &str| {
        let source =
            Source::new("a.lua", format!("--[[ moonpen\ncapabilities = [{capabilities}]\n]]\n{text}"))
                .unwrap();
        let findings = Checker::new().registry(&registry()).check(&source).findings;
        findings.into_iter().map(|finding| (finding.kind, finding.help)).collect::<Vec<_>>()
    };
    assert_eq!(check("'orders', 'read'", "local orders = shop.orders orders.find(1) string.echo()"), []);
    assert_eq!(check("", "shop.orders.find(1)")[0].0, FindingKind::UndeclaredCapability);
    assert_eq!(check("", "storage.get('a')")[0].0, FindingKind::UndeclaredCapability);
    assert_eq!(check("'orders'", "shop.orders.count()")[0].0, FindingKind::UnusedCapability);
    assert_eq!(check("'ordres'", "")[0].0, FindingKind::InvalidManifest);
    let unknown = |help: &str| [(FindingKind::UnknownMember, Some(help.to_owned()))];
    assert_eq!(check("", "shop.orders.fnid()"), unknown("did you mean `shop.orders.find`?"));
    assert_eq!(check("", "shop.orders.delete()"), unknown("`shop.orders` has `count`, `find`"));
}
