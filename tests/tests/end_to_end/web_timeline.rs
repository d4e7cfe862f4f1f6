//! The execution monitor's data, through the API.

use gleaner_tests::{Api, Grid, Sample, wait_until};
use serde_json::{Value, json};

fn numbers(bars: &Value, column: &str) -> Vec<u64> {
    bars[column].as_array().unwrap().iter().map(|number| number.as_u64().unwrap()).collect()
}

fn wait_for_open(api: &Api, states: Value) -> Value {
    wait_until("the open attempts are as wanted", || {
        Some(api.get("/api/jobs/1/timeline").json()).filter(|timeline| timeline["open"]["state"] == states)
    })
}

#[test]
fn a_timeline_shows_each_attempt_on_its_core_and_outlives_a_restart() {
    let mut grid = Grid::start(0);
    grid.add_client("--cores 2");
    grid.admin.script("task.sh", "case $1 in 1) sleep 600 ;; 2) sleep 0.3 ;; 3) exit 1 ;; esac");
    grid.admin.run("gleaner run --array 1-4 --detach -- ./task.sh {}").succeeds();
    wait_until("three tasks have ended", || (grid.finished(1) == 2).then_some(()));
    let api = grid.api(&grid.admin);
    let before = wait_for_open(&api, json!(["started"]));
    let (ended, long_core) = (&before["ended"], numbers(&before["open"], "first_core")[0]);
    assert_eq!([&ended["task"], &ended["state"]], [&json!([2, 3, 4]), &json!(["finished", "failed", "finished"])]);
    assert_eq!((numbers(ended, "first_core"), numbers(ended, "cores")), (vec![1 - long_core; 3], vec![1; 3]));
    assert!(numbers(ended, "compute_us")[0] >= 300_000);
    assert_eq!([&before["workers"][0]["name"], &before["workers"][0]["cores"]], [&json!("pc0"), &json!(2)]);

    grid.restart_coordinator();
    let api = grid.api(&grid.admin);
    let after = wait_for_open(&api, json!(["started"]));
    assert_eq!([&after["ended"], &after["workers"]], [ended, &before["workers"]]);
    assert!(
        numbers(&after["open"], "leased_us")[0] < before["now_us"].as_u64().unwrap(),
        "it began before the restart"
    );

    grid.admin.run("gleaner job cancel 1").succeeds();
    let news = api.get(&format!("/api/jobs/1/timeline?cursor={}&known_workers=1", before["cursor"])).json();
    assert_eq!([&news["ended"]["state"], &news["open"]["task"]], [&json!(["cancelled"]), &json!([])]);
    assert_eq!((numbers(&news["ended"], "first_core"), &news["workers"]), (vec![long_core], &json!([])));
    let merged = api.get("/api/jobs/1/timeline?limit=1").json();
    assert_eq!(numbers(&merged["ended"], "count").iter().sum::<u64>(), 4);
    assert!(merged["merged_us"] != 0 && merged["ended"]["state"].as_array().unwrap().contains(&json!("failed")));

    api.get("/api/jobs/1/timeline?from_us=soon").fails(400, "from_us");
    grid.api(&grid.submitter()).get("/api/jobs/1/timeline").fails(404, "no job 1");
    grid.admin.run("gleaner job forget 1").succeeds();
    api.get("/api/jobs/1/timeline").fails(404, "no job 1");
}

#[test]
fn a_sorts_transfers_are_apart_from_its_computing() {
    let grid = Grid::start(1);
    let input = Sample::new("u64", 400_000).input;
    grid.admin.pipe(&input, "gleaner sort --format u64 --plan tournament --blocks 2").succeeds();
    let bars = grid.api(&grid.admin).get("/api/jobs/1/timeline").json()["ended"].take();
    assert_eq!(numbers(&bars, "cores"), [1; 3]);
    for phase in ["fetch_us", "compute_us", "deliver_us"] {
        assert!(numbers(&bars, phase).iter().all(|time| *time > 0), "{bars}");
    }
}
