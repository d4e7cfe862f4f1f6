//! Counts the primes below a limit, one range to a task: `cargo run --release --example primes 1000000000`.

use serde::{Deserialize, Serialize};
use std::ops::Range;

const RANGES: u64 = 100;

#[derive(Serialize, Deserialize)]
struct Primes {
    unsearched: Range<u64>,
    count: u64,
}

impl gleaner::Bag for Primes {
    type Task = Range<u64>;
    type Output = u64;

    fn has_task(&self) -> bool {
        !self.unsearched.is_empty()
    }

    fn make_task(&mut self) -> Range<u64> {
        let Range { start, end } = self.unsearched;
        self.unsearched.start = end.min(start + end.div_ceil(RANGES));
        start..self.unsearched.start
    }

    fn process(range: &Range<u64>) -> u64 {
        let mut is_prime = vec![true; (range.end - range.start) as usize];
        for factor in 2..=range.end.isqrt() {
            let first_multiple = range.start.next_multiple_of(factor).max(factor * factor);
            (first_multiple..range.end)
                .step_by(factor as usize)
                .for_each(|multiple| is_prime[(multiple - range.start) as usize] = false);
        }
        is_prime.into_iter().filter(|&is_prime| is_prime).count() as u64
    }

    fn accept(&mut self, _: Range<u64>, count: u64) {
        self.count += count;
    }
}

fn main() -> anyhow::Result<()> {
    let primes = gleaner::run(|| {
        let limit = std::env::args().nth(1).map_or(1_000_000, |limit| limit.parse().expect("the limit is a number"));
        Primes { unsearched: 2..limit, count: 0 }
    })?;
    println!("{}", primes.count);
    Ok(())
}
