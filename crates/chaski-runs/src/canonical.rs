//! Canonical JSON: RFC 8785, except that integers beyond 2^53 keep their exact value.
//!
//! The RFC rounds every number to a double, under which an approval for one 64-bit account number
//! would also fit its neighbour. That exception is why no crate for the RFC serves here.

use std::fmt::Write;

use serde_json::Value;

use crate::{
    Code, Digest, Error,
    limits::{JSON_BYTES, JSON_DEPTH},
};

/// A value that is within the limits on JSON.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Measure {
    pub(crate) digest: Digest,
    pub(crate) bytes: usize,
}

/// Hashes `value`, and stops as soon as it is past a limit. `what` names it in the error.
pub(crate) fn measure(what: &str, value: &Value) -> Result<Measure, Error> {
    let mut text = String::with_capacity(768);
    let problem = match write(&mut text, value, 0) {
        Ok(()) => return Ok(Measure { digest: Digest::of(text.as_bytes()), bytes: text.len() }),
        Err(Past::Size) => format!("has more than {JSON_BYTES} bytes of JSON"),
        Err(Past::Depth) => format!("is nested more than {JSON_DEPTH} levels deep"),
    };
    Err(Error::new(Code::TooLarge, format!("{what} {problem}")))
}

#[derive(Debug)]
enum Past {
    Size,
    Depth,
}

fn write(out: &mut String, value: &Value, depth: usize) -> Result<(), Past> {
    match value {
        Value::Array(_) | Value::Object(_) if depth == JSON_DEPTH => return Err(Past::Depth),
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => out.push_str(ryu_js::Buffer::new().format(float)),
            None => out.push_str(&number.to_string()),
        },
        Value::String(text) => write_string(out, text)?,
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write(out, item, depth + 1)?;
            }
            out.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            out.push('{');
            for (index, (key, member)) in members.into_iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_string(out, key)?;
                out.push(':');
                write(out, member, depth + 1)?;
            }
            out.push('}');
        }
    }
    if out.len() > JSON_BYTES { Err(Past::Size) } else { Ok(()) }
}

fn write_string(out: &mut String, text: &str) -> Result<(), Past> {
    if out.len() + text.len() > JSON_BYTES {
        return Err(Past::Size);
    }
    out.push('"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)) {
        out.push_str(&rest[..at]);
        match rest.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            0x08 => out.push_str("\\b"),
            b'\t' => out.push_str("\\t"),
            b'\n' => out.push_str("\\n"),
            0x0c => out.push_str("\\f"),
            b'\r' => out.push_str("\\r"),
            control => drop(write!(out, "\\u{control:04x}")),
        }
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
    out.push('"');
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn canonical(text: &str) -> String {
        let mut out = String::new();
        write(&mut out, &serde_json::from_str(text).unwrap(), 0).unwrap();
        out
    }

    #[test]
    fn spelling_does_not_matter_and_value_does() {
        for (text, expected) in [
            (r#"{ "b": [1.0, -0.0, 2.50], "a": null }"#, r#"{"a":null,"b":[1,0,2.5]}"#),
            ("[1e21, 1e20, 0.000001, 1E-7]", "[1e+21,100000000000000000000,0.000001,1e-7]"),
            ("[9007199254740993, -9007199254740993]", "[9007199254740993,-9007199254740993]"),
            (r#""\u0041\/\u001F\n\u007f\u00e9""#, "\"A/\\u001f\\n\u{7f}é\""),
            // Keys sort by UTF-16 code unit, which puts an emoji before U+FFFD.
            (r#"{"\ufffd":1,"😀":2}"#, "{\"😀\":2,\"\u{fffd}\":1}"),
        ] {
            assert_eq!(canonical(text), expected);
        }
    }

    #[test]
    fn the_limits_are_exact() {
        let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
        assert!(measure("it", &nested(JSON_DEPTH)).is_ok());
        assert_eq!(measure("it", &nested(JSON_DEPTH + 1)).unwrap_err().code(), Code::TooLarge);
        assert_eq!(measure("it", &json!("x".repeat(JSON_BYTES - 2))).unwrap().bytes, JSON_BYTES);
        assert!(measure("it", &json!("x".repeat(JSON_BYTES - 1))).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn a_stored_value_hashes_as_it_did(float: f64, integer: i64, text: String) {
            let value = json!({ text.clone(): [float, integer, text] });
            let stored: Value = serde_json::from_str(&value.to_string()).unwrap();
            prop_assert_eq!(measure("", &stored).unwrap().digest, measure("", &value).unwrap().digest);
        }
    }
}
