//! Finding where words start and end, 64 bytes at a time.

const BLOCK_BYTES: usize = 64;
/// The text behind one batch of words, which stays in the first-level cache while the batch is used.
const BATCH_BLOCKS: usize = 64;

type Block = [u8; BLOCK_BYTES];

/// Where some bytes start and end in a text.
pub type Span = [u32; 2];

/// The ASCII characters that separate words.
#[derive(Clone, Copy, Debug)]
pub struct Separators {
    /// Bit `high` of entry `low` says whether the character with those two hexadecimal digits is one.
    bitmap: [u8; 16],
    any: u8,
}

impl Separators {
    /// Each of these characters separates words.
    ///
    /// # Panics
    ///
    /// If there are no characters, or one is not ASCII.
    pub const fn new(characters: &[u8]) -> Self {
        assert!(!characters.is_empty() && characters.is_ascii(), "separators are one or more ASCII characters");
        let (mut bitmap, mut rest) = ([0; 16], characters);
        while let [character, later @ ..] = rest {
            bitmap[(*character & 15) as usize] |= 1 << (*character >> 4);
            rest = later;
        }
        Self { bitmap, any: characters[0] }
    }

    /// Calls `visit` with the words of a text of under 4 GiB, some hundreds at a time. No word or batch is empty.
    pub fn split<E>(&self, text: &[u8], visit: impl FnMut(&[Span]) -> Result<(), E>) -> Result<(), E> {
        self.split_with(scanners().next().expect("one is portable"), text, visit)
    }

    fn split_with<E>(&self, scan: Scan, text: &[u8], mut visit: impl FnMut(&[Span]) -> Result<(), E>) -> Result<(), E> {
        assert!(u32::try_from(text.len() + BLOCK_BYTES).is_ok(), "spans have 32 bits");
        let (blocks, tail) = text.as_chunks::<BLOCK_BYTES>();
        let mut last_block = [[self.any; BLOCK_BYTES]];
        last_block[0][..tail.len()].copy_from_slice(tail);
        let mut edges =
            Edges { offsets: vec![0; 1 + BLOCK_BYTES * blocks.len().clamp(1, BATCH_BLOCKS)], count: 0, base: 0 };
        for batch in blocks.chunks(BATCH_BLOCKS).chain([&last_block[..]]) {
            scan(self, batch, &mut edges);
            let (spans, open) = edges.offsets[..edges.count].as_chunks();
            if !spans.is_empty() {
                visit(spans)?;
            }
            (edges.count, edges.offsets[0]) = (open.len(), open.first().copied().unwrap_or(0));
        }
        Ok(())
    }

    fn contains(&self, byte: u8) -> bool {
        u32::from(self.bitmap[usize::from(byte & 15)]) >> (byte >> 4) & 1 == 1
    }
}

/// Starts and ends in turn, so an odd count means that a word is open.
struct Edges {
    offsets: Vec<u32>,
    count: usize,
    /// Where the next block starts.
    base: u32,
}

impl Edges {
    /// `separators` gives a bit for each byte. `write` puts a base plus the place of each bit at the start of an array.
    #[inline(always)]
    fn find(&mut self, blocks: &[Block], separators: impl Fn(&Block) -> u64, write: impl Fn(u64, u32, &mut [u32; 64])) {
        let (offsets, mut count, mut base) = (&mut self.offsets[..], self.count, self.base);
        let mut open = count as u64 % 2;
        for block in blocks {
            let letters = !separators(block);
            let edges = letters ^ (letters << 1 | open);
            write(edges, base, offsets[count..].first_chunk_mut().expect("there is room for an edge at each byte"));
            (open, count, base) = (letters >> 63, count + edges.count_ones() as usize, base + BLOCK_BYTES as u32);
        }
        (self.count, self.base) = (count, base);
    }
}

/// Writes in groups whether or not there are that many edges, which spares branches that cannot be predicted.
#[inline(always)]
fn write_bit_by_bit(mut edges: u64, base: u32, offsets: &mut [u32; 64]) {
    let (usual, rest) = offsets.split_at_mut(24);
    let mut write = |group: &mut [u32]| {
        for offset in group {
            *offset = base + edges.trailing_zeros();
            edges &= edges.wrapping_sub(1);
        }
        edges != 0
    };
    if write(usual) {
        rest.chunks_exact_mut(8).all(write);
    }
}

type Scan = fn(&Separators, &[Block], &mut Edges);

/// Those that this processor can run, best first.
fn scanners() -> impl Iterator<Item = Scan> {
    let candidates: [Option<Scan>; _] = [
        #[cfg(target_arch = "x86_64")]
        x86::avx512(),
        #[cfg(target_arch = "x86_64")]
        x86::avx2(),
        Some(scan_portably),
    ];
    candidates.into_iter().flatten()
}

fn scan_portably(separators: &Separators, blocks: &[Block], edges: &mut Edges) {
    let bits =
        |block: &Block| block.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(separators.contains(byte)));
    edges.find(blocks, bits, write_bit_by_bit);
}

#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scanner_finds_the_words_at_any_density_and_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..200).chain([4095, 4096, 4097, 20_000]) {
            let characters: Vec<u8> = (0..random.usize(1..6)).map(|_| random.u8(..128)).collect();
            let mut byte = |one_in| if random.u32(..one_in) == 0 { characters[0] } else { random.u8(..) };
            let mut texts = [1, 2, 7].map(|one_in| (0..length).map(|_| byte(one_in)).collect::<Vec<u8>>()).to_vec();
            texts.extend([vec![200; length], [200, characters[0]].repeat(length)]);
            for (text, scan) in texts.iter().flat_map(|text| scanners().map(move |scan| (text, scan))) {
                let mut words = Vec::new();
                let Ok(()) = Separators::new(&characters).split_with(scan, text, |spans| {
                    words.extend(spans.iter().map(|&[start, end]| &text[start as usize..end as usize]));
                    Ok::<_, std::convert::Infallible>(())
                });
                let expected = text.split(|byte| characters.contains(byte)).filter(|word| !word.is_empty());
                assert_eq!(words, expected.collect::<Vec<_>>());
            }
        }
    }
}
