//! A compiled net.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use crate::command::Reserved;
use crate::handing::{Handed, Relay};
use crate::inputs::Input;
use crate::kind::Kind;
use crate::rule::{Gift, Rule, Watcher, Work};
use crate::value::Value;

#[derive(Debug, Default)]
pub struct Net {
    /// The root is first. Each transition that runs a sub-net has a copy of its own.
    pub graphs: Vec<Graph>,
    pub actions: Vec<Action>,
    pub jobs: Vec<JobCommand>,
    /// Each with the folder of the file that names it, from which it starts.
    pub ship: Vec<(PathBuf, PathBuf)>,
    pub python: Option<PathBuf>,
    pub(crate) reserved: Reserved,
}

impl Net {
    /// Programs find a shipped file or folder at this path, so no token's file may be put there.
    pub fn reserve_path(&mut self, path: &str) {
        self.reserved.add(path);
    }
}

/// The places and transitions of one file, in the file's order.
#[derive(Debug, Default)]
pub struct Graph {
    /// The file's path.
    pub name: String,
    pub is_shipped: bool,
    pub parameters: Vec<Parameter>,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    /// The transitions that can never fire.
    pub dropped: Vec<usize>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    pub default: Value,
}

#[derive(Debug)]
pub struct Place {
    pub name: String,
    pub kind: Kind,
    pub is_input: bool,
    pub is_output: bool,
    /// The initial marking.
    pub tokens: Vec<Value>,
    /// An input with no `tokens`, not even an empty list, in a net that is not shipped.
    pub is_required: bool,
    pub(crate) watchers: Vec<Watcher>,
    /// What a token costs here besides its value, with its entries in the watchers' indexes.
    pub(crate) token_bytes: u64,
}

#[derive(Debug)]
pub struct Transition {
    pub name: String,
    /// `file:line:column`
    pub location: String,
    pub takes: Vec<Edge>,
    pub reads: Vec<Edge>,
    pub gives: Vec<Edge>,
    pub guard: Option<String>,
    pub runs: Runs,
    /// Where it asks for its sub-net to run.
    pub relay: Option<Relay>,
    /// The action that hands its sub-net over. See [`Net::hand_to_relays`].
    pub handed_as: Option<usize>,
    /// The command, job, step or sub-net in a few words. Empty if it runs nothing.
    pub label: String,
    /// Why it can never fire.
    pub why_dropped: Option<String>,
    pub(crate) rule: Rule,
}

impl Transition {
    /// An index into [`Net::actions`], if its firings are tasks.
    pub fn action(&self) -> Option<usize> {
        if let Runs::Action(action) = self.runs { Some(action) } else { self.handed_as }
    }

    /// The arcs from it to its sub-net's input places.
    pub fn sub_net_inputs(&self) -> Vec<Edge> {
        let Work::Net { inputs, .. } = &self.rule.work else { return Vec::new() };
        let edge = |(input, gift): &(Input, Gift)| {
            let count = match gift {
                Gift::Plain(count) => Some(*count),
                Gift::One(_) => Some(1),
                Gift::Each(_) => None,
            };
            if let Input::Place(place) = *input { Some(Edge { place, count }) } else { None }
        };
        inputs.iter().filter_map(edge).collect()
    }
}

/// An arc of the net. A transition may have several to one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub place: usize,
    /// `None` if it depends on tokens or parameters.
    pub count: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    Nothing,
    /// An index into [`Net::actions`].
    Action(usize),
    /// An index into [`Net::graphs`].
    Net(usize),
}

/// A transition whose firings are tasks.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The path of transitions from the root, such as `outer/inner`.
    pub name: String,
    /// That of the user's file that it is written in.
    pub folder: PathBuf,
    /// For a step, an index into [`Net::jobs`].
    pub job: Option<usize>,
    pub step: Option<String>,
    pub needs: Needs,
    /// The exit statuses that count as success.
    pub ok: Vec<i32>,
    /// Whether a give uses `text`, `lines` or `json`.
    pub reads_text: bool,
    /// Whether one uses `stdout`.
    pub reads_stdout: bool,
    /// The first word, if it has no placeholder.
    pub program: Option<String>,
    /// Every word that has no placeholder.
    pub literal_words: Vec<String>,
    pub handed: Option<Handed>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Needs {
    pub cores: u16,
    pub memory_bytes: Option<u64>,
    pub gpus: u16,
    pub labels: BTreeSet<String>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
}

impl Default for Needs {
    fn default() -> Self {
        Self { cores: 1, memory_bytes: None, gpus: 0, labels: BTreeSet::new(), timeout: None, retries: None }
    }
}

#[derive(Clone, Debug)]
pub struct JobCommand {
    pub words: Vec<String>,
    pub location: String,
}
