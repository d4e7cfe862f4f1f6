//! Where the dashboard is, and the names that it goes by.

use crate::commands::parse_socket_address;
use axum::http::Uri;
use axum::http::uri::Authority;
use clap::Args;
use gleaner_core::machine;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Dashboard")]
pub struct WebOptions {
    /// Where the dashboard listens. Anywhere but on loopback it speaks only TLS [default: 127.0.0.1:7391]
    #[arg(long, value_name = "ADDR:PORT", value_parser = parse_socket_address)]
    pub(super) web: Option<SocketAddr>,
    /// Its certificate and any intermediates, in PEM [default: one that the coordinator signs itself]
    #[arg(long, value_name = "FILE", requires = "web_key")]
    pub(super) web_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "web_cert")]
    pub(super) web_key: Option<PathBuf>,
    /// What browsers call it, if not this machine's name, such as https://grid.example.com
    #[arg(long, value_name = "URL", value_parser = parse_origin)]
    pub(super) web_url: Option<Uri>,
    /// Serve no dashboard, API or metrics
    #[arg(long, conflicts_with_all = ["web", "web_cert", "web_url"])]
    pub no_web: bool,
}

#[derive(Clone)]
pub struct Site {
    /// The scheme, host and port of its links.
    pub origin: String,
    pub is_loopback: bool,
    /// The fingerprint of a certificate that it has signed itself.
    pub own_certificate: Option<String>,
    scheme: &'static str,
    host: String,
}

impl Site {
    pub(super) fn new(listening: SocketAddr, has_tls: bool, url: Option<&Uri>) -> Self {
        let scheme = if has_tls { "https" } else { "http" };
        let (origin, host) = match url {
            Some(url) => (url.to_string().trim_end_matches('/').into(), url.host().unwrap_or_default().into()),
            None if listening.ip().is_unspecified() => {
                let host = machine::host_name().to_lowercase();
                (format!("{scheme}://{host}:{}", listening.port()), host)
            }
            None => (format!("{scheme}://{listening}"), listening.ip().to_string()),
        };
        Self { origin, is_loopback: is_loopback(&host), own_certificate: None, scheme, host }
    }

    pub(super) fn host(&self) -> &str {
        unbracketed(&self.host)
    }

    /// Another site can point its own name at this machine, but not a number. Any port will do, for a tunnel's sake.
    pub(super) fn answers_to(&self, host_and_port: &str) -> bool {
        host_and_port.to_lowercase().parse::<Authority>().is_ok_and(|asked| {
            [&self.host, "localhost"].contains(&asked.host()) || unbracketed(asked.host()).parse::<IpAddr>().is_ok()
        })
    }

    pub(super) fn is_own_origin(&self, origin: &str, host_and_port: &str) -> bool {
        origin == self.origin || origin.eq_ignore_ascii_case(&format!("{}://{host_and_port}", self.scheme))
    }
}

/// As a browser would spell it.
fn parse_origin(text: &str) -> Result<Uri, &'static str> {
    let text = text.trim().trim_end_matches('/').to_lowercase();
    let text = if text.contains("://") { text } else { format!("https://{text}") };
    let usual_port = if text.starts_with("https:") { ":443" } else { ":80" };
    let url = text.strip_suffix(usual_port).unwrap_or(&text).parse::<Uri>().ok();
    let url = url.filter(|url| url.path_and_query().is_some_and(|path| path == "/") && !text.contains(['@', '#']));
    let url = url.ok_or("expected https://HOST or https://HOST:PORT, with no path")?;
    match url.scheme_str() {
        Some("https") => Ok(url),
        Some("http") if url.host().is_some_and(is_loopback) => Ok(url),
        _ => Err("it must start with https://, or tokens would cross the network in the clear"),
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || unbracketed(host).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_to_numbers_and_its_own_names_only() {
        let url = parse_origin("HTTPS://Grid.Example.com:443/").unwrap();
        let site = Site::new("127.0.0.1:7391".parse().unwrap(), false, Some(&url));
        assert_eq!(site.origin, "https://grid.example.com");
        for host in ["127.0.0.1:7391", "[::1]:8000", "LOCALHOST", "grid.example.com"] {
            assert!(site.answers_to(host), "{host}");
        }
        for host in ["", "example.com:7391", "127.0.0.1.example.com", "localhost.example.com", "x.grid.example.com"] {
            assert!(!site.answers_to(host), "{host}");
        }
    }

    #[test]
    fn a_url_needs_tls_and_has_no_path() {
        assert!(["grid.example.com", "http://localhost:8000"].iter().all(|url| parse_origin(url).is_ok()));
        assert!(
            ["http://example.com", "https://a/grid", "https://a@b", ""].iter().all(|url| parse_origin(url).is_err())
        );
    }
}
