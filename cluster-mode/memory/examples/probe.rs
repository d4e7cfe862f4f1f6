//! Says whether RDMA would work here with so much locked memory: `probe 4G`.

use anyhow::{Context, Error, Result};
use gleaner_core::units::parse_size;
use gleaner_memory::Fabric;

fn main() -> Result<()> {
    let size = std::env::args().nth(1).context("usage: probe SIZE")?;
    println!("{}", parse_size(&size).and_then(|bytes| Fabric::default().probe(bytes)).map_err(Error::msg)?);
    Ok(())
}
