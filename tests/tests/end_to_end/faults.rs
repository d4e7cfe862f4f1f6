//! Killed processes and damaged disks.

use fastrand::Rng;
use gleaner_tests::{Desk, Grid, Process, Sample, flip, wait_until};
use rustix::process::Signal;
use std::fs;
use std::path::Path;

/// `None` until the job has been submitted.
fn tasks_finished(grid: &Grid) -> Option<u64> {
    grid.admin.run("gleaner jobs --json").json()[0]["tasks"]["finished"].as_u64()
}

/// Strikes during the upload, then again after every few tasks, and during the download.
fn sort_under_fire(seed: u64, plan: &str, strike: impl Fn(&mut Grid, &mut Rng)) {
    let (mut grid, sample, mut random) = (Grid::start(2), Sample::new("lines", 16_000_000), Rng::with_seed(seed));
    let desk = grid.submitter();
    desk.write("in", &sample.input);
    let mut sort = desk.start(&format!("gleaner sort in -o out --json --memory 24M {plan}"));
    wait_until("the upload begins", || grid.block_files().first().cloned());
    let mut strikes = 0;
    while !sort.has_ended() {
        let before = tasks_finished(&grid);
        strike(&mut grid, &mut random);
        strikes += 1;
        assert!(tasks_finished(&grid) >= before, "finished tasks were lost");
        let next = Some(before.unwrap_or(0) + random.u64(1..20));
        wait_until("the job goes on", || (sort.has_ended() || tasks_finished(&grid) >= next).then_some(()));
    }
    let job = sort.finish().json();
    assert!(strikes > 1 && desk.read("out") == sample.sorted, "after {strikes} strikes");
    assert_eq!((&job["id"], &job["tasks"]["finished"]), (&1.into(), &job["tasks"]["total"]));
    desk.run("gleaner job forget 1").succeeds();
    wait_until("no block is left", || grid.block_files().is_empty().then_some(()));
}

const PLANS: [&str; 2] = ["--plan tournament --blocks 14", "--blocks 120"];

#[test]
fn a_job_survives_killed_clients() {
    for (plan, seed) in PLANS.into_iter().zip(1..) {
        sort_under_fire(seed, plan, |grid, random| {
            let victim = random.usize(..2);
            grid.restart_client(victim, "");
        });
    }
}

#[test]
fn a_job_survives_a_killed_coordinator() {
    for (plan, seed) in PLANS.into_iter().zip(3..) {
        sort_under_fire(seed, plan, |grid, _| {
            grid.restart_coordinator();
        });
    }
}

#[test]
fn a_job_survives_everything_being_killed_at_once() {
    for (plan, seed) in PLANS.into_iter().zip(5..) {
        sort_under_fire(seed, plan, |grid, _| {
            grid.coordinator = None;
            grid.clients.iter_mut().for_each(|(client, _)| *client = None);
            (0..2).for_each(|client| grid.start_client(client, ""));
            grid.start_coordinator();
        });
    }
}

/// The only client holds leases and is frozen.
fn stall(grid: &mut Grid, sample: &Sample) -> Process {
    let client = grid.clients[0].0.take().unwrap();
    grid.admin.write("in", &sample.input);
    client.signal(Signal::STOP);
    grid.admin.run("gleaner sort in --plan tournament --blocks 30 --detach").succeeds();
    client.stop_once("some tasks finish", || grid.finished(1) > 0);
    assert_eq!(grid.job(1)["state"], "running");
    client
}

#[test]
fn the_tasks_of_a_silent_client_run_elsewhere() {
    let (mut grid, sample) =
        (Grid::start_at(Desk::default(), "--local-cores 0 --lease 2s", 1), Sample::new("lines", 500_000));
    let frozen = stall(&mut grid, &sample);
    grid.add_client("");
    assert!(grid.admin.run("gleaner job fetch 1").succeeds() == sample.sorted);
    assert_ne!(grid.job(1)["tasks"]["retried"], 0);
    frozen.signal(Signal::CONT);
    grid.wait_for_worker("pc0", |state| state == "idle");
    wait_until("its cache is erased", || grid.cached_files().is_empty().then_some(()));
}

#[test]
fn a_client_that_is_stopped_hands_its_tasks_back_at_once() {
    let (mut grid, sample) =
        (Grid::start_at(Desk::default(), "--local-cores 0 --lease 1h", 1), Sample::new("lines", 500_000));
    let client = stall(&mut grid, &sample);
    client.signal(Signal::TERM);
    client.signal(Signal::CONT);
    client.finish().succeeds();
    assert!(grid.cached_files().is_empty());
    grid.add_client("");
    assert!(grid.admin.run("gleaner job fetch 1").succeeds() == sample.sorted);
}

#[test]
fn an_upload_resumes_when_the_command_is_run_again() {
    let (mut grid, sample) = (Grid::start(1), Sample::new("lines", 16_000_000));
    grid.admin.write("in", &sample.input);
    let line = "gleaner sort in -o out --memory 1M --threads 2";
    let sort = grid.admin.start(line);
    // Each of its threads sends a block only once its last is durable.
    sort.stop_once("some blocks arrive", || grid.block_files().len() > 5);
    drop(sort);
    grid.restart_coordinator();
    assert_eq!(grid.admin.run("gleaner jobs --json").line(), "[]");
    let again = grid.admin.run(line);
    assert!(again.stderr.contains("were already on the coordinator"), "{}", again.stderr);
    assert!(grid.admin.read("out") == sample.sorted);
}

#[test]
fn damaged_or_missing_blocks_are_made_again() {
    let sample = Sample::new("lines", 500_000);
    let damages: [fn(&Path); 2] = [|path| flip(path, |_| 3).unwrap(), |path| fs::remove_file(path).unwrap()];
    for damage in damages {
        let mut grid = Grid::start(1);
        drop(stall(&mut grid, &sample));
        grid.coordinator = None;
        // The first 30 are the job's inputs.
        grid.block_files()[30..].iter().filter(|path| path.metadata().unwrap().len() > 3).for_each(|path| damage(path));
        grid.start_coordinator();
        grid.start_client(0, "");
        assert!(grid.admin.run("gleaner job fetch 1").succeeds() == sample.sorted);
    }
}

#[test]
fn damage_that_cannot_be_mended_fails_the_job_and_never_reaches_the_output() {
    let mut grid = Grid::start(0);
    grid.admin.pipe(b"one\ntwo\n", "gleaner sort --detach -o out").succeeds();
    flip(&grid.block_files()[0], |_| 3).unwrap();
    grid.add_client("");
    grid.admin.run("gleaner job fetch 1").fails(1, "an input was damaged");

    grid.admin.pipe(b"two\none\n", "gleaner sort --detach -o out").succeeds();
    grid.admin.run("gleaner job wait 2").succeeds();
    flip(grid.block_files().last().unwrap(), |_| 3).unwrap();
    grid.admin.run("gleaner job fetch 2").fails(1, "the result was damaged");
    assert_eq!(grid.admin.listing(), ["grid"]);
}
