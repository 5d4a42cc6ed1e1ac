//! The built-in capabilities, where they depend on the process: its working folder, its input and its limits.

use std::fs;
use std::process::{Command, Stdio};

use crate::{Place, ran};

#[test]
fn paths_mean_what_they_do_in_a_shell_or_start_in_the_folder() {
    let place = Place::with(&[
        ("data/a.txt", "outer"),
        ("data/data/a.txt", "inner"),
        ("out/kept", ""),
        ("a.txt", "secret"),
    ]);
    let code = "for _, path in ipairs { 'data/a.txt', 'a.txt', 'data/data/a.txt' } do print(io.open(path):read()) end
        io.output 'b.txt' io.write 'short' io.output 'out/c.txt' io.write 'long' os.exit()";
    let (status, output, error) =
        place.run(&["--allow", "fs.read=data", "--allow", "fs.write=out/", "-e", code]);
    assert_eq!((status, &*output), (0, "outer\nouter\ninner\n"), "{error}");
    assert_eq!(
        ["b", "c"].map(|name| fs::read_to_string(place.path(&format!("out/{name}.txt"))).unwrap()),
        ["short", "long"]
    );

    let (status, _, error) =
        place.run(&["--allow", "fs.read=.", "--allow", "fs.write=out", "-e", "io.output 'a.txt'"]);
    assert!(status == 4 && error.contains("fs.write"), "{error}");
}

#[test]
fn silent_input_does_not_outlast_the_wall_budget() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_moonpen"));
    command.args(["run", "--allow", "stdin", "--wall", "50ms", "-e", "io.read()"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("wall"));
}

#[test]
#[cfg(unix)]
fn data_that_cannot_be_written_is_not_lost_in_silence() {
    let place = Place::with(&[("out/kept", "")]);
    let with_small_files = |rest: &str| {
        let code = format!("file = io.open('a', 'w'):write(('x'):rep(5000)) {rest}");
        let mut command = assert_cmd::Command::new("sh");
        command.current_dir(&place.0).env("MOONPEN_HOME", place.path("home"));
        command.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$0" "$@""#, env!("CARGO_BIN_EXE_moonpen")]);
        ran(command.args(["run", "--allow", "fs.write=out", "-e", &code]))
    };
    for rest in ["", "os.exit()", "do local _ <close> = file end", "file = nil collectgarbage()"] {
        let (status, _, error) = with_small_files(rest);
        assert!(status == 1 && error.contains("cannot write a file: File too large"), "{rest}: {error}");
    }
    assert_eq!(with_small_files("return file:close()").1, "nil\tFile too large\t27\n");
}

#[test]
fn a_file_that_is_not_storage_is_left_alone() {
    let place = Place::with(&[("notes.txt", "my notes")]);
    let (status, _, error) = place.run(&["--allow", "storage=notes.txt", "-e", "storage.set('a', 1)"]);
    assert!(status == 2 && error.contains("notes.txt: it is not a Moonpen storage file"), "{error}");
    assert_eq!(fs::read_to_string(place.path("notes.txt")).unwrap(), "my notes");
}
