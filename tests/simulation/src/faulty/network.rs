//! Connections, as QUIC has them: one ordered stream each way, beside requests that overtake one another.

use super::disk::Sections;
use super::relays::Route;
use super::work::Made;
use super::{Event, World};
use gleaner_core::{Capacity, Failure, Lease, Ticket, WorkerId};
use std::rc::Rc;
use std::time::Duration;

/// Either end notices a dead connection within this time.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// One connection of one PC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub pc: usize,
    number: usize,
}

#[derive(Debug)]
pub enum Up {
    Offer {
        capacity: Capacity,
        running: Vec<Ticket>,
        has_restarted: bool,
    },
    Heartbeat,
    Changed(Capacity),
    Failed(Ticket, Failure),
    /// A small result.
    Finished(Ticket, Rc<Made>),
    /// The number tells two runs of one ticket apart, as the stream of a real request does.
    Request(Ticket, u64, Request),
}

#[derive(Debug)]
pub enum Request {
    Fetch,
    Checkpoint(Vec<u8>),
    Deliver(Rc<Made>),
}

#[derive(Debug)]
pub enum Down {
    Welcome,
    Run(Box<Lease>),
    Stop(Ticket),
    Reply(Ticket, u64, Reply),
}

#[derive(Debug)]
pub enum Reply {
    /// The bytes of each input.
    Inputs(Sections),
    Durable,
    Refused(&'static str),
}

#[derive(Default)]
pub struct Network {
    lines: Vec<LineState>,
}

#[derive(Default)]
struct LineState {
    route: Route,
    is_severed: bool,
    has_lost_a_relay: bool,
    stalled_until: Duration,
    /// When the latest message of the ordered stream arrives, up and down.
    last_arrivals: [Duration; 2],
}

impl Line {
    pub fn worker(self) -> WorkerId {
        WorkerId(self.pc as u64)
    }
}

impl Network {
    pub fn connect(&mut self, pc: usize, route: Route) -> Line {
        self.lines.push(LineState { route, ..LineState::default() });
        Line { pc, number: self.lines.len() - 1 }
    }

    pub fn carries(&self, line: Line) -> bool {
        !self.lines[line.number].is_severed
    }

    pub fn route(&self, line: Line) -> &Route {
        &self.lines[line.number].route
    }

    /// Returns whether it was open.
    pub fn close(&mut self, line: Line) -> bool {
        !std::mem::replace(&mut self.lines[line.number].is_severed, true)
    }

    pub fn blame_relay(&mut self, line: Line) {
        self.lines[line.number].has_lost_a_relay = true;
    }

    pub fn has_lost_a_relay(&self, line: Line) -> bool {
        self.lines[line.number].has_lost_a_relay
    }

    /// What is sent meanwhile is not lost, but comes late.
    pub fn stall(&mut self, line: Line, until: Duration) {
        self.lines[line.number].stalled_until = until;
    }
}

impl World<'_> {
    pub(super) fn send_up(&mut self, line: Line, message: Up) {
        let arrival = self.arrival(line, (!matches!(message, Up::Request(..))).then_some(0));
        self.agenda.at(arrival, Event::Up(line, message));
    }

    pub(super) fn send_down(&mut self, line: Line, message: Down) {
        let arrival = self.arrival(line, (!matches!(message, Down::Reply(..))).then_some(1));
        self.agenda.at(arrival, Event::Down(line, message));
    }

    /// What is on its way is lost.
    pub(super) fn sever(&mut self, line: Line) {
        if self.network.close(line) {
            for event in [Event::Closed(line), Event::Broken(line)] {
                let delay = if self.random.bool() { IDLE_TIMEOUT } else { self.pace };
                let delay = self.time_up_to(delay);
                self.agenda.after(delay, event);
            }
        }
    }

    fn arrival(&mut self, line: Line, stream: Option<usize>) -> Duration {
        let latency = self.time_up_to(self.pace / 2);
        let state = &mut self.network.lines[line.number];
        let arrival = self.agenda.now.max(state.stalled_until) + latency;
        let Some(last) = stream.map(|stream| &mut state.last_arrivals[stream]) else { return arrival };
        *last = arrival.max(*last);
        *last
    }
}
