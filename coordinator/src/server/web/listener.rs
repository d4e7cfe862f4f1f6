//! Accepting browsers' connections, with TLS anywhere but on loopback.

use super::certificate::Certificate;
use super::login::Peer;
use super::{Site, Web, WebOptions, router};
use crate::server::DataFolder;
use crate::server::grid::Grid;
use anyhow::{Context, Result};
use axum::Router;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

const DEFAULT_PORT: u16 = gleaner_net::DEFAULT_PORT + 1;
/// Strangers must not be able to use up the descriptors that blocks need.
const CONNECTIONS_MAX: usize = 512;
/// For a handshake, and for each request's headers.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct WebListener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    pub site: Site,
}

impl WebListener {
    pub async fn bind(options: &WebOptions, folder: &DataFolder) -> Result<Self> {
        let on_loopback = |port| TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let socket = match options.web {
            Some(address) => TcpListener::bind(address).await.with_context(|| format!("cannot use --web {address}"))?,
            // Any port serves, since `gleaner dashboard` asks which it is.
            None => match on_loopback(DEFAULT_PORT).await {
                Ok(socket) => socket,
                Err(_) => on_loopback(0).await.context("cannot listen for the dashboard; --no-web does without")?,
            },
        };
        let (address, given) = (socket.local_addr()?, options.web_cert.as_deref().zip(options.web_key.as_deref()));
        let has_tls = given.is_some() || !address.ip().is_loopback();
        let mut site = Site::new(address, has_tls, options.web_url.as_ref());
        let certificate = match given {
            Some((chain, key)) => Some(Certificate::read(chain, key)?),
            None if has_tls => {
                let own = Certificate::own(&folder.web_certificate(), site.host())?;
                site.own_certificate = Some(own.fingerprint());
                Some(own)
            }
            None => None,
        };
        Ok(Self { socket, tls: certificate.map(Certificate::into_acceptor).transpose()?, site })
    }

    pub async fn serve(mut self, grid: Arc<Grid>) {
        let (router, room) =
            (router(Arc::new(Web { grid, site: self.site })), Arc::new(Semaphore::new(CONNECTIONS_MAX)));
        loop {
            let (socket, peer) = Listener::accept(&mut self.socket).await;
            let Ok(seat) = room.clone().try_acquire_owned() else { continue };
            let (router, tls) = (router.clone(), self.tls.clone());
            tokio::spawn(async move {
                let (_seat, _) = (seat, socket.set_nodelay(true));
                let Some(tls) = tls else { return converse(socket, Peer(peer.ip()), router).await };
                if let Ok(Ok(socket)) = timeout(PATIENCE, tls.accept(socket)).await {
                    converse(socket, Peer(peer.ip()), router).await;
                }
            });
        }
    }
}

async fn converse(socket: impl AsyncRead + AsyncWrite + Unpin + 'static, peer: Peer, router: Router) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let _ = http.serve_connection(TokioIo::new(socket), service).await;
}
