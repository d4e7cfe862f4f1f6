//! Stops a net that grows or fires without bound.

use anyhow::{Result, bail};
use gleaner_core::units::show_size;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use super::Run;
use super::batch::Batch;
use crate::net::{Net, Transition};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The memory of all tokens and instances. One evaluation may allocate as much again.
    pub marking_bytes: u64,
    pub firings: u64,
}

impl Run {
    pub(super) fn check_firings(&self, transition: &Transition) -> Result<()> {
        if self.firings >= self.limits.firings {
            let (Transition { location, name, .. }, limit) = (transition, self.limits.firings);
            bail!(
                "{location}: the net has reached its limit of {limit} firings, and `{name}` is still firing; --max-firings sets the limit"
            );
        }
        Ok(())
    }

    /// The batch is meant for an instance of `graph`.
    pub(super) fn check_room(&self, net: &Net, graph: usize, batch: &Batch) -> Result<()> {
        if self.ledger.bytes + batch.bytes <= self.limits.marking_bytes {
            return Ok(());
        }
        let mut totals: BTreeMap<_, (u64, usize)> = BTreeMap::from([((graph, 0), (0, 0))]);
        let placed = self.instances.values().flat_map(|instance| {
            let places = instance.places.iter().enumerate();
            places.map(|(place, marking)| ((instance.graph, place), marking.bytes, marking.len()))
        });
        let coming = batch.tokens.iter().map(|(place, token)| ((graph, *place), token.bytes.into(), 1));
        for (place, bytes, count) in placed.chain(coming) {
            let total = totals.entry(place).or_default();
            *total = (total.0 + bytes, total.1 + count);
        }
        let ((graph, place), (_, count)) = totals.into_iter().max_by_key(|(_, total)| *total).unwrap_or_default();
        bail!(
            "{}: the net's tokens need more than {}, and the fullest place is `{}`, which holds {count}: the net grows \
             without bound, or needs a higher limit, which --memory sets",
            net.graphs[graph].name,
            show_size(self.limits.marking_bytes),
            net.graphs[graph].places[place].name
        )
    }
}
