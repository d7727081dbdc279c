//! A ledger in a file that many processes append to, and that outlives any of them.
//!
//! Each record is one `write` in append mode, so the file's order is the order in time. The kernel
//! has it when that returns, which is all that surviving a SIGKILL takes.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

pub(super) struct Journal(File);

impl Journal {
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        Ok(Self(File::options().create(true).append(true).open(path)?))
    }

    pub(super) fn record(&self, record: &impl Serialize) -> anyhow::Result<()> {
        // The newline comes first, to part this record from one that a kill cut short.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, record)?;
        Ok((&self.0).write_all(&line)?)
    }
}

/// Every whole record. One that was cut short counts as one whose process died just before it.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    let bytes = fs::read(path)?;
    let records = bytes.split(|byte| *byte == b'\n').map(serde_json::from_slice);
    Ok(records
        .filter(|it| !it.as_ref().is_err_and(|error| error.is_eof()))
        .collect::<Result<_, _>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_was_cut_short_spoils_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let journal = Journal::open(file.path()).unwrap();
        journal.record(&["a"]).unwrap();
        (&journal.0).write_all(b"\n[\"b").unwrap();
        journal.record(&["c"]).unwrap();
        assert_eq!(read::<[String; 1]>(file.path()).unwrap().concat(), ["a", "c"]);
    }
}
