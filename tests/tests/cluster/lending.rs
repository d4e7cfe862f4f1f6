//! `gleaner-cluster join`.

use crate::{processes, start_with};
use gleaner_tests::{Desk, Grid, wait_until};
use rustix::process::Signal;

#[test]
fn lent_nodes_work_for_the_grid_until_they_are_stopped_or_their_time_is_up() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    let lending =
        start_with(&desk, "gleaner-cluster --nodes 2 join --label lent", ("GLEANER_INVITE", &grid.invite("--uses 2")));
    ["local1", "local2"].iter().for_each(|name| drop(grid.wait_for_worker(name, |state| state != "offline")));
    assert_eq!(grid.admin.run("gleaner run --array 1-3 --needs lent -- echo {}").text(), "1\n2\n3\n");
    lending.signal(Signal::INT);
    ["local1", "local2"].iter().for_each(|name| drop(grid.wait_for_worker(name, |state| state == "offline")));
    wait_until("nothing is left", || (processes(&desk).is_empty() && desk.listing().is_empty()).then_some(()));

    desk.run(&format!("gleaner-cluster --time-limit 1s join {}", grid.invite(""))).succeeds();
    // On a slow machine the time may be up before the second node is refused.
    let lend = |limit| desk.run(&format!("gleaner-cluster --nodes 2 --time-limit {limit} join {}", grid.invite("")));
    ["1s", "5s", "25s"].iter().map(lend).find(|outcome| outcome.code != Some(0)).unwrap().fails(1, "--uses");
    assert!(desk.listing().is_empty());
}
