//! sled, as a map.

use gleaner_scheduler::Change;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Records(pub BTreeMap<Vec<u8>, Vec<u8>>);

impl Records {
    fn starting_with(&self, prefix: &[u8]) -> impl Iterator<Item = (&Vec<u8>, &Vec<u8>)> {
        self.0.range(prefix.to_vec()..).take_while(move |(key, _)| key.starts_with(prefix))
    }

    pub fn with_prefix(&self, prefix: u8) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.starting_with(&[prefix]).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn apply(&mut self, changes: Vec<Change>) {
        for change in changes {
            match change {
                Change::Put { key, value } => drop(self.0.insert(key, value)),
                Change::Delete { prefix } => {
                    let keys = Vec::from_iter(self.starting_with(&prefix).map(|(key, _)| key.clone()));
                    keys.iter().for_each(|key| drop(self.0.remove(key)));
                }
            }
        }
    }
}
