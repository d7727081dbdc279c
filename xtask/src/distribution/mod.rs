//! The distribution rows: what this repository and its packages may hold and depend on.
//!
//! They are about this checkout and not about a store or a runtime, so they are kept out of the published suite. Each
//! row first shows on a scratch project that its gate finds what is planted, and then runs the gate here.

mod checkout;
mod dependencies;
mod files;
mod scratch;
#[cfg(test)]
mod tests;

use chaski_conformance::{Case, Judge, Stop, Suite};

use checkout::Checkout;
use scratch::Scratch;

pub(crate) fn suite() -> Suite {
    let cases = [
        Case::new(
            "dist.tracked",
            "No tracked file is a vendor's proprietary package, bundle or copy.",
            tracked,
        ),
        Case::new(
            "dist.packaged",
            "A planted vendor artifact is rejected from a package, by folder name and by file name.",
            packaged,
        ),
        Case::new(
            "dist.dependencies",
            "No dependency is a vendor runtime, and each has a permitted licence.",
            dependencies,
        ),
    ];
    Suite::new("distribution", cases.map(|case| case.restates("WS17-13")).into())
}

/// Something that may not be distributed.
#[derive(Debug, PartialEq)]
struct Finding {
    /// A path, or a crate and its version.
    subject: String,
    cause: String,
}

type Gate = fn(&Checkout) -> anyhow::Result<Vec<Finding>>;

async fn tracked(judge: &Judge, (): ()) -> Result<(), Stop> {
    let planted = ["node_modules/a/index.js", "src/innocent.js", "tools/claude-code-2.1.0.tgz"];
    prove(judge, files::in_tracked, &planted, |project| {
        project.write(planted[0], "")?;
        project.write(planted[1], format!("// (c) {}", files::NOTICES[0].concat()))?;
        project.write(planted[2], "")?;
        project.track_all()
    })
}

async fn packaged(judge: &Judge, (): ()) -> Result<(), Stop> {
    let planted = ["assets/claude-agent-sdk/README.md", "src/claude-agent-sdk.mjs"];
    prove(judge, files::in_packages, &planted, |project| {
        planted.iter().try_for_each(|path| project.write(path, ""))
    })
}

async fn dependencies(judge: &Judge, (): ()) -> Result<(), Stop> {
    let planted = ["claude-agent-sdk 1.0.0", "copyleft 1.0.0", "unlicensed 1.0.0"];
    prove(judge, dependencies::in_lock_file, &planted, |project| {
        project.depend_on(&[
            ("claude-agent-sdk", "MIT"),
            ("copyleft", "MIT AND GPL-3.0-only"),
            ("unlicensed", ""),
        ])
    })
}

fn prove(
    judge: &Judge,
    gate: Gate,
    planted: &[&str],
    plant: impl Fn(&Scratch) -> anyhow::Result<()>,
) -> Result<(), Stop> {
    let stop = |error: anyhow::Error| Stop::fail(format!("{error:#}"));
    let project = Scratch::new().map_err(stop)?;
    judge.control(
        "the findings in a clean project",
        gate(&project.checkout()).map_err(stop)?,
        [],
    )?;
    plant(&project).map_err(stop)?;
    let found: Vec<String> =
        gate(&project.checkout()).map_err(stop)?.into_iter().map(|it| it.subject).collect();
    judge.refusal("what is found after planting", found, planted)?;
    judge.equal(
        "the findings in this checkout",
        gate(&Checkout::at(crate::workspace_root())).map_err(stop)?,
        [],
    )
}
