//! Text as the tokenizer is given it. A user's text never reaches SQLite as query syntax.

/// Splits at NUL, where SQLite would stop, and around each character of a script that has no
/// spaces, so that a phrase can match inside a sentence.
pub(crate) fn spaced(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\0' => out.push(' '),
            '\u{e00}'..='\u{eff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}' => out.extend([' ', c, ' ']),
            _ => out.push(c),
        }
    }
    out
}

/// The FTS5 query for messages that hold every word of `text`, or `None` if it has no word.
pub(crate) fn query(text: &str) -> Option<String> {
    let words = text.split_whitespace().filter(|word| word.chars().any(char::is_alphanumeric));
    let phrases: Vec<_> =
        words.map(|word| format!("\"{}\"", spaced(word).replace('"', " "))).collect();
    (!phrases.is_empty()).then(|| phrases.join(" "))
}
