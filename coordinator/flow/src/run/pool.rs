//! What one variable knows about the tokens of its place.

use std::collections::{BTreeMap, BTreeSet};

use super::Id;

/// A token is *admitted* once it has passed the variable's filters, and is then a candidate partner. It is a *seed*
/// until it has been tried with the partners admitted so far. No enabled binding lacks a seed or an unseen token.
#[derive(Default)]
pub struct Pool {
    /// This token and later ones have not been looked at.
    pub unseen_from: Id,
    /// Seen before, and available again.
    pub returned: BTreeSet<Id>,
    pub seeds: BTreeSet<Id>,
    pub admitted: BTreeSet<Id>,
    /// For each join, the admitted tokens by the hash of their key.
    pub joins: Vec<Index>,
    /// For each `Wait`, the seeds to try again, by the level at which that is worthwhile.
    pub parked: Vec<Index>,
}

impl Pool {
    pub fn new(joins: usize, waits: usize) -> Self {
        Self { joins: vec![Index::default(); joins], parked: vec![Index::default(); waits], ..Self::default() }
    }

    pub fn forget(&mut self, id: Id) {
        if id < self.unseen_from {
            self.returned.remove(&id);
            self.seeds.remove(&id);
            self.admitted.remove(&id);
            self.joins.iter_mut().chain(&mut self.parked).for_each(|index| index.remove(id));
        }
    }

    pub fn reconsider(&mut self, id: Id) {
        if id < self.unseen_from {
            self.returned.insert(id);
        }
    }
}

#[derive(Clone, Default)]
pub struct Index {
    by_key: BTreeSet<(u64, Id)>,
    keys: BTreeMap<Id, u64>,
}

impl Index {
    /// A token keeps its least key.
    pub fn insert(&mut self, id: Id, key: u64) {
        if self.key_of(id).is_none_or(|old| key < old) {
            self.remove(id);
            self.keys.insert(id, key);
            self.by_key.insert((key, id));
        }
    }

    pub fn remove(&mut self, id: Id) {
        if let Some(key) = self.keys.remove(&id) {
            self.by_key.remove(&(key, id));
        }
    }

    pub fn key_of(&self, id: Id) -> Option<u64> {
        self.keys.get(&id).copied()
    }

    pub fn first_from(&self, key: u64, id: Id) -> Option<Id> {
        self.by_key.range((key, id)..=(key, Id::MAX)).next().map(|(_, id)| *id)
    }

    pub fn pop_up_to(&mut self, key: u64) -> Option<Id> {
        let id = self.by_key.first().filter(|(least, _)| *least <= key)?.1;
        self.remove(id);
        Some(id)
    }
}
