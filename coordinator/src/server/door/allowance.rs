//! What one member may have under way at once. It is counted apart from the coordinator's lock.

use crate::server::members::Member;
use anyhow::{Result, ensure};
use gleaner_core::units::show_size;
use gleaner_core::{MemberId, decode};
use gleaner_net::protocol::{Request, Role};
use gleaner_net::relaying::GUESTS_MAX;
use gleaner_net::{MESSAGE_BYTES_MAX, Receiver, Refusal, upkeep};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::block_in_place;

/// A person has one for each command that waits.
const PERSONS_CONNECTIONS_MAX: u64 = 512;
/// Clones share an identity until they are told apart.
const WORKERS_CONNECTIONS_MAX: u64 = 16;
const REQUESTS_MAX: u64 = 2048;
const UNAPPROVED_REQUESTS_MAX: u64 = 16;
/// A full batch of small results fits, and so does the largest answer of a workflow's task.
pub const WORKERS_MESSAGE_BYTES_MAX: u32 = 32 << 20;
const PLAIN_REQUEST_BYTES_MAX: u32 = 1 << 20;
const ARRIVING_MESSAGE_BYTES_MAX: u64 = 256 << 20;
/// Each holds a file open.
const LANES: u32 = 64;

#[derive(Default)]
pub struct Allowances(Mutex<HashMap<MemberId, Weak<Allowance>>>);

pub struct Allowance {
    connections: Gauge,
    requests: Gauge,
    message_bytes: Gauge,
    pub upload_bytes: Gauge,
    lanes: Semaphore,
    /// For work that takes a whole thread, such as compiling a net or reading a block through.
    pub turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub struct Gauge(Arc<AtomicU64>);

/// Counts in its gauge until it is dropped.
pub struct Claim {
    gauge: Arc<AtomicU64>,
    amount: u64,
    /// With this claim, when it was made.
    pub total: u64,
}

impl Allowances {
    pub fn of(&self, member: MemberId) -> Arc<Allowance> {
        let mut all = self.0.lock();
        all.get(&member).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (connections, requests, message_bytes, upload_bytes, turn) = Default::default();
            let lanes = Semaphore::new(LANES as usize);
            let allowance = Arc::new(Allowance { connections, requests, message_bytes, upload_bytes, lanes, turn });
            all.insert(member, Arc::downgrade(&allowance));
            allowance
        })
    }
}

impl Allowance {
    pub fn connect(&self, member: &Member) -> Result<Claim, Refusal> {
        let most = if member.role.is_person() { PERSONS_CONNECTIONS_MAX } else { WORKERS_CONNECTIONS_MAX };
        self.connections.claim(1, most).ok_or_else(|| too_many(member, most, "connections"))
    }

    pub fn begin_request(&self, member: &Member) -> Result<Claim, Refusal> {
        let most = match member.role {
            _ if !member.is_approved() => UNAPPROVED_REQUESTS_MAX,
            // One stays open for each guest, and the guest's own pass through.
            Role::Relay => REQUESTS_MAX + 4 * GUESTS_MAX as u64,
            _ => REQUESTS_MAX,
        };
        self.requests.claim(1, most).ok_or_else(|| too_many(member, most, "requests"))
    }

    /// A length past the member's limit is refused before any of the message is read.
    pub async fn receive(&self, receiver: &mut Receiver, role: Role, has_good_standing: bool) -> Result<Request> {
        let bytes_max = match role {
            _ if !has_good_standing => upkeep::MESSAGE_BYTES_MAX,
            Role::Worker | Role::Relay => WORKERS_MESSAGE_BYTES_MAX,
            Role::Submitter | Role::Admin => MESSAGE_BYTES_MAX,
        };
        let length = receiver.length_at_most(bytes_max).await?;
        let crowded = || {
            let most = show_size(ARRIVING_MESSAGE_BYTES_MAX);
            Refusal::Unable(format!("you are sending more than {most} of requests at once; try again after those"))
        };
        let _arriving = self.message_bytes.claim(length.into(), ARRIVING_MESSAGE_BYTES_MAX).ok_or_else(crowded)?;
        let body = receiver.body(length).await?;
        let request = if length <= PLAIN_REQUEST_BYTES_MAX {
            decode(&body)?
        } else {
            let _turn = self.turn.lock().await;
            block_in_place(|| decode(&body))?
        };
        let bytes_max = match request {
            Request::Submit(_) | Request::Tell(..) => bytes_max,
            Request::Work(_) | Request::Deliver { .. } | Request::FetchInputs { .. } => bytes_max,
            Request::Upkeep(_) => upkeep::MESSAGE_BYTES_MAX,
            _ => PLAIN_REQUEST_BYTES_MAX,
        };
        ensure!(length <= bytes_max, "a message of {length} bytes is past the limit of {bytes_max}");
        Ok(request)
    }

    /// Waits until this block and the member's others that are arriving come to no more than `bytes_max`.
    pub async fn lane(&self, bytes: u64, bytes_max: u64) -> SemaphorePermit<'_> {
        let lanes = bytes.div_ceil((bytes_max / u64::from(LANES)).max(1)).clamp(1, LANES.into());
        self.lanes.acquire_many(lanes as u32).await.expect("it is never closed")
    }
}

impl Gauge {
    pub fn claim(&self, amount: u64, most: u64) -> Option<Claim> {
        let add = |total: u64| total.checked_add(amount).filter(|total| *total <= most);
        let before = self.0.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Claim { gauge: self.0.clone(), amount, total: before + amount })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.gauge.fetch_sub(self.amount, Relaxed);
    }
}

fn too_many(member: &Member, most: u64, things: &str) -> Refusal {
    Refusal::Unable(format!("{} has {most} {things} open, which is the limit", member.name))
}

/// Of sizes that a member has claimed, and so may be anything.
pub fn total_bytes<'a>(sections: impl IntoIterator<Item = &'a u64>) -> u64 {
    sections.into_iter().fold(0, |sum, bytes| sum.saturating_add(*bytes))
}
