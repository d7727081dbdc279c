//! What a word is, for the index, a query and an excerpt alike. A user's text never reaches SQLite
//! as query syntax.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Words with only punctuation between them are also one word, if they have no more bytes than this.
const LONGEST_COMPOUND: usize = 64;
/// How many characters an excerpt has before its match, and in all.
const LEAD: usize = 20;
const EXCERPT: usize = 70;

/// The part of `body` around the first word that a search for `text` finds in it.
///
/// ```
/// let body = "It took a long while to find out, but in the end the Parser was at fault.";
/// assert_eq!(
///     chaski_index::excerpt(body, "parser").unwrap(),
///     "… but in the end the Parser was at fault."
/// );
/// ```
pub fn excerpt(body: &str, text: &str) -> Option<String> {
    let wanted: Vec<_> = terms(text).map(|(_, term)| fold(&term)).collect();
    let (place, _) = terms(body).find(|(_, term)| wanted.contains(&fold(term)))?;
    let at = place.as_ptr().addr() - body.as_ptr().addr();
    let start = body[..at].char_indices().rev().nth(LEAD - 1).map_or(0, |(start, _)| start);
    let end = body[start..].char_indices().nth(EXCERPT).map_or(body.len(), |it| start + it.0);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    Some([mark(start > 0), &body[start..end], mark(end < body.len())].concat())
}

/// `text` as the tokenizer is given it.
pub(crate) fn spaced(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 1);
    terms(text).for_each(|(_, term)| out.extend([&*term, " "]));
    out
}

/// The FTS5 query for messages that hold every word of `text`, or `None` if it has no word.
pub(crate) fn query(text: &str) -> Option<String> {
    let clause = |chunk| {
        // In a script without spaces, neighbours must stay neighbours.
        let phrases: Vec<_> = words(chunk).map(|word| format!("\"{}\"", spaced(word))).collect();
        let joined = compound(chunk).map(|it| format!(" OR \"{it}\"")).unwrap_or_default();
        (!phrases.is_empty()).then(|| format!("(({}){joined})", phrases.join(" AND ")))
    };
    let clauses: Vec<_> = text.split_whitespace().filter_map(clause).collect();
    (!clauses.is_empty()).then(|| clauses.join(" AND "))
}

/// Each term that `text` can be found by, after the part of `text` where it starts.
fn terms(text: &str) -> impl Iterator<Item = (&str, std::borrow::Cow<'_, str>)> {
    text.split_whitespace().flat_map(|chunk| {
        let parts = words(chunk).flat_map(pieces).map(|piece| (piece, piece.into()));
        parts.chain(compound(chunk).map(|joined| (chunk, joined.into())))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c));
    // A mark may trail an emoji, and is no part of the word that follows.
    words
        .map(|it| it.trim_start_matches(|c: char| !c.is_alphanumeric()))
        .filter(|it| !it.is_empty())
}

/// `rerun` for `re-run`, and `dont` for `don't`.
fn compound(chunk: &str) -> Option<String> {
    let is_one = chunk.len() <= LONGEST_COMPOUND
        && words(chunk).nth(1).is_some()
        && !chunk.contains(stands_alone);
    is_one.then(|| words(chunk).collect())
}

/// Splits a word around each character that [stands alone](stands_alone).
fn pieces(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match word.chars().next()? {
            first if stands_alone(first) => first.len_utf8(),
            _ => word.find(stands_alone).unwrap_or(word.len()),
        };
        let piece;
        (piece, word) = word.split_at(end);
        Some(piece)
    })
}

/// Whether it is of a script that has no spaces, in which a phrase must match inside a sentence.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
        || matches!(c, '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    word.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}
