//! Placing objects on nodes, and freeing them.

use crate::link::SILENCE_MAX;
use crate::object::{ObjectId, Share};
use crate::wire::Request;
use crate::{Object, Peer, Tier, Unreachable};
use anyhow::{Result, bail, ensure};
use gleaner_core::units::{MIB, show_size};
use std::time::Duration;

/// Spreading an object more thinly than this costs more in round trips than it gains in bandwidth.
const SHARE_BYTES_MIN: u64 = MIB;
/// Over RDMA a node zeroes and pins its share before it answers. No machine is slower at that than this.
const PINNED_BYTES_PER_SECOND: u64 = 100 * MIB;
/// Others may take the room between the question and the request.
const ATTEMPTS_MAX: u32 = 3;

impl Tier {
    /// Makes a zeroed object in RAM, spread over the nodes that lend memory. If it fails, nothing stays allocated.
    pub fn allocate(&self, bytes: u64) -> Result<Object> {
        let mut attempts = 1;
        loop {
            let id = ObjectId::allocated();
            match self.place(id, &spread(bytes, self.find_room(id, bytes)?)) {
                Err(_) if attempts < ATTEMPTS_MAX => attempts += 1,
                outcome => return outcome,
            }
        }
    }

    /// Makes a zeroed object that lies wholly in one node's RAM.
    pub fn allocate_on(&self, node: u32, bytes: u64) -> Result<Object> {
        let keeps_its_memory = self.0.peers.list().iter().any(|peer| peer.number == node && !peer.lends_memory);
        ensure!(!keeps_its_memory, "node {node} lends no memory to the tier");
        self.place(ObjectId::allocated(), &[(node, bytes)])
    }

    /// Gives an allocated object's memory back. If one node fails, the shares on the others are still freed.
    pub fn free(&self, object: Object) -> Result<()> {
        ensure!(!object.is_slice, "a slice cannot be freed; free the whole object");
        let free = |share: &Share| self.ask_slowly(share, &Request::Free(share.extent.id));
        let outcomes: Vec<_> = object.shares.iter().map(free).collect();
        outcomes.into_iter().collect()
    }

    /// Asks lenders for their spare bytes until enough have enough. The id picks the first, which evens out the load.
    fn find_room(&self, id: ObjectId, bytes: u64) -> Result<Vec<(u32, u64)>> {
        let mut lenders = self.0.peers.list();
        lenders.retain(|peer| peer.lends_memory);
        let first = (id.0 / 2).checked_rem(lenders.len() as u64).unwrap_or(0);
        lenders.rotate_left(first as usize);
        let (mut room, mut total_bytes, mut loss) = (Vec::new(), 0u64, None);
        for Peer { number, .. } in lenders {
            if total_bytes >= bytes && room.len() as u64 >= bytes / SHARE_BYTES_MIN {
                break;
            }
            match self.with_link(number, |link| link.ask::<u64>(&Request::Spare)) {
                Ok(spare_bytes) => {
                    room.push((number, spare_bytes));
                    total_bytes = total_bytes.saturating_add(spare_bytes);
                }
                Err(error) if error.is::<Unreachable>() => loss = Some(error),
                Err(error) => return Err(error),
            }
        }
        match loss {
            _ if total_bytes >= bytes => Ok(room),
            Some(loss) => Err(loss.context(format!("the other nodes have no room for {}", show_size(bytes)))),
            None => bail!(
                "the memory tier is full: {} is wanted and {}M is free; free objects, or raise --node-memory",
                show_size(bytes),
                total_bytes / MIB
            ),
        }
    }

    fn place(&self, id: ObjectId, sizes: &[(u32, u64)]) -> Result<Object> {
        let mut shares = Vec::new();
        for &(node, bytes) in sizes.iter().filter(|(_, bytes)| *bytes > 0) {
            let share = Share::new(node, id, 0, bytes);
            if let Err(error) = self.ask_slowly(&share, &Request::Allocate(id, bytes)) {
                let _ = self.free(Object::whole(shares));
                return Err(error);
            }
            shares.push(share);
        }
        Ok(Object::whole(shares))
    }

    /// For a request that takes time in proportion to the share's size.
    fn ask_slowly(&self, share: &Share, request: &Request) -> Result<()> {
        self.with_link(share.node, |link| {
            link.allow_silence(SILENCE_MAX + Duration::from_secs(share.extent.bytes / PINNED_BYTES_PER_SECOND))?;
            link.ask::<()>(request)?;
            Ok(link.allow_silence(SILENCE_MAX)?)
        })
    }
}

/// Each node's share, as even as their spare bytes allow, in the order of their numbers.
fn spread(mut bytes: u64, mut room: Vec<(u32, u64)>) -> Vec<(u32, u64)> {
    // The fullest go first, so that the rest make up for them.
    room.sort_unstable_by_key(|&(_, spare_bytes)| spare_bytes);
    let mut even_bytes = 0;
    for (nodes_left, (_, size)) in (1..=room.len() as u64).rev().zip(&mut room) {
        // It never shrinks, so that all shares but the last are equal and the object's word is short.
        even_bytes = bytes.div_ceil(nodes_left).max(even_bytes);
        *size = even_bytes.min(*size).min(bytes);
        bytes -= *size;
    }
    room.sort_unstable();
    room
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_add_up_and_fit_whenever_the_room_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let room: Vec<_> = (0..random.u32(1..6)).map(|node| (node, random.u64(..30))).collect();
            let bytes = random.u64(..=room.iter().map(|(_, spare)| spare).sum::<u64>());
            let shares = spread(bytes, room.clone());
            assert_eq!(shares.iter().map(|(_, size)| size).sum::<u64>(), bytes);
            assert!(shares.iter().zip(&room).all(|(share, room)| share.1 <= room.1));
        }
    }
}
