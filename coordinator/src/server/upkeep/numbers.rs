//! Once records have been lost, by a restore or by damage, the numbers that they had must not come to mean something else.

use crate::clock::Clock;
use crate::server::grid::scheduler_settings;
use crate::server::storage::records::{Records, Table};
use anyhow::Result;
use gleaner_core::{JobId, MemberId, decode};
use gleaner_scheduler::{Change, RECORD_PREFIX, Scheduler, job_of_key, job_prefix};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// So many numbers are passed over, and more with the age of a backup, so that each restore of it gets its own.
const GAP: u64 = 100_000;
const AGE_PER_NUMBER: Duration = Duration::from_millis(100);

/// Every number up to these may have been given out.
#[derive(Default, Serialize, Deserialize)]
pub struct Numbers {
    pub job: u64,
    pub member: u64,
}

impl Numbers {
    pub fn load(records: &Records) -> Result<Self> {
        Ok(records.load(Table::Numbers)?.pop().map(|((), numbers)| numbers).unwrap_or_default())
    }

    /// It reads what it can of damaged records.
    pub(super) fn skip(records: &Records, age: Duration) -> Result<Vec<Change>> {
        let Self { mut job, mut member } = Self::load(records).unwrap_or_default();
        for record in records.scan(&[RECORD_PREFIX]) {
            job = job.max(job_of_key(&record?.0).map_or(0, |id| id.0));
        }
        for record in records.scan(&[Table::Members as u8]) {
            member = member.max(decode(&record?.0[1..]).map_or(0, |MemberId(id)| id));
        }
        let own = records.scan(&job_prefix(JobId(0))).flatten().filter_map(|(key, value)| Some((key, value.ok()?)));
        let scheduler = Scheduler::load(scheduler_settings(Duration::ZERO), Clock::start().now(), own);
        job = job.max(scheduler.map_or(0, |scheduler| scheduler.last_job().0));
        let token = records.load::<(), u64>(Table::LastToken).unwrap_or_default().pop().map_or(0, |((), id)| id);
        let gap = GAP + (age.as_millis() / AGE_PER_NUMBER.as_millis()) as u64;
        let numbers = Self { job: job + gap, member: member + gap };
        Ok(vec![Table::Numbers.put(&(), &numbers), Table::LastToken.put(&(), &(token + gap))])
    }
}
