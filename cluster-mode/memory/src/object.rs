//! Names for bytes in the tier.

use crate::secret::random_bytes;
use gleaner_verbs::RemoteKey;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Names bytes in the tier: a list of shares, each on one node. Cloning or dropping it does nothing to the bytes.
///
/// It prints as one word that is safe in a command line and holds no memory key, and parses from that word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub(crate) shares: Vec<Share>,
    pub(crate) is_slice: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub node: u32,
    pub extent: Extent,
    /// To the first byte, if this is sealed and registered memory.
    pub key: Option<RemoteKey>,
}

/// A range of what one node holds of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub id: ObjectId,
    pub offset: u64,
    pub bytes: u64,
}

/// Odd for sealed objects, and even for allocated ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ObjectId(pub u64);

impl Object {
    pub(crate) fn whole(shares: Vec<Share>) -> Self {
        Self { shares, is_slice: false }
    }

    pub fn len(&self) -> u64 {
        self.shares.iter().map(|share| share.extent.bytes).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.shares.is_empty()
    }

    /// Names a part of the same bytes. Panics if the range is outside the object.
    pub fn slice(&self, range: Range<u64>) -> Object {
        let bytes = self.len();
        assert!(range.start <= range.end && range.end <= bytes, "{range:?} is outside {bytes} bytes");
        let mut end = 0;
        let overlap = |share: &Share| {
            let start = end;
            end += share.extent.bytes;
            let part = range.start.max(start) - start..range.end.min(end).saturating_sub(start);
            (!part.is_empty()).then(|| share.slice(part))
        };
        let shares = self.shares.iter().filter_map(overlap).collect();
        Self { shares, is_slice: self.is_slice || range != (0..bytes) }
    }

    /// The nodes that hold its bytes, each once, in rising order.
    pub fn nodes(&self) -> Vec<u32> {
        let mut nodes: Vec<_> = self.shares.iter().map(|share| share.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }
}

impl Share {
    pub fn new(node: u32, id: ObjectId, offset: u64, bytes: u64) -> Self {
        Self { node, extent: Extent { id, offset, bytes }, key: None }
    }

    pub fn slice(&self, part: Range<u64>) -> Self {
        let extent = Extent { offset: self.extent.offset + part.start, bytes: part.end - part.start, ..self.extent };
        Self { extent, key: self.key.map(|key| key.at(part.start)), ..*self }
    }
}

impl Extent {
    /// Its range, if that lies in a share of this size.
    pub fn within(&self, share_bytes: u64) -> anyhow::Result<Range<u64>> {
        match self.offset.checked_add(self.bytes) {
            Some(end) if end <= share_bytes => Ok(self.offset..end),
            _ => anyhow::bail!("the range is outside the object"),
        }
    }
}

impl ObjectId {
    pub fn sealed(serial_number: u64) -> Self {
        Self(serial_number * 2 + 1)
    }

    /// Random, so that programs need not agree on ids, and a word from another run names nothing.
    pub fn allocated() -> Self {
        Self(u64::from_le_bytes(random_bytes()) & !1)
    }

    pub fn is_sealed(self) -> bool {
        self.0 % 2 == 1
    }
}
