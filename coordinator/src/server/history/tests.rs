use super::worker_past::CHANGES_MAX;
use super::*;
use WorkerState::*;
use gleaner_core::decode;

const PC: MemberId = MemberId(1);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);

/// A history, its disk and its clock.
struct Bench {
    history: History,
    disk: BTreeMap<Vec<u8>, Vec<u8>>,
    commits: u64,
    now: Moment,
}

impl Bench {
    fn new() -> Self {
        let now = Moment { uptime: Duration::ZERO, unix_ms: 1_800_000_000_000 };
        Self { history: History::load(Vec::new(), now), disk: BTreeMap::new(), commits: 0, now }
    }

    fn pass(&mut self, time: Duration, tick: Duration) {
        for _ in 0..time.div_duration_f64(tick) as u64 {
            self.now = Moment { uptime: self.now.uptime + tick, unix_ms: self.now.unix_ms + tick.as_millis() as u64 };
            self.history.advance(self.now, Queue::of([(2, 5), (0, 1)].into_iter()));
            self.commit();
        }
    }

    fn commit(&mut self) -> usize {
        let changes = self.history.take_changes();
        let count = changes.len();
        self.commits += u64::from(count > 0);
        for change in changes {
            let Change::Put { key, value } = change else { panic!("nothing needs deleting") };
            self.disk.insert(key, value);
        }
        count
    }

    fn restart_after(&mut self, outage: Duration) {
        self.now = Moment { uptime: Duration::ZERO, unix_ms: self.now.unix_ms + outage.as_millis() as u64 };
        let records = self.disk.iter().map(|(key, value)| (decode(&key[1..]).unwrap(), decode(value).unwrap()));
        self.history = History::load(records.collect(), self.now);
    }

    fn see(&mut self, state: WorkerState, reason: Option<&str>) {
        self.history.observe(PC, four_cores(state), reason);
    }

    fn past(&self) -> &WorkerPast {
        self.history.worker(PC).unwrap()
    }

    fn states(&self) -> Vec<WorkerState> {
        self.past().changes.iter().map(|change| change.state).collect()
    }
}

fn four_cores(state: WorkerState) -> Observation {
    let [working, available, in_owners_use] = [Working, Idle, Waiting].map(|it| if it == state { 4 } else { 0 });
    let cores = Cores { working, available, in_owners_use, unavailable: 0 };
    Observation { state, cores, tasks_running: 0, tasks_finished: 0, core_time: Duration::ZERO }
}

#[test]
fn a_step_is_the_mean_of_its_levels_by_time() {
    let mut bench = Bench::new();
    bench.see(Working, None);
    bench.pass(MINUTE, SECOND);
    bench.see(Waiting, Some("someone is using this PC"));
    bench.pass(3 * MINUTE, SECOND);
    let (hour, day) = (bench.history.chart(Range::Hour), bench.history.chart(Range::Day));
    assert_eq!(hour.cores_working[334..337], [None, Some(4.0), Some(4.0)]);
    assert_eq!((hour.cores_working[359], hour.start_unix_ms + 359 * hour.step_ms), (Some(0.0), bench.now.unix_ms));
    assert_eq!((day.cores_working[287], day.cores_in_owners_use[287]), (Some(1.0), Some(3.0)));
    assert_eq!([day.jobs_running[287], day.jobs_waiting[287], day.tasks_waiting[287]], [1.0, 1.0, 6.0].map(Some));
}

#[test]
fn an_outage_is_a_gap_and_takes_nothing_else_away() {
    let mut bench = Bench::new();
    bench.history.observe(PC, Observation { tasks_finished: 7, core_time: HOUR, ..four_cores(Working) }, None);
    bench.history.credit(MemberId(2), HOUR);
    bench.pass(10 * MINUTE + 10 * SECOND, SECOND);
    let stopped_unix_ms = bench.now.unix_ms;
    bench.restart_after(20 * MINUTE);
    bench.see(Offline, None);
    assert_eq!((bench.states(), bench.past().last_seen_unix_ms), (vec![Working, Offline], Some(stopped_unix_ms)));
    bench.history.observe(PC, Observation { tasks_finished: 1, core_time: HOUR, ..four_cores(Idle) }, None);
    bench.pass(MINUTE, SECOND);

    let mut levels = bench.history.chart(Range::Hour).cores_working;
    levels.dedup();
    assert_eq!(levels, [None, Some(4.0), None, Some(0.0)]);
    assert_eq!((bench.past().tasks_finished, bench.past().core_time), (8, 2 * HOUR));
    assert_eq!(bench.history.core_times()[&MemberId(2)], HOUR);
    assert_eq!([Working, Idle, Offline].map(|state| bench.history.workers_in(state)), [0, 1, 0]);
}

#[test]
fn the_records_stop_growing_and_a_month_is_kept() {
    let mut bench = Bench::new();
    let mut run_for_a_month = || {
        for _ in 0..32 {
            bench.see(Waiting, Some(&"é".repeat(500)));
            bench.pass(HOUR, 10 * SECOND);
            bench.see(Idle, None);
            bench.pass(23 * HOUR, 5 * MINUTE);
        }
        bench.disk.len()
    };
    assert_eq!(run_for_a_month(), run_for_a_month());
    assert!(bench.disk.values().map(Vec::len).sum::<usize>() < 128 << 10);
    assert_eq!(bench.states().len(), CHANGES_MAX);
    assert!(bench.history.chart(Range::Month).cores_available.iter().all(Option::is_some));
}

#[test]
fn a_clock_that_is_set_back_shows_nothing_from_the_future() {
    let mut bench = Bench::new();
    bench.see(Working, None);
    bench.pass(HOUR, 10 * SECOND);
    bench.now.unix_ms -= 24 * HOUR.as_millis() as u64;
    bench.pass(10 * SECOND, 10 * SECOND);
    assert_eq!(bench.history.chart(Range::Hour).cores_working.iter().flatten().count(), 1);
}

#[test]
fn heartbeats_on_an_idle_grid_are_no_news_and_cost_a_commit_a_minute() {
    let mut bench = Bench::new();
    bench.see(Idle, None);
    bench.pass(10 * SECOND, SECOND);
    let (revision, commits) = (bench.history.revision(), bench.commits);
    for _ in 0..150 {
        bench.pass(4 * SECOND, SECOND / 4);
        bench.see(Idle, None);
    }
    assert_eq!((bench.history.revision(), bench.commits - commits), (revision, 10));
    assert_eq!(bench.past().last_seen_unix_ms, Some(bench.now.unix_ms));
}

#[test]
fn short_rests_between_tasks_are_left_out() {
    let mut bench = Bench::new();
    for rest in [SECOND, SECOND, MINUTE, SECOND] {
        bench.see(Working, None);
        bench.pass(SECOND, SECOND);
        bench.see(Idle, None);
        bench.pass(rest, SECOND);
    }
    assert_eq!(bench.states(), [Working, Idle, Working, Idle]);
}

#[test]
fn a_crowd_is_saved_in_slices() {
    let mut bench = Bench::new();
    (0..1000).for_each(|pc| bench.history.observe(MemberId(pc), four_cores(Idle), None));
    assert_eq!((bench.history.cores().available, bench.commit()), (4000, 0));
    bench.history.save_soon();
    assert_eq!([(); 5].map(|()| bench.commit()), [1 + 256, 256, 256, 232, 0]);
}
