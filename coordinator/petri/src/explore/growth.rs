//! Notices a marking that has all the tokens of one before it, and more. The firings between them can repeat for ever.

use super::Space;
use crate::rule::{MANY, Rule};

/// Enough to compare every marking of a small net with all its ancestors.
const FIRST_CREDIT_WORDS: usize = 4 << 20;
/// What a new marking earns: more than it adds to the depth, so that even a chain is compared again and again.
const CREDIT: usize = 2;
/// What it earns once the net is known to grow, when a missed comparison multiplies the states.
const CREDIT_WHILE_GROWING: usize = 256;

/// Comparing every marking with all its ancestors would take quadratic time on a long chain. So each new marking earns
/// some comparisons, and a marking is compared when enough are saved. In a net that grows, most deep ones show it.
pub struct GrowthWatch {
    credit: usize,
    /// More tokens in such a place could stop the firings from repeating.
    inhibits: Vec<bool>,
}

pub struct Growth {
    pub ancestor: usize,
    pub places: Vec<usize>,
}

impl GrowthWatch {
    pub fn new(places: usize, rules: &[Rule], words: usize) -> Self {
        let mut inhibits = vec![false; places];
        for condition in rules.iter().flat_map(|rule| &rule.conditions) {
            inhibits[condition.place] |= condition.most < MANY;
        }
        Self { credit: FIRST_CREDIT_WORDS / words, inhibits }
    }

    /// Compares a successor of `parent`, which is `depth` firings from the start, with its ancestors, nearest first.
    pub fn find(&mut self, space: &Space, marking: &[u64], parent: usize, depth: usize) -> Option<Growth> {
        self.credit += if space.grows { CREDIT_WHILE_GROWING } else { CREDIT };
        self.credit = self.credit.checked_sub(depth)?;
        let packing = &space.markings.packing;
        space.ancestry(parent).find_map(|ancestor| {
            let earlier = space.markings.packed(ancestor);
            let differing = || packing.places_in(marking.iter().zip(earlier).map(|(now, then)| now ^ then));
            let has_grown = |place| packing.get(marking, place) > packing.get(earlier, place) && !self.inhibits[place];
            if !differing().all(has_grown) {
                return None;
            }
            let places: Vec<_> = differing().filter(|&place| packing.get(marking, place) != MANY).collect();
            (!places.is_empty()).then_some(Growth { ancestor, places })
        })
    }
}
