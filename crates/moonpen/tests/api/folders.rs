//! `fs.read` and `fs.write`: what a path means, what cannot be reached, the quotas, and when files are closed.

use std::fs;
use std::path::{Path, PathBuf};

use moonpen::{Budget, Builder, Call, Error, ErrorCode, FileLimits, Limits, Sandbox, Slice, Source, Step};
use tempfile::TempDir;

use crate::untimed;

/// `secret.txt` beside the folders `in`, which has `a.txt` and `sub/b.txt`, and `out`, which is empty.
struct Tree(TempDir);

impl Tree {
    fn new() -> Tree {
        let tree = Tree(tempfile::tempdir().unwrap());
        for folder in ["in/sub", "out"] {
            fs::create_dir_all(tree.path(folder)).unwrap();
        }
        for (file, text) in [("secret.txt", "secret"), ("in/a.txt", "a"), ("in/sub/b.txt", "b")] {
            fs::write(tree.path(file), text).unwrap();
        }
        tree
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Makes `read=in` the grant of `fs.read` on that folder.
    fn spec(&self, grant: &str) -> String {
        let (access, folder) = grant.split_once('=').unwrap();
        format!("fs.{access}={}", self.path(folder).display())
    }

    fn builder(&self, grants: &str) -> Builder {
        let builder = Sandbox::builder().limits(untimed());
        grants.split(' ').fold(builder, |builder, grant| builder.grant(&self.spec(grant)).unwrap())
    }

    /// Scripts get the tree's path as `root`.
    fn sandbox(&self, grants: &str) -> Sandbox {
        let mut sandbox = self.builder(grants).build();
        sandbox.set_global("root", self.0.path().to_str().unwrap()).unwrap();
        sandbox
    }
}

fn read(sandbox: &mut Sandbox, path: &str) -> Result<String, Error> {
    sandbox.eval(format!("return assert(io.open({path})):read 'a'"))
}

#[track_caller]
fn assert_denied(sandbox: &mut Sandbox, source: &str) {
    let outcome = sandbox.run(source);
    assert_eq!(
        outcome.as_ref().map_err(Error::code).err(),
        Some(ErrorCode::CapabilityDenied),
        "{source}: {outcome:?}"
    );
}

fn start(sandbox: &mut Sandbox, source: &str) {
    sandbox.start_call(Call::source(Source::new("=script", source).unwrap()));
}

#[test]
fn a_path_starts_at_the_root_or_in_a_folder() {
    let tree = Tree::new();
    let mut sandbox = tree.sandbox("read=in write=out");
    for path in ["'a.txt'", "'./a.txt'", "'sub/../a.txt'", "root .. '/in/a.txt'", "root .. '//in/./a.txt'"] {
        assert_eq!(read(&mut sandbox, path).unwrap(), "a", "{path}");
    }
    sandbox.run("io.open('a.txt', 'w'):write(io.open('sub/b.txt'):read 'a')").unwrap();
    assert_eq!([tree.text("in/a.txt"), tree.text("out/a.txt")], ["a", "b"]);
}

#[test]
fn a_path_may_start_at_the_working_folder() {
    let mut sandbox = Sandbox::builder().grant("fs.read=tests/api").unwrap().build();
    for path in ["'tests/api/folders.rs'", "'./tests/api/folders.rs'", "'folders.rs'"] {
        assert_eq!(read(&mut sandbox, path).unwrap(), include_str!("folders.rs"), "{path}");
    }
    assert_denied(&mut sandbox, "io.open 'tests/api/../../Cargo.toml'");
    assert!(read(&mut sandbox, "'Cargo.toml'").unwrap_err().message().contains("No such file"));

    let mut sandbox = Sandbox::builder().grant("fs.read=../vm").unwrap().build();
    assert!(read(&mut sandbox, "'../vm/Cargo.toml'").unwrap().contains("moonpen-vm"));
    assert_denied(&mut sandbox, "io.open '../cli/Cargo.toml'");
}

#[test]
fn a_short_path_that_two_folders_have_is_refused() {
    let tree = Tree::new();
    let mut sandbox = tree.sandbox("read=in read=out write=out read=out");
    sandbox.run("io.open('new.txt', 'w'):write 'new' io.open('a.txt', 'w'):write 'other'").unwrap();
    assert_eq!(read(&mut sandbox, "'new.txt'").unwrap(), "new");
    let error = read(&mut sandbox, "'a.txt'").unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidArgument);
    assert!(["in", "out"].iter().all(|folder| error.message().contains(tree.path(folder).to_str().unwrap())));
}

#[test]
fn no_path_leads_out() {
    let tree = Tree::new();
    let mut sandbox = tree.sandbox("read=in write=in");
    for path in [
        "'../secret.txt'",
        "'sub/../../secret.txt'",
        "'../missing.txt'",
        "'..'",
        "root .. '/secret.txt'",
        "root .. '/in/../secret.txt'",
        "root .. '/inn/a.txt'",
    ] {
        for call in [
            "io.open(#)",
            "io.open(#, 'w')",
            "io.open(#, 'a+')",
            "io.lines(#)",
            "io.output(#)",
            "os.remove(#)",
        ] {
            assert_denied(&mut sandbox, &call.replace('#', path));
        }
        assert_denied(&mut sandbox, &format!("os.rename({path}, 'taken')"));
        assert_denied(&mut sandbox, &format!("os.rename('a.txt', {path})"));
    }
    let refused = r"return io.open 'a.txt\0.png' or io.open(('a'):rep(5000)) or os.remove '' or os.remove(root .. '/in') or false";
    assert!(!sandbox.eval::<bool>(refused).unwrap());
    assert_eq!(tree.text("secret.txt"), "secret");
    assert_eq!(fs::read_dir(tree.path("")).unwrap().count(), 3);
}

#[test]
#[cfg(unix)]
fn links_are_followed_only_inside() {
    let tree = Tree::new();
    let secret = tree.path("secret.txt");
    let links =
        [("near", "sub/b.txt"), ("up", ".."), ("far", secret.to_str().unwrap()), ("loose", "../new.txt")];
    for (name, target) in links {
        std::os::unix::fs::symlink(target, tree.path("in").join(name)).unwrap();
    }
    let mut sandbox = tree.sandbox("read=in write=in");
    assert_eq!(read(&mut sandbox, "'near'").unwrap(), "b");
    for source in
        ["io.open 'far'", "io.open 'up/secret.txt'", "io.open('loose', 'w')", "os.remove 'up/secret.txt'"]
    {
        assert_denied(&mut sandbox, source);
    }
    sandbox.run("assert(os.remove 'far')").unwrap();
    assert!(secret.exists() && !tree.path("new.txt").exists());

    // The name of a readable folder lies in the writable one, but the folder does not.
    assert_denied(&mut tree.sandbox("write=in read=in/up"), "io.open(root .. '/in/up/secret.txt', 'r+')");
}

#[test]
#[cfg(unix)]
fn a_fifo_does_not_block() {
    let tree = Tree::new();
    assert!(std::process::Command::new("mkfifo").arg(tree.path("in/pipe")).status().unwrap().success());
    let mut sandbox = tree.sandbox("read=in write=in");
    for mode in ["r", "w", "a+"] {
        let message: String = sandbox.eval(format!("return (select(2, io.open('pipe', '{mode}')))")).unwrap();
        assert_eq!(message, "pipe: Not a regular file");
    }
}

#[test]
fn reading_and_writing_are_granted_apart() {
    let tree = Tree::new();
    for source in ["io.open('a.txt', 'w')", "io.open('a.txt', 'r+')", "os.remove 'a.txt'", "io.tmpfile()"] {
        assert_denied(&mut tree.sandbox("read=in"), source);
    }
    for source in ["io.open 'a.txt'", "io.open('a.txt', 'r+')", "io.open('a.txt', 'a+')"] {
        assert_denied(&mut tree.sandbox("write=in"), source);
    }
    assert_denied(&mut tree.sandbox("read=in write=out"), "io.open(root .. '/in/a.txt', 'w')");
    let mut sandbox = tree.sandbox("write=in read=in/sub write=out read=out");
    for source in [
        "io.open(root .. '/in/sub/../a.txt', 'r+')",
        "os.rename(root .. '/in/a.txt', root .. '/out/a.txt')",
        "os.rename(root .. '/in/a.txt', root .. '/in/sub/a.txt')",
        "os.rename(root .. '/in/sub/../a.txt', root .. '/out/a.txt')",
    ] {
        assert_denied(&mut sandbox, source);
    }
    sandbox.run("assert(io.open(root .. '/in/sub/b.txt', 'r+')):write 'c':close()").unwrap();
    sandbox.run("assert(os.rename(root .. '/in/sub/b.txt', root .. '/out/b.txt'))").unwrap();
    tree.sandbox("write=in").run("assert(os.rename('a.txt', 'sub/a.txt'))").unwrap();
    assert_eq!([tree.text("in/sub/a.txt"), tree.text("out/b.txt")], ["a", "c"]);
}

#[test]
fn temporary_files_are_in_the_writable_folder() {
    let tree = Tree::new();
    let name: String =
        tree.sandbox("read=in write=out").eval("io.tmpfile():write 'x' return os.tmpname()").unwrap();
    let made: Vec<_> = fs::read_dir(tree.path("out")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(made, [Path::new(&name)]);
}

#[test]
fn revoking_stops_files_that_are_open() {
    let tree = Tree::new();
    let mut sandbox = tree.sandbox("read=in write=out");
    sandbox.run("input, lines, output = io.open 'a.txt', io.lines 'a.txt', io.open('a.txt', 'w')").unwrap();
    sandbox.grants().revoke("fs.read");
    for source in ["input:read(1)", "input:seek 'end'", "lines()", "io.open 'a.txt'"] {
        assert_denied(&mut sandbox, source);
    }
    start(&mut sandbox, "while true do output:write 'x' end");
    assert_eq!(sandbox.resume(Slice::fuel(5000)).unwrap(), Step::Paused);
    sandbox.grants().revoke("fs.write");
    assert_eq!(sandbox.finish().unwrap_err().code(), ErrorCode::CapabilityDenied);
    sandbox.run("assert(input:close() and output:close())").unwrap();
    assert!(tree.text("out/a.txt").starts_with('x'));
}

#[test]
fn the_quota_counts_bytes_holes_and_files() {
    let tree = Tree::new();
    let limits = FileLimits { written: 10_000, ..FileLimits::default() };
    let limited = || tree.builder("write=out").file_limits(limits).build();
    let mut sandbox = limited();
    sandbox.run("io.open('a', 'w'):write(('x'):rep(10000 - 4096 - 1))").unwrap();
    sandbox.run("io.open('a', 'a'):write 'x'").unwrap();
    let one_more = "pcall(io.output(io.open('a', 'a')).write, io.output(), 'x')";
    assert_eq!(sandbox.run(one_more).unwrap_err().budget(), Some(Budget::Storage));
    assert_eq!(tree.text("out/a").len(), 10_000 - 4096);
    sandbox.set_file_limits(limits);
    sandbox.run(one_more).unwrap();

    for source in [
        "local f = io.open('a', 'w') f:seek('set', 1 << 40) f:write 'x'",
        "for i = 1, 3 do io.open(i, 'w') end",
    ] {
        assert_eq!(limited().run(source).unwrap_err().budget(), Some(Budget::Storage), "{source}");
    }
    assert!(tree.text("out/a").is_empty() && tree.path("out/2").exists() && !tree.path("out/3").exists());
}

#[test]
fn only_files_in_use_count_as_open() {
    let tree = Tree::new();
    let mut sandbox =
        tree.builder("read=in").file_limits(FileLimits { open: 3, ..FileLimits::default() }).build();
    sandbox.run("for _ = 1, 100 do assert(io.open 'a.txt') end").unwrap();
    let source = "kept = {} for i = 1, 3 do kept[i] = assert(io.open 'a.txt') end return io.open 'a.txt'";
    assert_eq!(sandbox.run(source).unwrap()[1..], ["a.txt: Too many open files".into(), 24.into()]);
    sandbox.run("kept[1]:close() assert(io.open 'a.txt')").unwrap();
}

#[test]
fn the_buffers_of_files_in_use_count_as_memory() {
    let tree = Tree::new();
    let builder = tree.builder("read=in").limits(Limits { memory: 256 << 10, ..untimed() });
    let mut sandbox = builder.build();
    sandbox.run("for _ = 1, 200 do assert(io.open 'a.txt') end").unwrap();
    let error = sandbox.run("kept = {} for i = 1, 60 do kept[i] = io.open 'a.txt' end").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Memory));
    sandbox.run("local text = ('x'):rep(150000)").unwrap();
}

#[test]
fn what_was_written_is_never_lost() {
    let tree = Tree::new();
    let limits = Limits { fuel: Some(100_000), ..untimed() };
    let writing = |name: &str, rest: &str| {
        let mut sandbox = tree.builder("write=out").limits(limits).build();
        start(&mut sandbox, &format!("file = io.open('{name}', 'w') file:write 'data' {rest}"));
        sandbox
    };
    for (rest, state) in [
        ("", "file"),
        ("error 'x'", "file"),
        ("os.exit()", "closed file"),
        ("while true do end", "closed file"),
    ] {
        let mut sandbox = writing("ended", rest);
        drop(sandbox.finish());
        assert_eq!(tree.text("out/ended"), "data", "{rest}");
        assert_eq!(sandbox.eval::<String>("return io.type(file)").unwrap(), state, "{rest}");
    }
    let ends: [fn(Sandbox) -> Option<Sandbox>; 3] = [
        |_| None,
        |mut sandbox| {
            sandbox.abandon();
            Some(sandbox)
        },
        |mut sandbox| {
            sandbox.terminate("enough");
            Some(sandbox)
        },
    ];
    for end in ends {
        let mut sandbox = writing("paused", "while true do end");
        assert_eq!(sandbox.resume(Slice::fuel(50_000)).unwrap(), Step::Paused);
        let _kept = end(sandbox);
        assert_eq!(tree.text("out/paused"), "data");
    }
}

#[test]
fn a_fork_has_no_open_file_and_its_own_quota() {
    let tree = Tree::new();
    let limits = FileLimits { written: 5000, ..FileLimits::default() };
    let mut sandbox = tree.builder("write=out").file_limits(limits).build();
    sandbox.run("inherited = io.open('log', 'a'):write 'template'").unwrap();
    let template = sandbox.into_template().unwrap();
    for _ in 0..3 {
        let source = "local own = io.open('log', 'a'):write(('x'):rep(4000)) return io.type(inherited)";
        assert_eq!(template.fork().eval::<String>(source).unwrap(), "closed file");
    }
    assert_eq!(tree.text("out/log").len(), 8 + 3 * 4000);
    assert!(template.fork().run("io.open('log', 'a'):write(('x'):rep(5001))").is_err());
}

#[test]
fn a_writable_folder_overlaps_nothing_protected() {
    let tree = Tree::new();
    type Guard = fn(Builder, &Path) -> Result<Builder, Error>;
    let guards: [Guard; 2] =
        [|builder, path| builder.module_dir(path), |builder, path| builder.protect(path)];
    let overlaps = |guard: Guard, protected: &str, writable: &str| {
        let (path, spec) = (tree.path(protected), tree.spec(&format!("write={writable}")));
        let errors = [
            guard(Sandbox::builder(), &path).unwrap().grant(&spec).err(),
            guard(Sandbox::builder().grant(&spec).unwrap(), &path).err(),
            guard(Sandbox::builder(), &path).unwrap().build().grant(&spec).err(),
            guard(Sandbox::builder(), &path)
                .unwrap()
                .build()
                .into_template()
                .unwrap()
                .builder()
                .grant(&spec)
                .err(),
        ];
        let refused = errors.map(|error| error.is_some_and(|error| error.message().contains("overlaps")));
        assert_eq!(refused, [refused[0]; 4], "{protected} and {writable}");
        refused[0]
    };
    for guard in guards {
        assert!(
            overlaps(guard, "in", "in") && overlaps(guard, "in", "in/sub") && overlaps(guard, "in/sub", "in")
        );
        assert!(overlaps(guard, "out/../in", "in/.") && !overlaps(guard, "in", "out"));
    }
    assert!(overlaps(guards[1], "out/not/there/yet", "out") && !overlaps(guards[1], "outer", "out"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../in", tree.path("out/link")).unwrap();
        std::os::unix::fs::symlink("out/link", tree.path("chain")).unwrap();
        assert!(overlaps(guards[0], "chain", "out") && overlaps(guards[0], "in/sub", "chain"));
    }
}

#[test]
fn a_protected_file_cannot_be_read() {
    let tree = Tree::new();
    let mut sandbox = tree.builder("read=in").protect(tree.path("in/a.txt")).unwrap().build();
    assert_denied(&mut sandbox, "io.open 'sub/../a.txt'");
    assert_eq!(read(&mut sandbox, "'sub/b.txt'").unwrap(), "b");
}

#[test]
fn a_grant_needs_a_folder() {
    let tree = Tree::new();
    for spec in
        [tree.spec("read=missing"), tree.spec("write=secret.txt"), "fs.read".into(), "fs.read=".into()]
    {
        assert_eq!(
            Sandbox::builder().grant(&spec).err().unwrap().code(),
            ErrorCode::InvalidArgument,
            "{spec}"
        );
    }
}
