//! The matrix on disk: the committed pair of files, and the fuller results of one run.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, ensure};
use chaski_conformance::{Matrix, Status};

const JSON: &str = "matrix.json";
const MARKDOWN: &str = "matrix.md";
const FIX: &str = "run `cargo xtask conformance` and commit docs/conformance";

/// Writes this run's own results, with nothing carried over.
pub(super) fn write_results(run: &Matrix, dir: &Path) -> anyhow::Result<()> {
    write(dir, &committed_files(run))?;
    write(dir, &[("junit.xml", run.to_junit()), ("matrix.html", run.to_html())])
}

/// Rewrites the committed files, keeping their results for the cells that were not run.
pub(super) fn update(run: &Matrix, dir: &Path) -> anyhow::Result<()> {
    let mut matrix = run.clone();
    // With nothing to carry over, a damaged file is simply replaced.
    if run.cells().any(|(_, _, cell)| cell.status == Status::NotRun)
        && let Some(saved) = read_matrix(dir).context(
            "the results of the columns that did not run would be lost; restore or delete the file",
        )?
    {
        matrix.carry_over(&saved);
    }
    write(dir, &committed_files(&matrix))
}

/// Fails if the committed files disagree with `run`. After a `whole` run they must also be just
/// what [`update`] would write.
pub(super) fn check(run: &Matrix, dir: &Path, whole: bool) -> anyhow::Result<()> {
    let saved = read_matrix(dir)?.with_context(|| format!("there is no {JSON}; {FIX}"))?;
    let drift = run.drift_from(&saved);
    ensure!(drift.is_empty(), "the committed matrix is stale; {FIX}\n  {}", drift.join("\n  "));
    if whole {
        let mut matrix = run.clone();
        matrix.carry_over(&saved);
        for (name, fresh) in committed_files(&matrix) {
            ensure!(read(dir, name)? == Some(fresh), "{name} is stale or was edited; {FIX}");
        }
    }
    Ok(())
}

fn committed_files(matrix: &Matrix) -> [(&'static str, String); 2] {
    [(JSON, matrix.to_json()), (MARKDOWN, matrix.to_markdown())]
}

fn read_matrix(dir: &Path) -> anyhow::Result<Option<Matrix>> {
    let matrix = read(dir, JSON)?.map(|text| Matrix::from_json(&text)).transpose();
    matrix.with_context(|| format!("cannot use {}", dir.join(JSON).display()))
}

/// A checkout or an editor may have added a byte order mark or carriage returns.
fn read(dir: &Path, name: &str) -> anyhow::Result<Option<String>> {
    let path = dir.join(name);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn write(dir: &Path, files: &[(&str, String)]) -> anyhow::Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for (name, text) in files {
        let path = dir.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
