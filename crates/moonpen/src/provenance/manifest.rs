//! What code says of itself.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::contents::{Files, MANIFEST};
use super::fields::{Document, Field, whole_number};
use super::request::Request;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::limits::Limits;
use crate::source::without_mark;

/// A script's header has all but the last.
const KEYS: [&str; 8] =
    ["name", "version", "author", "description", "contract", "capabilities", "limits", "entry"];
const REQUIRED: [&str; 4] = ["name", "version", "author", "contract"];
const LIMITS: [&str; 7] = ["fuel", "time", "wall", "memory", "output", "source", "actions"];
const DEFAULT_ENTRY: &str = "main.lua";
const MOST_REQUESTS: usize = 256;

/// What code says of itself, in `moonpen.toml` or in a script's header. Its texts hold no control characters.
///
/// A folder or a pack always has a name, a version, an author, a contract and an entry.
///
/// ```
/// let text = "--[[ moonpen\n name = 'greeter'\n capabilities = ['env=LANG']\n]]";
/// let bundle = moonpen::Bundle::script(moonpen::Source::new("greeter.lua", text)?)?;
/// assert_eq!(bundle.manifest().unwrap().capabilities[0].to_string(), "env=LANG");
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Manifest {
    /// Its name, which stays the same from version to version.
    pub name: Option<String>,
    /// A semantic version, such as `1.0.0`.
    pub version: Option<String>,
    /// Who wrote it. This is a claim, which only a signer's key can back.
    pub author: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// The version of the host's API that it was written for.
    pub contract: Option<String>,
    /// The file that runs first.
    pub entry: Option<String>,
    /// The capabilities that it asks for. It gets no others.
    pub capabilities: Vec<Request>,
    /// The budgets that it asks to be held to.
    #[serde(skip)]
    pub limits: Ceilings,
    #[serde(skip)]
    pub(super) document: Document,
    #[serde(skip)]
    pub(super) contract_span: Range<usize>,
}

/// The most of each budget that a manifest wants. `None` leaves it to the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ceilings {
    /// Units of work.
    pub fuel: Option<u64>,
    /// Running time.
    pub time: Option<Duration>,
    /// Elapsed time.
    pub wall: Option<Duration>,
    /// Bytes of live data.
    pub memory: Option<usize>,
    /// Bytes printed and returned.
    pub output: Option<usize>,
    /// Bytes of one chunk of source.
    pub source: Option<usize>,
    /// What the calls of host functions cost.
    pub actions: Option<u64>,
}

impl Ceilings {
    /// The lower of each ceiling and the host's limit.
    pub fn lower(&self, host: Limits) -> Limits {
        fn least<T: Ord>(ours: Option<T>, hosts: Option<T>) -> Option<T> {
            ours.into_iter().chain(hosts).min()
        }
        let least_size = |ours: Option<usize>, hosts| ours.unwrap_or(hosts).min(hosts);
        Limits {
            fuel: least(self.fuel, host.fuel),
            time: least(self.time, host.time),
            wall: least(self.wall, host.wall),
            memory: least_size(self.memory, host.memory),
            output: least_size(self.output, host.output),
            source: least_size(self.source, host.source),
            actions: least(self.actions, host.actions),
        }
    }

    fn read(document: &Document, field: &Field) -> Result<Ceilings, Error> {
        let table = field.get_ref().as_table();
        let mut ceilings = Ceilings::default();
        for (key, field) in table.ok_or_else(|| document.fault(field.span(), "expected a [limits] table"))? {
            match &**key.get_ref() {
                "fuel" => ceilings.fuel = Some(document.count(field)?),
                "time" => ceilings.time = Some(document.duration(field)?),
                "wall" => ceilings.wall = Some(document.duration(field)?),
                "memory" => ceilings.memory = Some(document.size(field)?),
                "output" => ceilings.output = Some(document.size(field)?),
                "source" => ceilings.source = Some(document.size(field)?),
                "actions" => ceilings.actions = Some(document.count(field)?),
                name if KEYS.contains(&name) => {
                    return Err(document.fault(key.span(), format!("'{name}' must come before [limits]")));
                }
                name => return Err(document.unknown(key.span(), "limit", name, &LIMITS)),
            }
        }
        Ok(ceilings)
    }
}

impl Manifest {
    /// The name of the file that it is written in.
    pub fn file(&self) -> &str {
        &self.document.file
    }

    /// Reads the manifest among the files of a folder or a pack.
    pub(super) fn among(files: &Files, source: &str) -> Result<Manifest, Error> {
        let invalid = |message| Error::new(ErrorCode::InvalidManifest, message);
        let text = files.get(MANIFEST).ok_or_else(|| invalid(format!("{source} has no {MANIFEST}")))?;
        let text = without_mark(text).map_err(|reason| invalid(format!("{MANIFEST}: {reason}")))?;
        let document = Document { file: MANIFEST.into(), toml: 0..text.len(), text: Arc::new(text.into()) };
        Manifest::read(&document, Some(files))
    }

    /// Reads a manifest, which is a script's header unless there are `files`.
    pub(super) fn read(document: &Document, files: Option<&Files>) -> Result<Manifest, Error> {
        let table = document.parse()?;
        let keys = if files.is_some() { &KEYS[..] } else { &KEYS[..KEYS.len() - 1] };
        if let Some(key) = table.keys().find(|key| !keys.contains(&&**key.get_ref())) {
            return Err(match &**key.get_ref() {
                name if LIMITS.contains(&name) => {
                    document.fault(key.span(), format!("'{name}' belongs under [limits]"))
                }
                name => document.unknown(key.span(), "key", name, keys),
            });
        }
        let limits = table.get("limits").map(|field| Ceilings::read(document, field)).transpose()?;
        if let Some(key) = REQUIRED.into_iter().find(|&key| files.is_some() && !table.contains_key(key)) {
            return Err(document.fault(0..0, format!("the key '{key}' is missing")));
        }
        let text = |key: &str| table.get(key).map(|field| document.line_of_text(field)).transpose();
        let requests = table.get("capabilities").map(|field| requests(document, field)).transpose()?;
        Ok(Manifest {
            name: text("name")?,
            version: table.get("version").map(|field| version(document, field)).transpose()?,
            author: text("author")?,
            description: text("description")?,
            contract: table.get("contract").map(|field| contract(document, field)).transpose()?,
            entry: files.map(|files| entry(document, table.get("entry"), files)).transpose()?,
            capabilities: requests.unwrap_or_default(),
            limits: limits.unwrap_or_default(),
            contract_span: table.get("contract").map_or(0..0, Field::span),
            document: document.clone(),
        })
    }
}

fn version(document: &Document, field: &Field) -> Result<String, Error> {
    let version = document.line_of_text(field).ok().filter(|text| semver::Version::parse(text).is_ok());
    version.ok_or_else(|| {
        document.fault(field.span(), r#"expected a version of three numbers, such as "1.0.0""#)
    })
}

fn contract(document: &Document, field: &Field) -> Result<String, Error> {
    match whole_number(field) {
        Some(number) if field.get_ref().is_integer() => Ok(number.to_string()),
        _ => document.line_of_text(field),
    }
}

fn entry(document: &Document, field: Option<&Field>, files: &Files) -> Result<String, Error> {
    let entry = field.map_or(Ok(DEFAULT_ENTRY.into()), |field| document.line_of_text(field))?;
    let entry = entry.trim_start_matches("./");
    if files.contains_key(entry) {
        return Ok(entry.into());
    }
    let scripts = files.keys().map(String::as_str).filter(|name| name.ends_with(".lua"));
    let scripts: Vec<_> = scripts.take(20).collect();
    Err(document.unknown(field.map_or(0..0, Field::span), "entry file", entry, &scripts))
}

fn requests(document: &Document, field: &Field) -> Result<Vec<Request>, Error> {
    let list = field.get_ref().as_array();
    let list = list.ok_or_else(|| document.fault(field.span(), r#"expected a list such as ["storage"]"#))?;
    if list.len() > MOST_REQUESTS {
        return Err(document.fault(field.span(), format!("there are more than {MOST_REQUESTS} capabilities")));
    }
    let mut requests: Vec<Request> = Vec::new();
    for item in list {
        let text = document.line_of_text(item)?;
        let (capability, scope) = match text.split_once('=') {
            Some((_, "")) => return Err(document.fault(item.span(), "expected a scope after '='")),
            Some((capability, scope)) => (capability.trim().to_owned(), Some(scope.trim().to_owned())),
            None => (text, None),
        };
        if capability == "storage" && scope.is_some() {
            return Err(
                document.fault(item.span(), "the host chooses the file of 'storage'; ask with no scope")
            );
        }
        if !requests.iter().any(|request| request.capability == capability && request.scope == scope) {
            let line = document.line_at(item.span().start);
            requests.push(Request { capability, scope, line, span: item.span() });
        }
    }
    Ok(requests)
}

impl fmt::Debug for Manifest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Manifest")
            .field("name", &self.name)
            .field("version", &self.version)
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}
