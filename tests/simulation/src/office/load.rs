//! What the coordinator has had to do, period by period.

use super::coordinator::Restart;
use super::relays::Fetches;
use gleaner_core::encode;
use gleaner_scheduler::Change;
use std::fmt;
use std::time::Duration;

/// Assumed for each message: its length, and its share of a packet and an acknowledgement.
const FRAMING_BYTES: u64 = 50;

#[derive(Default)]
pub struct Load {
    pub connections: u64,
    pub results: u64,
    /// Attempts that were stopped on their PCs.
    pub stopped: u64,
    pub messages: u64,
    pub commits: u64,
    pub locked: Duration,
    message_bytes: u64,
    record_bytes: u64,
    longest_hold: Duration,
}

pub struct Period {
    pub name: String,
    pub length: Duration,
    pub load: Load,
    /// One of each PC that is connected at the period's end.
    pub heartbeats: Load,
}

pub struct Findings {
    pub periods: Vec<Period>,
    pub fetches: Fetches,
    pub restart: Restart,
    pub failed_tasks: u64,
}

impl Load {
    pub fn count_message(&mut self, message: &impl serde::Serialize) {
        self.messages += 1;
        self.message_bytes += encode(message).len() as u64 + FRAMING_BYTES;
    }

    pub fn count_hold(&mut self, time: Duration) {
        (self.locked, self.longest_hold) = (self.locked + time, self.longest_hold.max(time));
    }

    pub fn count_commit(&mut self, changes: &[Change]) {
        let bytes = |change: &Change| match change {
            Change::Put { key, value } => key.len() + value.len(),
            Change::Delete { prefix } => prefix.len(),
        };
        self.commits += u64::from(!changes.is_empty());
        self.record_bytes += changes.iter().map(bytes).sum::<usize>() as u64;
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, length, load, heartbeats } = self;
        let rate = |amount: fn(&Load) -> f64| amount(load) / length.as_secs_f64();
        let with_beats = |amount: fn(&Load) -> f64| rate(amount) + amount(heartbeats) / super::HEARTBEAT.as_secs_f64();
        let cells = [
            format!("{}", heartbeats.messages),
            format!("{:.1}", rate(|it| it.connections as f64)),
            format!("{:.0}", rate(|it| it.results as f64)),
            format!("{:.0}", with_beats(|it| it.messages as f64)),
            format!("{:.1}", with_beats(|it| it.message_bytes as f64 * 8e-6)),
            format!("{:.0}", rate(|it| it.commits as f64)),
            format!("{:.2}", rate(|it| it.record_bytes as f64 / 1e6)),
            format!("{:.1}", with_beats(|it| it.locked.as_secs_f64() * 1e3)),
            format!("{:.1}", load.longest_hold.as_secs_f64() * 1e3),
            format!("{}", load.stopped),
        ];
        write!(formatter, "{name:<24}{}", cells.map(|cell| format!("{cell:>11}")).concat())
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heads = "PCs connects/s results/s messages/s Mbit/s commits/s store_MB/s lock_ms/s longest_ms stopped";
        writeln!(
            formatter,
            "simulated, but for CPU time and memory, which are those of the real scheduler and catalog"
        )?;
        writeln!(formatter, "{:24}{}", "", String::from_iter(heads.split(' ').map(|head| format!("{head:>11}"))))?;
        self.periods.iter().try_for_each(|period| writeln!(formatter, "{period}"))?;
        let Restart { memory_bytes, record_bytes, load_time } = self.restart;
        let [memory, records] = [memory_bytes, record_bytes].map(|bytes| bytes / 1_000_000);
        writeln!(
            formatter,
            "at the restart: {memory} MB of memory, {records} MB of records, loaded in {load_time:.2?}"
        )?;
        write!(formatter, "{}\n{} failed tasks", self.fetches, self.failed_tasks)
    }
}
