//! A fixed room for entries. When it is full, whoever takes most of it loses their oldest.

use gleaner_net::audit::AuditEntry;
use std::collections::{BTreeSet, HashMap, VecDeque};

/// What an entry takes beside its text.
const ENTRY_BYTES: usize = 256;

pub struct Shelf {
    bytes_max: usize,
    bytes: usize,
    accounts: HashMap<String, Account>,
    by_size: BTreeSet<(usize, String)>,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    /// Each entry's id and size, oldest first.
    entries: VecDeque<(u64, usize)>,
}

impl Shelf {
    pub fn new(bytes_max: usize) -> Self {
        Self { bytes_max, bytes: 0, accounts: HashMap::new(), by_size: BTreeSet::new() }
    }

    /// Returns the entries that have made way for it.
    pub fn add(&mut self, account: String, entry: &AuditEntry) -> Vec<u64> {
        let (bytes, mut dropped) = (ENTRY_BYTES + entry.subject.len() + entry.detail.len(), Vec::new());
        while self.bytes + bytes > self.bytes_max
            && let Some((_, largest)) = self.by_size.last().cloned()
        {
            self.change(largest, |account| {
                let (id, bytes) = account.entries.pop_front().expect("no account is empty");
                account.bytes -= bytes;
                dropped.push(id);
            });
        }
        self.change(account, |account| {
            account.entries.push_back((entry.id, bytes));
            account.bytes += bytes;
        });
        dropped
    }

    fn change(&mut self, name: String, change: impl FnOnce(&mut Account)) {
        let mut account = self.accounts.remove(&name).unwrap_or_default();
        self.by_size.remove(&(account.bytes, name.clone()));
        self.bytes -= account.bytes;
        change(&mut account);
        self.bytes += account.bytes;
        if !account.entries.is_empty() {
            self.by_size.insert((account.bytes, name.clone()));
            self.accounts.insert(name, account);
        }
    }
}
