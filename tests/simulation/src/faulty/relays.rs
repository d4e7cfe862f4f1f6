//! Relays, which carry their guests' connections and keep a cache. See `docs/relays.md`.

use super::network::Line;
use super::{Event, World};
use fastrand::Rng;
use gleaner_core::{BlockId, Piece};
use std::collections::BTreeMap;
use std::time::Duration;

/// The relays between a PC and the coordinator, the nearest first.
pub type Route = Vec<usize>;

pub struct Relay {
    /// From it to the coordinator, itself included.
    route: Route,
    unusable_until: Duration,
    cache: BTreeMap<(BlockId, u32), Vec<u8>>,
}

/// Half of the grids have none. A relay may be behind an earlier one.
pub fn draw_relays(random: &mut Rng) -> Vec<Relay> {
    let mut relays: Vec<Relay> = Vec::new();
    for number in 0..random.usize(..6).saturating_sub(2) {
        let above = relays.get(random.usize(..=number)).into_iter().flat_map(|above| above.route.iter().copied());
        let route = [number].into_iter().chain(above).collect();
        relays.push(Relay { route, unusable_until: Duration::ZERO, cache: BTreeMap::new() });
    }
    relays
}

/// In the order in which the PC prefers them. Some PCs have no way but through one relay.
pub fn draw_routes(relays: &[Relay], random: &mut Rng) -> Vec<Route> {
    let mut routes = Vec::from_iter(relays.iter().filter(|_| random.bool()).map(|relay| relay.route.clone()));
    random.shuffle(&mut routes);
    if routes.is_empty() || random.u8(..4) > 0 {
        routes.push(Route::new());
    }
    routes
}

impl World<'_> {
    pub(super) fn best_route(&self, pc: usize) -> Option<&Route> {
        let is_usable = |relay: &usize| self.relays[*relay].unusable_until <= self.agenda.now;
        self.pcs[pc].routes.iter().find(|route| route.iter().all(is_usable))
    }

    /// A PC goes back to a route that it prefers, and its tasks go on.
    pub(super) fn reconsider_route(&mut self, line: Line) {
        if self.network.carries(line) && self.best_route(line.pc).is_some_and(|best| best != self.network.route(line)) {
            self.network.close(line);
            self.soon(Event::Closed(line));
            self.hang_up(line);
        }
    }

    /// It dies, or else its link is cut.
    pub(super) fn lose_relay(&mut self, relay: usize, until: Duration, has_died: bool) {
        self.relays[relay].unusable_until = until;
        if has_died {
            self.relays[relay].cache.clear();
        }
        for line in self.lines_through(relay) {
            self.network.blame_relay(line);
            self.sever(line);
        }
    }

    pub(super) fn lines_through(&self, relay: usize) -> Vec<Line> {
        let lines = self.pcs.iter().filter_map(|pc| pc.line).filter(|line| self.network.carries(*line));
        lines.filter(|line| self.network.route(*line).contains(&relay)).collect()
    }

    /// From the nearest relay that has it, so the coordinator does not notice if its own copy is damaged.
    pub(super) fn fetch_piece(&mut self, route: &[usize], piece: &Piece) -> Option<Vec<u8>> {
        let Some((&relay, above)) = route.split_first() else {
            return Some(self.read_block(piece.block)?.swap_remove(piece.section as usize));
        };
        let key = (piece.block, piece.section);
        if !self.relays[relay].cache.contains_key(&key) {
            let bytes = self.fetch_piece(above, piece)?;
            self.relays[relay].cache.insert(key, bytes);
        }
        self.relays[relay].cache.get(&key).cloned()
    }
}
