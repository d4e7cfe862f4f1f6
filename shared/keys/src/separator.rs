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
    #[inline(always)]
    pub(crate) fn skip_fields(&self, line: &[u8], start: usize, count: usize) -> usize {
        if count == 0 {
            return start;
        }
        let width = if let Self::Bytes(bytes) = self { bytes.len() } else { 0 };
        line.len().min(self.end_of_fields(line, start, count) + width)
    }

    /// Where the last of `count` fields from `start` ends, or the end of the line. `count` is not zero.
    #[inline(always)]
    pub(crate) fn end_of_fields(&self, line: &[u8], start: usize, count: usize) -> usize {
        let end = match self {
            Self::Bytes(bytes) if let [byte] = bytes[..] => gleaner_vector::nth_place(byte, line, start, count - 1),
            Self::Bytes(bytes) => nth_string(bytes, &line[start..], count - 1).map(|place| start + place),
            Self::Blanks => {
                let is_end = |&place: &usize| is_blank(line[place]) && !is_blank(line[place - 1]);
                (start + 1..line.len()).filter(is_end).nth(count - 1)
            }
        };
        end.unwrap_or(line.len())
    }
}

#[inline(never)]
fn nth_string(wanted: &[u8], text: &[u8], skipped: usize) -> Option<usize> {
    if wanted.is_empty() { None } else { memchr::memmem::find_iter(text, wanted).nth(skipped) }
}

#[inline]
pub(crate) fn leading_blanks(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_blank(byte)).count()
}

#[inline]
fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
