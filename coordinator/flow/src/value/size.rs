//! How much memory a value takes, and the limits on it.

use gleaner_core::units::{MIB, show_size};

use super::{Extent, File, Value};

pub const VALUE_BYTES: u64 = size_of::<Value>() as u64;
const BYTES_MAX: u64 = 256 * MIB;
/// Values are compared, encoded and dropped by recursion.
pub const DEPTH_MAX: u32 = 64;
/// The counts of an `Arc`, and what the allocator adds.
const ALLOCATION_BYTES: u64 = 32;

/// A `BTreeMap` allocates room for 11 entries at a time.
pub fn map_bytes(entries: usize) -> u64 {
    64 + entries.div_ceil(11) as u64 * 560 + entries as u64 * ALLOCATION_BYTES
}

impl Value {
    /// The bytes that it points to. A shared part counts each time, as it does when the value is saved.
    pub(crate) fn measure(&self) -> Result<u64, String> {
        let mut bytes = 0;
        self.add_bytes(&mut bytes, 0)?;
        Ok(bytes)
    }

    fn add_bytes(&self, bytes: &mut u64, depth: u32) -> Result<(), String> {
        *bytes += match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => return Ok(()),
            Self::Text(text) => ALLOCATION_BYTES + text.len() as u64,
            Self::List(items) => ALLOCATION_BYTES + VALUE_BYTES * items.len() as u64,
            Self::Map(entries) => map_bytes(entries.len()) + entries.keys().map(|key| key.len() as u64).sum::<u64>(),
            Self::File(file) => file.memory_bytes(),
        };
        if *bytes > BYTES_MAX {
            return Err(format!("a value is larger than {}: keep large data in files", show_size(BYTES_MAX)));
        }
        if depth == DEPTH_MAX {
            return Err(format!("a value is nested more than {DEPTH_MAX} deep"));
        }
        match self {
            Self::List(items) => items.iter().try_for_each(|item| item.add_bytes(bytes, depth + 1)),
            Self::Map(entries) => entries.values().try_for_each(|value| value.add_bytes(bytes, depth + 1)),
            _ => Ok(()),
        }
    }
}

impl File {
    pub(crate) fn memory_bytes(&self) -> u64 {
        3 * ALLOCATION_BYTES + (size_of::<Self>() + self.name.len() + size_of::<Extent>() * self.extents.len()) as u64
    }
}
