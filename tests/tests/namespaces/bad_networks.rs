//! Jobs on networks that are slow, lose packets, or change under them. Many kernels lack netem, so `middlebox` stands in.

use gleaner_tests::{BLOCK_UDP, Desk, Grid, Process, Sample, Workload, isolate};
use std::io::Write;

const MIDDLEBOX: &str = "127.0.0.3:7390";

fn start_middlebox(grid: &Grid, percent: u8) -> Process {
    let middlebox = grid.admin.start(&format!("examples/middlebox {MIDDLEBOX} {} {percent}", grid.address));
    middlebox.wait_for_message("forwarding");
    middlebox
}

/// Adds a client, and returns a submitter. Both enter by the launcher, and dial this address.
fn join_through(grid: &mut Grid, launcher: Vec<String>, address: &str) -> Desk {
    let [pc, user] =
        [("gleaner-client join", "--name pc0"), ("gleaner login", "--role submitter")].map(|(verb, options)| {
            let desk = Desk::with_launcher(&launcher);
            desk.run(&format!("{verb} {}", grid.invite(&format!("{options} --address {address}")))).succeeds();
            desk
        });
    grid.clients.push((None, pc));
    grid.start_client(0, "");
    user
}

/// Runs each job, and disturbs it once it is under way. Returns how many tasks ran again.
fn run_disturbed(grid: &Grid, user: &Desk, names: &[&str], mut disturb: impl FnMut()) -> u64 {
    let workloads = Workload::all(user);
    let run = |(name, id): (&&str, u64)| {
        let workload = workloads.iter().find(|workload| workload.name == *name).unwrap();
        let (client, command) = (grid.client(0), user.start(&workload.line));
        client.stop_once("the job is under way", || {
            command.stderr().contains("safe to disconnect") && grid.job(id)["bytes_to_workers"] != 0
        });
        assert_eq!(grid.job(id)["state"], "running");
        disturb();
        client.signal(rustix::process::Signal::CONT);
        command.finish().succeeds();
        workload.take_output(user);
        grid.job(id)["tasks"]["retried"].as_u64().unwrap()
    };
    names.iter().zip(1..).map(run).sum()
}

fn connections(grid: &Grid) -> usize {
    grid.client(0).stderr().matches("connected to").count()
}

fn grid_behind_middlebox(setup: &str, percent: u8) -> (Grid, Desk, Process, Process) {
    let mut desk = Desk::default();
    let namespaces = isolate(&mut desk, &format!("ip link set lo mtu 1500; {setup}"));
    let mut grid = Grid::start_at(desk, "--local-cores 0 --no-web", 0);
    let (middlebox, launcher) = (start_middlebox(&grid, percent), grid.admin.launcher.clone());
    let user = join_through(&mut grid, launcher, MIDDLEBOX);
    (grid, user, middlebox, namespaces)
}

#[test]
fn jobs_finish_on_a_slow_link_that_loses_repeats_and_reorders() {
    let slow = "tc qdisc add dev lo root tbf rate 50mbit burst 64k latency 50ms";
    let (grid, user, _middlebox, _namespaces) = grid_behind_middlebox(slow, 3);
    run_disturbed(&grid, &user, &["sort", "sweep"], || {});
}

#[test]
fn connections_outlive_a_change_of_their_nat_mappings() {
    let (grid, user, mut middlebox, _namespaces) = grid_behind_middlebox("true", 0);
    let retried = run_disturbed(&grid, &user, &["tournament", "sweep"], || writeln!(middlebox.stdin()).unwrap());
    assert_eq!(middlebox.stderr().matches("dropped").count(), 2);
    assert_eq!((retried, connections(&grid)), (0, 1));
}

#[test]
fn a_pc_whose_address_changes_goes_on_with_its_tasks() {
    let mut desk = Desk::default();
    let _namespaces = isolate(
        &mut desk,
        "ip link add name hub type veth peer name pc; ip address add 10.9.0.1/24 dev hub; ip link set hub up",
    );
    let holder = desk.start_tool(&["unshare", "--net", "sh", "-c", "echo ready >&2; exec cat"]);
    holder.wait_for_message("ready");
    desk.shell(&format!("ip link set pc netns {}", holder.id()));
    let enter = format!("nsenter --target {} --user --net --preserve-credentials", holder.id());
    let launcher: Vec<String> = enter.split(' ').map(String::from).collect();
    let renumber = |host| format!("ip address flush dev pc; ip address add 10.9.0.{host}/24 dev pc; ip link set pc up");
    Desk::with_launcher(&launcher).shell(&renumber(2));

    let mut grid = Grid::start_on("10.9.0.1:7390", desk, "--local-cores 0 --no-web", 0);
    let (user, mut hosts) = (join_through(&mut grid, launcher, "10.9.0.1:7390"), 3..);
    let change = || drop(user.shell(&renumber(hosts.next().unwrap())));
    assert_eq!(run_disturbed(&grid, &user, &["tournament", "sweep"], change), 0);
}

#[test]
fn a_job_goes_on_through_the_tunnel_when_udp_is_blocked() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "true");
    let grid = Grid::start_at(desk, "--local-cores 0 --no-web", 1);
    run_disturbed(&grid, &grid.submitter(), &["tournament"], || drop(grid.admin.shell(BLOCK_UDP)));
    grid.client(0).wait_for_message("using a tunnel over TCP");
}

#[test]
fn blocks_are_compressed_on_a_slow_link() {
    let (mut desk, sample) = (Desk::default(), Sample::new("lines", 8_000_000));
    let _namespaces =
        isolate(&mut desk, "ip link set lo mtu 1500; tc qdisc add dev lo root tbf rate 100mbit burst 64k latency 20ms");
    let grid = Grid::start_at(desk, "--local-cores 0", 1);
    grid.admin.write("in", &sample.input);
    let job = grid.admin.run("gleaner sort in -o out --json").json();
    assert!(grid.admin.read("out") == sample.sorted);
    assert!(
        ["bytes_to_workers", "bytes_from_workers"].iter().all(|field| job[field].as_u64() < Some(4_500_000)),
        "{job}"
    );
}
