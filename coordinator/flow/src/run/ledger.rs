//! The accounts of a run: its ids, its memory, the blocks that it names, and the changes that are not yet saved.

use foldhash::HashMap;
use std::collections::BTreeMap;

use super::Id;
use super::marking::Token;
use super::records::Record;
use crate::value::{BlockName, Value};

pub struct Ledger {
    pub next_id: Id,
    pub bytes: u64,
    references: HashMap<BlockName, u64>,
    released: Vec<BlockName>,
    /// Nothing is noted until the first save, so a run that never saves pays nothing.
    pub journal: Option<Journal>,
}

pub struct Journal {
    /// Nothing with this id or a later one has been saved.
    pub first_unsaved: Id,
    pub saved_firings: u64,
    /// `None` deletes.
    pub changes: BTreeMap<Id, Option<Record>>,
}

impl Ledger {
    pub fn starting_at(next_id: Id) -> Self {
        Self { next_id, bytes: 0, references: HashMap::default(), released: Vec::new(), journal: None }
    }

    pub fn create(&mut self, record: impl FnOnce() -> Record) -> Id {
        if let Some(journal) = &mut self.journal {
            journal.changes.insert(self.next_id, Some(record()));
        }
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn delete(&mut self, id: Id) {
        match &mut self.journal {
            Some(journal) if id < journal.first_unsaved => journal.changes.insert(id, None),
            Some(journal) => journal.changes.remove(&id),
            None => None,
        };
    }

    pub fn delete_token(&mut self, id: Id, token: &Token) {
        self.delete(id);
        self.release(&token.value, token.bytes.into());
    }

    pub fn hold(&mut self, value: &Value, bytes: u64) {
        self.bytes += bytes;
        value.for_each_file(&mut |file| {
            file.extents.iter().for_each(|extent| *self.references.entry(extent.block).or_default() += 1);
        });
    }

    pub fn release(&mut self, value: &Value, bytes: u64) {
        self.bytes -= bytes;
        value.for_each_file(&mut |file| {
            for extent in &file.extents {
                let count = self.references.entry(extent.block).or_insert(1);
                *count -= 1;
                if *count == 0 {
                    self.references.remove(&extent.block);
                    self.released.push(extent.block);
                }
            }
        });
    }

    /// For a block that a task has made, which perhaps no token names.
    pub fn release_if_unnamed(&mut self, block: BlockName) {
        if !self.references.contains_key(&block) {
            self.released.push(block);
        }
    }

    pub fn take_released(&mut self) -> Vec<BlockName> {
        let mut released = std::mem::take(&mut self.released);
        released.sort_unstable();
        released.dedup();
        released
    }
}
