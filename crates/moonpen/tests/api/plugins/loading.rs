use std::fs;

use moonpen::plugins::{Plugin, State};
use moonpen::{Activity, Budget, Bundle, ErrorCode, Source};
use tempfile::TempDir;

use super::stage::{Journal, Stage, limits, plugin};

fn folder(capabilities: &str, files: &[(&str, &str)]) -> (TempDir, Bundle) {
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!(
        "name = 'mod'\nversion = '1.0.0'\nauthor = 'A'\ncontract = '1'\ncapabilities = [{capabilities}]"
    );
    for (name, text) in files.iter().chain([&("moonpen.toml", &*manifest)]) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let bundle = Bundle::folder(folder.path()).unwrap();
    (folder, bundle)
}

#[test]
fn a_folder_has_its_modules_however_large() {
    let large =
        |word: &str| format!("note('loading {word}') {} return '{word}'", "do local _ = 1 end ".repeat(2000));
    let (big, init) = (large("big"), large("init"));
    let main = format!("note('main') note((require 'small'), (require 'lib.big'), (require 'lib')) --{big}");
    let files = [
        ("main.lua", &*main),
        ("small.lua", "return 'small'"),
        ("lib/big.lua", &big),
        ("lib/init.lua", &init),
    ];
    let mut stage = Stage::new();
    let id = stage.start(Plugin::new(folder("", &files).1).limits(limits()));
    assert_eq!(stage.notes(), ["main", "loading big", "loading init", "small big init"]);
    assert_eq!(&*stage.of(id).name, "mod");
}

#[test]
fn a_plugin_gets_what_its_manifest_asks_for_and_the_host_grants() {
    let main = "note((pcall(step)), (pcall(follow)), (pcall(raw.press)), (pcall(app.emit, 'a')), (pcall(app.emit, 'b')))";
    let (_, bundle) = folder("'move', 'raw', 'events.emit=a'", &[("main.lua", main)]);
    let mut stage = Stage::new();
    stage.start(Plugin::new(bundle).limits(limits()).grant("move").grant("camera").emits("a").emits("b"));
    assert_eq!(stage.notes(), ["mod steps", "true false false true false"]);
}

#[test]
fn a_wide_grant_of_events_is_cut_to_the_manifests() {
    let main = "for _, name in ipairs {'chat.said', 'chat.left', 'score', 'other'} do note((pcall(app.on, name, print))) end";
    let (_, bundle) = folder("'events.hear=chat.*', 'events.hear=score'", &[("main.lua", main)]);
    let mut stage = Stage::new();
    stage.start(Plugin::new(bundle.clone()).named("all").hears("*"));
    assert_eq!(stage.notes(), ["true", "true", "true", "false"]);
    stage.start(Plugin::new(bundle).named("some").hears("chat.said").hears("other"));
    assert_eq!(stage.notes(), ["true", "false", "false", "false"]);
}

#[test]
fn a_manifest_can_lower_budgets_but_not_raise_them() {
    let mut stage = Stage::new();
    let low = stage.script("low", "--[[ moonpen\nlimits.fuel = 1000\n]] for _ = 1, 1e4 do end");
    stage.assert_exceeded(low, Budget::Fuel);
    let high = stage.script("high", "--[[ moonpen\nlimits.memory = '1GiB'\n]] local _ = ('x'):rep(2e7)");
    stage.assert_exceeded(high, Budget::Memory);
    assert_eq!(stage.failure(high).message(), "exceeded the memory budget of 8MiB");
}

#[test]
fn what_cannot_be_loaded_leaves_nothing_behind() {
    let mut stage = Stage::new();
    let cases = [
        (plugin("p", "x = = 1"), ErrorCode::SyntaxError),
        (plugin("p", "").grant("teleport"), ErrorCode::InvalidArgument),
        (plugin("p", "").grant("storage"), ErrorCode::InvalidArgument),
        (plugin("p", "--[[ moonpen\ncapabilities = ['teleport']\n]]"), ErrorCode::InvalidManifest),
        (plugin("p", &format!("return {{{}}}", "{1},".repeat(1_000_000))), ErrorCode::BudgetExceeded),
    ];
    for (plugin, code) in cases {
        assert_eq!(stage.load(plugin).unwrap_err().code(), code);
    }
    let id = stage.start(Plugin::new(Bundle::script(Source::new("mods/p.lua", "").unwrap()).unwrap()));
    assert_eq!((stage.plugins(), stage.find("p"), stage.of(id).state), (vec![id], Some(id), State::Running));
}

#[test]
fn the_script_api_is_in_the_registry() {
    let stage = Stage::new();
    let names: Vec<_> = stage.registry().functions().map(|function| function.name.clone()).collect();
    for name in
        ["app.on", "app.off", "app.emit", "app.log", "task.wait", "task.every", "lease.acquire", "step"]
    {
        assert!(names.contains(&name.into()), "{name}");
    }
}

#[cfg(feature = "packs")]
#[test]
fn stored_data_is_private_to_a_plugin_and_its_signer() {
    use std::thread;
    use std::time::Duration;

    use moonpen::{Pack, SecretKey, Storage, TrustStore};

    let main = "local runs = (storage.get('runs') or 0) + 1 storage.set('runs', runs) note(runs)";
    let (folder, unsigned) = folder("'storage'", &[("main.lua", main)]);
    let [ours, theirs] = [(); 2].map(|()| {
        let (key, mut trust) = (SecretKey::generate().unwrap(), TrustStore::default());
        trust.add(key.public_key(), "author").unwrap();
        Bundle::pack("mod.mpack", &Pack::build(&unsigned, &key).unwrap(), &trust).unwrap()
    });
    let storage = Storage::open(folder.path().join("data.db")).unwrap();
    let mut stage = Stage::with(|builder| builder.storage(&storage));
    let mut runs_of = |plugin: Plugin| {
        let id = stage.load(plugin.grant("storage").limits(limits())).unwrap();
        while stage.of(id).state == State::Starting {
            stage.settle();
            thread::sleep(Duration::from_millis(1));
        }
        stage.unload(id).unwrap();
        stage.journal.take().concat()
    };
    let order = [&ours, &ours, &theirs, &unsigned, &ours];
    assert_eq!(order.map(|bundle| runs_of(Plugin::new(bundle.clone()))), ["1", "2", "1", "1", "3"]);
    assert_eq!(runs_of(Plugin::new(ours).named("twin")), "1");
}

#[test]
fn the_script_api_is_recorded_like_any_other() {
    let records = Journal::default();
    let sink = records.clone();
    let activity = Activity::new().sink(move |record| {
        sink.add(record.to_json());
        Ok(())
    });
    let script = "pcall(app.on, 'secret', print) pcall(lease.acquire, 'camera') task.spawn(task.wait)";
    let plugin = Plugin::script("p", script).unwrap();
    let mut stage = Stage::new();
    stage.start(plugin.configure(move |builder| Ok(builder.activity(activity.clone()))));
    stage.settle();
    let records = records.take();
    let has = |words: &[&str]| records.iter().any(|record| words.iter().all(|word| record.contains(word)));
    assert!(has(&["app.on", "events.hear", "secret", "CAPABILITY_DENIED"]), "{records:#?}");
    assert!(has(&["lease.acquire", "camera", "CAPABILITY_DENIED"]) && has(&["task.wait"]), "{records:#?}");
}
