//! Stdin on its way to rmcp, which drops a line that it cannot decode and so leaves its client
//! waiting. A request with half a surrogate pair is such a line, and JavaScript writes those.

use rmcp::model::RequestId;
use serde::{Deserialize, de::IgnoredAny};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::mpsc,
};

/// Room for a body of the default limit, in which every character is an escaped surrogate pair.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
/// A decoded value takes far more memory than its text, and no tool needs many.
const MAX_VALUES: usize = 10_000;
pub(super) const REFUSAL: &str = "the request has text that is not valid Unicode, is nested too deeply, or has over 10,000 values";

/// All of stdin but for the requests that cannot be decoded, and the ids of those.
pub(super) fn sift() -> (DuplexStream, mpsc::Receiver<RequestId>) {
    let ((passed, stream), (undecodable, ids)) = (tokio::io::duplex(1 << 16), mpsc::channel(1));
    tokio::spawn(relay(passed, undecodable));
    (stream, ids)
}

/// Runs until stdin ends, or nobody reads any more.
async fn relay(mut passed: DuplexStream, undecodable: mpsc::Sender<RequestId>) -> Option<()> {
    let mut stdin = BufReader::new(tokio::io::stdin());
    loop {
        // A longer line passes in parts, and rmcp refuses it.
        let (mut part, mut line) = ((&mut stdin).take(MAX_LINE_BYTES as u64), Vec::new());
        part.read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
        let is_huge = count_values(&line) > MAX_VALUES;
        let is_sound = !is_huge && serde_json::from_slice::<serde_json::Value>(&line).is_ok();
        match (!is_sound).then(|| request_id(&line)).flatten() {
            Some(id) => undecodable.send(id).await.ok()?,
            // In its place rmcp gets a line that it refuses at no cost.
            None if is_huge && line.ends_with(b"\n") => passed.write_all(b"?\n").await.ok()?,
            None => passed.write_all(&line).await.ok()?,
        }
    }
}

/// About how many values a line of JSON holds, without decoding any.
fn count_values(line: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut count) = (line.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn request_id(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    serde_json::from_slice::<Request>(line).ok().map(|request| request.id)
}
