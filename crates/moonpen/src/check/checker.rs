//! Checking a script or a bundle against what its sandbox would have.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use moonpen_vm::{Library, Lookup};

use super::declarations::{declarations, undeclared, unused};
use super::names::{self, Additions};
use super::report::{CheckReport, Finding, FindingKind, MOST_FINDINGS, Severity};
use super::surface::Surface;
use super::uses::Uses;
use crate::builder::Builder;
use crate::error::Error;
use crate::gate::Registry;
use crate::hash::Hash;
use crate::help::{self, Clues};
use crate::limits::Limits;
use crate::location::{Location, file_of};
use crate::modules::Modules;
use crate::program::Program;
use crate::provenance::{Bundle, Manifest, Validation};
use crate::source::Source;

/// The most modules of the host's that are read for what they define.
const MOST_MODULES: usize = 1000;

/// Finds a script's mistakes without running it. Tell it what the script's sandbox will have.
///
/// ```
/// use moonpen::{Checker, Source};
///
/// let report = Checker::new().global("input").check(&Source::new("tax.lua", "return math.flor(input.total)")?);
/// assert!(!report.is_ok());
/// assert_eq!(report.findings[0].help.as_deref(), Some("did you mean `math.floor`?"));
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Checker {
    library: Library,
    registry: Registry,
    globals: Vec<String>,
    declared: Option<Vec<String>>,
    modules: Arc<Modules>,
}

struct File {
    name: String,
    program: Program,
    uses: Uses,
}

impl Checker {
    /// One for a sandbox as [`Sandbox::new`](crate::Sandbox::new) makes it.
    pub fn new() -> Checker {
        Checker::default()
    }

    /// Sets which standard functions there are.
    pub fn library(self, library: Library) -> Checker {
        Checker { library, ..self }
    }

    /// Sets the host's functions and capabilities.
    pub fn registry(self, registry: &Registry) -> Checker {
        Checker { registry: registry.clone(), ..self }
    }

    /// Names a global that the host will set.
    pub fn global(mut self, name: &str) -> Checker {
        self.globals.push(name.into());
        self
    }

    /// Declares the capabilities, such as `storage` or `env=LANG`, of a script that has no manifest.
    pub fn declared(self, capabilities: impl IntoIterator<Item = impl Into<String>>) -> Checker {
        Checker { declared: Some(capabilities.into_iter().map(Into::into).collect()), ..self }
    }

    /// Adds a folder of modules. Those that are required are read for what they define, and not checked themselves.
    pub fn module_dir(mut self, path: impl AsRef<Path>) -> Result<Checker, Error> {
        let mut builder = Builder::default();
        builder.gate.recipe.modules = Some(self.modules);
        self.modules = builder.module_dir(path)?.gate.recipe.modules.unwrap_or_default();
        Ok(self)
    }

    /// Checks one script, against the manifest in its header if it has one.
    pub fn check(&self, source: &Source) -> CheckReport {
        match Bundle::script(source.clone()) {
            Ok(mut bundle) => self.check_bundle(&mut bundle),
            Err(error) => {
                let finding = Finding::of_error(FindingKind::InvalidManifest, &error, &file_of(&source.name));
                report(source.hash(), Vec::new(), vec![finding], 0)
            }
        }
    }

    /// Checks all Lua files of a bundle against its manifest, and sets its validation status.
    pub fn check_bundle(&self, bundle: &mut Bundle) -> CheckReport {
        let surface = Surface::new(&self.library, &bundle.registry(&self.registry), &self.globals);
        let (mut files, mut findings) = (Vec::new(), Vec::new());
        for source in bundle.sources() {
            match source.and_then(|source| File::read(&source, &surface)) {
                Ok(file) => files.push(file),
                Err(error) => {
                    findings.push(Finding::of_error(
                        FindingKind::SyntaxError,
                        &error,
                        &bundle.provenance().source,
                    ));
                }
            }
        }
        let (modules, misses_module) = self.required_modules(bundle, &files, &surface);
        let all = || files.iter().map(|file| &file.uses).chain(&modules);
        let mut additions = Additions::default();
        all().for_each(|uses| additions.add(uses));
        additions.is_incomplete |= misses_module || !findings.is_empty();

        let declared = declarations(bundle.manifest(), self.declared.as_deref());
        let known = self.registry.capabilities().map(|capability| &*capability.name);
        if let Some(Err(error)) = bundle.manifest().map(|manifest| manifest.check_capabilities(known)) {
            findings.push(Finding::of_error(
                FindingKind::InvalidManifest,
                &error,
                &bundle.provenance().source,
            ));
        }
        for file in &files {
            findings.extend(undeclared(&file.name, &file.uses, declared.as_deref()));
        }
        if findings.iter().all(|finding| finding.kind != FindingKind::SyntaxError) {
            let manifest = bundle.manifest().map_or(&*bundle.provenance().source, Manifest::file);
            findings.extend(unused(declared.as_deref().unwrap_or_default(), manifest, all(), &surface));
        }
        let mut unknown = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let names = names::unknown(&file.uses, &additions, &surface).into_iter();
            unknown.extend(names.map(|(name, (line, severity))| (severity, index, line, name)));
        }
        unknown.sort_unstable();
        // Advice takes a search, so it is only worked out for what will be shown.
        let omitted = unknown.len().saturating_sub(MOST_FINDINGS);
        for &(severity, index, line, name) in unknown.iter().take(MOST_FINDINGS) {
            findings.push(self.unknown_name(&files[index], line, name, severity, &surface));
        }

        let needs = files.iter().flat_map(|file| file.uses.needs.keys());
        let used: BTreeSet<_> = needs.filter_map(|need| need.capability.clone()).collect();
        let report = report(bundle.provenance().hash, used.into_iter().collect(), findings, omitted);
        bundle.set_validation(report.validation);
        report
    }

    /// What the host's modules do, and whether one that is required for its effects could not be read.
    fn required_modules(&self, bundle: &Bundle, files: &[File], surface: &Surface) -> (Vec<Uses>, bool) {
        let mut pending: Vec<_> = files.iter().flat_map(|file| file.uses.modules.clone()).collect();
        let (mut seen, mut found, mut misses) = (BTreeSet::new(), Vec::new(), false);
        while let Some((name, is_for_effects)) = pending.pop() {
            let paths = [".lua", "/init.lua"].map(|ending| name.replace('.', "/") + ending);
            let is_own = paths.iter().any(|path| bundle.file(path).is_some()) || surface.is_table(&name);
            if is_own || !seen.insert((name, is_for_effects)) {
                continue;
            }
            let read = |path: &String| match self.modules.find(path.as_bytes(), Limits::default().source) {
                Lookup::Found(text) => Uses::of(&text, path.as_bytes(), surface).ok(),
                _ => None,
            };
            match paths.iter().filter(|_| seen.len() <= MOST_MODULES).find_map(read) {
                Some(uses) => {
                    pending.extend(uses.modules.clone());
                    found.push(uses);
                }
                None => misses |= is_for_effects,
            }
        }
        (found, misses)
    }

    fn unknown_name(
        &self,
        file: &File,
        line: u32,
        name: &str,
        severity: Severity,
        surface: &Surface,
    ) -> Finding {
        let clues = Clues {
            message: String::new(),
            location: Some(Location::in_program(&file.program.0, line)),
            globals: surface.members.keys().filter_map(|name| Some(name.split('.').next()?.into())).collect(),
            library: self.library.clone(),
            functions: surface
                .members
                .keys()
                .filter(|name| !self.library.names().any(|own| own == *name))
                .cloned()
                .collect(),
            modules: self.modules.clone(),
        };
        let (kind, message, help) = match name.rsplit_once('.') {
            _ if names::is_withheld(name) => {
                (FindingKind::Unavailable, format!("no sandbox has '{name}'"), None)
            }
            None => (
                FindingKind::UnknownGlobal,
                format!("unknown global '{name}'"),
                help::for_global(name, &clues),
            ),
            Some((owner, member)) => (
                FindingKind::UnknownMember,
                format!("'{owner}' has no member '{member}'"),
                help::for_member(owner, member, &clues),
            ),
        };
        Finding {
            severity,
            kind,
            file: file.name.clone(),
            line: Some(line),
            name: Some(name.into()),
            message,
            help,
        }
    }
}

impl File {
    fn read(source: &Source, surface: &Surface) -> Result<File, Error> {
        let program = Program::of_text(&source.name, &source.text)?;
        let uses = Uses::of(&source.text, &source.name, surface).expect("it has been compiled");
        Ok(File { name: file_of(&source.name), program, uses })
    }
}

fn report(hash: Hash, capabilities: Vec<String>, mut findings: Vec<Finding>, omitted: usize) -> CheckReport {
    findings.sort_by(|a, b| (a.severity, &a.file, a.line).cmp(&(b.severity, &b.file, b.line)));
    let has_error = findings.first().is_some_and(|first| first.severity == Severity::Error);
    let omitted = omitted + findings.len().saturating_sub(MOST_FINDINGS);
    findings.truncate(MOST_FINDINGS);
    let validation = if has_error { Validation::Failed } else { Validation::Passed };
    CheckReport { validation, hash, capabilities, findings, omitted }
}
