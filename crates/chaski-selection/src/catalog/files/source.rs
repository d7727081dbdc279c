//! A catalog file's text, and places in it.

use std::{borrow::Cow, cell::OnceCell, fs::File, io::Read, path::Path};

use crate::catalog::{
    CatalogError,
    CatalogErrorKind::{self, Malformed, TooLarge, Unreadable},
    error::Place,
};

const MAX_BYTES: usize = 64 << 20;

pub(super) struct Source<'a> {
    name: &'a str,
    pub(super) text: Cow<'a, str>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(name: &'a str, text: &'a str) -> Result<Self, CatalogError> {
        check_size(name, text.len())?;
        Ok(Self { name, text: tidy(text), line_starts: OnceCell::new() })
    }

    pub(super) fn place(&self, offset: usize) -> Place {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let column = self.text[self.line_starts()[line - 1]..offset].chars().count() + 1;
        Place { file: Some(self.name.to_owned()), position: Some((line, column)) }
    }

    /// The offset of a line and a byte in it, both counted from 1.
    pub(super) fn offset(&self, line: usize, byte: usize) -> usize {
        let start = self.line_starts().get(line.saturating_sub(1));
        start.map_or(self.text.len(), |start| start + byte.saturating_sub(1))
    }

    pub(super) fn fault(
        &self,
        offset: usize,
        kind: CatalogErrorKind,
        cause: impl Into<String>,
    ) -> CatalogError {
        CatalogError::new(kind, cause).at(self.place(offset))
    }

    /// A fault of syntax. The parser says what it expected, and for common slips this adds what it met.
    pub(super) fn syntax_fault(&self, offset: usize, format: &str, message: &str) -> CatalogError {
        let (before, rest) = self.text.split_at(self.text.floor_char_boundary(offset));
        let hint = match rest.chars().next() {
            _ if self.text.trim_start().starts_with("```") => "; remove the Markdown fence",
            _ if self.text.trim().is_empty() => "; the file is empty",
            Some('“' | '”' | '‘' | '’') => "; use straight quotes",
            _ if format != "JSON" => "",
            Some('/' | '#') => "; JSON has no comments",
            Some('}' | ']') if before.trim_end().ends_with(',') => "; remove the comma before this",
            _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                "; JSON has no NaN or Infinity"
            }
            _ => "",
        };
        self.fault(offset, Malformed, format!("not valid {format}: {message}{hint}"))
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        })
    }
}

/// Reads a file as UTF-8, or as UTF-16 with a byte order mark, which is what PowerShell's `>` writes.
pub(super) fn read(path: &Path) -> Result<String, CatalogError> {
    let name = path.display().to_string();
    let unreadable = |error| whole_file(&name, Unreadable, &format!("cannot be read: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    check_size(
        &name,
        usize::try_from(file.metadata().map_err(unreadable)?.len()).unwrap_or(usize::MAX),
    )?;
    // A pipe has no length, so the read is bounded too.
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    check_size(&name, bytes.len())?;

    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let text =
            char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
        text.ok()
            .filter(|_| odd.is_empty())
            .ok_or_else(|| whole_file(&name, Malformed, "is not valid UTF-16; save it as UTF-8"))
    };
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match rest.utf8_chunks().next() {
            Some(chunk) if !chunk.invalid().is_empty() => {
                let valid = Source::new(&name, chunk.valid())?;
                Err(valid.fault(
                    valid.text.len(),
                    Malformed,
                    "this is not UTF-8; save the file as UTF-8",
                ))
            }
            whole => Ok(whole.map_or("", |chunk| chunk.valid()).to_owned()),
        },
    }
}

pub(super) fn whole_file(name: &str, kind: CatalogErrorKind, cause: &str) -> CatalogError {
    CatalogError::new(kind, cause).at(Place { file: Some(name.to_owned()), position: None })
}

/// Undoes what editors and web pages do to text: a byte order mark, lone carriage returns and no-break spaces.
fn tidy(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains(['\r', '\u{a0}']) {
        return text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ").into();
    }
    text.into()
}

fn check_size(name: &str, bytes: usize) -> Result<(), CatalogError> {
    if bytes > MAX_BYTES {
        return Err(whole_file(
            name,
            TooLarge,
            &format!("is larger than the limit of {} MiB", MAX_BYTES >> 20),
        ));
    }
    Ok(())
}
