use std::assert_matches;
use std::fs;

use moonpen::{Consent, ConsentStore, Provenance};

use super::Author;
use crate::manifests::{MANIFEST, folder, script};

fn release(author: &Author, version: &str, capabilities: &str) -> Provenance {
    let manifest = MANIFEST.replace("1.0.0", version).replace("\"storage\"", capabilities);
    author.verified(&manifest, "").provenance().clone()
}

#[test]
fn an_answer_holds_until_an_update_asks_for_more_changes_signer_or_goes_back() {
    let (folder, author) = (tempfile::tempdir().unwrap(), Author::new());
    let store = ConsentStore::at(folder.path().join("consent.json"));
    let recall = |version, capabilities| store.recall(&release(&author, version, capabilities)).unwrap();
    assert_eq!(recall("1.9.0", "'env=A'"), Consent::NotAsked);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    let given = Consent::Given(vec!["env=A".into()]);
    store.remember(&release(&author, "1.9.0", "'env=A'"), &["env=A".into()]).unwrap();
    assert_eq!(recall("1.9.0", "'env=A'"), given);
    assert_eq!(
        recall("2.0.0", "'env=A', 'env=B'").to_string(),
        "It asks for more than you allowed before: env=B."
    );
    assert_eq!(recall("1.10.0", "'env=A'"), given);
    assert_eq!(recall("1.9.0", "'env=A'"), Consent::WentBack("1.10.0".into()));
    assert_eq!(recall("1.10.0-rc.1", "'env=A'"), Consent::WentBack("1.10.0".into()));
    let other = release(&Author::new(), "1.10.0", "'env=A'");
    assert_eq!(store.recall(&other).unwrap(), Consent::SignerChanged(author.key.public_key()));

    assert_eq!(recall("1.11.0", ""), given);
    assert_matches!(recall("1.12.0", "'env=A'"), Consent::AsksForMore(_));
    assert!(store.forget("greeter").unwrap());
    assert_eq!(recall("1.11.0", ""), Consent::NotAsked);
}

#[test]
fn unsigned_code_cannot_use_or_replace_the_answer_for_a_pack() {
    let folder = tempfile::tempdir().unwrap();
    let store = ConsentStore::at(folder.path().join("consent.json"));
    let pack = release(&Author::new(), "1.0.0", "'stdin'");
    store.remember(&pack, &["stdin".into()]).unwrap();
    let impostor =
        script("--[[ moonpen\nname = 'greeter'\nversion = '1.0.0'\ncapabilities = ['stdin']\n]]").unwrap();
    store.remember(impostor.provenance(), &[]).unwrap();
    assert_eq!(store.recall(impostor.provenance()).unwrap(), Consent::Unsigned);
    assert_eq!(store.recall(&pack).unwrap(), Consent::Given(vec!["stdin".into()]));
}

#[test]
fn a_damaged_record_is_an_error_and_stays_as_it_is() {
    let pack = release(&Author::new(), "1.0.0", "");
    for (text, cause) in [(r#"{"format": 1, "pac"#, "is damaged"), (r#"{"format": 2}"#, "has format 2")] {
        let folder = folder(&[("consent.json", text)]);
        let store = ConsentStore::at(folder.path().join("consent.json"));
        assert!(store.recall(&pack).unwrap_err().message().contains(cause));
        assert!(store.remember(&pack, &[]).unwrap_err().message().contains(cause));
        assert_eq!(fs::read_to_string(folder.path().join("consent.json")).unwrap(), text);
    }
}
