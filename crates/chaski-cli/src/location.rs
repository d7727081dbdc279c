//! Where the store is, and the files that go with it.

use std::{
    ffi::{OsStr, OsString},
    fs::DirBuilder,
    path::{Path, PathBuf},
};

use chaski_store::{SqlStore, StoreOptions};
use etcetera::BaseStrategy;
use url::{Position, Url};

use crate::failure::{Exit, Failure, Result};

/// How PostgreSQL's other form of address starts, which must not be taken for a file's name.
const LIBPQ_KEYWORDS: [&str; 7] =
    ["host=", "hostaddr=", "port=", "dbname=", "user=", "password=", "service="];

pub(crate) enum Location {
    File(PathBuf),
    /// For the store to use or refuse. It may hold a password.
    Url(String),
}

impl Location {
    /// The store that `--store` names, if it names one.
    pub(crate) fn given(text: Option<&OsStr>) -> Result<Option<Self>> {
        let Some(given) = text else { return Ok(None) };
        let path = match given.to_str().map(str::trim) {
            None => Path::new(given),
            Some("") => return Ok(None),
            Some(text) => match text.strip_prefix("sqlite:") {
                Some(path) => Path::new(path.strip_prefix("//").unwrap_or(path)),
                None if text.contains("://") => return Ok(Some(Self::Url(text.into()))),
                None if LIBPQ_KEYWORDS.iter().any(|keyword| text.starts_with(keyword)) => {
                    return Err(Failure::input(
                        "write a PostgreSQL store as postgres://USER@HOST/DATABASE",
                    ));
                }
                None => Path::new(text),
            },
        };
        let absolute = std::path::absolute(path).ok().filter(|_| path != Path::new(":memory:"));
        let absolute =
            absolute.ok_or_else(|| Failure::input("--store needs the path of a file"))?;
        Ok(Some(Self::File(absolute)))
    }

    pub(crate) fn given_or_default(text: Option<&OsStr>) -> Result<Self> {
        match Self::given(text)? {
            Some(location) => Ok(location),
            None => Ok(Self::File(data_folder("")?.join("chaski.db"))),
        }
    }

    pub(crate) async fn open(&self, options: StoreOptions) -> Result<SqlStore> {
        Ok(options.open(self.argument()).await?)
    }

    /// A `--store` that names it from any folder.
    pub(crate) fn argument(&self) -> OsString {
        match self {
            Self::File(path) => path.into(),
            Self::Url(url) => url.into(),
        }
    }

    pub(crate) fn index(&self) -> Result<PathBuf> {
        match self {
            Self::File(path) => Ok(with_suffix(path, "-index")),
            Self::Url(url) => Ok(data_folder("indexes")?.join(file_name_for(url))),
        }
    }

    /// The store in words that hold no password, and are the same however it is spelt.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::File(path) => path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            Self::Url(url) => {
                let Ok(url) = Url::parse(url) else { return "a malformed URL".into() };
                let place = &url[Position::BeforeHost..Position::AfterPath];
                let schema = url.query_pairs().find(|(name, _)| name == "schema");
                let schema = schema.map(|(_, schema)| format!("?schema={schema}"));
                format!("postgres://{place}{}", schema.unwrap_or_default())
            }
        }
    }

    pub(crate) fn has_password(&self) -> bool {
        let Self::Url(url) = self else { return false };
        Url::parse(url).is_ok_and(|url| {
            url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
        })
    }
}

/// A folder under Chaski's own in the user's data directory, made private if it is new.
pub(crate) fn data_folder(name: &str) -> Result<PathBuf> {
    let failure = |why: String| {
        Failure::new(Exit::StoreFailure, format!("{why}; set HOME or XDG_DATA_HOME, or --store"))
    };
    let base = etcetera::choose_base_strategy().map_err(|why| failure(why.to_string()))?;
    let folder = base.data_dir().join("chaski").join(name);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let made = builder.recursive(true).create(&folder);
    made.map_err(|why| failure(format!("cannot create {}: {why}", folder.display())))?;
    Ok(folder)
}

/// A short file name that stands for any text.
fn file_name_for(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
