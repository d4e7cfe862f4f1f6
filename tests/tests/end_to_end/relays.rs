//! PCs behind real relays.

use gleaner_tests::{Desk, Diagnosis, Gate, Grid, Relay, Workload, flip_text, wait_until};
use serde_json::json;

const SHIPPED_BYTES: usize = 3 << 20;

fn ship_noise(desk: &Desk, heading: &str) -> Vec<u8> {
    let mut noise = vec![0; SHIPPED_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise[..heading.len()].copy_from_slice(heading.as_bytes());
    desk.write("noise", &noise);
    noise
}

fn wait_for_route(grid: &Grid, name: &str, relay: Option<&str>) {
    grid.wait_for_worker_with(name, |worker| worker["relay"] == json!(relay) && worker["state"] != "offline");
}

#[test]
fn every_kind_of_job_runs_behind_nested_relays_and_leaves_nothing_there() {
    let mut grid = Grid::start(0);
    let branch = grid.add_relay("branch", &[], "");
    // Most inputs do not fit its cache.
    let rack = grid.add_relay("rack", &[&branch], "--cache 256K");
    grid.add_client_via(&[&rack], "");
    grid.add_client_via(&[&branch], "");
    let expected = json!([
        {"name": "branch", "state": "connected", "relay": null, "guests": 2},
        {"name": "rack", "state": "connected", "relay": "branch", "guests": 1},
    ]);
    wait_until("those that enrolled have left", || {
        (grid.admin.run("gleaner relays --json").json() == expected).then_some(())
    });
    for workload in Workload::all(&grid.admin) {
        grid.admin.run(&workload.line).succeeds();
        workload.take_output(&grid.admin);
    }
    for (name, relay) in [("pc0", "rack"), ("pc1", "branch")] {
        grid.wait_for_worker_with(name, |worker| worker["relay"] == relay && worker["tasks_finished"] != 0);
    }
    Diagnosis::of(&grid.clients[0].1, "gleaner-client doctor").finds("udp", "ok", "through this relay");
    let is_empty = |relay: &Relay| relay.cached_files().is_empty();
    wait_until("the relays' caches are empty", || (is_empty(&branch) && is_empty(&rack)).then_some(()));
}

#[test]
fn a_block_crosses_the_slow_link_once_unless_its_copy_is_damaged() {
    let mut grid = Grid::start(0);
    let (gate, branch) = (Gate::default(), grid.add_relay("branch", &[], ""));
    let rack = grid.add_relay("rack", &[&branch], "");
    [&rack, &rack, &branch].iter().for_each(|relay| grid.add_client_via(&[relay], &gate.option()));
    let noise = ship_noise(&grid.admin, "a needle in the noise");
    grid.admin.script("task.sh", &format!("{}; cat noise", gate.line()));
    let run = grid.admin.start("gleaner run --array 1-4 --file noise -- ./task.sh {}");
    gate.wait_for(3);
    let sent = |grid: &Grid, at_least: usize| {
        wait_until("the bytes are counted", || {
            Some(grid.job(1)["bytes_to_workers"].as_u64()? as usize).filter(|bytes| *bytes + 1000 >= at_least)
        })
    };
    assert!(sent(&grid, SHIPPED_BYTES) < SHIPPED_BYTES + 50_000);

    flip_text(branch.cached_files(), "a needle");
    grid.add_client_via(&[&branch], &gate.option());
    assert!(sent(&grid, 2 * SHIPPED_BYTES) < 2 * SHIPPED_BYTES + 50_000);
    gate.open();
    assert!(run.finish().succeeds() == noise.repeat(4));
}

#[test]
fn a_dead_relays_workers_keep_their_tasks_by_other_routes_and_come_back() {
    let mut grid = Grid::start(0);
    let (gate, mut first) = (Gate::default(), grid.add_relay("first", &[], ""));
    let (second, rack) = (grid.add_relay("second", &[], ""), grid.add_relay("rack", &[&first], ""));
    [&[&first, &second][..], &[&first], &[&rack]].iter().for_each(|via| grid.add_client_via(via, &gate.option()));
    grid.admin.script("task.sh", &format!("{}; echo $1", gate.line()));
    let run = grid.admin.start("gleaner run --array 1-3 -- ./task.sh {}");
    gate.wait_for(3);

    first.process = None;
    wait_for_route(&grid, "pc0", Some("second"));
    wait_for_route(&grid, "pc1", None);
    wait_until("the rack goes direct", || {
        grid.admin.run("gleaner relays --json").json()[2]["relay"].is_null().then_some(())
    });
    first.restart();
    ["pc0", "pc1"].iter().for_each(|name| wait_for_route(&grid, name, Some("first")));
    gate.open();
    assert_eq!(run.finish().text(), "1\n2\n3\n");
    assert_eq!(gate.arrivals(), 3, "a task ran again");
}

#[test]
fn restarts_renewal_and_revocation_reach_through_a_relay() {
    let mut grid = Grid::start_at(Desk::default(), "--local-cores 0 --no-web --renew-after 2s", 0);
    let mut branch = grid.add_relay("branch", &[], "");
    (0..2).for_each(|_| grid.add_client_via(&[&branch], ""));
    grid.client(0).wait_for_message("renewed this PC's certificate");
    grid.restart_coordinator();
    ["pc0", "pc1"].iter().for_each(|name| wait_for_route(&grid, name, Some("branch")));
    assert!(!grid.client(0).stderr().contains("meanwhile"), "it went past its relay");

    grid.admin.run("gleaner worker revoke pc1").succeeds();
    grid.clients[1].0.take().unwrap().finish().fails(1, "pc1 has been revoked");
    grid.admin.run("gleaner worker revoke branch").succeeds();
    branch.process.take().unwrap().finish().fails(1, "branch has been revoked");
    wait_for_route(&grid, "pc0", None);
    assert_eq!(grid.admin.run("gleaner run -- echo direct").text(), "direct\n");
    let successor = grid.add_relay("branch", &[], "");
    Diagnosis::of(&successor.desk, "gleaner doctor --data relay").finds("membership", "ok", "branch is a member");
    assert_eq!(grid.admin.run("gleaner relays --json").json()[0]["name"], "branch-revoked");
}

#[test]
fn a_wrong_invite_or_folder_is_explained() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    desk.run("gleaner relay --data relay").fails(2, "holds no relay; give it an invite");
    desk.run(&format!("gleaner relay --data relay {}", grid.invite(""))).fails(2, "made with --role relay");
    let invite = grid.invite("--role relay");
    desk.run(&format!("gleaner login {invite}")).fails(2, "this invite is for `gleaner relay`");
    desk.run(&format!("gleaner-client join {invite}")).fails(2, "this invite is for `gleaner relay`");
    Diagnosis::of(&desk, &format!("gleaner doctor {invite}")).is_sound();
    grid.admin.run(&format!("gleaner relay --data grid {invite}")).fails(2, "is a coordinator's");
    grid.admin.run("gleaner invite --data grid --role admin --via branch").fails(2, "only PCs and relays");
}
