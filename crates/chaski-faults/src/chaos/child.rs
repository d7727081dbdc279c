//! Starting this program again as a process under test, and being that process.

use std::{env, ffi::OsString, fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use chaski_router::StoreError;
use serde::{Deserialize, Serialize};

use super::{Chaos, Place, Subject, effects::worker, node, process::Process};
use crate::{Bug, system};

/// Holds a child's [`Orders`], as JSON.
const VARIABLE: &str = "CHASKI_FAULTS_CHILD";
const LAST_ERROR: &str = "last-error";

/// Why a process under test ended. Print it, and exit with a failure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ChildError(String);

/// Does the work of a process that [`Subject::child`] started, until its campaign ends it.
pub async fn run_child(subject: impl Subject) -> Result<(), ChildError> {
    let work = async {
        let orders = env::var(VARIABLE).context("only a campaign can start this process")?;
        let Orders { role, index, setting } = serde_json::from_str(&orders)?;
        match role {
            Role::Node(traffic) => node::run(&subject, setting, index, traffic).await,
            Role::Worker => worker::run(&subject, setting, index).await,
        }
    };
    work.await.map_err(|error| ChildError(format!("{error:#}")))
}

#[derive(Serialize, Deserialize)]
struct Orders {
    role: Role,
    index: usize,
    setting: Setting,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Role {
    Node(node::Traffic),
    Worker,
}

/// What all the processes of a campaign are told.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Setting {
    location: OsString,
    pub(super) patience: Duration,
    /// Holds the ledger, out of the faults' way.
    pub(super) folder: PathBuf,
    pub(super) bugs: Vec<Bug>,
    pub(super) tolerance: Tolerance,
}

/// Which errors of the store a process lives through. Any other fails the campaign.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Tolerance {
    None,
    Retryable,
    Any,
}

impl Setting {
    pub(super) fn place(&self) -> Place {
        Place { location: self.location.clone(), patience: self.patience }
    }

    pub(super) fn tolerates(&self, error: &StoreError) -> bool {
        // It only explains a later hang, so a failure to keep it changes no verdict.
        let _ = fs::write(self.folder.join(LAST_ERROR), error.to_string());
        match self.tolerance {
            Tolerance::None => false,
            Tolerance::Retryable => error.is_retryable(),
            Tolerance::Any => true,
        }
    }

    /// What the store last complained of, to any process.
    pub(super) fn last_error(&self) -> String {
        let error = fs::read_to_string(self.folder.join(LAST_ERROR));
        format!("the store's last error: {}", error.as_deref().unwrap_or("none"))
    }
}

/// Starts processes on one store.
#[derive(Clone)]
pub(super) struct Launcher {
    pub(super) subject: Arc<dyn Subject>,
    pub(super) setting: Setting,
    /// The commands, such as `nsenter`, that start the processes of each index in turn.
    pub(super) wrappers: Vec<Vec<String>>,
    _folder: Arc<tempfile::TempDir>,
}

impl Launcher {
    pub(super) fn new(
        chaos: &Chaos,
        location: impl Into<OsString>,
        tolerance: Tolerance,
    ) -> anyhow::Result<Self> {
        let (Place { location, patience }, folder) = (Place::at(location), tempfile::tempdir()?);
        let (bugs, subject) = (chaos.bugs.clone(), chaos.subject.clone());
        let setting = Setting { location, patience, folder: folder.path().into(), bugs, tolerance };
        Ok(Self { subject, setting, wrappers: Vec::new(), _folder: Arc::new(folder) })
    }

    pub(super) fn spawn(&self, role: Role, index: usize) -> anyhow::Result<Process> {
        let orders = Orders { role, index, setting: self.setting.clone() };
        let mut command = self.subject.child()?;
        command.env(VARIABLE, serde_json::to_string(&orders)?);
        let wrapper = self.wrappers.iter().cycle().nth(index);
        Process::spawn(system::wrap(wrapper.map_or(&[], Vec::as_slice), command))
    }
}
