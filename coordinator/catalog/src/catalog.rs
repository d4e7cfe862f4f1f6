//! Which blocks the coordinator has, and who needs them. A block that nobody needs is collected.

use crate::by_block::ByBlock;
use crate::packs::Packs;
use crate::{BlockFolder, RecordStore, StoredBlock, Unsaved};
use anyhow::Result;
use gleaner_core::{Block, BlockId, Hash, MemberId, decode, encode};
use gleaner_scheduler::Change;
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::io;

/// Each starts the keys of one kind of record.
pub const BLOCKS_PREFIX: u8 = b'b';
pub const UPLOADS_PREFIX: u8 = b'u';

/// How long an upload that became no job can still be resumed.
const UPLOAD_LIFETIME_MS: u64 = 24 * 60 * 60 * 1000;

#[derive(Default)]
pub struct Catalog {
    blocks: ByBlock<StoredBlock>,
    blocks_in_file: HashMap<u64, u32>,
    packs: Packs,
    holds: ByBlock<u32>,
    /// Blocks that a member has uploaded for a job still to come, and when each expires.
    /// Only these can become inputs, so knowing a block's name grants nothing.
    uploads: HashMap<(MemberId, BlockId), u64>,
    /// Blocks that may have no hold left.
    suspects: Vec<BlockId>,
    unsaved: Unsaved,
}

impl Catalog {
    pub fn load(records: &impl RecordStore) -> Result<Self> {
        let mut catalog = Self::default();
        for (key, value) in records.with_prefix(BLOCKS_PREFIX)? {
            let stored = StoredBlock::from_record(&key, &value)?;
            let (id, file) = (stored.block.id, stored.file);
            catalog.blocks.shard(id).insert(id, stored);
            *catalog.blocks_in_file.entry(file).or_default() += 1;
            catalog.suspects.push(id);
        }
        for (key, expiry_unix_ms) in records.with_prefix(UPLOADS_PREFIX)? {
            let (member, id) = decode(&key[1..])?;
            catalog.uploads.insert((member, id), decode(&expiry_unix_ms)?);
            catalog.hold(id);
        }
        Ok(catalog)
    }

    pub fn files(&self) -> HashSet<u64> {
        self.blocks_in_file.keys().copied().collect()
    }

    pub fn get(&self, id: BlockId) -> Option<&StoredBlock> {
        self.blocks.get(id)
    }

    /// Unless something holds it by the next commit, it goes again.
    pub fn add(&mut self, stored: StoredBlock) {
        let StoredBlock { ref block, file, offset } = stored;
        self.suspects.push(block.id);
        if self.blocks.get(block.id).is_some() {
            return self.unsaved.doomed_files.push(file);
        }
        self.unsaved.changes.push(put(BLOCKS_PREFIX, &block.id, &(file, offset, &block.section_bytes)));
        self.unsaved.has_new_files |= offset == 0;
        *self.blocks_in_file.entry(file).or_default() += 1;
        self.blocks.shard(block.id).insert(block.id, stored);
    }

    /// Like `add`, for a block that came inside a message.
    pub fn add_small(&mut self, files: &impl BlockFolder, sections: &[Vec<u8>]) -> io::Result<Block> {
        let hashes: Vec<Hash> = sections.iter().map(|section| Hash::of(section)).collect();
        let block = Block {
            id: BlockId::of_sections(&hashes),
            section_bytes: sections.iter().map(|section| section.len() as u64).collect(),
        };
        if let Some(stored) = self.get(block.id) {
            return Ok(stored.block.clone());
        }
        let stored = self.packs.append(files, block.clone(), sections, &hashes, &mut self.unsaved.doomed_files)?;
        self.add(stored);
        Ok(block)
    }

    pub fn remove(&mut self, id: BlockId) {
        if let Some(stored) = self.blocks.shard(id).remove(&id) {
            self.unsaved.changes.push(delete(BLOCKS_PREFIX, &id));
            let remaining = self.blocks_in_file.entry(stored.file).or_insert(1);
            *remaining -= 1;
            if *remaining == 0 {
                self.blocks_in_file.remove(&stored.file);
                self.packs.retire(stored.file);
                self.unsaved.doomed_files.push(stored.file);
            }
        }
    }

    pub fn hold(&mut self, id: BlockId) {
        *self.holds.shard(id).entry(id).or_default() += 1;
    }

    pub fn drop_hold(&mut self, id: BlockId) {
        let holds = self.holds.shard(id).get_mut(&id).expect("each drop follows a hold");
        *holds -= 1;
        if *holds == 0 {
            self.holds.shard(id).remove(&id);
            self.suspects.push(id);
        }
    }

    pub fn uploaded(&self, member: MemberId, id: BlockId) -> Option<&Block> {
        self.uploads.get(&(member, id)).and(self.get(id)).map(|stored| &stored.block)
    }

    pub fn pending_uploads(&self) -> impl Iterator<Item = (MemberId, &Block)> {
        self.uploads.keys().filter_map(|&(member, id)| Some((member, self.uploaded(member, id)?)))
    }

    pub fn note_upload(&mut self, member: MemberId, id: BlockId, now_unix_ms: u64) {
        let expiry_unix_ms = now_unix_ms + UPLOAD_LIFETIME_MS;
        if self.uploads.insert((member, id), expiry_unix_ms).is_none() {
            self.hold(id);
        }
        self.unsaved.changes.push(put(UPLOADS_PREFIX, &(member, id), &expiry_unix_ms));
    }

    pub fn end_upload(&mut self, member: MemberId, id: BlockId) {
        if self.uploads.remove(&(member, id)).is_some() {
            self.drop_hold(id);
            self.unsaved.changes.push(delete(UPLOADS_PREFIX, &(member, id)));
        }
    }

    pub fn expire_uploads(&mut self, now_unix_ms: u64) {
        let expired: Vec<_> =
            self.uploads.iter().filter(|(_, expiry)| **expiry <= now_unix_ms).map(|(key, _)| *key).collect();
        expired.into_iter().for_each(|(member, id)| self.end_upload(member, id));
    }

    pub fn take_unsaved(&mut self) -> Unsaved {
        for id in std::mem::take(&mut self.suspects) {
            if self.holds.get(id).is_none() {
                self.remove(id);
            }
        }
        Unsaved { packs: std::mem::take(&mut self.packs.unsynced), ..std::mem::take(&mut self.unsaved) }
    }
}

fn put(prefix: u8, key: &impl Serialize, value: &impl Serialize) -> Change {
    Change::Put { key: encode(&(prefix, key)), value: encode(value) }
}

fn delete(prefix: u8, key: &impl Serialize) -> Change {
    Change::Delete { prefix: encode(&(prefix, key)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_upload_is_its_owners_alone_and_is_collected_after_a_day() {
        let (mut catalog, id) = (Catalog::default(), BlockId::in_process(1));
        catalog.add(StoredBlock { block: Block { id, section_bytes: [3].into() }, file: 7, offset: 0 });
        catalog.note_upload(MemberId(1), id, 0);
        catalog.expire_uploads(UPLOAD_LIFETIME_MS - 1);
        assert!(catalog.take_unsaved().doomed_files.is_empty());
        assert!(catalog.uploaded(MemberId(1), id).is_some() && catalog.uploaded(MemberId(2), id).is_none());
        catalog.expire_uploads(UPLOAD_LIFETIME_MS);
        assert_eq!(catalog.take_unsaved().doomed_files, [7]);
    }
}
