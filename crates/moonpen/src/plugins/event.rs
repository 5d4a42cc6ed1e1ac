//! Events: their names, their payloads and their senders.

use moonpen_vm::Value;

use super::id::PluginId;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::inert::Brief;
use crate::limits::size;

/// The sender that handlers see for the host. No plugin can have this name.
pub(super) const HOST: &str = "host";

/// The event that tells a plugin of a lease that was taken from it. It needs no grant, and no plugin can emit it.
pub(super) const LEASE_LOST: &str = "lease.lost";

const LONGEST_NAME: usize = 128;

/// No queue could hold a larger payload of the host's, under any likely limits.
const LARGEST_HOST_PAYLOAD: usize = 64 << 20;

/// About what the allocator spends on an event, and on a string or a table besides its contents.
const EVENT_BYTES: usize = 192;
const STRING_BYTES: usize = 16;
const TABLE_BYTES: usize = 96;

/// Something that a plugin or the host has announced.
#[derive(Debug)]
pub struct Event {
    name: String,
    /// The payload and the sender's name, as a handler gets them.
    pub(super) arguments: [Value; 2],
    sender: Option<PluginId>,
    pub(super) bytes: usize,
}

impl Event {
    pub(super) fn from_host(name: &str, payload: Value) -> Result<Event, Error> {
        Event::new(name.into(), payload, None, LARGEST_HOST_PAYLOAD)
    }

    pub(super) fn new(
        name: String,
        payload: Value,
        sender: Option<(PluginId, &str)>,
        most_bytes: usize,
    ) -> Result<Event, Error> {
        check_name("an event", &name)?;
        let bytes = EVENT_BYTES + name.len() + measure(&payload, sender.is_none(), most_bytes)?;
        let (sender, sender_name) = sender.unzip();
        Ok(Event { name, arguments: [payload, sender_name.unwrap_or(HOST).into()], sender, bytes })
    }

    pub(super) fn lease_lost(lease: &str) -> Event {
        Event { name: LEASE_LOST.into(), arguments: [lease.into(), HOST.into()], sender: None, bytes: 0 }
    }

    /// Its name, such as `chat.message`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What came with it. A plugin's payload is plain data, and is as untrusted as the plugin.
    pub fn payload(&self) -> &Value {
        &self.arguments[0]
    }

    /// The plugin that emitted it, unless the host did.
    pub fn sender(&self) -> Option<PluginId> {
        self.sender
    }

    /// The name of that plugin, or `host`.
    pub fn sender_name(&self) -> &str {
        self.arguments[1].as_str().unwrap_or_default()
    }
}

/// Names are plain ASCII, so that none can look like another or disturb a log.
pub(super) fn check_name(of: &str, name: &str) -> Result<(), Error> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:/".contains(&byte);
    if (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(());
    }
    let shown = Brief(name).to_string();
    let message =
        format!("{shown:?} cannot name {of}: use 1 to {LONGEST_NAME} ASCII letters, digits and . _ - : /");
    Err(Error::new(ErrorCode::InvalidArgument, message))
}

/// The bytes that a payload keeps alive. It gives up at `most_bytes`, so shared tables cannot make it slow.
fn measure(payload: &Value, is_hosts: bool, most_bytes: usize) -> Result<usize, Error> {
    let refusal =
        |reason: String| Error::new(ErrorCode::InvalidArgument, format!("a payload cannot {reason}"));
    let mut bytes = 0;
    let mut add = |value| {
        let (own, table) = match value {
            &Value::Nil | &Value::Boolean(_) | &Value::Integer(_) | &Value::Float(_) | &Value::Null => {
                (0, None)
            }
            Value::String(text) => (STRING_BYTES + text.len(), None),
            Value::Table(table) => (TABLE_BYTES, Some(table)),
            Value::Host(_) if is_hosts => (0, None),
            Value::Cycle(_) => return Err(refusal("contain itself".into())),
            _ => return Err(refusal("hold functions, coroutines or objects; send plain data".into())),
        };
        bytes += size_of::<Value>() + own;
        if bytes > most_bytes {
            Err(refusal(format!("be larger than {}", size(most_bytes))))
        } else {
            Ok(table)
        }
    };
    let (mut next, mut pending) = (add(payload)?, Vec::new());
    while let Some(table) = next {
        for value in table.items().iter().chain(table.entries().iter().flat_map(|(key, value)| [key, value]))
        {
            pending.extend(add(value)?);
        }
        next = pending.pop();
    }
    Ok(bytes)
}
