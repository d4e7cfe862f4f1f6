use super::*;
use gleaner_core::{Capacity, JobId, MemberId, Needs, Outcome, Rules, Ticket, WorkerId};
use gleaner_parameters::{Parameters, Template};
use gleaner_scheduler::bags::{self, Builtin, Fed, Feed, Launch, Sweep};
use gleaner_scheduler::{BlockStore, Change, Effect, Moment, NewJob, Scheduler, Settings};
use std::collections::VecDeque;
use std::time::Duration;

const JOB: JobId = JobId(1);
const SUBMITTER: MemberId = MemberId(7);
const SETTINGS: Settings =
    Settings { open_bag: bags::open, lease: Duration::MAX, errors_max: 1, blocks: BlockStore::Durable };

/// One job in virtual time, on workers of one core.
struct Run {
    scheduler: Scheduler,
    now: Duration,
    leases: VecDeque<(WorkerId, Ticket)>,
}

impl Run {
    fn of(bag: &Builtin) -> Self {
        let mut scheduler = Scheduler::new(SETTINGS, Moment::default());
        let needs = Needs { runs_programs: true, ..Needs::default() };
        let (bag, rules) = (Encoded::new(bag), Rules { needs, retries: Some(0), ..Rules::default() });
        let (key, name, submitter_name, inputs, output) = Default::default();
        scheduler
            .submit(NewJob { key, name, submitter: SUBMITTER, submitter_name, bag, inputs, rules, output })
            .unwrap();
        Self { scheduler, now: Duration::ZERO, leases: VecDeque::new() }
    }

    fn sweep(tasks: u64) -> Self {
        let parameters = Parameters::array(&format!("101-{}", 100 + tasks)).unwrap();
        Self::of(&Builtin::Sweep(Sweep { launch: launch(), parameters, tasks, files: Vec::new() }))
    }

    fn with_workers(mut self, count: u64) -> Self {
        let capacity = Capacity { cores: 1, memory_bytes: 1 << 30, runs_programs: true, ..Capacity::default() };
        (0..count).for_each(|id| self.scheduler.worker_connected(WorkerId(id), capacity.clone(), &[], false));
        self.pass(0);
        self
    }

    fn pass(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.scheduler.advance(Moment { uptime: self.now, unix_ms: self.now.as_millis() as u64 });
        self.scheduler.assign();
        for effect in self.scheduler.take_effects() {
            if let Effect::Run(worker, lease) = effect {
                self.leases.push_back((worker, lease.ticket));
            }
        }
    }

    /// Ends every running task after this long, with the failure that its number is given.
    fn wave(&mut self, seconds: u64, failure: impl Fn(u64) -> Option<String>) {
        let leases = std::mem::take(&mut self.leases);
        self.pass(seconds);
        for (worker, ticket) in leases {
            let failure = failure(Launch::number(ticket.task));
            let outcome = Outcome { failure, exit_status: Some(3), microseconds: seconds * 1_000_000, answer: None };
            self.scheduler.attempt_finished(worker, ticket, Vec::new(), outcome);
        }
        self.pass(0);
    }

    fn complete(&mut self, failure: impl Fn(u64) -> Option<String>) {
        while !self.leases.is_empty() {
            self.wave(1, &failure);
        }
    }

    fn details(&self) -> JobDetails {
        details(&self.scheduler, JOB, Some(SUBMITTER)).unwrap()
    }

    fn seconds_left(&self) -> Option<u64> {
        self.details().seconds_left.map(|seconds| seconds.round() as u64)
    }

    fn failures(&self) -> Failures {
        failures(&self.scheduler, JOB, name).unwrap().finish(log).unwrap()
    }

    fn task(&self, number: u64) -> Option<TaskDetails> {
        Some(task(&self.scheduler, JOB, number, name)?.finish(log).unwrap())
    }
}

fn launch() -> Launch {
    let (environment, shipments) = Default::default();
    Launch { command: Template::literal("a b".into()), environment, shipments, timeout: None, collects_answers: false }
}

fn name(worker: WorkerId) -> String {
    format!("pc{worker}")
}

fn log(place: LogPlace) -> Option<LogEnd> {
    Some(LogEnd::new(format!("{:?} of {}", place.stream, Launch::number(place.task)).as_bytes(), None))
}

#[test]
fn the_time_left_follows_waves_of_long_tasks_and_leaves_out_the_wait_for_workers() {
    let mut run = Run::sweep(41);
    run.pass(10_000);
    let mut run = run.with_workers(4);
    assert_eq!(run.seconds_left(), None);
    run.wave(100, |_| None);
    assert_eq!(run.seconds_left(), Some(925));
    run.pass(60);
    assert_eq!(run.seconds_left(), Some(865));

    let mut run = Run::sweep(41).with_workers(4);
    (0..10).for_each(|_| run.wave(100, |_| None));
    assert_eq!(run.seconds_left(), Some(100), "the last task takes as long as any");
    run.pass(101);
    assert_eq!(run.seconds_left(), None, "it is overdue");
}

#[test]
fn the_time_left_follows_a_change_of_pace_and_is_withheld_in_a_stall() {
    let mut run = Run::sweep(1000).with_workers(1);
    (0..500).for_each(|_| run.wave(1, |_| None));
    assert_eq!(run.seconds_left(), Some(500));
    (0..20).for_each(|_| run.wave(5, |_| None));
    assert_eq!(run.seconds_left(), Some(480 * 5));
    run.pass(60);
    assert_eq!((run.seconds_left(), run.details().tasks_per_second), (None, None));
}

#[test]
fn a_bag_that_is_still_being_fed_promises_no_end() {
    let mut run = Run::of(&Builtin::Fed(Fed { launch: launch() }));
    let feed = Feed { number: 0, tasks: vec![Vec::new(); 4], planner: None, is_last: false };
    run.scheduler.tell(JOB, feed.into()).unwrap();
    let mut run = run.with_workers(1);
    run.wave(10, |_| None);
    assert_eq!((run.details().may_grow, run.seconds_left()), (true, Some(30)));
    (0..2).for_each(|_| run.wave(10, |_| None));
    assert_eq!(run.seconds_left(), None);
    run.scheduler.cancel(JOB);
    assert!(!run.details().can_retry);
}

#[test]
fn failures_are_grouped_survive_a_restart_and_go_with_a_retry() {
    let mut run = Run::sweep(100).with_workers(2);
    run.complete(|number| (number % 2 == 0).then(|| if number == 2 { "rare" } else { "common" }.into()));
    let records = run.scheduler.take_changes().into_iter().filter_map(|change| match change {
        Change::Put { key, value } => Some((key, value)),
        Change::Delete { .. } => None,
    });
    let before = serde_json::to_value(run.failures()).unwrap();
    run.scheduler = Scheduler::load(SETTINGS, Moment::default(), records).unwrap();
    assert_eq!(serde_json::to_value(run.failures()).unwrap(), before);

    let [common, rare] = &run.failures().groups[..] else { panic!("{before}") };
    assert_eq!((&*common.cause, common.count, &*rare.cause, &rare.numbers[..]), ("common", 49, "rare", &[2][..]));
    assert_eq!(common.numbers, Vec::from_iter((4..=42).step_by(2)));
    assert_eq!(common.workers.iter().map(|failed| failed.count).sum::<u64>(), 49);
    assert_eq!(common.first.stderr.as_ref().unwrap().text, "Stderr of 4");
    assert_eq!((run.details().can_retry, run.details().download), (true, Download::Whole));
    assert!(!details(&run.scheduler, JOB, Some(MemberId(8))).unwrap().can_retry);

    let bag = run.scheduler.definition(JOB).unwrap().0.bag.clone();
    run.scheduler.retry(JOB, [1; 16], bag, Vec::new()).unwrap();
    assert!(run.failures().groups.is_empty() && run.details().tasks_retrying == 50);
    let mut run = run.with_workers(2);
    run.complete(|number| (number == 50).then(|| "common".into()));
    assert_eq!(run.failures().groups.iter().map(|group| &group.numbers[..]).collect::<Vec<_>>(), [[50]]);
}

#[test]
fn a_cause_is_divided_by_its_exceptions_as_far_as_its_logs_are_read() {
    let groups = |tasks, last_line: fn(u64) -> String| {
        let mut run = Run::sweep(tasks).with_workers(2);
        run.complete(|number| (number > 1).then(|| "exit status 1".into()));
        let log = |place: LogPlace| Some(LogEnd::new(last_line(Launch::number(place.task)).as_bytes(), None));
        let Failures { groups, with_other_causes } = failures(&run.scheduler, JOB, name).unwrap().finish(log).unwrap();
        assert!(groups.iter().all(|it| it.count == it.workers.iter().map(|failed| failed.count).sum::<u64>()));
        let groups = groups.iter().map(|it| format!("{} from {}: {}", it.count, it.first.number, it.cause));
        (Vec::from_iter(groups), with_other_causes)
    };
    let mixed = |number| match number {
        3 => "ModuleNotFoundError: No module named 'scipy'".into(),
        4 => "no luck".into(),
        _ => format!("Traceback:\nKeyError: {number}\n"),
    };
    let (divided, others) = groups(10, mixed);
    let rare = ["1 from 3: exit status 1, ModuleNotFoundError: scipy", "1 from 4: exit status 1"];
    assert_eq!((&*divided[0], others), ("7 from 2: exit status 1, KeyError", 0));
    assert_eq!(divided[1..], rare);
    assert_eq!(groups(1051, mixed).1, 50);
    assert_eq!(groups(1051, |_| "KeyError".into()), (vec!["1050 from 2: exit status 1".into()], 0));
}

#[test]
fn causes_and_workers_are_bounded_but_every_failure_is_counted() {
    let mut run = Run::sweep(600).with_workers(7);
    run.complete(|number| Some(if number % 3 == 0 { "é".repeat(9999) } else { format!("no file {number}") }));
    let Failures { groups, with_other_causes } = run.failures();
    assert_eq!((groups.len(), groups[0].count, with_other_causes), (10, 200, 391));
    assert_eq!((groups[0].workers.len(), groups[0].worker_count), (5, 7));
    assert!(groups[0].cause.len() < TEXT_BYTES_MAX + 4);
}

#[test]
fn a_task_is_described_in_every_state_even_before_it_is_made() {
    let mut run = Run::sweep(1_000_000).with_workers(2);
    run.wave(2, |number| (number == 2).then(|| "exit status 3".into()));
    run.pass(1);
    let states = |run: &Run| [1, 2, 3, 1_000_000].map(|number| run.task(number).unwrap().state);
    use TaskState::*;
    assert_eq!(states(&run), [Finished, Failed, Running, Waiting]);
    assert!(run.task(0).is_none() && run.task(1_000_001).is_none());
    let [failed, running, last] = [2, 3, 1_000_000].map(|number| run.task(number).unwrap());
    assert_eq!((failed.seconds, failed.exit_status, failed.attempts), (Some(2.0), Some(3), 1));
    assert!(running.seconds == Some(1.0) && running.worker.is_some() && running.stdout.is_some());
    assert_eq!((last.command.as_deref(), &*last.parameters[0].value), (Some("'a b'"), "1000100"));
    assert!(last.stdout.is_none() && last.attempts == 0);
    assert_eq!(run.details().download, Download::Partial);
    run.scheduler.cancel(JOB);
    assert_eq!(states(&run), [Finished, Failed, Cancelled, Cancelled]);
}

#[test]
fn a_long_log_is_cut_at_a_line() {
    let whole = "ééé\n".repeat(5000);
    let end = LogEnd::new(whole.as_bytes(), Some(whole.len() as u64));
    assert!(end.is_cut && end.text.len() <= LogEnd::BYTES_MAX && end.text.lines().all(|line| line == "ééé"));
    assert!(!LogEnd::new(b"one\ntwo", Some(7)).is_cut);
}
