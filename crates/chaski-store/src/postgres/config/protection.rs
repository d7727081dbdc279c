//! How much protection the options ask for. Where psql's cannot be had, a stronger one is taken.

use std::path::Path;

use super::options::{Options, invalid};
use crate::error::{Result, misconfigured};

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::postgres) enum SslMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// Each certificate and key is a file's path, or the PEM text itself.
pub(in crate::postgres) struct Protection {
    pub(in crate::postgres) mode: SslMode,
    /// The only authorities to trust. If there are any, every server's certificate is verified.
    pub(in crate::postgres) roots: Option<String>,
    /// The client's certificate and key.
    pub(in crate::postgres) identity: Option<(String, String)>,
}

impl Protection {
    pub(super) fn new(
        options: &Options,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let mode = mode(options)?;
        let file = |name| options.get(name).filter(|it| !it.is_empty() && mode > SslMode::Disable);
        let in_home = |name: &str| {
            let folder = if cfg!(windows) {
                environment("APPDATA")? + "/postgresql"
            } else {
                environment("HOME")? + "/.postgresql"
            };
            Some(format!("{folder}/{name}")).filter(|path| Path::new(path).exists())
        };
        let roots = match file("sslrootcert") {
            Some("system") => None,
            Some(roots) => Some(roots.into()),
            None => in_home("root.crt").filter(|_| mode >= SslMode::Require),
        };
        if let Some(list) = roots.as_ref().and_then(|_| in_home("root.crl")) {
            return Err(misconfigured(format!(
                "psql would check the server against the revocation list {list}, and Chaski cannot"
            )));
        }
        let identity = match (file("sslcert"), file("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err(misconfigured("give both sslcert and sslkey, or neither")),
        };
        let mode = match (mode, &roots) {
            (SslMode::Require, Some(_)) => SslMode::VerifyCa,
            // Anyone can get a certificate from a public authority, so only its name proves much.
            (SslMode::VerifyCa, None) => SslMode::VerifyFull,
            _ => mode,
        };
        Ok(Self { mode, roots, identity })
    }
}

/// The strongest mode that any option asks for.
fn mode(options: &Options) -> Result<SslMode> {
    let mut mode = match options.get("sslmode").map(str::to_ascii_lowercase).as_deref() {
        Some("disable") => SslMode::Disable,
        None | Some("allow" | "prefer") => SslMode::Prefer,
        Some("require") => SslMode::Require,
        Some("verify-ca") => SslMode::VerifyCa,
        Some("verify-full") => SslMode::VerifyFull,
        Some(_) => {
            let modes = "disable, allow, prefer, require, verify-ca or verify-full";
            return Err(invalid("sslmode", modes));
        }
    };
    for (name, value, least) in [
        ("ssl", "true", SslMode::Require),
        ("requiressl", "1", SslMode::Require),
        ("sslnegotiation", "direct", SslMode::Require),
        ("sslrootcert", "system", SslMode::VerifyFull),
        // sqlx cannot bind a login to its channel. A verified name also keeps out a go-between.
        ("channel_binding", "require", SslMode::VerifyFull),
    ] {
        if options.get(name) == Some(value) {
            if mode == SslMode::Disable {
                return Err(misconfigured(format!("sslmode=disable contradicts {name}={value}")));
            }
            mode = mode.max(least);
        }
    }
    Ok(mode)
}
