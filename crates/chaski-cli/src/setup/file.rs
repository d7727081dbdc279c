//! One of an agent's settings files: read with care, and replaced whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::location::with_suffix;

const MAX_BYTES: u64 = 64 << 20;
const BOM: &str = "\u{feff}";

pub(super) struct SettingsFile {
    pub(super) path: PathBuf,
    /// `None` if the file does not exist.
    original: Option<String>,
}

impl SettingsFile {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let original = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => None,
            Err(error) => return Err(error),
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a file")),
            Ok(found) if found.len() > MAX_BYTES => {
                return Err(io::Error::other("it is too large"));
            }
            Ok(_) => Some(io::read_to_string(File::open(path)?.take(MAX_BYTES))?),
        };
        Ok(Self { path: path.to_owned(), original })
    }

    /// Its text, without a byte order mark and with plain line ends.
    pub(super) fn text(&self) -> String {
        self.original.as_deref().unwrap_or_default().trim_start_matches(BOM).replace("\r\n", "\n")
    }

    /// Fails if its owner made it read-only, which a rename would not respect.
    pub(super) fn check_writable(&self) -> io::Result<()> {
        match fs::metadata(&self.path) {
            Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
            _ => Ok(()),
        }
    }

    /// Writes `text` in the file's own conventions, and gives the path of the backup.
    pub(super) fn replace(&self, text: &str) -> io::Result<Option<PathBuf>> {
        let original = self.original.as_deref().unwrap_or_default();
        let mark = if original.starts_with(BOM) { BOM } else { "" };
        let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
        // A link, as into a repository of dotfiles, stays a link.
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let new = staged(&target, &format!("{mark}{}", text.replace('\n', line_end)))?;
        if let Ok(found) = fs::metadata(&target) {
            new.as_file().set_permissions(found.permissions())?;
        }
        let backup = self.original.as_deref().map(|text| self.back_up(text)).transpose()?;
        if Self::read(&self.path)?.original != self.original {
            return Err(io::Error::other("another program changed it meanwhile"));
        }
        new.persist(target)?;
        Ok(backup)
    }

    /// No earlier backup is overwritten.
    fn back_up(&self, text: &str) -> io::Result<PathBuf> {
        let numbers = std::iter::once(String::new()).chain((2..1000).map(|n| format!("-{n}")));
        let mut paths = numbers.map(|n| with_suffix(&self.path, &format!(".chaski-backup{n}")));
        let path = paths.find(|path| fs::symlink_metadata(path).is_err());
        let path = path.ok_or_else(|| io::Error::other("it has too many backups"))?;
        staged(&path, text)?.persist_noclobber(&path)?;
        Ok(path)
    }
}

/// A synced, private file with `text`, in the folder of `path`.
fn staged(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
