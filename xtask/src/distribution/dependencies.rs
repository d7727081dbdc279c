//! The gate over the lock file: no vendor runtime, and no licence outside a list.

use std::fs;

use anyhow::Context;
use spdx::{Expression, ParseMode};
use toml::de::DeTable;

use super::{Finding, checkout::Checkout, files::runtime_named_in};

/// Licences that ask nothing of a host that embeds Chaski beyond keeping a notice.
const PERMITTED: [&str; 15] = [
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unicode-DFS-2016",
    "Unlicense",
    "Zlib",
];

/// Walks the lock file itself, so that a crate which cargo does not describe is a finding and not a gap.
pub(super) fn in_lock_file(checkout: &Checkout) -> anyhow::Result<Vec<Finding>> {
    let described = checkout.locked_packages()?;
    let text =
        fs::read_to_string(checkout.root.join("Cargo.lock")).context("cannot read Cargo.lock")?;
    let lock = DeTable::parse(&text)?;
    let locked = lock.get_ref().get("package").and_then(|list| list.get_ref().as_array());
    let mut findings = Vec::new();
    for entry in locked.context("Cargo.lock lists no package")? {
        let field =
            |name: &str| entry.get_ref().get(name).and_then(|value| value.get_ref().as_str());
        let (name, version) =
            field("name").zip(field("version")).context("Cargo.lock has a broken entry")?;
        let mut packages =
            described.iter().filter(|it| it.name == name && it.version == version).peekable();
        let cause = if let Some(runtime) =
            runtime_named_in(name).or_else(|| runtime_named_in(field("source")?))
        {
            Some(format!("it is named after the runtime {runtime}"))
        } else if packages.peek().is_none() {
            Some("cargo does not describe it, so its licence is unknown".to_owned())
        } else {
            packages.find_map(|package| licence_fault(package.license.as_deref()))
        };
        findings.extend(cause.map(|cause| Finding { subject: format!("{name} {version}"), cause }));
    }
    Ok(findings)
}

pub(super) fn licence_fault(licence: Option<&str>) -> Option<String> {
    let Some(licence) = licence.filter(|licence| !licence.is_empty()) else {
        return Some("it declares no SPDX licence".to_owned());
    };
    // Older crates write `MIT/Apache-2.0`, which only the lax mode reads.
    let permitted = Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|expression| {
        expression.evaluate(|term| PERMITTED.contains(&&*term.to_string()))
    });
    (!permitted).then(|| format!("its licence, {licence}, is not on the list in {}", file!()))
}
