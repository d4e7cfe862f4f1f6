//! A submitted description, opened as the coordinator opens it, and run for some tasks by a worker that lies.

use crate::targets::{NETS, sources};
use anyhow::Result;
use fastrand::Rng;
use gleaner_core::{
    Answer, Block, BlockId, Capacity, Codec, Encoded, JobId, Lease, MemberId, Outcome, OutputUse, Program, Sequence,
    WorkerId, decode, encode,
};
use gleaner_flow::{BlockName, Extent, File, Kind, Limits, Net};
use gleaner_kernels::Format;
use gleaner_parameters::{Parameters, Template};
use gleaner_scheduler::bags::{
    self, Builtin, Chunk, Fed, Feed, Flow, FlowJob, Given, Launch, Layout, MapReducePlan, Pairs, SampleSort, Shipment,
    Shipped, Start, Sweep, Tournament,
};
use gleaner_scheduler::{BlockStore, Effect, Moment, NewJob, Scheduler, Settings};
use gleaner_steps::Computation;
use std::time::Duration;

const JOB: JobId = JobId(1);
const WORKER: WorkerId = WorkerId(1);
const ROUNDS: usize = 8;

pub fn samples() -> Vec<Vec<u8>> {
    let collation = || Format::Lines.into();
    let parameters = Parameters::values("x", ["a", "bé", "c"].map(String::from));
    let partition = Some(Encoded::new(&7u8));
    let chunks = (0..2).map(|input| Chunk { data: file(input), sources: Vec::new(), codec: Codec::Plain }).collect();
    let plan = MapReducePlan { chunks, sample: file(2), partitions: 2, fan_in: 2, part_files: None };
    let bags = [
        Builtin::SampleSort(SampleSort {
            collation: collation(),
            buckets: 3,
            partition,
            buckets_of_one_key: vec![0..1, 1..3],
        }),
        Builtin::Tournament(Tournament { collation: collation(), blocks: vec![0..1, 1..2, 2..3] }),
        Builtin::Sweep(Sweep { launch: launch(), parameters, tasks: 3, files: (0..3).map(shipment).collect() }),
        Builtin::Sweep(Sweep {
            launch: launch(),
            parameters: Parameters::array("1-90:2").unwrap(),
            tasks: 40,
            files: Vec::new(),
        }),
        Builtin::Pairs(Pairs { launch: launch(), files: (0..3).map(shipment).collect(), tasks: 3 }),
        Builtin::Fed(Fed { launch: launch() }),
        flow(Start::MapReduce(plan), vec![job()]),
        net(NETS[0]).unwrap(),
        net(NETS[1]).unwrap(),
        net(NETS[3]).unwrap(),
    ];
    bags.iter().map(encode).collect()
}

pub fn run_net(text: &str) -> Result<()> {
    run(&encode(&net(text)?), None)
}

/// As the mended description of whichever sample is of its kind.
pub fn retry(mended: &[u8]) -> Result<()> {
    thread_local!(static SAMPLES: Vec<Vec<u8>> = samples());
    let alike = |sample: &&Vec<u8>| sample.iter().zip(mended).take_while(|(left, right)| left == right).count();
    run(&SAMPLES.with(|samples| samples.iter().max_by_key(alike).unwrap().clone()), Some(mended))
}

pub fn run(description: &[u8], mended: Option<&[u8]>) -> Result<()> {
    let encoded = |bytes: &[u8]| decode::<Encoded>(&encode(bytes));
    let lease = Duration::from_secs(15);
    let settings = Settings { open_bag: bags::open_sent, lease, errors_max: 4, blocks: BlockStore::Durable };
    let (mut scheduler, (key, name, submitter_name, rules, output)) =
        (Scheduler::new(settings, Moment::default()), Default::default());
    let (bag, inputs) = (encoded(description)?, (0..3).map(|number| block(number, 1)).collect());
    scheduler.keep_timelines();
    scheduler.submit(NewJob { key, name, submitter: MemberId(1), submitter_name, bag, inputs, rules, output })?;
    let (platform, labels) = ("linux-x86_64".into(), [].into());
    let (memory_bytes, disk_bytes) = (1 << 40, 1 << 40);
    let capacity = Capacity {
        cores: 2,
        cores_elsewhere: 0,
        prefetch: 1,
        memory_bytes,
        disk_bytes,
        gpus: 1,
        platform,
        labels,
        runs_programs: true,
    };
    scheduler.worker_connected(WORKER, capacity, &[], true);
    let _ = scheduler.tell(JOB, Feed { number: 0, tasks: vec![vec![1]; 3], planner: None, is_last: true }.into());
    let mut random =
        Rng::with_seed(description.iter().chain(mended.unwrap_or_default()).map(|byte| u64::from(*byte)).sum());
    if let Some(mended) = mended {
        work(&mut scheduler, random.usize(1..4), &mut random);
        scheduler.cancel(JOB);
        scheduler.retry(JOB, [1; 16], encoded(mended)?, Vec::new())?;
    }
    work(&mut scheduler, ROUNDS, &mut random);
    scheduler.forget(JOB);
    assert!(scheduler.status(JOB).is_none());
    Ok(())
}

fn work(scheduler: &mut Scheduler, rounds: usize, random: &mut Rng) {
    for _ in 0..rounds {
        scheduler.plan();
        scheduler.assign();
        for effect in scheduler.take_effects() {
            if let Effect::Run(_, lease) = effect {
                let (outputs, outcome) = result(&lease, random);
                scheduler.attempt_finished(WORKER, lease.ticket, outputs, outcome);
            }
        }
        scheduler.take_changes();
        scheduler.status(JOB);
        scheduler.result_part(JOB, 0);
        scheduler.reports(JOB, Sequence::SoFar, 0, |_| String::new()).for_each(drop);
    }
}

/// Any that the coordinator would pass on.
fn result(lease: &Lease, random: &mut Rng) -> (Vec<Block>, Outcome) {
    let output = |usage: &OutputUse| match usage {
        OutputUse::Kept => block(random.u64(..), Program::SECTIONS[0]),
        OutputUse::Log | OutputUse::Result(_) => block(random.u64(..), 1),
        OutputUse::Intermediate => block(random.u64(..), random.usize(1..4)),
    };
    let outputs = lease.outputs.iter().map(output).collect();
    let text = random.choice(["7", "7\n", "0.5", "[1, 2]", "{\"a\": 1}", "", "\u{feff}é"]).unwrap().into();
    let files =
        (0..random.usize(..3)).map(|_| (random.choice(["out.txt", "../x", ""]).unwrap().into(), false)).collect();
    let counters = [("group".into(), [("name".into(), i64::MAX)].into())].into();
    let answer = (random.u8(..8) > 0).then(|| Answer { text, files, counters }.into());
    let failure = lease.work.program().filter(|_| random.u8(..12) == 0).map(|_| "it failed".into());
    (
        outputs,
        Outcome { failure, exit_status: Some(0), microseconds: random.choice([0, 1000, u64::MAX]).unwrap(), answer },
    )
}

/// With something for each of its inputs.
fn net(text: &str) -> Result<Builtin> {
    let sources = sources(text)?;
    let net = Net::compile(&sources)?;
    let names = net.graphs[0].places.iter().map(|place| &place.name);
    let given = |name: &String| match net.input_kind(name).ok()? {
        Kind::File => Some((name.clone(), Given::File(file(0)))),
        _ => net.parse_input(name, "3").ok().map(|_| (name.clone(), Given::Text("3".into()))),
    };
    let inputs = names.filter_map(given).collect();
    Ok(flow(Start::Net { sources, inputs, uses_relays: false }, net.jobs.iter().map(|_| job()).collect()))
}

fn job() -> FlowJob {
    let layout = Layout { chunk_bytes: 4, partitions: None, is_ordered: true, slots: 2 };
    let (program, needs, retries, timeout) = Default::default();
    FlowJob { computation: Computation::WordCount, program, needs, retries, timeout, layout }
}

fn flow(start: Start, jobs: Vec<FlowJob>) -> Builtin {
    let limits = Limits { marking_bytes: 4 << 20, firings: 500 };
    Builtin::Flow(Flow {
        start,
        limits,
        shipments: vec![shipment(0)],
        actions: vec![Default::default()],
        jobs,
        timeout: None,
    })
}

fn launch() -> Launch {
    let command = Template::parse(&["echo".into(), "{x}-{id}".into()], &["x".into()]).unwrap();
    let (environment, timeout) = (vec![("A".into(), command.clone())], Some(Duration::from_secs(9)));
    Launch { command, environment, shipments: vec![shipment(0)], timeout, collects_answers: false }
}

fn shipment(input: u64) -> Shipment {
    let content = Shipped::Uploaded { inputs: input..input + 1, section: 0 };
    Shipment { names: vec!["f".into()], content, source: String::new(), platform: None, is_environment: false }
}

fn file(input: u64) -> File {
    let extents = vec![Extent { block: BlockName::JobInput(input), section: 0 }];
    File { name: "in.txt".into(), bytes: 8, is_executable: false, extents }
}

fn block(number: u64, sections: usize) -> Block {
    Block { id: BlockId::in_process(number), section_bytes: vec![8; sections].into() }
}

#[test]
fn a_short_description_cannot_make_a_huge_task_or_name_a_pcs_file() {
    let refusal = |bag: Builtin| run(&encode(&bag), None).unwrap_err().to_string();
    let command = Template::parse(&["{x}".repeat(10_000)], &["x".into()]).unwrap();
    let parameters = Parameters::values("x", ["a".repeat(1 << 20)]);
    let sweep = Sweep { launch: Launch { command, ..launch() }, parameters, tasks: 1, files: Vec::new() };
    assert!(refusal(Builtin::Sweep(sweep)).contains("more than 8 MiB"));

    let shipments = vec![Shipment { content: Shipped::Local("notes.txt".into()), ..shipment(0) }];
    assert!(refusal(Builtin::Fed(Fed { launch: Launch { shipments, ..launch() } })).contains("has not uploaded"));

    let Ok(Builtin::Flow(flow)) = net(NETS[0]) else { unreachable!() };
    let limits = Limits { marking_bytes: u64::MAX, firings: u64::MAX };
    assert!(refusal(Builtin::Flow(Flow { limits, ..flow })).contains("at most 256 MiB"));
}
