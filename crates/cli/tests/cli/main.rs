//! The `moonpen` command, as a user runs it.

mod repl;
mod report;
mod run;
#[cfg(unix)]
mod streams;

use assert_cmd::Command;

/// What a run left: its status, its standard output and its standard error.
type Ran = (i32, String, String);

fn moonpen(words: &[&str], input: &str) -> Ran {
    let output = Command::new(env!("CARGO_BIN_EXE_moonpen")).args(words).write_stdin(input).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn run(words: &[&str]) -> Ran {
    moonpen(&[&["run"], words].concat(), "")
}

/// A file with these contents, and a space in its name.
fn file(contents: impl AsRef<[u8]>) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a file").into_os_string().into_string().unwrap();
    std::fs::write(&path, contents).unwrap();
    (folder, path)
}
