//! Self-update. A newer client here is the real program with another version in its mark.

use crate::members::{check_in, enrol};
use gleaner_core::{ReleaseName, machine};
use gleaner_net::protocol::{Greeting, Request, VERSION};
use gleaner_net::upkeep::{self, Advice, CheckIn};
use gleaner_tests::{Desk, Grid, processes_with, program, signal, wait_until};
use rustix::process::Signal;
use serde_json::Value;
use std::fs;
use std::sync::OnceLock;

const OWN: &str = env!("CARGO_PKG_VERSION");

/// The administrator's key, and one real release, since signing a whole program takes seconds.
fn signer() -> &'static (Vec<u8>, String, Vec<u8>) {
    static SIGNER: OnceLock<(Vec<u8>, String, Vec<u8>)> = OnceLock::new();
    SIGNER.get_or_init(|| {
        let (desk, mut client) = (Desk::default(), fs::read(program("gleaner-client")).unwrap());
        let mark = format!("{}{OWN} ", ReleaseName::MARK);
        let place = client.windows(mark.len()).position(|bytes| bytes == mark.as_bytes()).unwrap();
        client[place + ReleaseName::MARK.len()] = b'5';
        desk.write("client", client);
        let public = desk.run("gleaner release key key").line();
        let release = desk.run("gleaner release sign client --key key").line();
        (desk.read("key"), public, desk.read(&release))
    })
}

fn newer() -> String {
    format!("5{}", &OWN[1..])
}

fn file_of(version: &str) -> String {
    ReleaseName::new(version, &machine::platform()).unwrap().to_string()
}

fn grid_that_trusts(clients: usize) -> Grid {
    let (mut grid, (key, public, release)) = (Grid::start(0), signer());
    grid.admin.write("key", key);
    grid.admin.write(&file_of(&newer()), release);
    for number in 0..clients {
        let (desk, invite) = (Desk::default(), grid.invite(&format!("--name pc{number} --release-key {public}")));
        desk.run(&format!("gleaner-client join {invite}")).succeeds();
        grid.clients.push((None, desk));
        grid.start_client(number, "");
        wait_for_version(&grid, number, OWN);
    }
    grid
}

/// Returns its file.
pub fn sign_script(grid: &Grid, version: &str, body: &str, key: &str) -> String {
    grid.admin
        .write("script", format!("#!/bin/sh\n{body}\n# {}{version} {}\0\n", ReleaseName::MARK, machine::platform()));
    grid.admin.run(&format!("gleaner release sign script --key {key}")).line()
}

fn wait_for_version(grid: &Grid, number: usize, version: &str) {
    grid.wait_for_worker_with(&format!("pc{number}"), |worker| {
        worker["version"] == version && worker["state"] == "idle"
    });
}

fn rollout(grid: &Grid, version: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    wait_until("the rollout is as wanted", || {
        let releases = grid.admin.run("gleaner release list --json").json();
        releases.as_array().unwrap().iter().find(|release| release["version"] == version && wanted(release)).cloned()
    })
}

#[test]
fn a_rollout_goes_in_stages_lets_tasks_finish_and_spares_pinned_pcs() {
    let mut grid = grid_that_trusts(3);
    grid.admin.run("gleaner worker label pc1 pc2 --add held").succeeds();
    grid.set_policy(&format!("[label.held]\npin_version = '{OWN}'\ncores = 0"));
    grid.wait_for_worker("pc2", |state| state == "waiting");
    grid.wait_for_worker("pc1", |state| state == "waiting");
    let seconds = format!("801.{}", std::process::id());
    grid.admin.script("task.sh", &format!("sleep {seconds}; echo done"));
    let run = grid.admin.start("gleaner run -- ./task.sh");
    let sleeper = wait_until("the task runs", || processes_with(&seconds).pop());

    grid.admin.run(&format!("gleaner release publish {}", file_of(&newer()))).succeeds();
    let worker = grid.wait_for_worker_with("pc0", |worker| worker["reason"] == "finishing its tasks before an update");
    assert_eq!([&worker["version"], &rollout(&grid, &newer(), |_| true)["reason"]], [OWN, "waiting for pc0"]);
    signal(sleeper, Signal::KILL);
    assert_eq!(run.finish().text(), "done\n");
    wait_for_version(&grid, 0, &newer());

    grid.admin.run("gleaner worker label pc1 --remove held").succeeds();
    wait_for_version(&grid, 1, OWN);
    assert_eq!(rollout(&grid, &newer(), |_| true)["pcs_updating"], 0, "the first stage has an hour to go");
    grid.admin.run(&format!("gleaner release resume {} --stage-time 0s", newer())).succeeds();
    wait_for_version(&grid, 1, &newer());
    let last = rollout(&grid, &newer(), |release| release["pcs_allowed"] == 100);
    assert_eq!([&last["pcs_updated"], &last["pcs_updating"], &last["pcs_behind"]], [2, 0, 1]);

    grid.clients.drain(1..);
    let client = grid.clients[0].0.take().unwrap();
    client.signal(Signal::TERM);
    client.finish().succeeds();
    grid.start_client(0, "");
    assert_eq!(grid.admin.run("gleaner run -- echo again").text(), "again\n");
    assert_eq!(grid.clients[0].1.run("gleaner-client status --json").json()["version"], newer());
}

#[test]
fn an_update_that_waits_for_a_task_holds_no_other_grid_back_once_the_home_has_gone() {
    let (home, other) = (grid_that_trusts(1), Grid::start(0));
    home.clients[0].1.run(&format!("gleaner-client join {} --also", other.invite("--name pc"))).succeeds();
    let seconds = format!("802.{}", std::process::id());
    other.admin.run(&format!("gleaner run --detach -- sleep {seconds}")).succeeds();
    wait_until("the task runs", || processes_with(&seconds).pop());
    home.admin.run(&format!("gleaner release publish {}", sign_script(&home, "6.0.0", "true", "key"))).succeeds();
    let is_held_back = |worker: &Value| worker["reason"] == "finishing its tasks before an update";
    other.wait_for_worker_with("pc", is_held_back);
    home.coordinator.as_ref().unwrap().signal(Signal::TERM);
    other.wait_for_worker_with("pc", |worker| !is_held_back(worker));
    other.admin.run("gleaner job cancel 1").succeeds();
    assert_eq!(other.admin.run("gleaner run -- echo on").text(), "on\n");
}

#[test]
fn a_release_that_does_not_come_back_is_rolled_back_and_halts_its_rollout() {
    let grid = grid_that_trusts(2);
    let failures = [
        ("6.0.0", "exit 3", "it ended before it had reconnected (exit status: 3)"),
        ("6.0.1", "exit 0", "it ended before it had reconnected"),
        ("6.0.2", "exit 75", "it ended before it had reconnected"),
        ("6.0.3", "exec sleep 600", "it did not reconnect within 1s"),
    ];
    for (version, body, cause) in failures {
        let file = sign_script(&grid, version, body, "key");
        grid.admin.run(&format!("gleaner release publish {file} --stage-time 0s --trial-time 1s")).succeeds();
        let halted = rollout(&grid, version, |release| release["state"] == "halted");
        assert!(halted["reason"].as_str().unwrap().contains(cause) && halted["pcs_allowed"] == 1, "{halted}");
        (0..2).for_each(|number| wait_for_version(&grid, number, OWN));
    }
    let logs = grid.clients.iter().map(|(client, _)| client.as_ref().unwrap().stderr());
    assert_eq!(logs.map(|log| log.matches("rolling back").count()).sum::<usize>(), failures.len());
    grid.admin.run("gleaner run --array 1-2 -- true").succeeds();
}

#[test]
fn an_unsigned_altered_foreign_or_older_release_is_refused() {
    let grid = grid_that_trusts(1);
    let publish = |file: &str| grid.admin.run(&format!("gleaner release publish {file}"));
    let ran = grid.admin.path("ran");
    let script = |version, key| sign_script(&grid, version, &format!("touch {}", ran.display()), key);
    publish(&script("0.0.1", "key")).fails(2, "is older than version");
    publish("script").fails(2, "is not a signed release");
    fs::rename(grid.admin.path(&file_of("0.0.1")), grid.admin.path(&file_of("6.0.0"))).unwrap();
    publish(&file_of("6.0.0")).fails(2, "is unsigned, altered or renamed");
    grid.admin.run("gleaner release sign key --key key").fails(2, "is not a gleaner-client program");

    grid.admin.run("gleaner release key other").succeeds();
    assert!(
        publish(&script("6.1.0", "other"))
            .text()
            .contains("1 of those behind do not update themselves, or not by the key")
    );

    // Whoever has taken over the coordinator swaps a published release for one of their own.
    grid.set_policy("self_update = false");
    publish(&script("6.2.0", "key")).succeeds();
    assert_eq!(rollout(&grid, "6.2.0", |_| true)["pcs_updating"], 0);
    fs::copy(grid.admin.path(&script("6.2.0", "other")), grid.admin.path("grid/releases").join(file_of("6.2.0")))
        .unwrap();
    grid.set_policy("# The defaults");
    let halted = rollout(&grid, "6.2.0", |release| release["state"] == "halted");
    assert!(halted["reason"].as_str().unwrap().starts_with("on pc0, it was refused"), "{halted}");
    wait_for_version(&grid, 0, OWN);
    assert!(!ran.exists());
    grid.admin.run("gleaner release withdraw 6.2.0").succeeds();
    assert_eq!(grid.admin.path("grid/releases").read_dir().unwrap().count(), 1);
}

#[test]
fn a_kill_at_each_step_of_an_update_leaves_a_client_that_completes_it() {
    let mut grid = grid_that_trusts(1);
    let (file, home) = (file_of(&newer()), grid.clients[0].1.home());
    let place = home.join("client/releases").join(file.strip_suffix(".zip").unwrap());
    grid.admin.run(&format!("gleaner release publish {file}")).succeeds();
    for step in [&file, "gleaner-client", "state"] {
        wait_until(&format!("it has come to {step}"), || {
            [step, "state"].iter().any(|it| place.join(it).exists()).then_some(())
        });
        grid.restart_client(0, "");
    }
    wait_for_version(&grid, 0, &newer());
    assert_eq!(grid.admin.run("gleaner run -- echo well").text(), "well\n");
    assert_eq!(rollout(&grid, &newer(), |_| true)["state"], "complete");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pc_that_speaks_another_version_can_still_fetch_its_update() -> anyhow::Result<()> {
    let grid = grid_that_trusts(0);
    let file = sign_script(&grid, "6.0.0", "true", "key");
    grid.admin.run(&format!("gleaner release publish {file}")).succeeds();
    let connection = enrol(&grid, "worker", "old").await.dial().await?;
    assert!(connection.ask::<()>(&Greeting { version: VERSION - 1 }).await.is_err());
    let check_in = CheckIn { trusted_key: Some(signer().1.parse()?), ..check_in() };
    let advice: Advice = connection.ask(&Request::Upkeep(upkeep::Request::CheckIn(check_in))).await?;
    let mut stream =
        connection.start(&Request::Upkeep(upkeep::Request::FetchRelease(advice.update.unwrap().release))).await?;
    let (bytes, mut fetched) = (stream.receiver.answer().await?, Vec::new());
    stream.receiver.receive_section(bytes, &mut fetched).await?;
    assert_eq!(fetched, grid.admin.read(&file));
    assert!(
        connection
            .ask::<()>(&Request::Leave(gleaner_core::WorkerId(0)))
            .await
            .unwrap_err()
            .to_string()
            .contains("another version")
    );
    Ok(())
}
