//! Passes a task's output on, up to its cap.

use std::io;

use crate::{Event, Observer};

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct OutputCap {
    bytes_left: u64,
    pub exceeded: bool,
}

impl OutputCap {
    pub fn new(bytes_max: Option<u64>) -> Self {
        Self { bytes_left: bytes_max.unwrap_or(u64::MAX), exceeded: false }
    }

    pub fn pass(&mut self, stream: Stream, bytes: &[u8], observe: Observer) -> io::Result<()> {
        let allowed = &bytes[..self.bytes_left.min(bytes.len() as u64) as usize];
        self.bytes_left -= allowed.len() as u64;
        self.exceeded |= allowed.len() < bytes.len();
        match stream {
            _ if allowed.is_empty() => Ok(()),
            Stream::Stdout => observe(Event::Stdout(allowed)),
            Stream::Stderr => observe(Event::Stderr(allowed)),
        }
    }
}
