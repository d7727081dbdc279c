//! A stdout whose writes fail when nothing can receive them.
//!
//! The standard library hides a closed stdout twice over: it puts `/dev/null` in its place at
//! start-up, and it reports a write to a bad descriptor as a success.

use std::{fs::File, io};

#[cfg(unix)]
pub(crate) fn open() -> io::Result<File> {
    use std::{
        io::Read,
        os::{
            fd::AsFd,
            unix::fs::{FileTypeExt, MetadataExt},
        },
    };

    let mut file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let found = file.metadata()?;
    let is_null = found.file_type().is_char_device()
        && std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == found.rdev());
    // A shell's `> /dev/null` is open for writing only, and is someone's choice to discard.
    if is_null && file.read(&mut [0]).is_ok() {
        return Err(io::Error::new(io::ErrorKind::BrokenPipe, "stdout is closed"));
    }
    Ok(file)
}

#[cfg(windows)]
pub(crate) fn open() -> io::Result<File> {
    use std::os::windows::io::AsHandle;

    Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
}
