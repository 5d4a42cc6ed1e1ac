//! Builds the engines, runs a group of workloads on them side by side, and prints the comparison.
#![forbid(unsafe_code)]

mod boundary;
mod engine;
mod files;
mod json;
mod limits;
mod mcp;
mod options;
mod packs;
mod plugins;
mod python;
mod redaction;
mod rules;
mod speed;
mod start;
mod table;
mod workloads;

use anyhow::{Result, ensure};
use clap::Parser;

use engine::Runners;
use options::{Group, Options};

fn main() -> Result<()> {
    let options = Options::parse();
    let runners = Runners::build(&options.engines())?;
    let table = match options.group {
        Group::Programs => speed::compare(workloads::programs(&options)?, &runners, &options),
        Group::Awfy => speed::compare(workloads::awfy(&options)?, &runners, &options),
        Group::Library => speed::compare(workloads::library(&runners, &options)?, &runners, &options),
        Group::Compile => speed::compare(workloads::compile(&runners, &options)?, &runners, &options),
        Group::Boundary => boundary::compare(&options),
        Group::Json => json::compare(&runners, &options),
        Group::Files => files::compare(&options),
        Group::Packs => packs::compare(&options),
        Group::Plugins => plugins::measure(&options),
        Group::Python => python::compare(&options),
        Group::Redaction => redaction::compare(&options),
        Group::Rules => rules::compare(&options),
        Group::Start => start::compare(&runners, &options),
        Group::Mcp => mcp::compare(&options),
        Group::Limits => limits::compare(&runners, &options),
    }?;
    ensure!(!table.is_empty(), "no row of this group matches --only");
    if options.json {
        println!("{:#}", table.to_json());
    } else {
        print!("{table}");
    }
    ensure!(table.faults.is_empty(), "wrong results:\n{}", table.faults.join("\n"));
    Ok(())
}
