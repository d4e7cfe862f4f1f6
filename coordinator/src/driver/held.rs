//! What a driver keeps of each block, for as long as the scheduler holds it.

use gleaner_core::BlockId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};

/// It is stored without its holds, which a loaded scheduler takes again.
#[derive(Serialize, Deserialize)]
pub struct Held<T> {
    blocks: HashMap<BlockId, Counted<T>>,
    /// Those that may have no hold.
    #[serde(skip)]
    doubtful: Vec<BlockId>,
}

#[derive(Serialize, Deserialize)]
struct Counted<T> {
    #[serde(skip)]
    holds: u32,
    kept: T,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self { blocks: HashMap::new(), doubtful: Vec::new() }
    }
}

impl<T> Held<T> {
    /// Unless it is held by the next sweep, it goes again.
    pub fn insert(&mut self, block: BlockId, kept: T) {
        self.blocks.insert(block, Counted { holds: 0, kept });
        self.doubtful.push(block);
    }

    pub fn hold(&mut self, block: BlockId) {
        self.blocks.entry(block).and_modify(|counted| counted.holds += 1);
    }

    pub fn drop_hold(&mut self, block: BlockId) {
        self.blocks.entry(block).and_modify(|counted| counted.holds -= 1);
        self.doubtful.push(block);
    }

    /// Hands over the blocks that have no hold.
    pub fn sweep(&mut self, mut free: impl FnMut(T)) {
        for block in self.doubtful.drain(..) {
            if self.blocks.get(&block).is_some_and(|counted| counted.holds == 0)
                && let Some(counted) = self.blocks.remove(&block)
            {
                free(counted.kept);
            }
        }
    }

    /// Whatever holds it.
    pub fn remove(&mut self, block: BlockId) {
        self.blocks.remove(&block);
    }

    /// Likewise for each that is lost. Returns their names.
    pub fn remove_if(&mut self, mut is_lost: impl FnMut(&T) -> bool) -> BTreeSet<BlockId> {
        self.blocks.extract_if(|_, counted| is_lost(&counted.kept)).map(|(block, _)| block).collect()
    }

    pub fn get(&self, block: BlockId) -> Option<&T> {
        self.blocks.get(&block).map(|counted| &counted.kept)
    }

    pub fn get_mut(&mut self, block: BlockId) -> Option<&mut T> {
        self.blocks.get_mut(&block).map(|counted| &mut counted.kept)
    }

    pub fn iter(&self) -> impl Iterator<Item = (BlockId, &T)> {
        self.blocks.iter().map(|(block, counted)| (*block, &counted.kept))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.blocks.values_mut().map(|counted| &mut counted.kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gleaner_core::encode;

    #[test]
    fn a_block_goes_with_its_last_hold_and_no_hold_is_stored() {
        let (mut held, mut freed, [first, second]) = (Held::default(), Vec::new(), [1, 2].map(BlockId::in_process));
        held.insert(first, 'a');
        held.insert(second, 'b');
        held.hold(first);
        held.hold(first);
        held.drop_hold(first);
        held.sweep(|kept| freed.push(kept));
        assert_eq!(encode(&held), encode(&HashMap::from([(first, 'a')])));
        held.drop_hold(first);
        held.sweep(|kept| freed.push(kept));
        assert_eq!(freed, ['b', 'a']);
    }
}
