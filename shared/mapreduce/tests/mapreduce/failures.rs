use crate::rig::{TINY_MEMORY_BYTES, map, scratch, step, text};
use anyhow::{Result, ensure};
use fastrand::Rng;
use gleaner_core::Data;
use gleaner_mapreduce::{Emitter, Line, MapReduce, Output, Source, Step, Values, WordCount};
use serde::{Deserialize, Serialize};

const REDUCE: Step = Step::Reduce { partition: 0 };

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}

/// Each line must be a number, and appear once.
#[derive(Serialize, Deserialize)]
struct Distinct;

impl MapReduce for Distinct {
    type Value = String;

    fn map(&self, line: Line, out: &mut Emitter<Self>) -> Result<()> {
        out.emit(line.text()?.parse::<u32>()?.to_string(), line.file.into())
    }

    fn reduce(&self, _: &[u8], files: &mut Values<Self>, _: &mut Output) -> Result<()> {
        ensure!(files.count() == 1, "it repeats");
        Ok(())
    }
}

#[test]
fn the_errors_of_a_job_name_their_line_or_key() {
    let scratch = &mut scratch(TINY_MEMORY_BYTES);
    assert!(step(&Distinct, Step::Sample { partitions: 2 }, &[b"1\nx\n".to_vec().into()], scratch).is_ok());
    assert!(
        message(map(&Distinct, b"1\nx\n", 1, scratch)).starts_with("cannot map the line at byte 2 of input: invalid")
    );
    let (run, _) = map(&Distinct, b"1\n7\n7\n", 1, scratch).unwrap();
    assert_eq!(message(step(&Distinct, REDUCE, &[run.into()], scratch)), "cannot reduce the key \"7\": it repeats");
}

#[test]
fn a_value_of_another_type_fails_the_task() {
    let scratch = &mut scratch(TINY_MEMORY_BYTES);
    let (run, _) = map(&WordCount, b"a\n", 1, scratch).unwrap();
    assert!(message(step(&Distinct, REDUCE, &[run.into()], scratch)).starts_with("malformed"));
}

#[test]
fn a_line_that_is_too_long_for_the_memory_is_named() {
    let text = [&b"a\n"[..], &[b'x'; 200_000], b"\n"].concat();
    let message = message(map(&WordCount, &text, 1, &mut scratch(TINY_MEMORY_BYTES)));
    assert!(message.contains("byte 2 of input") && message.contains("raise --memory"), "{message}");
}

#[test]
fn inputs_that_do_not_fit_their_step_are_refused() {
    let scratch = &mut scratch(TINY_MEMORY_BYTES);
    let chunk = Data::from(b"a b c\n".to_vec());
    let (splitters, _) =
        step(&WordCount, Step::Sample { partitions: 3 }, std::slice::from_ref(&chunk), scratch).unwrap();
    let map =
        |bytes| Step::Map { number: 0, sources: vec![Source { name: "a".into(), offset: 0, bytes }], partitions: 2 };
    for (which, splitters) in [(map(7), vec![]), (map(6), splitters), (map(6), vec![1, 9]), (Step::Merge, vec![])] {
        assert!(step(&WordCount, which, &[chunk.clone(), splitters.into()], scratch).is_err());
    }
}

#[test]
fn a_run_that_is_out_of_order_is_refused() {
    let scratch = &mut scratch(TINY_MEMORY_BYTES);
    let (run, _) = map(&WordCount, b"a b\n", 1, scratch).unwrap();
    let run: Vec<u8> = run.into_iter().map(|byte| if byte == b'a' { b'c' } else { byte }).collect();
    assert_eq!(message(step(&WordCount, REDUCE, &[run.into()], scratch)), "a sorted run is malformed");
}

#[test]
fn damaged_runs_never_cause_a_panic() {
    let (mut random, scratch) = (Rng::with_seed(1), &mut scratch(TINY_MEMORY_BYTES));
    let runs =
        [1, 3, 60, 2].map(|lines| map(&WordCount, text(&mut random, lines).as_bytes(), 1, scratch).unwrap().0).concat();
    for place in 0..runs.len() {
        let mut damaged = runs.clone();
        damaged[place] = random.choice([0, 1, 127, 128, 255]).unwrap();
        for damaged in [&damaged, &runs[..place], &runs[place..]] {
            let which = if random.bool() { Step::Merge } else { REDUCE };
            let _ = step(&WordCount, which, &[damaged.to_vec().into()], scratch);
        }
    }
}
