//! Which authorities are trusted. The server is a mock that turns away whoever trusts it.

use std::{env, io, path::Path, process::Command, sync::Arc};

use chaski_store::SqlStore;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::{io::AsyncWriteExt, net::TcpListener};
use tokio_rustls::TlsAcceptor;

use super::relay::{read_message, refusal};

const FOLDER: &str = "CHASKI_TEST_CERTIFICATES";
const CERTIFICATES: &str = "
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    for name in public private; do $new -subj /CN=$name -keyout $name.key -out $name.crt; done
    $new -subj /CN=server -keyout server.key -out server.crt -CA public.crt -CAkey public.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_root_certificate_takes_the_place_of_the_systems() {
    let Ok(folder) = env::var(FOLDER) else {
        // A copy of this test runs with `public` as the system's one authority.
        let folder = tempfile::tempdir().unwrap();
        let made = Command::new("sh").args(["-ec", CERTIFICATES]).current_dir(&folder).output();
        assert!(made.as_ref().unwrap().status.success(), "{made:?}");
        let mut child = Command::new(env::current_exe().unwrap());
        child
            .args(["--ignored", "a_root_certificate_takes"])
            .env_clear()
            .env(FOLDER, folder.path());
        let output = child.env("SSL_CERT_FILE", folder.path().join("public.crt")).output().unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        return assert!(output.contains("ok. 1 passed"), "{output}");
    };
    let port = serve(folder.as_ref()).await;
    for (options, is_trusted) in [
        ("sslmode=verify-full", true),
        ("sslrootcert=system", true),
        ("channel_binding=require", true),
        ("channel_binding=require&host=a.invalid&hostaddr=127.0.0.1", false),
        ("sslmode=verify-ca&host=a.invalid&hostaddr=127.0.0.1", false),
        (&format!("sslmode=verify-full&sslrootcert={folder}/public.crt"), true),
        (&format!("sslmode=verify-full&sslrootcert={folder}/private.crt"), false),
    ] {
        let url = format!("postgres://me@127.0.0.1:{port}/db?{options}");
        let error = SqlStore::open(url).await.unwrap_err().to_string();
        let expected = if is_trusted { "turned away" } else { "invalid peer certificate" };
        assert!(error.contains(expected), "{options}: {error}");
    }
}

async fn serve(folder: &Path) -> u16 {
    let certificate = CertificateDer::from_pem_file(folder.join("server.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("server.key")).unwrap();
    #[allow(deprecated, reason = "it is the provider that sqlx brings")]
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = TlsAcceptor::from(Arc::new(config.with_single_cert(vec![certificate], key).unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let _: io::Result<()> = async {
                read_message(&mut client).await?;
                client.write_all(b"S").await?;
                let mut client = tls.accept(client).await?;
                read_message(&mut client).await?;
                client.write_all(&refusal("28000")).await?;
                client.shutdown().await
            }
            .await;
        }
    });
    port
}
