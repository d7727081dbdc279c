//! What a column supplies for the messaging cases, and the props that those cases share.

pub(crate) mod agent;
pub(crate) mod kill_target;
pub(crate) mod line;
pub(crate) mod model_calls;
pub(crate) mod node;
pub(crate) mod probe;
pub(crate) mod scene;
pub(crate) mod world;

use std::time::Duration;

/// How long a case waits, in real time, for something that must happen. Only a failure takes it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
