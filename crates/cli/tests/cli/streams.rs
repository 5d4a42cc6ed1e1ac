//! Pipes, terminals, signals and arguments that are not text.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn script(code: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_moonpen"));
    command.args(["run", "--fuel", "none", "-e", code]).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[test]
fn bytes_pass_unchanged_through_arguments_and_pipes() {
    let output = script("io.write(...)").arg(OsStr::from_bytes(b"\xff\x1b")).output().unwrap();
    assert_eq!(output.stdout, b"\xff\x1b");
}

#[test]
fn the_two_streams_keep_their_order() {
    let (reader, writer) = io::pipe().unwrap();
    let code = "io.write(1) io.stderr:write(2) io.write(3) error('x')";
    script(code).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    assert!(io::read_to_string(reader).unwrap().starts_with("123error"));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child = script("while true do print('y') end").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn output_comes_while_the_script_runs_and_an_interrupt_cancels_it() {
    let mut child = script("print('started') while true do end").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 8]).unwrap();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(4) && output.stderr.starts_with(b"error[CANCELLED]"), "{output:?}");
}

#[test]
fn an_interrupt_ends_a_run_whose_output_is_not_read() {
    let mut child = script("io.write(('x'):rep(1 << 20)) while true do end").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(4));
}

#[test]
fn a_terminal_gets_control_characters_escaped() {
    let terminal = nix::pty::openpty(None, None).unwrap();
    let code = r"io.write('\27[2J\r\u{9b}\255\t\xc3') for _ = 1, 3e7 do end io.write('\xa9') return '\a'";
    assert!(script(code).stdout(terminal.slave.try_clone().unwrap()).status().unwrap().success());
    let expected = "\\x1b[2J\\r\\u{9b}\\xff\té\r\n\\x07\r\n";
    let mut shown = vec![0; expected.len()];
    File::from(terminal.master).read_exact(&mut shown).unwrap();
    assert_eq!(String::from_utf8_lossy(&shown), expected);
}
