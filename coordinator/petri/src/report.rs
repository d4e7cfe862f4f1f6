//! What `flow check` found. Its fields are those of `--json`.

mod text;

use crate::net::Net;
use crate::wording::listed;
use serde::Serialize;
use std::collections::BTreeMap;

const PLACES_IN_A_FAULT: usize = 3;

/// Tokens by place. `None` is any number.
pub type Marking = BTreeMap<String, Option<u64>>;

/// An answer that is `None` has its reason in `unknown`.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub net: String,
    pub places: usize,
    pub transitions: usize,
    /// The tokens that a workflow's inputs were taken to hold.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: Marking,
    pub states: Option<usize>,
    pub edges: Option<usize>,
    pub max_tokens_in_place: Option<u64>,
    pub deadlock: Option<bool>,
    pub deadlock_at: Option<Witness>,
    pub possible_deadlock_at: Option<Witness>,
    pub terminates: Option<bool>,
    pub live: Option<bool>,
    pub bounded: Option<bool>,
    pub bounds: Marking,
    pub unbounded_places: Vec<String>,
    pub pump: Option<Pump>,
    /// Those that are known to be dead.
    pub dead_transitions: Vec<String>,
    /// With the compiler's reasons.
    pub dropped_transitions: BTreeMap<String, String>,
    /// Present if a marking was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reachable: Option<Option<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached_at: Option<Witness>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub possibly_reached_at: Option<Witness>,
    pub unknown: BTreeMap<&'static str, String>,
    pub subnets: Vec<Report>,
}

/// A firing sequence, and the marking after it.
#[derive(Debug, Serialize)]
pub struct Witness {
    pub trace: Vec<String>,
    pub marking: Marking,
    /// The marking before each firing, or before the last ones of a long trace.
    #[serde(skip)]
    pub earlier: Vec<Marking>,
}

/// After `prefix`, `cycle` can fire again and again, and adds to `places` each time.
#[derive(Debug, Serialize)]
pub struct Pump {
    pub prefix: Vec<String>,
    pub cycle: Vec<String>,
    pub places: Vec<String>,
}

impl Report {
    pub(crate) fn about(net: &Net) -> Self {
        let inputs = net.places.iter().filter(|place| place.is_input && place.tokens > 0);
        let dropped = net.transitions.iter().filter_map(|it| Some((it.name.clone(), it.dropped.clone()?)));
        Self {
            net: net.name.clone(),
            places: net.places.len(),
            transitions: net.transitions.len(),
            inputs: inputs.map(|place| (place.name.clone(), Some(place.tokens))).collect(),
            dropped_transitions: dropped.collect(),
            ..Self::default()
        }
    }

    /// Keeps the reason if the answer is unknown.
    pub(crate) fn settle<T>(&mut self, question: &'static str, answer: Result<T, String>) -> Option<T> {
        answer.map_err(|reason| self.unknown.insert(question, reason)).ok()
    }

    pub fn faults(&self) -> Vec<String> {
        let deadlock = (self.deadlock == Some(true)).then(|| format!("{} can deadlock", self.net));
        let growth = (self.bounded == Some(false)).then(|| {
            format!("{} grows without bound in {}", self.net, listed(&self.unbounded_places, PLACES_IN_A_FAULT))
        });
        deadlock.into_iter().chain(growth).chain(self.subnets.iter().flat_map(Self::faults)).collect()
    }
}
