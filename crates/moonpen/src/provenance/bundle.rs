//! Code to run, together with its provenance.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::contents::{Files, listing};
use super::fields::Document;
use super::folder::Folder;
use super::header;
use super::manifest::Manifest;
use super::record::{Origin, Provenance, Validation};
use super::signer::PublicKey;
use crate::call::Call;
use crate::error::Error;
use crate::hash::Hash;
use crate::location::file_of;
use crate::source::{Source, file_name, unreadable};

/// Code to run, with its provenance: a single script, an unsigned folder or a verified pack.
///
/// It holds all its bytes and never reads a file again, so what was hashed is what runs. Clones share them.
///
/// ```
/// use moonpen::{Budget, Bundle, Sandbox, Source};
///
/// let text = "--[[ moonpen\n limits.fuel = 1000\n]]\n while true do end";
/// let bundle = Bundle::script(Source::new("spin.lua", text)?)?;
/// let mut sandbox = Sandbox::builder().build_for(&bundle)?;
/// sandbox.start_call(bundle.call());
/// assert_eq!(sandbox.finish().unwrap_err().budget(), Some(Budget::Fuel));
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
pub struct Bundle {
    pub(crate) provenance: Arc<Provenance>,
    pub(crate) files: Arc<Files>,
    entry: Source,
    left_out: Vec<String>,
}

impl Bundle {
    /// A single script. A manifest in its header that cannot be read is `INVALID_MANIFEST`.
    pub fn script(entry: Source) -> Result<Bundle, Error> {
        let source = file_of(&entry.name);
        let document = |toml| Document { file: source.clone(), text: entry.text.clone(), toml };
        let manifest = header::find(&entry.text).map(|toml| Manifest::read(&document(toml), None));
        let provenance = Provenance {
            hash: entry.hash(),
            origin: Origin::Script,
            signer: None,
            validation: Validation::Unchecked,
            manifest: manifest.transpose()?,
            source,
        };
        Ok(Bundle { provenance: Arc::new(provenance), files: Arc::default(), entry, left_out: Vec::new() })
    }

    /// An unsigned folder with a `moonpen.toml`, for development. It has the files that its pack would have.
    pub fn folder(path: impl AsRef<Path>) -> Result<Bundle, Error> {
        let source = path.as_ref().to_string_lossy();
        let Folder { files, left_out, .. } =
            Folder::read(path.as_ref()).map_err(|error| unreadable(&source, &error))?;
        let hash = Hash::of(&[listing(&files).as_bytes()]);
        Ok(Bundle { left_out, ..Bundle::of_files(&source, files, hash, None)? })
    }

    pub(crate) fn of_files(
        source: &str,
        files: Files,
        hash: Hash,
        signer: Option<PublicKey>,
    ) -> Result<Bundle, Error> {
        let manifest = Manifest::among(&files, source)?;
        let name = manifest.entry.as_deref().expect("the manifest of several files has an entry");
        let entry = Source::new(&file_name(name), &*files[name])?;
        let provenance = Provenance {
            hash,
            origin: if signer.is_some() { Origin::Pack } else { Origin::Folder },
            source: source.into(),
            signer,
            validation: Validation::Unchecked,
            manifest: Some(manifest),
        };
        Ok(Bundle { provenance: Arc::new(provenance), files: Arc::new(files), entry, left_out: Vec::new() })
    }

    /// What it is, who stands behind it, and what it asks for.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// What it says of itself. Only a single script can do without.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.provenance.manifest.as_ref()
    }

    /// Records what a check has found.
    pub fn set_validation(&mut self, validation: Validation) {
        Arc::make_mut(&mut self.provenance).validation = validation;
    }

    /// The script that runs first.
    pub fn entry(&self) -> &Source {
        &self.entry
    }

    /// A call of the entry, for a sandbox from [`Builder::build_for`](crate::Builder::build_for).
    pub fn call(&self) -> Call {
        Call::source(self.entry.clone())
    }

    /// The entry, and then every other `.lua` file.
    pub fn sources(&self) -> impl Iterator<Item = Result<Source, Error>> {
        let entry = self.manifest().and_then(|manifest| manifest.entry.as_deref());
        let modules = self.files().filter(move |&(name, _)| name.ends_with(".lua") && Some(name) != entry);
        let modules = modules.map(|(name, text)| Source::new(&file_name(name), text));
        [Ok(self.entry.clone())].into_iter().chain(modules)
    }

    /// The names and bytes of a folder's or a pack's files, in the order of their names. A script has none.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(name, bytes)| (&**name, &**bytes))
    }

    /// The bytes of one file, such as `images/icon.png`.
    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    /// What a folder has that is not among its files: hidden files such as `.git`, keys, and packs.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }
}

impl Source {
    pub(crate) fn hash(&self) -> Hash {
        Hash::of(&[&self.preamble, &self.text])
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Bundle").field(&self.provenance).finish()
    }
}
