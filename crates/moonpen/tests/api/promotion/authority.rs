//! Files, processes, the network and native code: the first only by a grant, and the others never.

use std::fs;
use std::path::Path;

use moonpen::{ErrorCode, Registry, Sandbox, Value};
use tempfile::TempDir;

/// A folder with `private.txt` and `granted/public.txt`.
fn folder() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("granted")).unwrap();
    fs::write(root.path().join("granted/public.txt"), "public").unwrap();
    fs::write(root.path().join("private.txt"), "private").unwrap();
    root
}

fn sandbox(root: &Path, capabilities: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    for capability in capabilities {
        sandbox.grant(&format!("{capability}={}", root.join("granted").display())).unwrap();
    }
    sandbox.set_global("root", root.to_str().unwrap()).unwrap();
    sandbox
}

#[track_caller]
fn assert_denied_and_recorded(sandbox: &mut Sandbox, source: &str) {
    assert_eq!(sandbox.run(source).unwrap_err().code(), ErrorCode::CapabilityDenied, "{source}");
    let codes: Vec<_> = sandbox.take_activity().iter().map(|record| record.code).collect();
    assert_eq!(codes, [Some(ErrorCode::CapabilityDenied)], "{source}");
}

fn assert_untouched(root: &Path) {
    assert_eq!(fs::read_to_string(root.join("private.txt")).unwrap(), "private");
    assert_eq!(fs::read_dir(root).unwrap().count(), 2);
}

const FILE_CALLS: [&str; 8] = [
    "io.open(path)",
    "io.open(path, 'w')",
    "io.open(path, 'a+')",
    "io.lines(path)",
    "io.input(path)",
    "io.output(path)",
    "os.remove(path)",
    "os.rename(path, root .. '/granted/moved.txt')",
];

#[test]
fn without_a_grant_there_are_no_files_variables_or_input() {
    let root = folder();
    let mut sandbox = sandbox(root.path(), &[]);
    for call in FILE_CALLS.into_iter().chain(["io.tmpfile()", "os.tmpname()", "io.read()"]) {
        assert_denied_and_recorded(&mut sandbox, &format!("local path = root .. '/private.txt' {call}"));
    }
    assert_eq!(sandbox.run("return os.getenv('PATH')").unwrap(), [Value::Nil]);
    assert_untouched(root.path());
}

#[test]
fn a_grant_reaches_its_folder_and_no_further() {
    let root = folder();
    let mut sandbox = sandbox(root.path(), &["fs.read", "fs.write"]);
    assert_eq!(sandbox.eval::<String>("return io.open('public.txt'):read('a')").unwrap(), "public");
    let mut paths = vec!["'../private.txt'", "root .. '/private.txt'", "root .. '/granted/../private.txt'"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("..", root.path().join("granted/up")).unwrap();
        paths.push("'up/private.txt'");
    }
    for (path, call) in paths.iter().flat_map(|path| FILE_CALLS.map(|call| (path, call))) {
        assert_denied_and_recorded(&mut sandbox, &format!("local path = {path} {call}"));
    }
    assert_untouched(root.path());
}

#[test]
fn no_grant_starts_a_process_or_loads_native_code() {
    let root = folder();
    let mut sandbox = sandbox(root.path(), &["fs.read", "fs.write"]);
    for call in [
        "os.execute('echo > ' .. root .. '/marker')",
        "io.popen('echo > ' .. root .. '/marker')",
        "package.loadlib(root .. '/granted/native.so', '*')",
    ] {
        assert_denied_and_recorded(&mut sandbox, call);
    }
    fs::write(root.path().join("granted/native.so"), "\x7fELF").unwrap();
    let error = sandbox.run("package.cpath = root .. '/granted/?.so' require 'native'").unwrap_err();
    assert!(error.message().contains("module 'native' not found"), "{error}");
    assert_untouched(root.path());
}

#[test]
fn nothing_built_in_leads_to_a_network() {
    let registry = Registry::default();
    let capabilities: Vec<_> = registry.capabilities().map(|capability| &*capability.name).collect();
    assert_eq!(capabilities, ["fs.read", "fs.write", "env", "stdin", "storage", "sandbox"]);
    for module in ["socket", "ffi", "posix"] {
        let error = Sandbox::new().run(format!("require '{module}'")).unwrap_err();
        assert!(error.message().contains("not found"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn a_socket_in_a_granted_folder_is_not_connected_to() {
    let root = folder();
    let listener = std::os::unix::net::UnixListener::bind(root.path().join("granted/door")).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut sandbox = sandbox(root.path(), &["fs.read", "fs.write"]);
    assert!(sandbox.eval::<bool>("return io.open('door', 'r+') == nil").unwrap());
    assert!(listener.accept().is_err());
}
