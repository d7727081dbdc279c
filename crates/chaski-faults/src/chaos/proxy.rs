//! A loopback proxy before a throwaway server, whose connections can be cut.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    thread,
};

use anyhow::Context;
use tokio::{sync::oneshot, time::timeout};

use super::PATIENCE;

pub(super) struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    clients: Vec<Weak<TcpStream>>,
    /// Whether the next commit is to reach the server before its connection is cut, and who waits.
    ambush: Option<(bool, oneshot::Sender<()>)>,
    closed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Proxy {
    pub(super) fn start(server_port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), shared: Arc::default() };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.lock().closed) {
                // While the server is down, the client sees its connection close.
                let _ = connect(client, server_port, &shared);
            }
        });
        Ok(proxy)
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }

    pub(super) fn cut_all(&self) {
        for client in self.shared.lock().clients.drain(..).filter_map(|it| it.upgrade()) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Cuts the next connection that commits, so that it never learns whether that `arrives`.
    pub(super) async fn cut_at_commit(&self, arrives: bool) -> anyhow::Result<()> {
        let (tell, sprung) = oneshot::channel();
        self.shared.lock().ambush = Some((arrives, tell));
        Ok(timeout(PATIENCE, sprung).await.context("no node commits any more")??)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        // This wakes the listener, which then ends.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

fn connect(client: TcpStream, server_port: u16, shared: &Arc<Shared>) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (client, server) = (Arc::new(client), Arc::new(server));
    shared.lock().clients.push(Arc::downgrade(&client));
    let (to_client, from_server, shared) = (client.clone(), server.clone(), shared.clone());
    thread::spawn(move || {
        let _ = io::copy(&mut &*from_server, &mut &*to_client);
        to_client.shutdown(Shutdown::Both)
    });
    thread::spawn(move || {
        let _ = forward(&client, &server, &shared);
        server.shutdown(Shutdown::Write)
    });
    Ok(())
}

fn forward(mut client: &TcpStream, mut server: &TcpStream, shared: &Shared) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = client.read(&mut buffer)? {
        let bytes = &buffer[..length];
        let is_commit = |_: &mut _| crate::postgres::is_commit(bytes);
        let ambush = shared.lock().ambush.take_if(is_commit);
        if let Some((arrives, sprung)) = ambush {
            let _ = (client.shutdown(Shutdown::Both), sprung.send(()));
            return server.write_all(if arrives { bytes } else { &[] });
        }
        server.write_all(bytes)?;
    }
    Ok(())
}
