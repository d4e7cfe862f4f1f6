//! An embedded run's blocks, which are never hashed or copied.

use crate::driver::Held;
use gleaner_core::{Block, BlockId, Data, Piece};

#[derive(Default)]
pub struct Blocks {
    /// Those of each block's sections that have bytes, by number.
    pub held: Held<Vec<(u32, Data)>>,
    made: u64,
}

impl Blocks {
    pub fn store(&mut self, sections: Vec<Data>) -> Block {
        self.made += 1;
        let block =
            Block { id: BlockId::in_process(self.made), section_bytes: sections.iter().map(Data::len).collect() };
        self.held.insert(block.id, (0..).zip(sections).filter(|(_, section)| !section.is_empty()).collect());
        block
    }

    /// `None` if its block has been dropped.
    pub fn find(&mut self, piece: Piece) -> Option<Data> {
        self.held.get(piece.block).is_some().then(|| self.join(&[piece], false))
    }

    /// At its last use a section leaves, so that its pages are free as soon as they have been read.
    pub fn join(&mut self, pieces: &[Piece], is_last_use: bool) -> Data {
        let section = |piece: &Piece| {
            let sections = self.held.get_mut(piece.block).expect("a named block is held");
            let place = sections.binary_search_by_key(&piece.section, |(number, _)| *number);
            let Some((_, section)) = place.ok().map(|place| &mut sections[place]) else { return Data::default() };
            if is_last_use { std::mem::take(section) } else { section.clone() }
        };
        pieces.iter().map(section).collect()
    }
}
