//! What a URL and psql's environment variables ask for: hosts, a login, and protection.

mod options;
mod protection;
#[cfg(test)]
mod tests;

use std::{fmt, net::IpAddr, time::Duration};

use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::form_urlencoded;

use self::options::{Options, invalid};
pub(super) use self::protection::{Protection, SslMode};
use super::error;
use crate::{
    PostgresUrl,
    error::{Result, misconfigured},
};

pub(super) struct Config {
    /// At least one.
    pub(super) hosts: Vec<Host>,
    pub(super) protection: Protection,
    pub(super) connect_timeout: Option<Duration>,
    /// Whether to pass over a host that cannot be written.
    pub(super) needs_primary: bool,
    /// Whether transactions are pooled, if the URL says.
    pub(super) is_pooled: Option<bool>,
}

pub(super) struct Host {
    /// All but the protection.
    pub(super) options: PgConnectOptions,
    /// Where to connect, in place of looking up the name.
    pub(super) address: Option<IpAddr>,
}

impl Config {
    /// `environment` gives the value of a variable.
    pub(super) fn new(
        url: &PostgresUrl,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let options = Options::new(url, &environment)?;
        let hosts = hosts(&options)?;
        let seconds = options.get("connect_timeout").map(str::parse::<u32>).transpose();
        let seconds = seconds.map_err(|_| invalid("connect_timeout", "a number of seconds"))?;
        let wants_primary = options.get("target_session_attrs").is_some_and(|it| it != "any");
        let is_pooled = match (options.get("pool_mode"), options.get("pgbouncer")) {
            (Some(mode), _) => Some(mode == "transaction"),
            (None, pgbouncer) => (pgbouncer == Some("true")).then_some(true),
        };
        Ok(Self {
            protection: Protection::new(&options, &environment)?,
            connect_timeout: seconds.filter(|it| *it > 0).map(|it| Duration::from_secs(it.into())),
            needs_primary: wants_primary || hosts.len() > 1,
            is_pooled,
            hosts,
        })
    }
}

fn hosts(options: &Options) -> Result<Vec<Host>> {
    let list = |name| options.get(name).map_or(Vec::new(), |it| it.split(',').collect());
    let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = names.len().max(addresses.len()).max(1);
    let fits = |list: &[&str]| list.is_empty() || list.len() == count;
    if !fits(&names) || !fits(&addresses) || !(fits(&ports) || ports.len() == 1) {
        return Err(misconfigured("the store's URL has unequal numbers of hosts and ports"));
    }
    let host = |index: usize| {
        let [name, address, port] =
            [&names, &addresses, &ports].map(|list| list.get(index).or(list.first()).copied());
        let [name, address, port] = [name, address, port].map(|it| it.filter(|it| !it.is_empty()));
        Host::new(options, name.or(address), address, port.unwrap_or("5432"))
    };
    (0..count).map(host).collect()
}

impl Host {
    fn new(
        options: &Options,
        name: Option<&str>,
        address: Option<&str>,
        port: &str,
    ) -> Result<Self> {
        port.parse::<u16>().map_err(|_| invalid("port", "a number up to 65535"))?;
        // sqlx looks in the password file only when it reads a URL.
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(options.for_sqlx()).append_pair("port", port);
        query.extend_pairs(name.map(|name| ("host", name)));
        query.extend_pairs(address.map(|address| ("hostaddr", address)));
        let address = address.map(str::parse).transpose();
        let address = address.map_err(|_| invalid("hostaddr", "an IP address"))?;
        let url = format!("postgres:///?{}", query.finish());
        let options: PgConnectOptions = url.parse().map_err(error::sql)?;
        // PgBouncer refuses `extra_float_digits`, and the store holds no floats.
        Ok(Self { options: options.extra_float_digits(None).disable_statement_logging(), address })
    }

    pub(super) fn is_unix_socket(&self) -> bool {
        self.options.get_socket().is_some() || self.options.get_host().starts_with('/')
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.options.get_socket() {
            Some(folder) => write!(f, "{}:{}", folder.display(), self.options.get_port()),
            None => write!(f, "{}:{}", self.options.get_host(), self.options.get_port()),
        }
    }
}
