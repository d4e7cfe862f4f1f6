//! When a transition may fire and what that does, with its arcs summed for each place.

use crate::net::{ArcKind, Net, Transition, Weight};
use std::collections::BTreeMap;

/// The count of a place that may hold any number of tokens: Karp and Miller's ω.
pub const MANY: u64 = u64::MAX;

#[derive(Default)]
pub struct Rule {
    pub conditions: Vec<Condition>,
    pub changes: Vec<Change>,
    pub is_dropped: bool,
    /// A guard or a computed weight may hold it back although its conditions are met.
    pub may_refuse: bool,
}

/// The place holds from `least` to `most` tokens.
#[derive(Clone, Copy)]
pub struct Condition {
    pub place: usize,
    pub least: u64,
    pub most: u64,
}

#[derive(Clone, Copy)]
pub struct Change {
    pub place: usize,
    /// The sum of the fixed weights.
    pub by: i64,
    pub may_take_more: bool,
    pub may_give_more: bool,
}

impl Rule {
    pub fn new(net: &Net, transition: &Transition) -> Self {
        let mut by_place = BTreeMap::<usize, Vec<_>>::new();
        for arc in &transition.arcs {
            by_place.entry(arc.place).or_default().push(arc);
        }
        let (is_dropped, may_refuse) = (transition.dropped.is_some(), transition.guard.is_some());
        let mut rule = Self { is_dropped, may_refuse, ..Self::default() };
        for (place, arcs) in by_place {
            let weights = |kind| arcs.iter().filter(move |arc| arc.kind == kind).map(|arc| arc.weight);
            let fixed = |kind| {
                weights(kind).filter_map(|weight| if let Weight::Fixed(count) = weight { Some(count) } else { None })
            };
            let sum = |kind| fixed(kind).fold(0, i64::saturating_add_unsigned);
            let is_computed = |kind| weights(kind).any(|weight| weight == Weight::Computed);

            // Each of a workflow's variables has tokens of its own, whereas PNML's read arcs only test a count.
            let join = if net.is_workflow { u64::saturating_add } else { u64::max };
            let least = fixed(ArcKind::Read).fold(sum(ArcKind::Take) as u64, join);
            let most = fixed(ArcKind::Inhibit).min().map_or(MANY, |weight| weight.saturating_sub(1));
            if least > 0 || most < MANY {
                rule.conditions.push(Condition { place, least, most });
            }
            let change = Change {
                place,
                by: sum(ArcKind::Give) - sum(ArcKind::Take),
                may_take_more: is_computed(ArcKind::Take),
                may_give_more: is_computed(ArcKind::Give),
            };
            if change.by != 0 || !change.is_fixed() {
                rule.changes.push(change);
            }
            rule.may_refuse |= change.may_take_more || is_computed(ArcKind::Read);
        }
        rule
    }

    /// Whether it behaves the same whatever the data.
    pub fn is_certain(&self) -> bool {
        !self.may_refuse && self.changes.iter().all(Change::is_fixed)
    }
}

impl Condition {
    pub fn admits(&self, tokens: u64) -> bool {
        self.least <= tokens && tokens <= self.most
    }
}

impl Change {
    pub fn is_fixed(&self) -> bool {
        !self.may_take_more && !self.may_give_more
    }

    pub fn may_add(&self) -> bool {
        self.by > 0 || self.may_give_more
    }
}
