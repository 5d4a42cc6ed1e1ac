//! `moonpen check`

use std::ffi::OsString;
use std::process::ExitCode;

use moonpen::{CheckReport, Error, FindingKind, Limits, Provenance};
use serde::Serialize;

use crate::host::{self, Host};
use crate::script::ScriptOptions;
use crate::setup::Reach;
use crate::{diagnostic, report};

#[derive(clap::Args)]
pub struct Options {
    /// The script, folder or pack, or - for standard input
    #[arg(value_name = "FILE", conflicts_with = "code")]
    path: Option<OsString>,
    #[command(flatten)]
    script: ScriptOptions,
    /// A global that the host sets, besides `arg` and `input`; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    global: Vec<String>,
    /// Print one JSON report
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    host: Host,
}

/// What `--json` prints, and what `check_lua` answers.
#[derive(Serialize)]
pub struct Verdict<'a> {
    pub ok: bool,
    #[serde(flatten)]
    pub report: &'a CheckReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<&'a Provenance>,
}

pub fn check(options: &Options) -> ExitCode {
    try_check(options).unwrap_or_else(|error| report::refuse(error, options.json))
}

fn try_check(Options { path, script, global, json, reach, host }: &Options) -> Result<ExitCode, Error> {
    let registry = host.registry()?;
    let mut checker = reach.checker(global)?.global("arg").registry(&registry);
    if !reach.allow.is_empty() {
        reach.check_names(&registry)?;
        checker = checker.declared(&reach.allow);
    }
    let mut bundle = script.open(path.as_deref(), Limits::default().source)?;
    let mut report = checker.check_bundle(&mut bundle);
    for finding in report.findings.iter_mut().filter(|finding| finding.kind == FindingKind::InvalidManifest) {
        finding.help = finding.help.as_deref().map(host::with_options);
    }
    let verdict = Verdict { ok: report.is_ok(), report: &report, provenance: Some(bundle.provenance()) };
    let status = if verdict.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    Ok(if *json {
        report::print(&verdict, status)
    } else {
        diagnostic::conclude(format!("{report}\n"), status)
    })
}
