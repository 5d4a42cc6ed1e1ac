//! An agent's tools. A model's Lua calls async functions on Tokio, and one of them waits for a person's approval.
//!
//! `cargo run --example agent`

use std::error::Error;
use std::io;
use std::time::Duration;

use moonpen::{Capability, HostFunction, HostResult, Limits, Registry, Risk, Sandbox, Serde};
use serde::Serialize;

/// What a model might write, given the registry's `api_text`.
const SCRIPT: &str = r#"
    local reminded = 0
    for _, invoice in ipairs(invoices.overdue(30)) do
      local text = ("Invoice %d is %d days overdue."):format(invoice.number, invoice.days)
      if mail.send(invoice.address, text) then reminded = reminded + 1 end
    end
    return reminded
"#;

#[derive(Serialize)]
struct Invoice {
    number: u32,
    days: u32,
    address: &'static str,
}

/// Stands for a query of a database.
async fn overdue(days: u32) -> HostResult<Serde<Vec<Invoice>>> {
    tokio::time::sleep(Duration::from_millis(20)).await;
    let mut invoices = vec![
        Invoice { number: 1041, days: 45, address: "accounts@example.org" },
        Invoice { number: 1057, days: 12, address: "billing@example.com" },
    ];
    invoices.retain(|invoice| invoice.days >= days);
    Ok(Serde(invoices))
}

/// The script waits here without holding a thread, and the wait counts against `wall` alone.
async fn send_if_approved(address: String, text: String) -> HostResult<bool> {
    // `{:?}` escapes the script's text, so that it cannot dress up the question.
    println!("Send {text:?} to {address:?}? [y/N]");
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    Ok(answer.is_some_and(|answer| answer.trim() == "y"))
}

fn tools() -> Result<Registry, moonpen::Error> {
    let overdue = HostFunction::new_async("invoices.overdue", |_, days| overdue(days))
        .capability("invoices")
        .parameters(["days"])
        .description("The invoices that are at least so many days overdue: number, days and address.");
    let send = HostFunction::new_async("mail.send", |_, (address, text)| send_if_approved(address, text))
        .capability("mail")
        .parameters(["address", "text"])
        .description("Sends a mail if the user approves, and tells whether it did.")
        .actions(10);
    Registry::builder()
        .capability(Capability::new("invoices", "Read invoices").risk(Risk::Low))
        .capability(Capability::new("mail", "Send mail").risk(Risk::High))
        .function(overdue)
        .function(send)
        .build()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let tools = tools()?;
    println!("For the model's prompt:\n{}", tools.api_text());

    // A person may take minutes to answer, and the script may ask for no more than a few mails.
    let limits = Limits { wall: Some(Duration::from_secs(600)), actions: Some(50), ..Limits::default() };
    let mut sandbox =
        Sandbox::builder().limits(limits).registry(&tools).grant("invoices")?.grant("mail")?.build();

    // The run is an ordinary task. Aborting it would end the script and the tool that it waits for.
    let results = tokio::spawn(async move { sandbox.run_async(SCRIPT).await }).await??;
    println!("The script returned {results:?}.");
    Ok(())
}
