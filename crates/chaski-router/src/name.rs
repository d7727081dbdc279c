//! The one rule by which names are compared.

use unicode_normalization::UnicodeNormalization;

use crate::{Address, InputError};

/// The form in which names are compared: trimmed, without one leading `@`, case-folded, in NFC.
pub(crate) fn fold(name: &str) -> String {
    let bare = bare(name);
    if bare.is_ascii() {
        return bare.to_ascii_lowercase();
    }
    caseless::default_case_fold_str(&bare.nfd().collect::<String>()).nfc().collect()
}

/// `text` without the spaces around it and one leading `@`.
pub(crate) fn bare(text: &str) -> &str {
    let trimmed = text.trim();
    trimmed.strip_prefix('@').map_or(trimmed, str::trim_start)
}

/// Checks that `name` can be given to a session.
pub(crate) fn check(name: &str, limit: usize) -> Result<(), InputError> {
    InputError::check_length("name", name, limit)?;
    check_text("name", name)?;
    if looks_like_address(&fold(name)) {
        return Err(InputError::invalid("name", "cannot look like an address"));
    }
    Ok(())
}

/// Checks what names and targets have in common.
pub(crate) fn check_text(field: &'static str, text: &str) -> Result<(), InputError> {
    if bare(text).is_empty() {
        return Err(InputError::Empty { field });
    }
    match text.trim().chars().find(|c| c.is_control()) {
        Some(c) => Err(InputError::invalid(field, format!("holds the control character {c:?}"))),
        None => Ok(()),
    }
}

/// Whether `text` is meant as an [`Address`], even a malformed one.
pub(crate) fn looks_like_address(text: &str) -> bool {
    text.starts_with("session:") || text.starts_with("agent:")
}

/// The scope in which a session's name is held: empty at the top level, else its conversation.
pub(crate) fn scope(holder: &Address) -> &str {
    if holder.child_id().is_some() { holder.session_id() } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_fold_alike() {
        for (one, other) in [(" @Lead ", "lead"), ("CAFE\u{301}", "café"), ("Straße", "STRASSE")]
        {
            assert_eq!(fold(one), fold(other));
        }
        assert_ne!(fold("@@lead"), fold("lead"));
    }

    #[test]
    fn a_name_is_neither_blank_nor_an_address_nor_holds_a_control() {
        for name in ["", " @ ", "a\u{1b}b", "session:a", "@Agent:a:b", &"x".repeat(257)] {
            assert!(check(name, 256).is_err(), "{name:?}");
        }
        assert_eq!(check("team: one", 256), Ok(()));
    }
}
