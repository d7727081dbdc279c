//! URLs and what they come to. Nothing here connects.

use super::{SslMode::*, *};
use crate::{Location, StoreErrorKind};

fn read(url: &str, environment: &[(&str, &str)]) -> Result<Config> {
    let Location::Postgres(url) = Location::parse(url)? else { panic!("{url} is a file") };
    Config::new(&url, |name| environment.iter().find(|it| it.0 == name).map(|it| it.1.into()))
}

fn hosts(url: &str) -> Vec<String> {
    read(url, &[]).unwrap().hosts.iter().map(Host::to_string).collect()
}

#[test]
fn the_forms_that_providers_give_out_are_taken() {
    let neon = "postgresql://owner:pw@ep-a-pooler.neon.example/db?sslmode=require";
    let supabase = "postgres://postgres.ref:pw@pooler.supabase.example:6543/postgres";
    let planetscale = "postgresql://role.id|bouncer:pw@psdb.example:6432/db?sslmode=verify-full";
    let rds = "postgresql://admin:pw@db.rds.example:5432/db?sslmode=verify-full";
    for (url, rest, user, mode, roots) in [
        (neon, "&channel_binding=require", "owner", VerifyFull, None),
        (neon, "&options=endpoint%3Dep-a&connect_timeout=15", "owner", Require, None),
        (supabase, "?pgbouncer=true&connection_limit=1", "postgres.ref", Prefer, None),
        (supabase, "?sslmode=require&supa=base-pooler.x", "postgres.ref", Require, None),
        (
            planetscale,
            "&sslrootcert=system&sslnegotiation=direct",
            "role.id|bouncer",
            VerifyFull,
            None,
        ),
        (rds, "&sslrootcert=bundle.pem", "admin", VerifyFull, Some("bundle.pem")),
    ] {
        let Config { hosts, protection, .. } = read(&format!("{url}{rest}"), &[]).unwrap();
        assert_eq!(
            (hosts[0].options.get_username(), protection.mode, protection.roots.as_deref()),
            (user, mode, roots)
        );
    }
}

#[test]
fn several_hosts_keep_their_order_and_ports() {
    assert_eq!(hosts("postgres://a:1,b,[::1]:3/d"), ["a:1", "b:5432", "::1:3"]);
    assert_eq!(hosts("postgres:///d?host=a,/run/b&port=7"), ["a:7", "/run/b:7"]);
    assert_eq!(hosts("postgres://me@%2Frun%2Fb/d"), ["/run/b:5432"]);
}

#[test]
fn the_strongest_demand_decides() {
    for (query, environment, mode) in [
        ("ssl=true", None, Require),
        ("sslmode=allow", None, Prefer),
        ("ssl-mode=require&ssl-ca=ca.pem", None, VerifyCa),
        ("sslmode=verify-ca", None, VerifyFull),
        ("sslrootcert=system", None, VerifyFull),
        ("", Some(("PGSSLMODE", "require")), Require),
        ("sslmode=disable", Some(("PGSSLMODE", "require")), Disable),
        ("sslmode=require", Some(("PGCHANNELBINDING", "require")), VerifyFull),
    ] {
        let config = read(&format!("postgres://h/d?{query}"), environment.as_slice()).unwrap();
        assert_eq!(config.protection.mode, mode, "{query}");
    }
}

#[test]
fn the_files_in_the_home_folder_count_as_they_do_in_psql() {
    let home = tempfile::tempdir().unwrap();
    let (folder, path) = (home.path().join(".postgresql"), home.path().to_str().unwrap());
    let mode = || read("postgres://h/d?ssl=true", &[("HOME", path)]).map(|it| it.protection.mode);
    std::fs::create_dir(&folder).unwrap();
    assert_eq!(mode().unwrap(), Require);
    std::fs::write(folder.join("root.crt"), "").unwrap();
    assert_eq!(mode().unwrap(), VerifyCa);
    std::fs::write(folder.join("root.crl"), "").unwrap();
    assert!(mode().unwrap_err().to_string().contains("root.crl"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_without_its_value() {
    for (query, environment, named) in [
        ("ssl_mode=secret", None, "ssl_mode"),
        ("sslmode=secret", None, "sslmode"),
        ("sslmode=disable&channel_binding=require", None, "channel_binding"),
        ("require_auth=secret", None, "require_auth"),
        ("gssencmode=require", None, "gssencmode"),
        ("ssl_min_protocol_version=TLSv1.3", None, "ssl_min_protocol_version"),
        ("target_session_attrs=standby", None, "target_session_attrs"),
        ("sslkey=secret", None, "sslcert"),
        ("port=secret", None, "port"),
        ("port=1,2", None, "ports"),
        ("password=a&secret=b", None, "after the password"),
        ("", Some(("PGSSLMODE", "secret")), "sslmode"),
        ("", Some(("PGSSLCRL", "secret")), "PGSSLCRL"),
    ] {
        let refused = read(&format!("postgres://h/d?{query}"), environment.as_slice());
        let error = refused.err().expect(query);
        assert_eq!(error.kind(), StoreErrorKind::Misconfigured);
        assert!(error.to_string().contains(named), "{error}");
        assert!(!format!("{error:?}").contains("secret"), "{error}");
    }
}
