//! Every option that a URL may have. Each is honoured or refused, and none is passed over unread.

use std::collections::BTreeMap;

use crate::{
    PostgresUrl, StoreError,
    error::{Result, misconfigured},
};

enum Takes {
    /// Anything, which sqlx reads.
    Sqlx,
    /// Anything that its reader accepts.
    Text,
    OneOf(&'static [&'static str]),
    /// psql honours it and Chaski cannot.
    Nothing,
}
use Takes::{Nothing, OneOf, Sqlx, Text};

/// An option's name, the variable that stands in for it in psql, and its values.
const OPTIONS: &[(&str, &str, Takes)] = &[
    ("host", "PGHOST", Text),
    ("hostaddr", "PGHOSTADDR", Text),
    ("port", "PGPORT", Text),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Text),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", OneOf(&["any", "read-write", "primary"])),
    ("schema", "", Text),
    ("pool_mode", "", OneOf(&["session", "transaction"])),
    ("pgbouncer", "", OneOf(&["true", "false"])),
    // sqlx reads the variables of these itself.
    ("user", "", Sqlx),
    ("password", "", Sqlx),
    ("dbname", "", Sqlx),
    ("options", "", Sqlx),
    ("application_name", "", Sqlx),
    ("statement-cache-capacity", "", Sqlx),
    // Protection.
    ("sslmode", "PGSSLMODE", Text),
    ("sslrootcert", "PGSSLROOTCERT", Text),
    ("sslcert", "PGSSLCERT", Text),
    ("sslkey", "PGSSLKEY", Text),
    ("ssl", "", OneOf(&["true"])),
    ("requiressl", "PGREQUIRESSL", OneOf(&["0", "1"])),
    ("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    ("sslnegotiation", "PGSSLNEGOTIATION", OneOf(&["postgres", "direct"])),
    // With these values they ask for no more than Chaski does anyway.
    ("sslsni", "PGSSLSNI", OneOf(&["1"])),
    ("sslcompression", "", OneOf(&["0"])),
    ("sslcertmode", "PGSSLCERTMODE", OneOf(&["allow"])),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        OneOf(&["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ),
    ("ssl_max_protocol_version", "", OneOf(&["TLSv1.3"])),
    ("gssencmode", "PGGSSENCMODE", OneOf(&["disable", "prefer"])),
    ("client_encoding", "", OneOf(&["UTF8", "utf8", "UTF-8", "utf-8", "auto"])),
    ("load_balance_hosts", "", OneOf(&["disable"])),
    // Chaski's own checks on a quiet connection take the place of these.
    ("keepalives", "", Text),
    ("keepalives_idle", "", Text),
    ("keepalives_interval", "", Text),
    ("keepalives_count", "", Text),
    ("tcp_user_timeout", "", Text),
    // Providers add these labels, and the sizes of other clients' pools.
    ("fallback_application_name", "", Text),
    ("supa", "", Text),
    ("workaround", "", Text),
    ("connection_limit", "", Text),
    ("pool_timeout", "", Text),
    ("require_auth", "PGREQUIREAUTH", Nothing),
    ("requirepeer", "PGREQUIREPEER", Nothing),
    ("sslcrl", "PGSSLCRL", Nothing),
    ("sslcrldir", "PGSSLCRLDIR", Nothing),
    ("sslpassword", "", Nothing),
    ("passfile", "", Nothing),
    // A service's file may ask for any of the above.
    ("service", "PGSERVICE", Nothing),
];

/// sqlx's own names for some options.
const ALIASES: [(&str, &str); 5] = [
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
];

/// The options in force. No error shows a value, since a password may have strayed into any.
pub(super) struct Options {
    own: BTreeMap<&'static str, String>,
    for_sqlx: Vec<(String, String)>,
}

impl Options {
    pub(super) fn new(
        url: &PostgresUrl,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let (mut own, mut for_sqlx) = (BTreeMap::new(), Vec::new());
        let mut previous = "";
        for (given, value) in &url.options {
            let name = ALIASES.iter().find(|alias| alias.0 == given).map_or(&**given, |it| it.1);
            // sqlx has `options[NAME]=VALUE` for one setting.
            let name = if name.starts_with("options[") { "options" } else { name };
            match OPTIONS.iter().find(|option| option.0 == name) {
                Some((.., Sqlx)) => for_sqlx.push((given.clone(), value.clone())),
                Some((name, ..)) => drop(own.insert(*name, value.clone())),
                None if previous == "password" => return Err(unknown("after the password")),
                None => return Err(unknown(&format!("{given:?}"))),
            }
            previous = name;
        }
        for (name, variable, takes) in OPTIONS {
            let mut source = *name;
            if !own.contains_key(name) && !variable.is_empty() {
                own.extend(environment(variable).filter(|it| !it.is_empty()).map(|it| (*name, it)));
                source = variable;
            }
            match (takes, own.get(name)) {
                (OneOf(values), Some(value)) if !values.contains(&value.as_str()) => {
                    return Err(invalid(source, &values.join(" or ")));
                }
                (Nothing, Some(_)) => {
                    return Err(misconfigured(format!(
                        "Chaski cannot honour {source}, and does not connect without what it asks \
                         for; remove it"
                    )));
                }
                _ => {}
            }
        }
        Ok(Self { own, for_sqlx })
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.own.get(name).map(String::as_str)
    }

    pub(super) fn for_sqlx(&self) -> &[(String, String)] {
        &self.for_sqlx
    }
}

pub(super) fn invalid(name: &str, expected: &str) -> StoreError {
    misconfigured(format!("for a store, {name} must be {expected}"))
}

fn unknown(option: &str) -> StoreError {
    misconfigured(format!("the store's URL has an unknown option {option}; correct or remove it"))
}
