//! A rules engine. A shop's own Lua prices its orders, each in a fresh fork on a pool of threads.
//!
//! `cargo run --example rules`

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;

use moonpen::{Capability, Error, Function, HostFunction, Limits, Registry, Sandbox, Serde, Template};
use serde::{Deserialize, Serialize};

/// What the shop has uploaded. One of its rules never ends.
const RULES: &str = r#"
    local coupons = { WELCOME = 10, FRIEND = 15 }
    return function(order)
      while order.coupon == "FOREVER" do end
      local percent, reasons = 0, {}
      local function grant(more, reason) percent, reasons[#reasons + 1] = percent + more, reason end
      if coupons[order.coupon] then grant(coupons[order.coupon], "coupon") end
      if customer.past_orders() >= 5 then grant(5, "loyalty") end
      return { cents = order.cents * (100 - percent) // 100, reasons = reasons }
    end
"#;

#[derive(Serialize)]
struct Order {
    customer: &'static str,
    cents: u64,
    coupon: Option<&'static str>,
}

#[derive(Deserialize)]
struct Price {
    cents: u64,
    reasons: Vec<String>,
}

/// The state of one request. The rules can ask about this customer, and about no other.
struct Customer(&'static str);

struct Shop {
    template: Template,
    price: Function,
}

impl Shop {
    fn load(rules: &str, history: HashMap<&'static str, u32>) -> Result<Shop, Error> {
        let past_orders = HostFunction::new("customer.past_orders", move |context, ()| {
            let Customer(name) = context.state()?;
            Ok(history.get(name).copied().unwrap_or(0))
        });
        let registry = Registry::builder()
            .capability(Capability::new("history", "See how often the customer has ordered"))
            .function(past_orders.capability("history"))
            .build()?;
        let limits = Limits { fuel: Some(100_000), memory: 1 << 20, ..Limits::default() };
        let mut sandbox = Sandbox::builder().limits(limits).registry(&registry).grant("history")?.build();
        let price = sandbox.eval(rules)?;
        Ok(Shop { template: sandbox.into_template()?, price })
    }

    /// Nothing that the rules do here reaches another request.
    fn price(&self, order: &Order) -> Result<Price, Error> {
        let mut sandbox = self.template.builder().state(Customer(order.customer)).build();
        sandbox.invoke(&self.price, Serde(order)).map(|Serde(price)| price)
    }
}

fn main() -> Result<(), Error> {
    let shop = Shop::load(RULES, HashMap::from([("north", 12), ("south", 1)]))?;
    let queue = Mutex::new(vec![
        Order { customer: "north", cents: 4000, coupon: None },
        Order { customer: "north", cents: 2500, coupon: Some("FRIEND") },
        Order { customer: "south", cents: 9900, coupon: Some("FOREVER") },
        Order { customer: "west", cents: 1200, coupon: Some("WELCOME") },
    ]);
    let next = || queue.lock().expect("no thread panics with the lock").pop();
    let serve = || {
        while let Some(order) = next() {
            let Order { customer, cents: listed, .. } = order;
            match shop.price(&order) {
                Ok(Price { cents, reasons }) => println!("{customer} pays {cents} of {listed}: {reasons:?}"),
                Err(error) => println!("{customer} pays {listed}, as the rules failed: {error}"),
            }
        }
    };
    thread::scope(|pool| (0..4).for_each(|_| _ = pool.spawn(serve)));
    Ok(())
}
