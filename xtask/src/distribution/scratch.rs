//! A throwaway project in a git repository of its own, to plant things in.

use std::fs;

use tempfile::TempDir;

use super::checkout::Checkout;

pub(super) struct Scratch(TempDir);

impl Scratch {
    /// A clean crate, with files that only look suspect and one permitted dependency.
    pub(super) fn new() -> anyhow::Result<Self> {
        let project = Self(tempfile::tempdir()?);
        project.write("src/lib.rs", "")?;
        project.write("src/claude_code.rs", "//! A hook for Claude Code.")?;
        project.write("docs/claude-code.md", "Install `@anthropic-ai/claude-code` yourself.")?;
        project.depend_on(&[("permissive", "MIT OR GPL-3.0-only")])?;
        project.checkout().git(&["init", "--quiet"])?;
        project.track_all()?;
        Ok(project)
    }

    pub(super) fn checkout(&self) -> Checkout {
        Checkout::at(self.0.path().join("project"))
    }

    pub(super) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
        let path = self.checkout().root.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, content)?)
    }

    /// Forced, because a user's own ignore rules often name `node_modules`.
    pub(super) fn track_all(&self) -> anyhow::Result<()> {
        self.checkout().git(&["add", "--all", "--force"]).map(drop)
    }

    /// Replaces the dependencies by crates with these names and licences. They are optional and for another
    /// platform, where a plain build would never meet them.
    pub(super) fn depend_on(&self, crates: &[(&str, &str)]) -> anyhow::Result<()> {
        let package = |name: &str, licence: &str| {
            let licence =
                if licence.is_empty() { String::new() } else { format!("license = '{licence}'\n") };
            format!(
                "[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n{licence}[workspace]\n"
            )
        };
        let mut manifest =
            package("project", "MIT") + "[target.'cfg(target_os = \"haiku\")'.dependencies]\n";
        for (name, licence) in crates {
            self.write(&format!("../{name}/Cargo.toml"), package(name, licence))?;
            self.write(&format!("../{name}/src/lib.rs"), "")?;
            manifest +=
                &format!("{name} = {{ path = '../{name}', version = '1', optional = true }}\n");
        }
        self.write("Cargo.toml", manifest)?;
        self.checkout().cargo(&["generate-lockfile", "--offline"]).map(drop)
    }
}
