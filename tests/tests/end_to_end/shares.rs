//! One client that serves two coordinators.

use crate::tray::Tray;
use gleaner_channel::Presence;
use gleaner_tests::{Desk, Diagnosis, Grid, Process, Sample, processes_with, signal, stat_field, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::time::Duration;

struct Shared {
    client: Option<Process>,
    pc: Desk,
    home: Grid,
    other: Grid,
}

impl Shared {
    /// It joins both while its client is not running.
    fn joined(options: &str) -> Self {
        let (pc, home, other) = (Desk::default(), Grid::start(0), Grid::start(0));
        pc.run(&format!("gleaner-client join {}", home.invite("--name pc"))).succeeds();
        pc.run(&format!("gleaner-client join {} --also {options}", other.invite("--name pc"))).succeeds();
        Self { client: None, pc, home, other }
    }

    fn start(&mut self, options: &str) {
        self.client = Some(self.pc.start(&format!("gleaner-client run --headless {options}")));
        for grid in [&self.home, &self.other] {
            grid.wait_for_worker("pc", |state| state != "offline");
        }
    }

    fn wait_for_grids(&self, field: &str, wanted: Value) {
        wait_until(&format!("the grids' {field} is {wanted}"), || {
            let status: Value = serde_json::from_slice(&self.pc.run("gleaner-client status --json").stdout).ok()?;
            (Value::from_iter(status["grids"].as_array()?.iter().map(|grid| grid[field].clone())) == wanted)
                .then_some(())
        });
    }
}

/// A job whose tasks run until they are told to finish.
struct Held(String);

impl Held {
    fn submit(grid: &Grid, number: u32, tasks: u32) -> Self {
        let seconds = format!("81{number}.{}", std::process::id());
        grid.admin.script("held.sh", &format!("sleep {seconds}; true"));
        grid.admin.run(&format!("gleaner run --detach --array 1-{tasks} -- ./held.sh")).succeeds();
        Self(seconds)
    }

    fn running(&self) -> Vec<i32> {
        processes_with(&self.0)
    }

    fn wait_for(&self, count: usize) -> Vec<i32> {
        wait_until(&format!("{count} tasks run"), || Some(self.running()).filter(|pids| pids.len() == count))
    }
}

#[test]
fn one_core_is_divided_by_the_shares() {
    let mut shared = Shared::joined("--share 25");
    for grid in [&shared.home, &shared.other] {
        grid.admin.run("gleaner run --detach --array 1-5000 -- sleep 0.15").succeeds();
    }
    shared.start("--always --cores 1");
    let counts = || [shared.home.finished(1), shared.other.finished(1)];
    let before = wait_until("both are served", || Some(counts()).filter(|counts| !counts.contains(&0)));
    // On a busy machine the tasks differ in length. The unit tests check the exact division.
    wait_until("the home has finished several tasks for each of the other's", || {
        std::thread::sleep(Duration::from_millis(200));
        let now = counts();
        let [home, other] = [now[0] - before[0], now[1] - before[1]];
        (other >= 5 && (5 * other / 2..=10 * other).contains(&home)).then_some(())
    });
}

#[test]
fn an_idle_grids_part_is_lent_and_comes_back_as_tasks_end() {
    let mut shared = Shared::joined("");
    shared.start("--always --cores 2");
    let first = Held::submit(&shared.other, 1, 9);
    let pids = first.wait_for(2);
    let second = Held::submit(&shared.home, 2, 9);
    shared.wait_for_grids("reason", json!(["its turn comes when another grid's tasks end", "at the lowest priority"]));
    wait_until("its tasks are free for other PCs", || (shared.home.job(1)["tasks"]["running"] == 0).then_some(()));
    assert_eq!((first.running(), second.running()), (pids.clone(), vec![]));

    signal(pids[0], Signal::TERM);
    second.wait_for(1);
    assert_eq!(first.running(), [pids[1]]);
    shared.wait_for_grids("state", json!(["working", "working"]));
    let status = shared.pc.run("gleaner-client status").text();
    assert!(
        status.matches("running: 1 task").count() == 2 && status.matches("share 100), working").count() == 2,
        "{status}"
    );

    shared.other.admin.run("gleaner job cancel 1").succeeds();
    second.wait_for(2);
    shared.pc.run("gleaner-client pause").succeeds();
    second.wait_for(0);
    shared.wait_for_grids("state", json!(["paused", "paused"]));
}

#[test]
fn jobs_of_one_number_do_not_mix_and_only_the_home_has_the_openings() {
    let mut shared = Shared::joined("");
    shared.pc.write("open/note", "open ");
    let (open, cache) = (shared.pc.path("open"), shared.pc.home().join("client/cache"));
    shared.start(&format!("--always --cores 2 --allow-read {}", open.display()));
    let script = format!("cat {}/note {}/*/*/*/data 2>/dev/null; cat data; echo", open.display(), cache.display());
    let runs = [(&shared.home, "home"), (&shared.other, "other")].map(|(grid, data)| {
        grid.admin.write("data", data);
        grid.admin.script("task.sh", &script);
        grid.admin.start("gleaner run --array 1-6 --file data -- ./task.sh")
    });
    assert_eq!(runs.map(|run| run.finish().text()), ["open home\n".repeat(6), "other\n".repeat(6)]);

    let sorts = [(&shared.home, "u64"), (&shared.other, "lines")].map(|(grid, format)| {
        let sample = Sample::new(format, 1 << 20);
        grid.admin.write("in", &sample.input);
        (
            grid,
            grid.admin.start(&format!("gleaner sort in -o out --format {format} --plan tournament --blocks 4")),
            sample,
        )
    });
    for (grid, sort, sample) in sorts {
        sort.finish().succeeds();
        assert!(grid.admin.read("out") == sample.sorted);
    }
}

#[test]
fn a_grid_that_dies_or_revokes_the_pc_does_not_disturb_the_other() {
    let mut shared = Shared::joined("");
    shared.start("--always --cores 2");
    let held = Held::submit(&shared.other, 3, 1);
    let pids = held.wait_for(1);
    shared.home.coordinator = None;
    assert_eq!(shared.other.admin.run("gleaner run -- echo served").line(), "served");
    shared.home.start_coordinator();
    assert_eq!(shared.home.admin.run("gleaner run -- echo back").line(), "back");

    let useless = Held::submit(&shared.home, 8, 1);
    useless.wait_for(1);
    shared.home.admin.run("gleaner worker revoke pc").succeeds();
    useless.wait_for(0);
    shared.wait_for_grids("state", json!(["offline", "working"]));
    assert_eq!(shared.other.admin.run("gleaner run -- echo still").line(), "still");
    assert_eq!(held.running(), pids);
    let (diagnosis, other) = (Diagnosis::of(&shared.pc, "gleaner-client doctor"), &shared.other.address);
    diagnosis.finds("session", "warning", &shared.home.address).finds("session", "ok", other).finds(
        "credentials",
        "ok",
        other,
    );
}

#[test]
fn the_homes_rules_hold_for_every_grid_and_a_further_grids_only_for_itself() {
    let mut shared = Shared::joined("");
    shared.home.set_policy("cores = 2\nother_load = '100%'\non_battery = true\nidle_after = '1s'");
    shared.other.set_policy("cores = 4\nidle_after = '0s'");
    shared.start("--cores 4");
    let mut tray = Tray::of(&shared.pc);
    let jobs = [Held::submit(&shared.home, 4, 1), Held::submit(&shared.other, 5, 1)];
    for (idle, states) in [(Duration::MAX, "SS"), (Duration::ZERO, "TT"), (Duration::MAX, "SS")] {
        tray.report_until(Presence::Idle(idle), &format!("the tasks are {states}"), || {
            jobs.iter().flat_map(Held::running).filter_map(|pid| stat_field(pid, 3)).collect::<String>() == states
        });
    }
    shared.other.set_policy("cores = 0");
    jobs[1].wait_for(0);
    assert_eq!(jobs[0].running().len(), 1);

    // They outlast a restart while the home is down.
    shared.other.set_policy("cores = 4");
    shared.home.set_policy("cores = 3\nother_load = '100%'\non_battery = true\nidle_after = '0s'");
    shared.other.wait_for_worker_with("pc", |worker| worker["cores"] == 3);
    shared.pc.run("gleaner-client status").succeeds();
    (shared.client, shared.home.coordinator) = (None, None);
    shared.client = Some(shared.pc.start("gleaner-client run --headless --always --cores 4 --label again"));
    let worker = shared.other.wait_for_worker_with("pc", |it| it["labels"] == json!(["again"]) && it["cores"] != 0);
    assert_eq!(worker["cores"], 3);
}

#[test]
fn grids_come_and_go_while_the_client_runs() {
    let home = Grid::start(1);
    let host = home.address.split(':').next().unwrap();
    let other = Grid::start_on(&format!("{host}:0"), Desk::default(), "--local-cores 0 --no-web", 0);
    let (pc, stranger) = (&home.clients[0].1, Desk::default());
    let also = format!("gleaner-client join {} --also", other.invite("--name pc"));
    stranger.run(&also).fails(2, "no home grid");
    pc.run(&format!("{also} --share 0")).fails(2, "from 1 to 1000");
    pc.run(&format!("gleaner-client join {} --also", home.invite(""))).fails(2, "this PC's home");
    pc.run(&also).succeeds();
    let held = Held::submit(&other, 6, 1);
    let pids = held.wait_for(1);

    let grids = || pc.run("gleaner-client status --json").json()["grids"].clone();
    pc.run(&format!("gleaner-client share {} 300", grids()[0]["id"].as_str().unwrap())).succeeds();
    pc.run(&format!("gleaner-client share {} 7", other.address)).succeeds();
    assert_eq!((&grids()[0]["share"], &grids()[1]["share"], held.running()), (&json!(300), &json!(7), pids));
    pc.run("gleaner-client leave elsewhere").fails(2, &other.address);
    pc.run(&format!("gleaner-client leave {host}")).fails(2, "several");
    pc.run(&format!("gleaner-client leave {}", home.address)).fails(2, "first leave the others");

    pc.run(&format!("gleaner-client leave {}", other.address)).succeeds();
    held.wait_for(0);
    other.wait_for_worker("pc", |state| state == "offline");
    assert_eq!((&other.job(1)["tasks"]["failed"], grids().as_array().unwrap().len()), (&json!(0), 1));
    wait_until("its cache has gone", || {
        (pc.home().join("client/cache").read_dir().unwrap().count() == 1).then_some(())
    });

    // A plain join moves the home, and the old one's tasks go back.
    let old = Held::submit(&home, 7, 1);
    old.wait_for(1);
    pc.run(&format!("gleaner-client join {}", other.invite("--name moved"))).succeeds();
    old.wait_for(0);
    held.wait_for(1);
    pc.run(&format!("gleaner-client leave {}", other.address)).succeeds();
    held.wait_for(0);
    wait_until("it has no grid", || (grids() == json!([])).then_some(()));
}

#[test]
fn a_relays_own_grid_is_served_as_part_of_its_parent_and_not_while_drained() {
    let mut grid = Grid::start(0);
    let relay = grid.add_relay("branch", &[], "");
    grid.add_client_via(&[&relay], "");
    let (admin, held) = (&grid.admin, Held(format!("819.{}", std::process::id())));
    let places = "places = { n = { type = 'int', input = true, tokens = [1] }, out = { type = 'int', output = true } }";
    let call = "take = 'n', net = 'inner.toml', relay = true, with.n = 'n', give.out = 'result.out'";
    admin.write("call.toml", format!("{places}\ntransitions.call = {{ {call} }}"));
    admin.write(
        "inner.toml",
        format!("{places}\ntransitions.work = {{ take = 'n', run = './held.sh', give.out = 'n' }}"),
    );
    admin.script("held.sh", &format!("sleep {}; true", held.0));

    let run = admin.start("gleaner flow run call.toml");
    let pids = held.wait_for(1);
    let status = grid.clients[0].1.run("gleaner-client status --json").json();
    assert_eq!((&status["running"][0]["tasks"], status["grids"].as_array().unwrap().len()), (&json!(1), 1));
    admin.run("gleaner worker drain pc0").succeeds();
    signal(pids[0], Signal::TERM);
    run.finish().succeeds();
    wait_until("it knows that it is drained", || {
        grid.clients[0].1.run("gleaner-client status").text().contains("drained").then_some(())
    });
    admin.run("gleaner flow run call.toml --detach").succeeds();
    grid.wait_for_reason(2, "no available worker");
    assert!(held.running().is_empty());
}
