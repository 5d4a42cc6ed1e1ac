//! Files that the first release wrote, which every later one must open. The key is public, and signs nothing else.

use moonpen::{Bundle, Consent, ConsentStore, Pack, SecretKey, TrustStore};

use crate::manifests::{folder, run};

const HASH: &str = "a9041c7d4da0bb457238bae4903d2bebb2ceb77a6ffcf9251813f6750bc5b18a";

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/format-1/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn greeter(trust: &str) -> Bundle {
    Bundle::pack_file(fixture("greeter.mpack"), &TrustStore::open(fixture(trust)).unwrap()).unwrap()
}

#[test]
fn a_pack_of_format_1_runs() {
    for bundle in ["example.pub", "trust"].map(greeter) {
        assert_eq!(bundle.provenance().hash.to_string(), HASH);
        assert_eq!(run(&bundle).unwrap(), ["hello, world".into(), "Per aspera".into()]);
    }
}

#[test]
fn a_key_of_format_1_signs() {
    let files = Bundle::folder(folder(&Vec::from_iter(greeter("trust").files()))).unwrap();
    let pack = Pack::build(&files, &SecretKey::open(fixture("example.key")).unwrap()).unwrap();
    let trust = TrustStore::open(fixture("example.pub")).unwrap();
    assert_eq!(Bundle::pack("again", &pack, &trust).unwrap().provenance().hash.to_string(), HASH);
}

#[test]
fn stores_of_format_1_open() {
    let trust = TrustStore::open(fixture("trust")).unwrap();
    let keys: Vec<_> = trust.keys().iter().map(|listed| (&*listed.name, listed.is_revoked)).collect();
    assert_eq!(keys, [("example", false), ("retired", true)]);
    let consent = ConsentStore::at(fixture("consent.json")).recall(greeter("trust").provenance()).unwrap();
    assert_eq!(consent, Consent::Given(vec!["storage=greeter.db".into(), "env=LANG".into()]));
}
