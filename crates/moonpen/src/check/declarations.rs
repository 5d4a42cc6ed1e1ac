//! Comparing the capabilities that code declares with those that it uses.

use std::collections::BTreeSet;

use super::capabilities::{Need, needs_within};
use super::report::{Finding, FindingKind, Severity};
use super::surface::Surface;
use super::uses::Uses;
use crate::gate::split;
use crate::provenance::Manifest;

/// A capability that is declared, as `name` or `name=scope`, and where.
pub(super) struct Declaration<'a> {
    capability: &'a str,
    scope: Option<&'a str>,
    line: Option<u32>,
}

impl Declaration<'_> {
    fn meets(&self, need: &Need) -> bool {
        need.capability.as_deref() == Some(self.capability)
            && self.scope.zip(need.scope.as_deref()).is_none_or(|(own, needed)| own == needed)
    }
}

/// `None` means that neither a manifest nor the host declares anything.
pub(super) fn declarations<'a>(
    manifest: Option<&'a Manifest>,
    hosts: Option<&'a [String]>,
) -> Option<Vec<Declaration<'a>>> {
    let Some(manifest) = manifest else {
        let specs = hosts?.iter().map(|spec| split(spec));
        return Some(
            specs.map(|(capability, scope)| Declaration { capability, scope, line: None }).collect(),
        );
    };
    let requests = manifest.capabilities.iter().map(|request| Declaration {
        capability: &request.capability,
        scope: request.scope.as_deref(),
        line: Some(request.line),
    });
    Some(requests.collect())
}

/// A script that declares nothing gets whatever its host grants, so then these are only warnings.
pub(super) fn undeclared(
    file: &str,
    uses: &Uses,
    declared: Option<&[Declaration]>,
) -> impl Iterator<Item = Finding> {
    uses.needs.iter().filter_map(move |(need, (line, function))| {
        let finding = |severity, kind, name: &str, message, help| {
            let (file, name) = (file.into(), Some(name.into()));
            Some(Finding { severity, kind, file, line: Some(*line), name, message, help })
        };
        let Some(capability) = &need.capability else {
            let message = format!("'{function}' is denied in every sandbox");
            return finding(Severity::Warning, FindingKind::Unavailable, function, message, None);
        };
        // After `io.input(file)`, `io.read` reads that file.
        let is_redirected = capability == "stdin" && uses.paths.contains_key("io.input");
        if is_redirected || declared.unwrap_or_default().iter().any(|own| own.meets(need)) {
            return None;
        }
        let spec = need.scope.as_ref().map_or(capability.clone(), |scope| format!("{capability}={scope}"));
        let message = format!("'{function}' needs the capability '{spec}', which is not declared");
        let help = format!("add \"{spec}\" to `capabilities` in the manifest");
        let severity = if declared.is_some() { Severity::Error } else { Severity::Warning };
        finding(severity, FindingKind::UndeclaredCapability, capability, message, Some(help))
    })
}

pub(super) fn unused<'a>(
    declared: &[Declaration],
    manifest: &str,
    all: impl Iterator<Item = &'a Uses>,
    surface: &Surface,
) -> Vec<Finding> {
    let mut possible = BTreeSet::new();
    for uses in all {
        possible.extend(uses.needs.keys().filter_map(|need| need.capability.clone()));
        possible.extend(uses.possible_needs.iter().cloned());
        let wholes = uses
            .paths
            .iter()
            .filter(|(path, own)| own.is_searched && (path.is_empty() || surface.is_table(path)));
        possible.extend(wholes.flat_map(|(table, _)| needs_within(table, surface)));
    }
    let unused = declared
        .iter()
        .filter(|own| surface.traceable.contains(own.capability) && !possible.contains(own.capability));
    let finding = |own: &Declaration| Finding {
        severity: Severity::Warning,
        kind: FindingKind::UnusedCapability,
        file: manifest.into(),
        line: own.line,
        name: Some(own.capability.into()),
        message: format!("the capability '{}' is declared but not used", own.capability),
        help: None,
    };
    unused.map(finding).collect()
}
