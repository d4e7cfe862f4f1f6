//! Word count, with the same result as Hadoop's example. It uses only what any job can.

use crate::{Combine, Emitter, Line, Lines, MapReduce, Output, Separators, Values};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Those of Java's `StringTokenizer`, which lack the vertical tab.
const BLANKS: &[u8] = b" \t\n\r\x0c";
const SEPARATORS: Separators = Separators::new(BLANKS);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Writes each word, a tab and its count, in order of bytes. A byte-order mark at the start of a file is dropped, and
/// what is not UTF-8 counts as U+FFFD.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct WordCount;

impl MapReduce for WordCount {
    type Value = u64;

    const COMBINE: Option<Combine<Self>> = Some(|_, total, count| *total = total.wrapping_add(count));

    const BREAKS: &'static [u8] = BLANKS;

    fn map(&self, Line { bytes, file, offset }: Line, out: &mut Emitter<Self>) -> Result<()> {
        self.map_lines(Lines { bytes, file, offset }, out)
    }

    fn map_lines(&self, lines: Lines, out: &mut Emitter<Self>) -> Result<()> {
        let text = lines.bytes.strip_prefix(BYTE_ORDER_MARK).filter(|_| lines.offset == 0).unwrap_or(lines.bytes);
        SEPARATORS.split(text, |words| {
            let [start, end] = [words[0][0], words[words.len() - 1][1]];
            if simdutf8::basic::from_utf8(&text[start as usize..end as usize]).is_ok() {
                return out.emit_spans(text, words, 1);
            }
            let mut repaired = Vec::new();
            words.iter().try_for_each(|&[start, end]| {
                repair_as_java_does(&text[start as usize..end as usize], &mut repaired);
                out.emit(&repaired, 1)
            })
        })
    }

    #[inline]
    fn reduce(&self, word: &[u8], counts: &mut Values<Self>, out: &mut Output) -> Result<()> {
        out.line(&[word, itoa::Buffer::new().format(counts.fold(0, u64::wrapping_add)).as_bytes()])
    }
}

/// Java replaces what Rust does, except that it takes an encoded surrogate as one mistake and not one for each byte.
fn repair_as_java_does(mut word: &[u8], repaired: &mut Vec<u8>) {
    repaired.clear();
    while let Some(chunk) = word.utf8_chunks().next() {
        repaired.extend_from_slice(chunk.valid().as_bytes());
        if !chunk.invalid().is_empty() {
            repaired.extend_from_slice("\u{fffd}".as_bytes());
        }
        word = match &word[chunk.valid().len()..] {
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xed, 0xa0..=0xbf, rest @ ..] => rest,
            rest => &rest[chunk.invalid().len()..],
        };
    }
}
