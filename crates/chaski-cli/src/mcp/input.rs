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
        match undecodable_request(&line) {
            Some(id) => undecodable.send(id).await.ok()?,
            None => passed.write_all(&line).await.ok()?,
        }
    }
}

fn undecodable_request(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    serde_json::from_slice::<serde_json::Value>(line).err()?;
    serde_json::from_slice::<Request>(line).ok().map(|request| request.id)
}
