//! Damage of the kinds that find faults, in text and in postcard alike.

use fastrand::Rng;

const INPUT_BYTES_MAX: usize = 128 << 10;
const NUMBERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "65535",
    "65536",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e999",
    "nan",
];
const ODD_TEXTS: [&str; 10] = ["é", "İ", "ß", "\u{feff}", "\u{10ffff}", "\u{2003}", "\0", "\r\n", "{}", "\\u0000"];
const PUNCTUATION: &[u8] = b"\"'`()[]{}<>,.:;=-+*/%#@!?&|\\ \t\n";
const INTEGERS: [u64; 10] = [0, 1, 2, 3, 200, 16_384, 65_535, u32::MAX as u64, i64::MAX as u64, u64::MAX];

pub fn mutate(parents: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(parents).unwrap().clone();
    for _ in 0..random.choice([1, 1, 1, 2, 2, 3, 6]).unwrap() {
        let start = random.usize(..=input.len());
        let until = |bytes: usize| start..input.len().min(start + bytes);
        let (place, new): (_, Vec<u8>) = match random.u8(..12) {
            0 => (until(1), vec![input.get(start).unwrap_or(&0) ^ 1 << random.u8(..8)]),
            1 => (until(random.usize(..2)), vec![random.u8(..)]),
            2 => (until(random.usize(..2)), vec![*random.choice(PUNCTUATION).unwrap()]),
            3 => (until(random.usize(..3)), random.choice(ODD_TEXTS).unwrap().into()),
            4 => (until(random.choice([1, 2, 5, 20, input.len()]).unwrap()), Vec::new()),
            5 | 6 => (until(1), gleaner_core::encode(&random.choice(INTEGERS).unwrap())),
            7 => (run_from(&input, start, u8::is_ascii_digit), random.choice(NUMBERS).unwrap().into()),
            8 => (until(0), input[until(random.usize(1..6))].repeat(random.choice([1, 2, 40, 3000, 70_000]).unwrap())),
            kind => {
                let is_kind = [u8::is_ascii_alphanumeric, u8::is_ascii_graphic, |byte: &u8| *byte != b'\n'];
                let (is_kind, donor) = (is_kind[usize::from(kind - 9)], random.choice(parents).unwrap());
                let gift = run_from(donor, random.usize(..=donor.len()), is_kind);
                (run_from(&input, start, is_kind), donor[gift].into())
            }
        };
        input.splice(place, new);
        input.truncate(INPUT_BYTES_MAX);
    }
    input
}

/// The whole of the next number, word or line.
fn run_from(bytes: &[u8], from: usize, is_kind: fn(&u8) -> bool) -> std::ops::Range<usize> {
    let inside = bytes[from..].iter().position(is_kind).map_or(from, |ahead| from + ahead);
    let count = |bytes: &mut dyn Iterator<Item = &u8>| bytes.take_while(|byte| is_kind(byte)).count();
    inside - count(&mut bytes[..inside].iter().rev())..inside + count(&mut bytes[inside..].iter())
}
