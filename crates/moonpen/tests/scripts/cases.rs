//! The cases that run to their end: `semantics`, `own`, `confined` and `real`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use libtest_mimic::{Failed, Trial};
use moonpen::{Program, Value};

use crate::c_lua;
use crate::modes::{Run, Script, compare};

/// Debian has no Lua 5.4 builds of some of the libraries that `real` uses, though their source suits it.
const DEBIAN_FOLDERS: &[&str] = &["/usr/share/lua/5.3", "/usr/share/lua/5.1"];

/// Each package, with a module that shows it to be installed.
const DEBIAN_PACKAGES: &[(&str, &str)] = &[
    ("lua-dkjson", "dkjson.lua"),
    ("lua-luassert", "luassert"),
    ("lua-penlight", "pl"),
    ("lua-say", "say"),
    ("lua-unit", "luaunit.lua"),
];

/// One `.lua` file under `tests/cases`.
#[derive(Clone)]
pub struct Case {
    pub folder: &'static str,
    pub name: String,
    pub source: Vec<u8>,
    path: PathBuf,
}

impl Case {
    pub fn all_in(folder: &'static str) -> Vec<Case> {
        let location = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
        let entries = location.read_dir().unwrap_or_else(|error| panic!("{}: {error}", location.display()));
        let mut paths: Vec<_> =
            entries.map(|entry| entry.expect("the folder can be listed").path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "lua"));
        paths.sort();
        let case = |path: PathBuf| Case {
            folder,
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            source: std::fs::read(&path).expect("the case can be read"),
            path,
        };
        paths.into_iter().map(case).collect()
    }

    pub fn compile(&self) -> Result<Program, Failed> {
        Ok(Program::compile(&format!("{}.lua", self.name), &self.source)?)
    }

    fn script(&self) -> Result<Script, Failed> {
        let mut script = Script::new(self.compile()?);
        script.is_granted = self.name.starts_with("granted_");
        if self.folder == "real" {
            script.module_folders = DEBIAN_FOLDERS;
        } else if self.folder == "confined" {
            let scratch = format!("{}/scratch_{}", env!("CARGO_TARGET_TMPDIR"), self.name);
            std::fs::write(&scratch, "No script may read this.")?;
            script.arguments.push(Value::from(scratch.as_str()));
        }
        Ok(script)
    }

    fn check_output(&self, who: &str, output: &[u8]) -> Result<(), Failed> {
        compare(who, output, &std::fs::read(self.path.with_extension("out"))?)
    }

    fn check_plain(&self) -> Result<(), Failed> {
        let run = self.script()?.run()?;
        if matches!(self.folder, "semantics" | "real") {
            self.check_output("Moonpen", &run.output)
        } else if run.values == [Value::from(true)] {
            Ok(())
        } else {
            Err(format!("it returned {:?}, not true", run.values).into())
        }
    }

    fn check_mode(&self, check: fn(&Script, &Run) -> Result<(), Failed>) -> Result<(), Failed> {
        let script = self.script()?;
        check(&script, &script.run()?)
    }

    fn check_c_lua(&self) -> Result<(), Failed> {
        self.check_output("C Lua", &c_lua::output(&self.path)?)
    }

    fn trial(&self, mode: &str, check: fn(&Case) -> Result<(), Failed>) -> Trial {
        let case = self.clone();
        Trial::test(format!("{}::{}::{mode}", self.folder, self.name), move || check(&case))
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut folders = vec!["semantics", "own", "confined"];
    match missing_packages() {
        None => folders.push("real"),
        Some(note) if std::env::var_os("CI").is_some() => {
            trials.push(Trial::test("real", || Err(note.into())))
        }
        Some(note) => eprintln!("note: {note}"),
    }
    for case in folders.into_iter().flat_map(Case::all_in) {
        trials.push(case.trial("plain", Case::check_plain));
        trials.push(case.trial("sliced", |case| case.check_mode(Script::check_sliced)));
        trials.push(case.trial("stressed", |case| case.check_mode(Script::check_stressed)));
        trials.push(case.trial("starved", |case| case.check_mode(Script::check_starved)));
        if case.folder == "semantics" && !case.source.contains_str("debug.") {
            trials.push(case.trial("c_lua", Case::check_c_lua));
        }
    }
    trials
}

fn missing_packages() -> Option<String> {
    let is_installed = |module| DEBIAN_FOLDERS.iter().any(|folder| Path::new(folder).join(module).exists());
    let missing = DEBIAN_PACKAGES.iter().filter(|(_, module)| !is_installed(module));
    let names: Vec<_> = missing.map(|&(package, _)| package).collect();
    (!names.is_empty()).then(|| format!("the `real` cases cannot run without Debian's {}", names.join(", ")))
}
