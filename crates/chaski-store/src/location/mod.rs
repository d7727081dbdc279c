//! What a store's URL or path names.

mod url;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

pub use self::url::PostgresUrl;
use crate::{StoreError, error::misconfigured};

/// Words that mark PostgreSQL's other form of address, `host=… user=…`, and .NET's.
const KEYWORDS: [&str; 11] = [
    "host", "hostaddr", "port", "dbname", "user", "password", "service", "sslmode", "server",
    "database", "pwd",
];

/// Where a store is. Neither this nor an error in reading it ever shows a password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A PostgreSQL database.
    Postgres(PostgresUrl),
}

impl Location {
    /// Reads a path, `sqlite:PATH` or `postgres://…`, and opens nothing.
    ///
    /// What is nearly a URL, such as `user:password@host/db`, is refused. To name such a file,
    /// start its path with `./`.
    pub fn parse(given: impl AsRef<OsStr>) -> Result<Self, StoreError> {
        let given = given.as_ref();
        let lossy = given.to_string_lossy();
        let (text, is_text) = (lossy.trim(), given.to_str().is_some());
        let path = match (text.strip_prefix("sqlite:"), text.split_once("://")) {
            (Some(path), _) => path.strip_prefix("//").unwrap_or(path),
            (None, Some(("postgres" | "postgresql", rest))) if is_text => {
                return PostgresUrl::parse(text, rest).map(Self::Postgres);
            }
            (None, _) => text,
        };
        match path {
            // It is not shown, as it may hold a password.
            _ if path.contains("://") || (path == text && is_nearly_a_url(path)) => {
                Err(misconfigured(
                    "that is neither a store's URL nor a path; write \
                     postgres://USER@HOST/DATABASE, without quotes, or start a path with ./",
                ))
            }
            "" => Err(misconfigured("the store needs the path of a file, and this one is empty")),
            ":memory:" => Err(misconfigured(
                "a SQLite store needs the path of a file; in a program, see MemoryStore",
            )),
            _ if is_text => Ok(Self::Sqlite(path.into())),
            _ => Ok(Self::Sqlite(given.into())),
        }
    }
}

fn is_nearly_a_url(text: &str) -> bool {
    let is_absolute = Path::new(text).is_absolute() && !text.starts_with("//");
    if is_absolute || text.starts_with("./") || text.starts_with("../") {
        return false;
    }
    let text = text.trim_start_matches(['"', '\'']).to_ascii_lowercase();
    let after_scheme = text.strip_prefix("postgresql").or(text.strip_prefix("postgres"));
    let has_scheme = text.starts_with("jdbc:")
        || after_scheme.is_some_and(|rest| rest.starts_with(':') || rest.starts_with("//"));
    let has_password = text.rsplit_once('@').is_some_and(|(before, _)| before.contains(':'));
    let port = text.split('/').next().and_then(|authority| authority.rsplit_once(':'));
    let has_port = port.is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let has_keyword = text.match_indices('=').any(|(at, _)| {
        let word = text[..at].trim_end().rsplit([' ', '\t', '\n', ';', '?', '&']).next();
        word.is_some_and(|word| KEYWORDS.contains(&word))
    });
    has_scheme || has_password || has_port || has_keyword
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_names_its_store() {
        for text in ["/a/b.db", "sqlite:/a/b.db", "sqlite:///a/b.db", " /a/b.db\r\n"] {
            assert_eq!(Location::parse(text).unwrap(), Location::Sqlite("/a/b.db".into()));
        }
        assert!(matches!(Location::parse("postgresql://h/d"), Ok(Location::Postgres(_))));
    }

    #[test]
    fn an_odd_name_is_still_a_file() {
        for text in ["postgres.db", "postgres/a.db", "me@work/a.db", "n=1.db", "./a:b@c", "/port=1"]
        {
            assert_eq!(Location::parse(text).unwrap(), Location::Sqlite(text.into()));
        }
    }

    #[test]
    fn other_forms_are_refused_without_showing_a_password() {
        for text in [
            "",
            "sqlite:",
            "sqlite::memory:",
            "mysql://user:secret@host/db",
            "\"postgres://u:secret@h/d\"",
            "psql 'postgres://u:secret@h/d'",
            "DATABASE_URL=postgres://u:secret@h/d",
            "jdbc:postgresql://h/d?password=secret",
            "sqlite:postgres://u:secret@h/d",
            "postgres:/u:secret@h/d",
            "postgres//h/d",
            "u:secret@h/d",
            "//u:secret@h/d",
            "h:5432/d",
            "connect_timeout=3 password = secret",
            "Server=h;Password=secret",
            "postgres://u:secret/1@h/d",
            "postgres://u:1/secret@h/d",
            "postgres://u:1?secret=1@h/d",
            "postgres://u:secret",
            "postgres://h/d&password=secret",
            "postgres://h/d?schema=s?password=secret",
            "postgres://h/d?password=1&secret",
        ] {
            let error = Location::parse(text).expect_err(text);
            assert!(!format!("{error:?}").contains("secret"), "{text}");
        }
    }
}
