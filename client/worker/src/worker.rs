//! A worker, as the program that it is part of sees it.

use crate::attempt::Workshop;
use crate::cache::Cache;
use crate::commons::Place;
use crate::holdings::Activity;
use crate::runner::pool::Runners;
use crate::runner::{Assignment, Setup};
use crate::{Allowance, Pace, Settings, full_disk};
use anyhow::Result;
use gleaner_core::{Capacity, Failure, Share, machine};
use gleaner_net::protocol::{Report, Withheld};
use gleaner_net::{Credentials, Disconnected};
use parking_lot::Mutex;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use tokio::sync::Notify;

/// It outlives any one connection.
#[derive(Clone)]
pub struct Worker(pub(crate) Arc<Workshop>);

pub(crate) struct Parts {
    pub cache: Cache,
    pub runners: Runners,
    pub gpus: u16,
    pub sandbox_fault: Option<String>,
    pub has_work: Arc<Notify>,
}

/// Works without a pause until `stop` ends, or until the coordinator refuses this worker.
pub async fn work(credentials: Credentials, settings: Settings, stop: impl Future<Output = ()>) -> Result<()> {
    let worker = Worker::start(settings).await?;
    let stay_connected = async {
        loop {
            let connection = credentials.connect_eventually().await?;
            tracing::info!("connected to {}", credentials.describe(&connection));
            let Err(error) = worker.serve(&connection).await;
            connection.close();
            if !error.is::<Disconnected>() {
                return Err(error);
            }
            if !connection.has_given_way() {
                tracing::warn!("lost the coordinator ({error}); trying again until it is back");
            }
        }
    };
    let outcome = tokio::select! {
        error = stay_connected => error,
        () = stop => Ok(()),
    };
    worker.leave().await;
    outcome
}

impl Worker {
    pub async fn start(settings: Settings) -> Result<Self> {
        let Settings { cache_folder, gpus, openings, yields_to_owner, allowance } = settings;
        let cache = Cache::open(cache_folder, allowance.cache_bytes)?;
        let parent_folder = cache.folder.clone();
        let setup =
            Setup { memory_bytes: allowance.bytes_per_core(), parent_folder, sandbox: Some(openings), yields_to_owner };
        let runners = Runners::new(gpus, setup);
        let sandbox_fault = sandbox_fault(&runners).await;
        Ok(Self::assemble(
            Parts { cache, runners, gpus, sandbox_fault, has_work: Arc::default() },
            allowance,
            Place::first,
        ))
    }

    pub(crate) fn assemble(parts: Parts, allowance: Allowance, place: impl FnOnce(Weak<Workshop>) -> Place) -> Self {
        let Parts { cache, runners, gpus, sandbox_fault, has_work } = parts;
        runners.allow(&allowance);
        let workshop = Arc::new_cyclic(|workshop| Workshop {
            allowance: Mutex::new(allowance.clone()),
            gpus,
            sandbox_fault,
            cache,
            runners,
            conversation: Arc::default(),
            place: place(workshop.clone()),
            has_work,
            offering: Mutex::default(),
            has_reported_full_disk: false.into(),
            unpacking: Default::default(),
        });
        workshop.place.allow(&allowance, gpus);
        Self(workshop)
    }

    /// Takes effect before it returns, with or without a coordinator.
    pub fn allow(&self, allowance: Allowance) {
        let workshop = &self.0;
        let mut current = workshop.allowance.lock();
        workshop.runners.allow(&allowance);
        if *current == allowance {
            return;
        }
        workshop.cache.set_quota(allowance.cache_bytes);
        let shed = if allowance.is_less_than(&current) {
            workshop.conversation.holdings.lock().shed(&allowance)
        } else {
            Vec::new()
        };
        *current = allowance.clone();
        drop(current);
        // The offer goes first, so that the tasks do not come straight back.
        self.offer_again();
        workshop.place.allow(&allowance, workshop.gpus);
        for (ticket, held) in shed {
            held.task.abort();
            workshop.conversation.report(Report::Failed(held.worker, ticket, Failure::Interrupted));
        }
    }

    /// Why it runs no programs.
    pub fn sandbox_fault(&self) -> Option<&str> {
        self.0.sandbox_fault.as_deref()
    }

    pub fn activity(&self) -> Activity {
        let awaits_turn = self.0.place.cores_elsewhere() > 0;
        self.0.conversation.holdings.lock().activity(awaits_turn)
    }

    pub(crate) fn capacity(&self) -> (Capacity, Withheld) {
        let Allowance { cores, memory_bytes, labels, pace, withheld, .. } = self.0.allowance.lock().clone();
        let full_disk = self.0.cache.is_disk_full().then(|| full_disk::REASON.to_owned());
        self.0.has_reported_full_disk.store(full_disk.is_some(), Ordering::Relaxed);
        let cores = if pace == Pace::Run && full_disk.is_none() { cores } else { 0 };
        let cores_elsewhere = self.0.place.cores_elsewhere().min(cores);
        let capacity = Capacity {
            cores,
            cores_elsewhere,
            prefetch: if cores_elsewhere == 0 { cores.min(2) } else { 0 },
            memory_bytes,
            disk_bytes: self.0.cache.usable_bytes(),
            gpus: self.0.gpus,
            platform: machine::platform(),
            labels,
            runs_programs: self.0.sandbox_fault.is_none(),
        };
        (capacity, Withheld { reason: full_disk.or(withheld.reason).or(self.0.sandbox_fault.clone()), ..withheld })
    }
}

pub(crate) async fn sandbox_fault(runners: &Runners) -> Option<String> {
    let test = async { runners.seat(Share::default()).await?.assign(&Assignment::TestSandbox).await };
    let fault = format!("it takes only built-in tasks, because its sandbox does not work: {:#}", test.await.err()?);
    tracing::warn!("{fault}");
    Some(fault)
}
