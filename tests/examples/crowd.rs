//! Many workers in one process, each on a real QUIC connection. They answer a program's task without running it.
//!
//! Usage: crowd INVITE WORKERS CORES [MILLISECONDS_PER_TASK]

use anyhow::{Context, Result};
use gleaner_core::{Capacity, Lease, Outcome, Program, ReleaseName, Timing, WorkerId, machine};
use gleaner_net::protocol::{Offer, Order, Report, Request, Welcome};
use gleaner_net::upkeep::{self, Advice, CheckIn};
use gleaner_net::{Credentials, Stream, enrolment};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

const JOINING_AT_ONCE: usize = 32;
const DISK_BYTES: u64 = 10 << 30;

#[derive(Clone, Copy)]
struct Pc {
    cores: u16,
    task_time: Duration,
}

#[tokio::main]
async fn main() -> Result<()> {
    let word = |place| std::env::args().nth(place).context("usage: crowd INVITE WORKERS CORES [MILLISECONDS_PER_TASK]");
    let (invite, count) = (word(1)?, word(2)?.parse::<u32>()?);
    let task_time = Duration::from_millis(word(4).map_or(Ok(0), |text| text.parse())?);
    let (pc, door) = (Pc { cores: word(3)?.parse()?, task_time }, Arc::new(Semaphore::new(JOINING_AT_ONCE)));
    let mut workers = JoinSet::new();
    for number in 1..=count {
        let (invite, turn) = (invite.parse()?, door.clone().acquire_owned().await?);
        workers.spawn(async move {
            let credentials = enrolment::enrol(invite, format!("pc-{number:05}"), true, None).await?;
            let mut turn = Some(turn);
            loop {
                let _ = pc.work(&credentials, || drop(turn.take())).await;
            }
        });
    }
    let _all_turns = door.acquire_many(JOINING_AT_ONCE as u32).await?;
    workers.try_join_next().transpose()?.transpose()?;
    eprintln!("{count} connected");
    workers.join_next().await.context("there are no workers")??
}

impl Pc {
    /// Returns when the connection is lost.
    async fn work(self, credentials: &Credentials, on_welcome: impl FnOnce()) -> Result<()> {
        let connection = credentials.connect_eventually().await?;
        let mut check_in = connection.start(&Request::Upkeep(upkeep::Request::CheckIn(check_in()))).await?;
        check_in.receiver.answer::<Advice>().await?;
        let Stream { mut sender, mut receiver } = connection.start(&Request::Work(self.offer())).await?;
        let Welcome { worker, heartbeat } = receiver.answer().await?;
        on_welcome();
        let (reports, mut outbox) = mpsc::unbounded_channel();
        let obey = async {
            let mut free_at = vec![Instant::now(); self.cores.into()];
            loop {
                for order in receiver.receive::<Vec<Order>>().await? {
                    let Order::Run(_, lease) = order else { continue };
                    let (core, end) = (0..).zip(&mut free_at).min_by_key(|(_, at)| **at).context("it has no cores")?;
                    let wait = end.saturating_duration_since(Instant::now());
                    *end = Instant::now() + wait + self.task_time;
                    let timing = Timing { cores: vec![core], wait, compute: self.task_time, ..Timing::default() };
                    let (report, reports, end) = (finished(worker, &lease, timing), reports.clone(), *end);
                    match self.task_time {
                        Duration::ZERO => reports.send(report)?,
                        _ => drop(tokio::spawn(async move {
                            sleep_until(end).await;
                            reports.send(report)
                        })),
                    }
                }
            }
        };
        let report = async {
            let mut beats = tokio::time::interval(heartbeat);
            loop {
                let mut batch = Vec::new();
                tokio::select! {
                    _ = beats.tick() => batch.push(Report::Heartbeat { worker, disk_bytes: DISK_BYTES }),
                    _ = outbox.recv_many(&mut batch, 256) => {}
                }
                sender.send(&batch).await?;
            }
        };
        tokio::select! { lost = obey => lost, lost = report => lost }
    }

    fn offer(self) -> Offer {
        let capacity = Capacity {
            cores: self.cores,
            memory_bytes: 8 << 30,
            disk_bytes: DISK_BYTES,
            platform: machine::platform(),
            runs_programs: true,
            ..Capacity::default()
        };
        Offer { capacity, withheld: Default::default(), has_restarted: false, running: Vec::new(), cached: Vec::new() }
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
