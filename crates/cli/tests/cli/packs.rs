//! `moonpen pack`, `moonpen trust`, and running packs.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::{Place, Ran, ran};

struct User(Place);

impl User {
    /// One who has the key `me`, and trusts it.
    fn new() -> User {
        let user = User(Place::with(&[]));
        user.succeeds("pack keygen me");
        user.succeeds("trust add me.pub");
        user
    }

    fn start(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moonpen"));
        command.args(line.split(' ')).current_dir(self.0.path(""));
        command.env("MOONPEN_HOME", self.0.path("home")).env("A", "a").env("B", "b");
        command
    }

    fn runs(&self, line: &str) -> Ran {
        ran(&mut self.start(line).into())
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let (status, output, errors) = self.runs(line);
        assert_eq!(status, 0, "{errors}");
        output
    }

    #[track_caller]
    fn fails(&self, line: &str, expected: i32, cause: &str) {
        let (status, output, errors) = self.runs(line);
        assert_eq!((status, &*output), (expected, ""), "{errors}");
        assert!(errors.contains(cause), "{errors}");
    }

    fn writes(&self, name: &str, text: &str) {
        let path = self.0.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn writes_source(&self, version: &str, capabilities: &str, main: &str) {
        let fixed = "name = 'app'\nauthor = 'Example Org'\ncontract = '1'";
        self.writes(
            "app/moonpen.toml",
            &format!("{fixed}\nversion = '{version}'\ncapabilities = [{capabilities}]"),
        );
        self.writes("app/main.lua", main);
    }

    fn builds(&self, version: &str, capabilities: &str, main: &str) {
        self.writes_source(version, capabilities, main);
        self.succeeds("pack build app --key me.key -o app.mpack");
    }
}

#[test]
fn a_new_pack_runs_as_a_folder_and_once_built() {
    let user = User::new();
    user.succeeds("pack new greeter");
    user.fails("pack new greeter", 2, "has a moonpen.toml already");
    let (status, output, note) = user.runs("run greeter you");
    assert_eq!((status, &*output), (0, "Hello, you!\n"));
    assert!(note.contains("unsigned"), "{note}");

    user.writes("greeter/.git/HEAD", "");
    assert!(user.succeeds("pack build greeter --key me.key -o g.mpack").starts_with("left out .git\n"));
    assert!(user.succeeds("pack verify g.mpack").starts_with("verified greeter 0.1.0"));
    assert_eq!(user.runs("run g.mpack"), (0, "Hello, world!\n".into(), String::new()));
    let json = |line| serde_json::from_str::<Value>(&user.succeeds(line)).unwrap();
    assert_eq!(json("run --json g.mpack")["provenance"]["hash"], json("pack inspect --json greeter")["hash"]);
}

#[test]
fn only_a_trusted_signer_runs_and_a_revocation_outweighs_the_option() {
    let user = User::new();
    user.builds("1.0.0", "", "print 'ran'");
    user.succeeds("pack keygen other");
    user.fails("pack keygen other", 2, "already exists");
    user.fails("run --trust other.pub app.mpack", 5, "UNTRUSTED_PACK");
    user.fails("run --trust me.key app.mpack", 2, "secret key");
    assert_eq!(user.succeeds("run --trust home/trust app.mpack"), "ran\n");
    user.fails("trust revoke nobody", 2, "no key and no file");
    user.succeeds("trust revoke me");
    assert!(user.succeeds("trust list").starts_with("revoked ed25519:"));
    for line in ["run app.mpack", "run --trust me.pub app.mpack", "pack verify app.mpack --trust me.pub"] {
        user.fails(line, 5, "revoked key");
    }
    user.fails("trust add me.pub", 2, "was revoked");
}

#[test]
fn a_manifest_that_this_host_cannot_meet_is_refused_unless_it_is_for_another() {
    let user = User::new();
    user.writes_source("1.0.0", "'storge'", "print 'ran'");
    for line in ["run app", "pack build app --key me.key -o app.mpack"] {
        user.fails(line, 5, "moonpen.toml:5: unknown capability 'storge'; did you mean 'storage'?");
    }
    user.writes(
        "app/moonpen.toml",
        "name = 'a'\nauthor = 'b'\nversion = '1.0.0'\ncontract = 7\ncapabilities = ['fly']",
    );
    user.succeeds("pack build app --key me.key -o app.mpack --host-capability fly");
    for line in ["run app.mpack", "pack verify app.mpack"] {
        user.fails(line, 5, "contract '7'");
    }
    user.succeeds("pack verify app.mpack --contract 7 --host-capability fly");
}

#[test]
fn a_plugin_of_another_host_is_checked_built_and_inspected() {
    let user = User::new();
    let main = "app.on('player.joined', function() world.spawn() app.emit('chat.say') end)";
    user.writes_source("1.0.0", "'events.hear=player.*', 'events.emit=chat.say', 'world.edit'", main);
    user.fails("pack build app --key me.key -o app.mpack", 5, "`--plugin`");
    let (status, findings, _) = user.runs("check app");
    assert!(status == 1 && findings.contains("`--plugin`"), "{findings}");

    let for_game = |line| user.succeeds(&format!("{line} --plugin --host-capability world.edit,events.emit"));
    assert!(for_game("check app --global world").starts_with("check passed"));
    for_game("pack build app --key me.key -o app.mpack");
    for_game("pack verify app.mpack");
    let shown = for_game("pack inspect app.mpack --global world");
    assert!(shown.contains("passed") && shown.contains("events.hear=player.*: Hear events"), "{shown}");
    assert!(user.succeeds("stubs --plugin").contains("function app.on("));
    assert!(!user.succeeds("stubs").contains("app.on"));
}

#[test]
fn a_build_warns_of_a_file_that_does_not_compile() {
    let user = User::new();
    user.writes_source("1.0.0", "", "unknown_to_the_command()");
    user.writes("app/more.lua", "x = = 1");
    let built = user.succeeds("pack build app --key me.key -o app.mpack");
    assert!(built.starts_with("warning: more.lua does not compile; see `moonpen check`\nwrote"), "{built}");
}

#[test]
fn inspect_shows_what_is_asked_for_and_by_whom() {
    let user = User::new();
    user.builds("1.0.0", "'fs.write'", "io.open('a', 'w'):write(assets.read('main.lua'))");
    user.succeeds("pack keygen other");
    let shown = user.succeeds("pack inspect app.mpack --trust other.pub");
    for part in
        ["(not trusted)", "passed", "app 1.0.0 by Example Org (signed by", "fs.write: Create", "high risk"]
    {
        assert!(shown.contains(part), "{shown}");
    }
}

#[test]
fn without_a_terminal_the_missing_options_are_listed() {
    let user = User::new();
    user.builds("1.0.0", "'storage', 'env=A', 'env=$(x)'", "print 'ran'");
    user.fails("run --allow env=A app.mpack", 4, "it needs --allow storage=FILE --allow 'env=$(x)'");
    user.builds("1.0.0", "'env=A'", "print(os.getenv 'A', os.getenv 'B')");
    assert_eq!(user.succeeds("run --allow env=A --allow env=B app.mpack"), "a\tnil\n");
    user.fails("run app.mpack", 4, "CAPABILITY_DENIED");
    user.writes("a.lua", "--[[ moonpen\ncapabilities = ['stdin']\n]] print 'ran'");
    user.fails("run a.lua", 4, "--allow stdin");
}

#[test]
fn storage_is_private_to_a_name_and_its_signer() {
    let user = User::new();
    user.builds("1.0.0", "'storage'", "storage.set('n', (storage.get 'n' or 0) + 1) print(storage.get 'n')");
    user.succeeds("pack keygen other");
    user.succeeds("pack build app --key other.key -o other.mpack");
    let counts = ["app.mpack", "app.mpack", "--trust other.pub other.mpack", "app"]
        .map(|what| user.succeeds(&format!("run --allow storage=data.db {what}")));
    assert_eq!(counts, ["1\n", "2\n", "1\n", "1\n"]);
}

#[cfg(unix)]
mod on_a_terminal {
    use std::fs::File;
    use std::io::{Read, Write};

    use super::User;

    /// Runs with these lines typed ahead, and gives the status, the output and what the terminal showed.
    fn answering(user: &User, line: &str, typed: &str) -> (i32, String, String) {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut keyboard = File::from(terminal.master);
        keyboard.write_all(typed.as_bytes()).unwrap();
        let (input, errors) = (terminal.slave.try_clone().unwrap(), terminal.slave.try_clone().unwrap());
        let output = user.start(line).stdin(input).stderr(errors).output().unwrap();
        // Other tests' processes may have inherited the terminal, so its end is marked and not waited for.
        File::from(terminal.slave).write_all(b"\0").unwrap();
        let shown =
            std::io::BufReader::new(keyboard).bytes().map(Result::unwrap).take_while(|&byte| byte != 0);
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(shown.collect()))
    }

    #[test]
    fn run_asks_and_asks_again_when_an_update_needs_it() {
        let user = User::new();
        let main = "print(os.getenv 'A')";
        let asks = |reason: &str| {
            let (status, output, shown) = answering(&user, "run app.mpack", "\n");
            assert_eq!((status, &*output), (4, ""), "{shown}");
            assert!(shown.contains(reason) && shown.contains("Allow? [y/N]"), "{shown}");
        };
        user.builds("1.0.0", "'env=A'", main);
        asks("env=A: Read");
        assert_eq!(answering(&user, "run app.mpack", "y\n").1, "a\n");
        user.builds("1.1.0", "'env=A'", main);
        assert_eq!(user.succeeds("run app.mpack"), "a\n");

        user.builds("1.0.0", "'env=A'", main);
        asks("older than version 1.1.0");
        user.builds("1.2.0", "'env=A', 'env=B'", main);
        asks("asks for more than you allowed before: env=B");
        user.builds("1.1.0", "'env=A'", main);
        user.succeeds("pack keygen other");
        user.succeeds("trust add other.pub");
        user.succeeds("pack build app --key other.key -o app.mpack");
        asks("signer has changed");
        user.fails("run app.mpack", 4, "signer has changed");
        user.succeeds("trust forget app");
        asks("not allowed it before");
    }

    #[test]
    fn run_asks_for_a_missing_scope_and_chooses_a_file_for_storage() {
        let user = User::new();
        user.writes("data/a", "text");
        user.builds(
            "1.0.0",
            "'fs.read', 'storage'",
            "print(io.open('data/a'):read(), storage.get 'k') storage.set('k', 1)",
        );
        assert_eq!(answering(&user, "run app.mpack", "y\n\n").0, 4);
        assert_eq!(answering(&user, "run app.mpack", "y\ndate\n").0, 2);
        assert_eq!(answering(&user, "run app.mpack", "y\ndata\n").1, "text\tnil\n");
        assert_eq!(user.succeeds("run app.mpack"), "text\t1\n");
    }
}
