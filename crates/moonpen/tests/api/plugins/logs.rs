use std::io;
use std::sync::{Arc, Mutex};

use moonpen::Redactor;
use moonpen::plugins::{PluginLimits, Rate};

use super::stage::{Stage, limits, plugin};

struct Shared(Arc<Mutex<Vec<u8>>>);

impl io::Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

thread_local! {
    static WRITTEN: Arc<Mutex<Vec<u8>>> = Arc::default();
}

/// The lines that `tracing` gets from this thread. The subscriber is global, since one for the thread would race with
/// other tests for `tracing`'s cache of what is enabled.
fn logged(work: impl FnOnce(&mut Stage)) -> Vec<String> {
    let format = tracing_subscriber::fmt().without_time().with_target(false);
    let _ = format.with_writer(|| Shared(WRITTEN.with(Arc::clone))).try_init();
    WRITTEN.with(|written| written.lock().unwrap().clear());
    work(&mut Stage::new());
    let text = WRITTEN.with(|written| String::from_utf8(written.lock().unwrap().clone()).unwrap());
    text.lines().map(|line| line.trim().into()).collect()
}

#[test]
fn logs_prints_and_errors_reach_tracing_with_the_plugins_name() {
    let lines = logged(|stage| {
        let script = "app.log('a', 1, {2}) print('b') io.stderr:write('c\\n') io.write('d', 'e')
            app.on('e', function() error('f') end) app.on('e', function() quit() end)";
        stage.script("p", script);
        stage.notes_of("e");
    });
    let expected = [
        "INFO a\t1\t{2}",
        "INFO b",
        "WARN c",
        "INFO de",
        "WARN error: RUNTIME_ERROR: p.lua:2: f",
        "WARN stopped: TERMINATED: bye",
    ];
    assert_eq!(lines, expected.map(|line| format!("{line} plugin=\"p\"")));
}

#[test]
fn lines_are_redacted_cut_and_inert() {
    let lines = logged(|stage| {
        let script = "app.log('the blue heron') print('ada@example.org') app.log {chat = 'psst'}
            app.log('one\\ntwo\\27[2J') app.log(('x '):rep(510) .. 'blue heron' .. ('y'):rep(1e6)) error('blue heron')";
        let redactor = Redactor::new().secret("blue heron").private_field("chat");
        stage.start(plugin("p", script).configure(move |builder| Ok(builder.redactor(redactor.clone()))));
    });
    assert_eq!(lines.len(), 6, "{lines:?}");
    assert!(lines.iter().all(|line| line.len() < 1100));
    for hidden in ["blue", "ada@", "psst", "\x1b"] {
        assert!(!lines.concat().contains(hidden), "{hidden}");
    }
}

#[test]
fn errors_and_prints_are_under_the_log_rate() {
    let lines = logged(|stage| {
        let script =
            "io.write(('x\\n'):rep(3)) app.on('e', function() io.write(('\\n'):rep(100)) error('y') end)";
        let id =
            stage.start(plugin("p", script).limits(PluginLimits { logs: Rate::per_second(5), ..limits() }));
        stage.notes_of("e");
        let usage = stage.of(id).usage;
        assert_eq!((usage.logs, usage.logs_dropped, usage.errors), (5, 99, 1));
    });
    assert_eq!(lines.len(), 5);
}

#[test]
fn an_unfinished_line_is_logged_however_the_call_ends() {
    let lines = logged(|stage| {
        stage.script("exits", "io.write('one') os.exit()");
        let waits = stage.script("waits", "io.write('two') ask('?')");
        stage.stop(waits).unwrap();
    });
    assert_eq!(lines, ["INFO one plugin=\"exits\"", "INFO two plugin=\"waits\""]);
}
