//! The host's runtimes, and what each of them serves.

use crate::{AuthFamily, Dialect, Mode, Row};

/// Something that can run an agent. It serves everything until it is narrowed, except
/// [`AuthFamily::ClaudeOauth`], which no runtime serves even if it lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    name: String,
    families: Option<Vec<String>>,
    modes: Option<Vec<Mode>>,
    dialects: Option<Vec<Dialect>>,
    auth_families: Option<Vec<AuthFamily>>,
}

impl Runtime {
    /// A runtime that serves everything. Records hold its name, so keep the name stable.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), families: None, modes: None, dialects: None, auth_families: None }
    }

    /// Serves only these families and their branches: `claude` covers `claude-opus`.
    #[must_use]
    pub fn families(mut self, families: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.families = Some(families.into_iter().map(Into::into).collect());
        self
    }

    /// Serves only these modes.
    #[must_use]
    pub fn modes(mut self, modes: impl IntoIterator<Item = Mode>) -> Self {
        self.modes = Some(modes.into_iter().collect());
        self
    }

    /// Serves only these dialects.
    #[must_use]
    pub fn dialects(mut self, dialects: impl IntoIterator<Item = Dialect>) -> Self {
        self.dialects = Some(dialects.into_iter().collect());
        self
    }

    /// Serves only these auth families.
    #[must_use]
    pub fn auth_families(mut self, auth_families: impl IntoIterator<Item = AuthFamily>) -> Self {
        self.auth_families = Some(auth_families.into_iter().collect());
        self
    }

    /// The name that records hold.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first of `dialects` that this runtime serves `row` in, if it serves it at all.
    pub(crate) fn serves(
        &self,
        row: &Row,
        dialects: &[Dialect],
        mode: Mode,
        auth: AuthFamily,
    ) -> Option<Dialect> {
        let served = auth != AuthFamily::ClaudeOauth
            && allows(&self.auth_families, &auth)
            && allows(&self.modes, &mode)
            && self
                .families
                .as_ref()
                .is_none_or(|families| families.iter().any(|family| row.is_in(family)));
        dialects.iter().copied().find(|dialect| served && allows(&self.dialects, dialect))
    }
}

fn allows<T: PartialEq>(list: &Option<Vec<T>>, value: &T) -> bool {
    list.as_ref().is_none_or(|list| list.contains(value))
}
