//! Reading an agent's transcript, whatever its shape, in bounded time and memory.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    time::UNIX_EPOCH,
};

/// The most bytes that are read after a hand-over.
pub(super) const MAX_SCAN: u64 = 64 << 20;
/// How much of what came before is read too.
pub(super) const LOOK_BACK: u64 = 256 << 10;

/// Turns one agent's lines into rows. It sees them in order, from anywhere in the file.
pub(crate) trait Reader: Send {
    /// `None` for a line that it cannot read.
    fn read<'a>(&mut self, line: &'a str) -> Option<Row<'a>>;
}

pub(crate) struct Row<'a> {
    pub(crate) id: Option<String>,
    /// The row that it follows in the conversation.
    pub(crate) parent: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub(crate) at: Option<i64>,
    pub(crate) kind: Kind<'a>,
}

pub(crate) enum Kind<'a> {
    /// Input for the model, as the JSON that holds its text. If it is cut, the model gets less.
    Input {
        json: &'a str,
        is_cut: bool,
    },
    /// A part of one response of the model's, which may be the last of its turn.
    Answer {
        response: String,
        is_last: bool,
    },
    /// A turn has ended, well or not.
    End,
    /// A hook blocked a prompt. The row may be written before the prompt's other hooks have run.
    Blocked,
    /// The conversation was compacted or rolled back, and may have lost anything.
    Reset,
    /// Known not to reach the model.
    Aside,
    Unknown,
}

pub(crate) fn millis(time: &str) -> Option<i64> {
    humantime::parse_rfc3339(time)
        .ok()?
        .duration_since(UNIX_EPOCH)
        .ok()?
        .as_millis()
        .try_into()
        .ok()
}

/// Its length, or `None` if it is missing or no plain file. A pipe would never answer.
pub(crate) fn length(path: &str) -> Option<u64> {
    std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file).map(|file| file.len())
}

/// Gives `each` the whole lines from [`LOOK_BACK`] before `offset`, until it says `false`. The
/// result is `None` if the file cannot be read, has shrunk, or goes on past [`MAX_SCAN`].
pub(super) fn lines_around(
    path: &str,
    offset: u64,
    mut each: impl FnMut(&str) -> bool,
) -> Option<()> {
    length(path).filter(|length| *length >= offset)?;
    let (mut file, start) = (File::open(path).ok()?, offset.saturating_sub(LOOK_BACK));
    file.seek(SeekFrom::Start(start)).ok()?;
    let (mut reader, mut line) = (BufReader::new(file).take(MAX_SCAN), Vec::new());
    if start > 0 {
        reader.skip_until(b'\n').ok()?;
    }
    // A last line without its end is still being written.
    while reader.read_until(b'\n', &mut line).ok()? > 0 && line.ends_with(b"\n") {
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() && !each(text) {
            return Some(());
        }
        line.clear();
    }
    (reader.limit() > 0).then_some(())
}

/// The last value that `read` gives for a line near the end of the file.
pub(crate) fn find_in_tail<T>(path: &str, mut read: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let mut found = None;
    lines_around(path, length(path)?, |line| {
        found = read(line).or(found.take());
        true
    })?;
    found
}

/// When the last turn ended, if nothing of another has followed.
pub(crate) fn at_rest_since(path: &str, mut reader: Box<dyn Reader>) -> Option<i64> {
    find_in_tail(path, |line| match reader.read(line)? {
        Row { kind: Kind::End | Kind::Blocked, at, .. } => Some(at),
        Row { kind: Kind::Input { .. } | Kind::Answer { .. }, .. } => Some(None),
        _ => None,
    })?
}
