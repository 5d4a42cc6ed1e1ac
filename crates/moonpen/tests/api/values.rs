//! Values on their way in and out.

use moonpen::{Budget, ErrorCode, MAX_DEPTH, Program, Sandbox, Table, Value};

use crate::failure;

fn with(script: &str, arguments: &[Value]) -> Result<Vec<Value>, moonpen::Error> {
    Sandbox::new().call(&Program::compile("test.lua", script).unwrap(), arguments)
}

fn shown(script: &str) -> String {
    with(script, &[]).unwrap()[0].to_string()
}

#[test]
fn values_come_back_as_they_went() {
    let table = Table::array([1, 2]).with("z", 0.5).with("a", Table::new().with(true, Value::Null));
    let values = [table.into(), i64::MIN.into(), b"\0\xff"[..].into(), Value::Nil, f64::INFINITY.into()];
    assert_eq!(with("return ...", &values).unwrap(), values);
    let empties = [Table::array([0; 0]).into(), Table::new().into()];
    assert_eq!(with("return json.encode { ... }", &empties).unwrap(), ["[[],{}]".into()]);
}

#[test]
fn tables_show_their_contents() {
    assert_eq!(shown("return { ['end'] = 1, ending = 2 }"), r#"{["end"] = 1, ending = 2}"#);
    assert_eq!(shown("local t = {} t[2] = 'b' t[1] = 'a' t[4] = 4.0 return t"), r#"{"a", "b", [4] = 4.0}"#);
    assert_eq!(
        shown(r#"return { ["a b"] = "\27\n\"é\255", [{ 1 }] = {} }"#),
        r#"{["a b"] = "\u{1b}\n\"é\xff", [{1}] = {}}"#
    );
    assert_eq!(
        shown("return setmetatable({ 1 }, { __index = error, __pairs = error, __len = error })"),
        "{1}"
    );
}

#[test]
fn what_cannot_be_copied_has_a_stand_in() {
    assert_eq!(
        shown("return { print, coroutine.create(print), io.stdout }"),
        "{<function>, <thread>, <userdata>}"
    );
    assert_eq!(shown("local t, s = {}, {} t[1], t[2], s[1] = s, s, t return t"), "{{<cycle>}, {<cycle>}}");
}

#[test]
fn results_are_bounded() {
    let nest = "local t for _ = 1, ... do t = { t } end return t";
    assert!(with(nest, &[(MAX_DEPTH as i64).into()]).is_ok());
    let error = with(nest, &[(MAX_DEPTH as i64 + 1).into()]).unwrap_err();
    assert_eq!(error.message(), "cannot return tables that nest more than 1000 deep");
    for leaf in ["{}", "'x'", "('x'):rep(1e6)"] {
        let error = failure(&format!("local t = {leaf} for _ = 1, 64 do t = {{ t, t }} end return t"));
        assert_eq!(error.budget(), Some(Budget::Output), "{leaf}");
    }
}

#[test]
fn a_host_value_may_have_any_depth() {
    let nest = || Value::from((0..200_000).fold(Table::new(), |inner, _| Table::array([inner])));
    let depth = with("local t, n = ..., 0 while t[1] do t, n = t[1], n + 1 end return n", &[nest()]);
    assert_eq!(depth.unwrap(), [200_000.into()]);
    assert!(nest() == nest().clone());
    assert_eq!(format!("{:?}", nest()).len(), "Table({})".len() + 400_000);
}

#[test]
fn long_lists_cross_up_to_the_size_of_a_stack() {
    let many = vec![Value::from(true); 300_000];
    assert!(with("return ...", &many).unwrap() == many);
    assert_eq!(with("", &vec![Value::Nil; 1_100_000]).unwrap_err().message(), "too many arguments");
}

#[test]
fn what_lua_cannot_hold_is_refused() {
    let keyed = |key: Value| Value::from(Table::new().with(key, 1));
    for bad in [Value::Cycle(0), keyed(Value::Nil), keyed(f64::NAN.into())] {
        let error = with("error('ran')", &[1.into(), bad]).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument);
        assert!(error.message().starts_with("bad argument #2: "));
    }
}

#[test]
fn a_long_string_displays_as_its_characters() {
    for lead in 0..4 {
        let text = "x".repeat(lead) + &"𝄞".repeat(5000);
        let value = Value::from(&*text);
        assert_eq!(value.to_string(), text);
        assert_eq!(Table::array([value]).to_string(), format!("{{\"{text}\"}}"));
    }
}
