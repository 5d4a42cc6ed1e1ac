//! A host's data, as an application would declare it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub type Document = Vec<Customer>;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Customer {
    id: u32,
    name: String,
    email: String,
    active: bool,
    balance: f64,
    note: String,
    tags: Vec<String>,
    address: Address,
    orders: Vec<u32>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Address {
    street: String,
    zone: u32,
}

/// The shortest document that has at least this many bytes as JSON.
pub fn of_size(bytes: usize) -> Result<Document> {
    let (mut document, mut size) = (Document::new(), 0);
    while size < bytes {
        let customer = serde_json::from_value(bench_protocol::customer(document.len() as u32))?;
        size += serde_json::to_string::<Customer>(&customer)?.len() + 1;
        document.push(customer);
    }
    Ok(document)
}
