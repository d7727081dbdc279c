//! Where the store is, and the files that go with it.

use std::{
    ffi::{OsStr, OsString},
    fs::DirBuilder,
    path::{Path, PathBuf},
};

use chaski_store::{SqlStore, StoreOptions};
use etcetera::BaseStrategy;

use crate::failure::{Exit, Failure, Result};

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

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Url(_) => "a PostgreSQL server".into(),
        }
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
pub(crate) fn file_name_for(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
