//! An embedded run's blocks, which are never hashed or copied.

use gleaner_core::{Block, BlockId, Data, Piece};
use std::collections::HashMap;

#[derive(Default)]
pub struct Blocks {
    /// Each block's holds, and those of its sections that have bytes, by number.
    stored: HashMap<BlockId, (u32, Vec<(u32, Data)>)>,
    made: u64,
    /// Those that may have no hold.
    doubtful: Vec<BlockId>,
}

impl Blocks {
    pub fn store(&mut self, sections: Vec<Data>) -> Block {
        self.made += 1;
        let block =
            Block { id: BlockId::in_process(self.made), section_bytes: sections.iter().map(Data::len).collect() };
        self.stored.insert(block.id, (0, (0..).zip(sections).filter(|(_, section)| !section.is_empty()).collect()));
        self.doubtful.push(block.id);
        block
    }

    pub fn hold(&mut self, block: BlockId) {
        self.stored.entry(block).and_modify(|(holds, _)| *holds += 1);
    }

    pub fn drop_hold(&mut self, block: BlockId) {
        self.stored.entry(block).and_modify(|(holds, _)| *holds -= 1);
        self.doubtful.push(block);
    }

    pub fn drop_unheld(&mut self) {
        for block in self.doubtful.drain(..) {
            if self.stored.get(&block).is_some_and(|(holds, _)| *holds == 0) {
                self.stored.remove(&block);
            }
        }
    }

    pub fn remove(&mut self, block: BlockId) {
        self.stored.remove(&block);
    }

    /// `None` if its block has been dropped.
    pub fn find(&mut self, piece: Piece) -> Option<Data> {
        self.stored.contains_key(&piece.block).then(|| self.join(&[piece], false))
    }

    /// At its last use a section leaves, so that its pages are free as soon as they have been read.
    pub fn join(&mut self, pieces: &[Piece], is_last_use: bool) -> Data {
        let section = |piece: &Piece| {
            let (_, sections) = self.stored.get_mut(&piece.block).expect("a named block is held");
            let place = sections.binary_search_by_key(&piece.section, |(number, _)| *number);
            let Some((_, section)) = place.ok().map(|place| &mut sections[place]) else { return Data::default() };
            if is_last_use { std::mem::take(section) } else { section.clone() }
        };
        pieces.iter().map(section).collect()
    }
}
