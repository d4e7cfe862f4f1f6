use super::*;
use gleaner_core::{AttemptState, Capacity, TaskId};
use gleaner_scheduler::timeline::{BarLog, Lane};
use std::sync::Arc;

/// The workers have one core each, and take turns at tasks of a millisecond.
fn finished_job(tasks: u64, workers: u64, adjust: impl Fn(&mut Bar)) -> Snapshot {
    let mut ended = BarLog::default();
    for task in 0..tasks {
        let mut bar = Bar {
            task: TaskId(task),
            leased_us: task / workers * 1000,
            fetch_us: 100.0,
            wait_us: 100.0,
            compute_us: 500.0,
            deliver_us: 100.0,
            lane: (task % workers) as u32,
            first_core: 0,
            cores: 1,
            attempt: 0,
            kind: 0,
            state: AttemptState::Finished,
        };
        adjust(&mut bar);
        ended.push(bar);
    }
    let capacity = Arc::new(Capacity { cores: 1, ..Capacity::default() });
    let lanes = (0..workers).map(|worker| Arc::new(Lane::new(WorkerId(worker), capacity.clone()))).collect();
    Snapshot {
        recording: Recording { started_unix_ms: 0, now_us: ended.latest_us(), lanes, ended },
        kinds: Vec::new(),
        names: (0..workers).map(|worker| format!("pc{worker}")).collect(),
    }
}

#[test]
fn a_window_a_cursor_and_a_range_of_workers_each_narrow_the_answer() {
    let job = finished_job(10, 2, |_| {});
    let tasks = |window| job.view(window).ended.task;
    assert_eq!(tasks(Window { from_us: Some(1700), to_us: Some(2000), ..Window::default() }), [3, 4, 5, 6]);
    assert_eq!(tasks(Window { task: Some(7), ..Window::default() }), [7]);
    assert_eq!(tasks(Window { cursor: Some(8), ..Window::default() }), [9, 10]);
    assert_eq!(tasks(Window { from_worker: Some(1), to_worker: Some(9), ..Window::default() }), [2, 4, 6, 8, 10]);
    assert!(tasks(Window { from_us: Some(9), to_us: Some(0), from_worker: Some(7), ..Window::default() }).is_empty());
    let later = job.view(Window { known_workers: Some(1), ..Window::default() });
    assert_eq!((later.cursor, later.workers.len(), &*later.workers[0].name), (10, 1, "pc1"));
}

#[test]
fn merging_keeps_the_count_a_lone_failure_and_a_straggler() {
    let job = finished_job(1_000_000, 4, |bar| match bar.task.0 {
        777_777 => bar.state = AttemptState::Failed,
        500_100 => bar.compute_us = 60e6,
        _ => {}
    });
    let Timeline { ended, merged_us, .. } = job.view(Window::default());
    assert!((LIMIT_DEFAULT / 4..=LIMIT_DEFAULT).contains(&ended.task.len()) && merged_us > 0);
    assert_eq!(ended.count.iter().sum::<u32>(), 1_000_000);
    let place = |task| ended.task.iter().position(|it| *it == task).unwrap();
    assert_eq!((ended.state[place(777_778)], ended.count[place(777_778)]), (AttemptState::Failed, 1));
    assert_eq!((ended.compute_us[place(500_101)], ended.count[place(500_101)]), (60_000_000, 1));
    assert_eq!((ended.busy_percent[0], ended.transfer_percent[0]), (50, 20));

    let detail = job.view(Window { from_us: Some(10_000_000), to_us: Some(10_999_999), ..Window::default() });
    assert_eq!((detail.ended.task.len(), detail.merged_us), (4000, 0));
}

#[test]
fn below_one_bar_a_row_nothing_is_left_out() {
    let bars = finished_job(30_000, 10_000, |_| {}).view(Window { limit: Some(0), ..Window::default() }).ended;
    assert_eq!(bars.count, [3; 10_000]);
}

#[test]
fn a_report_has_every_bar_of_a_hundred_thousand_tasks() {
    assert_eq!(finished_job(100_000, 8, |_| {}).for_report().ended.count, [1; 100_000]);
    assert!(finished_job(200_000, 8, |_| {}).for_report().ended.count.len() <= LIMIT_MAX);
}
