//! `--activity`

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use moonpen::{Activity, Builder, Error, Record};

use crate::failure::invalid;

#[derive(Args)]
#[command(next_help_heading = "Activity")]
pub struct ActivityOptions {
    /// Record what passes between the script and the host in this file
    #[arg(long, value_name = "FILE")]
    activity: Option<PathBuf>,
    /// How the records are written
    #[arg(long, value_name = "F", default_value = "jsonl", requires = "activity")]
    activity_format: Format,
    /// Record the values too, redacted, and not only their kinds and sizes
    #[arg(long, requires = "activity")]
    activity_values: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
    Text,
}

impl ActivityOptions {
    /// Refuses to let the record replace a file that the run reads.
    pub fn spare(&self, path: &Path) -> Result<(), Error> {
        let file = self.activity.as_ref().and_then(|file| file.canonicalize().ok());
        match file.is_some_and(|file| file.is_file() && path.canonicalize().is_ok_and(|path| path == file)) {
            true => Err(invalid(format!("--activity would overwrite {}", path.display()))),
            false => Ok(()),
        }
    }

    /// Starts the file afresh. Records are not buffered, so that a run that is killed leaves all of them.
    pub fn attach(&self, builder: Builder) -> Result<Builder, Error> {
        let Some(path) = &self.activity else { return Ok(builder) };
        // A script that could write to the file could forge its own record.
        let builder = builder.protect(path)?;
        let mut file = File::create(path)
            .map_err(|error| invalid(format!("cannot write {}: {error}", path.display())))?;
        let text_of = match self.activity_format {
            Format::Jsonl => Record::to_json,
            Format::Text => Record::to_string,
        };
        let activity = if self.activity_values { Activity::new().with_values() } else { Activity::new() };
        Ok(builder.activity(activity.sink(move |record| file.write_all((text_of(record) + "\n").as_bytes()))))
    }
}
