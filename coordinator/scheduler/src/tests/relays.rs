//! Sub-nets as the tasks of relays.

use super::grid::{Grid, LEASE};
use super::programs::sweep;
use crate::bags::{Builtin, Flow, Start, with_relays};
use gleaner_core::{Answer, Block, BlockId, Capacity, Encoded, Failure, JobId, JobState, Outcome, WorkerId, encode};
use gleaner_flow::{BlockName, Extent, File, Limits, Sources, Value};

const INNER: &str = "
    places = { n = { type = 'int', input = true }, out = { type = 'list<file>', output = true } }
    transitions.work = { take = 'n', run = 'work', needs.gpus = 1, give.out = '[stdout]' }";

fn bag(relay: &str, firings: usize, relays: &[&str]) -> anyhow::Result<Builtin> {
    let top = format!(
        "places = {{ n = {{ type = 'int', tokens = {:?} }}, out = {{ type = 'file', output = true }} }}
        transitions.call = {{ take = 'n', net = 'inner', relay = {relay}, with.n = 'n', give_each.out = 'result.out' }}",
        vec![1; firings]
    );
    let sources = Sources::from_texts(&[("top", &top), ("inner", INNER)])?;
    let (start, (shipments, actions, jobs, timeout)) =
        (Start::Net { sources, inputs: Vec::new(), uses_relays: false }, Default::default());
    let limits = Limits { marking_bytes: 1 << 20, firings: 1000 };
    let flow = Encoded::new(&Builtin::Flow(Flow { start, limits, shipments, actions, jobs, timeout }));
    with_relays(flow, || relays.iter().map(|name| name.to_string()).collect())?.decode()
}

fn submit(grid: &mut Grid, relay: &str, firings: usize) -> JobId {
    let job = grid.submit_programs(&bag(relay, firings, &["r0", "r1"]).unwrap(), 0, |_| {});
    grid.scheduler.plan();
    grid.settle();
    job
}

fn set_office(grid: &mut Grid, relay: u64, gpus: &[u16]) {
    let pc = |gpus: &u16| Capacity { cores: 1, gpus: *gpus, runs_programs: true, ..Capacity::default() };
    grid.scheduler.office_changed(WorkerId(relay), &format!("r{relay}"), gpus.iter().map(pc).collect());
    grid.settle();
}

/// Each has room for two sub-nets, and a PC with a GPU.
fn relays(count: u64) -> Grid {
    let mut grid = Grid::new(0);
    for relay in 0..count {
        grid.add_worker(|capacity| capacity.cores = 2);
        set_office(&mut grid, relay, &[1]);
    }
    grid
}

fn holders(grid: &Grid) -> Vec<u64> {
    grid.running.iter().map(|(worker, _)| worker.0).collect()
}

fn file(section: u32) -> Value {
    let extents = vec![Extent { block: BlockName::JobInput(9), section }];
    Value::list([File { name: "out".into(), bytes: u64::MAX, is_executable: false, extents }])
}

/// The oldest attempt delivers a block of two sections.
fn answer(grid: &mut Grid, text: Vec<u8>) {
    let (relay, lease) = grid.running.remove(0);
    let block =
        |number| Block { id: BlockId::in_process(2 * lease.ticket.task.0 + number), section_bytes: [0, 5].into() };
    let outcome = Outcome { answer: Some(Answer { text, ..Answer::default() }.into()), ..Outcome::default() };
    assert!(grid.scheduler.attempt_finished(relay, lease.ticket, vec![block(0), block(1)], outcome));
    grid.settle();
}

#[test]
fn relays_share_out_sub_nets_and_take_nothing_else_and_pcs_take_none() {
    let mut grid = relays(2);
    let programs = grid.submit_programs(&sweep(1), 0, |_| {});
    assert_eq!(grid.status(programs).reason.unwrap(), "no worker is available");
    grid.add_worker(|capacity| (capacity.cores, capacity.gpus) = (8, 8));
    submit(&mut grid, "true", 5);
    assert_eq!(holders(&grid), [2, 0, 1, 0, 1]);
}

#[test]
fn a_named_relay_must_exist_and_alone_takes_its_sub_nets() {
    let mut grid = relays(2);
    submit(&mut grid, "'R1'", 3);
    assert_eq!(holders(&grid), [1, 1]);
    assert!(
        bag("'r2'", 1, &["r1"]).err().unwrap().to_string().starts_with("top:2:21: this grid has no relay named r2")
    );
    let Builtin::Flow(flow) = bag("true", 1, &[]).unwrap() else { panic!("not a flow") };
    assert!(matches!(flow.start, Start::Net { uses_relays: false, .. }));
}

#[test]
fn a_sub_net_says_what_its_relay_lacks() {
    let mut grid = Grid::new(1);
    set_office(&mut grid, 0, &[0]);
    let (job, reason) = (submit(&mut grid, "true", 1), |grid: &Grid, job| grid.status(job).reason.unwrap());
    assert_eq!(reason(&grid, job), "call waits for a relay, and r0 has no available worker with 1 GPU for call/work");
    set_office(&mut grid, 0, &[0, 1]);
    assert_eq!((holders(&grid), grid.status(job).reason), (vec![0], None));
    grid.scheduler.heartbeat(WorkerId(0), 0);
    assert_eq!(reason(&grid, job), "call is at the relay r0, which has a full disk");
    set_office(&mut grid, 0, &[]);
    assert_eq!(reason(&grid, job), "call is at the relay r0, which has no available worker");
    grid.pass(2 * LEASE, Some(WorkerId(0)));
    assert_eq!(reason(&grid, job), "call waits for a relay, and none is connected");
}

#[test]
fn a_slow_sub_net_gets_no_second_copy_and_a_failed_one_goes_elsewhere() {
    let mut grid = relays(2);
    let job = submit(&mut grid, "true", 2);
    answer(&mut grid, encode(&vec![vec![file(1)]]));
    (0..20).for_each(|_| grid.pass(LEASE / 2, None));
    assert_eq!(holders(&grid), [1]);
    grid.fail(0, Failure::Error("its disk is full".into()));
    assert_eq!(holders(&grid), [0]);
    grid.fail(0, Failure::Error("its disk is full".into()));
    assert_eq!(grid.running.len(), 1, "once all have failed it, any may try again");
    answer(&mut grid, encode(&vec![vec![file(1)]]));
    assert_eq!(grid.status(job).state, JobState::Finished);
}

#[test]
fn what_a_relay_returns_is_checked() {
    let nested = [&[1, 1][..], &[5, 1].repeat(1 << 20)].concat();
    for (text, complaint) in [
        (encode(&vec![vec![file(2)]]), "a file that it has not delivered"),
        (encode(&vec![vec![Value::Int(1)]]), "a wrong token for `out` of inner: expected list<file>"),
        (encode(&vec![vec![file(1)], Vec::new()]), "other places"),
        (encode(&vec![vec![file(1); 2]]), "ended with 2 tokens in `out`"),
        (nested, "malformed tokens"),
        (vec![0; 5 << 20], "more tokens than it may"),
    ] {
        let mut grid = relays(1);
        let job = submit(&mut grid, "true", 1);
        answer(&mut grid, text);
        let reason = grid.status(job).reason.unwrap();
        assert!(reason.contains(complaint), "{reason}");
    }
}
