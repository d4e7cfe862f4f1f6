//! Values come from relays too, and decoding them recurses.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::cell::Cell;

use super::size::DEPTH_MAX;

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

/// Decodes the content of a list or a map.
pub fn one_deeper<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let depth = DEPTH.get();
    if depth == DEPTH_MAX {
        return Err(D::Error::custom("a value is nested too deeply"));
    }
    DEPTH.set(depth + 1);
    let content = T::deserialize(deserializer);
    DEPTH.set(depth);
    content
}
