//! The library's examples, embedded and on a grid.

use gleaner_tests::{Desk, Grid, wait_until};

#[test]
fn both_examples_give_the_known_answers_in_both_modes() {
    let grid = Grid::start(2);
    for desk in [&Desk::default(), &grid.admin] {
        assert_eq!(desk.run("examples/primes 1000000").line(), "78498");
        let integral = desk.run("examples/integrate ").line();
        assert!(integral.starts_with("3.1415926536 after") && !integral.contains("after 0"), "{integral}");
    }
    assert_eq!((&grid.job(1)["tasks"]["finished"], &grid.job(2)["state"]), (&100.into(), &"finished".into()));
}

#[test]
fn a_killed_planner_resumes_from_what_the_coordinator_kept() {
    let mut grid = Grid::start(0);
    let planner = grid.admin.start("examples/primes 10000000");
    planner.wait_for_message("GLEANER_RESUME=1");
    wait_until("tasks are fed", || (grid.job(1)["tasks"]["total"] != 0).then_some(()));
    drop(planner);
    grid.add_client("");
    wait_until("they finish", || (grid.job(1)["tasks"]["finished"] == grid.job(1)["tasks"]["total"]).then_some(()));
    grid.restart_coordinator();
    let mut resumed = grid.admin.command("examples/primes 7");
    resumed.env("GLEANER_RESUME", "1");
    assert_eq!(gleaner_tests::Process::start(resumed).finish().line(), "664579");
    assert_eq!(grid.job(1)["tasks"]["finished"], 100);
}
