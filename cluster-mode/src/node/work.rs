//! A node at work. Some threads get tasks' inputs while others compute, and one writes results.

use super::errands;
use crate::protocol::{Assignment, Errand, Fault, HEARTBEAT, Kept, Made, Order, Report, Start, receive, send};
use crate::section::{self, Section};
use anyhow::Result;
use gleaner::site::{Cores, OwnCode, Terms, read_ahead};
use gleaner_core::{Block, BlockId, Data, Hash, OutputUse, Pager, Stopwatch, Ticket, Timing, encode};
use gleaner_memory::{Node, Sealed, Tier};
use gleaner_worker::{SHUTDOWN_LAG, looks_like_shutdown};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::io::BufReader;
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Enough to fill a fast link, since each has several gets in flight.
const FETCHERS_MAX: u16 = 8;
const CLEAN_UP_TIME_MAX: Duration = Duration::from_secs(3);
/// A program's result of this size travels with its report.
const INLINE_BYTES_MAX: u64 = 16 << 10;

pub struct Workshop<'a> {
    head: Mutex<&'a TcpStream>,
    member: Node,
    cores: Cores,
    pager: Pager,
    blocks: Mutex<HashMap<u64, Sealed>>,
    blocks_made: AtomicU64,
    /// The tasks that have been given, and have neither started nor been called off.
    wanted: Mutex<HashSet<Ticket>>,
    /// Those that are computing, and that the head does not yet know to have started.
    unannounced: Mutex<HashMap<Ticket, Stopwatch>>,
}

type Loaded = (Assignment, Vec<Data>, Stopwatch);

/// Ends the process when the head has gone.
pub fn work(head: &TcpStream, member: Node, cores: Cores, pager: Pager, start: &Start) -> ! {
    let (blocks, blocks_made, wanted, unannounced) = Default::default();
    let workshop = &Workshop { head: Mutex::new(head), member, cores, pager, blocks, blocks_made, wanted, unannounced };
    let ((to_fetch, unfetched), (to_run, loaded), (to_do, errands)) =
        (mpsc::channel(), mpsc::channel(), mpsc::channel());
    let (unfetched, loaded) = (&Mutex::new(unfetched), &Mutex::new(loaded));
    std::thread::scope(|scope| {
        for _ in 0..start.cores {
            scope.spawn(|| workshop.compute(loaded));
        }
        for _ in 0..start.cores.min(FETCHERS_MAX) {
            scope.spawn(|| {
                each(unfetched).filter_map(|task| workshop.load(task)).try_for_each(|task| to_run.send(task).ok())
            });
        }
        scope.spawn(|| {
            errands.into_iter().for_each(|(id, errand)| workshop.run_errand(id, errand, start.spans_machines))
        });
        scope.spawn(|| {
            loop {
                std::thread::sleep(HEARTBEAT);
                workshop.report(&Report::Heartbeat);
            }
        });
        scope.spawn(|| {
            loop {
                std::thread::sleep(Timing::ANNOUNCED_AFTER);
                workshop.announce_long_attempts();
            }
        });

        let mut orders = BufReader::new(head);
        while let Ok(order) = receive(&mut orders) {
            match order {
                Order::Peers(peers) => workshop.member.tier().set_peers(peers),
                Order::Run(task) => {
                    workshop.wanted.lock().insert(task.lease.ticket);
                    let _ = if task.inputs.is_empty() {
                        to_run.send((task, Vec::new(), Stopwatch::start())).ok()
                    } else {
                        to_fetch.send((task, Stopwatch::start())).ok()
                    };
                }
                Order::Stop(ticket) => drop(workshop.wanted.lock().remove(&ticket)),
                Order::Free(serial) => {
                    // Its memory goes back after the lock does.
                    let _withdrawn = workshop.blocks.lock().remove(&serial);
                }
                Order::Do(id, errand) => drop(to_do.send((id, errand))),
            }
        }
        // A batch system kills what is left once this process has gone.
        let (folders, stopped) = (workshop.cores.stop(), Instant::now());
        while folders.iter().any(|folder| folder.exists()) && stopped.elapsed() < CLEAN_UP_TIME_MAX {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::process::exit(0)
    })
}

fn each<T>(queue: &Mutex<Receiver<T>>) -> impl Iterator<Item = T> {
    std::iter::from_fn(|| queue.lock().recv().ok())
}

impl Workshop<'_> {
    pub fn open(&self, sections: &[&Section]) -> Result<Vec<Data>> {
        section::open(sections, self.member.tier(), &self.pager, |serial| self.block(serial))
    }

    pub fn block(&self, serial: u64) -> Option<Data> {
        self.blocks.lock().get(&serial).map(|sealed| sealed.data().clone())
    }

    fn load(&self, (task, mut stopwatch): (Assignment, Stopwatch)) -> Option<Loaded> {
        let ticket = Some(task.lease.ticket).filter(|ticket| self.wanted.lock().contains(ticket))?;
        let opened = self.open(&Vec::from_iter(task.inputs.iter().flatten()));
        let mut sections =
            opened.map_err(|error| self.report(&Report::Ended(ticket, Err(error.into())))).ok()?.into_iter();
        let inputs: Vec<Data> = task.inputs.iter().map(|input| sections.by_ref().take(input.len()).collect()).collect();
        read_ahead(inputs.iter().cloned().collect());
        stopwatch.fetched();
        Some((task, inputs, stopwatch))
    }

    fn compute(&self, queue: &Mutex<Receiver<Loaded>>) {
        let mut core = self.cores.core(OwnCode::None);
        for (Assignment { lease, memory_bytes, do_results_travel, .. }, inputs, mut stopwatch) in each(queue) {
            if !self.wanted.lock().remove(&lease.ticket) {
                continue;
            }
            let variable = lease.work.program().map(|_| (Tier::VARIABLE.into(), self.member.tier().invitation()));
            let cores = self.cores.numbers.take(lease.share.cores);
            stopwatch.seated(&cores);
            self.unannounced.lock().insert(lease.ticket, stopwatch.clone());
            let performed = core.perform(&lease, inputs, Terms { memory_bytes, variable });
            let timing = stopwatch.read();
            self.unannounced.lock().remove(&lease.ticket);
            let ended = performed.and_then(|(outputs, outcome)| {
                let made = outputs.into_iter().zip(&lease.outputs).map(|(sections, usage)| {
                    // A built-in task always makes the same bytes, so its description can name them.
                    let is_named_by_task =
                        matches!(usage, OutputUse::Result(_)) && lease.work.program().is_none() && !do_results_travel;
                    self.keep(
                        sections,
                        *usage,
                        is_named_by_task.then(|| BlockId(Hash::of(&encode(&(lease.ticket.digest, usage))))),
                    )
                });
                Ok((made.collect::<Result<_>>()?, outcome, timing))
            });
            drop(cores);
            if ended.as_ref().is_ok_and(|(_, outcome, _)| looks_like_shutdown(outcome)) {
                std::thread::sleep(SHUTDOWN_LAG);
            }
            self.report(&Report::Ended(lease.ticket, ended.map_err(Fault::from)));
        }
    }

    fn announce_long_attempts(&self) {
        let is_long = |_: &Ticket, stopwatch: &mut Stopwatch| stopwatch.read().compute >= Timing::ANNOUNCED_AFTER;
        let long: Vec<_> = self.unannounced.lock().extract_if(is_long).collect();
        long.into_iter().for_each(|(ticket, stopwatch)| self.report(&Report::Started(ticket, stopwatch.read())));
    }

    fn keep(&self, sections: Vec<Data>, usage: OutputUse, name: Option<BlockId>) -> Result<Made> {
        let hashes = sections.iter().filter(|_| name.is_none()).map(Data::hash).collect::<Result<Vec<_>, _>>()?;
        let block = Block {
            id: name.unwrap_or_else(|| BlockId::of_sections(&hashes)),
            section_bytes: sections.iter().map(Data::len).collect(),
        };
        let data: Data = sections.into_iter().collect();
        if data.is_empty() || (matches!(usage, OutputUse::Kept | OutputUse::Log) && data.len() <= INLINE_BYTES_MAX) {
            return Ok(Made { block, hashes, kept: Kept::Inline(data.read(0..data.len())?) });
        }
        let (sealed, serial) = (self.member.seal(data)?, self.blocks_made.fetch_add(1, Ordering::Relaxed));
        let kept = Kept::InTier { serial, object: sealed.object().clone() };
        self.blocks.lock().insert(serial, sealed);
        Ok(Made { block, hashes, kept })
    }

    fn run_errand(&self, id: u64, errand: Errand, spans_machines: bool) {
        self.report(&Report::Done(id, errands::perform(self, errand, spans_machines).map_err(Fault::from)));
    }

    /// If this fails, so does the reading of orders.
    fn report(&self, report: &Report) {
        let _ = send(&self.head.lock(), report);
    }
}
