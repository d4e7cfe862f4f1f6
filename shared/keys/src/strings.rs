//! Byte strings that are found by number.

pub trait Keys {
    fn count(&self) -> usize;

    fn key(&self, number: usize) -> &[u8];

    /// `WIDTH` bytes from `depth` into the key, and how many bytes the key has from there. Bytes past its end may
    /// have any value, so keys that are followed by padding can answer with one load.
    #[inline]
    fn peek<const WIDTH: usize>(&self, number: usize, depth: usize) -> ([u8; WIDTH], usize) {
        let rest = &self.key(number)[depth..];
        let padded = || std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0));
        (rest.first_chunk().copied().unwrap_or_else(padded), rest.len())
    }
}

impl<T: AsRef<[u8]>> Keys for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn key(&self, number: usize) -> &[u8] {
        self[number].as_ref()
    }
}

/// How many leading bytes the two have in common.
#[inline]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    let length = left.len().min(right.len());
    let (left, right) = (&left[..length], &right[..length]);
    if left == right {
        return length;
    }
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let same = 8 * words.take_while(|(left, right)| left == right).count();
    same + left[same..].iter().zip(&right[same..]).take_while(|(left, right)| left == right).count()
}
