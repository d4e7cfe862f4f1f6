//! A guest's stay, from its knock until it or the coordinator ends it. The relay itself judges nobody.

use super::Relay;
use anyhow::{Context, Result};
use gleaner_core::Hash;
use gleaner_net::protocol::{Request, Role};
use gleaner_net::relaying::{self, Admitted, GUESTS_MAX, KNOCK_TIMEOUT, Knock, Terms};
use gleaner_net::{Connection, Refusal, Stream, enrolment};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

/// Otherwise a restart of the coordinator would send every PC straight to it. Their leases outlast this.
const UPSTREAM_PATIENCE: Duration = Duration::from_secs(8);

pub struct Guests {
    /// For connections of which the coordinator has yet to hear. More are closed.
    knocking: Semaphore,
    /// The latest stay of each worker that the coordinator trusts.
    workers: Mutex<HashMap<Hash, Weak<Guest>>>,
}

pub struct Guest {
    pub number: u64,
    pub upstream: Connection,
    pub is_trusted: watch::Sender<bool>,
    /// Its name and role.
    member: Option<(String, Role)>,
}

impl Default for Guests {
    fn default() -> Self {
        Self { knocking: Semaphore::new(GUESTS_MAX), workers: Mutex::default() }
    }
}

impl Guests {
    /// The name of the worker that has this certificate, and a future that ends when it leaves or is revoked.
    pub fn approved(&self, certificate: Hash) -> Option<(String, impl Future<Output = ()> + use<>)> {
        let guest = self.workers.lock().get(&certificate)?.upgrade()?;
        let (name, mut stay) = (guest.member.clone()?.0, guest.is_trusted.subscribe());
        Some((name, async move { while stay.changed().await.is_ok() {} }))
    }

    fn trust(&self, guest: &Arc<Guest>, connection: &Connection) {
        connection.trust();
        if let (Some((_, Role::Worker)), Some(certificate)) = (&guest.member, connection.peer_certificate()) {
            let mut workers = self.workers.lock();
            if workers.len() == workers.capacity() {
                workers.retain(|_, guest| guest.strong_count() > 0);
            }
            workers.insert(certificate, Arc::downgrade(guest));
        }
    }
}

impl Relay {
    pub(super) async fn host(self: &Arc<Self>, connection: &Connection, is_enrolling: bool) -> Result<Infallible> {
        let place = self.guests.knocking.try_acquire()?;
        let (guest, mut admission) = timeout(KNOCK_TIMEOUT, self.answer_knock(connection, is_enrolling)).await??;
        drop(place);
        let follow_terms = async {
            loop {
                let Terms { is_trusted, streams } = admission.receiver.receive().await?;
                connection.allow_streams(streams);
                if is_trusted && !guest.is_trusted.send_replace(true) {
                    self.guests.trust(&guest, connection);
                }
            }
        };
        let carry_streams = async {
            // They end with the stay.
            let mut carried = JoinSet::new();
            loop {
                let (stream, relay, guest) = (connection.next_stream().await?, self.clone(), guest.clone());
                while carried.try_join_next().is_some() {}
                carried.spawn(async move { drop(relay.carry(&guest, stream).await) });
            }
        };
        tokio::select! {
            error = follow_terms => error,
            error = carry_streams => error,
        }
    }

    /// Also returns the stream that keeps the guest admitted.
    async fn answer_knock(&self, connection: &Connection, is_enrolling: bool) -> Result<(Arc<Guest>, Stream)> {
        let Stream { mut sender, mut receiver } = connection.next_stream().await?;
        let Knock { pass } = receiver.receive_at_most(enrolment::MESSAGE_BYTES_MAX).await?;
        let admit = relaying::Request::Admit { address: connection.remote_ip(), pass, is_enrolling };
        let admitted = self.seek_admission(&Request::Relay(admit)).await;
        match &admitted {
            Ok(_) => sender.answer(&()).await?,
            Err(error) => {
                sender.refuse(Refusal::Unable(error.to_string())).await?;
                // Closing now could overtake the refusal.
                connection.closed().await;
            }
        }
        admitted
    }

    async fn seek_admission(&self, request: &Request) -> Result<(Arc<Guest>, Stream)> {
        let (mut upstreams, deadline) = (self.upstream.subscribe(), Instant::now() + UPSTREAM_PATIENCE);
        let is_open = |upstream: &Option<Connection>| upstream.as_ref().is_some_and(|it| !it.is_closed());
        loop {
            let upstream = timeout_at(deadline, upstreams.wait_for(is_open)).await.ok().and_then(|it| it.ok()?.clone());
            let upstream = upstream.context("it cannot reach the coordinator")?;
            let asked = async {
                let mut admission = upstream.start(request).await?;
                anyhow::Ok((admission.receiver.answer().await?, admission))
            };
            match asked.await {
                Ok((Admitted { guest: number, member }, admission)) => {
                    let guest = Guest { number, upstream, is_trusted: watch::Sender::new(false), member };
                    return Ok((guest.into(), admission));
                }
                Err(_) if upstream.is_closed() => {}
                Err(error) => return Err(error),
            }
        }
    }
}
