//! The shipped nets run to their end, whatever the sizes, the order of results, the failures and the restarts.

use fastrand::Rng;
use gleaner_flow::{BlockName, Launch, Net, Results, Sources, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::support::{Rig, compile, file, input_file};

/// Stands in for the steps.
#[derive(Default)]
struct Blocks {
    /// For each block that is not yet released, the chunks that went into it, in order.
    chunks: BTreeMap<BlockName, Vec<u64>>,
}

impl Blocks {
    fn contents(&self, value: &Value) -> Vec<u64> {
        let mut chunks = Vec::new();
        value.for_each_file(&mut |file| chunks.extend(file.extents.iter().flat_map(|it| &self.chunks[&it.block])));
        chunks
    }

    fn run_to_end(&mut self, rig: &mut Rig, rng: &mut Rng, cut: &Value) {
        let mut running = Vec::new();
        while !rig.run.is_done() {
            rig.run.advance(rng.u32(..60)).unwrap();
            running.extend((0..rig.net.actions.len()).filter_map(|action| rng.bool().then(|| rig.launch(action))?));
            if !running.is_empty() && rng.u8(..3) > 0 {
                let (task, Launch::Step { with }) = running.swap_remove(rng.usize(..running.len())) else { panic!() };
                let inputs = Value::list(["input", "shared"].into_iter().filter_map(|name| with.get(name).cloned()));
                if rng.u8(..10) == 0 {
                    rig.run.abort(task);
                } else {
                    self.chunks.insert(BlockName::Output(task), self.contents(&inputs));
                    let is_split = rig.net.actions[rig.run.action_of(task)].step.as_deref() == Some("split");
                    let result = if is_split { cut.clone() } else { file("part", BlockName::Output(task)).into() };
                    rig.run.complete(task, Results::Step(result)).unwrap();
                }
            }
            rig.run.take_released().iter().for_each(|block| assert!(self.chunks.remove(block).is_some()));
            match rng.u8(..30) {
                0 => rig.restart(),
                1..5 => rig.save(),
                _ => {}
            }
        }
    }

    fn cut(&mut self, chunks: u64) -> Vec<Value> {
        self.chunks.extend((0..chunks).map(|index| (BlockName::JobInput(index), vec![index])));
        let chunk = |index| {
            Value::map([("index", (index as i64).into()), ("offset", 0.into()), ("data", input_file("in", index))])
        };
        (0..chunks).map(chunk).collect()
    }
}

fn empty_file() -> Value {
    gleaner_flow::File { extents: Vec::new(), ..file("sample", BlockName::JobInput(0)) }.into()
}

#[test]
fn every_reducer_gets_every_chunk_in_order() {
    let net = Arc::new(Net::compile(&Sources::mapreduce()).unwrap());
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (chunks, partitions) = (if seed % 10 == 0 { 0 } else { rng.i64(1..24) }, rng.i64(0..5));
        let mut blocks = Blocks::default();
        let inputs = [
            ("chunks", chunks.into()),
            ("partitions", partitions.into()),
            ("ordered", rng.bool().into()),
            ("fan_in", rng.choice([1, 2, 2, 3, 256]).unwrap().into()),
            ("read_slots", rng.i64(1..12).into()),
            ("reduce_slots", rng.i64(1..4).into()),
            ("sample", empty_file()),
        ];
        let tokens = blocks.cut(chunks as u64).into_iter().map(|chunk| ("chunk", chunk));
        let mut rig = Rig::with(net.clone(), tokens.chain(inputs));
        blocks.run_to_end(&mut rig, &mut rng, &Value::Null);

        let parts = rig.tokens("part");
        let parts: BTreeMap<_, _> =
            parts.iter().map(|it| (it.get("index").unwrap().as_int().unwrap(), blocks.contents(it))).collect();
        let expected = match partitions {
            0 => (0..chunks).map(|index| (index, vec![index as u64])).collect(),
            _ => (0..partitions).map(|index| (index, (0..chunks as u64).collect())).collect(),
        };
        assert_eq!(parts, expected, "seed {seed}");
    }
}

#[test]
fn a_job_gives_its_parts_as_one_file_and_leaves_nothing_else() {
    let net = compile(
        "places = { raw = { type = 'list<file>', input = true }, sorted = 'file' }
        transitions.order = { take = 'raw', job = \"sort -t ' '\", needs.cores = 2, give.sorted = 'stdout' }",
    );
    assert_eq!(net.jobs[0].words, ["sort", "-t", " "]);
    assert!(net.actions.iter().all(|action| action.job == Some(0) && action.needs.cores == 2));
    assert!(net.graphs.iter().all(|graph| graph.dropped.is_empty()));
    for seed in 0..20 {
        let mut blocks = Blocks::default();
        let chunks = Value::list(blocks.cut(5));
        let sizes = [("partitions", 2.into()), ("ordered", true.into()), ("slots", 2.into())];
        let cut = Value::map([("chunks", chunks), ("sample", empty_file())].into_iter().chain(sizes));
        let mut rig = Rig::with(net.clone(), [("raw", Value::list((0..5).map(|index| input_file("in", index))))]);
        blocks.run_to_end(&mut rig, &mut Rng::with_seed(seed), &cut);
        assert_eq!(blocks.contents(&rig.tokens("sorted")[0]), [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
        rig.save();
        // The counters, the root and the one token.
        assert_eq!((blocks.chunks.len(), rig.records.len()), (2, 3), "seed {seed}");
    }
}
