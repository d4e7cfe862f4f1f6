//! Typed values as bytes.

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Replaces what `buffer` holds.
#[inline]
pub fn encode<'a>(value: &impl Serialize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    buffer.clear();
    postcard::to_io(value, &mut *buffer).context("cannot encode a value")?;
    Ok(buffer)
}

#[inline]
pub fn decode<V: DeserializeOwned>(bytes: &[u8]) -> Result<V> {
    gleaner_core::decode(bytes)
}
