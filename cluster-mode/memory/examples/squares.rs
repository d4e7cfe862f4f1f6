//! Two steps of a workflow that hand data on through the memory tier.
//!
//! `squares fill N` stores the first N squares and prints the object's word.
//! `squares sum WORD` prints their sum, wrapping at 64 bits, and frees them.

use anyhow::{Context, Result, bail};
use gleaner_memory::{Object, Tier};

const CHUNK_BYTES: u64 = 1 << 20;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [step, count] if step == "fill" => println!("{}", fill(&Tier::attach()?, count.parse()?)?),
        [step, word] if step == "sum" => println!("{}", sum(&Tier::attach()?, word.trim().parse()?)?),
        _ => bail!("usage: squares fill N | squares sum WORD"),
    }
    Ok(())
}

/// Computes each chunk while the one before it is on its way.
fn fill(tier: &Tier, count: u64) -> Result<Object> {
    let object = tier.allocate(count.checked_mul(8).context("that is too many squares")?)?;
    let mut in_flight = None;
    let mut buffer = tier.buffer(CHUNK_BYTES as usize)?;
    for offset in (0..object.len()).step_by(CHUNK_BYTES as usize) {
        buffer.set_len(CHUNK_BYTES.min(object.len() - offset) as usize);
        for (i, place) in (offset / 8..).zip(buffer.as_chunks_mut().0) {
            *place = i.wrapping_mul(i).to_le_bytes();
        }
        buffer = match in_flight.replace(tier.put(&object, offset, buffer)) {
            Some(earlier) => earlier.wait()?,
            None => tier.buffer(CHUNK_BYTES as usize)?,
        };
    }
    if let Some(last) = in_flight {
        last.wait()?;
    }
    Ok(object)
}

fn sum(tier: &Tier, object: Object) -> Result<u64> {
    let mut sum = 0u64;
    let mut buffer = tier.buffer(CHUNK_BYTES as usize)?;
    for offset in (0..object.len()).step_by(CHUNK_BYTES as usize) {
        buffer.set_len(CHUNK_BYTES.min(object.len() - offset) as usize);
        buffer = tier.get(&object, offset, buffer).wait()?;
        sum = buffer.as_chunks().0.iter().fold(sum, |sum, square| sum.wrapping_add(u64::from_le_bytes(*square)));
    }
    tier.free(object)?;
    Ok(sum)
}
