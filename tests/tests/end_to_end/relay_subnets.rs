//! Sub-nets that are handed to relays.

use gleaner_tests::{Desk, Gate, Grid, Relay, wait_until};
use rustix::process::Signal;
use serde_json::Value;

const TABLE_BYTES: u64 = 400_000;

const TOP: &str = r#"
[parameters]
scale = 3

[places]
raw = { type = "file", input = true }
report = "map"
sums = { type = "file", output = true }
notes = { type = "map", output = true }

[transitions.branch]
take = "raw"
net = "office/digest.toml"
relay = "Branch"
with = { raw = "raw", scale = "scale" }
with_each.extra = "[]"
give.report = "{'name': raw.name, 'digest': result.digest, 'sizes': results.size, 'empty': result.empty}"

[transitions.gather]
take = { reports = { place = "report", weight = 3 } }
job = "sort"
relay = true
input = "reports.map(it, it.digest)"
give.sums = "stdout"
give_each.notes = "sort_by(reports, 'name')"
"#;

/// Its intermediate file is ten times the table, which does not compress.
const DIGEST: &str = r#"
ship = "table.bin"

[parameters]
scale = 1

[places]
raw = { type = "file", input = true }
extra = { type = "int", input = true, tokens = [7] }
large = "file"
digest = { type = "file", output = true }
empty = { type = "file", output = true }
size = { type = "int", output = true }

[transitions.inflate]
take = "raw"
run = "./inflate.sh {raw}"
give = { large = "stdout", empty = "files['empty']" }

[transitions.digest]
take = "large"
run = "cksum"
input = "large"
give = { digest = "stdout", size = "large.bytes * scale" }

[transitions.pass]
take = "extra"
give.size = "extra"
"#;

fn office(options: &str) -> (Grid, Relay) {
    let mut grid = Grid::start_at(Desk::default(), "--local-cores 0 --no-web --lease 4s", 0);
    let relay = grid.add_relay("branch", &[], "");
    grid.add_client_via(&[&relay], options);
    (grid, relay)
}

/// `call.toml` hands over one run of `work.sh`.
fn write_call(desk: &Desk, relay: &str, needs: &str, script: &str) {
    let places =
        "places = { n = { type = 'int', input = true, tokens = [1] }, out = { type = 'string', output = true } }";
    let call = format!("take = 'n', net = 'inner.toml', relay = {relay}, with.n = 'n', give.out = 'result.out'");
    desk.write("call.toml", format!("{places}\ntransitions.call = {{ {call} }}"));
    let work = format!("take = 'n', run = './work.sh', needs = {{ {needs} }}, give.out = 'text'");
    desk.write("inner.toml", format!("{places}\ntransitions.work = {{ {work} }}"));
    desk.script("work.sh", script);
}

fn write_gated_call(desk: &Desk) -> Gate {
    let gate = Gate::default();
    write_call(desk, "true", "", &format!("{}; echo done", gate.line()));
    gate
}

fn wait_until_nothing_stays(relay: &Relay) {
    let blocks = || relay.desk.path("relay/relay-grid/blocks").read_dir().unwrap().count();
    wait_until("the relay has deleted the job's blocks", || (blocks() == 0).then_some(()));
}

#[test]
fn each_firing_is_one_task_whose_intermediate_files_stay_at_the_relay() {
    let (grid, relay) = office("--cores 2");
    let (desk, mut random) = (&grid.admin, fastrand::Rng::with_seed(1));
    desk.write("top.toml", TOP);
    desk.write("office/digest.toml", DIGEST);
    desk.write("office/table.bin", Vec::from_iter((0..TABLE_BYTES).map(|_| random.u8(..))));
    let copies = "for i in 0 1 2 3 4 5 6 7 8 9; do tr $i x < table.bin; done";
    desk.script("office/inflate.sh", &format!("cat \"$1\"; {copies}; touch empty; echo inflated \"$1\" >&2"));
    for (name, text) in [("a", "one\n"), ("b", "two\n"), ("c", "")] {
        desk.write(&format!("raw/{name}"), text);
    }
    desk.run("gleaner flow draw top.toml").succeeds();
    let run = |options: &str| desk.run(&format!("gleaner flow run top.toml --input raw=raw --json {options}")).json();
    let (handed, local) = (run("-o handed"), run("-o local --local"));

    for file in ["outputs.json", "sums/stdout"] {
        assert_eq!(desk.text(&format!("handed/{file}")), desk.text(&format!("local/{file}")));
    }
    let index: Value = serde_json::from_slice(&desk.read("handed/outputs.json")).unwrap();
    assert_eq!(index["notes"][2]["sizes"], serde_json::json!([30 * TABLE_BYTES]));
    assert_eq!(desk.text("handed/sums/stdout").lines().count(), 3);
    assert_eq!(handed["counters"]["Net"], local["counters"]["Net"]);
    assert_eq!((&handed["tasks"]["finished"], &handed["tasks"]["retried"]), (&4.into(), &0.into()));
    let bytes = |direction: &str| handed[direction].as_u64().unwrap();
    assert!((TABLE_BYTES..TABLE_BYTES + 50_000).contains(&bytes("bytes_to_workers")), "the table comes once: {handed}");
    assert!(bytes("bytes_from_workers") < 10_000, "{handed}");
    assert!(desk.run("gleaner job logs 1").text().contains("-- branch/inflate on pc0\ninflated b\n"));
    assert_eq!(desk.run("gleaner workers --json").json().as_array().unwrap().len(), 1);
    wait_until_nothing_stays(&relay);
}

#[test]
fn firings_run_side_by_side_for_as_long_as_the_relay_has_idle_cores() {
    let desk = Desk::default();
    let gate = write_gated_call(&desk);
    let (grid, _relay) = office(&format!("--cores 3 {}", gate.option()));
    let inputs: String = (0..40).map(|number| format!(" --input n={number}")).collect();
    let submitter = grid.admin.start(&format!("gleaner flow run {}{inputs}", desk.path("call.toml").display()));
    gate.wait_for(3);
    assert!(grid.job(1)["tasks"]["running"].as_u64().unwrap() <= 6);
    gate.open();
    assert_eq!(submitter.finish().text(), "done\n".repeat(40));
    assert_eq!(gate.arrivals(), 40);
}

#[test]
fn a_failure_inside_is_told_as_it_would_be_inline_and_can_be_mended() {
    let (grid, relay) = office("");
    let desk = &grid.admin;
    write_call(desk, "true", "", "echo the mesh is torn >&2; exit 3");
    for options in ["--local", ""] {
        let outcome = desk.run(&format!("gleaner flow run call.toml {options}"));
        assert!(outcome.stderr.contains("`call/work` (inner.toml:2:13), with n = 1: "), "{}", outcome.stderr);
        outcome.fails(1, "status 3\n  | the mesh is torn");
    }
    wait_until_nothing_stays(&relay);
    desk.script("work.sh", "echo mended");
    assert_eq!(desk.run("gleaner job retry 1 --file work.sh").line(), "mended");
}

#[test]
fn a_sub_net_runs_inline_without_relays_and_otherwise_says_why_it_waits() {
    let mut grid = Grid::start(1);
    write_call(&grid.admin, "true", "", "echo inline");
    assert_eq!(grid.admin.run("gleaner flow run call.toml").line(), "inline");
    write_call(&grid.admin, "'branch'", "labels = ['mesh']", "echo handed");
    grid.admin.run("gleaner flow run call.toml").fails(2, "call.toml:2:13: this grid has no relay named branch");

    let relay = grid.add_relay("branch", &[], "");
    let submitter = grid.admin.start("gleaner flow run call.toml");
    submitter.wait_for_message("job 2");
    grid.wait_for_reason(2, "call waits for a relay, and branch has no available worker");
    grid.add_client_via(&[&relay], "");
    grid.wait_for_reason(2, "branch has no available worker with the labels mesh for call/work");
    grid.add_client_via(&[&relay], "--label mesh");
    assert_eq!(submitter.finish().line(), "handed");
}

#[test]
fn a_job_says_that_its_relay_has_been_revoked_even_after_a_restart() {
    let mut grid = Grid::start(0);
    let _relay = grid.add_relay("branch", &[], "");
    write_call(&grid.admin, "'Branch'", "", "true");
    grid.admin.run("gleaner flow run call.toml --detach").succeeds();
    grid.admin.run("gleaner worker revoke branch").succeeds();
    grid.wait_for_reason(1, "Branch has been revoked");
    grid.restart_coordinator();
    grid.wait_for_reason(1, "Branch has been revoked");
    grid.admin.run("gleaner flow run call.toml").fails(2, "no relay named Branch");
}

#[test]
fn a_sub_net_outlives_a_restart_of_the_coordinator_and_ends_with_its_job() {
    let (mut grid, desk) = (Grid::start(0), Desk::default());
    let (relay, gate) = (grid.add_relay("branch", &[], ""), write_gated_call(&desk));
    grid.add_client_via(&[&relay], &gate.option());
    let submit = format!("gleaner flow run {} --detach", desk.path("call.toml").display());
    grid.admin.run(&submit).succeeds();
    gate.wait_for(1);
    grid.admin.run("gleaner job cancel 1").succeeds();
    wait_until_nothing_stays(&relay);

    // The PC has one core, so the first program has ended by the time that the second runs.
    grid.admin.run(&submit).succeeds();
    gate.wait_for(2);
    grid.restart_coordinator();
    gate.open();
    assert_eq!(grid.admin.run("gleaner job fetch 2 --wait -o -").line(), "done");
    assert_eq!(grid.job(2)["tasks"]["retried"], 0);
}

#[test]
fn another_relay_takes_over_from_one_that_dies_or_loses_its_pcs() {
    let (mut grid, desk) = (Grid::start_at(Desk::default(), "--local-cores 0 --no-web --lease 3s", 0), Desk::default());
    let gate = write_gated_call(&desk);
    let [mut first, second] = ["first", "second"].map(|name| grid.add_relay(name, &[], ""));
    let third = grid.add_relay("third", &[&second], "");
    grid.add_client_via(&[&first], &gate.option());
    let submitter = grid.admin.start(&format!("gleaner flow run {}", desk.path("call.toml").display()));
    gate.wait_for(1);
    first.process = None;
    grid.clients[0].0 = None;
    grid.add_client_via(&[&second], &gate.option());
    gate.wait_for(2);

    grid.client(1).signal(Signal::TERM);
    grid.wait_for_reason(1, "has no available worker");
    gate.open();
    grid.add_client_via(&[&third], &gate.option());
    assert_eq!(submitter.finish().line(), "done");
    assert!(grid.admin.run("gleaner job logs 1").text().contains("(call) finished on third"));
}
