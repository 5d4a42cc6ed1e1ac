//! Redacts texts of several kinds, and prints each one's name and speeds in MB/s as JSON.
#![forbid(unsafe_code)]

use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use moonpen::Redactor;

const TEXT_BYTES: usize = 4 << 20;
const MARKED_VALUES: usize = 100;

/// Every secret in the texts has this in it, and nothing else has.
const PLANTED: &str = "zq7";

fn main() -> Result<()> {
    let rounds: u32 = env::args().nth(1).context("expected the number of rounds")?.parse()?;
    let mut random = Rng::with_seed(1);
    let marked = (0..MARKED_VALUES).fold(Redactor::new(), |marked, _| marked.secret(word(&mut random, 20)));
    let marked = marked.private_field("chat").private_field("user_id");

    let programs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../programs"))?;
    let source = programs.map(|file| fs::read_to_string(file?.path())).collect::<Result<String, _>>()?;
    let texts = [
        ("log", repeated(|| log_line(&mut random))),
        ("json", repeated(|| json_line(&mut random))),
        ("source", repeated(|| source.clone())),
        ("secrets", repeated(|| secret(&mut random) + "\n")),
    ];

    let mut rows = Vec::new();
    for (name, text) in texts {
        let mut speeds = [0.0_f64; 3];
        for _ in 0..rounds {
            let ways: [&dyn Fn(); 3] = [
                &|| drop(black_box(Redactor::new().redact(&text))),
                &|| drop(black_box(marked.redact(&text))),
                &|| text.lines().for_each(|line| drop(black_box(marked.redact(line)))),
            ];
            for (speed, way) in speeds.iter_mut().zip(ways) {
                let start = Instant::now();
                way();
                *speed = speed.max(text.len() as f64 / 1e6 / start.elapsed().as_secs_f64());
            }
        }
        ensure!(!Redactor::new().redact(&text).contains(PLANTED), "{name}: a secret was left");
        rows.push((name, speeds));
    }
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}

fn repeated(mut piece: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while text.len() < TEXT_BYTES {
        text += &piece();
    }
    text
}

fn word(random: &mut Rng, length: usize) -> String {
    (0..length).map(|_| random.alphanumeric()).collect()
}

fn secret(random: &mut Rng) -> String {
    match random.u8(..6) {
        0 => format!("{PLANTED}{}@example.org", word(random, 8)),
        1 => format!("sk-{PLANTED}{}", word(random, 40)),
        2 => format!("https://{PLANTED}.example.net/v1/orders/{}", random.u16(..)),
        3 => format!("password='{PLANTED}{}'", word(random, 10)),
        4 => format!("/home/{PLANTED}/plugins/shop/main.lua"),
        _ => format!("192.0.2.{}:25565", random.u8(..)),
    }
}

/// One line in four has a secret.
fn log_line(random: &mut Rng) -> String {
    let detail = if random.u8(..4) == 0 { secret(random) } else { format!("slot {}", random.u8(..)) };
    let (second, line, order) = (random.u8(10..60), random.u16(..500), random.u32(..));
    format!(
        "2026-03-01T12:04:{second}Z INFO shop/main.lua:{line}: could not place order {order} for {detail} (will retry)\n"
    )
}

fn json_line(random: &mut Rng) -> String {
    let (id, email) = (random.u32(..), format!("{PLANTED}{}@example.org", random.u16(..)));
    let record = serde_json::json!({
        "id": id, "email": email, "active": true, "balance": 12.5, "chat": "see you at the harbour",
        "tags": ["retail", "north"], "address": { "street": "12 High Street", "zone": id % 40 },
    });
    format!("{record}\n")
}
