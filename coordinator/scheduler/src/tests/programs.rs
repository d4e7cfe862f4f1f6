//! Matching, fairness and judging, for jobs that run programs.

use super::grid::{Grid, LEASE};
use crate::bags::{Builtin, Launch, Pairs, Shipment, Shipped, Sweep, pair};
use fastrand::Rng;
use gleaner_core::{Encoded, Failure, JobId, JobState, Sequence, WorkerId};
use gleaner_parameters::{Parameters, Template};
use std::collections::BTreeSet;

fn launch() -> Launch {
    let (environment, shipments) = Default::default();
    Launch { command: Template::literal("true".into()), environment, shipments, timeout: None, collects_answers: false }
}

pub fn sweep(tasks: u64) -> Builtin {
    Builtin::Sweep(Sweep {
        launch: launch(),
        parameters: Parameters::array(&format!("1-{tasks}")).unwrap(),
        tasks,
        files: Vec::new(),
    })
}

pub fn workers_of(grid: &Grid, job: JobId) -> Vec<u64> {
    grid.running.iter().filter(|(_, lease)| lease.ticket.job == job).map(|(worker, _)| worker.0).collect()
}

pub fn failures(grid: &Grid, job: JobId) -> Vec<Option<String>> {
    grid.scheduler
        .reports(job, Sequence::SoFar, 0, |_| String::new())
        .map(|(_, report)| report.outcome.failure)
        .collect()
}

#[test]
fn cores_that_go_to_another_grid_get_no_tasks_and_are_no_unmet_need() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| (capacity.cores, capacity.cores_elsewhere) = (4, 3));
    let small = grid.submit_programs(&sweep(9), 0, |_| {});
    let large = grid.submit_programs(&sweep(1), 0, |rules| rules.needs.cores = 4);
    assert_eq!([small, large].map(|job| workers_of(&grid, job)), [vec![0], vec![]]);
    assert!(grid.status(large).reason.unwrap().contains("busy"));
}

#[test]
fn plain_tasks_leave_rare_workers_free_and_each_need_is_met_or_named() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.gpus = 1);
    grid.add_worker(|capacity| capacity.labels = ["matlab".into()].into());
    grid.add_worker(|capacity| capacity.memory_bytes = 64 << 30);
    grid.add_worker(|capacity| (capacity.platform, capacity.cores) = ("windows-x86_64".into(), 4));
    grid.add_worker(|capacity| capacity.runs_programs = false);
    grid.add_worker(|_| {});
    let jobs = [
        grid.submit_programs(&sweep(1), 0, |_| {}),
        grid.submit_programs(&sweep(9), 0, |rules| rules.needs.gpus = 1),
        grid.submit_programs(&sweep(9), 0, |rules| rules.needs.labels = ["matlab".into(), "os=linux".into()].into()),
        grid.submit_programs(&sweep(9), 0, |rules| rules.needs.memory_bytes = Some(64 << 30)),
        grid.submit_programs(&sweep(9), 0, |rules| {
            (rules.needs.platforms, rules.needs.cores) = (vec!["windows".into()], 2)
        }),
    ];
    assert_eq!(jobs.map(|job| workers_of(&grid, job)), [vec![5], vec![0], vec![1], vec![2], vec![3, 3]]);
    let waiting = [
        (grid.submit_programs(&sweep(1), 0, |rules| rules.needs.gpus = 2), "2 GPUs"),
        (grid.submit_programs(&sweep(1), 0, |rules| rules.needs.cores = 5), "5 cores"),
        (
            grid.submit_programs(&sweep(1), 0, |rules| rules.needs.platforms = vec!["macos".into()]),
            "the platform macos",
        ),
        (grid.submit_programs(&sweep(1), 0, |rules| rules.needs.labels = ["ansys".into()].into()), "the labels ansys"),
        (grid.submit_programs(&sweep(1), 0, |_| {}), "busy"),
    ];
    for (job, cause) in waiting {
        assert!(grid.status(job).reason.unwrap().contains(cause), "{cause}");
    }
}

#[test]
fn users_share_evenly_and_priority_orders_only_ones_own_jobs() {
    let mut grid = Grid::new(6);
    let low = grid.submit_programs(&sweep(100), 1, |_| {});
    let high = grid.submit_programs(&sweep(100), 1, |rules| rules.priority = 9);
    let other = grid.submit_programs(&sweep(100), 2, |rules| rules.priority = -9);
    (0..12).for_each(|_| grid.end_program(0, Ok("")));
    assert_eq!([low, high, other].map(|job| workers_of(&grid, job).len()), [0, 3, 3]);
}

#[test]
fn small_tasks_do_not_starve_a_large_one() {
    let mut grid = Grid::new(0);
    grid.add_worker(|capacity| capacity.cores = 4);
    grid.submit_programs(&sweep(100), 1, |_| {});
    let large = grid.submit_programs(&sweep(1), 2, |rules| rules.needs.cores = 4);
    (0..4).for_each(|_| grid.end_program(0, Ok("")));
    assert_eq!(workers_of(&grid, large), [0]);
}

#[test]
fn a_straggler_gets_one_copy_and_the_first_result_stops_the_other() {
    let mut grid = Grid::new(3);
    let job = grid.submit_programs(&sweep(2), 0, |_| {});
    grid.end_program(1, Ok(""));
    assert_eq!(workers_of(&grid, job), [0]);
    (0..4).for_each(|_| grid.pass(LEASE / 2, None));
    assert_eq!(workers_of(&grid, job), [0, 1]);
    grid.end_program(1, Ok(""));
    assert!(grid.running.is_empty() && grid.status(job).state == JobState::Finished);
}

#[test]
fn a_broken_worker_fails_no_task_and_is_quarantined_but_a_broken_program_blames_nobody() {
    for is_program_broken in [false, true] {
        let mut grid = Grid::new(2);
        let job = grid.submit_programs(&sweep(50), 0, |_| {});
        while !grid.running.is_empty() {
            // The broken worker is the faster.
            let attempt = grid.running.iter().position(|(worker, _)| worker.0 == 0).unwrap_or(0);
            let fails = is_program_broken || grid.running[attempt].0.0 == 0;
            grid.end_program(attempt, if fails { Err("exit status 1") } else { Ok("") });
        }
        let quarantined = [0, 1].map(|worker| grid.scheduler.worker(WorkerId(worker)).unwrap().quarantine.is_some());
        let tasks = grid.status(job).tasks;
        let expected = if is_program_broken { ([false, false], 0, 20, 30) } else { ([true, false], 50, 0, 0) };
        assert_eq!((quarantined, tasks.finished, tasks.failed, tasks.cancelled), expected);
    }
}

#[test]
fn being_preempted_is_no_failure_and_the_checkpoint_goes_with_the_task() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(1), 0, |rules| rules.retries = Some(0));
    for step in 1..30 {
        grid.save_checkpoint(0, &"x".repeat(step));
        grid.commit();
        grid.restart();
        if step % 2 == 0 {
            grid.fail(0, Failure::Interrupted)
        } else {
            grid.reboot_worker(WorkerId(0))
        }
        assert_eq!((grid.running[0].1.checkpoint.unwrap().bytes, grid.blocks_held()), (step as u64, 1));
    }
    grid.end_program(0, Ok(""));
    assert_eq!((grid.status(job).state, grid.blocks_held()), (JobState::Finished, 2));
}

#[test]
fn verifying_takes_two_workers_that_agree() {
    for (answers, failure) in [(&["a", "a"][..], false), (&["a", "b", "a"], false), (&["a", "b", "c"], true)] {
        let mut grid = Grid::new(1);
        let job = grid.submit_programs(&sweep(1), 0, |rules| rules.verify = true);
        for (worker, answer) in answers.iter().enumerate() {
            if worker > 0 {
                assert!(grid.status(job).reason.unwrap().contains("needs another worker"));
                grid.add_worker(|_| {});
            }
            assert_eq!(workers_of(&grid, job), [worker as u64]);
            grid.end_program(0, Ok(answer));
        }
        assert_eq!(failures(&grid, job)[0].is_some(), failure);
    }
}

#[test]
fn a_retry_runs_only_what_did_not_finish() {
    let mut grid = Grid::new(1);
    let job = grid.submit_programs(&sweep(4), 0, |rules| rules.retries = Some(1));
    [Ok(""), Err("bad"), Err("bad"), Ok("")].into_iter().for_each(|ending| grid.end_program(0, ending));
    grid.scheduler.cancel(job);
    grid.settle();
    grid.commit();
    grid.restart();
    assert!(grid.scheduler.retry(job, [1; 16], Encoded::new(&sweep(5)), Vec::new()).is_err());
    grid.scheduler.retry(job, [1; 16], Encoded::new(&sweep(4)), Vec::new()).unwrap();
    grid.settle();
    for task in [1, 3] {
        assert_eq!(grid.running[0].1.ticket.task.0, task);
        grid.end_program(0, Ok(""));
    }
    let status = grid.status(job);
    assert_eq!((status.state, status.tasks.finished, status.tasks.failed), (JobState::Finished, 4, 0));
    assert!(grid.scheduler.retry(job, [2; 16], Encoded::new(&sweep(4)), Vec::new()).is_err());
}

#[test]
fn every_pair_runs_once_and_files_move_seldom() {
    let mut random = Rng::with_seed(1);
    for (files, workers) in [(2, 3), (3, 1), (7, 2), (60, 16)] {
        let mut grid = Grid::new(workers);
        let file = Shipment {
            names: Vec::new(),
            source: String::new(),
            content: Shipped::Local("file".into()),
            platform: None,
            is_environment: false,
        };
        let tasks = Pairs::count(files);
        let job = grid.submit_programs(
            &Builtin::Pairs(Pairs { launch: launch(), files: vec![file; files], tasks }),
            0,
            |_| {},
        );
        let (mut seen, mut moves) = (BTreeSet::new(), BTreeSet::new());
        while let Some(attempt) = random.choice(0..grid.running.len().min(3)) {
            let (worker, [first, second]) = (grid.running[attempt].0, pair(grid.running[attempt].1.ticket.task, files));
            assert!(first < second && second < files && seen.insert((first, second)));
            moves.extend([(worker, first), (worker, second)]);
            grid.end_program(attempt, Ok(""));
            if seen.len() % 500 == 3 {
                grid.commit();
                grid.restart();
            }
        }
        assert_eq!((seen.len() as u64, grid.status(job).state), (tasks, JobState::Finished));
        // Handed out in turn, nearly every file would go to every worker.
        assert!(workers < 16 || moves.len() < files * 16 / 2, "{} moves", moves.len());
    }
}

#[test]
fn every_task_gets_one_result_and_no_block_leaks_whatever_goes_wrong() {
    for seed in 0..200 {
        println!("seed {seed}");
        let (mut grid, mut random) = (Grid::new(3), Rng::with_seed(seed));
        let job = grid.submit_programs(&sweep(12), 0, |rules| rules.verify = seed % 3 == 0);
        grid.commit();
        for step in 0.. {
            assert!(step < 5000, "the job does not end");
            if grid.status(job).state != JobState::Running {
                break;
            }
            match (random.u8(..if step < 150 { 18 } else { 8 }), random.choice(0..grid.running.len())) {
                (0, _) => grid.commit(),
                (8, _) => grid.restart(),
                (9, _) => grid.pass(LEASE, Some(WorkerId(random.u64(..3)))),
                (10, _) => grid.reboot_worker(WorkerId(random.u64(..3))),
                (11, _) => grid.lose_an_output(&mut random),
                (12, Some(attempt)) => grid.fail(attempt, Failure::Error("no disk".into())),
                (13, Some(attempt)) => grid.end_program(attempt, Err("exit status 1")),
                (14, Some(attempt)) => grid.save_checkpoint(attempt, &step.to_string()),
                (15, Some(attempt)) => grid.end_program(attempt, Ok("odd")),
                (_, Some(attempt)) => grid.end_program(attempt, Ok("same")),
                (_, None) => grid.pass(LEASE * 9, None),
            }
        }
        let (tasks, failures) = (grid.status(job).tasks, failures(&grid, job));
        assert_eq!((tasks.finished + tasks.failed, failures.len()), (12, 12));
        assert_eq!(failures.iter().flatten().count() as u64, tasks.failed);
        grid.scheduler.forget(job);
        grid.settle();
        assert_eq!(grid.blocks_held(), 0);
    }
}
