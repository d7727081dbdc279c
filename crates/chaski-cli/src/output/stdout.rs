//! A stdout whose writes fail when nothing can receive them.
//!
//! The standard library hides a closed stdout twice over: it puts `/dev/null` in its place at
//! start-up, and it reports a write to a bad descriptor as a success.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    time::Duration,
};

/// How often a stdout that does not block is tried while it is full.
const RETRY: Duration = Duration::from_millis(1);

/// A write that failed.
pub(crate) struct Unwritten {
    pub(crate) cause: io::Error,
    /// The reader may have had some of it.
    pub(crate) in_part: bool,
}

impl From<io::Error> for Unwritten {
    fn from(cause: io::Error) -> Self {
        Self { cause, in_part: false }
    }
}

/// Writes with no buffer. Success means that the reader's end has all of it.
pub(crate) fn write(mut stdout: &File, text: &[u8]) -> Result<(), Unwritten> {
    let mut rest = text;
    while !rest.is_empty() {
        let in_part = rest.len() < text.len();
        match stdout.write(rest) {
            Ok(0) => return Err(Unwritten { cause: ErrorKind::WriteZero.into(), in_part }),
            Ok(written) => rest = &rest[written..],
            Err(why) if matches!(why.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                std::thread::sleep(RETRY);
            }
            Err(cause) => return Err(Unwritten { cause, in_part }),
        }
    }
    Ok(())
}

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
