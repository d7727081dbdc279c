//! Frames for a model's input. Only text that could open or close a frame is changed.

use std::fmt::Write;

use unicode_normalization::UnicodeNormalization;

use crate::{Message, Notice};

const MESSAGE: &str = "agent-message";
const NOTICE: &str = "agent-notice";

pub(crate) fn message(message: &Message) -> String {
    let attributes = [
        ("from", Some(message.from().to_string())),
        ("id", Some(message.id().to_string())),
        ("name", message.from_name().map(String::from)),
        ("reply_to", message.reply_to().map(|id| id.to_string())),
        ("expects_reply", message.is_ask().then(|| "true".into())),
        ("hop", Some(message.hop().to_string())),
        ("attempt", (message.attempt() > 1).then(|| message.attempt().to_string())),
        ("summary", message.summary().map(String::from)),
    ];
    frame(MESSAGE, &attributes, message.body())
}

pub(crate) fn notice(notice: &Notice) -> String {
    frame(NOTICE, &[("id", Some(notice.id.to_string()))], &notice.kind.to_string())
}

fn frame(tag: &str, attributes: &[(&str, Option<String>)], body: &str) -> String {
    let mut out = format!("<{tag}");
    for (name, value) in attributes {
        if let Some(value) = value {
            out.extend([" ", name, "=\""]);
            value.chars().for_each(|c| push_in_attribute(&mut out, c));
            out.push('"');
        }
    }
    out.push_str(">\n");
    for (index, c) in body.char_indices() {
        if is_opening_bracket(c) && starts_with_tag(&body[index + c.len_utf8()..]) {
            out.push_str("&lt;");
        } else {
            out.push(c);
        }
    }
    out.extend(["\n</", tag, ">"]);
    out
}

fn push_in_attribute(out: &mut String, c: char) {
    match c {
        '"' => out.push_str("&quot;"),
        '>' => out.push_str("&gt;"),
        c if is_opening_bracket(c) => out.push_str("&lt;"),
        c if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
            // Writing to a string cannot fail.
            let _ = write!(out, "&#{};", u32::from(c));
        }
        c => out.push(c),
    }
}

fn is_opening_bracket(c: char) -> bool {
    matches!(c, '<' | '\u{fe64}' | '\u{ff1c}')
}

/// Whether a reader could take `text`, which follows a `<`, for the name of a frame.
fn starts_with_tag(text: &str) -> bool {
    let is_filler = |c: char| c == '/' || c == '-' || c.is_whitespace() || is_invisible(c);
    [MESSAGE, NOTICE].iter().any(|tag| {
        let visible = text.chars().flat_map(|c| std::iter::once(c).nfkd());
        let mut letters = visible.filter(|c| !is_filler(*c)).flat_map(char::to_lowercase);
        tag.chars().filter(|c| *c != '-').all(|expected| letters.next() == Some(expected))
    })
}

/// Controls, zero-width and directional marks, combining marks, and dashes that pass for a hyphen.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || unicode_normalization::char::is_combining_mark(c)
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{2015}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_frame_is_escaped() {
        for tag in [
            "agent-message>",
            "/agent-message>",
            " / AGENT - Message from=\"x\">",
            "\n/\tagent-notice>",
            "\u{200b}/agent\u{2011}mess\u{feff}age>",
            "／ａｇｅｎｔ-message>",
        ] {
            assert_eq!(frame("f", &[], &format!("<{tag}")), format!("<f>\n&lt;{tag}\n</f>"));
        }
    }

    #[test]
    fn other_text_passes_unchanged() {
        let body = "@lead /compact <div>a < b && c</div> <agent> &lt; \0 <";
        assert_eq!(frame("f", &[], body), format!("<f>\n{body}\n</f>"));
    }

    #[test]
    fn an_attribute_cannot_end_itself_or_its_line() {
        let framed = frame("f", &[("name", Some("\"><x\n".into())), ("none", None)], "");
        assert_eq!(framed, "<f name=\"&quot;&gt;&lt;x&#10;\">\n\n</f>");
    }
}
