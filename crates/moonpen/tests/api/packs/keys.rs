use std::fs;

use moonpen::{SecretKey, TrustStore};

use crate::manifests::folder;

#[test]
fn a_key_is_private_and_never_overwritten() {
    let folder = folder(&[("taken.pub", "mine")]);
    let path = |name| folder.path().join(name);
    let key = SecretKey::generate().unwrap();
    key.save(path("me.v2")).unwrap();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(path("me.v2.key")).unwrap()) & 0o777,
        0o600
    );
    for name in ["me.v2", "taken"] {
        let error = SecretKey::generate().unwrap().save(path(name)).unwrap_err();
        assert!(error.message().ends_with("it already exists"), "{error}");
    }
    assert_eq!(SecretKey::open(path("me.v2.key")).unwrap().public_key(), key.public_key());
    assert_eq!(TrustStore::open(path("me.v2.pub")).unwrap().find(&key.public_key()).unwrap().name, "me.v2");
    assert_eq!(fs::read_to_string(path("taken.pub")).unwrap(), "mine");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_key_in_the_wrong_place_is_named_and_not_shown() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let key = SecretKey::generate().unwrap();
    key.save(path("me")).unwrap();
    let text = fs::read_to_string(path("me.key")).unwrap();
    let secret = text.split(' ').nth(2).unwrap();
    fs::write(path("damaged.key"), text.replace(secret, &"0".repeat(64))).unwrap();
    for (error, cause) in [
        (TrustStore::open(path("me.key")).unwrap_err(), "this is a secret key"),
        (SecretKey::open(path("me.pub")).unwrap_err(), "this is a public key"),
        (SecretKey::open(path("damaged.key")).unwrap_err(), "damaged"),
    ] {
        assert!(error.message().contains(cause), "{error}");
        assert!(!format!("{error:?} {key:?}").contains(secret));
    }
}

#[test]
fn a_store_keeps_its_comments_and_its_revocations() {
    let [first, second] = [(); 2].map(|()| SecretKey::generate().unwrap().public_key());
    let text = format!("\u{feff}# Friends\r  moonpen-public-key 1  {first}\tFirst Friend \r\n# The end");
    let folder = folder(&[("trust", text)]);
    let path = folder.path().join("trust");
    TrustStore::update(&path, |store| store.add(second, "two\nlines").map(|()| store.revoke(first))).unwrap();
    let expected = format!(
        "# Friends\nmoonpen-revoked-key 1 {first} First Friend\n# The end\nmoonpen-public-key 1 {second} two lines\n"
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    assert!(TrustStore::update(&path, |store| store.add(first, "again")).is_err());
    fs::write(&path, format!("{expected}moonpen-public-key 1 {first}\n")).unwrap();
    assert!(TrustStore::open(&path).unwrap().find(&first).unwrap().is_revoked);
}

#[test]
fn a_damaged_store_is_an_error_and_stays_as_it_is() {
    let key = SecretKey::generate().unwrap().public_key();
    let line = format!("moonpen-public-key 1 {key} me");
    for (text, cause) in [
        (line[..50].into(), "trust:1: expected a public key"),
        (format!("{line}\n\0\0\0"), "trust:2: this is not a key"),
        (format!("{line}moonpen-revoked-key 1 {key}"), "trust:1: the line is damaged"),
        (line.replace(" 1 ", " 2 "), "has format 2"),
    ] {
        let folder = folder(&[("trust", &text)]);
        let error = TrustStore::update(folder.path().join("trust"), |store| store.add(key, "")).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(fs::read_to_string(folder.path().join("trust")).unwrap(), text);
    }
}

#[test]
fn changes_made_at_once_are_all_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/trust");
    let add =
        || TrustStore::update(&path, |store| store.add(SecretKey::generate()?.public_key(), "")).unwrap();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(add))));
    assert_eq!(TrustStore::open(&path).unwrap().keys().len(), 8);
}
