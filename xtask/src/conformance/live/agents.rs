//! The real agents, fetched from npm into target/live. Nothing of theirs goes anywhere else.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

pub(super) struct Agent {
    /// Its column, and its command.
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) package: &'static str,
    pub(super) version: &'static str,
    /// Where its program is in `node_modules`. It is run without its wrapper, which needs Node.
    program: &'static str,
}

pub(super) const AGENTS: [Agent; 2] = [
    Agent {
        name: "claude",
        title: "Claude Code",
        package: "@anthropic-ai/claude-code",
        version: "2.1.358",
        program: "@anthropic-ai/claude-code-linux-{npm}/claude",
    },
    Agent {
        name: "codex",
        title: "Codex",
        package: "@openai/codex",
        version: "0.177.3",
        program: "@openai/codex-linux-{npm}/vendor/{rust}-unknown-linux-musl/bin/codex",
    },
];

/// Installs the agents in `folder`, with their programs in its `bin`, unless they are there.
pub(super) fn fetch(folder: &Path) -> anyhow::Result<()> {
    let pins = AGENTS.map(|agent| format!("{}@{}", agent.package, agent.version));
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.with_extension("lock"))?;
    lock.lock()?;
    let installed = folder.join("installed.txt");
    if fs::read_to_string(&installed).is_ok_and(|it| it == pins.join("\n")) {
        return Ok(());
    }
    eprintln!("Installing {} in {}", pins.join(" and "), folder.display());
    fs::remove_dir_all(folder).and_then(|()| fs::create_dir_all(folder.join("bin")))?;
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
        .arg(folder)
        .args(&pins);
    ensure!(npm.stdout(Stdio::null()).status().context("cannot run npm")?.success(), "npm failed");
    let rust = std::env::consts::ARCH;
    for agent in AGENTS {
        let program =
            agent.program.replace("{npm}", if rust == "aarch64" { "arm64" } else { "x64" });
        let link = folder.join("bin").join(agent.name);
        symlink(Path::new("../node_modules").join(program.replace("{rust}", rust)), &link)?;
        ensure!(link.exists(), "npm has no build of {} for this machine", agent.title);
    }
    Ok(fs::write(installed, pins.join("\n"))?)
}
