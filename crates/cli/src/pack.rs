//! `moonpen pack`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Subcommand;
use moonpen::{Bundle, CONTRACT, Checker, Error, FindingKind, Pack, SecretKey};

use crate::failure::invalid;
use crate::host::{self, Host};
use crate::trust;

const FIRST_SCRIPT: &str = "local name = ... or \"world\"\nprint(\"Hello, \" .. name .. \"!\")\n";

#[derive(Subcommand)]
pub enum Command {
    /// Start a folder with a manifest and a script
    New {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The author in the manifest
        #[arg(long, value_name = "NAME", default_value = "Unknown")]
        author: String,
    },
    /// Write a new signing key to NAME.key, and its public half to NAME.pub
    Keygen { name: PathBuf },
    /// Make a signed pack of a folder
    Build {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The key to sign with
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// The pack to write
        #[arg(short, long, value_name = "OUT.mpack")]
        output: PathBuf,
        #[command(flatten)]
        host: Host,
    },
    /// Check that a pack is whole, signed by a trusted key, and fit for its host
    Verify {
        pack: PathBuf,
        /// Public keys whose packs may run [default: the user's trust store]
        #[arg(long, value_name = "FILE")]
        trust: Option<PathBuf>,
        /// The contract version of the host
        #[arg(long, value_name = "VERSION", default_value = CONTRACT)]
        contract: String,
        #[command(flatten)]
        host: Host,
    },
    /// Show what a pack, a folder or a .lua file is and what it asks for, without running it
    Inspect(crate::pack_inspect::Options),
}

/// Whether this host, with the manifest's own contract if none is given, can run it.
fn check_fit(bundle: &Bundle, host: &Host, contract: Option<&String>) -> Result<(), Error> {
    let Some(manifest) = bundle.manifest() else { return Ok(()) };
    let contracts = Vec::from_iter(contract.or(manifest.contract.as_ref()).cloned());
    manifest.check(&host.registry()?, &contracts).map_err(|error| {
        let help = error.help().map(host::with_options);
        error.with_help(|| help)
    })
}

/// They do not stop a build, since a `.lua` file may be an asset that is never compiled.
fn syntax_warnings(bundle: &mut Bundle) -> String {
    let findings = Checker::new().check_bundle(bundle).findings.into_iter();
    let faults = findings.filter(|finding| finding.kind == FindingKind::SyntaxError);
    faults.map(|fault| format!("warning: {} does not compile; see `moonpen check`\n", fault.file)).collect()
}

/// Does it, and gives what to print.
pub fn run(command: &Command) -> Result<String, Error> {
    match command {
        Command::New { folder, author } => {
            start(folder, author)
                .map_err(|error| invalid(format!("cannot start a pack in {}: {error}", folder.display())))?;
            Ok(format!("started {}\n", Bundle::folder(folder)?.provenance()))
        }
        Command::Keygen { name } => {
            let key = SecretKey::generate()?;
            key.save(name)?;
            let (name, key) = (name.display(), key.public_key());
            Ok(format!("wrote {name}.key; keep it secret\nwrote {name}.pub; give it to your users\n{key}\n"))
        }
        Command::Build { folder, key, output, host } => {
            let mut bundle = Bundle::folder(folder)?;
            check_fit(&bundle, host, None)?;
            Pack::write(&bundle, &SecretKey::open(key)?, output)?;
            let warnings = syntax_warnings(&mut bundle);
            let left_out = bundle.left_out().iter().map(|name| format!("left out {}\n", name.escape_debug()));
            let (files, hash) = (bundle.files().count(), bundle.provenance().hash);
            Ok(format!(
                "{warnings}{}wrote {}: {files} files, hash {hash}\n",
                String::from_iter(left_out),
                output.display()
            ))
        }
        Command::Verify { pack, trust, contract, host } => {
            let bundle = Bundle::pack_file(pack, &trust::load(trust.as_deref())?)?;
            check_fit(&bundle, host, Some(contract))?;
            Ok(format!("verified {}\nhash {}\n", bundle.provenance(), bundle.provenance().hash))
        }
        Command::Inspect(options) => crate::pack_inspect::run(options),
    }
}

/// A `main.lua` that is there already becomes the entry.
fn start(folder: &Path, author: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // A JSON string is a TOML string too.
    let quoted = |text: &str| serde_json::Value::from(text);
    let name = quoted(&folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy());
    let manifest = format!(
        r#"name = {name}
version = "0.1.0"
author = {}
contract = "{CONTRACT}"        # the host API version it was written for
entry = "main.lua"
capabilities = []     # such as "storage" or "env=LANG"
"#,
        quoted(author)
    );
    let create = |name, text: &str| match File::create_new(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    };
    if !create("moonpen.toml", &manifest)? {
        return Err(io::Error::other("it has a moonpen.toml already"));
    }
    create("main.lua", FIRST_SCRIPT).map(drop)
}
