//! A map from blocks, in shards. One table of millions would stop everything for most of a second each time that it grew.

use gleaner_core::BlockId;
use std::collections::HashMap;

pub struct ByBlock<T>(Vec<HashMap<BlockId, T>>);

impl<T> Default for ByBlock<T> {
    fn default() -> Self {
        Self((0..=u8::MAX).map(|_| HashMap::new()).collect())
    }
}

impl<T> ByBlock<T> {
    pub fn get(&self, id: BlockId) -> Option<&T> {
        self.0[usize::from(id.0.0[0])].get(&id)
    }

    /// The one that has this block, or would have.
    pub fn shard(&mut self, id: BlockId) -> &mut HashMap<BlockId, T> {
        &mut self.0[usize::from(id.0.0[0])]
    }
}
