//! What a worker says of itself, cut to a size that the coordinator can afford.

use crate::server::door::allowance::WORKERS_MESSAGE_BYTES_MAX;
use crate::server::printable::printable;
use anyhow::{Result, ensure};
use gleaner_core::Capacity;
use gleaner_net::Receiver;
use gleaner_net::protocol::{Offer, Report};

/// Also of its GPUs, and of the tasks that it fetches ahead.
const CORES_MAX: u16 = 1024;
pub const LABELS_MAX: usize = 256;
/// That a relay may list.
pub const KINDS_OF_WORKER_MAX: usize = 64;
/// Of its running tasks, and of the jobs in its cache. It is more than its cores can be given.
const LISTED_MAX: usize = 50_000;
/// Enough for all that one offer can cause. A worker that leaves more unread is cut off.
pub const ORDERS_MAX: usize = 4 * LISTED_MAX;
/// One message is heard under one hold of the lock.
const REPORTS_PER_MESSAGE_MAX: usize = 4096;

pub fn tamed_offer(offer: Offer) -> Result<Offer> {
    let listed = offer.running.len().max(offer.cached.len());
    ensure!(listed <= LISTED_MAX, "a worker's offer lists at most {LISTED_MAX} tasks, and as many jobs");
    Ok(Offer { capacity: tamed_capacity(&offer.capacity), ..offer })
}

pub async fn receive_reports(receiver: &mut Receiver) -> Result<Vec<Report>> {
    let mut reports: Vec<Report> = receiver.receive_at_most(WORKERS_MESSAGE_BYTES_MAX).await?;
    ensure!(reports.len() <= REPORTS_PER_MESSAGE_MAX, "a message has at most {REPORTS_PER_MESSAGE_MAX} reports");
    for report in &mut reports {
        match report {
            Report::Changed(_, capacity, _) => **capacity = tamed_capacity(capacity),
            Report::Office(_, kinds) => *kinds = kinds.iter().take(KINDS_OF_WORKER_MAX).map(tamed_capacity).collect(),
            _ => {}
        }
    }
    Ok(reports)
}

fn tamed_capacity(claimed: &Capacity) -> Capacity {
    Capacity {
        cores: claimed.cores.min(CORES_MAX),
        prefetch: claimed.prefetch.min(CORES_MAX),
        gpus: claimed.gpus.min(CORES_MAX),
        // Sums over all workers must not overflow.
        memory_bytes: claimed.memory_bytes.min(1 << 46),
        platform: printable(&claimed.platform),
        labels: claimed.labels.iter().take(LABELS_MAX).map(|label| printable(label)).collect(),
        ..*claimed
    }
}
