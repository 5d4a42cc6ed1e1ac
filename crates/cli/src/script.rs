//! Finding the code that the command line names.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use moonpen::{Bundle, Error, Source};

use crate::failure::invalid;
use crate::trust;

#[derive(clap::Args)]
pub struct ScriptOptions {
    /// Take this code instead of a file
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true)]
    pub code: Option<OsString>,
    /// Public keys whose packs may run [default: the user's trust store]
    #[arg(long, value_name = "FILE")]
    pub trust: Option<PathBuf>,
}

impl ScriptOptions {
    /// The code of `-e`, or else what is at `path`.
    pub fn open(&self, path: Option<&OsStr>, most_bytes: usize) -> Result<Bundle, Error> {
        match (&self.code, path) {
            (Some(code), _) => Bundle::script(Source::new("=(command line)", code.as_encoded_bytes())?),
            (None, Some(path)) if path == "-" => {
                Bundle::script(Source::read("=stdin", io::stdin(), most_bytes)?)
            }
            (None, Some(path)) if is_plain_folder(path.as_ref()) => {
                Err(invalid(format!("{} is a directory with no moonpen.toml", path.display())))
            }
            (None, Some(path)) => Bundle::open(path, most_bytes, || trust::load(self.trust.as_deref())),
            (None, None) => Err(invalid("no script: give a FILE, - for standard input, or -e CODE")),
        }
    }
}

/// Naming one is a slip on the command line, and no fault of a manifest.
fn is_plain_folder(path: &Path) -> bool {
    path.is_dir() && !path.join("moonpen.toml").exists()
}
