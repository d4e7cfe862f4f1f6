//! What a relay's grid can take on.

use super::RelayGrid;
use crate::server::grid::State;
use crate::server::workers::claims::KINDS_OF_WORKER_MAX;
use gleaner_core::Capacity;

const SUB_NETS_MAX: usize = 256;

#[derive(Clone, Default, PartialEq)]
pub struct RelayOffer {
    /// How many sub-nets it would hold, with those that it has.
    pub room: u16,
    /// None of them has only what another has.
    pub workers: Vec<Capacity>,
}

impl RelayGrid {
    pub async fn offer_other_than(&self, last: &RelayOffer) -> RelayOffer {
        self.grid.wait_for(|state| Some(offer(state)).filter(|offer| offer != last)).await
    }
}

/// Nobody knows how many cores a sub-net will take. So the room at most doubles, for as long as cores stay idle.
fn offer(state: &State) -> RelayOffer {
    let (scheduler, mut workers, mut cores) = (&state.scheduler, Vec::<Capacity>::new(), 0);
    for (capacity, count) in scheduler.kinds_of_worker() {
        cores += usize::from(capacity.cores) * count;
        if !workers.iter().any(|known| covers(known, capacity)) {
            workers.retain(|known| !covers(capacity, known));
            workers.push(Capacity { cores_elsewhere: 0, prefetch: 0, disk_bytes: 0, ..capacity.clone() });
            workers.truncate(KINDS_OF_WORKER_MAX);
        }
    }
    let started = scheduler.jobs().count();
    let further = if scheduler.is_planning() { 0 } else { scheduler.idle_cores(started + 1) };
    RelayOffer { room: (started + further).max(1).min(2 * cores).min(SUB_NETS_MAX) as u16, workers }
}

/// Whether the first can run whatever the second can.
fn covers(first: &Capacity, second: &Capacity) -> bool {
    first.platform == second.platform
        && first.runs_programs >= second.runs_programs
        && first.labels.is_superset(&second.labels)
        && first.gpus >= second.gpus
        && first.cores >= second.cores
        && first.memory_bytes >= second.memory_bytes
}
