//! The coordinator's whole state behind one lock.

mod chores;
mod commits;
mod departures;
mod effects;
pub mod walks;

use super::audit::Audit;
use super::door::relays::Relay;
use super::history::History;
use super::members::Members;
use super::storage::block_files::BlockFiles;
use super::storage::quotas::Quotas;
use super::storage::records::{Records, Table};
use super::tokens::Tokens;
use super::upkeep::{Expiry, Numbers};
use super::web::Site;
use super::workers::notices::Notices;
use super::workers::rollouts::Rollouts;
use super::workers::runs::Runs;
use super::workers::sessions::Sessions;
use super::{DataFolder, QuotaOptions};
use crate::clock::Clock;
use anyhow::{Context, Result};
use departures::Departures;
use gleaner_catalog::Catalog;
use gleaner_core::{Hash, JobId, MemberId, Ticket, WorkerId};
use gleaner_net::Authority;
use gleaner_net::protocol::{Role, Tails};
use gleaner_policy::Policy;
use gleaner_scheduler::{BlockStore, RECORD_PREFIX, Scheduler, Settings, bags};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use tokio::sync::watch;

const ERRORS_MAX: u32 = 4;

pub struct GridSettings {
    pub lease: Duration,
    pub renew_after: Duration,
    pub expire_after: Option<Duration>,
    pub quotas: QuotaOptions,
}

pub struct Grid {
    pub authority: Authority,
    pub files: BlockFiles,
    pub records: Records,
    /// No block's file is deleted while this is held.
    pub deletions: Arc<tokio::sync::Mutex<()>>,
    pub snapshots_folder: PathBuf,
    pub releases_folder: PathBuf,
    pub lease: Duration,
    pub renew_after: Duration,
    pub clock: Clock,
    /// Where PCs reach it, once it is listening.
    pub addresses: OnceLock<Vec<String>>,
    /// Where its dashboard is, if it has one.
    pub site: OnceLock<Site>,
    state: Mutex<State>,
    updated: Condvar,
    wants_planning: Condvar,
    /// The number of the latest update that is durable.
    committed: watch::Sender<u64>,
    /// Counts revocations, so that each connection can see whether it is still welcome.
    pub revocations: watch::Sender<u64>,
    pub notices: Notices,
}

pub struct State {
    pub scheduler: Scheduler,
    pub catalog: Catalog,
    pub quotas: Quotas,
    pub members: Members,
    pub tokens: Tokens,
    pub audit: Audit,
    pub sessions: Sessions,
    /// The latest connection of each.
    pub relays: HashMap<MemberId, Weak<Relay>>,
    pub history: History,
    pub expiry: Expiry,
    pub departures: Departures,
    pub runs: Runs,
    pub rollouts: Rollouts,
    /// As it was written, and as it was read.
    pub policy: (Arc<str>, Policy),
    /// Why the latest block could not be stored.
    pub storage_fault: Option<String>,
    /// Attempts to stop after the next commit. Until then their results may still be needed.
    pub unconfirmed: Vec<(WorkerId, Ticket)>,
    /// What running tasks have printed.
    pub printed: HashMap<(WorkerId, Ticket), Tails>,
    updates: u64,
}

impl Grid {
    /// Also returns the committer, which needs a thread of its own and returns only if it fails.
    pub fn open(
        folder: &DataFolder,
        settings: GridSettings,
    ) -> Result<(Arc<Self>, impl FnOnce() -> Result<()> + use<>)> {
        Records::release_reserve(&folder.records());
        let (records, clock) = (Records::open(&folder.records())?, Clock::start());
        let authority = match records.load::<(), Authority>(Table::Authority)?.pop() {
            Some(((), authority)) => authority,
            None => {
                anyhow::ensure!(folder.blocks().read_dir()?.next().is_none(), "there are blocks, but no records");
                let authority = Authority::generate()?;
                records.commit(vec![Table::Authority.put(&(), &authority)])?;
                authority
            }
        };
        let GridSettings { lease, renew_after, expire_after, quotas } = settings;
        let (members, policy) = (Members::load(&records)?, records.load::<(), String>(Table::Policy)?.pop());
        let policy = policy.map(|((), text)| Policy::parse("the policy", &text).map(|policy| (text.into(), policy)));
        let (expiry, settings) = (Expiry::load(&records, expire_after)?, scheduler_settings(lease));
        let scheduler = Scheduler::load(settings, clock.now(), records.load_raw(RECORD_PREFIX)?)?;
        let catalog = Catalog::load(&records)?;
        let mut state = State {
            quotas: Quotas::new(quotas, &scheduler, &catalog),
            scheduler,
            catalog,
            rollouts: Rollouts::load(records.load(Table::Releases)?, members.all()),
            members,
            tokens: Tokens::load(&records)?,
            audit: Audit::load(&records)?,
            sessions: Sessions::default(),
            relays: HashMap::new(),
            history: History::load(records.load(Table::History)?, clock.now()),
            expiry,
            departures: Departures::default(),
            runs: Runs::default(),
            policy: policy.transpose()?.unwrap_or_default(),
            storage_fault: None,
            unconfirmed: Vec::new(),
            printed: HashMap::new(),
            updates: 0,
        };
        let numbers = Numbers::load(&records)?;
        state.scheduler.pass_over(JobId(numbers.job));
        state.members.passed_over = numbers.member;
        state.scheduler.keep_timelines();
        let revoked_relays = state.members.all().filter(|member| member.revoked && member.role == Role::Relay);
        revoked_relays.for_each(|relay| state.scheduler.relay_revoked(&relay.name));
        state.scheduler.limit_results(quotas.result_bytes_max(&folder.blocks()));
        state.settle();
        while state.catch_up_history() {}
        // What an interrupted publication or withdrawal has left.
        for entry in folder.releases().read_dir()?.flatten() {
            if !state.rollouts.all().keys().any(|name| entry.file_name() == *name.to_string()) {
                gleaner_worker::remove_all(&entry.path());
            }
        }
        let grid = Arc::new(Self {
            authority,
            files: BlockFiles::open(folder.blocks(), &state.catalog.files())?,
            records,
            deletions: Arc::default(),
            snapshots_folder: folder.snapshots(),
            releases_folder: folder.releases(),
            lease,
            renew_after,
            clock,
            addresses: OnceLock::new(),
            site: OnceLock::new(),
            state: Mutex::new(state),
            updated: Condvar::new(),
            wants_planning: Condvar::new(),
            committed: watch::Sender::new(0),
            revocations: watch::Sender::new(0),
            notices: Notices::default(),
        });
        let name = folder.0.display().to_string();
        Ok((grid.clone(), move || grid.commit_forever().with_context(|| format!("cannot write to {name}"))))
    }

    /// Leases go out at once, since a result names its task's digest. Anything acknowledged waits for [`Self::durable`].
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.scheduler.advance(self.clock.now());
        let outcome = change(&mut state);
        state.settle();
        self.updated.notify_one();
        if state.scheduler.is_planning() {
            self.wants_planning.notify_one();
        }
        outcome
    }

    /// For what is not stored and frees no core, such as a heartbeat. Anything that follows from it waits for the next tick.
    pub fn note<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.scheduler.advance(self.clock.now());
        change(&mut state)
    }

    /// The hash of the certificate that a member with this key has.
    pub fn certificate_of(&self, public_key: &[u8; 32]) -> Result<Hash> {
        Ok(Hash::of(&self.authority.certify_member(public_key)?))
    }

    pub fn read<T>(&self, view: impl FnOnce(&State) -> T) -> T {
        view(&self.state.lock())
    }

    /// For one slice of a long reading. Whoever waits for the lock gets it before the next slice.
    pub fn read_in_turn<T>(&self, view: impl FnOnce(&State) -> T) -> T {
        let state = self.state.lock();
        let outcome = view(&state);
        MutexGuard::unlock_fair(state);
        outcome
    }

    /// Waits until every update so far would survive a power cut.
    pub async fn durable(&self) {
        let updates = self.state.lock().updates;
        let _ = self.committed.subscribe().wait_for(|committed| *committed >= updates).await;
    }

    /// Waits until the view gives something, and until what it saw is durable.
    pub async fn wait_for<T>(&self, mut view: impl FnMut(&State) -> Option<T>) -> T {
        let mut commits = self.committed.subscribe();
        loop {
            if let Some(found) = self.read(&mut view) {
                self.durable().await;
                return found;
            }
            let _ = commits.changed().await;
        }
    }
}

pub fn scheduler_settings(lease: Duration) -> Settings {
    Settings { open_bag: bags::open, lease, errors_max: ERRORS_MAX, blocks: BlockStore::Durable }
}
