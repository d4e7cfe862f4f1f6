//! Jobs on a healthy grid.

use crate::embedded::system_sort;
use gleaner_tests::{Desk, FORMATS, Grid, Sample, awkward_lines, wait_until};
use rustix::process::Signal;

#[test]
fn every_format_sorts_under_every_plan_and_nothing_is_left_behind() {
    let grid = Grid::start(2);
    let desk = grid.submitter();
    for (format, bytes) in FORMATS.into_iter().flat_map(|format| [0, 3_000_000].map(|bytes| (format, bytes))) {
        let sample = Sample::new(format, bytes);
        desk.write("in", &sample.input);
        for plan in ["auto", "tournament --blocks 3"] {
            let job = desk.run(&format!("gleaner sort in -o out --json --format {format} --plan {plan}")).json();
            assert!(desk.read("out") == sample.sorted, "{bytes} bytes of {format} by {plan}");
            assert_eq!((&job["state"], &job["tasks"]["retried"]), (&"finished".into(), &0.into()));
            desk.run(&format!("gleaner job forget {}", job["id"])).succeeds();
        }
    }
    assert_eq!(desk.run("gleaner jobs --json").line(), "[]");
    wait_until("all blocks are gone", || {
        (grid.block_files().is_empty() && grid.cached_files().is_empty()).then_some(())
    });
}

#[test]
fn awkward_lines_sort_on_the_coordinators_own_cores() {
    let grid = Grid::start_at(Desk::default(), "--local-cores 2", 0);
    grid.admin.write("in", awkward_lines());
    for plan in ["auto", "tournament"] {
        let sorted = grid.admin.pipe(&awkward_lines(), &format!("gleaner sort --memory 4M --plan {plan}")).succeeds();
        assert!(sorted == system_sort(&grid.admin, "in"));
    }
}

#[test]
fn auto_moves_the_data_twice_and_the_cache_spares_a_tournament_some_of_its_sixteen() {
    let (grid, sample) = (Grid::start(2), Sample::new("u64", 8_000_000));
    grid.admin.write("in", &sample.input);
    let crossings = |plan: &str| {
        let job = grid.admin.run(&format!("gleaner sort in -o out --json --format u64 --plan {plan}")).json();
        (job["bytes_to_workers"].as_f64().unwrap() + job["bytes_from_workers"].as_f64().unwrap()) / 8e6
    };
    // The repeats in the sample may be compressed away.
    assert!((1.0..=2.0).contains(&crossings("auto")));
    assert!((4.0..15.0).contains(&crossings("tournament")));
    assert!(["pc0", "pc1"].iter().all(|name| grid.wait_for_worker(name, |_| true)["tasks_finished"] != 0));
}

#[test]
fn a_small_cache_and_little_memory_are_enough() {
    let (mut grid, sample) = (Grid::start(0), Sample::new("lines", 8_000_000));
    grid.add_client("--cache 10M --memory 1M");
    grid.admin.write("in", &sample.input);
    assert!(grid.admin.run("gleaner sort in --plan tournament").succeeds() == sample.sorted);
    let too_large = grid.admin.start("gleaner sort in --blocks 1");
    too_large.wait_for_message("no available worker has 16M of disk");
    grid.add_client("");
    assert!(too_large.finish().succeeds() == sample.sorted);
}

#[test]
fn a_detached_job_waits_for_a_worker_and_is_fetched_to_where_it_was_told() {
    let (mut grid, sample) = (Grid::start(0), Sample::new("lines", 100_000));
    let desk = grid.submitter();
    desk.write("in", &sample.input);
    assert_eq!(desk.run("gleaner sort in -o out --detach").line(), "1");
    assert_eq!(grid.job(1)["reason"], "no worker is available");
    desk.run("gleaner job forget 1").fails(2, "job 1 is running");
    std::fs::remove_file(desk.path("in")).unwrap();
    grid.add_client("");
    assert_eq!(desk.run("gleaner job wait 1 --json").json()["state"], "finished");
    assert!(desk.listing().is_empty());
    desk.run("gleaner job fetch 1").succeeds();
    assert!(desk.read("out") == sample.sorted);
    assert!(grid.admin.run("gleaner job fetch 1").succeeds() == sample.sorted, "an admin does not inherit the -o");
}

#[test]
fn leaving_only_detaches_and_cancelling_ends_the_wait() {
    let grid = Grid::start(0);
    grid.admin.write("in", "b\na\n");
    grid.admin.write("out", "old");
    let sort = grid.admin.start("gleaner sort in -o out");
    sort.wait_for_message("safe to disconnect");
    sort.signal(Signal::TERM);
    assert_ne!(sort.finish().code, Some(0));
    assert_eq!(grid.job(1)["state"], "running");

    let fetch = grid.admin.start("gleaner job fetch 1");
    fetch.wait_for_message("no worker is available");
    assert_eq!(grid.admin.run("gleaner job cancel 1 --json").json()["tasks"]["cancelled"], 1);
    fetch.finish().fails(1, "job 1 was cancelled");
    assert_eq!(
        (grid.admin.read("out"), grid.admin.listing()),
        (b"old".into(), ["grid", "in", "out"].map(String::from).into())
    );
    wait_until("the input is collected", || grid.block_files().is_empty().then_some(()));
}

#[test]
fn local_and_logout_bypass_a_grid_that_cannot_be_reached() {
    let mut grid = Grid::start(0);
    grid.coordinator = None;
    grid.admin.write("in", "b\na\n");
    grid.admin.write("out", "old");
    grid.admin.run("gleaner invite --data grid").fails(1, "no coordinator is serving grid");
    grid.admin.run("gleaner sort in -o out").fails(1, "cannot reach the coordinator at 127.0.0.");
    assert_eq!(grid.admin.read("out"), b"old");
    assert_eq!(grid.admin.run("gleaner sort in --local").succeeds(), b"a\nb\n");
    grid.admin.run("gleaner logout").succeeds();
    assert_eq!(grid.admin.run("gleaner sort in").succeeds(), b"a\nb\n");
    grid.admin.run("gleaner jobs").fails(2, "not logged in");
}

#[test]
fn a_data_folder_serves_one_coordinator_of_its_own_version() {
    let mut grid = Grid::start(0);
    let serve =
        |grid: &Grid, folder: &str| grid.admin.run(&format!("gleaner serve --listen 127.0.0.1:0 --data {folder}"));
    serve(&grid, "grid").fails(2, "another coordinator is serving grid");
    grid.coordinator = None;
    grid.admin.write("grid/gleaner-version", "99\n");
    serve(&grid, "grid").fails(2, "has version 99, and this Gleaner reads version 1");
    grid.admin.write("mine/blocks/1", "precious");
    serve(&grid, "mine").fails(2, "is not Gleaner's");
    assert_eq!(grid.admin.read("mine/blocks/1"), b"precious");
}
