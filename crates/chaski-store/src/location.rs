//! What a store's URL or path names.

use std::{ffi::OsStr, path::PathBuf};

use crate::error::{Result, misconfigured};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Location<'a> {
    Sqlite(PathBuf),
    Postgres(&'a str),
}

impl<'a> Location<'a> {
    pub(crate) fn parse(given: &'a OsStr) -> Result<Self> {
        let Some(text) = given.to_str().map(str::trim) else {
            return Ok(Self::Sqlite(given.into()));
        };
        let is_scheme =
            |it: &str| it.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
        let path = match (text.strip_prefix("sqlite:"), text.split_once("://")) {
            (Some(path), _) => path.strip_prefix("//").unwrap_or(path),
            (None, Some(("postgres" | "postgresql", _))) => return Ok(Self::Postgres(text)),
            // The rest is not shown, as it may hold a password.
            (None, Some((scheme, _))) if is_scheme(scheme) => {
                return Err(misconfigured(format!(
                    "a store cannot be at a {scheme}:// URL; give a path, sqlite:PATH or postgres://…"
                )));
            }
            (None, _) => text,
        };
        match path {
            "" => Err(misconfigured("the store's path is empty")),
            ":memory:" => Err(misconfigured("a SQLite store needs a file; see MemoryStore")),
            _ => Ok(Self::Sqlite(path.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Location<'_>> {
        Location::parse(text.as_ref())
    }

    #[test]
    fn each_form_names_its_store() {
        for text in ["/a/b.db", "sqlite:/a/b.db", "sqlite:///a/b.db", " /a/b.db\r\n"] {
            assert_eq!(parse(text).unwrap(), Location::Sqlite("/a/b.db".into()));
        }
        assert_eq!(parse("postgresql://h/d").unwrap(), Location::Postgres("postgresql://h/d"));
    }

    #[test]
    fn other_forms_are_refused_without_showing_a_password() {
        for text in ["", "sqlite:", "sqlite::memory:", "mysql://user:secret@host/db"] {
            assert!(!parse(text).unwrap_err().to_string().contains("secret"));
        }
    }
}
