//! Compares a stored record with a fresh decision.

use serde::Serialize;

use crate::{Refusal, Selection, vocabulary::words};

/// How a stored record stands against a fresh decision. In JSON, `status` names the variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Review {
    /// A fresh decision is the same, apart from its time and how it was reached.
    Unchanged,
    /// A fresh decision differs. Moving the agent over is the host's act.
    #[non_exhaustive]
    HandoffRequired {
        /// The fields that differ.
        fields: Vec<Field>,
        /// What would be selected today.
        fresh: Selection,
    },
    /// The request would be refused today.
    #[non_exhaustive]
    FreshRefused {
        /// Why.
        refusal: Refusal,
    },
}

words! {
    /// A field of a [`Selection`] that a review compares.
    Field {
        /// [`Selection::runtime`].
        Runtime = "runtime",
        /// [`Selection::provider`].
        Provider = "provider",
        /// [`Selection::key`].
        Key = "key",
        /// [`Selection::family`].
        Family = "family",
        /// [`Selection::mode`].
        Mode = "mode",
        /// [`Selection::dialect`].
        Dialect = "dialect",
        /// [`Selection::auth_family`].
        AuthFamily = "auth_family",
        /// [`Selection::credential_ref`].
        CredentialRef = "credential_ref",
    }
}

impl Review {
    pub(crate) fn of(persisted: &Selection, fresh: Result<Selection, Refusal>) -> Self {
        let fresh = match fresh {
            Ok(fresh) => fresh,
            Err(refusal) => return Self::FreshRefused { refusal },
        };
        let differs = |field: &Field| match field {
            Field::Runtime => persisted.runtime != fresh.runtime,
            Field::Provider => persisted.provider != fresh.provider,
            Field::Key => persisted.key != fresh.key,
            Field::Family => persisted.family != fresh.family,
            Field::Mode => persisted.mode != fresh.mode,
            Field::Dialect => persisted.dialect != fresh.dialect,
            Field::AuthFamily => persisted.auth_family != fresh.auth_family,
            Field::CredentialRef => persisted.credential_ref != fresh.credential_ref,
        };
        let fields: Vec<Field> = Field::ALL.iter().copied().filter(differs).collect();
        if fields.is_empty() { Self::Unchanged } else { Self::HandoffRequired { fields, fresh } }
    }
}
