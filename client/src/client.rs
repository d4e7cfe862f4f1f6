//! One run of the client: its workers, its steward, and their ways to the coordinators and to the PC's users.

use crate::further::FurtherGrids;
use crate::identity::Identity;
use crate::link::{Link, Setting};
use crate::steward::{Event, GridKey, Steward};
use crate::visitors;
use anyhow::Result;
use gleaner_channel::Place;
use gleaner_core::{bad_input, machine, wait_for_folder};
use gleaner_worker::{Pace, Worker, WorkerOptions};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, oneshot};

/// How often the steward looks round while there are tasks.
const WORKING_TICK: Duration = Duration::from_secs(1);

/// What the client was started with.
#[derive(Clone)]
pub struct Options {
    pub folder: PathBuf,
    pub is_service: bool,
    /// It stays when it has no grid or is refused, and says so in its status.
    pub is_unattended: bool,
    pub always: bool,
    pub cores: Option<u16>,
    pub worker: WorkerOptions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    /// Another release should run now.
    Replaced,
}

impl Options {
    pub fn place(&self) -> Place {
        if self.is_service { Place::Service } else { Place::Home(self.folder.clone()) }
    }
}

pub async fn run(options: &Options, stop: impl Future<Output = ()>) -> Result<Ending> {
    // A release whose launcher was killed takes a moment to leave.
    let _lock = wait_for_folder(&options.folder)?
        .ok_or_else(|| bad_input!("another client is running from {}", options.folder.display()))?;
    let identity = Arc::new(Identity::new(options));
    // If they are faulty, the link says so.
    let machine = identity.settings().unwrap_or_default();
    let mut settings = options
        .worker
        .clone()
        .into_settings(options.folder.join("cache"), options.cores.unwrap_or_else(machine::cores))?;
    settings.openings.read.extend(machine.allow_read);
    settings.openings.write.extend(machine.allow_write);
    settings.openings.network |= machine.allow_network;
    (settings.yields_to_owner, settings.allowance.pace) = (true, Pace::HandBack);

    let (worker, woken) = (Worker::start(settings).await?, Arc::new(Notify::new()));
    let (steward, thread) = Steward::start(options.clone(), worker.clone(), woken.clone());
    let setting = Setting { options: options.clone(), steward: steward.clone(), woken };
    let further = Arc::new(FurtherGrids::new(identity.clone(), worker.clone(), setting.clone()));
    let follow = async {
        loop {
            further.follow_roster().await.unwrap_or_else(|error| tracing::error!("{error:#}"));
            identity.adopted.notified().await;
        }
    };
    let tick = async {
        loop {
            worker.pc_given_work().await;
            steward.tell(Event::Tick).await;
            tokio::time::sleep(WORKING_TICK).await;
        }
    };
    let (stop_link, link_stopped) = oneshot::channel();
    // On the runtime's thread, so that no message has to wake this one.
    let mut link = tokio::spawn(Link::new(setting, GridKey::Home, identity.clone(), worker.clone()).keep(link_stopped));
    let outcome = tokio::select! {
        biased;
        never = follow => never,
        never = visitors::receive(options.place(), &steward, &identity, &further) => match never {},
        replaced = &mut link => replaced?.map(|()| Ending::Replaced),
        never = tick => never,
        () = stop => Ok(Ending::Stopped),
    };
    drop(stop_link);
    further.stop().await;
    if !link.is_finished() {
        let _ = link.await;
    }
    steward.tell(Event::Stop).await;
    let _ = thread.join();
    outcome
}
