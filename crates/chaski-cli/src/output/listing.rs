//! A list that is printed a page at a time, as it can be larger than memory.

use serde::Serialize;

use super::{Output, text, to_json};
use crate::failure::{Exit, Result};

/// In JSON it is an array, or one value a line if it is followed.
pub(crate) struct Listing<'a, const N: usize> {
    out: &'a Output,
    headings: [&'static str; N],
    is_followed: bool,
    has_begun: bool,
}

impl<'a, const N: usize> Listing<'a, N> {
    pub(crate) fn new(out: &'a Output, headings: [&'static str; N], is_followed: bool) -> Self {
        Self { out, headings, is_followed, has_begun: false }
    }

    /// Prints `items`, and says whether anyone still reads.
    pub(crate) fn add<T: Serialize>(
        &mut self,
        items: &[T],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<bool> {
        if items.is_empty() {
            return Ok(true);
        }
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let values = || items.iter().map(to_json).collect::<Vec<_>>();
        self.out.stream(&match self.out.json {
            true if self.is_followed => values().join("\n") + "\n",
            true => format!("{}{}", if is_first { '[' } else { ',' }, values().join(",")),
            false if is_first => text::table(self.headings, items.iter().map(row), ""),
            false => text::columns(items.iter().map(row)),
        })
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Ends it, with the sentence `none` if it is empty.
    pub(crate) fn end(self, none: &str) -> Result {
        let text = match (self.out.json, self.has_begun) {
            (true, true) => "]\n".to_owned(),
            (true, false) => "[]\n".to_owned(),
            (false, true) => String::new(),
            (false, false) => format!("{none}\n"),
        };
        self.out.stream(&text).map(|_| Exit::Done)
    }
}
