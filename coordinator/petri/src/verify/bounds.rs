//! How many tokens a place can hold.

use super::{Answer, Evidence, enabled_in, finite};
use crate::report::{Pump, Report};
use crate::rule::MANY;

impl Evidence<'_> {
    pub(super) fn report_bounds(&self, report: &mut Report) {
        let places = 0..self.net.places.len();
        let bounds = self.enclosing().map(|space| &space.most_tokens);
        report.bounds = self.marking(places.clone().map(|it| (it, bounds.as_ref().map_or(MANY, |bounds| bounds[it]))));

        // Without data, only real repetition makes a count `MANY`.
        let mut is_unbounded: Vec<_> = self.widest().most_tokens.iter().map(|&most| most == MANY).collect();
        if !self.is_plain() {
            is_unbounded.fill(false);
        }
        if let Some(pump) = &self.certain.pump {
            pump.places.iter().for_each(|&place| is_unbounded[place] = true);
            let places = self.place_names(pump.places.iter().copied());
            report.pump = Some(Pump { prefix: self.names(&pump.prefix), cycle: self.names(&pump.cycle), places });
        }
        report.unbounded_places = self.place_names(places.clone().filter(|&place| is_unbounded[place]));

        let all_settled = bounds.and_then(|bounds| {
            let is_open = |place: usize| bounds[place] == MANY && !is_unbounded[place];
            if places.clone().any(is_open) { Err(self.doubt_about_growth(is_open)) } else { Ok(()) }
        });
        report.settle("bounds", all_settled.clone());
        let bounded = if is_unbounded.contains(&true) { Ok(false) } else { all_settled.map(|()| true) };
        report.bounded = report.settle("bounded", bounded);
        report.max_tokens_in_place = report.settle("max_tokens_in_place", self.max_tokens_in_place());
    }

    fn max_tokens_in_place(&self) -> Answer<u64> {
        let highest = |counts: &[u64]| finite(counts.iter().copied().max().unwrap_or(0));
        match self.enclosing().map(|space| highest(&space.most_tokens)) {
            Ok(Some(bound)) if Some(bound) == highest(&self.certain.most_tokens) => Ok(bound),
            _ => Err(self.exact().err().unwrap_or_default()),
        }
    }

    fn doubt_about_growth(&self, is_open: impl Fn(usize) -> bool) -> String {
        let adds = |&it: &usize| self.rules[it].changes.iter().any(|change| change.may_add() && is_open(change.place));
        self.doubt(enabled_in(self.widest()).filter(adds))
    }

    fn place_names(&self, places: impl Iterator<Item = usize>) -> Vec<String> {
        let mut names: Vec<_> = places.map(|place| self.net.places[place].name.clone()).collect();
        names.sort();
        names
    }
}
