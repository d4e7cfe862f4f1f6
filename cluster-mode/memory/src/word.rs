//! An object as one word: `mem-ID-NODE.COUNT.OFFSET.BYTES`, in hexadecimal, with `part` for `mem` if it is a slice.
//!
//! The last group repeats. Each stands for equal shares on `COUNT` consecutive nodes, so an object that is spread
//! evenly over a thousand nodes still has a short word.

use crate::object::{Object, ObjectId, Share};
use anyhow::{Context, Result};
use std::fmt;
use std::str::FromStr;

/// Far more than any run has nodes. It keeps a mistyped count from using up memory.
const SHARES_MAX: u64 = 1 << 20;

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let id = self.shares.first().map_or(0, |share| share.extent.id.0);
        write!(formatter, "{}-{id:x}", if self.is_slice { "part" } else { "mem" })?;
        for group in self.shares.chunk_by(|a, b| a.node.checked_add(1) == Some(b.node) && a.extent == b.extent) {
            let Share { node, extent, .. } = group[0];
            write!(formatter, "-{node:x}.{:x}.{:x}.{:x}", group.len(), extent.offset, extent.bytes)?;
        }
        Ok(())
    }
}

impl FromStr for Object {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> Result<Self> {
        parse(word).with_context(|| format!("`{word}` does not name an object in the memory tier"))
    }
}

fn parse(word: &str) -> Option<Object> {
    let number = |digits| u64::from_str_radix(digits, 16).ok();
    let mut groups = word.split('-');
    let is_slice = groups.next().filter(|kind| ["mem", "part"].contains(kind))? == "part";
    let id = ObjectId(number(groups.next()?)?);
    let (mut shares, mut total_bytes) = (Vec::new(), 0u64);
    for group in groups {
        let [first, count, offset, bytes] = group.split('.').map(number).collect::<Option<Vec<_>>>()?[..] else {
            return None;
        };
        if bytes == 0 || count > SHARES_MAX - shares.len() as u64 {
            return None;
        }
        offset.checked_add(bytes)?;
        total_bytes = total_bytes.checked_add(bytes.checked_mul(count)?)?;
        for node in first..first.checked_add(count)? {
            shares.push(Share::new(node.try_into().ok()?, id, offset, bytes));
        }
    }
    Some(Object { shares, is_slice })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_on_a_thousand_nodes_has_a_short_word_and_so_have_its_slices() {
        let id = ObjectId::allocated();
        let object = Object::whole((0..1000).map(|node| Share::new(node, id, 0, 1 << 30)).collect());
        for object in [object.slice(5..900 << 30), object.slice(7..7), Object::default(), object] {
            let word = object.to_string();
            assert!(word.len() < 70, "{word}");
            assert_eq!(word.parse::<Object>().unwrap(), object);
        }
    }

    #[test]
    fn mistyped_words_are_refused() {
        let overflowing = ["mem-2-0.ffffffffff.0.1", "mem-2-0.2.0.ffffffffffffffff", "mem-2-ffffffff.2.0.1"];
        for word in ["", "mem", "men-2", "mem-2-", "mem-2-0.1.0", "mem-2-0.1.0.0"].into_iter().chain(overflowing) {
            assert!(word.parse::<Object>().is_err(), "{word}");
        }
    }
}
