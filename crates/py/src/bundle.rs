//! Packs, folders and scripts with a manifest.

use std::path::PathBuf;

use moonpen::{Pack, SecretKey, Source, TrustStore};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::{raised, report};
use crate::program::{UNNAMED, text_of};

/// Code with its provenance: a signed pack, a folder, or a script that may have a manifest in its header.
#[pyclass(frozen, module = "moonpen")]
pub struct Bundle {
    pub bundle: moonpen::Bundle,
    /// The files that it was verified from, which no script may be able to change.
    pub protected: Vec<PathBuf>,
}

impl Bundle {
    fn unsigned(bundle: Result<moonpen::Bundle, moonpen::Error>) -> PyResult<Bundle> {
        Ok(Bundle { bundle: bundle.map_err(raised)?, protected: Vec::new() })
    }
}

#[pymethods]
impl Bundle {
    /// Opens a pack, from a path or bytes, if a key in the file `trust` has signed it.
    #[staticmethod]
    #[pyo3(signature = (pack, *, trust))]
    fn pack(pack: &Bound<PyAny>, trust: PathBuf) -> PyResult<Bundle> {
        let (py, store) = (pack.py(), TrustStore::open(&trust).map_err(raised)?);
        let mut paths = vec![trust];
        let bundle = match pack.cast::<PyBytes>().map(|bytes| bytes.as_bytes()) {
            Ok(bytes) => py.detach(|| moonpen::Bundle::pack("pack", bytes, &store)),
            Err(_) => {
                paths.push(pack.extract()?);
                py.detach(|| moonpen::Bundle::pack_file(&paths[1], &store))
            }
        };
        let protected = paths.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        Ok(Bundle { bundle: bundle.map_err(raised)?, protected })
    }

    /// Reads an unsigned folder with a `moonpen.toml`.
    #[staticmethod]
    fn folder(py: Python, path: PathBuf) -> PyResult<Bundle> {
        Bundle::unsigned(py.detach(|| moonpen::Bundle::folder(path)))
    }

    /// Takes one unsigned script.
    #[staticmethod]
    #[pyo3(signature = (source, name = None))]
    fn script(source: &Bound<PyAny>, name: Option<&str>) -> PyResult<Bundle> {
        Bundle::unsigned(
            Source::new(name.unwrap_or(UNNAMED), text_of(source)?).and_then(moonpen::Bundle::script),
        )
    }

    /// What it is, who signed it and what it asks for.
    #[getter]
    fn provenance<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, self.bundle.provenance())
    }

    /// The bytes of a pack of this folder, signed with the key in a file.
    fn sign(&self, py: Python, key: PathBuf) -> PyResult<Vec<u8>> {
        py.detach(|| Pack::build(&self.bundle, &SecretKey::open(key)?)).map_err(raised)
    }

    fn __repr__(&self) -> String {
        format!("<moonpen.Bundle {:?}>", self.bundle.provenance().to_string())
    }
}

/// Writes a new signing key to `NAME.key` and `NAME.pub`, unless either exists.
#[pyfunction]
pub fn generate_key(name: PathBuf) -> PyResult<()> {
    SecretKey::generate().and_then(|key| key.save(name)).map_err(raised)
}
