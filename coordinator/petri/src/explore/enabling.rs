//! Finds the enabled transitions without looking at those whose places are empty.

use super::packing::Packing;
use crate::net::Net;
use crate::rule::Rule;

pub struct Enabling<'a> {
    rules: &'a [Rule],
    /// For each place, the transitions to try when it holds a token. Each is listed under one place.
    watchers: Vec<Vec<usize>>,
    needing_no_token: Vec<usize>,
}

impl<'a> Enabling<'a> {
    pub fn new(net: &Net, rules: &'a [Rule]) -> Self {
        let needed = |rule: &'a Rule| rule.conditions.iter().filter(|it| it.least > 0).map(|it| it.place);
        let mut users = vec![0; net.places.len()];
        rules.iter().flat_map(needed).for_each(|place| users[place] += 1);
        let mut enabling = Self { rules, watchers: vec![Vec::new(); users.len()], needing_no_token: Vec::new() };
        for (transition, rule) in rules.iter().enumerate().filter(|(_, rule)| !rule.is_dropped) {
            // A place that starts with tokens, or that many share, is likely a resource that is seldom empty.
            match needed(rule).min_by_key(|&place| (net.places[place].tokens > 0, users[place])) {
                Some(place) => enabling.watchers[place].push(transition),
                None => enabling.needing_no_token.push(transition),
            }
        }
        enabling
    }

    /// Guards are taken to hold.
    #[inline]
    pub fn list(&self, packing: &Packing, marking: &[u64], enabled: &mut Vec<usize>) {
        enabled.clear();
        let mut try_all = |transitions: &[usize]| {
            for &transition in transitions {
                if self.rules[transition].conditions.iter().all(|it| it.admits(packing.get(marking, it.place))) {
                    enabled.push(transition);
                }
            }
        };
        try_all(&self.needing_no_token);
        packing.places_in(marking.iter().copied()).for_each(|place| try_all(&self.watchers[place]));
    }
}
