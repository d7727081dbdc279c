//! A stdio transport that says of each tool's reply whether it was written.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use chaski_agents::mcp::Reply;
use chaski_host::Host;
use rmcp::{
    RoleServer,
    model::{ErrorData, JsonRpcMessage, RequestId},
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::{
    fs::File,
    io::DuplexStream,
    sync::{Notify, mpsc},
};

use super::input;

pub(super) struct Stdio {
    inner: AsyncRwTransport<RoleServer, DuplexStream, File>,
    undecodable: mpsc::Receiver<RequestId>,
    claims: Arc<Claims>,
}

/// The results that are made and not yet written.
pub(super) struct Claims {
    host: Host,
    unwritten: Mutex<HashMap<RequestId, Reply>>,
    broken: Notify,
}

impl Stdio {
    pub(super) fn new(stdout: std::fs::File, claims: Arc<Claims>) -> Self {
        let (stdin, undecodable) = input::sift();
        let inner = AsyncRwTransport::new(stdin, stdout.into());
        Self { inner: inner.with_max_line_length(input::MAX_LINE_BYTES), undecodable, claims }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let reply = match &message {
            JsonRpcMessage::Response(response) => self.claims.lock().remove(&response.id),
            _ => None,
        };
        let (write, claims) = (self.inner.send(message), Arc::clone(&self.claims));
        async move {
            let written = write.await;
            // If the store fails here, the mail turns uncertain, which is the truth.
            let _ = match (reply, &written) {
                (Some(reply), Ok(())) => reply.written(&claims.host).await,
                (Some(reply), Err(_)) => reply.put_back(&claims.host).await,
                (None, _) => Ok(()),
            };
            written.inspect_err(|_| claims.broken.notify_one())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        loop {
            let id = tokio::select! {
                biased;
                Some(id) = self.undecodable.recv() => id,
                message = self.inner.receive() => return message,
            };
            let why = "the request has text that is not valid Unicode, or is nested too deeply";
            let error = JsonRpcMessage::error(ErrorData::parse_error(why, None), Some(id));
            tokio::spawn(self.send(error));
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}

impl Claims {
    pub(super) fn new(host: Host) -> Self {
        Self { host, unwritten: Mutex::default(), broken: Notify::new() }
    }

    /// Keeps a result until its response is written, or puts its mail back when the request is
    /// cancelled. rmcp also ends `over` for a request that it answers, but it calls `send` before
    /// it yields this runtime's one thread.
    pub(super) fn keep(
        self: &Arc<Self>,
        id: RequestId,
        reply: Reply,
        over: impl Future<Output = ()> + Send + 'static,
    ) {
        self.lock().insert(id.clone(), reply);
        let claims = Arc::clone(self);
        tokio::spawn(async move {
            over.await;
            let unwritten = claims.lock().remove(&id);
            if let Some(reply) = unwritten {
                let _ = reply.put_back(&claims.host).await;
            }
        });
    }

    /// Ends when a write has failed.
    pub(super) async fn broken(&self) {
        self.broken.notified().await;
    }

    pub(super) async fn put_all_back(&self) {
        let unwritten = std::mem::take(&mut *self.lock());
        for reply in unwritten.into_values() {
            let _ = reply.put_back(&self.host).await;
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Reply>> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
