//! Finding the machine's HTTP proxy, and asking it for a connection.

#[cfg(any(windows, test))]
mod lists;
#[cfg(windows)]
mod windows;

use crate::error::Obstacle;
use anyhow::Result;
use gleaner_core::bad_input;
use http::{HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use std::io;
use std::net::IpAddr;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

/// It may have to look up a name and try several addresses.
const TIMEOUT: Duration = Duration::from_secs(8);
const ANSWER_BYTES_MAX: usize = 16 << 10;
const FORM: &str = "http://[USER:PASSWORD@]HOST:PORT, with any punctuation in the password percent-encoded";

static CHOSEN: Mutex<Option<Proxy>> = Mutex::new(None);

/// From now on this process uses that proxy, whatever the environment and the system name. An empty URL undoes it.
pub fn use_proxy(url: &str) -> Result<()> {
    *CHOSEN.lock() = match url.trim() {
        "" => None,
        url => Some(Proxy::parse(url).ok_or_else(|| bad_input!("a proxy must have the form {FORM}"))?),
    };
    Ok(())
}

/// A stream to `HOST:PORT` and the address of the proxy that carries it, or `None` if no proxy applies.
pub async fn connect(name: &str) -> Result<Option<(TcpStream, String)>, Obstacle> {
    let Ok(target) = format!("https://{name}/").parse::<Uri>() else { return Ok(None) };
    let Some(proxy) = find(&target).await? else { return Ok(None) };
    Ok(Some((proxy.connect(name).await?, proxy.address)))
}

async fn find(target: &Uri) -> Result<Option<Proxy>, Obstacle> {
    let host = target.host().unwrap_or_default().trim_matches(['[', ']']);
    if host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback()) {
        return Ok(None);
    }
    if let Some(chosen) = CHOSEN.lock().clone() {
        return Ok(Some(chosen));
    }
    let found = from_environment(target, |name| std::env::var(name).ok());
    #[cfg(windows)]
    if found.is_none() {
        let address = timeout(TIMEOUT, windows::proxy_for(target.clone())).await.ok().flatten();
        return Ok(address.as_deref().and_then(Proxy::parse));
    }
    found.unwrap_or(Ok(None))
}

/// `None` if the environment has no say.
fn from_environment(target: &Uri, read: impl Fn(&str) -> Option<String>) -> Option<Result<Option<Proxy>, Obstacle>> {
    let first_set = |names: &[&'static str]| {
        names.iter().find_map(|&name| Some((name, read(name).filter(|value| !value.trim().is_empty())?)))
    };
    let exempt = first_set(&["NO_PROXY", "no_proxy"]).unwrap_or_default().1;
    if Matcher::builder().all("any").no(exempt).build_lossy().intercept(target).is_none() {
        return Some(Ok(None));
    }
    let (name, url) = first_set(&["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"])?;
    Some(Proxy::parse(url.trim()).map(Some).ok_or_else(|| Obstacle::Proxy(format!("{name} must have the form {FORM}"))))
}

#[derive(Clone)]
struct Proxy {
    /// `HOST:PORT`, which is all that a message may show.
    address: String,
    login: Option<HeaderValue>,
}

impl Proxy {
    fn parse(url: &str) -> Option<Self> {
        // Such a character would end the host early, and part of the password would be shown in its place.
        let login = url.split_once("://").map_or(url, |(_, rest)| rest).rsplit_once('@').unwrap_or_default().0;
        if login.contains(['/', '?', '#', '@']) {
            return None;
        }
        let parsed = Matcher::builder().all(url).build_lossy().intercept(&Uri::from_static("https://any/"))?;
        let (uri, login) = (parsed.uri(), parsed.basic_auth().cloned());
        let has_bad_port = uri.port().is_none() && !uri.authority()?.as_str().ends_with(uri.host()?);
        let address = format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(80));
        (uri.scheme_str() == Some("http") && !has_bad_port).then_some(Self { address, login })
    }

    /// The name goes to the proxy unresolved, since the PC itself may have no way to look it up.
    async fn connect(&self, name: &str) -> Result<TcpStream, Obstacle> {
        let fault = match timeout(TIMEOUT, self.ask(name)).await {
            Ok(Ok((stream, Some(200..300)))) => return Ok(stream),
            Ok(Ok((_, Some(401 | 407)))) if self.login.is_some() => "does not accept the user name and password".into(),
            Ok(Ok((_, Some(407)))) => "wants a login; give it as http://USER:PASSWORD@HOST:PORT".into(),
            Ok(Ok((_, Some(status @ 500..)))) => format!("cannot reach it (status {status})"),
            Ok(Ok((_, Some(status)))) => {
                format!("refuses to connect to it (status {status}); allow CONNECT to that port")
            }
            Ok(Ok((_, None))) => "does not speak HTTP".into(),
            Ok(Err(error)) => format!("does not answer ({error})"),
            Err(_) => "does not answer".into(),
        };
        Err(Obstacle::Proxy(format!("the proxy {} {fault}", self.address)))
    }

    /// Returns the status of the answer.
    async fn ask(&self, name: &str) -> io::Result<(TcpStream, Option<u16>)> {
        let mut stream = TcpStream::connect(&self.address).await?;
        let login = self.login.as_ref().and_then(|login| login.to_str().ok());
        let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        stream.write_all(format!("CONNECT {name} HTTP/1.1\r\nHost: {name}\r\n{login}\r\n").as_bytes()).await?;
        let status = read_status(&mut stream).await?;
        Ok((stream, status))
    }
}

/// By single bytes, to take nothing that belongs to the tunnel.
pub async fn read_status(stream: &mut (impl AsyncReadExt + Unpin)) -> io::Result<Option<u16>> {
    let mut answer = Vec::new();
    while !answer.ends_with(b"\n\r\n") && !answer.ends_with(b"\n\n") {
        answer.push(stream.read_u8().await?);
        if answer.len() > ANSWER_BYTES_MAX || answer.len() == 5 && answer != b"HTTP/" {
            return Ok(None);
        }
    }
    Ok(String::from_utf8_lossy(&answer).split_whitespace().nth(1).and_then(|status| status.parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::net::TcpListener;

    /// Returns the fault and the request.
    async fn ask_proxy(login: &str, answer: &str) -> (Option<String>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Proxy::parse(&format!("http://{login}{}/", listener.local_addr().unwrap())).unwrap();
        let serve = async {
            let (mut stream, mut request) = (listener.accept().await.unwrap().0, String::new());
            while !request.ends_with("\r\n\r\n") {
                request.push(stream.read_u8().await.unwrap().into());
            }
            stream.write_all(answer.as_bytes()).await.unwrap();
            (stream, request)
        };
        let (outcome, (_stream, request)) = tokio::join!(proxy.connect("grid.invalid:7390"), serve);
        (outcome.err().map(|obstacle| obstacle.to_string()), request)
    }

    #[tokio::test]
    async fn the_proxy_gets_the_name_and_the_decoded_login() {
        let (fault, request) = ask_proxy("ann:p%40ss@", "HTTP/1.0 200 Fine\r\nVia: x\r\n\r\n").await;
        assert_eq!(fault, None);
        assert!(request.starts_with("CONNECT grid.invalid:7390 HTTP/1.1\r\n"), "{request}");
        assert!(request.contains(&format!("Basic {}\r\n", data_encoding::BASE64.encode(b"ann:p@ss"))), "{request}");
    }

    #[tokio::test]
    async fn each_refusal_has_its_own_words_and_none_shows_the_password() {
        for (login, answer, words) in [
            ("", "HTTP/1.1 407 No\r\n\r\n", "wants a login"),
            ("ann:secret@", "HTTP/1.1 407 No\r\n\r\n", "does not accept the user name"),
            ("ann:secret@", "HTTP/1.1 403 No\r\n\r\n", "refuses to connect"),
            ("ann:secret@", "HTTP/1.1 503 No\r\n\r\n", "cannot reach it"),
            ("ann:secret@", "SSH-2.0\r\n", "does not speak HTTP"),
        ] {
            let fault = ask_proxy(login, answer).await.0.unwrap();
            assert!(fault.contains(words) && !fault.contains("secret"), "{fault}");
        }
    }

    #[test]
    fn a_url_that_could_show_its_password_or_is_not_http_is_refused() {
        for url in ["http://ann:1/secret@a:1", "ann:x@secret@a:1", "http://ann:secret", "socks5://ann:secret@a:1"] {
            assert!(!use_proxy(url).unwrap_err().to_string().contains("secret"), "{url}");
        }
        assert_eq!(Proxy::parse("ann:secret@[::1]:3128").unwrap().address, "[::1]:3128");
    }

    #[test]
    fn the_environment_names_a_proxy_and_its_exceptions() {
        let found = |target, variables: &[(&str, &str)]| {
            let read = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
            from_environment(&Uri::from_static(target), read).map(|found| found.unwrap().map(|proxy| proxy.address))
        };
        let office = [("ALL_PROXY", "a:1"), ("https_proxy", "http://b:2"), ("NO_PROXY", ".office, 10.0.0.0/8")];
        assert_eq!(found("https://grid:1/", &[]), None);
        assert_eq!(found("https://grid:1/", &office[..1]), Some(Some("a:1".into())));
        assert_eq!(found("https://grid:1/", &office), Some(Some("b:2".into())));
        assert_eq!(found("https://grid.office:1/", &office), Some(None));
        assert_eq!(found("https://10.1.2.3:1/", &office), Some(None));
    }
}
