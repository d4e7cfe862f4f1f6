//! The numbers of `--array`.

use anyhow::Result;
use gleaner_core::bad_input;
use serde::{Deserialize, Serialize};

const ROWS_MAX: u64 = 100_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Range {
    first: u64,
    step: u64,
    count: u64,
}

impl Range {
    pub fn parse(spec: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim().parse::<u64>().map_err(|_| {
                bad_input!("--array {spec} is not a range of whole numbers: write it like 1-100, 0-100:5 or 7")
            })
        };
        let (bounds, step) = spec.split_once(':').unwrap_or((spec, "1"));
        let (first, last) = bounds.split_once('-').unwrap_or((bounds, bounds));
        let (first, last, step) = (number(first)?, number(last)?, number(step)?);
        if last < first {
            return Err(bad_input!(
                "--array {spec} runs backwards: put the smaller number first, as in {last}-{first}"
            ));
        }
        if step == 0 {
            return Err(bad_input!("--array {spec} has a step of 0: give a step of 1 or more"));
        }
        let steps = (last - first) / step;
        if steps >= ROWS_MAX {
            return Err(bad_input!("--array {spec} makes more than 100 million tasks: let each task do several"));
        }
        Ok(Self { first, step, count: steps + 1 })
    }

    pub fn len(&self) -> u64 {
        self.count.min(ROWS_MAX)
    }

    pub fn nth(&self, index: u64) -> u64 {
        self.first.saturating_add(self.step.saturating_mul(index))
    }
}
