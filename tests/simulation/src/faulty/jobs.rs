//! Small jobs of every built-in kind, each with an output that is worked out without the grid.

use super::Workshop;
use super::disk::Sections;
use fastrand::Rng;
use gleaner_core::{Codec, Data, Encoded, Needs, Rules, decode};
use gleaner_flow::{BlockName, Extent, File, Limits, Sources};
use gleaner_kernels::{Collation, Format, Procedure, Splitters};
use gleaner_mapreduce::Source;
use gleaner_parameters::Parameters;
use gleaner_scheduler::bags::*;
use gleaner_steps::Computation;
use std::collections::BTreeMap;

/// By this name a liar knows that a job has `--verify`.
pub const VERIFIED_PROGRAM: &str = "verified-cat";
const NET: &str = include_str!("net.toml");

pub struct Job {
    pub bag: Encoded,
    pub inputs: Vec<Sections>,
    pub rules: Rules,
    pub expected: Expected,
}

pub enum Expected {
    /// The parts, joined.
    Bytes(Vec<u8>),
    /// What each task prints.
    PerTask(Vec<Vec<u8>>),
    /// Of [`NET`], for this count.
    Net(i64),
}

impl Job {
    pub fn draw(random: &mut Rng, workshop: &mut Workshop) -> Self {
        let mut rules = Rules::default();
        let (bag, inputs, expected) = match random.u8(..12) {
            0..2 => sort(random, workshop, true),
            2..5 => sort(random, workshop, false),
            5 => word_count(random),
            6..8 => net(random),
            kind => {
                (rules.needs.runs_programs, rules.verify) = (true, random.bool());
                rules.retries = [None, Some(0), Some(2)][random.usize(..3)];
                programs(random, kind < 10, if rules.verify { VERIFIED_PROGRAM } else { "cat" })
            }
        };
        Self { bag: Encoded::new(&bag), inputs, rules, expected }
    }
}

impl Expected {
    pub fn is_met_by(&self, parts: &[u8]) -> bool {
        match self {
            Self::Bytes(bytes) => parts == bytes,
            Self::PerTask(_) => parts.is_empty(),
            Self::Net(count) => {
                let (length, rest) = parts.split_first_chunk().unwrap();
                let (ending, files) = rest.split_at(u64::from_le_bytes(*length) as usize);
                let outputs = BTreeMap::from_iter(decode::<Ending>(ending).unwrap().outputs);
                let mut digits = Vec::from_iter(files.iter().map(|digit| i64::from(*digit) - i64::from(b'0')));
                digits.sort_unstable();
                outputs["total"] == [gleaner_flow::Value::Int((1..=*count).sum())] && digits.into_iter().eq(1..=*count)
            }
        }
    }
}

type Drawn = (Builtin, Vec<Sections>, Expected);

fn sort(random: &mut Rng, workshop: &mut Workshop, is_tournament: bool) -> Drawn {
    // With few values, different tasks make the same block.
    let (largest, chunks) = (if random.bool() { 2 } else { u64::MAX }, random.u64(1..5));
    let numbers =
        Vec::from_iter((0..chunks).map(|_| Vec::from_iter((0..random.u8(..6)).map(|_| random.u64(..largest)))));
    let bytes = |numbers: &[u64]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()));
    let (collation, mut all) = (Collation::from(Format::U64), numbers.concat());
    let mut inputs = Vec::from_iter(numbers.iter().map(|chunk| vec![bytes(chunk)]));
    let bag = if is_tournament {
        Builtin::Tournament(Tournament { collation, blocks: (0..chunks).map(|chunk| chunk..chunk + 1).collect() })
    } else {
        let splitters = Splitters::choose(&collation, &bytes(&all).into(), random.u32(1..5), 1 << 20).unwrap();
        let (buckets, buckets_of_one_key) = (splitters.buckets(), splitters.buckets_of_one_key(&collation));
        let mut partition = (buckets > 1).then(|| Procedure::Partition(collation.clone(), splitters));
        // Either the submitter partitions, or tasks do.
        if let Some(partition) = partition.take_if(|_| random.bool()) {
            inputs.iter_mut().for_each(|it| *it = workshop.sort(&partition, &[Data::from(it.concat())], 1).remove(0));
        }
        let partition = partition.as_ref().map(Encoded::new);
        Builtin::SampleSort(SampleSort { collation, buckets, partition, buckets_of_one_key })
    };
    all.sort_unstable();
    (bag, inputs, Expected::Bytes(bytes(&all)))
}

fn programs(random: &mut Rng, is_sweep: bool, program: &str) -> Drawn {
    let count = if is_sweep { random.u64(1..9) } else { random.u64(2..5) };
    let contents = Vec::from_iter((0..count).map(|_| format!("file {}\n", random.u8(..20)).into_bytes()));
    let shipment = |input: u64| Shipment {
        names: vec![input.to_string()],
        content: Shipped::Uploaded { inputs: input..input + 1, section: 0 },
        source: String::new(),
        platform: None,
        is_environment: false,
    };
    let (launch, files) = (crate::launch(program), (0..count).map(shipment).collect());
    let inputs = contents.iter().map(|content| vec![content.clone()]).collect();
    if is_sweep {
        let parameters = Parameters::array(&format!("1-{count}")).unwrap();
        return (
            Builtin::Sweep(Sweep { launch, parameters, tasks: count, files }),
            inputs,
            Expected::PerTask(contents),
        );
    }
    let pairs =
        contents.iter().enumerate().flat_map(|(place, a)| contents[place + 1..].iter().map(move |b| [&a[..], b]));
    let printed = Vec::from_iter(pairs.map(|pair| pair.concat()));
    (Builtin::Pairs(Pairs { launch, files, tasks: printed.len() as u64 }), inputs, Expected::PerTask(printed))
}

fn net(random: &mut Rng) -> Drawn {
    let (count, sources) = (random.i64(1..5), Sources::from_texts(&[("net.toml", NET)]).unwrap());
    let start =
        Start::Net { sources, inputs: vec![("count".into(), Given::Text(count.to_string()))], uses_relays: false };
    (flow(start, Vec::new()), Vec::new(), Expected::Net(count))
}

fn word_count(random: &mut Rng) -> Drawn {
    let mut counts = BTreeMap::new();
    let mut word = |random: &mut Rng| {
        let word = random.char('a'..='h');
        *counts.entry(word).or_insert(0) += 1;
        format!("{word}\n")
    };
    let texts: Vec<String> =
        (0..random.u8(1..5)).map(|_| (0..random.u8(1..6)).map(|_| word(random)).collect()).collect();
    let file = |input: usize| File {
        name: input.to_string(),
        bytes: texts[input].len() as u64,
        is_executable: false,
        extents: vec![Extent { block: BlockName::JobInput(input as u64), section: 0 }],
    };
    let chunk = |data: File| {
        let sources = vec![Source { name: data.name.clone(), offset: 0, bytes: data.bytes }];
        Chunk { data, sources, codec: Codec::Plain }
    };
    let (chunks, partitions) = ((0..texts.len()).map(file).map(chunk).collect(), random.u32(1..4));
    let plan = MapReducePlan { chunks, sample: file(0), partitions, fan_in: random.u32(2..4), part_files: None };
    let layout = Layout { chunk_bytes: 1 << 20, partitions: None, is_ordered: true, slots: random.u32(1..4) };
    let (computation, needs) = (Computation::WordCount, Needs::default());
    let job = FlowJob { computation, program: None, needs, retries: None, timeout: None, layout };
    let expected: String = counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect();
    let inputs = texts.into_iter().map(|text| vec![text.into()]).collect();
    (flow(Start::MapReduce(plan), vec![job]), inputs, Expected::Bytes(expected.into()))
}

fn flow(start: Start, jobs: Vec<FlowJob>) -> Builtin {
    let limits = Limits { marking_bytes: 1 << 24, firings: 10_000 };
    Builtin::Flow(Flow { start, limits, shipments: Vec::new(), actions: Vec::new(), jobs, timeout: None })
}
