//! Both ends of gets and puts whose bytes travel in the link's own stream.

use crate::link::Link;
use crate::object::{Extent, Share};
use crate::reading::Inflow;
use crate::store::Store;
use crate::windows::{WINDOW_BYTES, Windows};
use crate::wire::{self, Request};
use anyhow::Result;
use gleaner_core::Data;
use gleaner_verbs::Memory;
use std::io::{self, IoSlice, Read, Write};
use std::net::TcpStream;

pub fn get(link: &Link, extent: Extent, place: &mut [u8]) -> Result<()> {
    link.ask::<()>(&Request::Get(vec![extent]))?;
    link.talk(|mut stream| stream.read_exact(place))
}

pub fn put(link: &Link, extent: Extent, bytes: &[u8]) -> Result<()> {
    link.send(&Request::Put(extent))?;
    link.talk(|mut stream| stream.write_all(bytes))?;
    link.reply()
}

/// One request names everything. The holder then sends as fast as the reader makes room.
pub struct Stream<'a> {
    windows: &'a Windows,
    link: Link,
    window: Memory,
    filled_bytes: usize,
    has_reply: bool,
}

impl<'a> Stream<'a> {
    pub fn open(link: Link, shares: &[Share], windows: &'a Windows) -> Result<Self> {
        link.send(&Request::Get(shares.iter().map(|share| share.extent).collect()))?;
        Ok(Self { windows, link, window: windows.take()?, filled_bytes: 0, has_reply: false })
    }
}

impl Inflow for Stream<'_> {
    fn advance(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_reply, true) {
            self.link.reply::<()>()?;
        }
        self.filled_bytes = self.link.talk(|stream| read_some(stream, &mut self.window))?;
        Ok(())
    }

    fn bytes(&self) -> &[u8] {
        &self.window[..self.filled_bytes]
    }

    fn finish(self: Box<Self>) -> Link {
        self.windows.give_back(self.window);
        self.link
    }
}

fn read_some(mut stream: &TcpStream, window: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(window) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

pub fn serve_get(mut stream: &TcpStream, store: &Store, extents: &[Extent]) -> Result<()> {
    let data = match store.find(extents) {
        Ok(data) => data,
        Err(refusal) => return wire::reply::<()>(stream, Err(refusal)),
    };
    wire::reply(stream, Ok(()))?;
    let stretches: Vec<Data> = data.stretches().map(|(stretch, _)| stretch).collect();
    let mut window = Vec::new();
    for run in stretches.chunk_by(|a, b| a.in_memory().is_some() == b.in_memory().is_some()) {
        if run[0].in_memory().is_some() {
            write_gathered(stream, &mut run.iter().filter_map(Data::in_memory).map(IoSlice::new).collect::<Vec<_>>())?;
            continue;
        }
        let run: Data = run.iter().cloned().collect();
        for start in (0..run.len()).step_by(WINDOW_BYTES) {
            window.resize((run.len() - start).min(WINDOW_BYTES as u64) as usize, 0);
            // It is too late to refuse. The reader sees the link close, and takes this node's data for lost.
            run.read_at(start, &mut window).inspect_err(|error| tracing::warn!("cannot serve a block: {error}"))?;
            stream.write_all(&window)?;
        }
    }
    Ok(())
}

fn write_gathered(mut stream: &TcpStream, mut slices: &mut [IoSlice]) -> io::Result<()> {
    while !slices.is_empty() {
        match stream.write_vectored(slices) {
            Ok(count) => IoSlice::advance_slices(&mut slices, count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The bytes pass through a window, so that a stalled sender never holds the object's lock.
pub fn serve_put(mut stream: &TcpStream, store: &Store, extent: Extent) -> Result<()> {
    let target = store.allocation(extent.id).and_then(|target| extent.within(target.bytes).map(|_| target));
    let mut window = Vec::new();
    for start in (0..extent.bytes).step_by(WINDOW_BYTES) {
        window.resize((extent.bytes - start).min(WINDOW_BYTES as u64) as usize, 0);
        stream.read_exact(&mut window)?;
        if let Ok(target) = &target {
            target.memory.write()[(extent.offset + start) as usize..][..window.len()].copy_from_slice(&window);
        }
    }
    wire::reply(stream, target.map(drop))
}
