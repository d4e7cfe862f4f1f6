//! Measures one node reading another's sealed block, both in this process, and prints MiB per second.
//!
//! `bandwidth rdma|tcp get|read|spilled PIECE TOTAL`: `get` gets one piece after another, `read` streams pieces
//! as the shuffle does, and `spilled` does that with the block on disk.

use anyhow::{Error, Result, bail, ensure};
use gleaner_core::units::{MIB, parse_size};
use gleaner_core::{Pager, Urgency};
use gleaner_memory::{Fabric, Node, NodeSettings, Object, Peer, Secret, Tier, Transport};
use std::io::Write;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

const BLOCK_BYTES: u64 = 16 * MIB;
const USAGE: &str = "usage: bandwidth rdma|tcp get|read|spilled PIECE TOTAL";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [transport, mode, piece, total] = &arguments[..] else { bail!(USAGE) };
    let transport = match &transport[..] {
        "rdma" => Transport::Rdma,
        "tcp" => Transport::Tcp,
        _ => bail!(USAGE),
    };
    let (piece_bytes, total_bytes) = (parse_size(piece).map_err(Error::msg)?, parse_size(total).map_err(Error::msg)?);
    ensure!((1..=BLOCK_BYTES.min(total_bytes)).contains(&piece_bytes), "a piece is at most 16M, and at most the total");

    let pager = Pager::new(if mode == "spilled" { 0 } else { 2 * BLOCK_BYTES }, std::env::temp_dir());
    let (secret, bind) = (Secret::generate(), Ipv4Addr::LOCALHOST.into());
    let start = |number| {
        let (secret, pager) = (secret.clone(), pager.clone());
        Node::start(NodeSettings { secret, number, transport, fabric: Fabric::default(), bind, pager })
    };
    let (holder, reader) = (start(0)?, start(1)?);
    reader.tier().set_peers(vec![Peer { number: 0, address: (bind, holder.port()).into(), lends_memory: true }]);
    let mut writer = pager.writer(BLOCK_BYTES, Urgency::Soon);
    writer.write_all(&vec![7; BLOCK_BYTES as usize])?;
    let block = holder.seal(writer.finish())?;

    let starts = (0..=BLOCK_BYTES - piece_bytes).step_by(piece_bytes as usize).cycle();
    let pieces = starts.map(|start| block.object().slice(start..start + piece_bytes));
    let pieces: Vec<_> = pieces.take((total_bytes / piece_bytes) as usize).collect();
    let time = match &mode[..] {
        "get" => time_gets(reader.tier(), &pieces)?,
        "read" | "spilled" => time_reads(reader.tier(), &pieces)?,
        _ => bail!(USAGE),
    };
    println!("{:.1}", (pieces.len() as u64 * piece_bytes) as f64 / MIB as f64 / time.as_secs_f64());
    Ok(())
}

/// Like `ib_read_bw`, it uses one queue pair, and leaves out connecting and registering.
fn time_gets(tier: &Tier, pieces: &[Object]) -> Result<Duration> {
    let get = |buffer, piece| tier.get(piece, 0, buffer).wait();
    let mut buffer = get(tier.buffer(pieces[0].len() as usize)?, &pieces[0])?;
    buffer.fill(0);
    let start = Instant::now();
    let buffer = pieces.iter().try_fold(buffer, get)?;
    let time = start.elapsed();
    ensure!(buffer.iter().all(|&byte| byte == 7), "the wrong bytes arrived");
    Ok(time)
}

fn time_reads(tier: &Tier, pieces: &[Object]) -> Result<Duration> {
    tier.read(&pieces[..1], &mut |_, _| Ok(()))?;
    let start = Instant::now();
    pieces.chunks(400).try_for_each(|pieces| tier.read(pieces, &mut |_, _| Ok(())))?;
    Ok(start.elapsed())
}
