//! Finds tokens for one group of a transition's variables, and never tries a refused combination again.
//!
//! Each token, oldest first, is the seed of one search among the tokens that came before it. A search can pause at any
//! step, and rests on a combination that is enabled until one of its tokens goes.

use super::Id;
use super::pool::Pool;
use super::trial::{Trial, Verdict, Wait};
use crate::rule::{Choice, Group};

const MOVES_PER_TURN: usize = 32;
/// A move is a few look-ups in B-trees.
const STEPS_PER_MOVE: usize = 8;
const STEPS_PER_JOIN: usize = 32;
const STEPS_PER_TURN: u64 = 2048;

pub enum Search {
    /// The tokens are in the binding. The guard's error counts only if every other group finds its tokens too.
    Found {
        error: Option<String>,
    },
    Exhausted,
    Paused,
}

pub struct Matcher {
    pub pools: Vec<Pool>,
    /// The single whose plan the search follows.
    seed: usize,
    /// A token for each choice so far, the seed first. Empty between searches.
    chosen: Vec<Id>,
    /// The next choice is this token or a later one.
    next_from: Id,
}

impl Matcher {
    pub fn new(group: &Group) -> Self {
        let pools = group.singles.iter().map(|single| Pool::new(single.keys.len(), Wait::all(group).count()));
        Self { pools: pools.collect(), seed: 0, chosen: Vec::new(), next_from: 0 }
    }

    pub fn search(&mut self, trial: &mut Trial) -> Result<Search, String> {
        if self.pools.is_empty() {
            return Ok(self.judge(trial).unwrap_or(Search::Exhausted));
        }
        self.resume(trial);
        let steps_end = trial.evaluator.meter.steps() + STEPS_PER_TURN;
        for _ in 0..MOVES_PER_TURN {
            trial.evaluator.meter.count(STEPS_PER_MOVE);
            if let Some((single, id)) = self.next_returned() {
                self.readmit(trial, single, id)?;
            } else if self.chosen.is_empty() {
                let Some((single, id)) = self.next_seed(trial) else { return Ok(Search::Exhausted) };
                self.begin(trial, single, id)?;
            } else if self.chosen.len() < self.pools.len() {
                self.choose(trial);
            } else if let Some(found) = self.judge(trial) {
                return Ok(found);
            } else {
                self.backtrack();
            }
            if trial.evaluator.meter.steps() > steps_end {
                break;
            }
        }
        Ok(Search::Paused)
    }

    fn plan<'a>(&self, trial: &Trial<'a>) -> &'a [Choice] {
        &trial.group.singles[self.seed].plan
    }

    /// Gives up the choices from the first whose token has gone.
    fn resume(&mut self, trial: &mut Trial) {
        let mut choices = self.plan(trial).iter().zip(&self.chosen);
        if let Some(gone) = choices.position(|(choice, id)| !trial.assign(choice.single, *id)) {
            self.chosen.truncate(gone + 1);
            self.backtrack();
        }
    }

    fn backtrack(&mut self) {
        self.next_from = self.chosen.pop().map_or(0, |id| id + 1);
    }

    fn next_returned(&mut self) -> Option<(usize, Id)> {
        self.pools.iter_mut().enumerate().find_map(|(single, pool)| Some((single, pool.returned.pop_first()?)))
    }

    /// A token that is back may be older than those chosen, so the search starts again.
    fn readmit(&mut self, trial: &mut Trial, single: usize, id: Id) -> Result<(), String> {
        self.pools[self.seed].seeds.extend(self.chosen.drain(..).next());
        if trial.assign(single, id) && self.admit(trial, single, id)? {
            self.pools[single].seeds.insert(id);
        }
        Ok(())
    }

    /// The variable must have the token's value.
    fn admit(&mut self, trial: &mut Trial, single: usize, id: Id) -> Result<bool, String> {
        // A lone variable is nobody's partner.
        if self.pools.len() == 1 {
            return Ok(true);
        }
        let (planned, pool) = (&trial.group.singles[single], &mut self.pools[single]);
        // An error is left to the whole guard, in which another conjunct may be false.
        if trial.all_hold(&planned.filters) == Ok(false) {
            return Ok(false);
        }
        for (key, index) in planned.keys.iter().zip(&mut pool.joins) {
            trial.evaluator.meter.count(STEPS_PER_JOIN);
            index.insert(id, trial.hash(key)?);
        }
        pool.admitted.insert(id);
        Ok(true)
    }

    fn next_seed(&mut self, trial: &Trial) -> Option<(usize, Id)> {
        let oldest_of_pools = self.pools.iter_mut().enumerate().filter_map(|(single, pool)| {
            for wait in Wait::all(trial.group) {
                pool.seeds.extend(pool.parked[wait.position()].pop_up_to(trial.level(wait)));
            }
            Some((single, pool.seeds.first().copied().or_else(|| trial.place_of(single).first_from(pool.unseen_from))?))
        });
        // Of two variables on one place the later goes first, which leaves the older token to the earlier.
        oldest_of_pools.rev().min_by_key(|(_, id)| *id)
    }

    fn begin(&mut self, trial: &mut Trial, single: usize, id: Id) -> Result<(), String> {
        let pool = &mut self.pools[single];
        let is_admitted = pool.seeds.remove(&id);
        pool.unseen_from = pool.unseen_from.max(id + 1);
        if trial.assign(single, id) && (is_admitted || self.admit(trial, single, id)?) {
            (self.seed, self.next_from) = (single, 0);
            self.chosen.push(id);
        }
        Ok(())
    }

    fn choose(&mut self, trial: &mut Trial) {
        let plan = self.plan(trial);
        let Choice { single, join } = plan[self.chosen.len()];
        let candidate = match join {
            Some(join) => {
                let earlier = &self.pools[plan[join.earlier_choice].single].joins[join.earlier_key];
                let key = earlier.key_of(self.chosen[join.earlier_choice]);
                key.and_then(|key| self.pools[single].joins[join.key].first_from(key, self.next_from))
            }
            None => self.pools[single].admitted.range(self.next_from..).next().copied(),
        };
        match candidate {
            Some(id) if !self.chosen.contains(&id) && trial.assign(single, id) => {
                self.chosen.push(id);
                self.next_from = 0;
            }
            Some(id) => self.next_from = id + 1,
            None => self.backtrack(),
        }
    }

    /// `None` if the chosen tokens are not enabled.
    fn judge(&mut self, trial: &mut Trial) -> Option<Search> {
        let tokens_before = trial.binding.tokens.len();
        for (position, id) in self.chosen.iter().enumerate() {
            trial.binding.tokens.push((trial.group.singles[self.plan(trial)[position].single].variable, *id));
        }
        match trial.judge() {
            Ok(Verdict::Enabled) => return Some(Search::Found { error: None }),
            Err(error) => return Some(Search::Found { error: Some(error) }),
            Ok(Verdict::Refused) => {}
            Ok(Verdict::Waits(wait, level)) => self.park(wait, level),
            Ok(Verdict::RefusedLists) => (0..trial.group.lists.len())
                .map(|list| Wait::Version { list })
                .for_each(|wait| self.park(wait, trial.level(wait) + 1)),
        }
        trial.binding.tokens.truncate(tokens_before);
        None
    }

    fn park(&mut self, wait: Wait, level: u64) {
        if let Some(seed) = self.chosen.first() {
            self.pools[self.seed].parked[wait.position()].insert(*seed, level);
        }
    }
}
