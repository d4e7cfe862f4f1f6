//! Feeds each of Gleaner's parsers damaged input. None may panic, since that ends a released program.
//!
//! `GLEANER_FUZZ_RUNS` is the number of inputs for each target, `GLEANER_FUZZ_SEED` chooses others,
//! and `GLEANER_FUZZ_TARGET` picks the targets whose names contain it.

mod bags;
mod mutation;
mod sub_nets;
mod targets;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, setrlimit};
use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::panic::catch_unwind;
use std::path::Path;

const RUNS_DEFAULT: u64 = 1500;
/// A parser that trusts a length then aborts the test, and not the machine.
const MEMORY_BYTES_MAX: u64 = 2 << 30;
const CORPUS_MAX: usize = 2000;

pub struct Target {
    name: &'static str,
    /// Each is accepted.
    samples: Vec<Vec<u8>>,
    run: fn(&[u8]) -> Result<()>,
}

#[test]
fn no_input_makes_a_parser_panic() {
    setrlimit(Resource::Data, Rlimit { current: Some(MEMORY_BYTES_MAX), maximum: Some(MEMORY_BYTES_MAX) }).unwrap();
    let number = |name: &str, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (runs, seed) = (number("GLEANER_FUZZ_RUNS", RUNS_DEFAULT), number("GLEANER_FUZZ_SEED", 1));
    let wanted = std::env::var("GLEANER_FUZZ_TARGET").unwrap_or_default();
    let targets: Vec<Target> = targets::all().into_iter().filter(|target| target.name.contains(&wanted)).collect();
    assert!(!targets.is_empty(), "no target has {wanted} in its name");
    let faults: Vec<String> = targets.iter().filter_map(|target| target.fuzz(runs, seed).err()).collect();
    assert!(faults.is_empty(), "with seed {seed}:\n{}", faults.join("\n"));
}

impl Target {
    /// An input that gets a new kind of answer is mutated further, which leads past the parser's first checks.
    fn fuzz(&self, runs: u64, seed: u64) -> Result<(), String> {
        let Self { name, samples, run } = self;
        for (number, sample) in samples.iter().enumerate() {
            run(sample).map_err(|error| format!("{name} refuses its sample {number}: {error:#}"))?;
        }
        // It is still there after an abort or a hang.
        let latest = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}-{seed}"));
        let (mut random, mut corpus, mut answers) = (fastrand::Rng::with_seed(seed), samples.clone(), HashSet::new());
        // Making it anew for each input would wait for the disk.
        let (copy, mut accepted) = (File::create(&latest).unwrap(), 0);
        for _ in 0..runs {
            let parents = if random.bool() { samples } else { &corpus };
            let input = mutation::mutate(parents, &mut random);
            copy.write_all_at(&input, 0).and_then(|()| copy.set_len(input.len() as u64)).unwrap();
            let outcome = catch_unwind(|| run(&input)).map_err(|_| format!("{name} panics on {}", latest.display()))?;
            accepted += u64::from(outcome.is_ok());
            let answer = outcome.err().map(|error| format!("{error:#}")).unwrap_or_default();
            let ending: String = answer.chars().rev().filter(char::is_ascii_alphabetic).take(16).collect();
            if (answer.is_empty() && random.u8(..8) == 0 || answers.insert(ending)) && corpus.len() < CORPUS_MAX {
                corpus.push(input);
            }
        }
        std::fs::remove_file(latest).ok();
        println!("{name}: {accepted} of {runs} accepted, with {} kinds of answer", answers.len());
        Ok(())
    }
}
