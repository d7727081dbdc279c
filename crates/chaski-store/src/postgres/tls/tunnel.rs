//! A TLS connection to the server, which one local client reaches through a Unix socket.

use std::{io, path::Path, sync::Arc};

use rustls::{ClientConfig, pki_types::ServerName};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::postgres::config::Host;

/// The message that asks a server for TLS: its length, and its code.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

/// The way in. Dropping it removes the socket, and leaves a client that has come in connected.
pub(super) struct Tunnel {
    folder: TempDir,
    _waiting: oneshot::Sender<()>,
}

impl Tunnel {
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// Gives `None` if the server has no TLS.
pub(super) async fn open(host: &Host, config: &Arc<ClientConfig>) -> sqlx::Result<Option<Tunnel>> {
    let (name, port) = (host.options.get_host(), host.options.get_port());
    let mut stream = match host.address {
        Some(address) => TcpStream::connect((address, port)).await?,
        None => TcpStream::connect((name, port)).await?,
    };
    stream.set_nodelay(true)?;
    stream.write_all(&SSL_REQUEST).await?;
    match stream.read_u8().await? {
        b'S' => {}
        b'N' => return Ok(None),
        _ => return Err(sqlx::Error::Protocol("it did not answer the request for TLS".into())),
    }
    let name = ServerName::try_from(name.to_owned()).map_err(|why| sqlx::Error::Tls(why.into()))?;
    let stream = TlsConnector::from(config.clone()).connect(name, stream).await?;
    serve(stream, port).map(Some).map_err(|why| {
        let message = format!("sslrootcert needs a Unix socket in the temporary folder: {why}");
        sqlx::Error::Configuration(message.into())
    })
}

#[cfg(unix)]
fn serve(server: TlsStream<TcpStream>, port: u16) -> io::Result<Tunnel> {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};

    use tokio::io::{copy, split};

    let private = Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("chaski-").permissions(private).tempdir()?;
    let listener = tokio::net::UnixListener::bind(folder.path().join(format!(".s.PGSQL.{port}")))?;
    let (waiting, given_up) = oneshot::channel();
    tokio::spawn(async move {
        let (mut client, _) = tokio::select! {
            biased;
            Ok(accepted) = listener.accept() => accepted,
            _ = given_up => return,
        };
        drop(listener);
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
            (client.split(), split(server));
        // Either end's going ends both, since the other may never be heard from again.
        tokio::select! {
            _ = copy(&mut from_client, &mut to_server) => {}
            _ = copy(&mut from_server, &mut to_client) => {}
        }
    });
    Ok(Tunnel { folder, _waiting: waiting })
}

#[cfg(not(unix))]
fn serve(_: TlsStream<TcpStream>, _: u16) -> io::Result<Tunnel> {
    Err(io::Error::other("there are none here; install the root, and use sslrootcert=system"))
}
