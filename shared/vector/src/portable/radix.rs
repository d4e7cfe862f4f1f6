//! Radix sort from the top: in place until the keys fit the first-level cache, and then through a buffer on the stack.
//!
//! It pays while keys spread over their digits. Those that crowd go to the library's sort, which bounds the time.

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
const BUFFER_LEN: usize = 2048;
/// Below this, preparing the counts costs more than comparing does.
const RADIX_LEN_MIN: usize = 128;
/// The most keys of one digit that are left to insertion.
const INSERTED_LEN_MAX: u16 = 16;

pub fn sort(keys: &mut [u64]) {
    if keys.len() < RADIX_LEN_MIN {
        return keys.sort_unstable();
    }
    if keys.is_sorted() {
        return;
    }
    if keys.len() <= BUFFER_LEN {
        return sort_short(keys);
    }
    // No more digits than leave parts that are worth a buffer.
    let bits = ((keys.len() / BUFFER_LEN).ilog2() + 2).clamp(4, DIGIT_BITS);
    let (digits, mut ends) = (Digits::spanning(keys, bits), [0; DIGITS]);
    keys.iter().for_each(|&key| ends[digits.of(key) % DIGITS] += 1);
    if ends.iter().any(|&count| count > keys.len() / 4) {
        return keys.sort_unstable();
    }
    let mut heads = ends;
    counts_to_starts(&mut heads);
    ends.iter_mut().zip(heads).for_each(|(end, start)| *end += start);
    // Each swap sends one key home. The key that comes in its place waits for the next round, so swaps overlap.
    while heads != ends {
        for digit in 0..DIGITS {
            for place in heads[digit]..ends[digit] {
                let head = &mut heads[digits.of(keys[place]) % DIGITS];
                keys.swap(place, *head);
                *head += 1;
            }
        }
    }
    ends.into_iter().fold(0, |start, end| {
        sort(&mut keys[start..end]);
        end
    });
}

/// With about one key for each digit, few are left out of order. Never inlined, to keep its buffers out of the recursion.
#[inline(never)]
fn sort_short(keys: &mut [u64]) {
    const SHORT_DIGITS: usize = 2 * BUFFER_LEN;
    let bits = keys.len().ilog2() + 1;
    let (digits, mut heads) = (Digits::spanning(keys, bits), [0_u16; SHORT_DIGITS]);
    keys.iter().for_each(|&key| heads[digits.of(key) % SHORT_DIGITS] += 1);
    if heads[..1 << bits].iter().fold(0, |most, &count| count.max(most)) > INSERTED_LEN_MAX {
        return keys.sort_unstable();
    }
    counts_to_starts(&mut heads[..1 << bits]);
    let mut dealt = [0; BUFFER_LEN];
    for &key in &*keys {
        let head = &mut heads[digits.of(key) % SHORT_DIGITS];
        dealt[usize::from(*head) % BUFFER_LEN] = key;
        *head += 1;
    }
    // The greatest so far is carried along without a branch, which settles every digit that has two keys.
    let mut greatest = dealt[0];
    for (mut place, &next) in dealt[1..keys.len()].iter().enumerate() {
        let key = greatest.min(next);
        greatest = greatest.max(next);
        while place > 0 && keys[place - 1] > key {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
    }
    keys[keys.len() - 1] = greatest;
}

fn counts_to_starts<T: Copy + Default + std::ops::Add<Output = T>>(counts: &mut [T]) {
    counts.iter_mut().fold(T::default(), |start, count| start + std::mem::replace(count, start));
}

/// Divides the range of some keys evenly.
#[derive(Clone, Copy)]
struct Digits {
    least: u64,
    shift: u32,
}

impl Digits {
    fn spanning(keys: &[u64], bits: u32) -> Self {
        let (least, most) = keys.iter().fold((u64::MAX, 0), |(least, most), &key| (least.min(key), most.max(key)));
        Self { least, shift: (u64::BITS - (most - least).leading_zeros()).saturating_sub(bits) }
    }

    #[inline]
    fn of(self, key: u64) -> usize {
        ((key - self.least) >> self.shift) as usize
    }
}
