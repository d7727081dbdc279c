//! How an agent is to start this program.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use chaski_host::ErrorCode;

use crate::Result;

/// What `setup` writes into an agent's settings.
#[derive(Debug, Clone)]
pub struct Launch {
    pub(crate) program: String,
    store: Option<String>,
    pub(crate) allows_tools: bool,
}

impl Launch {
    /// This program, on `store` or the default one. With `allows_tools`, the agent may call the
    /// tools without asking.
    pub fn new(store: Option<OsString>, allows_tools: bool) -> Result<Self> {
        let text = |path: OsString| {
            path.into_string()
                .map_err(|path| ErrorCode::BadInput.because(format!("{path:?} is not UTF-8")))
        };
        let program = lasting_path().map_err(|why| {
            ErrorCode::Refused.because(format!("cannot find this program's path: {why}"))
        })?;
        Ok(Self {
            program: text(program.into())?,
            store: store.map(text).transpose()?,
            allows_tools,
        })
    }

    pub(crate) fn arguments(&self, command: &[&str]) -> Vec<String> {
        let store = self.store.iter().flat_map(|store| ["--store", store]);
        store.chain(command.iter().copied()).map(str::to_owned).collect()
    }

    /// For a shell.
    pub(super) fn command_line(&self, command: &[&str]) -> super::Edited {
        let arguments = self.arguments(command);
        let words = std::iter::once(&self.program).chain(&arguments).map(String::as_str);
        shlex::try_join(words).map_err(|why| why.to_string())
    }
}

/// The path by which this program is on `PATH`, or else was called. A package manager keeps that
/// link working, and removes the folder that it leads to with each upgrade.
fn lasting_path() -> std::io::Result<PathBuf> {
    let (real, called) = (
        env::current_exe()?.canonicalize()?,
        PathBuf::from(env::args_os().next().unwrap_or_default()),
    );
    let name = Path::new(called.file_name().unwrap_or_default());
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path =
        folders.iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(name));
    let mut paths = on_path.chain(std::path::absolute(&called));
    Ok(paths.find(|path| path.canonicalize().is_ok_and(|it| it == real)).unwrap_or(real))
}
