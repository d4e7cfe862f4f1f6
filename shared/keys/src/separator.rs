//! What divides a line into fields.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Separator {
    /// A field is any spaces and tabs, and the other bytes that follow them.
    #[default]
    Blanks,
    /// These bytes stand between fields and belong to neither. If there are none, the line is one field.
    Bytes(Vec<u8>),
}

impl Separator {
    /// Where the field starts that lies `count` fields after the one at `start`, or the end of the line.
    #[inline]
    pub(crate) fn skip_fields(&self, line: &[u8], start: usize, count: usize) -> usize {
        if count == 0 {
            return start;
        }
        let width = if let Self::Bytes(bytes) = self { bytes.len() } else { 0 };
        line.len().min(self.end_of_fields(line, start, count) + width)
    }

    /// Where the last of `count` fields from `start` ends, or the end of the line. `count` is not zero.
    #[inline]
    pub(crate) fn end_of_fields(&self, line: &[u8], start: usize, count: usize) -> usize {
        let rest = &line[start..];
        let end = match self {
            Self::Blanks => {
                let ends = (1..rest.len()).filter(|&place| is_blank(rest[place]) && !is_blank(rest[place - 1]));
                { ends }.nth(count - 1)
            }
            Self::Bytes(bytes) => match bytes[..] {
                [] => None,
                [byte] => memchr::memchr_iter(byte, rest).nth(count - 1),
                _ => memchr::memmem::find_iter(rest, bytes).nth(count - 1),
            },
        };
        end.map_or(line.len(), |end| start + end)
    }
}

#[inline]
pub(crate) fn leading_blanks(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_blank(byte)).count()
}

#[inline]
fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
