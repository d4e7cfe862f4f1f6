//! The coordinator's load over part of a Monday, and then through the loss of a region's relay and a restart.

use super::load::{Findings, Period};
use super::relays::{IDLE_TIMEOUT, PCS_PER_REGION};
use super::{LEASE, Office};
use gleaner_core::WorkerId;
use gleaner_net::protocol::Report;
use std::time::Duration;

const PERIODS_MAX: u32 = 12;
const PERIOD_MIN: Duration = Duration::from_mins(10);
const DOWNTIME: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Day {
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub pcs: u32,
    /// How long a task takes on average, from 1s
    #[arg(long, default_value = "10m", value_parser = within(Duration::from_secs(1)))]
    pub task: Duration,
    /// The time of day at which the first jobs come
    #[arg(long, default_value = "0h", value_parser = within(Duration::ZERO))]
    pub from: Duration,
    /// How long they run before the outages
    #[arg(long = "for", default_value = "24h", value_parser = within(Duration::from_secs(1)))]
    pub length: Duration,
    /// How many PCs the coordinator lets back in a second. `tests/bench/scale --part relays` measures it
    #[arg(long, default_value_t = 3000, value_parser = clap::value_parser!(u32).range(10..))]
    pub admissions: u32,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

fn within(least: Duration) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    move |text| match humantime::parse_duration(text) {
        Ok(time) if (least..=Duration::from_hours(48)).contains(&time) => Ok(time),
        Ok(_) => Err(format!("it must be from {least:?} to 48h")),
        Err(error) => Err(error.to_string()),
    }
}

impl Day {
    pub fn run(&self) -> Findings {
        let mut office = Office::new(self.pcs, self.task, self.seed, true);
        office.run_until(self.from);
        office.coordinator.load = Default::default();
        office.is_starting_midway = true;
        office.submit_first_jobs();
        office.is_starting_midway = false;
        let start = self.from + Duration::from_secs(1);
        let mut periods = vec![office.period("the first jobs, as 1 s".into(), start)];

        let count = (self.length.div_duration_f64(PERIOD_MIN) as u32).clamp(1, PERIODS_MAX);
        for end in (1..=count).map(|number| start + self.length * number / count) {
            let minutes = end.as_secs() / 60;
            periods.push(office.period(format!("until {:02}:{:02}", minutes / 60, minutes % 60), end));
        }

        let back = office.strand(0..PCS_PER_REGION.min(office.pcs.len()), [IDLE_TIMEOUT, LEASE], self.admissions);
        periods.push(office.outage("a region's relay", back));
        let restart = office.coordinator.restart();
        office.coordinator.load = Default::default();
        let busy = office.pcs.iter().filter(|pc| !pc.state.attempts.is_empty()).count() as u32;
        let patience = LEASE + gleaner_scheduler::RETURN_TIME_PER_WORKER * busy;
        let back = office.strand(0..office.pcs.len(), [DOWNTIME, patience], self.admissions);
        periods.push(office.outage("a restart", back));

        let scheduler = &office.coordinator.scheduler;
        let failed = scheduler.running_jobs().filter_map(|job| scheduler.status(job)).map(|status| status.tasks.failed);
        let failed_tasks = office.tally.failed_tasks + failed.sum::<u64>();
        Findings { periods, fetches: office.fetches, restart, failed_tasks }
    }
}

impl Office {
    /// It lasts until a lease after the last PC is back, so that the next finds none of it left.
    fn outage(&mut self, name: &str, back: Duration) -> Period {
        self.period(format!("{name}, {} s", (back + LEASE - self.agenda.now).as_secs()), back + LEASE)
    }

    fn period(&mut self, name: String, end: Duration) -> Period {
        let length = end - self.agenda.now;
        self.run_until(end);
        let load = std::mem::take(&mut self.coordinator.load);
        let mut connected = Vec::from_iter((0..self.pcs.len()).filter(|pc| self.pcs[*pc].is_connected()));
        self.random.shuffle(&mut connected);
        for pc in connected {
            self.coordinator
                .hear(Report::Heartbeat { worker: WorkerId(pc as u64), disk_bytes: self.pcs[pc].disk_bytes });
        }
        Period { name, length, load, heartbeats: std::mem::take(&mut self.coordinator.load) }
    }
}
