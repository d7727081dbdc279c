//! The virtual environment that the peers' adapters run in.

use std::{
    env,
    fs::{self, File},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

const NEEDS: &str = "--peers needs Python 3.11 or later with its venv module, as `python3` or in \
                     CHASKI_PYTHON, and PyPI for the first run";

/// An environment that holds the packages of xtask/peers/requirements.txt.
#[derive(Clone)]
pub(super) struct Python {
    interpreter: PathBuf,
    adapters: PathBuf,
}

impl Python {
    /// Makes target/peers, unless it was made from the same pins.
    pub(super) fn set_up() -> anyhow::Result<Self> {
        let root = crate::workspace_root();
        let (adapters, home) = (root.join("xtask/peers"), root.join("target/peers"));
        let requirements = adapters.join("requirements.txt");
        let pins = fs::read(&requirements)
            .with_context(|| format!("cannot read {}", requirements.display()))?;
        let (interpreter, installed) = (home.join("bin/python"), home.join("installed.txt"));

        fs::create_dir_all(root.join("target"))?;
        let lock = File::create(home.with_extension("lock"))?;
        lock.lock()?;
        if !interpreter.exists() || fs::read(&installed).ok().as_ref() != Some(&pins) {
            eprintln!("Installing the peers in {}", home.display());
            let system = env::var_os("CHASKI_PYTHON").unwrap_or("python3".into());
            output(Command::new(system).args(["-m", "venv", "--clear"]).arg(&home))
                .context(NEEDS)?;
            let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
            output(Command::new(&interpreter).args(install).arg(&requirements)).context(NEEDS)?;
            fs::write(&installed, pins)?;
        }
        Ok(Self { interpreter, adapters })
    }

    /// The command that serves the peer `name`.
    pub(super) fn adapter(&self, name: &str) -> Command {
        let mut command = Command::new(&self.interpreter);
        // Takes nothing from the user's PYTHONPATH, and writes nothing into the checkout.
        command.args(["-E", "-B"]).arg(&self.adapters).arg(name);
        command
    }
}

/// What `command` prints, if it succeeds. Its complaints go to the terminal.
pub(super) fn output(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let ran = command.stderr(Stdio::inherit()).output();
    let ran = ran.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(ran.status.success(), "{command:?} failed: {}", ran.status);
    Ok(ran.stdout)
}
