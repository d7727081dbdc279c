//! One of an agent's settings files: read with care, and replaced whole or not at all.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

const MAX_BYTES: u64 = 64 << 20;
const MAX_BACKUPS: usize = 1000;
const BOM: &str = "\u{feff}";

pub(super) struct SettingsFile {
    pub(super) path: PathBuf,
    /// `None` if the file does not exist.
    original: Option<String>,
}

impl SettingsFile {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let original = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => None,
            Err(error) => return Err(error),
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a file")),
            Ok(found) if found.len() > MAX_BYTES => {
                return Err(io::Error::other("it is too large"));
            }
            Ok(_) => Some(io::read_to_string(File::open(path)?.take(MAX_BYTES))?),
        };
        Ok(Self { path: path.to_owned(), original })
    }

    /// Its text, without a byte order mark.
    pub(super) fn text(&self) -> &str {
        self.original.as_deref().unwrap_or_default().trim_start_matches(BOM)
    }

    /// Its backups, newest first.
    pub(super) fn backups(&self) -> impl Iterator<Item = Self> {
        let paths: Vec<_> = self.backup_paths().filter(|path| path.exists()).collect();
        paths.into_iter().rev().filter_map(|path| Self::read(&path).ok())
    }

    /// Fails if its owner made it read-only, which a rename would not respect.
    pub(super) fn check_writable(&self) -> io::Result<()> {
        match fs::metadata(&self.path) {
            Ok(found) if found.permissions().readonly() => Err(io::Error::other("it is read-only")),
            _ => Ok(()),
        }
    }

    /// Copies it, if it exists. No earlier backup is overwritten.
    pub(super) fn back_up(&self) -> io::Result<Option<PathBuf>> {
        let Some(text) = &self.original else { return Ok(None) };
        let path = self.backup_paths().find(|path| fs::symlink_metadata(path).is_err());
        let path = path.ok_or_else(|| io::Error::other("it has too many backups"))?;
        staged(&path, text)?.persist_noclobber(&path)?;
        Ok(Some(path))
    }

    pub(super) fn replace(&self, text: &str) -> io::Result<()> {
        if Self::read(&self.path)?.original != self.original {
            return Err(io::Error::other("another program changed it meanwhile"));
        }
        let has_mark = self.original.as_ref().is_some_and(|it| it.starts_with(BOM));
        self.write(&format!("{}{text}", if has_mark { BOM } else { "" }))
    }

    /// Undoes [`replace`](Self::replace).
    pub(super) fn restore(&self) -> io::Result<()> {
        self.original.as_ref().map_or_else(|| fs::remove_file(&self.path), |text| self.write(text))
    }

    fn write(&self, text: &str) -> io::Result<()> {
        // A link, as into a repository of dotfiles, stays a link.
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let new = staged(&target, text)?;
        let is_plain =
            fs::metadata(&target).map_or(Ok(true), |old| take_over(new.as_file(), &old))?;
        match is_plain.then(|| new.persist(&target).map_err(|it| it.error)) {
            Some(Ok(_)) => Ok(()),
            // A file that is mounted by itself, as in a container, cannot be renamed over.
            Some(Err(error))
                if !matches!(error.kind(), ErrorKind::ResourceBusy | ErrorKind::CrossesDevices) =>
            {
                Err(error)
            }
            _ => {
                let mut file = File::options().write(true).open(&target)?;
                overwrite(&mut file, text).inspect_err(|_| {
                    let _ = overwrite(&mut file, self.original.as_deref().unwrap_or_default());
                })
            }
        }
    }

    fn backup_paths(&self) -> impl Iterator<Item = PathBuf> {
        (1..MAX_BACKUPS).map(|n| {
            let mut name = self.path.as_os_str().to_owned();
            name.push(if n == 1 { ".chaski-backup".into() } else { format!(".chaski-backup-{n}") });
            name.into()
        })
    }
}

/// Gives `new` the mode and owner of `old`, and says whether it can then take that file's place.
fn take_over(new: &File, old: &fs::Metadata) -> io::Result<bool> {
    new.set_permissions(old.permissions())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        Ok(old.nlink() == 1 && fchown(new, Some(old.uid()), Some(old.gid())).is_ok())
    }
    #[cfg(not(unix))]
    Ok(true)
}

fn overwrite(file: &mut File, text: &str) -> io::Result<()> {
    io::Seek::rewind(file)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

/// A synced, private file with `text`, in the folder of `path`.
fn staged(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    overwrite(file.as_file_mut(), text)?;
    Ok(file)
}
