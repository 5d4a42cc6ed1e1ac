//! Opening whatever a path names.

use std::io::Read;
use std::path::Path;

use super::pack::{self, is_pack, peek};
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
        if path.is_dir() && !is_pack(path, b"") {
            return Bundle::folder(path);
        }
        let source = file_name(&path.to_string_lossy());
        let (start, rest) = peek(path).map_err(|error| unreadable(&source, &error))?;
        let reader = start.chain(rest);
        if is_pack(path, &start) {
            Bundle::pack(&source, &pack::read(&source, reader)?, &trust()?)
        } else {
            Bundle::script(Source::read(&source, reader, most_bytes)?)
        }
    }
}
