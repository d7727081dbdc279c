//! Giving a connection the protection that its URL asks for.
//!
//! sqlx adds a root certificate to the system's, where psql trusts it alone, and it refuses a
//! server's own self-signed one. It takes neither a verifier nor a stream from us. So with a root
//! certificate, TLS is done here, and sqlx reaches it through a private socket.

mod tunnel;
mod verify;

use std::sync::Arc;

use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use self::{tunnel::Tunnel, verify::Verifier};
use super::config::{Host, Protection, SslMode};
use crate::{
    StoreError,
    error::{Result, misconfigured},
};

pub(super) struct Tls {
    mode: SslMode,
    /// The client's certificate and key, as PEM.
    identity: Option<(Vec<u8>, Vec<u8>)>,
    /// Set if there is a root certificate.
    own: Option<Arc<ClientConfig>>,
}

/// What sqlx needs to make one connection. Keep it until that is made.
pub(super) struct Route {
    pub(super) options: PgConnectOptions,
    _tunnel: Option<Tunnel>,
}

impl Tls {
    pub(super) fn new(protection: &Protection) -> Result<Self> {
        let identity = match &protection.identity {
            Some((certificate, key)) => Some((pem("sslcert", certificate)?, pem("sslkey", key)?)),
            None => None,
        };
        let mut tls = Self { mode: protection.mode, identity, own: None };
        if let Some(roots) = &protection.roots {
            tls.own = Some(tls.trusting(&pem("sslrootcert", roots)?)?.into());
        }
        Ok(tls)
    }

    pub(super) async fn route(&self, host: &Host) -> sqlx::Result<Route> {
        let options = host.options.clone();
        if let Some(own) = self.own.as_ref().filter(|_| !host.is_unix_socket()) {
            let (options, tunnel) = (options.ssl_mode(PgSslMode::Disable), tunnel::open(host, own));
            return match tunnel.await? {
                Some(it) => Ok(Route { options: options.socket(it.folder()), _tunnel: Some(it) }),
                None if self.mode == SslMode::Prefer => Ok(Route { options, _tunnel: None }),
                None => Err(sqlx::Error::Tls("server does not support TLS".into())),
            };
        }
        // The empty root takes the place of any that sqlx found in the environment.
        let mut options = options.ssl_root_cert_from_pem(Vec::new()).ssl_mode(match self.mode {
            SslMode::Disable => PgSslMode::Disable,
            SslMode::Prefer => PgSslMode::Prefer,
            SslMode::Require => PgSslMode::Require,
            SslMode::VerifyCa | SslMode::VerifyFull => PgSslMode::VerifyFull,
        });
        if let Some((certificate, key)) = &self.identity {
            options = options.ssl_client_cert_from_pem(certificate).ssl_client_key_from_pem(key);
        }
        Ok(Route { options, _tunnel: None })
    }

    fn trusting(&self, roots: &[u8]) -> Result<ClientConfig> {
        #[allow(deprecated, reason = "it is the provider that sqlx brings")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots = certificates("sslrootcert", roots)?;
        let verifier = Verifier::new(roots, self.mode == SslMode::VerifyFull, &provider);
        let verifier = verifier.map_err(|why| unusable("sslrootcert", why))?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|why| unusable("TLS", why))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| unusable("sslkey", "it holds no unencrypted key in PEM form"))?;
        let config = builder.with_client_auth_cert(certificates("sslcert", certificate)?, key);
        config.map_err(|why| unusable("sslkey", why))
    }
}

/// The text that an option holds or names.
fn pem(option: &str, value: &str) -> Result<Vec<u8>> {
    if value.contains("-----BEGIN") {
        return Ok(value.into());
    }
    std::fs::read(value).map_err(|why| unusable(option, format!("{value}: {why}")))
}

fn certificates(option: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(|it| it.ok()).collect();
    all.filter(|all| !all.is_empty())
        .ok_or_else(|| unusable(option, "it holds no certificate in PEM form"))
}

fn unusable(option: &str, why: impl std::fmt::Display) -> StoreError {
    misconfigured(format!("the store's {option} cannot be used: {why}"))
}
