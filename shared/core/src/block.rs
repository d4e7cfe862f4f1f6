//! How blocks are described. Their bytes are a [`crate::Data`].

use crate::BlockId;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Immutable bytes, divided into sections that can be fetched apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub section_bytes: Arc<[u64]>,
}

impl Block {
    pub const SECTIONS_MAX: usize = 16_384;

    pub fn piece(&self, section: u32) -> Option<Piece> {
        let bytes = *self.section_bytes.get(section as usize)?;
        Some(Piece { block: self.id, section, bytes })
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        (0..).map_while(|section| self.piece(section))
    }
}

/// One section of one block: the unit that is fetched, checked and cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    pub block: BlockId,
    pub section: u32,
    pub bytes: u64,
}

/// A stretch of a job's result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Part {
    Piece(Piece),
    /// It comes from the bag itself.
    Bytes(Vec<u8>),
}

impl Piece {
    /// A peer may claim any sizes, so it saturates.
    pub fn total_bytes(pieces: &[Piece]) -> u64 {
        pieces.iter().fold(0, |sum, piece| sum.saturating_add(piece.bytes))
    }
}
