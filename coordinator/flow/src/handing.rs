//! Sub-nets that are handed to relays, so that each firing of one is a single task.

use gleaner_core::encode;
use gleaner_core::units::{MIB, show_size};
use serde::{Deserialize, Serialize};

use crate::net::{Action, Net, Runs};
use crate::value::Value;

/// Of the encoded tokens that go to a relay with one firing, and of those that come back.
pub const HANDED_BYTES_MAX: usize = 4 * MIB as usize;

/// The value of a transition's `relay`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relay {
    Any,
    Named(String),
}

/// What makes an action a whole sub-net.
#[derive(Clone, Debug)]
pub struct Handed {
    pub relay: Relay,
    /// That of its transition.
    pub location: String,
    /// Those that can fire within it, at any depth.
    pub actions: Vec<usize>,
}

/// What an instance of a sub-net starts with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub graph: usize,
    pub parameters: Vec<Value>,
    /// The places whose default is replaced, each with its tokens.
    pub places: Vec<(usize, Vec<Value>)>,
}

impl Net {
    /// Adds an action for each outermost sub-net that asks for a relay. The other actions keep their numbers.
    pub fn hand_to_relays(&mut self) {
        self.hand_within(0, "");
    }

    fn hand_within(&mut self, graph: usize, prefix: &str) {
        for index in 0..self.graphs[graph].transitions.len() {
            let transition = &self.graphs[graph].transitions[index];
            let (Runs::Net(sub_net), None) = (transition.runs, &transition.why_dropped) else { continue };
            let name = format!("{prefix}{}", transition.name);
            let Some(relay) = transition.relay.clone() else {
                self.hand_within(sub_net, &(name + "/"));
                continue;
            };
            let handed = Handed { relay, location: transition.location.clone(), actions: self.actions_within(sub_net) };
            self.graphs[graph].transitions[index].handed_as = Some(self.actions.len());
            self.actions.push(Action { name, handed: Some(handed), ..Action::default() });
        }
    }

    fn actions_within(&self, graph: usize) -> Vec<usize> {
        let live = self.graphs[graph].transitions.iter().filter(|transition| transition.why_dropped.is_none());
        let actions = live.flat_map(|transition| match transition.runs {
            Runs::Nothing => Vec::new(),
            Runs::Action(action) => vec![action],
            Runs::Net(sub_net) => self.actions_within(sub_net),
        });
        actions.collect()
    }
}

impl Call {
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.parameters.iter_mut().chain(self.places.iter_mut().flat_map(|(_, tokens)| tokens))
    }
}

/// Encodes tokens for their way to or from a relay. `what` names them in the error.
pub fn encode_handed(tokens: &impl Serialize, what: &str) -> Result<Vec<u8>, String> {
    let limit = show_size(HANDED_BYTES_MAX as u64);
    Some(encode(tokens))
        .filter(|encoded| encoded.len() <= HANDED_BYTES_MAX)
        .ok_or_else(|| format!("the {what} of a sub-net on a relay take more than {limit}: keep large data in files"))
}
