//! Where each block of the job is. The head knows that, and holds none of their bytes but the smallest results'.

use crate::protocol::{Kept, Made};
use crate::section::{Section, Stretch};
use gleaner::site::Held;
use gleaner_core::{Block, BlockId, Hash, Piece};
use gleaner_memory::Object;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

#[derive(Default, Serialize, Deserialize)]
pub struct Directory {
    pub blocks: Held<Entry>,
    /// Each node, and the serial number of a block that it need not keep.
    #[serde(skip)]
    unwanted: Vec<(u32, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// Where each section ends.
    ends: Vec<u64>,
    hashes: Vec<Hash>,
    pub home: Home,
}

#[derive(Serialize, Deserialize)]
pub enum Home {
    Node {
        node: u32,
        serial: u64,
        object: Object,
    },
    Inline(Vec<u8>),
    /// From this offset of a file in `--state`.
    Saved(PathBuf, u64),
    /// An input of the job, by section.
    Input(Vec<Vec<Stretch>>),
}

impl Entry {
    pub fn bytes(&self) -> u64 {
        self.ends.last().copied().unwrap_or_default()
    }
}

impl Directory {
    pub fn add_input(&mut self, block: &Block, sections: Vec<Vec<Stretch>>) {
        self.insert(block, Vec::new(), Home::Input(sections));
    }

    /// Of two blocks with the same content, the first is kept.
    pub fn add(&mut self, node: u32, Made { block, hashes, kept }: Made) -> Block {
        match (kept, self.blocks.get(block.id).is_some()) {
            (Kept::InTier { serial, .. }, true) => self.unwanted.push((node, serial)),
            (Kept::Inline(_), true) => {}
            (Kept::InTier { serial, object }, false) => {
                self.insert(&block, hashes, Home::Node { node, serial, object })
            }
            (Kept::Inline(bytes), false) => self.insert(&block, hashes, Home::Inline(bytes)),
        }
        block
    }

    /// Forgets the blocks that have no hold. Returns each node and serial number that is to be freed.
    pub fn sweep(&mut self) -> Vec<(u32, u64)> {
        self.blocks.sweep(|entry| {
            if let Home::Node { node, serial, .. } = entry.home {
                self.unwanted.push((node, serial));
            }
        });
        std::mem::take(&mut self.unwanted)
    }

    /// Forgets the node's blocks, and returns them.
    pub fn lose(&mut self, dead: u32) -> BTreeSet<BlockId> {
        self.blocks.remove_if(|entry| matches!(entry.home, Home::Node { node, .. } if node == dead))
    }

    /// Likewise for saved blocks whose files are gone or too short.
    pub fn lose_those_cut_short(&mut self) -> BTreeSet<BlockId> {
        let mut lengths = HashMap::new();
        self.blocks.remove_if(|entry| {
            let Home::Saved(path, start) = &entry.home else { return false };
            let length = lengths.entry(path.clone()).or_insert_with(|| path.metadata().map_or(0, |file| file.len()));
            start + entry.bytes() > *length
        })
    }

    pub fn holder(&self, block: BlockId) -> Option<u32> {
        if let Home::Node { node, .. } = self.blocks.get(block)?.home { Some(node) } else { None }
    }

    pub fn is_inline(&self, block: BlockId) -> bool {
        self.blocks.get(block).is_some_and(|entry| matches!(entry.home, Home::Inline(_)))
    }

    /// How `reader` gets at a piece. `None` if it has been lost.
    pub fn locate(&self, piece: &Piece, reader: u32) -> Option<Section> {
        let (entry, section) = (self.blocks.get(piece.block)?, piece.section as usize);
        let range = entry.ends[section] - piece.bytes..entry.ends[section];
        let (stretch, is_checked) = match &entry.home {
            Home::Input(sections) => return Some(Section { stretches: sections[section].clone(), hash: None }),
            Home::Node { node, serial, .. } if *node == reader => (Stretch::Own(*serial, range), false),
            Home::Node { object, .. } => (Stretch::Remote(object.slice(range)), true),
            Home::Inline(bytes) => (Stretch::Bytes(bytes[range.start as usize..range.end as usize].into()), false),
            Home::Saved(path, start) => {
                (Stretch::File((path.clone(), start + range.start..start + range.end), None), true)
            }
        };
        Some(Section { stretches: vec![stretch], hash: entry.hashes.get(section).copied().filter(|_| is_checked) })
    }

    fn insert(&mut self, block: &Block, hashes: Vec<Hash>, home: Home) {
        let ends = block.section_bytes.iter().scan(0, |end, bytes| {
            *end += bytes;
            Some(*end)
        });
        self.blocks.insert(block.id, Entry { ends: ends.collect(), hashes, home });
    }
}
