//! What the records of a sort are, and the order that it gives them.

use crate::Format;
use gleaner_keys::{Key, Modifiers, Order, Separator};
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;

/// How much of a line follows its keys while it is dealt. It is as much as the search for its bucket compares at once.
const LINE_START_BYTES: usize = 16;

/// Records compare by their keys if they have any, and then whole unless the sort is stable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Collation {
    pub(crate) format: Format,
    pub(crate) keys: Option<Order>,
    /// Whole records fall.
    pub(crate) reverse: bool,
    /// Lines with equal keys keep the order of the input.
    pub(crate) stable: bool,
    /// Only the first of the lines that compare as equal is kept.
    pub(crate) unique: bool,
}

/// GNU sort's options, as they are typed.
#[derive(Default)]
pub struct OrderOptions {
    pub separator: Separator,
    pub keys: Vec<Key>,
    pub global: Modifiers,
    pub stable: bool,
    pub unique: bool,
}

/// A record without its terminator, and its encoded keys, which are empty if the sort has none.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub keys: &'a [u8],
    pub record: &'a [u8],
}

impl Collation {
    pub fn new(format: Format, options: OrderOptions) -> Result<Self, String> {
        let OrderOptions { separator, keys, global, stable, unique } = options;
        let for_lines = [
            ("-t", separator != Separator::Blanks),
            ("-k", !keys.is_empty()),
            ("-b", global.skip_start_blanks),
            ("-f", global.fold_case),
            ("-n", global.numeric),
            ("-s", stable),
            ("-u", unique),
        ];
        if let Some((flag, _)) = for_lines.iter().find(|(_, is_set)| *is_set && format != Format::Lines) {
            return Err(format!("{flag} is for lines, and cannot be used with --format {format}"));
        }
        let has_keys = !keys.is_empty() || Modifiers { reverse: false, ..global } != Modifiers::default();
        let stable = has_keys && (stable || unique);
        let keys = has_keys.then(|| Order::new(separator, keys, global));
        Ok(Self { format, keys, reverse: global.reverse && !stable, stable, unique })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether the output may be shorter than the input.
    pub fn is_unique(&self) -> bool {
        self.unique
    }

    /// Whether it matters where in the input a line stands among its equals.
    pub fn heeds_input_order(&self) -> bool {
        self.stable || self.unique
    }

    /// For records that compare as bytes.
    #[inline]
    pub(crate) fn compare(&self, left: Entry, right: Entry) -> Ordering {
        let by_keys = if self.keys.is_some() { left.keys.cmp(right.keys) } else { Ordering::Equal };
        by_keys.then_with(|| match (self.stable, self.reverse) {
            (true, _) => Ordering::Equal,
            (false, false) => left.record.cmp(right.record),
            (false, true) => right.record.cmp(left.record),
        })
    }

    /// Whether lines with equal keys are compared whole.
    pub(crate) fn has_last_resort(&self) -> bool {
        self.keys.is_some() && !self.stable
    }

    /// Appends the line's keys and, if it may decide, its start, so that even lines with few keys seldom tie.
    #[inline]
    pub(crate) fn encode_for_dealing(&self, order: &Order, line: &[u8], encoded: &mut Vec<u8>) {
        order.encode(line, encoded);
        if !self.stable {
            let padded = || std::array::from_fn(|place| line.get(place).copied().unwrap_or(0));
            let start: [u8; LINE_START_BYTES] = line.first_chunk().copied().unwrap_or_else(padded);
            encoded.extend_from_slice(&if self.reverse { start.map(|byte| !byte) } else { start });
        }
    }
}

impl From<Format> for Collation {
    fn from(format: Format) -> Self {
        Self { format, keys: None, reverse: false, stable: false, unique: false }
    }
}

// Like a format, it travels as text and passes the same checks as one that is typed.
impl From<Collation> for String {
    fn from(Collation { format, keys, reverse, stable, unique }: Collation) -> Self {
        let mut words = vec![format.to_string()];
        if let Some(order) = keys {
            if let Separator::Bytes(bytes) = order.separator() {
                words.push(bytes.iter().fold("separator=".into(), |word, byte| format!("{word}{byte},")));
            }
            words.extend(order.keys().iter().map(|key| format!("key={key}")));
        }
        let flags = [(reverse, "reverse"), (stable, "stable"), (unique, "unique")];
        words.extend(flags.iter().filter(|(is_set, _)| *is_set).map(|(_, word)| word.to_string()));
        words.join(" ")
    }
}

impl TryFrom<String> for Collation {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (mut words, mut options) = (text.split(' '), OrderOptions::default());
        let format = words.next().unwrap_or_default().parse()?;
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("separator", bytes) => {
                    let bytes = bytes.split_terminator(',').map(str::parse).collect::<Result<_, _>>();
                    options.separator = Separator::Bytes(bytes.map_err(|error| format!("{word}: {error}"))?);
                }
                ("key", key) => options.keys.push(key.parse()?),
                ("reverse", "") => options.global.reverse = true,
                ("stable", "") => options.stable = true,
                ("unique", "") => options.unique = true,
                _ => return Err(format!("unknown sort option {word}")),
            }
        }
        Self::new(format, options)
    }
}
