//! A relay whose first connection falls silent at a chosen step, and is never closed.

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

/// A step is one request and its answer.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Number(usize),
    Commit,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Fault {
    pub(super) step: Step,
    /// Whether the server gets the request, so that only the answer is lost.
    pub(super) arrives: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) fault: Option<Fault>,
    /// The steps since the fault was set.
    pub(super) steps: usize,
    pub(super) is_silent: bool,
}

#[derive(Clone)]
pub(super) struct Relay {
    pub(super) port: u16,
    state: Arc<Mutex<State>>,
}

impl Relay {
    /// It runs until the cell's runtime ends.
    pub(super) async fn start(server_port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let relay = Self { port: listener.local_addr()?.port(), state: Arc::default() };
        let mut first = Some(relay.clone());
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let first = first.take();
                tokio::spawn(async move {
                    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port)).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    match first {
                        Some(relay) => relay.pass(client, server).await,
                        None => {
                            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
                        }
                    }
                });
            }
        });
        Ok(relay)
    }

    pub(super) fn set(&self, fault: Option<Fault>) {
        *self.state() = State { fault, ..State::default() };
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn pass(&self, mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
        let (mut request, mut answer) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        loop {
            tokio::select! {
                read = client.read_buf(&mut request) => if read? == 0 { return Ok(()) },
                read = server.read_buf(&mut answer) => if read? == 0 { return Ok(()) },
            }
            client.write_all(&answer).await?;
            let fault = if request.is_empty() { None } else { self.count(&request) };
            if fault.is_none_or(|fault| fault.arrives) {
                server.write_all(&request).await?;
            }
            if fault.is_some() {
                return std::future::pending().await;
            }
            request.clear();
            answer.clear();
        }
    }

    /// Counts a step, and gives the fault if it is due.
    fn count(&self, request: &[u8]) -> Option<Fault> {
        let mut state = self.state();
        let fault = state.fault.filter(|fault| match fault.step {
            Step::Number(number) => number == state.steps,
            Step::Commit => chaski_faults::postgres::is_commit(request),
        });
        state.steps += 1;
        state.is_silent = fault.is_some();
        fault
    }
}
