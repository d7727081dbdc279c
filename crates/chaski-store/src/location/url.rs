//! Taking a `postgres://` URL apart. Its several hosts are more than a general URL may have.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::error::{Result, misconfigured};

/// The options whose values may hold an `@`. In any other it is the end of a password gone astray.
const FREE_TEXT: [&str; 9] = [
    "user",
    "password",
    "dbname",
    "host",
    "options",
    "application_name",
    "sslrootcert",
    "sslcert",
    "sslkey",
];

/// A `postgres://` URL. It is displayed as its hosts, database and schema, without its password.
#[derive(Clone, PartialEq, Eq)]
pub struct PostgresUrl {
    text: String,
    /// The hosts and the database, as they were written.
    place: String,
    /// Every part, decoded, under the name of the option that means the same. The last one counts.
    pub(crate) options: Vec<(String, String)>,
}

impl PostgresUrl {
    /// The whole URL as it was given. Keep it out of logs and messages.
    pub fn with_password(&self) -> &str {
        &self.text
    }

    /// Whether it holds a password.
    pub fn has_password(&self) -> bool {
        self.option("password").is_some()
    }

    pub(crate) fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rfind(|option| option.0 == name).map(|option| &*option.1)
    }

    /// Reads `text`, of which `rest` follows the scheme.
    pub(super) fn parse(text: &str, rest: &str) -> Result<Self> {
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if path.contains('@') {
            return Err(malformed("its database"));
        }
        let addresses = hosts.split(',').map(host_and_port).collect::<Result<Vec<_>>>()?;
        let (names, ports): (Vec<_>, Vec<_>) = addresses.into_iter().unzip();
        let ports = if ports.concat().is_empty() { String::new() } else { ports.join(",") };
        let mut options = Vec::new();
        for (name, value) in [
            ("user", user),
            ("password", password),
            ("host", &names.join(",")),
            ("port", &ports),
            ("dbname", path.trim_start_matches('/')),
        ] {
            if !value.is_empty() {
                options.push((name.into(), decode(value)?));
            }
        }
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').ok_or_else(|| malformed("an option"))?;
            if option.contains('@') && !FREE_TEXT.contains(&name) {
                return Err(malformed("an option"));
            }
            options.push((decode(name)?, decode(&value.replace('+', " "))?));
        }
        // The server would repeat it in its complaint about a database or a role of that name.
        let hides_password = |(name, value): &(String, String)| {
            name != "password" && value.to_ascii_lowercase().contains("password=")
        };
        if options.iter().any(hides_password) {
            return Err(malformed("what comes before `password=`"));
        }
        Ok(Self { text: text.into(), place: format!("{hosts}{path}"), options })
    }
}

fn host_and_port(address: &str) -> Result<(&str, &str)> {
    let (host, port) = match address.strip_prefix('[').and_then(|it| it.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    if !port.is_empty() && port.parse::<u16>().is_err() {
        return Err(malformed("a port"));
    }
    Ok((host, port))
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|it| !it.contains('\0'));
    decoded.map(Into::into).ok_or_else(|| malformed("a % escape"))
}

/// The part itself is not shown, as it may be a piece of the password.
fn malformed(part: &str) -> crate::StoreError {
    misconfigured(format!(
        "in the store's URL, {part} is malformed; write \
         postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&…, and any @ / ? & within a part \
         as %40 %2F %3F %26"
    ))
}

impl fmt::Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "postgres://{}", self.place)?;
        self.option("schema").map_or(Ok(()), |schema| write!(f, "?schema={schema}"))
    }
}

impl fmt::Debug for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use crate::Location;

    #[test]
    fn a_url_is_decoded_and_shown_without_its_password() {
        let text = "postgresql://me:s%2Fe@cret@a:1,[::1]/db?schema=s&options=-c+x%3D1";
        let Ok(Location::Postgres(url)) = Location::parse(text) else { panic!("it was refused") };
        let parts = ["user", "password", "host", "port", "dbname", "options"];
        assert_eq!(
            parts.map(|name| url.option(name).unwrap()),
            ["me", "s/e@cret", "a,::1", "1,", "db", "-c x=1"]
        );
        assert_eq!(format!("{url:?}"), "postgres://a:1,[::1]/db?schema=s");
    }
}
