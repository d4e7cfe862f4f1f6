//! Trying every way to a coordinator apart from the others, and asking what it makes of a certificate or an invite.

use crate::authority::KeyAndCertificate;
use crate::dial::{Dialled, Dialler, look_up};
use crate::enrolment::{Request, Verdict};
use crate::error::{Obstacle, Obstacles};
use crate::routes::Route;
use crate::{Connection, Coordinator, Credentials, probe, relaying, tls};
use anyhow::Result;
use quinn::ConnectionError;
use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

/// A little more than a proxy is given.
const TIME_MAX: Duration = Duration::from_millis(8500);
const LOOKUP_TIME_MAX: Duration = Duration::from_secs(4);
const ADDRESSES_MAX: usize = 16;
/// QUIC's codes for the alerts of TLS.
const ALERTS: Range<u64> = 0x100..0x200;

/// What was found at one `HOST:PORT`.
pub struct Survey {
    pub address: String,
    pub is_relay: bool,
    /// Empty if the name does not resolve.
    pub resolved: Vec<SocketAddr>,
    pub udp: Result<Verdict, Obstacle>,
    /// UDP passes a handshake, and then not a block.
    pub is_udp_choked: bool,
    pub tcp: Result<Verdict, Obstacle>,
    /// With the proxy's address. `None` if no proxy applies.
    pub proxy: Option<Result<(Verdict, String), Obstacle>>,
}

#[derive(Clone)]
struct Surveyor {
    dialler: Dialler,
    /// Only a member may try UDP with more than a handshake.
    prober: Option<Dialler>,
    identity: Option<KeyAndCertificate>,
    is_relay: bool,
    invite: Option<[u8; 16]>,
    deadline: Instant,
}

/// Fails only if the credentials' key is unusable.
pub async fn survey(
    coordinator: &Coordinator,
    credentials: Option<&Credentials>,
    invite: Option<[u8; 16]>,
) -> Result<Vec<Survey>> {
    let (identity, deadline) = (credentials.map(|it| it.identity.clone()), Instant::now() + TIME_MAX);
    let mut surveys = JoinSet::new();
    let relays = coordinator.relays.iter().map(|address| (address.clone(), true));
    let all = relays.chain(coordinator.addresses.iter().map(|address| (address.clone(), false)));
    for (place, (address, is_relay)) in all.take(ADDRESSES_MAX).enumerate() {
        let alone = Route { addresses: vec![address.clone()], fingerprint: coordinator.fingerprint, is_relay };
        let dialler = |protocol| Dialler::new(&alone, identity.clone(), protocol);
        let prober = identity.is_some().then(|| dialler(tls::PROBE_PROTOCOL)).transpose()?;
        let (dialler, identity) = (dialler(tls::ENROLMENT_PROTOCOL)?, identity.clone());
        let surveyor = Surveyor { dialler, prober, identity, is_relay, invite, deadline };
        surveys.spawn(async move { (place, surveyor.survey(address).await) });
    }
    let mut surveys = surveys.join_all().await;
    surveys.sort_by_key(|(place, _)| *place);
    Ok(surveys.into_iter().map(|(_, survey)| survey).collect())
}

impl Surveyor {
    async fn survey(&self, address: String) -> Survey {
        let directly = async {
            let found = timeout(LOOKUP_TIME_MAX, look_up(&address)).await;
            let Some(resolved) = found.ok().and_then(Result::ok) else {
                let unresolved = || Err(Obstacle::Unresolved(address.clone()));
                return (Vec::new(), unresolved(), false, unresolved());
            };
            let (udp, is_udp_choked, tcp) = tokio::join!(
                self.ask(self.dialler.by_udp(), Obstacle::SilentUdp),
                self.is_udp_choked(),
                self.ask(self.dialler.by_tunnel_to(address.clone(), false), Obstacle::SilentTcp),
            );
            (resolved, udp.map(|(verdict, _)| verdict), is_udp_choked, tcp.map(|(verdict, _)| verdict))
        };
        let proxied = async {
            let dialled = timeout_at(self.deadline, self.dialler.by_tunnel_to(address.clone(), true)).await;
            let dialled = dialled.unwrap_or_else(|_| Err(Obstacle::SilentTcp.into()));
            if dialled.as_ref().is_err_and(Obstacles::is_empty) {
                return None;
            }
            let asked = self.ask(async { dialled }, Obstacle::SilentTcp).await;
            Some(asked.map(|(verdict, proxy)| (verdict, proxy.unwrap_or_default())))
        };
        let ((resolved, udp, is_udp_choked, tcp), proxy) = tokio::join!(directly, proxied);
        Survey { address, is_relay: self.is_relay, resolved, udp, is_udp_choked, tcp, proxy }
    }

    /// Also returns the proxy, if there was one.
    async fn ask(
        &self,
        dial: impl Future<Output = Result<Dialled, Obstacles>>,
        silence: Obstacle,
    ) -> Result<(Verdict, Option<String>), Obstacle> {
        let exchange = async {
            let dialled = dial.await.map_err(|obstacles| obstacles.most_telling().unwrap_or(silence.clone()))?;
            let Dialled { quic, endpoint, tunnel, proxy } = dialled;
            let connection = Connection::new(quic.clone(), endpoint, tunnel.as_ref().map(|tunnel| tunnel.peer));
            if let Some(tunnel) = tunnel {
                tokio::spawn(tunnel.carry(quic.clone(), connection.dropped()));
            }
            let verdict = async {
                if self.is_relay {
                    relaying::knock(&connection, self.identity.as_ref()).await?;
                }
                connection.ask(&Request::Examine { invite: self.invite }).await
            };
            let verdict = verdict.await.map_err(|error| match quic.close_reason() {
                Some(ConnectionError::ConnectionClosed(close)) if ALERTS.contains(&close.error_code.into()) => {
                    Obstacle::CertificateRefused
                }
                Some(ConnectionError::TimedOut) => silence.clone(),
                _ => Obstacle::other(error),
            });
            connection.close_and_wait().await;
            Ok((verdict?, proxy))
        };
        timeout_at(self.deadline, exchange).await.unwrap_or(Err(silence))
    }

    async fn is_udp_choked(&self) -> bool {
        let trial = async {
            let dialled = self.prober.as_ref()?.by_udp().await.ok()?;
            Some(probe::run(&dialled.quic).await.is_err_and(|error| error.is::<tokio::time::error::Elapsed>()))
        };
        timeout_at(self.deadline, trial).await.ok().flatten().unwrap_or(false)
    }
}
