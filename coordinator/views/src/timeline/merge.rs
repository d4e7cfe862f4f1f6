//! Merging neighbouring bars, when there are too many to send.

use foldhash::HashMap;
use gleaner_scheduler::timeline::Bar;
use std::ops::Range;

/// One bar, or several of the same state on the same cores.
#[derive(Clone, Copy)]
pub struct Stretch {
    /// The one that started first.
    pub first: Bar,
    pub count: u32,
    pub started_us: u64,
    pub computed_us: u64,
    pub ended_us: u64,
    pub busy_us: u64,
    pub transfer_us: u64,
}

impl Stretch {
    pub fn of(bar: &Bar) -> Self {
        let (started_us, busy_us) = (bar.started_us(), bar.compute_us as u64);
        let (computed_us, transfer_us) = (started_us + busy_us, (bar.fetch_us + bar.deliver_us) as u64);
        Self { first: *bar, count: 1, started_us, computed_us, ended_us: bar.ended_us(), busy_us, transfer_us }
    }

    pub fn percent_of_compute(&self, time_us: u64) -> u8 {
        (100 * time_us).checked_div(self.computed_us - self.started_us).map_or(100, |part| part.min(100) as u8)
    }

    fn absorb(&mut self, other: Self) {
        if other.started_us < self.started_us {
            (self.first, self.started_us) = (other.first, other.started_us);
        }
        self.count += other.count;
        self.busy_us += other.busy_us;
        self.transfer_us += other.transfer_us;
        self.computed_us = self.computed_us.max(other.computed_us);
        self.ended_us = self.ended_us.max(other.ended_us);
    }
}

/// At most `limit` stretches, unless the `rows` alone need more, and the time within which they were merged.
pub fn fit(
    bars: impl Iterator<Item = Bar> + Clone,
    window: Range<u64>,
    rows: usize,
    limit: usize,
) -> (Vec<Stretch>, u64) {
    let (count, first_us, last_us) = bars.clone().fold((0, u64::MAX, 0), |(count, first_us, last_us), bar| {
        (count + 1, first_us.min(bar.started_us()), last_us.max(bar.started_us()))
    });
    let stretches = bars.map(|bar| Stretch::of(&bar));
    if count <= limit {
        return (stretches.collect(), 0);
    }
    let origin_us = first_us.max(window.start);
    let span_us = last_us.min(window.end).saturating_sub(origin_us) + 1;
    let mut slot_us = span_us.div_ceil((limit / rows.max(1)).max(1) as u64);
    let mut merged = merge(stretches, origin_us, span_us, slot_us);
    while merged.len() > limit && slot_us < span_us {
        slot_us *= 2;
        merged = merge(merged.into_iter(), origin_us, span_us, slot_us);
    }
    (merged, slot_us)
}

/// States are never mixed, so one failure among thousands stays visible. So does an attempt that outlasts a slot.
fn merge(stretches: impl Iterator<Item = Stretch>, origin_us: u64, span_us: u64, slot_us: u64) -> Vec<Stretch> {
    let (mut merged, mut places) = (Vec::<Stretch>::new(), HashMap::default());
    stretches.for_each(|stretch| {
        let Bar { lane, first_core, cores, state, compute_us, .. } = stretch.first;
        let slot = stretch.started_us.saturating_sub(origin_us).min(span_us - 1) / slot_us;
        let is_long = compute_us as u64 > slot_us;
        let place = *places.entry((lane, first_core, cores, state, slot, is_long)).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(earlier) => earlier.absorb(stretch),
            None => merged.push(stretch),
        }
    });
    merged
}
