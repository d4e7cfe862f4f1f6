//! `-reducer aggregate`, where a key such as `LongValueSum:name` says what to make of its values.

mod combiner;
mod java;
mod reducer;

pub use combiner::Combiner;
pub use reducer::Reducer;

use anyhow::{Result, anyhow};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    LongSum,
    LongMax,
    LongMin,
    DoubleSum,
    StringMax,
    StringMin,
    Distinct,
    Histogram,
}

const FUNCTIONS: [(&str, Function); 8] = [
    ("LongValueSum", Function::LongSum),
    ("LongValueMax", Function::LongMax),
    ("LongValueMin", Function::LongMin),
    ("DoubleValueSum", Function::DoubleSum),
    ("StringValueMax", Function::StringMax),
    ("StringValueMin", Function::StringMin),
    ("UniqValueCount", Function::Distinct),
    ("ValueHistogram", Function::Histogram),
];

/// A pair, taken apart.
pub struct Entry<'a> {
    function: Function,
    name: &'a [u8],
    /// What is being counted, for the functions that count distinct values. Each key and item has its own total.
    pub item: &'a [u8],
    amount: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn parse(key: &'a [u8], value: &'a [u8]) -> Result<Self> {
        let split = |(prefix, function): &(&str, Function)| {
            let (start, rest) = key.split_at_checked(prefix.len())?;
            Some((*function, rest.strip_prefix(b":").filter(|_| start.eq_ignore_ascii_case(prefix.as_bytes()))?))
        };
        let (function, name) = FUNCTIONS.iter().find_map(split).ok_or_else(|| {
            let known = FUNCTIONS.map(|(prefix, _)| prefix).join(", ");
            anyhow!("`aggregate` needs keys such as LongValueSum:NAME, and found {}; it knows {known}", quote(key))
        })?;
        let (item, amount): (&[u8], &[u8]) = match function {
            Function::Distinct => (value, b"0"),
            Function::Histogram => {
                memchr::memrchr(b'\t', value).map_or((value, b"1"), |tab| (&value[..tab], &value[tab + 1..]))
            }
            _ => (b"", value),
        };
        Ok(Self { function, name, item, amount })
    }

    #[inline]
    fn total(&self) -> Result<Total> {
        let not_a =
            |what| anyhow!("`aggregate` needs {what} for {}, and found {}", quote(self.name), quote(self.amount));
        Ok(match self.function {
            Function::StringMax | Function::StringMin => Total::Text(self.amount.into()),
            Function::DoubleSum => Total::Double(java::parse_double(self.amount).ok_or_else(|| not_a("a number"))?),
            _ => Total::Long(java::parse_long(self.amount).ok_or_else(|| not_a("a whole number"))?),
        })
    }
}

enum Total {
    Long(i64),
    Double(f64),
    Text(Box<[u8]>),
}

impl Total {
    /// Both are of the kind that the function has.
    #[inline]
    fn add(&mut self, function: Function, next: Self) {
        match (function, self, next) {
            (Function::LongMax, Self::Long(total), Self::Long(next)) => *total = next.max(*total),
            (Function::LongMin, Self::Long(total), Self::Long(next)) => *total = next.min(*total),
            (_, Self::Long(total), Self::Long(next)) => *total = total.wrapping_add(next),
            (_, Self::Double(total), Self::Double(next)) => *total += next,
            (_, Self::Text(total), Self::Text(next)) => {
                if java::compare(&next, total).is_gt() == (function == Function::StringMax) {
                    *total = next;
                }
            }
            _ => unreachable!("the totals of one key are of one kind"),
        }
    }

    fn into_text(self) -> Vec<u8> {
        match self {
            Self::Long(total) => total.to_string().into(),
            // Hadoop's sums start from zero, so none is ever -0.0.
            Self::Double(total) => java::show_double(0.0 + total).into(),
            Self::Text(total) => total.into(),
        }
    }
}

fn quote(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(80)]))
}
