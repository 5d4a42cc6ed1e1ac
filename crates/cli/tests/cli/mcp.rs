//! `moonpen mcp`, given what no well-behaved client sends. The official client's tests are in `python/tests/mcp`.

use serde_json::{Value, json};

use crate::moonpen;

const HELLO: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;

/// The id comes last, as some clients write it.
fn call(id: usize, arguments: &str) -> String {
    let parameters = format!(r#"{{"name":"run_lua","arguments":{arguments}}}"#);
    format!(r#"{{"method":"tools/call","params":{parameters},"jsonrpc":"2.0","id":{id}}}"#)
}

/// The replies in the order of their ids, without the greeting.
fn exchange(options: &[&str], lines: &[String]) -> Vec<Value> {
    let (status, output, error) =
        moonpen(&[&["mcp"], options].concat(), &format!("{HELLO}\r\n\n{}\n", lines.join("\n")));
    assert_eq!((status, &*error), (0, ""));
    let mut replies: Vec<Value> =
        output.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

#[test]
fn every_bad_line_is_answered_and_the_server_goes_on() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let replies = exchange(
        &[],
        &[
            "not JSON".into(),
            call(1, r#"{"code":"\ud800"}"#),
            call(2, &format!(r#"{{"code":{deep}}}"#)),
            call(3, &format!(r#"{{"code":"{}"}}"#, " ".repeat(33 << 20))),
            call(4, &format!(r#"{{"code":"","input":{deep}}}"#)),
            call(5, r#"{"code":"return input","input":[1e3]}"#),
        ],
    );
    let codes: Vec<_> =
        replies[..4].iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect();
    assert_eq!(json!(codes), json!([[null, -32700], [1, -32700], [2, -32700], [3, -32600]]));
    assert_eq!(replies[3]["error"]["message"], "the message is larger than 32MiB");
    assert_eq!(replies[4]["result"]["structuredContent"]["error"]["code"], "INVALID_ARGUMENT");
    assert_eq!(replies[5]["result"]["structuredContent"]["values"], json!([[1000.0]]));
}

#[test]
fn a_flood_is_refused_and_a_runaway_does_not_outlast_the_client() {
    let calls: Vec<_> = (1..=1030).map(|id| call(id, r#"{"code":"while true do end"}"#)).collect();
    let replies = exchange(&["--calls", "1", "--fuel", "none", "--time", "none", "--wall", "none"], &calls);
    let budgets: Vec<_> =
        replies.iter().map(|reply| &reply["result"]["structuredContent"]["error"]["budget"]).collect();
    assert_eq!(budgets, ["queue"; 6]);
}

#[test]
fn bad_options_stop_the_server_at_its_start() {
    for (options, reason) in [
        (["--allow", "stdin"], "carries the protocol"),
        (["--allow", "fs.read=absent"], "absent"),
        (["--reply", "1KiB"], "16KiB"),
    ] {
        let (status, output, error) = moonpen(&[&["mcp"], &options[..]].concat(), "");
        assert!(status == 2 && output.is_empty() && error.contains(reason), "{status} {error}");
    }
    assert_eq!(moonpen(&["mcp"], "").0, 0);
}
