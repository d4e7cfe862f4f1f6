//! A guest's stay, from its knock until it or the coordinator ends it. The relay itself judges nobody.

use super::Relay;
use anyhow::{Context, Result};
use gleaner_core::Hash;
use gleaner_net::protocol::{Request, Role};
use gleaner_net::relaying::{self, Admitted, KNOCK_TIMEOUT, Knock, Terms};
use gleaner_net::{Connection, Refusal, Stream, enrolment};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// Connections of which the coordinator has yet to hear. More are closed.
const KNOCKING_MAX: usize = 4096;

pub struct Guests {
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
        Self { knocking: Semaphore::new(KNOCKING_MAX), workers: Mutex::default() }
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
        let admit = async {
            let upstream = self.upstream.borrow().clone().context("it cannot reach the coordinator")?;
            let request = relaying::Request::Admit { address: connection.remote_ip(), pass, is_enrolling };
            let mut admission = upstream.start(&Request::Relay(request)).await?;
            let Admitted { guest: number, member } = admission.receiver.answer().await?;
            anyhow::Ok((Arc::new(Guest { number, upstream, is_trusted: watch::Sender::new(false), member }), admission))
        };
        let admitted = admit.await;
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
}
