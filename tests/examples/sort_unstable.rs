//! The benchmark's sequential baseline: `sort_unstable INPUT OUTPUT` sorts a file of `u64` on one thread.

use std::fs::{self, File};
use std::io::Read;

fn main() -> anyhow::Result<()> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else { anyhow::bail!("expected INPUT OUTPUT") };
    let mut file = File::open(input)?;
    let mut keys = vec![0u64; file.metadata()?.len() as usize / 8];
    file.read_exact(bytemuck::cast_slice_mut(&mut keys))?;
    keys.sort_unstable();
    Ok(fs::write(output, bytemuck::cast_slice(&keys))?)
}
