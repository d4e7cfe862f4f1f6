//! What an attempt does within its part of the quota.

use super::{Cache, CacheFile, Copy};
use crate::conversation::Intake;
use crate::quota::Part;
use anyhow::{Context, Result};
use gleaner_core::{JobId, Piece, TaskInput, reserve_room};
use gleaner_net::Receiver;
use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

/// One attempt's share of the cache.
pub struct Room<'a> {
    pub(super) cache: &'a Cache,
    pub(super) job: JobId,
    pub(super) _reserved: [Part<'a>; 2],
}

impl Room<'_> {
    pub fn find(&self, piece: &Piece) -> Option<Copy> {
        self.cache.find(self.job, piece)
    }

    pub fn keep(&self, piece: Piece, copy: Copy) {
        let (key, mut idle) = ((self.job, piece), self.cache.idle.lock());
        if idle.jobs.contains(&self.job) {
            idle.insert(key, copy);
        }
    }

    /// Keeps the copies that a later task may read.
    pub fn put_back(&self, inputs: &[TaskInput], mut copies: HashMap<Piece, Copy>) {
        for input in inputs {
            for (piece, copy) in input.pieces.iter().filter_map(|piece| copies.remove_entry(piece)) {
                if input.last_use { self.discard(&piece) } else { self.keep(piece, copy) }
            }
        }
    }

    fn discard(&self, piece: &Piece) {
        self.cache.idle.lock().remove(&(self.job, *piece));
    }

    /// A file of this length, with any content.
    pub fn new_file(&self, bytes: u64) -> Result<Arc<CacheFile>> {
        let spare = self.cache.spares.take();
        let file = self.cache.adopt(spare.unwrap_or_else(|| self.cache.new_path()));
        file.set_reusable(true);
        let sized = File::options().write(true).create(true).truncate(false).open(file.path()).and_then(|opened| {
            reserve_room(&opened, bytes)?;
            opened.set_len(bytes)
        });
        sized.with_context(|| format!("cannot write {}", file.path().display()))?;
        Ok(file)
    }
}

impl Intake for Room<'_> {
    type Stored = Copy;

    /// They go into one file.
    async fn receive(
        &self,
        pieces: &[Piece],
        source: &mut Receiver,
        mut take: impl FnMut(Piece, Copy) + Send,
    ) -> Result<()> {
        let file = self.new_file(Piece::total_bytes(pieces))?;
        let (mut writer, mut offset) = (File::options().write(true).open(file.path())?, 0);
        for &piece in pieces {
            let received = source.receive_section(piece.bytes, &mut writer).await;
            let hash = source.connection().report_any_damage(piece.block, received).await;
            let hash = hash.context("cannot fetch an input")?;
            take(piece, Copy { file: file.clone(), range: offset..offset + piece.bytes, hash });
            offset += piece.bytes;
        }
        Ok(())
    }
}
