//! The fixed limits, and the checks of text and sizes against them.

use crate::{Code, Error};

/// Characters in a run id, a step, a tool's name, an approver or an artifact's name.
pub(crate) const NAME_CHARS: usize = 256;
/// Characters in a reason or a URI. A tool's error message is cut to this.
pub(crate) const TEXT_CHARS: usize = 4096;
/// Bytes of canonical JSON in an input, a result, a prompt or an answer.
pub(crate) const JSON_BYTES: usize = 8 << 20;
/// Nesting of JSON, well within what the parser reads back from inside a record.
pub(crate) const JSON_DEPTH: usize = 64;
/// Bytes in a checkpoint or a stored artifact.
pub(crate) const BLOB_BYTES: usize = 16 << 20;
/// A run's unsettled effects, its pending approvals, the names of one artifact, and the usable
/// grants of one principal.
pub(crate) const OPEN_ITEMS: usize = 256;
/// References in an outcome.
pub(crate) const CITATIONS: usize = 1024;
/// Records in a page of small ones.
pub(crate) const PAGE: usize = 256;
/// Records in a page of those that can hold an input or a result.
pub(crate) const SHORT_PAGE: usize = 32;
/// Tool calls under way in one process. Further callers wait.
pub(crate) const CALLS: u32 = 4096;

/// A name is one line, not empty, and short enough to be a key.
pub(crate) fn check_name(what: &str, text: &str) -> Result<(), Error> {
    if text.trim().is_empty() {
        return Err(Error::new(Code::InvalidInput, format!("{what} cannot be empty")));
    }
    check_chars(what, text, NAME_CHARS)?;
    if text.chars().any(char::is_control) {
        let message = format!("{what} cannot hold a control character");
        return Err(Error::new(Code::InvalidInput, message));
    }
    Ok(())
}

pub(crate) fn check_text(what: &str, text: &str) -> Result<(), Error> {
    check_chars(what, text, TEXT_CHARS)
}

pub(crate) fn check_blob(what: &str, bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() > BLOB_BYTES {
        let message = format!("{what} has {} bytes, and the limit is {BLOB_BYTES}", bytes.len());
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

/// Checks that a list of `length` items has room for one more.
pub(crate) fn check_room(what: &str, length: usize) -> Result<(), Error> {
    if length >= OPEN_ITEMS {
        let message = format!("there are already {OPEN_ITEMS} {what}, which is the limit");
        return Err(Error::new(Code::TooMany, message));
    }
    Ok(())
}

pub(crate) fn shorten(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(TEXT_CHARS) {
        text.truncate(end);
        text.push('…');
    }
    text
}

fn check_chars(what: &str, text: &str, limit: usize) -> Result<(), Error> {
    if text.chars().nth(limit).is_some() {
        return Err(Error::new(Code::TooLarge, format!("{what} has more than {limit} characters")));
    }
    Ok(())
}
