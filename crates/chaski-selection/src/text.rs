//! Names in messages: quoting them safely and suggesting near ones.

/// The longest key, slot, family, provider or variable name, in bytes.
pub(crate) const MAX_NAME: usize = 512;

const MAX_SUGGESTIONS: usize = 5;

/// Quotes text from outside, cut to a readable length and with control characters made visible.
pub(crate) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(120)];
    format!("`{}{}`", shown.escape_debug(), if shown.len() < text.len() { "…" } else { "" })
}

/// Whether `text` can be a name: short, not empty, and free of spaces and of characters that do not show.
pub(crate) fn is_name(text: &str) -> bool {
    let shows = |c: char| c.is_ascii_graphic() || c.is_alphanumeric();
    !text.is_empty() && text.len() <= MAX_NAME && text.chars().all(shows)
}

/// The few `names` that look most like `wanted`, nearest first.
pub(crate) fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if wanted.len() > MAX_NAME {
        return Vec::new();
    }
    let wanted = wanted.to_lowercase();
    let reach = (wanted.len() / 4).clamp(2, 4);
    let mut near: Vec<(usize, &str)> = names
        .into_iter()
        .filter(|name| name.len().abs_diff(wanted.len()) <= reach)
        .map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= reach)
        .collect();
    near.sort_unstable();
    near.dedup();
    near.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
}

/// The end of a message that offers `names`, or nothing when there are none.
pub(crate) fn did_you_mean(names: &[impl AsRef<str>]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let shown: Vec<String> =
        names.iter().take(MAX_SUGGESTIONS).map(|name| quoted(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => format!("; did you mean {}?", shown.join(" or ")),
        more => format!("; did you mean {} or one of {more} more?", shown.join(", ")),
    }
}
