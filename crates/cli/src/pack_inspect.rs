//! `moonpen pack inspect`

use std::path::PathBuf;

use bytesize::ByteSize;
use moonpen::{Bundle, Checker, Error, Limits, Pack, Permission, Provenance, Registry, Source};
use serde::Serialize;

use crate::host::Host;
use crate::trust;

#[derive(clap::Args)]
pub struct Options {
    pack: PathBuf,
    /// Public keys to look its signer up in [default: the user's trust store]
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// A global that the host sets, besides `arg` and `input`; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    global: Vec<String>,
    #[command(flatten)]
    host: Host,
}

#[derive(Serialize)]
struct Inspection<'a> {
    #[serde(flatten)]
    provenance: &'a Provenance,
    /// What the trust store says of the signer.
    trust: &'static str,
    permissions: Vec<Permission>,
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    size: u64,
}

pub fn run(options: &Options) -> Result<String, Error> {
    let (path, registry) = (&options.pack, options.host.registry()?);
    let checker = Checker::new().registry(&registry).global("arg").global("input");
    let checker = options.global.iter().fold(checker, |checker, name| checker.global(name));
    let mut bundle = if path.is_dir() {
        Bundle::folder(path)?
    } else if path.extension().is_some_and(|end| end == "lua") {
        Bundle::script(Source::open(path, Limits::default().source)?)?
    } else {
        let mut pack = Pack::inspect_file(path)?;
        pack.check(&checker);
        return show(pack.provenance(), pack.files(), &registry, options);
    };
    checker.check_bundle(&mut bundle);
    show(bundle.provenance(), bundle.files(), &registry, options)
}

fn show<'a>(
    provenance: &'a Provenance,
    files: impl Iterator<Item = (&'a str, &'a [u8])>,
    registry: &Registry,
    options: &Options,
) -> Result<String, Error> {
    let trust = match &provenance.signer {
        Some(signer) => {
            trust::load(options.trust.as_deref())?.find(signer).map_or("not trusted", trust::standing)
        }
        None => "unsigned",
    };
    let inspection = Inspection {
        provenance,
        trust,
        permissions: provenance.permissions(registry),
        files: files.map(|(name, bytes)| File { name, size: bytes.len() as u64 }).collect(),
    };
    match options.json {
        true => Ok(serde_json::to_string(&inspection).expect("the keys are strings") + "\n"),
        false => Ok(inspection.text()),
    }
}

impl Inspection<'_> {
    fn text(&self) -> String {
        let Provenance { hash, signer, validation, manifest, .. } = self.provenance;
        let mut rows = vec![("name", Some(self.provenance.name().to_owned()))];
        if let Some(manifest) = manifest {
            rows.extend([
                ("version", manifest.version.clone()),
                ("author", manifest.author.clone()),
                ("description", manifest.description.clone()),
                ("contract", manifest.contract.clone()),
                ("entry", manifest.entry.clone()),
            ]);
        }
        rows.extend([
            ("hash", Some(hash.to_string())),
            ("signer", Some(signer.map_or(self.trust.into(), |signer| format!("{signer} ({})", self.trust)))),
            ("validation", Some(validation.to_string())),
        ]);
        let rows = rows.into_iter().filter_map(|(heading, value)| Some(format!("{heading:12} {}\n", value?)));
        let mut text: String = rows.collect();
        text += match manifest {
            None => "\nIt has no manifest, so it gets whatever it is granted.\n".into(),
            Some(_) if self.permissions.is_empty() => "\nIt asks for no capabilities.\n".into(),
            Some(_) => format!("\n{}", crate::consent::asks_for(self.provenance, &self.permissions)),
        }
        .as_str();
        if !self.files.is_empty() {
            text += "\nFiles:\n";
            text.extend(
                self.files.iter().map(|file| format!("  {:>10}  {}\n", ByteSize(file.size), file.name)),
            );
        }
        text
    }
}
