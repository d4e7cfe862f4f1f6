//! The owner comes first.

use crate::tray::Tray;
use gleaner_channel::Presence;
use gleaner_tests::{Desk, Grid, Sample, processes_with, signal, stat_field, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::fs;
use std::time::Duration;

/// The machine that runs the tests is busy, and may be a laptop.
const TEST_RULES: &str = "other_load = '100%'\non_battery = true\nidle_after = '2s'\n";

/// A grid with one client that minds its owner, and a task of two processes that run until they are ended.
struct Office {
    grid: Grid,
    seconds: String,
    tray: Tray,
}

impl Office {
    fn at_work(number: u32, policy: &str, options: &str) -> Self {
        let mut grid = Grid::start(1);
        grid.set_policy(&format!("{TEST_RULES}{policy}"));
        let (client, desk) = &mut grid.clients[0];
        *client = None;
        client.insert(desk.start("gleaner-client run --headless --cores 1")).wait_for_message("connected");
        let tray = Tray::of(desk);
        let seconds = format!("70{number}.{}", std::process::id());
        grid.admin.script("task.sh", &format!("setsid sleep {seconds} & sleep {seconds}"));
        grid.admin.run(&format!("gleaner run --detach {options} -- ./task.sh")).succeeds();
        let mut office = Self { grid, seconds, tray };
        office.wait_for_task(Duration::MAX, "SS");
        office
    }

    /// Goes on reporting this time since input, until the task's processes are in these states.
    fn wait_for_task(&mut self, idle: Duration, states: &str) {
        let what = format!("the task's processes are `{states}`");
        self.tray.report_until(Presence::Idle(idle), &what, || states_of(&self.seconds) == states);
    }
}

fn states_of(argument: &str) -> String {
    processes_with(argument).into_iter().filter_map(|pid| stat_field(pid, 3)).collect()
}

fn status(desk: &Desk) -> Value {
    desk.run("gleaner-client status --json").json()
}

#[test]
fn a_tasks_whole_tree_stands_still_for_the_owner_and_goes_on_afterwards() {
    let mut office = Office::at_work(1, "", "");
    let (pids, working) = (processes_with(&office.seconds), status(&office.grid.clients[0].1));
    assert_eq!(
        [&working["state"], &working["running"][0]["submitter"]],
        [&"working".into(), &office.grid.job(1)["submitter"]]
    );
    office.wait_for_task(Duration::ZERO, "TT");
    office.tray.report_until(Presence::Watching, "the coordinator knows why", || {
        office.grid.wait_for_worker("pc0", |_| true)["reason"] == "someone is using this PC"
    });
    assert_eq!(status(&office.grid.clients[0].1)["reason"], "you are using this PC");
    office.wait_for_task(Duration::MAX, "SS");
    assert_eq!(processes_with(&office.seconds), pids);
    assert_eq!(office.grid.job(1)["tasks"]["retried"], 0);

    office.wait_for_task(Duration::ZERO, "TT");
    office.grid.clients[0].0 = None;
    wait_until("a killed client's frozen task ends", || states_of(&office.seconds).is_empty().then_some(()));
}

#[test]
fn cores_count_as_in_their_owners_use_only_while_the_owner_is_the_cause() {
    let mut office = Office::at_work(8, "", "");
    let (admin, submitter) = (office.grid.api(&office.grid.admin), office.grid.api(&office.grid.submitter()));
    let wait_for_one_core = |office: &mut Office, presence: Presence, which: &str| {
        let mut wanted = json!({"working": 0, "available": 0, "in_owners_use": 0, "unavailable": 0});
        wanted[which] = 1.into();
        office.tray.report_until(presence, &format!("the core is {which}"), || {
            admin.get("/api/overview").json()["cores"] == wanted
        });
    };
    wait_for_one_core(&mut office, Presence::Idle(Duration::MAX), "working");
    wait_for_one_core(&mut office, Presence::Watching, "in_owners_use");
    office.grid.set_policy(&format!("{TEST_RULES}cores = 0"));
    wait_for_one_core(&mut office, Presence::Watching, "unavailable");

    let history = admin.get("/api/workers/pc0").json()["history"].take();
    assert_eq!([&history[1]["state"], &history[1]["reason"]], ["waiting", "someone is using this PC"]);
    let seen = submitter.get("/api/workers/pc0").json();
    assert!(seen["state"] == "waiting" && seen["history"].is_null() && seen["record"].is_null(), "{seen}");
    assert!(admin.get("/api/overview").json()["chart"]["cores_in_owners_use"].is_array());
    assert!(submitter.get("/api/overview").json()["chart"].is_null());
}

#[test]
fn tasks_go_back_when_the_owner_stays_and_that_is_never_their_fault() {
    let mut office = Office::at_work(2, "resume_within = '100ms'", "--retries 0");
    for round in 1..=5 {
        office.wait_for_task(Duration::ZERO, "");
        wait_until("the task is back", || (office.grid.job(1)["tasks"]["retried"] == round).then_some(()));
        office.grid.set_policy(&TEST_RULES.replace("2s", "0s"));
        office.wait_for_task(Duration::MAX, "SS");
        office.grid.set_policy(&format!("{TEST_RULES}resume_within = '100ms'"));
    }
    assert_eq!(office.grid.job(1)["state"], "running");
}

#[test]
fn a_task_that_a_shutdown_reaches_before_its_client_has_not_failed() {
    let mut office = Office::at_work(3, "", "--retries 0");
    let pids = processes_with(&office.seconds);
    pids.iter().for_each(|pid| signal(*pid, Signal::TERM));
    wait_until("the task has ended", || states_of(&office.seconds).is_empty().then_some(()));
    let client = office.grid.clients[0].0.take().unwrap();
    client.signal(Signal::TERM);
    client.finish().succeeds();
    let job = office.grid.job(1);
    assert!(job["state"] == "running" && job["tasks"]["failed"] == 0, "{job}");
}

#[test]
fn every_process_of_a_task_has_the_lowest_priority() {
    const SCHED_IDLE: &str = "5";
    let office = Office::at_work(4, "", "");
    for pid in processes_with(&office.seconds) {
        assert_eq!([19, 41].map(|field| stat_field(pid, field).unwrap()), ["19", SCHED_IDLE]);
        let is_lowered =
            || fs::read_to_string(format!("/proc/{pid}/autogroup")).ok().is_none_or(|it| it.ends_with("nice 19\n"));
        wait_until("its session has the lowest weight", || is_lowered().then_some(()));
    }
}

#[test]
fn tasks_share_one_session_but_no_task_can_join_a_group_that_is_not_its_own() {
    let mut grid = Grid::start(0);
    grid.add_client("--cores 2");
    let (seconds, join) = (format!("707.{}", std::process::id()), "setpgrp(0, $ARGV[0]) or print $!");
    grid.admin.run(&format!("gleaner run --detach -- sleep {seconds}")).succeeds();
    let neighbour = wait_until("a task runs", || processes_with(&seconds).pop());
    let run = |script: &str| {
        grid.admin.script("task.sh", script);
        grid.admin.run("gleaner run -- ./task.sh").line()
    };
    assert_eq!(stat_field(neighbour, 6), Some(run("exec cut -d' ' -f6 /proc/self/stat")));
    for group in [neighbour.to_string(), "$PPID".into()] {
        assert_eq!(run(&format!("perl -e '{join}' {group}")), "Operation not permitted");
    }
    assert_eq!(run("bash -c 'set -m; echo pipeline | cat' 2>&1"), "pipeline");
}

#[test]
fn a_pause_outlasts_a_restart_and_the_contribution_is_kept() {
    let mut grid = Grid::start(1);
    grid.admin.run("gleaner run --array 1-3 -- true").succeeds();
    assert!(grid.clients[0].1.run("gleaner-client pause").text().starts_with("paused: until "));
    assert!(grid.clients[0].1.run("gleaner-client pause --until-tomorrow").text().contains("06:00\n"));
    grid.clients[0].0 = None;
    grid.clients[0].1.run("gleaner-client status").fails(1, "no client is running");
    grid.start_client(0, "");
    grid.client(0).wait_for_message("connected");
    let mut run = grid.admin.start("gleaner run -- true");
    run.wait_for_message("no worker is available");
    assert!(!run.has_ended() && status(&grid.clients[0].1)["state"] == "paused");
    grid.clients[0].1.run("gleaner-client resume").succeeds();
    run.finish().succeeds();
    assert_eq!(status(&grid.clients[0].1)["contributed"]["tasks"], 4);

    grid.coordinator = None;
    wait_until("it is offline", || (status(&grid.clients[0].1)["state"] == "offline").then_some(()));
}

#[test]
fn the_policy_sets_limits_by_label_and_an_owner_can_only_lower_them() {
    let mut grid = Grid::start(0);
    grid.add_client("--cores 8 --label lab");
    grid.add_client("--cores 8");
    let policy = "# Ours\ncores = 4\ndisk = '1G'\n[[label.lab.schedule]]\ncores = '25%'\n[label.off]\ncores = 0\n";
    grid.admin.pipe(b"cores = 'many'", "gleaner policy set -").fails(2, "standard input:1:9: `cores` must be");
    grid.admin.pipe(b"\n", "gleaner policy set -").fails(2, "is empty");
    grid.submitter().pipe(policy.as_bytes(), "gleaner policy set -").fails(1, "has the role submitter");
    grid.set_policy(policy);
    grid.restart_coordinator();
    assert_eq!(grid.admin.run("gleaner policy show").text(), policy);
    let wait_for_cores = |name, cores: u64| grid.wait_for_worker_with(name, |worker| worker["cores"] == cores);
    wait_for_cores("pc0", 2);
    assert!(wait_for_cores("pc1", 4)["disk_bytes"].as_u64() <= Some(1 << 30));

    let owner = &grid.clients[1].1;
    for (limit, cores) in [("--cores 25%", 2), ("--cores 100%", 4), ("--cores 1%", 1), ("--clear", 4)] {
        owner.run(&format!("gleaner-client limit {limit}")).succeeds();
        wait_for_cores("pc1", cores);
    }
    grid.admin.run("gleaner worker label pc* --add OFF").succeeds();
    grid.wait_for_worker_with("pc1", |worker| worker["reason"].as_str().is_some_and(|it| it.contains("no cores")));
    grid.admin.run("gleaner worker label pc0 --remove off").succeeds();
    wait_for_cores("pc0", 2);
}

#[test]
fn fewer_cores_send_back_only_the_tasks_that_no_longer_fit() {
    let (mut grid, seconds) = (Grid::start(0), format!("705.{}", std::process::id()));
    grid.set_policy("memory = '3G'");
    grid.add_client("--cores 3");
    grid.wait_for_worker("pc0", |state| state == "idle");
    grid.admin.run(&format!("gleaner run --detach --array 1-3 -- sleep {seconds}")).succeeds();
    let wait_for =
        |count| wait_until("so many run", || Some(processes_with(&seconds)).filter(|pids| pids.len() == count));
    let before = wait_for(3);
    grid.set_policy("memory = '3G'\ncores = 2");
    assert!(wait_for(2).iter().all(|pid| before.contains(pid)));
    grid.set_policy("memory = '3G'");
    wait_for(3);
    assert_eq!(grid.job(1)["tasks"]["retried"], 1);
}

#[test]
fn time_that_a_task_stands_still_does_not_count_towards_its_timeout() {
    let mut office = Office::at_work(6, "", "--timeout 6s --retries 0");
    office.wait_for_task(Duration::ZERO, "TT");
    let frozen_at = office.grid.job(1)["seconds"].as_f64().unwrap();
    while office.grid.job(1)["seconds"].as_f64().unwrap() < frozen_at + 6.0 {
        office.wait_for_task(Duration::ZERO, "TT");
    }
    office.wait_for_task(Duration::MAX, "SS");
    assert_eq!(office.grid.job(1)["state"], "running");
    office.wait_for_task(Duration::MAX, "");
    office.grid.admin.run("gleaner job fetch 1 --wait -o out").fails(1, "timed out");
    let seconds: f64 = office.grid.admin.column("out", "seconds")[0].parse().unwrap();
    assert!(seconds < office.grid.job(1)["seconds"].as_f64().unwrap() - 5.0, "nor towards its own time");
}

#[test]
fn the_policys_bandwidth_holds_a_transfer_back() {
    let grid = Grid::start(1);
    grid.set_policy("bandwidth = '8 Mbit/s'\ndisk = '1G'");
    grid.wait_for_worker_with("pc0", |worker| worker["disk_bytes"].as_u64() <= Some(1 << 30));
    grid.admin.write("in", Sample::new("u64", 1_000_000).input);
    let job = grid.admin.run("gleaner sort in --format u64 -o out --json").json();
    let least_seconds = job["bytes_to_workers"].as_f64().unwrap() / 1e6;
    assert!(least_seconds > 0.5 && job["seconds"].as_f64().unwrap() > least_seconds, "{job}");
}
