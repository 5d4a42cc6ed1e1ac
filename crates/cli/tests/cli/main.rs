//! The `moonpen` command, as a user runs it.

mod capabilities;
mod check;
mod grants;
mod mcp;
mod packs;
mod records;
mod repl;
mod report;
mod run;
#[cfg(unix)]
mod streams;

use assert_cmd::Command;

/// What a run left: its status, its standard output and its standard error.
type Ran = (i32, String, String);

fn moonpen(words: &[&str], input: &str) -> Ran {
    ran(Command::new(env!("CARGO_BIN_EXE_moonpen")).args(words).write_stdin(input))
}

fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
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

/// A folder to run the command in, which also holds the user's settings.
struct Place(tempfile::TempDir);

impl Place {
    fn with(files: &[(&str, &str)]) -> Place {
        let place = Place(tempfile::tempdir().unwrap());
        for (name, contents) in files {
            std::fs::create_dir_all(place.path(name).parent().unwrap()).unwrap();
            std::fs::write(place.path(name), contents).unwrap();
        }
        place
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn moonpen(&self, words: &[&str], input: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moonpen"));
        ran(command
            .current_dir(&self.0)
            .env("MOONPEN_HOME", self.path("home"))
            .args(words)
            .write_stdin(input))
    }

    fn run(&self, words: &[&str]) -> Ran {
        self.moonpen(&[&["run"], words].concat(), "")
    }

    fn report(&self, words: &[&str]) -> (i32, serde_json::Value) {
        let (status, output, _) = self.run(&[&["--json"], words].concat());
        (status, serde_json::from_str(&output).unwrap())
    }
}
