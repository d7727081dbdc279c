//! The rows of the matrix: cases, and the suites that group them.

use std::{
    any::{Any, TypeId},
    fmt,
    panic::Location,
    sync::Arc,
};

use futures_util::future::LocalBoxFuture;

use crate::{Judge, Stop};

/// A named group of cases.
#[derive(Debug, Clone)]
pub struct Suite {
    pub(crate) name: &'static str,
    pub(crate) cases: Vec<Case>,
}

impl Suite {
    /// A suite whose rows appear in this order.
    pub fn new(name: &'static str, cases: Vec<Case>) -> Self {
        Self { name, cases }
    }

    /// Its name, as the matrix shows it.
    pub fn name(&self) -> &str {
        self.name
    }
}

/// One guarantee, and the code that puts it to the test.
///
/// The matrix cites the file that constructs the case, so construct it beside its body.
#[derive(Clone)]
pub struct Case {
    pub(crate) id: &'static str,
    pub(crate) obligation: &'static str,
    pub(crate) reference: Option<&'static str>,
    pub(crate) source: String,
    pub(crate) body: Body,
}

impl Case {
    /// A case with a cell in each column that offers a world of type `W`.
    ///
    /// A case that needs no world takes `()`, and runs once, under the column `none`.
    #[track_caller]
    pub fn new<W: 'static>(
        id: &'static str,
        obligation: &'static str,
        body: impl AsyncFn(&Judge, W) -> Result<(), Stop> + Copy + Send + Sync + 'static,
    ) -> Self {
        let play: Play = Arc::new(move |judge, world| {
            let world = *world.downcast().expect("worlds are looked up by their type");
            Box::pin(async move { body(&judge, world).await })
        });
        Self::with_body(id, obligation, Body::Built { world: TypeId::of::<W>(), play })
    }

    /// A row that is declared and not built. It never runs, and every run counts it.
    #[track_caller]
    pub fn not_implemented(
        id: &'static str,
        obligation: &'static str,
        reason: &'static str,
    ) -> Self {
        Self::with_body(id, obligation, Body::NotImplemented(reason))
    }

    /// A row that was withdrawn.
    #[track_caller]
    pub fn retired(id: &'static str, obligation: &'static str, reason: &'static str) -> Self {
        Self::with_body(id, obligation, Body::Retired(reason))
    }

    /// Names the row of an earlier public design that this case restates.
    #[doc(hidden)]
    #[must_use]
    pub fn restates(mut self, reference: &'static str) -> Self {
        self.reference = Some(reference);
        self
    }

    #[track_caller]
    fn with_body(id: &'static str, obligation: &'static str, body: Body) -> Self {
        let source = repository_path(Location::caller().file());
        Self { id, obligation, reference: None, source, body }
    }

    pub(crate) fn world(&self) -> Option<TypeId> {
        match self.body {
            Body::Built { world, .. } => Some(world),
            Body::NotImplemented(_) | Body::Retired(_) => None,
        }
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Case").field("id", &self.id).finish_non_exhaustive()
    }
}

pub(crate) type Play =
    Arc<dyn Fn(Judge, Box<dyn Any>) -> LocalBoxFuture<'static, Result<(), Stop>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Body {
    Built { world: TypeId, play: Play },
    NotImplemented(&'static str),
    Retired(&'static str),
}

/// Built as a dependency, this crate's files have absolute paths, which no matrix should show.
fn repository_path(file: &str) -> String {
    let own_sources = file!().trim_end_matches("case.rs");
    match file.strip_prefix(own_sources) {
        Some(rest) => format!("crates/chaski-conformance/src/{rest}"),
        None => file.to_owned(),
    }
    .replace('\\', "/")
}
