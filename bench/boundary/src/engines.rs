//! The same few uses of each engine, with its limits on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mlua::{HookTriggers, Lua, LuaSerdeExt, VmState};
use moonpen::{Capability, HostFunction, Limits, Registry, Sandbox, Serde};

use crate::document::Document;

pub trait Embedded: Sized {
    type Function;

    fn new() -> Result<Self>;
    /// One that has the host's function `add`.
    fn with_add() -> Result<Self>;
    fn integer(&mut self, source: &str) -> Result<i64>;
    fn function(&mut self, source: &str) -> Result<Self::Function>;
    fn call(&mut self, function: &Self::Function, argument: i64) -> Result<i64>;
    fn round_trip(&mut self, function: &Self::Function, document: &Document) -> Result<Document>;

    /// One that has evaluated something.
    fn used() -> Result<Self> {
        let mut engine = Self::new()?;
        ensure!(engine.integer("return 1+1")? == 2);
        Ok(engine)
    }
}

pub struct Moonpen(Sandbox);

/// A registry with one function, `add`, which needs the capability `math`.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let add = HostFunction::new("add", |_, (a, b): (i64, i64)| Ok(a.wrapping_add(b))).capability("math");
    let registry = Registry::builder().capability(Capability::new("math", "Add numbers")).function(add);
    registry.build().expect("the registry is well formed")
});

impl Embedded for Moonpen {
    type Function = moonpen::Function;

    fn new() -> Result<Self> {
        Ok(Moonpen(Sandbox::new()))
    }

    fn with_add() -> Result<Self> {
        let limits = Limits { actions: None, ..Limits::default() };
        Ok(Moonpen(Sandbox::builder().limits(limits).registry(&REGISTRY).grant("math")?.build()))
    }

    fn integer(&mut self, source: &str) -> Result<i64> {
        Ok(self.0.eval(source)?)
    }

    fn function(&mut self, source: &str) -> Result<Self::Function> {
        Ok(self.0.eval(source)?)
    }

    fn call(&mut self, function: &Self::Function, argument: i64) -> Result<i64> {
        Ok(self.0.invoke(function, argument)?)
    }

    fn round_trip(&mut self, function: &Self::Function, document: &Document) -> Result<Document> {
        Ok(self.0.invoke::<Serde<Document>>(function, Serde(document))?.0)
    }
}

/// C Lua 5.4 with a memory limit, and a hook that looks at a deadline every 1,000 instructions.
pub struct Mlua(Lua);

impl Embedded for Mlua {
    type Function = mlua::Function;

    fn new() -> Result<Self> {
        let (lua, deadline) = (Lua::new(), Instant::now() + Duration::from_secs(600));
        lua.set_memory_limit(Limits::default().memory)?;
        lua.set_global_hook(HookTriggers::new().every_nth_instruction(1000), move |_, _| {
            if Instant::now() < deadline { Ok(VmState::Continue) } else { Err(mlua::Error::runtime("late")) }
        })?;
        Ok(Mlua(lua))
    }

    fn with_add() -> Result<Self> {
        let Mlua(lua) = Mlua::new()?;
        lua.globals().set("add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a.wrapping_add(b)))?)?;
        Ok(Mlua(lua))
    }

    fn integer(&mut self, source: &str) -> Result<i64> {
        Ok(self.0.load(source).call(())?)
    }

    fn function(&mut self, source: &str) -> Result<Self::Function> {
        Ok(self.0.load(source).call(())?)
    }

    fn call(&mut self, function: &Self::Function, argument: i64) -> Result<i64> {
        Ok(function.call(argument)?)
    }

    fn round_trip(&mut self, function: &Self::Function, document: &Document) -> Result<Document> {
        Ok(self.0.from_value(function.call(self.0.to_value(document)?)?)?)
    }
}
