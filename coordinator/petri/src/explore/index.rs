//! Finds a state by the hash of its marking.
//!
//! Nearly every look-up misses the cache, and that is most of a search's time. A general hash table waits for one miss
//! after another. This one can fetch many slots at once, lies in huge pages, and grows without reading any marking.

use gleaner_core::Buffer;
use std::hint::black_box;

const FIRST_SLOTS: usize = 512;
const EMPTY: Slot = Slot::MIN;

/// A hash in the upper half, and the state plus one in the lower.
type Slot = u64;

pub struct Index(Buffer);

impl Index {
    /// At most half full, and while it grows it has its old slots and twice as many.
    pub const STATE_BYTES: usize = 6 * size_of::<Slot>();

    /// `None` if the system has no memory for it.
    pub fn with_room_for(states: usize) -> Option<Self> {
        let slots = (2 * states).next_power_of_two().max(FIRST_SLOTS);
        Buffer::new(slots * size_of::<Slot>()).ok().map(Self)
    }

    #[inline]
    pub fn prefetch(&self, hashes: &[u32]) {
        black_box(hashes.iter().fold(0, |sum, &hash| sum ^ self.slots()[self.home(hash)]));
    }

    #[inline]
    pub fn find(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> Option<u32> {
        let slots = self.slots();
        for at in self.probes(hash) {
            let Some(state) = (slots[at] as u32).checked_sub(1) else { break };
            if hash_in(slots[at]) == hash && is_wanted(state as usize) {
                return Some(state);
            }
        }
        None
    }

    /// States are inserted in order. `None` if the system has no memory for more.
    pub fn insert(&mut self, hash: u32, state: u32) -> Option<()> {
        if state as usize >= self.slots().len() / 2 {
            let mut larger = Self::with_room_for(self.slots().len())?;
            self.slots().iter().filter(|&&slot| slot != EMPTY).for_each(|&slot| larger.put(slot));
            *self = larger;
        }
        self.put(Slot::from(hash) << u32::BITS | Slot::from(state + 1));
        Some(())
    }

    fn put(&mut self, slot: Slot) {
        let free = self.probes(hash_in(slot)).find(|&at| self.slots()[at] == EMPTY).expect("the probes never end");
        bytemuck::cast_slice_mut(&mut self.0)[free] = slot;
    }

    #[inline]
    fn probes(&self, hash: u32) -> impl Iterator<Item = usize> + use<> {
        let mask = self.slots().len() - 1;
        (self.home(hash)..).map(move |at| at & mask)
    }

    /// By the hash's upper bits, so that growing keeps the slots in order.
    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots().len() as u64) >> u32::BITS) as usize
    }

    #[inline]
    fn slots(&self) -> &[Slot] {
        bytemuck::cast_slice(&self.0)
    }
}

fn hash_in(slot: Slot) -> u32 {
    (slot >> u32::BITS) as u32
}
