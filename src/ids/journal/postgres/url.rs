//! Connection URLs. No part of one but its hosts, ports and database is ever shown.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::error::{Error, ErrorKind, Result};

/// libpq's `sslmode`, from the weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Protection {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub(super) struct Target {
    pub(super) config: Config,
    pub(super) protection: Protection,
    /// A file of trusted certificates, in place of the system's.
    #[cfg_attr(not(feature = "tls"), expect(dead_code))]
    pub(super) root_certificates: Option<PathBuf>,
    /// `postgres://host:port/database`.
    pub(super) label: String,
}

impl Target {
    pub(super) fn parse(url: &str, writable: bool) -> Result<Self> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let rest = ["postgres://", "postgresql://"].iter().find_map(|it| address.strip_prefix(it));
        let rest = rest.ok_or_else(|| invalid("does not start with postgres://"))?;
        // The driver would take what follows a stray @ for the host, which errors name.
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.matches('@').count() > 1 || path.contains('@') || query.contains('@') {
            return Err(invalid(
                "has a misplaced @; in a password, write @ as %40, / as %2F and ? as %3F",
            ));
        }

        let (mut protection, mut roots, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let [key, value] =
                [key, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
            match &*key {
                "sslmode" => protection = Some(Protection::parse(&value)?),
                "sslrootcert" => roots = Some(value.into_owned()),
                _ => others.push(parameter),
            }
        }
        // As in libpq, naming trusted certificates asks for them to be checked.
        let protection = match (protection, roots.as_deref()) {
            (Some(Protection::Disable), _) => Protection::Disable,
            (_, Some("system")) => Protection::VerifyFull,
            (asked, Some(_)) => asked.unwrap_or(Protection::VerifyCa).max(Protection::VerifyCa),
            (asked, None) => asked.unwrap_or(Protection::Prefer),
        };
        if protection > Protection::Prefer && !cfg!(feature = "tls") {
            return Err(invalid("asks for TLS, which needs the feature `tls` of hms-stack"));
        }

        // The driver's message can quote the URL.
        let mut config: Config = format!("{address}?{}", others.join("&"))
            .parse()
            .map_err(|_| invalid("has a malformed port, or an unknown or malformed parameter"))?;
        config.ssl_mode(match protection {
            Protection::Disable => SslMode::Disable,
            Protection::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if writable && config.get_hosts().len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        if config.get_application_name().is_none() {
            config.application_name("hms-stack");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(super::CONNECT_TIMEOUT);
        }
        let root_certificates = roots.filter(|roots| roots != "system").map(PathBuf::from);
        Ok(Self { label: label(&config), config, protection, root_certificates })
    }
}

impl Protection {
    fn parse(mode: &str) -> Result<Self> {
        Ok(match mode {
            "disable" => Self::Disable,
            "allow" | "prefer" => Self::Prefer,
            "require" => Self::Require,
            "verify-ca" => Self::VerifyCa,
            "verify-full" => Self::VerifyFull,
            _ => {
                return Err(invalid(
                    "has an sslmode other than disable, prefer, require, verify-ca or verify-full",
                ));
            }
        })
    }
}

fn label(config: &Config) -> String {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(index, host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(folder) => format!("{}:{port}", folder.display()),
        }
    });
    let hosts = hosts.collect::<Vec<_>>().join(",");
    format!("postgres://{hosts}/{}", config.get_dbname().unwrap_or_default())
}

fn invalid(fault: &str) -> Error {
    Error::new(ErrorKind::Config, format!("the PostgreSQL URL {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_password_is_shown() {
        for url in [
            "postgres://u:secret@h/d",
            "postgres://u:x@secret@h/d",
            "postgres://u:x/secret@h/d",
            "postgres://u:x?secret@h/d",
            "postgres://u:secret",
            "postgres://h/d?password=x@secret",
            "postgres://h/d?password=x&secret=1",
            "postgres://h/d?password=secret",
            "postgres://h/d?sslmode=secret",
            "host=h password=secret",
        ] {
            let shown =
                Target::parse(url, true).map_or_else(|error| error.to_string(), |it| it.label);
            assert!(!shown.contains("secret"), "{shown}");
        }
    }

    #[test]
    fn tls_is_never_weaker_than_asked() {
        for (query, expected) in [
            ("", Protection::Prefer),
            ("sslmode=disable", Protection::Disable),
            ("ssl%6Dode=require", Protection::Require),
            ("sslmode=require&sslrootcert=ca.pem", Protection::VerifyCa),
            ("sslrootcert=ca.pem&sslmode=verify-full", Protection::VerifyFull),
            ("sslrootcert=system", Protection::VerifyFull),
        ] {
            let parsed = Target::parse(&format!("postgresql://h/d?{query}"), true);
            let is_possible = cfg!(feature = "tls") || expected <= Protection::Prefer;
            assert_eq!(
                parsed.ok().map(|it| it.protection),
                is_possible.then_some(expected),
                "{query}"
            );
        }
    }
}
