//! Calls through `moonpen mcp`, beside one `moonpen run --json` for each.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::options::Options;
use crate::table::Table;
use crate::{engine, speed};

const TOTAL: &str =
    "local sum = 0 for _, customer in ipairs(input) do sum = sum + #customer.orders end return sum";

struct Case {
    name: &'static str,
    repeats: u32,
    arguments: Value,
    expected: u32,
}

fn cases() -> [Case; 8] {
    let case = |name, repeats, arguments, expected| Case { name, repeats, arguments, expected };
    let records = |count| Value::from_iter((0..count).map(bench_protocol::customer));
    let long_code = "n = (n or 0) + #tostring(n):sub(1, 1) -- a comment\n".repeat(20_000) + "return n";
    [
        case("small/fresh", 200, json!({"code": "return 6 * 7"}), 42),
        case("small/session", 200, json!({"code": "return 6 * 7", "session": "s"}), 42),
        case("input/1KB", 200, json!({"code": TOTAL, "input": records(4)}), 12),
        case("input/3MB", 5, json!({"code": TOTAL, "input": records(12_000)}), 36_000),
        case("code/1MB", 5, json!({"code": long_code}), 20_000),
        case(
            "output/10KB",
            100,
            json!({"code": "for i = 1, 500 do print('line', i, 'of output') end return 1"}),
            1,
        ),
        case(
            "output/5MB",
            5,
            json!({"code": "for i = 1, 2e5 do print('line', i, 'of output') end return 1"}),
            1,
        ),
        case(
            "compute",
            5,
            json!({"code": "local n = 0 for i = 1, 3e6 do n = n + i % 3 end return n"}),
            3_000_000,
        ),
    ]
}

pub fn compare(options: &Options) -> Result<Table> {
    let command = engine::build(".", &["--package", "moonpen-cli"])?;
    let (mut server, folder) = (Server::start(&command)?, tempfile::tempdir()?);
    let mut table = Table::new("Median time from request to reply. `run` starts a process for each call.");
    for Case { name, repeats, arguments, expected } in
        cases().into_iter().filter(|case| options.selects(case.name))
    {
        let (script, input) = (folder.path().join("script.lua"), folder.path().join("input.json"));
        std::fs::write(&script, arguments["code"].as_str().context("no code")?)?;
        std::fs::write(&input, arguments["input"].to_string())?;
        let request = request("tools/call", json!({"name": "run_lua", "arguments": arguments}));
        let (mut run_ms, mut mcp_ms) = (Vec::new(), Vec::new());
        let mut run = Command::new(&command);
        run.args(["run", "--json", "--input"]).args([input, script]);
        for _ in 0..options.rounds.saturating_mul(repeats) {
            let report = timed(&mut run_ms, || Ok(run.output()?.stdout))?;
            ensure!(report["values"] == json!([expected]), "{name}: run gave {}", report["error"]);
        }
        for _ in 0..options.rounds.saturating_mul(repeats) {
            let reply = timed(&mut mcp_ms, || server.ask(&request))?;
            ensure!(reply["result"]["structuredContent"]["values"] == json!([expected]), "{name}: {reply}");
        }
        table.push(name, speed::against("run", median(run_ms), Some(median(mcp_ms))));
    }
    // Waiting closes its input.
    ensure!(server.process.wait()?.success(), "the server failed");
    Ok(table)
}

fn timed(times_ms: &mut Vec<f64>, ask: impl FnOnce() -> Result<Vec<u8>>) -> Result<Value> {
    let start = Instant::now();
    let answer = ask()?;
    times_ms.push(start.elapsed().as_secs_f64() * 1e3);
    Ok(serde_json::from_slice(&answer)?)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn request(method: &str, parameters: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}))
}

struct Server {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(command: &Path) -> Result<Server> {
        let mut process =
            Command::new(command).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().context("no pipe from the server")?);
        let mut server = Server { process, replies };
        let client = json!({"name": "bench", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.ask(&request("initialize", hello))?;
        Ok(server)
    }

    fn ask(&mut self, request: &str) -> Result<Vec<u8>> {
        self.process.stdin.as_mut().context("no pipe to the server")?.write_all(request.as_bytes())?;
        let mut reply = Vec::new();
        self.replies.read_until(b'\n', &mut reply)?;
        Ok(reply)
    }
}
