//! Getting the user's consent to what the code that `run` is given asks for.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path;

use moonpen::{
    Bundle, CONTRACT, Consent, Error, ErrorCode, Origin, Permission, Provenance, Registry, Request,
};

use crate::escape::escape;
use crate::failure::invalid;
use crate::trust;

/// Tells that a folder runs unsigned.
pub fn label(bundle: &Bundle) {
    if bundle.provenance().origin == Origin::Folder {
        let _ = writeln!(
            io::stderr(),
            "note: running {}, for development",
            escape(bundle.provenance().to_string())
        );
    }
}

/// The grants in `allowed`, and those that the user gives or has given for what else the manifest asks for.
pub fn grants(bundle: &Bundle, allowed: &[String]) -> Result<Vec<String>, Error> {
    let Some(manifest) = bundle.manifest() else { return Ok(allowed.into()) };
    let (provenance, registry) = (bundle.provenance(), Registry::default());
    // Nobody should be asked about something that cannot run.
    manifest.check(&registry, &[CONTRACT.into()])?;
    let store = trust::consent_store().ok();
    let consent = store.as_ref().map_or(Ok(Consent::NotAsked), |store| store.recall(provenance))?;
    let remembered = if let Consent::Given(grants) = &consent { &grants[..] } else { &[] };

    let (mut grants, mut missing) = (Vec::new(), Vec::new());
    for permission in provenance.permissions(&registry) {
        let meets = |grant: &&String| permission.request.is_met_by(grant);
        if allowed.iter().any(|grant| meets(&grant)) {
            continue;
        }
        match remembered.iter().find(meets) {
            Some(grant) => grants.push(grant.clone()),
            None => missing.push(permission),
        }
    }
    if !missing.is_empty() {
        let has_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
        let given = if has_terminal { ask(provenance, &consent, &missing)? } else { None };
        grants.extend(given.ok_or_else(|| refusal(provenance, &consent, &missing))?);
        let kept = remembered.iter().filter(|grant| !grants.contains(grant));
        let all: Vec<_> = grants.iter().chain(kept).cloned().collect();
        store.map_or(Ok(()), |store| store.remember(provenance, &all))?;
    }
    Ok([allowed, &grants].concat())
}

pub fn asks_for(provenance: &Provenance, permissions: &[Permission]) -> String {
    let lines = permissions.iter().map(|permission| format!("  {permission}\n"));
    format!("{provenance} asks for:\n{}", String::from_iter(lines))
}

/// The grants that the user gives, unless the answer is no.
fn ask(
    provenance: &Provenance,
    consent: &Consent,
    missing: &[Permission],
) -> Result<Option<Vec<String>>, Error> {
    let reason = match consent {
        Consent::Given(_) => "Your earlier answer does not cover this.".into(),
        _ => consent.to_string(),
    };
    let answer = prompt(&format!("{}{reason}\nAllow? [y/N] ", asks_for(provenance, missing)))?;
    if !["y", "yes"].contains(&&*answer.to_lowercase()) {
        return Ok(None);
    }
    missing.iter().map(|permission| grant_for(permission, provenance)).collect()
}

fn grant_for(
    Permission { request, lacks_scope, .. }: &Permission,
    pack: &Provenance,
) -> Result<Option<String>, Error> {
    let capability = &request.capability;
    let scope = match &request.scope {
        Some(scope) => scope.clone(),
        None if capability == "storage" => trust::storage_file(pack.name())?.to_string_lossy().into(),
        None if *lacks_scope => prompt(&format!("{capability} needs a {}: ", scope_word(request)))?,
        None => return Ok(Some(capability.clone())),
    };
    if scope.is_empty() {
        return Ok(None);
    }
    let scope = if request.is_for_folder() { full_path(&scope)? } else { scope };
    Ok(Some(format!("{capability}={scope}")))
}

/// An answer is for this folder, not for whichever has that name where a later run starts.
fn full_path(folder: &str) -> Result<String, Error> {
    let path = path::absolute(folder).ok().filter(|path| path.is_dir());
    let missing = || invalid(format!("there is no folder {folder}"));
    Ok(path.ok_or_else(missing)?.to_string_lossy().into())
}

fn prompt(question: &str) -> Result<String, Error> {
    let mut answer = String::new();
    write!(io::stderr(), "{}", escape(question))
        .and_then(|()| io::stdin().lock().read_line(&mut answer))
        .map_err(|error| {
            Error::new(ErrorCode::CapabilityDenied, format!("cannot ask for consent: {error}"))
        })?;
    Ok(answer.trim().into())
}

fn refusal(provenance: &Provenance, consent: &Consent, missing: &[Permission]) -> Error {
    let options: Vec<_> = missing.iter().map(option_for).collect();
    let message = format!(
        "{} asks for capabilities that are not granted; it needs {}",
        provenance.name(),
        options.join(" ")
    );
    let change = match consent {
        Consent::SignerChanged(_) | Consent::WentBack(_) | Consent::AsksForMore(_) => consent.to_string(),
        _ => String::new(),
    };
    let help = (asks_for(provenance, missing) + &change).trim_end().to_owned();
    Error::new(ErrorCode::CapabilityDenied, message).with_help(|| Some(help))
}

/// It will be pasted into a shell, and the manifest's author chose the scope.
fn option_for(Permission { request, lacks_scope, .. }: &Permission) -> String {
    let grant = if *lacks_scope { format!("{request}={}", scope_word(request)) } else { request.to_string() };
    match grant.chars().all(|character| character.is_alphanumeric() || "._-/=".contains(character)) {
        true => format!("--allow {grant}"),
        false => format!("--allow '{}'", grant.replace('\'', r"'\''")),
    }
}

fn scope_word(request: &Request) -> &'static str {
    match &*request.capability {
        "storage" => "FILE",
        _ if request.is_for_folder() => "DIR",
        _ => "NAME",
    }
}
