use std::fs;

use moonpen::{Bundle, ErrorCode, Origin, Pack};

use super::{Author, FILES};
use crate::manifests::{folder, run};

#[test]
fn a_pack_runs_and_has_the_hash_of_its_folder() {
    let author = Author::new();
    let bundle = Bundle::pack("a.mpack", &author.build(&FILES), &author.trust).unwrap();
    assert_eq!(run(&bundle).unwrap(), ["hello, world".into()]);
    let provenance = bundle.provenance();
    assert_eq!((provenance.origin, provenance.signer), (Origin::Pack, Some(author.key.public_key())));
    assert_eq!(provenance.hash, Bundle::folder(folder(&FILES)).unwrap().provenance().hash);
    assert_eq!(bundle.file("data/motto.txt"), Some(&b"Per aspera"[..]));
}

#[test]
fn a_build_depends_only_on_names_bytes_and_key() {
    let author = Author::new();
    let mut reversed = FILES;
    reversed.reverse();
    let elsewhere = folder(&reversed);
    let file = fs::File::options().write(true).open(elsewhere.path().join("main.lua")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    for output in ["first.mpack", "second.zip", "second.zip"].map(|name| elsewhere.path().join(name)) {
        Pack::write(&Bundle::folder(&elsewhere).unwrap(), &author.key, &output).unwrap();
        assert_eq!(fs::read(output).unwrap(), author.build(&FILES));
    }
}

#[test]
fn keys_and_hidden_files_are_never_packed() {
    let author = Author::new();
    let pem = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    let private =
        [(".git/config", ""), ("lib/.git", ""), (".env", ""), ("id_ed25519", pem), ("lib/OLD.KEY", "")];
    let folder = folder(&[&FILES[..], &private].concat());
    author.key.save(folder.path().join("me")).unwrap();
    fs::copy(folder.path().join("me.key"), folder.path().join("data/backup.lua")).unwrap();
    let bundle = Bundle::folder(&folder).unwrap();
    assert_eq!(
        bundle.left_out(),
        [".env", ".git", "data/backup.lua", "id_ed25519", "lib/.git", "lib/OLD.KEY", "me.key", "me.pub"]
    );
    assert_eq!(Pack::build(&bundle, &author.key).unwrap(), author.build(&FILES));
}

#[test]
fn empty_files_and_names_in_any_script_survive() {
    let author = Author::new();
    let pack = author.build(&[&FILES[..], &[("data/月 の  café.txt", "")]].concat());
    assert_eq!(Bundle::pack("a", &pack, &author.trust).unwrap().file("data/月 の  café.txt"), Some(&[][..]));
}

#[test]
fn a_file_that_compresses_as_far_as_any_can_survives() {
    let (author, zeros) = (Author::new(), "\0".repeat(8 << 20));
    let pack = author.build(&[&FILES[..], &[("zeros", &zeros)]].concat());
    assert!(Bundle::pack("a", &pack, &author.trust).unwrap().file("zeros") == Some(zeros.as_bytes()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_no_pack_could_hold_is_refused() {
    let refusal = |folder: &tempfile::TempDir| {
        let error = Bundle::folder(folder).and_then(|bundle| Pack::build(&bundle, &Author::new().key));
        error.unwrap_err().to_string()
    };
    for (name, cause) in
        [("Main.lua", "collide"), ("Lib/b.lua", "collide"), ("a\nb", "control"), ("a\\b", "'\\'")]
    {
        let message = refusal(&folder(&[&FILES[..], &[(name, "")]].concat()));
        assert!(message.contains(cause), "{message}");
    }
    let linked = folder(&FILES);
    std::os::unix::fs::symlink("main.lua", linked.path().join("other.lua")).unwrap();
    assert!(refusal(&linked).contains("'other.lua' is a link"));
    let large = folder(&FILES);
    fs::File::create(large.path().join("large")).unwrap().set_len(1 << 30).unwrap();
    assert!(refusal(&large).contains("more than 256MiB"));
}

#[test]
fn a_path_is_opened_as_what_it_is_and_a_pack_is_never_tried_as_a_script() {
    let author = Author::new();
    let pack = author.build(&FILES);
    let files = folder(&[
        ("a.lua", &b"return 1"[..]),
        ("a.MPACK", b"return 1"),
        ("b.lua", &pack),
        ("c", &pack[..99]),
    ]);
    let open = |path: std::path::PathBuf| {
        let opened = Bundle::open(path, 100, || Ok(author.trust.clone()));
        opened.map(|bundle| bundle.provenance().origin).map_err(|error| error.code())
    };
    assert_eq!(open(folder(&FILES).path().into()), Ok(Origin::Folder));
    assert_eq!(open(files.path().join("a.lua")), Ok(Origin::Script));
    assert_eq!(open(files.path().join("b.lua")), Ok(Origin::Pack));
    assert_eq!(open(files.path().join("a.MPACK")), Err(ErrorCode::UntrustedPack));
    assert_eq!(open(files.path().join("c")), Err(ErrorCode::UntrustedPack));
}

#[test]
fn a_build_replaces_only_a_pack() {
    let (author, folder) = (Author::new(), folder(&FILES));
    let main = folder.path().join("main.lua");
    let error = Pack::write(&Bundle::folder(&folder).unwrap(), &author.key, &main).unwrap_err();
    assert!(error.message().ends_with("it exists and is not a pack"), "{error}");
    assert_eq!(fs::read_to_string(main).unwrap(), FILES[1].1);
}
