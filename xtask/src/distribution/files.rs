//! The gate over files: a vendor's agent runtime, known by its folder, its file name or its content.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::{Finding, checkout::Checkout};

/// Agent runtimes that come under their vendor's own terms, spelt as `words` leaves them.
const RUNTIMES: [&str; 7] = [
    "claude-agent-sdk",
    "claude-code",
    "copilot-cli",
    "cursor-agent",
    "github-copilot",
    "sourcegraph-amp",
    "augmentcode-auggie",
];
/// Folders in which other ecosystems install packages.
const INSTALLED: [&str; 3] = ["node-modules", "site-packages", "anthropic-ai"];
/// Our own code, docs and fixtures may be named after a runtime that they work with.
const OWN_KINDS: [&str; 5] = ["rs", "md", "json", "toml", "snap"];
/// Files that make another ecosystem's tools fetch a package.
const MANIFESTS: [&str; 7] = [
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "pyproject.toml",
    "requirements.txt",
    "uv.lock",
];
/// How programs and archives start. What is inside them cannot be checked, so none is allowed.
const OPAQUE: [&[u8]; 9] = [
    b"\x7fELF",
    b"MZ\x90",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
];
/// Proprietary notices, each in two halves so that this file does not hold one.
pub(super) const NOTICES: [[&str; 2]; 2] =
    [["Anthropic PBC. All", " rights reserved"], ["Anthropic, PBC. All", " rights reserved"]];
/// How much of each file is read. A bundle's notice is at its top.
const HEAD_BYTES: u64 = 1 << 20;

pub(super) fn in_tracked(checkout: &Checkout) -> anyhow::Result<Vec<Finding>> {
    check(&checkout.root, checkout.tracked_files()?)
}

pub(super) fn in_packages(checkout: &Checkout) -> anyhow::Result<Vec<Finding>> {
    check(&checkout.root, checkout.packaged_files()?)
}

/// The runtime whose name is in `text` as whole words, in any case and with any separator.
pub(super) fn runtime_named_in(text: &str) -> Option<&'static str> {
    let text = format!("-{}-", words(text));
    RUNTIMES.into_iter().find(|runtime| text.contains(&format!("-{runtime}-")))
}

pub(super) fn by_name(path: &Path) -> Option<String> {
    let folders = path.parent().unwrap_or(Path::new(""));
    if let Some(folder) =
        folders.iter().map(|it| it.to_string_lossy()).find(|it| INSTALLED.contains(&&*words(it)))
    {
        return Some(format!("`{folder}` holds installed packages"));
    }
    if let Some(runtime) = runtime_named_in(&folders.to_string_lossy()) {
        return Some(format!("its folder is named after the runtime {runtime}"));
    }
    let is_own = path.extension().is_some_and(|kind| OWN_KINDS.iter().any(|own| kind == *own));
    let runtime = runtime_named_in(&path.file_name()?.to_string_lossy()).filter(|_| !is_own)?;
    Some(format!("it is named after the runtime {runtime}"))
}

fn check(root: &Path, mut files: Vec<PathBuf>) -> anyhow::Result<Vec<Finding>> {
    files.sort();
    let mut findings = Vec::new();
    for path in files {
        let cause = match by_name(&path) {
            None => by_content(&root.join(&path))
                .with_context(|| format!("cannot read {}", path.display()))?,
            named => named,
        };
        findings.extend(
            cause
                .map(|cause| Finding { subject: path.to_string_lossy().replace('\\', "/"), cause }),
        );
    }
    Ok(findings)
}

fn by_content(path: &Path) -> anyhow::Result<Option<String>> {
    if let Some(cause) = fs::read_link(path).ok().and_then(|target| by_name(&target)) {
        return Ok(Some(format!("it links to a file that is refused: {cause}")));
    }
    // Cargo lists files that it has yet to generate, and git lists deleted files and submodules.
    if !path.is_file() {
        return Ok(path
            .file_name()
            .filter(|_| path.is_dir())
            .and_then(|name| by_name(&Path::new(name).join("any"))));
    }
    let mut head = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    let is_tar = head.get(257..263).is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar ")
        && head.contains(&0);
    if is_tar || OPAQUE.iter().any(|magic| head.starts_with(magic)) {
        return Ok(Some("it is a compiled program or an archive".to_owned()));
    }
    let text = String::from_utf8_lossy(&head).to_ascii_lowercase();
    if NOTICES.iter().any(|halves| text.contains(&halves.concat().to_ascii_lowercase())) {
        return Ok(Some("it carries a vendor's proprietary notice".to_owned()));
    }
    let is_manifest =
        path.file_name().is_some_and(|name| MANIFESTS.iter().any(|manifest| name == *manifest));
    let runtime = is_manifest.then(|| runtime_named_in(&text)).flatten();
    Ok(runtime
        .map(|runtime| format!("it is the manifest of, or depends on, the runtime {runtime}")))
}

/// The words of `text`, in lower case and joined by `-`.
fn words(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}
