//! Many workers in one process. They answer a program's task without running it.
//!
//! Each has a real QUIC connection, or else shares that of one of so many relays, which this process plays too.
//! It says `WORKERS connected` whenever all of them are, so also once they are back after a restart.

#[path = "crowd/way.rs"]
mod way;

use anyhow::{Context, Result};
use gleaner_core::{Capacity, Lease, Outcome, Program, ReleaseName, Ticket, Timing, WorkerId, machine};
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome};
use gleaner_net::upkeep::{self, Advice, CheckIn};
use gleaner_net::{Credentials, Disconnected, Stream};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval_at, sleep_until};
use way::{Relay, Way};

const USAGE: &str = "usage: crowd INVITE WORKERS CORES [MILLISECONDS_PER_TASK [RELAYS_INVITE RELAYS]]";
/// With connections of their own, and through relays.
const JOINING_AT_ONCE: [usize; 2] = [32, 1024];
const DISK_BYTES: u64 = 10 << 30;

struct Crowd {
    size: usize,
    cores: u16,
    task_time: Duration,
    relays: Vec<Relay>,
    door: Semaphore,
    connected: AtomicUsize,
}

/// What outlasts a connection.
struct Pc {
    crowd: Arc<Crowd>,
    number: usize,
    credentials: Credentials,
    has_been_welcomed: bool,
    running: Mutex<BTreeSet<Ticket>>,
    free_at: Vec<Instant>,
    reports: (mpsc::UnboundedSender<Report>, mpsc::UnboundedReceiver<Report>),
}

#[tokio::main]
async fn main() -> Result<()> {
    let word = |place| std::env::args().nth(place).context(USAGE);
    let (invite, size, cores) = (word(1)?, word(2)?.parse()?, word(3)?.parse()?);
    let task_time = Duration::from_millis(word(4).map_or(Ok(0), |text| text.parse())?);
    let mut relays = Vec::new();
    for number in 1..=if word(5).is_ok() { word(6)?.parse()? } else { 0 } {
        relays.push(Relay::enrol(word(5)?.parse()?, format!("relay-{number}")).await?);
    }
    let door = Semaphore::new(JOINING_AT_ONCE[usize::from(!relays.is_empty())]);
    let crowd = Arc::new(Crowd { size, cores, task_time, relays, door, connected: AtomicUsize::new(0) });
    let mut workers = JoinSet::new();
    for number in 1..=size {
        let (invite, crowd) = (invite.parse()?, crowd.clone());
        workers.spawn(async move {
            let turn = crowd.door.acquire().await?;
            let credentials = Box::pin(way::enrol(invite, format!("pc-{number:05}"), crowd.relay_of(number))).await?;
            drop(turn);
            let (free_at, reports) = (vec![Instant::now(); cores.into()], mpsc::unbounded_channel());
            let mut pc = Pc {
                crowd,
                number,
                credentials,
                running: Mutex::default(),
                free_at,
                reports,
                has_been_welcomed: false,
            };
            loop {
                let Err(error) = pc.work().await;
                if !error.is::<Disconnected>() {
                    anyhow::ensure!(pc.has_been_welcomed, error);
                    // One that is revoked leaves the others at work.
                    eprintln!("{}: {error:#}", pc.credentials.name);
                    return std::future::pending().await;
                }
            }
        });
    }
    workers.join_next().await.context("there are no workers")??
}

impl Crowd {
    fn relay_of(&self, number: usize) -> Option<&Relay> {
        self.relays.get(number.checked_rem(self.relays.len())?)
    }
}

impl Pc {
    /// Returns when the connection is lost.
    async fn work(&mut self) -> Result<Infallible> {
        let crowd = self.crowd.clone();
        let turn = crowd.door.acquire().await?;
        let way = Box::pin(Way::open(&self.credentials, crowd.relay_of(self.number))).await?;
        let mut check_in = way.request(&Request::Upkeep(upkeep::Request::CheckIn(check_in()))).await?;
        check_in.receiver.answer::<Advice>().await?;
        let mut session = way.request(&Request::Work(self.offer())).await?;
        let welcome = session.receiver.answer().await?;
        drop(turn);
        self.has_been_welcomed = true;
        if crowd.connected.fetch_add(1, Ordering::Relaxed) + 1 == crowd.size {
            eprintln!("{} connected", crowd.size);
        }
        let lost = self.converse(session, welcome).await;
        crowd.connected.fetch_sub(1, Ordering::Relaxed);
        lost
    }

    async fn converse(&mut self, session: Stream, Welcome { worker, heartbeat }: Welcome) -> Result<Infallible> {
        let (Stream { mut sender, mut receiver }, task_time) = (session, self.crowd.task_time);
        let Self { running, free_at, reports: (reports, outbox), .. } = self;
        let obey = async {
            loop {
                for order in receiver.receive::<Vec<Order>>().await? {
                    let Order::Run(_, lease) = order else { continue };
                    let (core, end) = (0..).zip(&mut *free_at).min_by_key(|(_, at)| **at).context("it has no cores")?;
                    let wait = end.saturating_duration_since(Instant::now());
                    *end = Instant::now() + wait + task_time;
                    let timing = Timing { cores: vec![core], wait, compute: task_time, ..Timing::default() };
                    let (report, reports, end) = (finished(worker, &lease, timing), reports.clone(), *end);
                    if task_time.is_zero() {
                        reports.send(report)?;
                        continue;
                    }
                    running.lock().await.insert(lease.ticket);
                    tokio::spawn(async move {
                        sleep_until(end).await;
                        reports.send(report)
                    });
                }
            }
        };
        let report = async {
            let mut beats = interval_at(Instant::now() + heartbeat, heartbeat);
            loop {
                let mut batch = Vec::new();
                tokio::select! {
                    _ = beats.tick() => batch.push(Report::Heartbeat { worker, disk_bytes: DISK_BYTES }),
                    _ = outbox.recv_many(&mut batch, 256) => {}
                }
                for report in &batch {
                    if let Report::Finished(_, ticket, ..) = report {
                        running.lock().await.remove(ticket);
                    }
                }
                sender.send(&batch).await?;
            }
        };
        tokio::select! { lost = obey => lost, lost = report => lost }
    }

    fn offer(&mut self) -> Offer {
        let capacity = Capacity {
            cores: self.crowd.cores,
            memory_bytes: 8 << 30,
            disk_bytes: DISK_BYTES,
            platform: machine::platform(),
            runs_programs: true,
            ..Capacity::default()
        };
        let running = self.running.get_mut().iter().copied().collect();
        Offer { capacity, withheld: Default::default(), has_restarted: false, running, cached: Vec::new() }
    }
}

fn check_in() -> CheckIn {
    let release = ReleaseName::new(env!("CARGO_PKG_VERSION"), &machine::platform()).expect("its own is well formed");
    let (run, hardware, host_name, labels, trusted_key, faults) = Default::default();
    CheckIn { run, hardware, host_name, labels, release, trusted_key, faults }
}

fn finished(worker: WorkerId, lease: &Lease, timing: Timing) -> Report {
    let outcome =
        Outcome { exit_status: Some(0), microseconds: timing.compute.as_micros() as u64, ..Outcome::default() };
    let outputs = Program::SECTIONS.iter().map(|sections| vec![Vec::new(); *sections]).collect();
    Report::Finished(worker, lease.ticket, outcome, timing, outputs)
}
