//! The columns of the matrix.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::Arc,
};

use futures_util::future::LocalBoxFuture;
use wildmatch::WildMatch;

use crate::Stop;

/// A column: something that cases run against.
#[derive(Clone)]
pub struct Target {
    pub(crate) name: String,
    pub(crate) claim: String,
    pub(crate) worlds: HashMap<TypeId, MakeWorld>,
    pub(crate) missing: Option<String>,
    exemptions: Vec<(WildMatch, String)>,
}

impl Target {
    /// A column that takes part in nothing yet. `claim` goes in the matrix's header, and says what
    /// a pass in this column does and does not show.
    pub fn new(name: impl Into<String>, claim: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            claim: claim.into(),
            worlds: HashMap::new(),
            missing: None,
            exemptions: Vec::new(),
        }
    }

    /// The column `none`, for cases that depend on no store. It offers `()`. A run that is not given
    /// this column adds it.
    #[doc(hidden)]
    pub fn none() -> Self {
        Self::new(NONE, "Rows that do not depend on a store. Each runs once.")
            .offers(async || Ok(()))
            .offers(async || Ok(crate::suites::selection::World::product()))
    }

    /// Takes part in every case that asks for a world of type `W`.
    ///
    /// `make` is called once a cell, and its worlds must share no state. Each cell has a tokio
    /// runtime of its own, so open connections in `make`, and clean up in the world's `Drop`.
    #[must_use]
    pub fn offers<W: 'static>(
        mut self,
        make: impl AsyncFn() -> Result<W, Stop> + Send + Sync + 'static,
    ) -> Self {
        let make = Arc::new(make);
        let erased: MakeWorld = Arc::new(move || {
            let make = Arc::clone(&make);
            Box::pin(async move { Ok(Box::new(make().await?) as Box<dyn Any>) })
        });
        self.worlds.insert(TypeId::of::<W>(), erased);
        self
    }

    /// Declares the cases whose ids match `glob` to be `not_applicable` here, and says why.
    #[must_use]
    pub fn cannot(mut self, glob: &str, reason: impl Into<String>) -> Self {
        self.exemptions.push((WildMatch::new(glob), reason.into()));
        self
    }

    /// Declares that what the column needs, such as a server, is missing here. No world is made,
    /// and its cells are `not_run` with `remedy`, which says how to get it.
    #[must_use]
    pub fn missing(mut self, remedy: impl Into<String>) -> Self {
        self.missing = Some(remedy.into());
        self
    }

    pub(crate) fn exemption(&self, case: &str) -> Option<&str> {
        self.exemptions.iter().find(|(glob, _)| glob.matches(case)).map(|(_, why)| why.as_str())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("name", &self.name).finish_non_exhaustive()
    }
}

pub(crate) const NONE: &str = "none";

pub(crate) type MakeWorld =
    Arc<dyn Fn() -> LocalBoxFuture<'static, Result<Box<dyn Any>, Stop>> + Send + Sync>;
