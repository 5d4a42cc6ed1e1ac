//! `moonpen trust`, and where the user's keys and answers are kept.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use moonpen::{ConsentStore, Error, ListedKey, PublicKey, TrustStore};

use crate::failure::invalid;

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    /// The trust store [default: the user's]
    #[arg(long, value_name = "FILE", global = true)]
    trust: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// Let packs that are signed by these keys run
    Add {
        /// A .pub file, or a key such as ed25519:3b6a…
        key: PathBuf,
    },
    /// Show the trusted and the revoked keys
    List,
    /// Refuse a key's packs from now on
    Revoke {
        /// A name that `list` shows, a .pub file, or a key such as ed25519:3b6a…
        key: PathBuf,
    },
    /// Drop what was allowed for a pack, so that `run` asks again
    Forget {
        /// The name in the pack's manifest
        name: String,
    },
}

/// Does it, and gives what to print.
pub fn run(command: &Command) -> Result<String, Error> {
    let path = command.trust.clone().map_or_else(users_store, Ok)?;
    let mut shown = Vec::new();
    match &command.action {
        Action::Forget { name } if consent_store()?.forget(name)? => return Ok(format!("forgot {name}\n")),
        Action::Forget { name } => {
            return Err(invalid(format!("nothing was allowed for a pack named '{name}'")));
        }
        Action::List if command.trust.is_some() => shown = TrustStore::open(path)?.keys().into(),
        Action::List => shown = TrustStore::open_if_present(path)?.keys().into(),
        Action::Add { key } => TrustStore::update(path, |store| {
            for (key, name) in keys_in(key)? {
                store.add(key, &name)?;
                shown.extend(store.find(&key).cloned());
            }
            Ok(())
        })?,
        Action::Revoke { key } => TrustStore::update(path, |store| {
            for key in keys_to_revoke(key, store)? {
                store.revoke(key);
                shown.extend(store.find(&key).cloned());
            }
            Ok(())
        })?,
    }
    Ok(shown.iter().map(|listed| format!("{} {} {}\n", standing(listed), listed.key, listed.name)).collect())
}

pub fn standing(listed: &ListedKey) -> &'static str {
    if listed.is_revoked { "revoked" } else { "trusted" }
}

/// The keys, with their names, that a word spells out or that its file trusts.
fn keys_in(word: &Path) -> Result<Vec<(PublicKey, String)>, Error> {
    if let Some(text) = word.to_str().filter(|text| text.starts_with("ed25519:")) {
        return Ok(vec![(text.parse()?, String::new())]);
    }
    let file = TrustStore::open(word)?;
    let keys = file.keys().iter().filter(|listed| !listed.is_revoked);
    let keys: Vec<_> = keys.map(|listed| (listed.key, listed.name.clone())).collect();
    if keys.is_empty() { Err(invalid(format!("{} has no public key", word.display()))) } else { Ok(keys) }
}

fn keys_to_revoke(word: &Path, store: &TrustStore) -> Result<Vec<PublicKey>, Error> {
    let named: Vec<_> = store.keys().iter().filter(|listed| word == Path::new(&listed.name)).collect();
    // An author chooses the name in a .pub file, and must not draw off a revocation that is meant for another.
    let is_spelt_out = word.is_file() || word.to_string_lossy().starts_with("ed25519:");
    match named[..] {
        _ if is_spelt_out => Ok(keys_in(word)?.into_iter().map(|(key, _)| key).collect()),
        [listed] => Ok(vec![listed.key]),
        [] => Err(invalid(format!("no key and no file is named '{}'", word.display()))),
        _ => Err(invalid(format!("several keys are named '{}'; give the key itself", word.display()))),
    }
}

/// The keys in `--trust`, or else the user's. A key that the user has revoked stays revoked either way.
pub fn load(option: Option<&Path>) -> Result<TrustStore, Error> {
    let users = users_store().map_or(Ok(TrustStore::default()), TrustStore::open_if_present)?;
    let Some(path) = option else { return Ok(users) };
    let mut store = TrustStore::open(path)?;
    users.keys().iter().filter(|listed| listed.is_revoked).for_each(|listed| store.revoke(listed.key));
    Ok(store)
}

/// The folder of the user's trust store and remembered answers.
pub fn home() -> Result<PathBuf, Error> {
    let chosen = std::env::var_os("MOONPEN_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = chosen.or_else(|| Some(dirs::config_dir()?.join("moonpen")));
    home.ok_or_else(|| invalid("this user has no home folder; set MOONPEN_HOME"))
}

fn users_store() -> Result<PathBuf, Error> {
    Ok(home()?.join("trust"))
}

pub fn consent_store() -> Result<ConsentStore, Error> {
    Ok(ConsentStore::at(home()?.join("consent.json")))
}

/// Where a pack keeps its data if the user names no file. Packs that come to share one still see only their own.
pub fn storage_file(pack: &str) -> Result<PathBuf, Error> {
    let folder = home()?.join("storage");
    std::fs::create_dir_all(&folder)
        .map_err(|error| invalid(format!("cannot make {}: {error}", folder.display())))?;
    let name = pack.chars().map(|character| if character.is_ascii_alphanumeric() { character } else { '-' });
    Ok(folder.join(format!("pack-{}.db", String::from_iter(name.take(64)))))
}
