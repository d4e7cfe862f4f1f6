//! The keys of a line, as bytes that compare as the keys do.

use crate::{Key, Modifiers, Separator, number};
use serde::{Deserialize, Serialize};

/// Ends a key of text, and is lower than any of its bytes.
const END: u8 = 0;
/// Stands before a byte that is [`END`] or itself, which is then written one higher.
const ESCAPE: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    separator: Separator,
    keys: Vec<Key>,
}

impl Order {
    /// A key with no modifiers of its own takes the `global` ones. With no keys, the whole line is the key.
    pub fn new(separator: Separator, mut keys: Vec<Key>, global: Modifiers) -> Self {
        if keys.is_empty() {
            keys.push(Key::default());
        }
        keys.iter_mut().filter(|key| key.modifiers == Modifiers::default()).for_each(|key| key.modifiers = global);
        Self { separator, keys }
    }

    pub fn separator(&self) -> &Separator {
        &self.separator
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// Appends bytes that compare as the line's keys do. Those of one line never start with those of another unless
    /// they are equal, so more may follow. The line has no newline.
    #[inline]
    pub fn encode(&self, line: &[u8], encoded: &mut Vec<u8>) {
        for key in &self.keys {
            let (text, start) = (key.extract(line, &self.separator), encoded.len());
            if key.modifiers.numeric {
                number::encode(text, encoded);
            } else {
                encode_text(text, encoded);
                if key.modifiers.fold_case {
                    encoded[start..].make_ascii_uppercase();
                }
            }
            if key.modifiers.reverse {
                invert(&mut encoded[start..]);
            }
        }
    }
}

#[inline]
fn encode_text(mut text: &[u8], encoded: &mut Vec<u8>) {
    while let Some(place) = memchr::memchr2(END, ESCAPE, text) {
        encoded.extend_from_slice(&text[..place]);
        encoded.extend_from_slice(&[ESCAPE, text[place] + 1]);
        text = &text[place + 1..];
    }
    encoded.extend_from_slice(text);
    encoded.push(END);
}

/// Reverses the order of encodings of which none starts with another.
#[inline]
pub(crate) fn invert(encoded: &mut [u8]) {
    encoded.iter_mut().for_each(|byte| *byte = !*byte);
}
