//! Times the verifying and opening of 10 MB packs against unzipping and hashing them.
//!
//! Takes the number of rounds, and prints a JSON list of each shape's name and its two best times in milliseconds.
#![forbid(unsafe_code)]

use std::fs;
use std::hint::black_box;
use std::io::{Cursor, Read};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use moonpen::{Bundle, Pack, Sandbox, SecretKey, TrustStore};
use sha2::{Digest, Sha256};

const BYTES: usize = 10_000_000;
const MANIFEST: &str = "name = 'bench'\nversion = '1.0.0'\nauthor = 'Example Org'\ncontract = '1'";

type Filler = fn(&mut Rng, usize) -> Vec<u8>;

/// A name, the number of files, and what is in them.
const SHAPES: [(&str, usize, Filler); 4] =
    [("media/1", 1, media), ("media/5000", 5000, media), ("text/10", 10, text), ("text/5000", 5000, text)];

fn main() -> Result<()> {
    let rounds: u32 = std::env::args().nth(1).context("give the number of rounds")?.parse()?;
    let (key, mut trust) = (SecretKey::generate()?, TrustStore::default());
    trust.add(key.public_key(), "bench")?;
    let mut rows = Vec::new();
    for (name, files, fill) in SHAPES {
        let scratch = tempfile::tempdir()?;
        let path = scratch.path().join("bench.mpack");
        Pack::write(&folder(scratch.path(), files, fill)?, &key, &path)?;
        let (mut baseline_ms, mut moonpen_ms) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..rounds {
            baseline_ms = baseline_ms.min(timed(|| unzip_and_hash(&path))?);
            moonpen_ms = moonpen_ms.min(timed(|| verify_and_open(&path, &trust))?);
        }
        rows.push((name, baseline_ms, moonpen_ms));
    }
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}

/// The milliseconds that it takes, once it has been seen to unpack all the bytes.
fn timed(work: impl FnOnce() -> Result<usize>) -> Result<f64> {
    let start = Instant::now();
    let bytes = work()?;
    let elapsed = start.elapsed();
    ensure!(bytes >= BYTES, "only {bytes} bytes were unpacked");
    Ok(elapsed.as_secs_f64() * 1e3)
}

fn unzip_and_hash(path: &Path) -> Result<usize> {
    let mut archive = zip::ZipArchive::new(Cursor::new(fs::read(path)?))?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let mut file = archive.by_index(index)?;
        let mut bytes = Vec::with_capacity(file.size() as usize);
        file.read_to_end(&mut bytes)?;
        black_box(Sha256::digest(&bytes));
        files.push(bytes);
    }
    Ok(files.iter().map(Vec::len).sum())
}

fn verify_and_open(path: &Path, trust: &TrustStore) -> Result<usize> {
    let bundle = Bundle::pack_file(path, trust)?;
    black_box(Sandbox::builder().build_for(&bundle)?);
    Ok(bundle.files().map(|(_, bytes)| bytes.len()).sum())
}

fn folder(path: &Path, files: usize, fill: Filler) -> Result<Bundle> {
    let mut rng = Rng::with_seed(1);
    fs::write(path.join("moonpen.toml"), MANIFEST)?;
    fs::write(path.join("main.lua"), "return 1")?;
    for number in 0..files {
        let folder = path.join(format!("assets/level-{}", number % 50));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("item-{number}.dat")), fill(&mut rng, BYTES / files))?;
    }
    Ok(Bundle::folder(path)?)
}

/// Bytes that do not compress, as those of images and sounds do not.
fn media(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill(&mut bytes);
    bytes
}

fn text(rng: &mut Rng, length: usize) -> Vec<u8> {
    let line = || format!("items[{}] = {{ price = {}, stock = {} }}\n", rng.u16(..), rng.u8(..), rng.u8(..));
    std::iter::repeat_with(line).flat_map(String::into_bytes).take(length).collect()
}
