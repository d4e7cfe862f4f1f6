//! Jobs on networks that are slow, lose packets, or change under them. Many kernels lack netem, so `middlebox` stands in.

use gleaner_tests::{BLOCK_UDP, Desk, Grid, Process, Workload, isolate, shell, wait_until};
use std::io::Write;
use std::process::Command;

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
        // A longer tournament, which even a fast machine is still at when it is disturbed.
        let command = user.start(&workload.line.replace("--blocks 7", "--blocks 14"));
        command.wait_for_message("safe to disconnect");
        wait_until("the job is under way", || (grid.job(id)["bytes_to_workers"] != 0).then_some(()));
        // So that the job cannot end meanwhile.
        let client = grid.clients[0].0.as_ref().unwrap();
        client.signal(rustix::process::Signal::STOP);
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
    grid.clients[0].0.as_ref().unwrap().stderr().matches("connected to").count()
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
    let mut holder = Command::new(&desk.launcher[0]);
    holder.args(&desk.launcher[1..]).args(["unshare", "--net", "sh", "-c", "echo ready >&2; exec cat"]);
    let holder = Process::start(holder);
    holder.wait_for_message("ready");
    shell(&desk, &format!("ip link set pc netns {}", holder.id()));
    let enter = format!("nsenter --target {} --user --net --preserve-credentials", holder.id());
    let launcher: Vec<String> = enter.split(' ').map(String::from).collect();
    let renumber = |host| format!("ip address flush dev pc; ip address add 10.9.0.{host}/24 dev pc; ip link set pc up");
    shell(&Desk::with_launcher(&launcher), &renumber(2));

    let mut grid = Grid::start_on("10.9.0.1:7390", desk, "--local-cores 0 --no-web", 0);
    let (user, mut hosts) = (join_through(&mut grid, launcher, "10.9.0.1:7390"), 3..);
    let change = || drop(shell(&user, &renumber(hosts.next().unwrap())));
    assert_eq!(run_disturbed(&grid, &user, &["tournament", "sweep"], change), 0);
}

#[test]
fn a_job_goes_on_through_the_tunnel_when_udp_is_blocked() {
    let mut desk = Desk::default();
    let _namespaces = isolate(&mut desk, "true");
    let grid = Grid::start_at(desk, "--local-cores 0 --no-web", 1);
    run_disturbed(&grid, &grid.submitter(), &["tournament"], || drop(shell(&grid.admin, BLOCK_UDP)));
    grid.clients[0].0.as_ref().unwrap().wait_for_message("using a tunnel over TCP");
}
