//! Which part a key belongs to.

use crate::key_fields::KeyFields;
use crate::names::{PARTITIONER, PARTITIONER_OPTIONS};
use crate::settings::Settings;
use anyhow::Result;
use gleaner_keys::Order;

/// Older than the options, and takes their place.
const FIELD_COUNT: &str = "num.key.fields.for.partition";

pub enum Partitioner {
    /// `HashPartitioner`.
    Text,
    /// `KeyFieldBasedPartitioner` with no options, which hashes the key as a Java string.
    String,
    Fields(Order),
}

impl Partitioner {
    pub fn new(settings: &Settings) -> Result<Self> {
        if !settings.class(PARTITIONER, &[("HashPartitioner", false), ("KeyFieldBasedPartitioner", true)])? {
            return Ok(Self::Text);
        }
        let options = match settings.number::<i32>(FIELD_COUNT)? {
            Some(count) => (count > 0).then(|| format!("-k1,{count}")),
            None => settings.get(PARTITIONER_OPTIONS).map(str::to_owned),
        };
        let Some(options) = options else { return Ok(Self::String) };
        Ok(Self::Fields(KeyFields::parse(PARTITIONER_OPTIONS, &options)?.into_order(settings)))
    }

    pub fn partition(&self, key: &[u8], partitions: u32) -> u32 {
        if partitions == 1 {
            return 0;
        }
        let hash = match self {
            Self::Text => hash_bytes(1, key),
            Self::String => String::from_utf8_lossy(key).encode_utf16().map(i32::from).fold(0, mix),
            Self::Fields(order) => {
                let key = String::from_utf8_lossy(key);
                order.keys().iter().map(|field| field.extract(key.as_bytes(), order.separator())).fold(0, hash_bytes)
            }
        };
        (hash & i32::MAX) as u32 % partitions
    }
}

/// Java's bytes are signed.
fn hash_bytes(hash: i32, bytes: &[u8]) -> i32 {
    bytes.iter().map(|&byte| i32::from(byte as i8)).fold(hash, mix)
}

fn mix(hash: i32, unit: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(unit)
}
