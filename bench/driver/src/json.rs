//! Moonpen's `json` library against serde_json's `Value`.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use bench_protocol::{Job, Outcome, customer};
use serde_json::Value;

use crate::engine::{Engine, Runners};
use crate::options::Options;
use crate::speed;
use crate::table::Table;

/// A name, the records in the document, and how often it is processed.
const SIZES: [(&str, u32, u32); 2] = [("1KB", 4, 5000), ("3MB", 12_000, 3)];

pub fn compare(runners: &Runners, options: &Options) -> Result<Table> {
    let mut table = Table::new("Ratios are speed against serde_json; higher is faster.");
    for (size, records, repeats) in SIZES {
        let document: Value = (0..records).map(customer).collect();
        let text = document.to_string();
        let decode = || serde_json::from_str::<Value>(black_box(&text)).map(|value| drop(black_box(value)));
        let encode = || serde_json::to_string(black_box(&document)).map(|text| drop(black_box(text)));
        let directions: [(_, &dyn Fn() -> _, _, _); 2] = [
            ("decode", &decode, "input = ...", "return json.encode(result)"),
            ("encode", &encode, "input = json.decode(...)", "return result"),
        ];
        for (function, baseline, setup, check) in directions {
            let name = format!("{function}/{size}");
            if !options.selects(&name) {
                continue;
            }
            let job = Job {
                setup: Some(setup.into()),
                check: Some(check.into()),
                args: vec![text.clone()],
                ..Job::new(format!("for _ = 1, {repeats} do result = json.{function}(input) end"))
            };
            let (mut serde_ms, mut moonpen_ms) = (f64::INFINITY, None::<f64>);
            for _ in 0..options.rounds {
                let start = Instant::now();
                (0..repeats).try_for_each(|_| baseline())?;
                serde_ms = serde_ms.min(start.elapsed().as_secs_f64() * 1e3);
                if runners.has(Engine::Moonpen) {
                    let report = runners.run(Engine::Moonpen, &job)?;
                    if let Some(fault) = fault(&report.outcome, &document) {
                        table.faults.push(format!("{name}: {fault}"));
                        moonpen_ms = None;
                        break;
                    }
                    moonpen_ms = Some(moonpen_ms.map_or(report.ms, |best| best.min(report.ms)));
                }
            }
            table.push(&name, speed::against("serde_json", serde_ms, moonpen_ms));
        }
    }
    speed::summarise(&mut table);
    Ok(table)
}

fn fault(outcome: &Outcome, document: &Value) -> Option<String> {
    let Outcome::Returned(values) = outcome else { return Some(format!("{outcome:?}")) };
    let returned = values.first().and_then(|text| serde_json::from_str::<Value>(text).ok());
    (returned.as_ref() != Some(document)).then(|| "the document did not survive a round trip".into())
}
