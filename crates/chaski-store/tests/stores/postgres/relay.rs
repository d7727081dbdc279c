//! A relay to the server, which misbehaves as a test tells it to.

use std::{
    future::pending,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

/// What happens to a new connection.
#[derive(Clone, Copy, Default)]
pub(super) enum Door {
    #[default]
    Open,
    Silent,
    /// It gets an error with this SQLSTATE.
    Refusing(&'static str),
    ReadOnly,
}

/// What happens to the next connection that sends certain words.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    CutBefore,
    CutAfter,
    /// The request arrives. Nothing more is read from the server, and the connection stays open.
    Stall,
    /// The same, and the door falls silent too.
    Blackout,
    /// It is told that the server is read-only, as new connections are from then on.
    Demote,
}

#[derive(Default)]
pub(super) struct Relay {
    pub(super) port: u16,
    door: Mutex<Door>,
    fault: Mutex<Option<(&'static str, Fault)>>,
    pub(super) connections: AtomicUsize,
}

impl Relay {
    pub(super) async fn start(door: Door) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let relay = Arc::new(Self { port, door: door.into(), ..Self::default() });
        let shared = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(client));
            }
        });
        relay
    }

    pub(super) fn url(&self) -> String {
        url_through(&[self.port])
    }

    pub(super) fn set_door(&self, door: Door) {
        *self.door.lock().unwrap() = door;
    }

    pub(super) fn on(&self, words: &'static str, fault: Fault) {
        *self.fault.lock().unwrap() = Some((words, fault));
    }

    pub(super) fn has_struck(&self) -> bool {
        self.fault.lock().unwrap().is_none()
    }

    async fn serve(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        self.connections.fetch_add(1, SeqCst);
        let (mut startup, door) = (read_message(&mut client).await?, *self.door.lock().unwrap());
        match door {
            Door::Open => {}
            Door::Silent => pending().await,
            Door::Refusing(state) => return client.write_all(&refusal(state)).await,
            Door::ReadOnly => {
                startup.pop();
                startup.extend(b"default_transaction_read_only\0on\0\0");
            }
        }
        let options: PgConnectOptions = super::url().parse().unwrap();
        let mut server = TcpStream::connect((options.get_host(), options.get_port())).await?;
        server.write_all(&with_length(&startup)).await?;
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
            (client.split(), server.split());
        let requests = async {
            let mut buffer = vec![0; 65_536];
            while let length @ 1.. = from_client.read(&mut buffer).await? {
                let fault = self.fault_for(&buffer[..length]);
                if !matches!(fault, Some(Fault::CutBefore | Fault::Demote)) {
                    to_server.write_all(&buffer[..length]).await?;
                }
                if fault.is_some() {
                    return Ok(fault);
                }
            }
            io::Result::Ok(None)
        };
        let fault = tokio::select! {
            fault = requests => fault?,
            _ = tokio::io::copy(&mut from_server, &mut to_client) => None,
        };
        match fault {
            None | Some(Fault::CutBefore | Fault::CutAfter) => return Ok(()),
            Some(Fault::Stall) => {}
            Some(Fault::Blackout) => self.set_door(Door::Silent),
            Some(Fault::Demote) => {
                self.set_door(Door::ReadOnly);
                to_client.write_all(&refusal("25006")).await?;
            }
        }
        pending().await
    }

    fn fault_for(&self, request: &[u8]) -> Option<Fault> {
        let request = String::from_utf8_lossy(request);
        Some(self.fault.lock().unwrap().take_if(|(words, _)| request.contains(*words))?.1)
    }
}

/// The server's URL, with these ports of loopback for its hosts.
pub(super) fn url_through(ports: &[u16]) -> String {
    let server: PgConnectOptions = super::url().parse().unwrap();
    let url = server.host("127.0.0.1").port(1).ssl_mode(PgSslMode::Disable).to_url_lossy();
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    url.as_str().replace("127.0.0.1:1", &hosts.join(","))
}

/// Reads one of the messages that start a connection, which have a length and no type.
pub(super) async fn read_message(client: &mut (impl AsyncReadExt + Unpin)) -> io::Result<Vec<u8>> {
    let mut body = vec![0; client.read_u32().await? as usize - 4];
    client.read_exact(&mut body).await.map(|_| body)
}

/// A server's error message.
pub(super) fn refusal(state: &str) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C{state}\0Mturned away\0\0");
    [b"E", &with_length(fields.as_bytes())[..]].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
