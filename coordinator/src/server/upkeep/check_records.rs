//! Finding the records that do not load, and setting them aside.

use super::archive::{Entry, Writer};
use super::check::Check;
use super::numbers::Numbers;
use super::trial_load::TrialLoader;
use crate::clock::Clock;
use crate::server::grid::scheduler_settings;
use crate::server::history;
use crate::server::members::{Invitation, Member};
use crate::server::storage::records::Table;
use crate::server::tokens::Token;
use crate::server::workers::rollouts::Rollout;
use anyhow::{Result, anyhow};
use gleaner_catalog::StoredBlock;
use gleaner_core::{BlockId, Hash, JobId, MemberId, ReleaseName, create_private_folder, decode, sync_folder};
use gleaner_net::Authority;
use gleaner_net::audit::AuditEntry;
use gleaner_policy::Policy;
use gleaner_scheduler::{Change, RECORD_PREFIX, Scheduler, job_of_key, job_prefix};
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;
use std::time::Duration;

type Loader = fn(&[u8], &[u8]) -> Result<()>;

/// What each record is, and what follows from losing it.
const TABLES: [(Table, Loader, &str, &str); 12] = [
    (Table::Audit, loads::<u64, AuditEntry>, "the audit log", "the log lacks it"),
    (Table::Blocks, |key, value| StoredBlock::from_record(key, value).map(drop), "a block", "it counts as missing"),
    (Table::Fetched, loads::<JobId, u64>, "a fetch", "its job is kept until it is fetched again"),
    (Table::History, loads::<history::Key, history::Record>, "the history", "the charts lack it"),
    (Table::Invites, loads::<Hash, Invitation>, "an invite", "it no longer works"),
    (Table::Tokens, loads::<Hash, Token>, "a token", "it no longer works"),
    (Table::LastToken, loads::<(), u64>, "the tokens' numbers", "they are counted anew"),
    (Table::Members, loads::<MemberId, Member>, "a member", "they need a new invite"),
    (Table::Numbers, loads::<(), Numbers>, "the numbers in use", "they are counted anew"),
    (Table::Policy, policy_loads, "the policy", "the default applies until `gleaner policy set`"),
    (Table::Releases, loads::<ReleaseName, Rollout>, "a release", "publish it again"),
    (Table::Uploads, loads::<(MemberId, BlockId), u64>, "an upload", "it cannot be resumed"),
];

impl Check<'_> {
    pub fn has_authority(&self) -> bool {
        self.records.load::<(), Authority>(Table::Authority).is_ok_and(|found| !found.is_empty())
    }

    pub fn tables(&mut self) -> Result<()> {
        self.outcome.records += 1;
        for (table, load, what, consequence) in TABLES {
            for record in self.records.scan(&[table as u8]) {
                let (key, value) = record?;
                self.outcome.records += 1;
                if let Err(error) = value.and_then(|value| load(&key, &value)) {
                    let remedy = format!("{}, and {consequence}", self.set_aside("record-", key)?);
                    self.found(format!("a record of {what} does not load: {error:#}"), remedy);
                }
            }
        }
        Ok(())
    }

    /// Returns a scheduler with the jobs that load.
    pub fn jobs(&mut self) -> Result<Scheduler> {
        let mut jobs = BTreeSet::new();
        for record in self.records.scan(&[RECORD_PREFIX]) {
            jobs.insert(job_of_key(&record?.0).ok_or_else(|| anyhow!("a job's record has a malformed key"))?);
            self.outcome.records += 1;
        }
        let (mut loader, mut sound) = (TrialLoader::default(), Vec::new());
        for job in jobs {
            let records = self.records.scan(&job_prefix(job)).map(|it| it.and_then(|(key, value)| Ok((key, value?))));
            let fault = match records.collect::<Result<Vec<_>>>() {
                Err(error) => Some(format!("{error:#}")),
                Ok(records) => loader.fault_of(&records)?.or_else(|| {
                    sound.extend(records);
                    None
                }),
            };
            if let Some(fault) = fault {
                let remedy =
                    format!("{}; submit the job again", self.set_aside(&format!("job-{job}-"), job_prefix(job))?);
                self.changes.push(Table::Fetched.delete(&job));
                self.found(format!("the records of job {job} do not load: {fault}"), remedy);
            }
        }
        Scheduler::load(scheduler_settings(Duration::ZERO), Clock::start().now(), sound)
    }

    /// Moves what can be read of the records that start so to a file, and says so.
    fn set_aside(&mut self, name: &str, prefix: Vec<u8>) -> Result<String> {
        let folder = self.folder.set_aside();
        if self.repairs {
            create_private_folder(&folder)?;
            let mut file = Writer::new(tempfile::Builder::new().prefix(name).tempfile_in(&folder)?.keep()?.0)?;
            for (key, value) in self.records.scan(&prefix).flatten() {
                value.map_or(Ok(()), |value| file.add(&Entry::Record { key }, &value))?;
            }
            file.finish()?.sync_all()?;
            sync_folder(&folder)?;
        }
        self.has_lost_records = true;
        self.changes.push(Change::Delete { prefix });
        Ok(format!("it is set aside in {}", folder.display()))
    }
}

fn loads<K: DeserializeOwned, V: DeserializeOwned>(key: &[u8], value: &[u8]) -> Result<()> {
    decode::<K>(&key[1..]).and(decode::<V>(value)).map(drop)
}

fn policy_loads(_: &[u8], value: &[u8]) -> Result<()> {
    Policy::parse("the policy", &decode::<String>(value)?)?;
    Ok(())
}
