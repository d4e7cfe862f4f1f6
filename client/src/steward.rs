//! The thread that puts the owner's logic into effect. It reads the PC, paces the workers and answers the trays.

mod findings;
mod grids;
mod ledger;
mod power;
mod requests;
mod status;
mod wording;

use crate::client::Options;
use crate::clock::{self, Clock};
use crate::owner::{Decision, Governor, Obstacle, Situation, TrayId};
use crate::roster::GridName;
use gleaner_channel::{Notice, Peer, Request, Status};
use gleaner_core::machine;
use gleaner_core::units::MIB;
use gleaner_net::protocol::{Hindrance, Withheld};
use gleaner_policy::{Amount, Rules};
use gleaner_worker::{Allowance, Pace, Worker};
use grids::Grid;
pub use grids::{GridKey, News, Terms};
use ledger::Ledger;
use power::Power;
use requests::Answer;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc, oneshot};

/// A little longer than the interval of a tray's reports, which then serve instead.
const WAITING_TICK: Duration = Duration::from_secs(6);
/// Short tasks leave gaps, through which the trays stay watchful.
const WATCHFUL_TIME: Duration = Duration::from_millis(1500);
/// Memory is short when less than this, or than a tenth of it all, is available.
const MEMORY_SPARE_BYTES_MIN: u64 = 256 * MIB;

pub enum Event {
    Tick,
    /// Whether the machine's settings name its grid.
    Managed(bool),
    Grid(GridKey, News),
    Updating(bool),
    Arrived(TrayId, Peer, mpsc::Sender<Notice>),
    Asked(TrayId, Request),
    Left(TrayId),
    Stop,
}

#[derive(Clone)]
pub struct StewardHandle(mpsc::UnboundedSender<(Event, oneshot::Sender<Option<Notice>>)>);

pub struct Steward {
    options: Options,
    grids: BTreeMap<GridKey, Grid>,
    woken: Arc<Notify>,
    clock: Clock,
    cores: u16,
    memory_bytes: u64,
    governor: Governor,
    ledger: Ledger,
    power: Power,
    is_managed: bool,
    is_updating: bool,
    visitors: HashMap<TrayId, Visitor>,
    /// As of the last look.
    pace: Pace,
    rules: Rules,
    decision: Option<Decision>,
    pause_left: Option<Duration>,
    cpu_reading: Duration,
    own_cpu_time: Duration,
    watchful_until: Duration,
}

struct Visitor {
    peer: Peer,
    notices: mpsc::Sender<Notice>,
    /// The last status that it was sent, if it is watching.
    shown: Option<Status>,
}

impl StewardHandle {
    /// Returns once the event has taken effect. So each sender has at most one waiting.
    pub async fn tell(&self, event: Event) -> Option<Notice> {
        let (done, answer) = oneshot::channel();
        self.0.send((event, done)).ok()?;
        answer.await.ok()?
    }

    pub async fn report(&self, grid: &GridKey, news: News) {
        self.tell(Event::Grid(grid.clone(), news)).await;
    }
}

impl Steward {
    pub fn start(options: Options, worker: Worker, woken: Arc<Notify>) -> (StewardHandle, JoinHandle<()>) {
        let ((events, inbox), clock, runtime) = (mpsc::unbounded_channel(), Clock::start(), Handle::current());
        let steward = Self {
            ledger: Ledger::load(&options.folder),
            governor: Governor::new(clock.booted()),
            options,
            grids: [(GridKey::Home, Grid::new(GridName::default(), worker))].into(),
            woken,
            clock,
            cores: machine::cores(),
            memory_bytes: machine::memory_bytes(),
            power: Power::default(),
            is_managed: false,
            is_updating: false,
            visitors: HashMap::new(),
            pace: Pace::HandBack,
            rules: Rules::STANDARD,
            decision: None,
            pause_left: None,
            own_cpu_time: Duration::ZERO,
            cpu_reading: gleaner_sandbox::cpu_time_with_descendants(),
            watchful_until: Duration::ZERO,
        };
        (StewardHandle(events), std::thread::spawn(move || steward.serve(inbox, &runtime)))
    }

    fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<(Event, oneshot::Sender<Option<Notice>>)>, runtime: &Handle) {
        let mut asked = None;
        loop {
            let patience = self.look();
            if let Some((visitor, done)) = asked.take() {
                let done: oneshot::Sender<_> = done;
                let _ = done.send(Option::map(visitor, |(visitor, answer)| self.answer(visitor, answer)));
            }
            match runtime.block_on(async { tokio::time::timeout(patience, inbox.recv()).await }) {
                Ok(None | Some((Event::Stop, _))) => return self.ledger.save(),
                Ok(Some((event, done))) => {
                    self.clock.advance();
                    asked = Some((self.note(event), done));
                }
                Err(_) => self.clock.advance(),
            }
        }
    }

    /// Returns the visitor who awaits an answer.
    fn note(&mut self, event: Event) -> Option<(TrayId, Answer)> {
        match event {
            Event::Tick | Event::Stop => {}
            Event::Managed(is_managed) => self.is_managed = is_managed,
            Event::Grid(key, news) => self.hear(key, news),
            Event::Updating(is_updating) => self.is_updating = is_updating,
            Event::Arrived(id, peer, notices) => drop(self.visitors.insert(id, Visitor { peer, notices, shown: None })),
            Event::Asked(id, request) => return self.grant(id, request),
            Event::Left(id) => {
                self.visitors.remove(&id);
                self.governor.attendance.forget(id);
            }
        }
        None
    }

    /// Decides afresh and acts on it. Returns how long that holds if nothing happens.
    fn look(&mut self) -> Duration {
        let (facts, now, rules) = (gleaner_desktop::facts(), self.clock.now, self.rules_now());
        let looks: Vec<_> = self.grids.values_mut().map(Grid::look).collect();
        let (has_tasks, tasks_done) = (looks.iter().any(|look| look.0), looks.iter().map(|look| look.1).sum());
        if has_tasks || now < self.watchful_until {
            // The reading falls when a process goes without having been waited for.
            let reading = gleaner_sandbox::cpu_time_with_descendants();
            let used = reading.saturating_sub(std::mem::replace(&mut self.cpu_reading, reading));
            self.own_cpu_time += used;
            self.ledger.credit(tasks_done, used);
        }
        self.pause_left = self.ledger.wishes.pause_left(self.clock.moment());
        let cores = rules.cores.map_or(0, |cores| cores.of(self.cores_in_all().into())) as u16;
        let decision = self.governor.decide(&Situation {
            now,
            time_asleep: self.clock.time_asleep,
            rules,
            cores,
            logins: facts.logins.as_deref(),
            is_on_battery: facts.is_on_battery,
            others_seconds: (facts.busy_time.as_secs_f64() - self.own_cpu_time.as_secs_f64()) / f64::from(self.cores),
            is_memory_short: facts.available_memory_bytes < MEMORY_SPARE_BYTES_MIN.max(self.memory_bytes / 10),
            is_shutting_down: facts.is_shutting_down,
            is_paused: self.pause_left.is_some(),
            is_updating: self.is_updating,
            has_tasks,
        });

        let whole = Allowance {
            cores,
            memory_bytes: rules.memory.map_or(0, |memory| memory.of(self.memory_in_all())),
            cache_bytes: rules.disk_bytes.unwrap_or(0),
            weight: self.home().share,
            labels: BTreeSet::new(),
            pace: decision.pace,
            withheld: decision.obstacle.as_ref().map(|obstacle| self.withheld(obstacle, cores)).unwrap_or_default(),
        };
        self.pace = decision.pace;
        self.allow_grids(&whole, rules);
        if decision.has_woken {
            self.woken.notify_waiters();
        }
        if has_tasks && decision.pace < Pace::Freeze {
            self.watchful_until = now + WATCHFUL_TIME;
            let busy = self.grids.values_mut().zip(looks).filter(|(_, (has_tasks, _))| *has_tasks);
            busy.for_each(|(grid, _)| grid.watchful_until = self.watchful_until);
        }
        let lulls = [
            decision.idle_at.and_then(|at| at.checked_sub(now)),
            self.pause_left,
            self.watchful_until.checked_sub(now),
        ];
        let patience = lulls.into_iter().flatten().chain(decision.measuring_time).fold(WAITING_TICK, Ord::min);
        let (keeps_awake, alarm) = (decision.keeps_awake, decision.alarm);
        (self.rules, self.decision) = (rules, Some(decision));
        self.show();
        self.power.follow(keeps_awake, alarm, self.clock.moment().uptime);
        self.ledger.save_if_due(now);
        patience
    }

    fn cores_in_all(&self) -> u16 {
        self.options.cores.unwrap_or(self.cores)
    }

    fn memory_in_all(&self) -> u64 {
        self.memory_bytes.max(self.options.worker.memory.unwrap_or(0))
    }

    /// Where the rules allow no cores at all, it is the whole PC that they hold back.
    fn withheld(&self, obstacle: &Obstacle, cores_allowed: u16) -> Withheld {
        Withheld {
            cores: if cores_allowed == 0 { self.cores_in_all() } else { cores_allowed },
            hindrance: if matches!(obstacle, Obstacle::InUse(_)) { Hindrance::Owner } else { Hindrance::Other },
            reason: Some(wording::explain(obstacle, None, &self.options)),
        }
    }

    /// The command line replaces the defaults. It and the owners can only make the administrator's rules stricter.
    fn rules_now(&self) -> Rules {
        let Options { always, worker, .. } = &self.options;
        let given = Rules { memory: worker.memory.map(Amount::count), disk_bytes: worker.cache, ..Rules::default() };
        let (defaults, time) = (given.or(if *always { Rules::ALWAYS } else { Rules::STANDARD }), clock::week_time());
        self.home()
            .policy
            .rules_at(time, &self.home().labels, defaults)
            .and(given)
            .and(self.ledger.wishes.rules_at(time))
    }
}
