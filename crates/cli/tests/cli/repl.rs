//! `moonpen repl`

use crate::moonpen;

#[test]
fn entries_span_lines_and_print_their_values() {
    let entries = "x = 1\nx +\n2\nfor i = 1, 2 do\nprint(i)\nend\n#'abc', { x }\n[[a\nb]]\n";
    assert_eq!(moonpen(&["repl"], entries), (0, "3\n1\n2\n3\t{1}\na\nb\n".into(), String::new()));
}

#[test]
fn an_entry_fails_alone_and_has_its_own_budgets() {
    let entries = "x = 1\nwhile true do end\nx = = 2\nerror('no')\nx\nif x then\n";
    let (status, output, errors) = moonpen(&["repl", "--fuel", "5000"], entries);
    assert_eq!((status, &*output), (0, "1\n"));
    let codes: Vec<_> =
        errors.lines().filter_map(|line| Some(line.strip_prefix("error[")?.split_once(']')?.0)).collect();
    assert_eq!(codes, ["BUDGET_EXCEEDED", "SYNTAX_ERROR", "RUNTIME_ERROR", "SYNTAX_ERROR"]);
}

#[test]
fn exit_leaves() {
    assert_eq!(moonpen(&["repl"], "1\nos.exit()\n2\n"), (0, "1\n".into(), String::new()));
}
