//! Choosing between UDP and the tunnel, and going back to UDP when it works again.

use crate::backoff::Doubling;
use crate::dial::{Dialled, Dialler};
use crate::error::Obstacles;
use crate::quic::Purpose;
use crate::routes::Route;
use crate::traffic::Traffic;
use crate::{Connection, Disconnected, probe, tls};
use anyhow::Result;
use parking_lot::Mutex;
use quinn::ConnectionError;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

const UDP_HEAD_START: Duration = Duration::from_millis(200);
/// The tunnel also wins if the coordinator has only just started, so UDP then gets a fresh try.
const UDP_SECOND_CHANCE: Duration = Duration::from_millis(100);
const PROBE_PAUSE_MAX: Duration = Duration::from_secs(300);
/// A UDP connection that lasts this long shows that the path is sound.
const PROVEN_AFTER: Duration = Duration::from_secs(300);
/// One early silence may be the coordinator's. After this many, the tunnel goes first until a probe succeeds.
const STRIKES_MAX: u32 = 2;

/// It outlasts connections, or each would fall for the same useless path.
static HISTORIES: Mutex<Vec<(Route, Arc<Mutex<History>>)>> = Mutex::new(Vec::new());

#[derive(Default)]
struct History {
    is_tunnelled: bool,
    strikes: u32,
    probe_pauses: Doubling,
}

impl History {
    fn of(route: &Route) -> Arc<Mutex<Self>> {
        let mut histories = HISTORIES.lock();
        let index = histories.iter().position(|(known, _)| known == route).unwrap_or_else(|| {
            histories.push((route.clone(), Arc::default()));
            histories.len() - 1
        });
        histories[index].1.clone()
    }

    fn shuns_udp(&self) -> bool {
        self.strikes >= STRIKES_MAX
    }

    fn udp_ended(&mut self, age: Duration, fell_silent: bool) {
        if age >= PROVEN_AFTER {
            (self.strikes, self.probe_pauses) = Default::default();
        } else if fell_silent {
            self.strikes = STRIKES_MAX.min(self.strikes + 1);
        }
    }

    /// It grows even after a probe that succeeds, in case UDP then fails in use.
    fn next_probe_pause(&mut self) -> Duration {
        self.probe_pauses.next_pause(PROBE_PAUSE_MAX)
    }

    fn probed(&mut self, has_passed: bool) {
        self.strikes = if has_passed { self.strikes.min(STRIKES_MAX - 1) } else { STRIKES_MAX };
    }

    fn took(&mut self, dialled: &Dialled) {
        match (std::mem::replace(&mut self.is_tunnelled, dialled.tunnel.is_some()), self.is_tunnelled) {
            (false, true) => {
                let through = dialled.proxy.as_ref().map(|proxy| format!(" through the proxy {proxy}"));
                tracing::info!("UDP does not get through; using a tunnel over TCP{}", through.unwrap_or_default());
            }
            (true, false) => tracing::info!("UDP gets through again; left the tunnel"),
            _ => {}
        }
    }
}

impl Connection {
    pub(crate) async fn dial_by(route: &Route, purpose: &Purpose) -> Result<Self> {
        let protocol = match purpose {
            Purpose::Member(_) => tls::MAIN_PROTOCOL,
            Purpose::Lend(_) => tls::LENDING_PROTOCOL,
            Purpose::Enrol => tls::ENROLMENT_PROTOCOL,
        };
        let (identity, history) = (purpose.identity(), History::of(route));
        let dialler = Dialler::new(route, identity.cloned(), protocol)?;
        // Lets the watcher of a connection that has just broken note it first.
        tokio::task::yield_now().await;
        let shuns_udp = history.lock().shuns_udp();
        let dialled = if shuns_udp { tunnel_first(&dialler).await } else { udp_first(&dialler).await };
        let dialled = dialled.map_err(|obstacles| Disconnected(format!("cannot reach {route}: {obstacles}")))?;
        history.lock().took(&dialled);

        let Dialled { quic, endpoint, tunnel, .. } = dialled;
        let connection = Self::new(quic.clone(), endpoint, tunnel.as_ref().map(|tunnel| tunnel.peer));
        let (dropped, traffic) = (connection.dropped(), connection.traffic().clone());
        match (tunnel, identity) {
            (None, _) => tokio::spawn(watch_udp(quic, dropped, history)),
            (Some(tunnel), None) => tokio::spawn(tunnel.carry(quic, dropped)),
            (Some(tunnel), Some(identity)) => {
                let prober = Dialler::new(route, Some(identity.clone()), tls::PROBE_PROTOCOL)?;
                tokio::spawn(tunnel.carry(quic, async move {
                    tokio::select! {
                        () = wait_to_leave_tunnel(prober, history, traffic) => {}
                        () = dropped => {}
                    }
                }))
            }
        };
        Ok(connection)
    }
}

async fn udp_first(dialler: &Dialler) -> Result<Dialled, Obstacles> {
    let mut udp = pin!(dialler.by_udp());
    if let Ok(outcome) = timeout(UDP_HEAD_START, &mut udp).await {
        return or_else(outcome, dialler.by_tunnel()).await;
    }
    let mut tunnel = pin!(async {
        let tunnelled = dialler.by_tunnel().await?;
        Ok(timeout(UDP_SECOND_CHANCE, dialler.by_udp()).await.ok().and_then(Result::ok).unwrap_or(tunnelled))
    });
    tokio::select! {
        outcome = &mut udp => or_else(outcome, tunnel).await,
        outcome = &mut tunnel => or_else(outcome, udp).await,
    }
}

async fn tunnel_first(dialler: &Dialler) -> Result<Dialled, Obstacles> {
    or_else(dialler.by_tunnel().await, dialler.by_udp()).await
}

async fn or_else(
    outcome: Result<Dialled, Obstacles>,
    other: impl Future<Output = Result<Dialled, Obstacles>>,
) -> Result<Dialled, Obstacles> {
    match outcome {
        Err(obstacles) => other.await.map_err(|more| obstacles.and(more)),
        dialled => dialled,
    }
}

async fn watch_udp(quic: quinn::Connection, dropped: impl Future<Output = ()>, history: Arc<Mutex<History>>) {
    let start = Instant::now();
    let fell_silent = tokio::select! {
        biased;
        reason = quic.closed() => reason == ConnectionError::TimedOut,
        () = dropped => false,
    };
    history.lock().udp_ended(start.elapsed(), fell_silent);
}

/// The connection is then closed and its users dial again. Migrating it would keep the tunnel's packet size
/// and congestion control, which quinn fixes at the handshake.
async fn wait_to_leave_tunnel(prober: Dialler, history: Arc<Mutex<History>>, traffic: Arc<Traffic>) {
    loop {
        let pause = history.lock().next_probe_pause();
        sleep(pause).await;
        let Ok(dialled) = prober.by_udp().await else { continue };
        let has_passed = probe::run(&dialled.quic).await.is_ok();
        history.lock().probed(has_passed);
        if has_passed {
            break;
        }
    }
    traffic.give_way().await;
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRIEFLY: Duration = Duration::from_secs(11);

    #[test]
    fn udp_that_keeps_falling_silent_is_shunned_until_a_probe_passes() {
        let mut history = History::default();
        history.udp_ended(BRIEFLY, true);
        history.udp_ended(BRIEFLY, false);
        assert!(!history.shuns_udp());
        history.udp_ended(BRIEFLY, true);
        assert!(history.shuns_udp());
        history.probed(true);
        assert!(!history.shuns_udp());
        history.udp_ended(BRIEFLY, true);
        assert!(history.shuns_udp());
    }

    #[test]
    fn probes_grow_rare_until_udp_has_proven_itself() {
        let mut history = History::default();
        assert!(history.next_probe_pause() <= Doubling::FIRST);
        for _ in 0..10 {
            history.next_probe_pause();
            history.probed(true);
            history.udp_ended(BRIEFLY, true);
        }
        assert!((PROBE_PAUSE_MAX / 2..=PROBE_PAUSE_MAX).contains(&history.next_probe_pause()));
        history.udp_ended(PROVEN_AFTER, true);
        assert!(!history.shuns_udp() && history.next_probe_pause() <= Doubling::FIRST);
    }
}
