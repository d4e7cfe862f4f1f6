//! Offices that block UDP, in network namespaces that each test makes for itself.
//! It needs what the `namespaces` tests need, and `tinyproxy`.

use gleaner_tests::{BLOCK_UDP, Desk, Gate, Grid, Process, Sample, isolate, start_proxy, wait_until};

const UNBLOCK_UDP: &str = "ip rule del pref 1";
const TUNNELLED: &str = "using a tunnel over TCP";

fn grid_without_udp(more_setup: &str, serve_options: &str, clients: usize) -> (Grid, Process) {
    let mut desk = Desk::default();
    let namespaces = isolate(&mut desk, &format!("{BLOCK_UDP}; {more_setup}"));
    (Grid::start_at(desk, &format!("--local-cores 0 {serve_options}"), clients), namespaces)
}

/// Returns the job.
fn sort(grid: &Grid, bytes: usize) -> serde_json::Value {
    let sample = Sample::new("lines", bytes);
    grid.admin.write("in", &sample.input);
    let job = grid.admin.run("gleaner sort in -o out --json").json();
    assert!(grid.admin.read("out") == sample.sorted);
    job
}

#[test]
fn a_grid_works_without_udp_and_through_a_restart() {
    let (mut grid, _namespaces) = grid_without_udp("true", "", 1);
    sort(&grid, 8_000_000);
    grid.restart_coordinator();
    sort(&grid, 100_000);
    assert_eq!(grid.client(0).stderr().matches(TUNNELLED).count(), 1);
}

#[test]
fn heartbeats_pass_the_blocks_in_a_slow_tunnel() {
    let slow = "ip link set lo mtu 1500; tc qdisc add dev lo root tbf rate 10mbit burst 32k latency 5s";
    let (grid, _namespaces) = grid_without_udp(slow, "--lease 2s", 1);
    assert_eq!(sort(&grid, 8_000_000)["tasks"]["retried"], 0);
    assert_eq!(grid.client(0).stderr().matches("connected to").count(), 1);
}

#[test]
fn udp_is_taken_up_again_without_losing_a_task() {
    let (mut grid, _namespaces) = grid_without_udp("true", "", 0);
    let gate = Gate::default();
    grid.add_client(&gate.option());
    grid.admin.script("task.sh", &gate.line());
    let run = grid.admin.start("gleaner run -o out --json -- ./task.sh");
    gate.wait_for(1);

    grid.admin.shell(UNBLOCK_UDP);
    [grid.client(0), &run].iter().for_each(|process| process.wait_for_message("UDP gets through again"));
    wait_until("no tunnel is left", || grid.admin.shell("ss -Htn state established").is_empty().then_some(()));
    assert!(
        !grid.client(0).stderr().contains("lost the coordinator") && !run.stderr().contains("lost the coordinator")
    );
    gate.open();
    assert_eq!(run.finish().json()["tasks"]["retried"], 0);
    assert_eq!(gate.arrivals(), 1);
}

#[test]
fn a_pc_that_has_only_a_proxy_joins_and_works() {
    let (mut grid, _namespaces) = grid_without_udp("true", "", 0);
    // Only the proxy can look this name up, so the PC has no direct way.
    let invite = grid.invite("--name pc0").replace("127.0.0.2", "grid.test");
    let _proxy = start_proxy(&grid.admin, "127.0.0.2 grid.test\n");

    let pc = |proxy: &str| {
        let mut desk = Desk::default();
        desk.launcher = grid.admin.launcher.clone();
        let env = format!("env -u NO_PROXY -u no_proxy -u https_proxy -u ALL_PROXY -u all_proxy HTTPS_PROXY={proxy}");
        desk.launcher.extend(env.split(' ').map(String::from));
        desk
    };
    let join = format!("gleaner-client join {invite}");
    let failures = [
        ("", "does not resolve"),
        ("http://127.0.0.3:3128", "the proxy 127.0.0.3:3128 wants a login"),
        ("http://ann:sesame@127.0.0.3:3128", "does not accept the user name and password"),
        ("http://ann:sesame@127.0.0.3:1", "the proxy 127.0.0.3:1 does not answer"),
    ];
    let failures = failures.map(|(proxy, words)| (pc(proxy), words));
    for (process, words) in failures.each_ref().map(|(desk, words)| (desk.start(&join), words)) {
        let outcome = process.finish();
        assert!(!outcome.stderr.contains("sesame"), "{}", outcome.stderr);
        outcome.fails(1, words);
    }

    let desk = pc("http://ann:opensesame@127.0.0.3:3128");
    desk.run(&join).succeeds();
    grid.clients.push((None, desk));
    grid.start_client(0, "");
    sort(&grid, 8_000_000);
    let log = grid.client(0).stderr();
    assert!(log.contains("through the proxy 127.0.0.3:3128") && !log.contains("sesame"), "{log}");
}
