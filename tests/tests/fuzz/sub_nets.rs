//! What a relay says that a sub-net has given.

use anyhow::{Result, ensure};
use gleaner_core::{Answer, Block, BlockId, Capacity, Encoded, JobState, MemberId, Outcome, WorkerId, encode};
use gleaner_flow::{BlockName, Extent, File, Limits, Sources, Value};
use gleaner_scheduler::bags::{self, Builtin, Flow, Start};
use gleaner_scheduler::{BlockStore, Effect, Moment, NewJob, Scheduler, Settings};
use std::time::Duration;

const RELAY: WorkerId = WorkerId(1);
const TOP: &str = "places = { go = { tokens = 1 }, out = { type = 'any', output = true } }
    transitions.t = { take = 'go', net = 'inner', relay = true, give.out = '[concat(results.f), result.a]' }";
const INNER: &str = "places = { f = { type = 'file', output = true }, a = { type = 'any', output = true } }";

pub fn samples() -> Vec<Vec<u8>> {
    let extents = |section| vec![Extent { block: BlockName::Output(0), section }];
    let file =
        |section| Value::from(File { name: "a/b".into(), bytes: 8, is_executable: true, extents: extents(section) });
    let mixed = Value::map([("list", Value::list([1.5, 2.0])), ("file", file(2)), ("text", "é".into())]);
    vec![encode(&vec![vec![file(1), file(2)], vec![mixed]])]
}

pub fn run(text: &[u8]) -> Result<()> {
    let sources = Sources::from_texts(&[("top", TOP), ("inner", INNER)])?;
    let (start, limits) =
        (Start::Net { sources, inputs: Vec::new(), uses_relays: true }, Limits { marking_bytes: 4 << 20, firings: 9 });
    let (shipments, actions, jobs, timeout) = Default::default();
    let bag = Encoded::new(&Builtin::Flow(Flow { start, limits, shipments, actions, jobs, timeout }));
    let lease = Duration::from_secs(15);
    let settings = Settings { open_bag: bags::open_sent, lease, errors_max: 4, blocks: BlockStore::Durable };
    let (mut scheduler, (key, name, submitter_name, inputs, rules, output)) =
        (Scheduler::new(settings, Moment::default()), Default::default());
    let job =
        scheduler.submit(NewJob { key, name, submitter: MemberId(1), submitter_name, bag, inputs, rules, output })?;
    scheduler.office_changed(RELAY, "relay", vec![Capacity::default()]);
    scheduler.worker_connected(RELAY, Capacity { cores: 1, disk_bytes: 1, ..Capacity::default() }, &[], true);
    scheduler.plan();
    scheduler.assign();
    for effect in scheduler.take_effects() {
        if let Effect::Run(_, lease) = effect {
            let block = |number| Block { id: BlockId::in_process(number), section_bytes: [0, 8, 8].into() };
            let answer = Some(Answer { text: text.into(), ..Answer::default() }.into());
            let outcome = Outcome { answer, ..Outcome::default() };
            scheduler.attempt_finished(RELAY, lease.ticket, vec![block(0), block(1)], outcome);
        }
    }
    let status = scheduler.status(job).expect("it was submitted");
    assert_ne!(status.state, JobState::Running);
    ensure!(status.state == JobState::Finished, status.reason.unwrap_or_default());
    Ok(())
}
