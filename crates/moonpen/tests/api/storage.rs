//! Storage: what is kept, for whom, and what becomes of a bad file.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use bstr::ByteSlice;
use moonpen::{Budget, Builder, ErrorCode, MAX_DEPTH, Owner, Sandbox, Storage, Table, Value};
use pollster::block_on;
use tempfile::TempDir;

fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data.db");
    (folder, path)
}

fn every_kind() -> Value {
    let items: [Value; 6] =
        [true.into(), false.into(), Value::Null, i64::MIN.into(), 0.5.into(), b"\0\xff"[..].into()];
    let empties = Table::new().with("list", Table::array([0; 0])).with("map", Table::new());
    Table::array(items).with("empty", empties).with(2.5, "float key").into()
}

fn signed() -> Owner {
    Owner::signed("greeter", [7; 32])
}

/// The message of the refusal, which must have left the file as it was.
#[track_caller]
fn refusal(path: &Path) -> String {
    let before = fs::read(path).unwrap();
    let error = Storage::open(path).unwrap_err();
    assert!(fs::read(path).unwrap() == before, "the file was changed: {error}");
    assert_eq!(error.code(), ErrorCode::InvalidArgument);
    assert!(error.message().contains("data.db"), "{error}");
    error.message().into()
}

#[test]
fn format_1_opens() {
    let (_folder, path) = scratch();
    fs::write(&path, include_bytes!("storage_format_1.db")).unwrap();
    let storage = Storage::open(&path).unwrap();
    let value = block_on(storage.get(&signed(), "every kind")).unwrap();
    assert_eq!(value, every_kind());
    let empties = value.as_table().unwrap().get("empty").unwrap().as_table().unwrap();
    let is_array = |name| empties.get(name).unwrap().as_table().unwrap().is_array();
    assert!(is_array("list") && !is_array("map"));
    assert_eq!(block_on(storage.get(&Owner::default(), "count")).unwrap(), 3.into());
    // The count of bytes is part of the format too: 64, the key's 5 and the value's 9.
    assert!(block_on(storage.clone().with_quota(2 * 78 - 1).set(&Owner::default(), "other", 4)).is_err());
    block_on(storage.with_quota(2 * 78).set(&Owner::default(), "other", 4)).unwrap();
}

#[test]
fn values_outlast_the_handle_and_nil_removes() {
    let (_folder, path) = scratch();
    let storage = Storage::open(&path).unwrap();
    for key in ["b", "", "a", "gone"] {
        block_on(storage.set(&signed(), key, every_kind())).unwrap();
    }
    block_on(storage.set(&signed(), "gone", Value::Nil)).unwrap();
    drop(storage);
    let storage = Storage::open(&path).unwrap();
    assert_eq!(block_on(storage.keys(&signed())).unwrap(), [&b""[..], b"a", b"b"]);
    assert_eq!(block_on(storage.get(&signed(), "a")).unwrap(), every_kind());
    assert_eq!(block_on(storage.get(&signed(), "gone")).unwrap(), Value::Nil);
}

#[test]
fn owners_share_nothing() {
    let (_folder, path) = scratch();
    let storage = Storage::open(&path).unwrap();
    let owners = [
        Owner::default(),
        Owner::unsigned("a"),
        Owner::unsigned("ab"),
        Owner::signed("a", "b"),
        Owner::signed("a", "c"),
        Owner::signed("", "ab"),
    ];
    for (owner, number) in owners.iter().zip(0..) {
        block_on(storage.set(owner, "key", number)).unwrap();
    }
    for (owner, number) in owners.iter().zip(0..) {
        assert_eq!(block_on(storage.get(owner, "key")).unwrap(), Value::Integer(number));
        assert_eq!(block_on(storage.keys(owner)).unwrap(), [b"key"]);
    }
}

#[test]
fn the_quota_counts_what_an_owner_holds() {
    let (_folder, path) = scratch();
    let storage = Storage::open(&path).unwrap().with_quota(1000);
    let set = |storage: &Storage, key, len| block_on(storage.set(&signed(), key, vec![0_u8; len]));
    for _ in 0..3 {
        set(&storage, "a", 800).unwrap();
    }
    assert_eq!(set(&storage, "b", 200).unwrap_err().budget(), Some(Budget::Storage));
    assert_eq!(set(&storage, "a", 1000).unwrap_err().budget(), Some(Budget::Storage));
    assert_eq!(block_on(storage.get(&signed(), "a")).unwrap(), vec![0_u8; 800].into());
    block_on(storage.set(&Owner::default(), "a", vec![0_u8; 800])).unwrap();

    let lowered = storage.clone().with_quota(10);
    set(&lowered, "a", 700).unwrap();
    assert!(set(&lowered, "a", 701).is_err());
    block_on(lowered.set(&signed(), "a", Value::Nil)).unwrap();
    set(&storage, "b", 900).unwrap();
}

#[test]
fn values_past_the_limits_are_refused_at_once() {
    let (_folder, path) = scratch();
    let storage = Storage::open(&path).unwrap();
    let set = |key: &str, value: &Value| block_on(storage.set(&signed(), key, value.clone()));
    let nested = |depth, width| (0..depth).fold(1.into(), |inner, _| Table::array(vec![inner; width]).into());
    set("deep", &nested(MAX_DEPTH, 1)).unwrap();
    assert_eq!(block_on(storage.get(&signed(), "deep")).unwrap(), nested(MAX_DEPTH, 1));
    assert_eq!(set("deeper", &nested(MAX_DEPTH + 1, 1)).unwrap_err().code(), ErrorCode::InvalidArgument);
    assert_eq!(set("shared", &nested(100, 2)).unwrap_err().budget(), Some(Budget::Storage));
    assert_eq!(set(&"k".repeat(1025), &true.into()).unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn threads_that_open_one_file_share_it() {
    let (_folder, path) = scratch();
    thread::scope(|scope| {
        for writer in 0..4 {
            let path = &path;
            scope.spawn(move || {
                for round in 0..4 {
                    block_on(Storage::open(path).unwrap().set(&signed(), [writer, round], true)).unwrap();
                }
            });
        }
    });
    assert_eq!(block_on(Storage::open(&path).unwrap().keys(&signed())).unwrap().len(), 16);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn an_empty_file_is_a_new_one() {
    let (_folder, path) = scratch();
    fs::write(&path, "").unwrap();
    block_on(Storage::open(&path).unwrap().set(&signed(), "a", 1)).unwrap();
    assert_eq!(block_on(Storage::open(&path).unwrap().get(&signed(), "a")).unwrap(), 1.into());
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let (folder, path) = scratch();
    for text in ["x", &"notes\n".repeat(5000)] {
        fs::write(&path, text).unwrap();
        assert!(refusal(&path).contains("not a Moonpen storage file"));
    }
    for (table, expected) in [("theirs", "not a Moonpen storage file"), ("moonpen", "it has format 2")] {
        fs::remove_file(&path).unwrap();
        let database = redb::Database::create(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        let table = redb::TableDefinition::<&str, u64>::new(table);
        transaction.open_table(table).unwrap().insert("format", 2).unwrap();
        transaction.commit().unwrap();
        assert!(refusal(&path).contains("another process has it open"));
        drop(database);
        assert!(refusal(&path).contains(expected));
    }
    assert!(Storage::open(folder.path()).unwrap_err().message().contains("not a regular file"));
    assert!(Storage::open(folder.path().join("missing/data.db")).unwrap_err().message().contains("No such"));
}

#[test]
fn damage_is_refused_or_harmless() {
    let (_folder, path) = scratch();
    let sound = include_bytes!("storage_format_1.db");
    for len in [9, 100, 320, 4096, sound.len() / 2, sound.len() - 1] {
        fs::write(&path, &sound[..len]).unwrap();
        assert!(refusal(&path).contains("damaged"), "cut to {len}");
    }
    let used: Vec<_> = (0..sound.len()).filter(|&at| at < 320 || sound[at] != 0).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let (mut bytes, at) = (sound.to_vec(), *random.choice(&used).unwrap());
        bytes[at] ^= random.u8(1..);
        fs::write(&path, bytes.clone()).unwrap();
        match Storage::open(&path) {
            Ok(storage) => assert_eq!(block_on(storage.get(&signed(), "every kind")).unwrap(), every_kind()),
            Err(error) => {
                assert!(error.message().contains("damaged"), "byte {at}: {error}");
                assert!(fs::read(&path).unwrap() == bytes, "byte {at}");
                refused += 1;
            }
        }
    }
    assert!(refused > 20);
}

const WRITER_FILE: &str = "MOONPEN_TEST_STORAGE_WRITER";

/// Runs the test below in another process, as the writer.
fn start_writer(path: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["storage::what_was_acknowledged_survives_a_kill", "--exact", "--nocapture"]);
    command.env(WRITER_FILE, path).stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
}

#[test]
fn what_was_acknowledged_survives_a_kill() {
    let text_of = |number: u32| format!("<{number}>").repeat(300);
    if let Some(path) = env::var_os(WRITER_FILE) {
        let storage = Storage::open(path).unwrap();
        for number in block_on(storage.keys(&signed())).unwrap().len() as u32..=u32::MAX {
            block_on(storage.set(&signed(), number.to_be_bytes(), text_of(number))).unwrap();
            eprintln!("{number}");
        }
    }
    let (_folder, path) = scratch();
    for round in 1..=5 {
        let mut writer = start_writer(&path);
        let lines = BufReader::new(writer.stderr.take().unwrap()).lines();
        let mut acknowledged = lines.map(|line| line.unwrap().parse::<u32>().unwrap());
        let last = acknowledged.nth(3 * round).unwrap();
        assert!(Storage::open(&path).unwrap_err().message().contains("another process has it open"));
        writer.kill().unwrap();
        writer.wait().unwrap();
        let last = acknowledged.last().unwrap_or(last);

        // Damage to the last commit must not pass for a crash during it.
        let (_other, copy) = scratch();
        let text = text_of(last);
        fs::write(&copy, fs::read(&path).unwrap().replace(&text, "x".repeat(text.len()))).unwrap();
        assert!(refusal(&copy).contains("damaged"));

        let storage = Storage::open(&path).unwrap();
        for number in 0..=last {
            assert_eq!(
                block_on(storage.get(&signed(), number.to_be_bytes())).unwrap(),
                text_of(number).into()
            );
        }
    }
}

fn granted(path: &Path) -> Builder {
    Sandbox::builder().grant(&format!("storage={}", path.display())).unwrap()
}

#[test]
fn scripts_keep_plain_data() {
    let (_folder, path) = scratch();
    let source = r"
        storage.set('record', { 1, 2.0, nil, 4, name = 'a\0b', [true] = json.null, list = json.array {} })
        storage.set('off', false)
        storage.set('gone', 1)
        storage.set('gone', nil)";
    granted(&path).build().run(source).unwrap();
    let source = r"
        local record = storage.get 'record'
        assert(math.type(record[1]) == 'integer' and math.type(record[2]) == 'float' and not record[3] and record[4] == 4)
        assert(record.name == 'a\0b' and record[true] == json.null and json.encode(record.list) == '[]')
        assert(storage.get 'off' == false and storage.get 'gone' == nil)
        return table.concat(storage.keys(), ' ')";
    assert_eq!(granted(&path).build().eval::<String>(source).unwrap(), "off record");
}

#[test]
fn scripts_are_refused_what_cannot_be_kept() {
    let (_folder, path) = scratch();
    let mut sandbox = granted(&path).build();
    for arguments in
        ["'k', print", "'k', { { io.stdout } }", "'k', { [print] = 1 }", "'k', cycle", "nil, 1", "{}, 1"]
    {
        let error =
            sandbox.run(format!("local cycle = {{}} cycle[1] = cycle storage.set({arguments})")).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{arguments}: {error}");
    }
    let error = sandbox.run("pcall(storage.set, 'k', ('x'):rep(4 << 20))").unwrap_err();
    assert_eq!(error.budget(), Some(Budget::Storage));
    assert_eq!(sandbox.eval::<i64>("return #storage.keys()").unwrap(), 0);
    sandbox.grants().revoke("storage");
    for source in ["storage.get 'k'", "storage.set('k', 1)", "storage.keys()"] {
        assert_eq!(sandbox.run(source).unwrap_err().code(), ErrorCode::CapabilityDenied);
        assert_eq!(Sandbox::new().run(source).unwrap_err().code(), ErrorCode::CapabilityDenied);
    }
}

#[test]
fn the_owner_holds_in_any_order_and_in_forks() {
    let (_folder, path) = scratch();
    let (storage, spec) = (Storage::open(&path).unwrap(), format!("storage={}", path.display()));
    block_on(storage.set(&signed(), "key", true)).unwrap();
    let has_key = |mut sandbox: Sandbox| sandbox.eval::<bool>("return storage.get 'key' == true").unwrap();
    let owned = || Sandbox::builder().storage_owner(signed());
    let mut late = owned().build();
    late.grant(&spec).unwrap();
    assert!(has_key(late));
    assert!(has_key(owned().grant(&spec).unwrap().build()));
    assert!(has_key(granted(&path).storage_owner(signed()).build()));
    let template = Sandbox::builder().storage(&storage, signed()).unwrap().build().into_template().unwrap();
    assert!(has_key(template.fork()));
    assert!(!has_key(template.builder().storage_owner(Owner::unsigned("greeter")).build()));
    assert!(!has_key(granted(&path).build()));
}

#[test]
fn no_script_reaches_the_file_itself() {
    let (folder, path) = scratch();
    let [read, write] = ["read", "write"].map(|access| format!("fs.{access}={}", folder.path().display()));
    assert!(granted(&path).grant(&write).err().unwrap().message().contains("overlaps the storage file"));
    let writer = || Sandbox::builder().grant(&write).unwrap();
    assert!(writer().storage(&Storage::open(&path).unwrap(), signed()).is_err());
    assert!(writer().build().grant(&format!("storage={}", path.display())).is_err());
    let mut reader = granted(&path).grant(&read).unwrap().build();
    assert_eq!(reader.run("io.open 'data.db'").unwrap_err().code(), ErrorCode::CapabilityDenied);
}
