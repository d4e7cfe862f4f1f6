//! Puts the [`Division`] of a PC into effect, with a clock.

use crate::attempt::Workshop;
use crate::division::{Division, MemberId, Terms, TurnId, Verdict};
use crate::{Allowance, Pace, Worker};
use gleaner_core::Share;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::AbortHandle;

/// Its allowance is the whole PC's.
const FIRST: MemberId = MemberId(0);

/// One worker's place among those of its PC. None of this may be called under one of a workshop's locks.
pub struct Place {
    commons: Arc<Commons>,
    id: MemberId,
    grid: u64,
}

/// One attempt's place in the queue for the PC, and then its hold on a part of it.
pub struct Turn<'a> {
    place: &'a Place,
    id: TurnId,
    signal: watch::Receiver<Signal>,
}

/// The worker has its coordinator until this is dropped.
pub struct Connected<'a>(&'a Place);

struct Commons {
    state: Mutex<State>,
    started: Instant,
    runtime: Handle,
}

#[derive(Default)]
struct State {
    division: Division,
    workshops: BTreeMap<MemberId, Weak<Workshop>>,
    signals: HashMap<TurnId, watch::Sender<Signal>>,
    numbers_given: u64,
    alarm: Option<(Duration, AbortHandle)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signal {
    Wait,
    Start,
    HandBack,
}

impl Place {
    pub fn first(workshop: Weak<Workshop>) -> Self {
        let commons = Commons { state: Mutex::default(), started: Instant::now(), runtime: Handle::current() };
        Self::new(&Arc::new(commons), workshop, None)
    }

    pub fn beside(&self, workshop: Weak<Workshop>, is_same_grid: bool) -> Self {
        Self::new(&self.commons, workshop, is_same_grid.then_some(self.grid))
    }

    fn new(commons: &Arc<Commons>, workshop: Weak<Workshop>, grid: Option<u64>) -> Self {
        commons.change(|state| {
            let id = MemberId(state.number());
            let grid = grid.unwrap_or(id.0);
            state.workshops.insert(id, workshop);
            state.division.set_terms(id, Terms { grid, ..Terms::default() });
            Self { commons: commons.clone(), id, grid }
        })
    }

    pub fn allow(&self, allowance: &Allowance, gpus: u16) {
        let limit = Share { cores: allowance.cores, memory_bytes: allowance.memory_bytes, gpus };
        self.commons.change(|State { division, .. }| {
            if self.id == FIRST {
                division.set_total(limit, allowance.pace >= Pace::Freeze);
            }
            division.set_terms(self.id, Terms { grid: self.grid, weight: allowance.weight, limit });
        });
    }

    pub fn connected(&self) -> Connected<'_> {
        self.set_connected(true);
        Connected(self)
    }

    fn set_connected(&self, is_connected: bool) {
        self.commons.change(|state| state.division.member(self.id).is_connected = is_connected);
    }

    pub fn queue(&self, share: Share) -> Turn<'_> {
        let (sender, signal) = watch::channel(Signal::Wait);
        self.commons.change(|state| {
            let id = TurnId(state.number());
            state.signals.insert(id, sender);
            state.division.lease(self.id, id, share);
            Turn { place: self, id, signal }
        })
    }

    pub fn cores_elsewhere(&self) -> u16 {
        self.commons.state.lock().division.member(self.id).cores_elsewhere()
    }

    pub fn cores_in_all(&self) -> u16 {
        self.commons.state.lock().division.total().cores
    }

    pub fn is_contested(&self) -> bool {
        self.commons.state.lock().division.is_contested(self.id)
    }

    /// All of the PC's, this one too.
    pub fn workers(&self) -> Vec<Worker> {
        self.commons.state.lock().workshops.values().filter_map(Weak::upgrade).map(Worker).collect()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.commons.change(|state| {
            state.workshops.remove(&self.id);
            state.division.remove(self.id);
        });
    }
}

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        self.0.set_connected(false);
    }
}

impl Turn<'_> {
    /// For an attempt that has its inputs. Ends when it may start.
    pub async fn take(&self) {
        self.place.commons.change(|state| state.division.member(self.place.id).ready(self.id));
        self.signalled(Signal::Start).await;
    }

    /// Ends if the attempt has to go back to its coordinator.
    pub async fn withdrawn(&self) {
        self.signalled(Signal::HandBack).await;
    }

    pub fn end(&self) {
        self.place.commons.change(|state| {
            if state.signals.remove(&self.id).is_some() {
                state.division.end(self.place.id, self.id);
            }
        });
    }

    async fn signalled(&self, wanted: Signal) {
        if self.signal.clone().wait_for(|signal| *signal == wanted).await.is_err() {
            std::future::pending().await
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl Commons {
    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let (mut state, mut offering, mut withdrawn) = (self.state.lock(), Vec::new(), Vec::new());
        state.division.advance(self.started.elapsed());
        let outcome = change(&mut state);
        for verdict in state.division.settle() {
            match verdict {
                Verdict::Start(turn) => drop(state.signals[&turn].send_replace(Signal::Start)),
                Verdict::HandBack(turn) => withdrawn.extend(state.signals.get(&turn).cloned()),
                Verdict::Offer(member, _) => offering.extend(state.workshops[&member].upgrade().map(Worker)),
            }
        }
        self.set_alarm(&mut state);
        drop(state);
        // The offer goes first, so that the tasks do not come straight back.
        offering.iter().for_each(Worker::offer_again);
        for signal in withdrawn {
            signal.send_replace(Signal::HandBack);
        }
        outcome
    }

    /// One that goes off too soon only sets the next.
    fn set_alarm(self: &Arc<Self>, state: &mut State) {
        let is_sooner = |due: &Duration| state.alarm.as_ref().is_none_or(|(set_for, _)| due < set_for);
        let Some(due) = state.division.next_due().filter(is_sooner) else { return };
        let (commons, deadline) = (Arc::downgrade(self), self.started + due);
        let alarm = self.runtime.spawn(async move {
            tokio::time::sleep_until(deadline.into()).await;
            commons.upgrade().inspect(|commons| commons.change(|state| state.alarm = None));
        });
        state.alarm.replace((due, alarm.abort_handle())).inspect(|(_, earlier)| earlier.abort());
    }
}

impl State {
    fn number(&mut self) -> u64 {
        self.numbers_given += 1;
        self.numbers_given - 1
    }
}
