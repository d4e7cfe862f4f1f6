//! The state of the root, or of one firing of a sub-net: its tokens, and which transitions may be enabled.

use super::Id;
use super::agenda::Agenda;
use super::firing::Firing;
use super::marking::{Marking, Token};
use super::matcher::Matcher;
use crate::net::Graph;
use crate::value::Value;

pub struct Instance {
    pub id: Id,
    pub graph: usize,
    pub parameters: Vec<Value>,
    /// Without its tokens.
    pub bytes: u64,
    pub places: Vec<Marking>,
    pub transitions: Vec<Standing>,
    /// The firing that gives when this ends.
    pub caller: Option<Firing>,
    /// Its awake transitions and its unfinished firings.
    busy: usize,
}

/// Where a transition stands in one instance.
pub struct Standing {
    /// For each group.
    pub matchers: Vec<Matcher>,
    pub last_turn: u64,
    /// It is on the agenda, is taking its turn, or waits for room for a sub-net.
    is_awake: bool,
    /// One of its firings waits for a task, so it binds no other.
    pub is_bound: bool,
}

impl Instance {
    pub fn new(id: Id, index: usize, graph: &Graph, parameters: Vec<Value>, caller: Option<Firing>, now: u64) -> Self {
        let transitions = graph.transitions.iter().map(|transition| Standing {
            matchers: transition.rule.groups.iter().map(Matcher::new).collect(),
            last_turn: now,
            is_awake: false,
            is_bound: false,
        });
        let places = graph.places.iter().map(|_| Marking::default()).collect();
        let bytes = Self::bytes_of(graph, &parameters);
        Self { id, graph: index, parameters, bytes, places, transitions: transitions.collect(), caller, busy: 0 }
    }

    pub fn bytes_of(graph: &Graph, parameters: &[Value]) -> u64 {
        // With the first node of each B-tree.
        let bytes = 512
            + 512 * graph.places.len()
            + graph.transitions.iter().map(|it| 512 * it.rule.variables.len()).sum::<usize>();
        bytes as u64 + parameters.iter().filter_map(|value| value.measure().ok()).sum::<u64>()
    }

    pub fn is_idle(&self) -> bool {
        self.busy == 0
    }

    pub fn begin_work(&mut self) {
        self.busy += 1;
    }

    pub fn end_work(&mut self, agenda: &mut Agenda) {
        self.busy -= 1;
        if self.is_idle() && self.caller.is_some() {
            agenda.ended.push_back(self.id);
        }
    }

    /// Returns false if it was awake already, or need not be. Otherwise it must be given a turn.
    pub fn rouse(&mut self, transition: usize) -> bool {
        let standing = &mut self.transitions[transition];
        let rouses = !standing.is_awake && !standing.is_bound;
        standing.is_awake |= rouses;
        self.busy += usize::from(rouses);
        rouses
    }

    pub fn wake(&mut self, transition: usize, agenda: &mut Agenda) {
        if self.rouse(transition) {
            self.queue(transition, agenda);
        }
    }

    pub fn queue(&self, transition: usize, agenda: &mut Agenda) {
        agenda.add(self.transitions[transition].last_turn, self.id, transition);
    }

    pub fn sleep(&mut self, transition: usize, agenda: &mut Agenda) {
        self.transitions[transition].is_awake = false;
        self.end_work(agenda);
    }

    pub fn put(&mut self, graph: &Graph, place: usize, id: Id, token: Token, agenda: &mut Agenda) {
        self.places[place].insert(id, token);
        graph.places[place].watchers.iter().for_each(|watcher| self.wake(watcher.transition, agenda));
    }

    pub fn take(&mut self, graph: &Graph, place: usize, id: Id, agenda: &mut Agenda) -> Option<Token> {
        let token = self.places[place].remove(id)?;
        for watcher in &graph.places[place].watchers {
            if let Some(single) = watcher.single {
                self.transitions[watcher.transition].matchers[watcher.group].pools[single].forget(id);
            }
        }
        self.oldest_changed(graph, place, agenda);
        Some(token)
    }

    pub fn put_back(&mut self, graph: &Graph, place: usize, id: Id, token: Token, agenda: &mut Agenda) {
        self.places[place].insert(id, token);
        self.offer(graph, place, id, true, agenda);
    }

    pub fn start_reading(&mut self, graph: &Graph, place: usize, id: Id, agenda: &mut Agenda) -> Option<Token> {
        let was_being_read = self.places[place].get(id)?.is_being_read();
        if !was_being_read {
            self.oldest_changed(graph, place, agenda);
        }
        self.places[place].add_reader(id).cloned()
    }

    pub fn stop_reading(&mut self, graph: &Graph, place: usize, id: Id, agenda: &mut Agenda) {
        if self.places[place].remove_reader(id) {
            self.offer(graph, place, id, false, agenda);
        }
    }

    /// Tells the variables that could not have this token that now they can.
    fn offer(&mut self, graph: &Graph, place: usize, id: Id, to_readers: bool, agenda: &mut Agenda) {
        self.oldest_changed(graph, place, agenda);
        for watcher in graph.places[place].watchers.iter().filter(|watcher| to_readers || !watcher.is_read) {
            if let Some(single) = watcher.single {
                self.transitions[watcher.transition].matchers[watcher.group].pools[single].reconsider(id);
            }
            self.wake(watcher.transition, agenda);
        }
    }

    fn oldest_changed(&mut self, graph: &Graph, place: usize, agenda: &mut Agenda) {
        self.places[place].version += 1;
        for watcher in graph.places[place].watchers.iter().filter(|watcher| watcher.inspects_oldest) {
            self.wake(watcher.transition, agenda);
        }
    }
}
