//! The encoded keys of some lines, found by number.

use gleaner_keys::Keys;

/// Readable bytes past the last key, as many as the widest peek takes.
const PADDING: [u8; 16] = [0; 16];

#[derive(Default)]
pub struct EncodedKeys {
    bytes: Vec<u8>,
    /// Where each line's keys start, and where the last one's end.
    edges: Vec<usize>,
}

impl EncodedKeys {
    /// Replaces the keys with those of the lines, as far as the one that takes them past `bytes_max`.
    #[inline]
    pub fn fill<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a [u8]>,
        bytes_max: usize,
        encode: impl Fn(&[u8], &mut Vec<u8>),
    ) {
        self.bytes.clear();
        self.edges.clear();
        self.edges.push(0);
        for line in lines {
            encode(line, &mut self.bytes);
            self.edges.push(self.bytes.len());
            if self.bytes.len() > bytes_max {
                break;
            }
        }
        self.bytes.extend_from_slice(&PADDING);
    }
}

impl Keys for EncodedKeys {
    fn count(&self) -> usize {
        self.edges.len() - 1
    }

    #[inline]
    fn key(&self, number: usize) -> &[u8] {
        let edges = &self.edges[number..number + 2];
        &self.bytes[edges[0]..edges[1]]
    }

    #[inline]
    fn peek<const WIDTH: usize>(&self, number: usize, depth: usize) -> ([u8; WIDTH], usize) {
        let edges = &self.edges[number..number + 2];
        let start = edges[0] + depth;
        (*self.bytes[start..].first_chunk().expect("padding follows the keys"), edges[1] - start)
    }
}
