//! Opening whatever a path names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::pack;
use super::trust::TrustStore;
use crate::error::Error;
use crate::provenance::Bundle;
use crate::source::{Source, file_name, unreadable};

impl Bundle {
    /// Opens a script of up to `most_bytes`, a folder or a pack. `trust` is called only for a pack.
    ///
    /// A zip, or any file named `*.mpack`, is a pack, and is never tried as a script. Scripts and folders need no
    /// signature, so a host that runs only signed code calls [`Bundle::pack_file`] instead.
    pub fn open(
        path: impl AsRef<Path>,
        most_bytes: usize,
        trust: impl FnOnce() -> Result<TrustStore, Error>,
    ) -> Result<Bundle, Error> {
        let path = path.as_ref();
        let is_named_pack = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("mpack"));
        if path.is_dir() && !is_named_pack {
            return Bundle::folder(path);
        }
        let source = file_name(&path.to_string_lossy());
        let mut start = Vec::new();
        let file = File::open(path).and_then(|file| (&file).take(4).read_to_end(&mut start).map(|_| file));
        let reader = start.chain(file.map_err(|error| unreadable(&source, &error))?);
        if is_named_pack || matches!(&*start, b"PK\x03\x04" | b"PK\x05\x06") {
            Bundle::pack(&source, &pack::read(&source, reader)?, &trust()?)
        } else {
            Bundle::script(Source::read(&source, reader, most_bytes)?)
        }
    }
}
