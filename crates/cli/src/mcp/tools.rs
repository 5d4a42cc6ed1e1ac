//! The tools as a model sees them, and their arguments.

use moonpen::Error;
use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::failure::invalid;

pub const RUN: &str = "run_lua";
pub const CHECK: &str = "check_lua";
pub const DESCRIBE: &str = "describe_api";

pub const INSTRUCTIONS: &str = "Runs Lua 5.4 in a sandbox. Use run_lua for exact arithmetic, text processing and \
    reshaping JSON. describe_api tells what the sandbox has and may reach.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunArguments {
    pub code: String,
    pub session: Option<String>,
    pub close: Option<bool>,
    /// The transport has taken its text out.
    #[serde(rename = "input")]
    _input: Option<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckArguments {
    pub code: String,
    pub globals: Option<Vec<String>>,
}

/// A wrong argument is a failure of the tool and not of the protocol, so that the model hears of it.
pub fn arguments<T: DeserializeOwned>(given: Option<JsonObject>) -> Result<T, Error> {
    serde_path_to_error::deserialize(Value::Object(given.unwrap_or_default()))
        .map_err(|error| invalid(format!("wrong arguments: {error}")))
}

/// With `can_write`, a grant lets scripts change something outside their sandbox.
pub fn list(can_write: bool) -> Vec<Tool> {
    let run = tool(
        RUN,
        "Run Lua 5.4 in a sandbox. `return` the values that you need: they come back as JSON, with what was printed. \
         A failure comes with its code, source lines and advice. Work, time and memory are limited, and there is no \
         network. Long results are cut, so keep large data in a session and return parts of it.",
        json!({
            "code": {"type": "string", "description": "Lua 5.4 source, such as `return 6 * 7`"},
            "input": {"description": "Any JSON value, which the code gets decoded as the global `input`"},
            "session": {
                "type": "string",
                "description": "A name of your choice. Calls with the same name share their globals, but not their \
                                locals. Without it, the sandbox is new.",
            },
            "close": {"type": "boolean", "description": "End the session after this call"},
        }),
        &["code"],
    );
    let check = tool(
        CHECK,
        "Check Lua 5.4 without running it, for syntax errors, unknown globals and members, and capabilities that \
         are not granted.",
        json!({
            "code": {"type": "string", "description": "Lua 5.4 source"},
            "globals": {
                "type": "array",
                "items": {"type": "string"},
                "description": "Globals that earlier calls of a session have set",
            },
        }),
        &["code"],
    );
    let describe = tool(DESCRIBE, "List the functions, grants and limits that run_lua has.", json!({}), &[]);
    let hints = |can_write: bool| ToolAnnotations::new().read_only(!can_write).open_world(false);
    vec![run.annotate(hints(can_write)), check.annotate(hints(false)), describe.annotate(hints(false))]
}

fn tool(name: &'static str, description: &'static str, properties: Value, required: &[&str]) -> Tool {
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    Tool::new(name, description, object(schema))
}
